"""The detection service: answers one camera's stream, and publishes the results."""

import asyncio
import math
import time
from collections.abc import AsyncIterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeAlias

import grpc

from followspot.detection.detector import Detector
from followspot.detection.subscribers import Subscribers
from followspot.detection.yolo import Yolo
from followspot.errors import SettingsError
from followspot.runtime.service import Service
from followspot.runtime.settings import Settings
from followspot.sinks.outputs import Outputs
from followspot.sinks.tally import Tally
from followspot.sinks.writers import Writers
from followspot.vision.follow import parse_follow
from followspot.vision.records import Advice, Needs, Packet
from followspot.wire import detection_pb2 as pb
from followspot.wire import detection_pb2_grpc
from followspot.wire.messages import decode_packet, encode_advice, encode_needs, encode_report

Context: TypeAlias = grpc.aio.ServicerContext[Any, Any]


class DetectionService(Service, detection_pb2_grpc.DetectionServicer):
    name = "detection"

    def __init__(self, settings: Settings) -> None:
        super().__init__()
        self._settings = settings
        self._rule, self._epoch = parse_follow(settings.follow), 0
        self._detect, self._write = map(self.monitor.stage, ("detect", "write"))
        self._subscribers, self._tally = Subscribers(), Tally()
        self.monitor.gauge("subscribers", "Clients receiving results", self._subscribers.__len__)
        self.monitor.gauge("people", "People in the latest frame", lambda: self._tally.people_now)
        self._received = self.monitor.counter("received_bytes", "Of frame messages")
        self._worker = ThreadPoolExecutor(1)
        self._yolo: Yolo | None = None
        self._detector: Detector | None = None
        self._ready = asyncio.Event()
        self._failures: asyncio.Queue[Exception] = asyncio.Queue()

    async def work(self) -> None:
        loop = asyncio.get_running_loop()
        with (
            Outputs(self._settings) as self._outputs,
            Writers(self._outputs.paths) as self._writers,
        ):
            self._yolo = await loop.run_in_executor(self._worker, Yolo, self._settings)
            self.monitor.describe_model(
                provider=self._yolo.provider, family=self._yolo.layout.family
            )
            self._ready.set()
            try:
                raise await self._failures.get()
            finally:
                self._worker.shutdown(cancel_futures=True)  # finish the frame before closing files

    def unready(self) -> str | None:
        return None if self._ready.is_set() else "loading the model"

    def status(self) -> dict[str, Any]:
        return self._tally.figures()

    def add_rpcs(self, server: grpc.aio.Server) -> list[str]:
        detection_pb2_grpc.add_DetectionServicer_to_server(self, server)
        return [pb.DESCRIPTOR.services_by_name["Detection"].full_name]

    async def Detect(
        self, frames: AsyncIterator[pb.Frame], context: Context
    ) -> AsyncIterator[pb.Reply]:
        await self._ready.wait()
        assert self._yolo
        if self._detector:
            await context.abort(grpc.StatusCode.ALREADY_EXISTS, "another camera is connected")
        self._epoch += 1
        detector = Detector(self._yolo, self._settings, self._rule, self._epoch)
        self._detector = detector
        try:
            yield encode_needs(Needs(self._writers.wants_pictures, self._yolo.fixed_size))
            async for frame in frames:
                self._received.inc(frame.ByteSize())
                try:
                    packet = decode_packet(frame)
                except ValueError as error:
                    await context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))
                yield encode_advice(await self._answer(detector, packet))
        finally:
            self._detector = None

    async def Subscribe(
        self, request: pb.SubscribeRequest, context: Context
    ) -> AsyncIterator[pb.Result]:
        with self._subscribers.join(newest_only=request.newest_only) as reports:
            await context.send_initial_metadata(())  # tells the client that it is subscribed
            while True:
                yield encode_report(await reports.get())

    async def Follow(self, request: pb.FollowRequest, context: Context) -> pb.FollowReply:
        try:
            self._rule = parse_follow(request.rule)
        except SettingsError as error:
            await context.abort(grpc.StatusCode.INVALID_ARGUMENT, str(error))
        self._epoch += 1
        if self._detector:
            self._detector.follow(self._rule, self._epoch)
        return pb.FollowReply(epoch=self._epoch)

    async def Aim(self, angles: AsyncIterator[pb.Gimbal], context: Context) -> pb.AimReply:
        try:
            async for each in angles:
                if self._detector and math.isfinite(each.pan_rad + each.tilt_rad):
                    self._detector.gimbal_rad = (each.pan_rad, each.tilt_rad)
        finally:
            if self._detector:  # the firmware centres the gimbal when control has gone
                self._detector.gimbal_rad = (0, 0)
        return pb.AimReply()

    async def ReadClock(self, request: pb.ClockRequest, context: Context) -> pb.ClockReply:
        return pb.ClockReply(now_s=time.monotonic())

    async def _answer(self, detector: Detector, packet: Packet) -> Advice:
        loop = asyncio.get_running_loop()
        try:
            return await loop.run_in_executor(self._worker, self._process, loop, detector, packet)
        except Exception as error:  # such as a full disk; it ends the service, with its one line
            self._failures.put_nowait(error)
            raise asyncio.CancelledError from error

    def _process(
        self, loop: asyncio.AbstractEventLoop, detector: Detector, packet: Packet
    ) -> Advice:
        with self._detect.timed():
            report, advice = detector.process(packet)
        # The robot hears first; only then is the disk touched.
        loop.call_soon_threadsafe(
            lambda: self.monitor.dropped.inc(self._subscribers.publish(report))
        )
        self.monitor.frame_done(report.captured_s)
        with self._write.timed():
            self._writers.write(packet, report.result)
        self._outputs.note_frame(live=report.origin.live)
        self._tally.add(report.result, report.origin)
        return advice
