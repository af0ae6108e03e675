"""Where the robot is and has just been, from its encoders and gyro."""

import math
from collections import deque

import numpy as np

from followspot.control.mecanum import jacobian
from followspot.runtime.settings import RobotSettings
from followspot.vision.camera import Pose
from followspot.wire.serial_frames import PERIOD_S, Telemetry, wrapped

HISTORY_S = 1.0
SETTLED_S = 0.2
BIAS_SAMPLES = 100
LARGEST_BIAS_RAD_S = math.radians(5)


class Odometry:
    def __init__(self, robot: RobotSettings) -> None:
        self._rad_per_count = math.tau / robot.counts_per_turn
        self._to_chassis = np.linalg.pinv(jacobian(robot))
        self.pose = Pose()
        self.wheels_rad_s = [0.0] * 4
        self._history: deque[tuple[float, Pose]] = deque(maxlen=round(HISTORY_S / PERIOD_S))
        self._last: Telemetry | None = None
        self._bias_rad_s, self._bias_samples, self._still_s = 0.0, 0, 0.0

    def update(self, telemetry: Telemetry, now_s: float) -> None:
        last, self._last = self._last, telemetry
        dt_s = wrapped(telemetry.time_ms - last.time_ms, 32) / 1000 if last else 0
        if not (last and 0 < dt_s < HISTORY_S):  # the board has just started
            self.wheels_rad_s = [0.0] * 4
            return
        counts = [
            wrapped(new - old, 16) for new, old in zip(telemetry.counts, last.counts, strict=True)
        ]
        turns_rad = np.array(counts) * self._rad_per_count
        self.wheels_rad_s = (turns_rad / dt_s).tolist()
        ahead_m, left_m, _ = self._to_chassis @ turns_rad
        yaw_rate_rad_s = telemetry.yaw_rate_mrad_s / 1000
        self._still_s = 0 if any(counts) else self._still_s + dt_s
        if self._still_s > SETTLED_S and abs(yaw_rate_rad_s) < LARGEST_BIAS_RAD_S:
            self._bias_samples = min(self._bias_samples + 1, BIAS_SAMPLES)
            self._bias_rad_s += (yaw_rate_rad_s - self._bias_rad_s) / self._bias_samples
        self.pose = self.pose.moved(ahead_m, left_m, (yaw_rate_rad_s - self._bias_rad_s) * dt_s)
        self._history.append((now_s, self.pose))

    def pose_at(self, time_s: float) -> Pose:
        """Where the robot was when a frame was taken."""
        nearest = min(self._history, key=lambda entry: abs(entry[0] - time_s), default=None)
        return nearest[1] if nearest else self.pose
