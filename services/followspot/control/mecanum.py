"""Between the chassis's motion and its wheels: front-left, front-right, rear-right, rear-left."""

import numpy as np

from followspot.runtime.settings import RobotSettings
from followspot.vision.arrays import Vector


def jacobian(robot: RobotSettings) -> Vector:
    """Times (forward m/s, left m/s, yaw rad/s), this gives each wheel's rad/s."""
    lever_m = (robot.wheelbase_m + robot.track_m) / 2
    rows = [[1, -1, -lever_m], [1, 1, lever_m], [1, -1, lever_m], [1, 1, -lever_m]]
    matrix: Vector = np.array(rows) / robot.wheel_radius_m
    return matrix
