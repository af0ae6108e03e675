"""The control service: subscribes to detection, and drives the robot over its serial port."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import closing, suppress
from typing import Any

import grpc
from fastapi import FastAPI, HTTPException
from pydantic import BaseModel, Field

from followspot.control.board_link import SILENCE_S
from followspot.control.controller import Controller
from followspot.control.port import Port
from followspot.control.safety import State
from followspot.errors import ServiceError
from followspot.runtime.addresses import grpc_address
from followspot.runtime.service import Service, first_of
from followspot.runtime.settings import Settings
from followspot.vision.records import Report
from followspot.wire import detection_pb2 as pb
from followspot.wire.link import Link, connect
from followspot.wire.messages import decode_report

RETRY_S = 0.25
AIM_PERIOD_S = 0.04
FOLLOW_TIMEOUT_S = 1.0

log = logging.getLogger(__name__)


class RobotState(BaseModel):
    state: State
    reason: str = Field(description="Why the robot is not advancing; empty when it may")
    armed: bool
    simulated: bool
    range_m: float | None = Field(description="To the target, while they are in sight")
    battery_v: float
    speed_m_s: float = Field(description="The forward speed that is being asked for")


class ControlService(Service):
    name = "control"

    def __init__(self, settings: Settings, port_path: str) -> None:
        super().__init__()
        self._settings, self._port_path = settings, port_path
        self._address = settings.detection or grpc_address("detection", settings.port)
        self._controller = Controller(settings)
        self._safety = self._controller.safety
        self._control = self.monitor.stage("control")
        self.monitor.gauge("armed", "1 while the wheels may turn", lambda: self._safety.armed)
        self._link: Link | None = None
        self._uncommanded: Report | None = None
        self._requests, self._user_stopped = 0, False

    async def work(self) -> None:
        await first_of(self._drive(), self._subscribe())

    def unready(self) -> str | None:
        if not self._link:
            return f"waiting for detection at {self._address}"
        return self._controller.link.problem(time.monotonic())

    def status(self) -> dict[str, Any]:
        return self._state().model_dump()

    def add_routes(self, app: FastAPI) -> None:
        @app.get("/v1/state")
        async def state() -> RobotState:
            """What the robot is doing, and why."""
            return self._state()

        @app.post("/v1/arm", responses={409: {"description": "Not armed; `detail` says why"}})
        async def arm() -> RobotState:
            """Choose a target afresh by the `follow` setting, and let the wheels turn."""
            self._user_stopped = False
            if refusal := await self._arm():
                raise HTTPException(409, refusal)
            return self._state()

        @app.post("/v1/stop")
        async def stop() -> RobotState:
            """Brake and disarm."""
            self._requests += 1
            self._user_stopped = True
            self._safety.disarm()
            return self._state()

    def _state(self) -> RobotState:
        return RobotState(
            state=self._safety.state,
            reason=self._safety.reason,
            armed=self._safety.armed,
            simulated=self._settings.serial is None,
            range_m=self._controller.range_m(time.monotonic()),
            battery_v=self._controller.link.battery_v,
            speed_m_s=self._controller.speed_m_s,
        )

    async def _arm(self) -> str | None:
        """Arm the robot, or say why not."""
        if refusal := self.unready() or self._controller.hindrance(time.monotonic()):
            return refusal
        self._safety.disarm()
        self._requests += 1
        request, epoch = self._requests, await self._follow(self._settings.follow)
        if request != self._requests:
            return "a later request overtook this one"
        if epoch is None:
            return "detection is not answering"
        if refusal := self._controller.hindrance(time.monotonic()):
            return refusal
        self._controller.arm(epoch, time.monotonic())
        return None

    async def _follow(self, rule: str) -> int | None:
        """Have detection choose again; return the epoch of its new choice."""
        if link := self._link:
            with suppress(grpc.aio.AioRpcError):
                reply = await link.stub.Follow(
                    pb.FollowRequest(rule=rule), timeout=FOLLOW_TIMEOUT_S
                )
                return reply.epoch if link is self._link else None
        return None

    async def _drive(self) -> None:
        port = Port(self._port_path)  # a port that is wrong from the start is the user's mistake
        while True:
            try:
                with closing(port):
                    await self._answer_telemetry(port)
            except OSError:
                log.warning("%s: the serial port has gone; waiting for it", self._port_path)
                self._safety.fault("the serial port was unplugged")
            port = await self._reopen()

    async def _reopen(self) -> Port:
        while True:
            await asyncio.sleep(RETRY_S)
            with suppress(ServiceError):
                return Port(self._port_path)

    async def _answer_telemetry(self, port: Port) -> None:
        """The firmware's clock paces the loop, so each command answers a fresh measurement."""
        try:
            while True:
                heard, now_s = await port.read(SILENCE_S), time.monotonic()
                if not sum(self._controller.hear(telemetry, now_s) for telemetry in heard):
                    if self._controller.link.silent(now_s):
                        self._safety.fault("the robot is not answering")
                    continue
                with self._control.timed():
                    port.write(self._controller.command(now_s))
                if self._uncommanded:
                    self.monitor.frame_done(self._uncommanded.captured_s)
                    self._uncommanded = None
        except asyncio.CancelledError:
            self._safety.disarm()
            with suppress(OSError):
                port.write(self._controller.command(time.monotonic()))
            raise

    async def _subscribe(self) -> None:
        while True:
            with suppress(grpc.aio.AioRpcError):
                async with connect(self._address) as link:
                    await first_of(self._receive(link), self._report_aim(link), link.heartbeat())
            self._link = None
            self._safety.fault("lost the detection service")
            await asyncio.sleep(RETRY_S)

    async def _receive(self, link: Link) -> None:
        results = link.stub.Subscribe(pb.SubscribeRequest(newest_only=True))
        await results.initial_metadata()
        self._link = link
        async for message in results:
            report = decode_report(message, link.clock.most_s, self._settings.camera)
            self.monitor.dropped.inc(self._uncommanded is not None)
            self._uncommanded = report
            self._controller.observe(report)
            await self._after(report)

    async def _report_aim(self, link: Link) -> None:
        async def angles() -> AsyncIterator[pb.Gimbal]:
            while True:
                await asyncio.sleep(AIM_PERIOD_S)
                if self._controller.has_gimbal:
                    pan_rad, tilt_rad = self._controller.gimbal.angles_at(time.monotonic())
                    yield pb.Gimbal(pan_rad=pan_rad, tilt_rad=tilt_rad)

        await link.stub.Aim(angles())

    async def _after(self, report: Report) -> None:
        """A fault drops the target, so that detection stops naming one."""
        if self._safety.state is State.FAULT and report.result.target is not None:
            await self._follow("nobody")
