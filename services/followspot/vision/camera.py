"""The pinhole camera on the robot. Axes are x forward, y left, z up; yaw is anticlockwise."""

import math
from dataclasses import dataclass

import numpy as np

from followspot.vision.arrays import Vector


@dataclass(frozen=True)
class Pose:
    """A place and a heading on the floor."""

    x_m: float = 0.0
    y_m: float = 0.0
    yaw_rad: float = 0.0

    def to_world(self, ahead_m: float, left_m: float) -> tuple[float, float]:
        cos, sin = math.cos(self.yaw_rad), math.sin(self.yaw_rad)
        return self.x_m + ahead_m * cos - left_m * sin, self.y_m + ahead_m * sin + left_m * cos

    def to_local(self, x_m: float, y_m: float) -> tuple[float, float]:
        """Return how far ahead and how far to the left a point is."""
        cos, sin = math.cos(self.yaw_rad), math.sin(self.yaw_rad)
        east, north = x_m - self.x_m, y_m - self.y_m
        return east * cos + north * sin, north * cos - east * sin

    def moved(self, ahead_m: float, left_m: float, turn_rad: float) -> "Pose":
        """Return the pose after a short arc."""
        halfway = Pose(self.x_m, self.y_m, self.yaw_rad + turn_rad / 2)
        return Pose(*halfway.to_world(ahead_m, left_m), self.yaw_rad + turn_rad)


@dataclass(frozen=True)
class Camera:
    """A camera with square pixels, above the robot's centre and tilted up."""

    width: int
    height: int
    fov_rad: float
    """From the left edge to the right."""
    height_m: float
    tilt_rad: float

    @property
    def focal_px(self) -> float:
        return self.width / 2 / math.tan(self.fov_rad / 2)

    def ray(self, column: float, row: float) -> tuple[float, float]:
        """Return how far a pixel's ray goes left and up for each metre that it goes ahead."""
        left, up = self.width / 2 - column, self.height / 2 - row
        cos, sin = math.cos(self.tilt_rad), math.sin(self.tilt_rad)
        ahead = max(self.focal_px * cos - up * sin, 1e-6)
        return left / ahead, (self.focal_px * sin + up * cos) / ahead

    def view(self, pose: Pose, points_m: Vector) -> Vector:
        """Turn world points into right, down and depth, as seen from a robot at `pose`."""
        cos, sin = math.cos(pose.yaw_rad), math.sin(pose.yaw_rad)
        level, rise = math.cos(self.tilt_rad), math.sin(self.tilt_rad)
        axes = [[sin, -cos, 0], [cos * rise, sin * rise, -level], [cos * level, sin * level, rise]]
        seen: Vector = (points_m - (pose.x_m, pose.y_m, self.height_m)) @ np.transpose(axes)
        return seen

    def project(self, seen: Vector) -> Vector:
        """Turn the result of `view` into columns and rows."""
        centre = (self.width / 2, self.height / 2)
        pixels: Vector = seen[..., :2] / seen[..., 2:] * self.focal_px + centre
        return pixels
