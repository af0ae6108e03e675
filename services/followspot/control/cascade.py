"""The parallel cascade: distance and yaw loops outside, which set the four wheel loops inside."""

import math
from collections.abc import Sequence

import numpy as np

from followspot.control.mecanum import jacobian
from followspot.control.pid import Pid
from followspot.control.safety import Permit
from followspot.control.wheels import Wheels
from followspot.runtime.settings import RobotSettings
from followspot.wire.serial_frames import PERIOD_S

ACCELERATION_M_S2 = 2.0
TOP_TURN_RAD_S = 2.0
TOP_WHEEL_RAD_S = 33.0


class Cascade:
    """Holds every integrator, so a new one is a full reset."""

    def __init__(self, robot: RobotSettings, top_speed_m_s: float) -> None:
        self._jacobian, self._distance_m = jacobian(robot), robot.distance_m
        self._top_speed_m_s = top_speed_m_s
        self._distance, self._yaw, self._wheels = Pid(kp=2, ki=1), Pid(kp=6, ki=4), Wheels()
        self.speed_m_s = 0.0

    def step(
        self, target_m: tuple[float, float], permit: Permit, wheels_rad_s: Sequence[float]
    ) -> tuple[int, ...]:
        """Return the motors' duties, for a target so far ahead and to the left."""
        bearing_rad = math.atan2(target_m[1], target_m[0])
        turn_rad_s = self._yaw.step(bearing_rad, PERIOD_S, -TOP_TURN_RAD_S, TOP_TURN_RAD_S)

        # Driving on closes the range only as far as the robot faces the target.
        error_m = (math.hypot(*target_m) - self._distance_m) * max(math.cos(bearing_rad), 0)
        fastest = min(permit.forward_m_s, self._top_speed_m_s)
        slowest = -min(permit.reverse_m_s, self._top_speed_m_s)
        change = ACCELERATION_M_S2 * PERIOD_S
        low, high = np.clip((self.speed_m_s - change, self.speed_m_s + change), slowest, fastest)
        self.speed_m_s = float(self._distance.step(error_m, PERIOD_S, low, high))

        wanted_rad_s = self._jacobian @ (self.speed_m_s, 0, turn_rad_s)
        wanted_rad_s /= max(
            abs(wanted_rad_s).max() / TOP_WHEEL_RAD_S, 1
        )  # together, to hold course
        return self._wheels.step(wanted_rad_s.tolist(), wheels_rad_s)
