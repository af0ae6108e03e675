"""The robot's microcontroller: bytes in, bytes out, on a simulated chassis. Time is passed in."""

import math

import numpy as np

from followspot.control.wheels import SUPPLY_V
from followspot.runtime.settings import RobotSettings
from followspot.sim.chassis import Chassis
from followspot.vision.camera import Pose
from followspot.wire.serial_frames import (
    COMMAND_TIMEOUT_MS,
    FULL_DUTY,
    PERIOD_S,
    Command,
    Parser,
    Telemetry,
    encode,
    wrapped,
)

STEP_MS = 5
PERIOD_MS = round(PERIOD_S * 1000)
GYRO_NOISE_RAD_S, GYRO_BIAS_RAD_S = math.radians(0.05), math.radians(2)


class Board:
    def __init__(self, robot: RobotSettings, pose: Pose, seed: int = 0) -> None:
        self._rng = np.random.default_rng(seed)
        self.chassis = Chassis(robot, pose, self._rng)
        self._counts_per_rad = robot.counts_per_turn / math.tau
        self._gyro_bias_rad_s = self._rng.uniform(-GYRO_BIAS_RAD_S, GYRO_BIAS_RAD_S)
        self._reported_yaw_rad = pose.yaw_rad
        self._parser = Parser()
        self._command: Command | None = None
        self.time_ms = 0

    @property
    def duties(self) -> tuple[int, ...]:
        return self._command.duties if self._command else (0, 0, 0, 0)

    def receive(self, data: bytes) -> None:
        for message in self._parser.feed(data):
            if isinstance(message, Command) and self._is_good(message):
                self._command = message

    def run_until(self, time_s: float) -> bytes:
        """Return the telemetry that falls due on the way."""
        sent = b""
        while self.time_ms + STEP_MS <= time_s * 1000 + 1e-6:
            self.chassis.step(np.array(self.duties) * SUPPLY_V / FULL_DUTY, STEP_MS / 1000)
            self.time_ms += STEP_MS
            if self._command and not self._is_fresh(self._command):
                self._command = None
            if self.time_ms % PERIOD_MS == 0:
                sent += encode(self._telemetry())
        return sent

    def _is_fresh(self, command: Command) -> bool:
        return 0 <= wrapped(self.time_ms - command.answers_ms, 32) < COMMAND_TIMEOUT_MS

    def _is_good(self, command: Command) -> bool:
        newer = not self._command or wrapped(command.sequence - self._command.sequence, 16) > 0
        # A link starts only with a braking command, so a reset never resumes a drive.
        allowed = max(map(abs, command.duties)) <= (FULL_DUTY if self._command else 0)
        return newer and allowed and self._is_fresh(command)

    def _telemetry(self) -> Telemetry:
        yaw_rad = self.chassis.pose.yaw_rad
        rate_rad_s = (yaw_rad - self._reported_yaw_rad) / PERIOD_S
        rate_rad_s += self._rng.normal(self._gyro_bias_rad_s, GYRO_NOISE_RAD_S)
        self._reported_yaw_rad = yaw_rad
        counts = (math.floor(rad * self._counts_per_rad) for rad in self.chassis.wheels_rad)
        return Telemetry(
            sequence=self.time_ms // PERIOD_MS % (1 << 16),
            time_ms=self.time_ms % (1 << 32),
            counts=tuple(wrapped(count, 16) for count in counts),
            yaw_rate_mrad_s=round(rate_rad_s * 1000),
            linked=self._command is not None,
        )
