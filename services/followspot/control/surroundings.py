"""The people around the robot, placed on the floor so that it can move between frames."""

import math
from dataclasses import dataclass

from followspot.control.ranging import Place, locate
from followspot.runtime.settings import CameraSettings
from followspot.vision.camera import Pose
from followspot.vision.records import Report

PATH_HALF_WIDTH_M = 0.25
MEMORY_S = 1.0
"""Someone very close fills the view and is easily missed, so a sighting outlives them by this."""


@dataclass(frozen=True, slots=True)
class _Obstacle:
    seen_s: float
    x_m: float
    y_m: float
    radius_m: float


class Surroundings:
    def __init__(self, mounting: CameraSettings) -> None:
        self._mounting = mounting
        self.frame_s = self.target_seen_s = -math.inf
        """When the newest frame was taken, and the newest in which the target was detected."""
        self.target_m: tuple[float, float] | None = None
        self._obstacles: dict[tuple[int, int], _Obstacle] = {}
        """By epoch and id."""

    def observe(self, report: Report, pose: Pose, *, trust_target: bool) -> None:
        """Take a frame that was captured at `pose`."""
        result = report.result
        camera = self._mounting.at(result.width, result.height)
        self.frame_s = report.captured_s
        self._obstacles = {
            key: each
            for key, each in self._obstacles.items()
            if self.frame_s - each.seen_s < MEMORY_S
        }
        for person in result.people + report.unreported:
            if person.unseen_s > 0:  # a prediction knows nothing of how the robot has moved
                continue
            place = locate(person.box, camera)
            self._obstacles[report.epoch, person.id] = self._obstacle(place, pose)
            if trust_target and person.id == result.target:
                self.target_m = pose.to_world(place.ahead_m, place.left_m)
                self.target_seen_s = self.frame_s

    def forget_target(self) -> None:
        self.target_m, self.target_seen_s = None, -math.inf

    def clear_ahead_m(self, pose: Pose) -> float:
        """The distance to the nearest person in the robot's path."""
        clear_m = math.inf
        for obstacle in self._obstacles.values():
            ahead_m, left_m = pose.to_local(obstacle.x_m, obstacle.y_m)
            if ahead_m > 0 and abs(left_m) < PATH_HALF_WIDTH_M + obstacle.radius_m:
                clear_m = min(clear_m, ahead_m)
        return clear_m

    def _obstacle(self, place: Place, pose: Pose) -> _Obstacle:
        left_m = place.left_m * place.nearest_m / place.ahead_m
        return _Obstacle(self.frame_s, *pose.to_world(place.nearest_m, left_m), place.half_width_m)
