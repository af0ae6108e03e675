"""The four inner loops: wheel speeds in, motor duties out."""

import math
from collections import deque
from collections.abc import Sequence

from followspot.control.pid import Pid
from followspot.wire.serial_frames import FULL_DUTY, PERIOD_S

SUPPLY_V = 12.0
TARGET_LAG_S = 0.06
# The motor's model, for the feed-forward.
BACK_EMF_V_S, MOTOR_LAG_S, FRICTION_V = 0.327, 0.0916, 0.84


class WheelLoop:
    def __init__(self) -> None:
        self._pid = Pid(kp=0.4, ki=4)
        self._targets_rad_s = deque([0.0, 0.0], maxlen=2)

    def step(self, wanted_rad_s: float, measured_rad_s: float) -> int:
        older, previous = self._targets_rad_s
        target = previous + (wanted_rad_s - previous) * (1 - math.exp(-PERIOD_S / TARGET_LAG_S))
        self._targets_rad_s.append(target)
        ahead_v = BACK_EMF_V_S * (target + MOTOR_LAG_S * (target - previous) / PERIOD_S)
        ahead_v += FRICTION_V * math.tanh(target / 0.5)
        # The measurement has crossed the serial link, so it is compared with a target as old.
        volts = self._pid.step(older - measured_rad_s, PERIOD_S, -SUPPLY_V, SUPPLY_V, ahead_v)
        return round(volts / SUPPLY_V * FULL_DUTY)


class Wheels:
    def __init__(self) -> None:
        self._loops = [WheelLoop() for _ in range(4)]

    def step(
        self, wanted_rad_s: Sequence[float], measured_rad_s: Sequence[float]
    ) -> tuple[int, ...]:
        return tuple(map(WheelLoop.step, self._loops, wanted_rad_s, measured_rad_s))
