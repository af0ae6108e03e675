"""Paints the room and its people as the robot's camera sees them."""

import math

import cv2
import numpy as np

from followspot.sim import figure, room
from followspot.sim.scene import Scene, Walker
from followspot.vision.arrays import Image, Vector
from followspot.vision.camera import Camera, Pose

NEAR_M = 0.1
SUBPIXEL_BITS = 3


class Renderer:
    def __init__(self, camera: Camera, decor: int = 0) -> None:
        self._camera = camera
        self._quads, self._colours = room.furnish(decor)

    def render(self, scene: Scene) -> Image:
        image = np.zeros((self._camera.height, self._camera.width, 3), np.uint8)
        seen = self._camera.view(scene.robot, self._quads)
        spread = math.tan(self._camera.fov_rad / 2) * seen[..., 2]
        hidden = (seen[..., 0] > spread).all(axis=1) | (seen[..., 0] < -spread).all(axis=1)
        hidden |= (seen[..., 2] <= NEAR_M).all(axis=1)
        for quad, colour in zip(seen[~hidden], self._colours[~hidden], strict=True):
            _fill(image, self._camera.project(_in_front(quad)), colour)
        for walker in self.far_to_near(scene):
            for outline, colour in self._outlines(scene.robot, walker):
                _fill(image, outline, colour * 0.78)
                # A lighter, narrower copy makes the part look round.
                middle = outline[:, 0].mean()
                _fill(image, outline * (0.7, 1) + (middle * 0.3, 0), colour)
        return cv2.blur(image, (2, 2))

    def silhouette(self, robot: Pose, walker: Walker) -> Image:
        mask = np.zeros((self._camera.height, self._camera.width), np.uint8)
        for outline, _ in self._outlines(robot, walker):
            _fill(mask, outline, np.array([255]))
        return mask

    @staticmethod
    def far_to_near(scene: Scene) -> list[Walker]:
        return sorted(scene.walkers, key=lambda w: -scene.robot.to_local(w.pose.x_m, w.pose.y_m)[0])

    def _outlines(self, robot: Pose, walker: Walker) -> list[tuple[Vector, Vector]]:
        points, colours = figure.parts(walker)
        seen = self._camera.view(robot, points)
        distances = np.linalg.norm(points.mean(axis=1)[:, :2] - (robot.x_m, robot.y_m), axis=1)
        return [
            (cv2.convexHull(self._camera.project(seen[i]).astype(np.float32))[:, 0], colours[i])
            for i in np.argsort(-distances.round(2), kind="stable")
            if seen[i, :, 2].min() > NEAR_M
        ]


def _in_front(polygon: Vector) -> Vector:
    """Cut off what is behind the lens."""
    if polygon[:, 2].min() > NEAR_M:
        return polygon
    kept = []
    for start, end in zip(polygon, np.roll(polygon, -1, axis=0), strict=True):
        if start[2] > NEAR_M:
            kept.append(start)
        if (start[2] > NEAR_M) != (end[2] > NEAR_M):
            kept.append(start + (end - start) * (NEAR_M - start[2]) / (end[2] - start[2]))
    return np.array(kept)


def _fill(image: Image, outline: Vector, colour: Vector) -> None:
    fixed_point = (outline * (1 << SUBPIXEL_BITS)).astype(np.int32)
    cv2.fillPoly(image, [fixed_point], colour.tolist(), shift=SUBPIXEL_BITS)
