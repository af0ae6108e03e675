"""The real controller and protocol against the simulated robot, in simulated time."""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

from followspot.control.controller import Controller
from followspot.control.safety import State
from followspot.runtime.settings import Settings
from followspot.sim.board import PERIOD_MS, STEP_MS, Board
from followspot.sim.scene import Scene, Walker
from followspot.vision.camera import Pose
from followspot.vision.records import Report
from followspot.wire.serial_frames import Parser, Telemetry, encode

SERIAL_DELAY_S = 0.005
"""Each way."""

Walk = Callable[[float], tuple[Walker, ...]]
Eyes = Callable[[Scene, float], Report | None]
"""Gives the result for a frame of the scene taken at that time, or None if the frame is lost."""


@dataclass(frozen=True)
class Moment:
    """The truth at one time."""

    time_s: float
    scene: Scene
    speed_m_s: float
    duties: tuple[int, ...]
    state: State


class World:
    def __init__(
        self,
        settings: Settings,
        walk: Walk,
        eyes: Eyes,
        *,
        start: Pose | None = None,
        seed: int = 0,
        frame_period_s: float = 1 / 30,
        latency_s: float = 0.066,
    ) -> None:
        self.board = Board(settings.robot, start or Pose(), seed)
        self.controller = Controller(settings)
        self._walk, self._eyes = walk, eyes
        self._frame_period_s, self._latency_s = frame_period_s, latency_s
        self._frames, self._parser = 0, Parser()
        self._to_host: deque[tuple[float, bytes]] = deque()
        self._to_board: deque[tuple[float, bytes]] = deque()
        self._reports: deque[tuple[float, Report]] = deque()

    def run(self, duration_s: float) -> list[Moment]:
        """Go on for this long; return the truth every 20 ms."""
        moments = []
        for _ in range(round(duration_s * 1000 / STEP_MS)):
            now_s = (self.board.time_ms + STEP_MS) / 1000
            self._step(now_s)
            if self.board.time_ms % PERIOD_MS == 0:
                speed_m_s, state = (
                    float(self.board.chassis.velocity[0]),
                    self.controller.safety.state,
                )
                moments.append(
                    Moment(now_s, self._scene(now_s), speed_m_s, self.board.duties, state)
                )
        return moments

    def _scene(self, now_s: float) -> Scene:
        return Scene(self.board.chassis.pose, self._walk(now_s))

    def _step(self, now_s: float) -> None:
        if sent := self.board.run_until(now_s):
            self._to_host.append((now_s + SERIAL_DELAY_S, sent))
        if now_s >= self._frames * self._frame_period_s:
            self._frames += 1
            if report := self._eyes(self._scene(now_s), now_s):
                self._reports.append((now_s + self._latency_s, report))
        for report in _arrived(self._reports, now_s):
            self.controller.observe(report)
        for data in _arrived(self._to_host, now_s):
            for message in self._parser.feed(data):
                if isinstance(message, Telemetry):
                    self.controller.hear(message, now_s)
                    command = encode(self.controller.command(now_s))
                    self._to_board.append((now_s + SERIAL_DELAY_S, command))
        for data in _arrived(self._to_board, now_s):
            self.board.receive(data)


Item = TypeVar("Item")


def _arrived(line: deque[tuple[float, Item]], now_s: float) -> Iterator[Item]:
    while line and line[0][0] <= now_s + 1e-9:
        yield line.popleft()[1]
