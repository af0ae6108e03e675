"""Where a person stands, from whatever part of them the camera can see."""

from dataclasses import dataclass

from followspot.vision.camera import Camera
from followspot.vision.results import Box

ADULT_M = 1.7
CHILD_M = 0.9
CLOSE_M = 0.4
FARTHEST_M = 20.0
EDGE_SHARE = 0.015
FEET_TRUST = 1.3
"""Height is the steadier guide, until the feet say that it overstates the range by this much."""
BODY_DEPTH_M = 0.1
"""A box's top and bottom are on the near side of a person, this far from their centre."""


@dataclass(frozen=True, slots=True)
class Place:
    """Relative to the robot when the frame was taken."""

    ahead_m: float
    left_m: float
    nearest_m: float
    """How close ahead they might be. Safety goes by this."""
    half_width_m: float


def locate(box: Box, camera: Camera) -> Place:
    x1, y1, x2, y2 = box
    head_cut, feet_cut = y1 < EDGE_SHARE * camera.height, y2 > (1 - EDGE_SHARE) * camera.height
    # These are rises for each metre ahead, so a known height divided by one is a distance.
    head, feet = camera.ray(0, y1)[1], camera.ray(0, y2)[1]
    by_feet_m = _distance(camera.height_m, -feet)
    if head_cut and feet_cut:
        ahead_m = nearest_m = CLOSE_M
    elif feet_cut:
        ahead_m = min(_distance(ADULT_M - camera.height_m, head), by_feet_m)
        nearest_m = min(_distance(CHILD_M - camera.height_m, head), ahead_m)
        if head <= 0 or camera.height_m >= CHILD_M:  # the head's height then says nothing
            nearest_m = CLOSE_M
    else:
        by_height_m = _distance(ADULT_M, head - feet)  # with the head cut off, an upper bound
        ahead_m = min(by_height_m, by_feet_m * (1 if head_cut else FEET_TRUST)) + BODY_DEPTH_M
        nearest_m = min(by_height_m, by_feet_m)
    left, right = (camera.ray(x, (y1 + y2) / 2)[0] for x in (x1, x2))
    return Place(ahead_m, ahead_m * (left + right) / 2, nearest_m, ahead_m * (left - right) / 2)


def _distance(height_m: float, rise: float) -> float:
    return min(abs(height_m) / rise, FARTHEST_M) if rise > 0 else FARTHEST_M
