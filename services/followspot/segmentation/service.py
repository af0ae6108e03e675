"""The segmentation service: streams a source to detection."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import grpc

from followspot.errors import ServiceError
from followspot.runtime.addresses import grpc_address
from followspot.runtime.service import Service, first_of
from followspot.runtime.settings import Settings
from followspot.segmentation.enet import ENet
from followspot.segmentation.segmenter import Segmenter
from followspot.segmentation.sources import Source
from followspot.segmentation.uplink import Uplink
from followspot.vision.records import Advice, FrameInfo, Packet
from followspot.wire.link import Link, connect

STALLED_S = 2.0
RETRY_S = 0.25

log = logging.getLogger(__name__)


class SegmentationService(Service):
    name = "segmentation"

    def __init__(self, settings: Settings, open_source: Callable[[], Source]) -> None:
        super().__init__()
        self._settings, self._open_source = settings, open_source
        self._address = settings.detection or grpc_address("detection", settings.port)
        self._segment, self._round_trip = map(self.monitor.stage, ("segment", "round_trip"))
        self._worker = ThreadPoolExecutor(1)
        self._source: Source | None = None
        self._latest: FrameInfo | None = None
        self._connected = False
        self._dropped = 0

    async def work(self) -> None:
        loop = asyncio.get_running_loop()
        enet = await loop.run_in_executor(self._worker, ENet, self._settings)
        self.monitor.describe_model(provider=enet.provider, precision=enet.precision)
        self._source = source = await loop.run_in_executor(self._worker, self._open_source)
        while True:
            try:
                async with connect(self._address) as link:
                    await first_of(self._stream(link, enet, source), link.heartbeat())
                return
            except (grpc.aio.AioRpcError, ConnectionError) as error:
                cause = error.details() if isinstance(error, grpc.aio.AioRpcError) else error
                if self._latest and not self._latest.origin.live:
                    raise ServiceError(
                        f"{source.name}: lost detection at frame {self._latest.index}: {cause}"
                    ) from error
                if self._connected:
                    log.warning("lost detection (%s); reconnecting", cause)
                self._connected = False
                await asyncio.sleep(RETRY_S)

    def unready(self) -> str | None:
        if not self._source:
            return "loading the model and opening the source"
        if not self._connected:
            return f"waiting for detection at {self._address}"
        if not self._latest or time.monotonic() - self._latest.captured_s > STALLED_S:
            return f"waiting for frames from {self._source.name}"
        return None

    def status(self) -> dict[str, Any]:
        return {"length": self._source.length if self._source else None, "dropped": self._dropped}

    async def _stream(self, link: Link, enet: ENet, source: Source) -> None:
        uplink = Uplink(link)
        segmenter = Segmenter(enet, await uplink.greeting())
        self._connected = True

        def take(advice: Advice, info: FrameInfo, round_trip_s: float) -> None:
            segmenter.advise(advice)
            self._round_trip.record(round_trip_s)
            self.monitor.frame_done(info.captured_s)

        await first_of(self._send_all(uplink, segmenter, source), uplink.receive(take))

    async def _send_all(self, uplink: Uplink, segmenter: Segmenter, source: Source) -> None:
        """A frame is read only once it can be sent, so a dropped one has cost nothing."""
        loop = asyncio.get_running_loop()
        while packet := await loop.run_in_executor(self._worker, self._next, segmenter, source):
            await uplink.send(packet)
            await uplink.wait_for_credit()
        await uplink.drain()

    def _next(self, segmenter: Segmenter, source: Source) -> Packet | None:
        if (frame := source.read()) is None:
            return None
        self._latest, dropped = frame.info, source.dropped
        self.monitor.dropped.inc(dropped - self._dropped)
        self._dropped = dropped
        with self._segment.timed():
            return segmenter.process(frame)
