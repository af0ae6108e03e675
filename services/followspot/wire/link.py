"""A client's connection to the detection service."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import grpc

from followspot.wire import detection_pb2 as pb
from followspot.wire.clock import ClockOffset
from followspot.wire.detection_pb2_grpc import DetectionStub

HEARTBEAT_PERIOD_S = 1.0
HEARTBEAT_TIMEOUT_S = 3.0
CHANNEL_OPTIONS = (
    ("grpc.initial_reconnect_backoff_ms", 100),
    ("grpc.max_reconnect_backoff_ms", 250),
    ("grpc.enable_http_proxy", 0),
    ("grpc.use_local_subchannel_pool", 1),  # or a new channel would inherit a dead connection
)


class Link:
    def __init__(self, channel: grpc.aio.Channel) -> None:
        self.stub = DetectionStub(channel)
        self.clock = ClockOffset()

    async def read_clock(self) -> None:
        asked_s = time.monotonic()
        reply = await self.stub.ReadClock(pb.ClockRequest(), timeout=HEARTBEAT_TIMEOUT_S)
        self.clock.add(asked_s, reply.now_s, time.monotonic())

    async def heartbeat(self) -> None:
        """Keep the clock fresh. Raises when the link stops forwarding, even without closing."""
        while True:
            await asyncio.sleep(HEARTBEAT_PERIOD_S)
            await self.read_clock()


@asynccontextmanager
async def connect(address: str) -> AsyncIterator[Link]:
    """Wait for as long as it takes, since the services may start in any order."""
    async with grpc.aio.insecure_channel(address, CHANNEL_OPTIONS) as channel:
        await channel.channel_ready()
        link = Link(channel)
        for _ in range(3):  # the first call on a connection is slow, and bounds the clock loosely
            await link.read_clock()
        yield link
