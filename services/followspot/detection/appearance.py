"""The colours that people wear, from shoulders to shins."""

from collections.abc import Sequence

import cv2
import numpy as np

from followspot.vision.arrays import Boxes, Vector
from followspot.vision.boxes import share_inside
from followspot.vision.records import Region

BANDS = 4
CORE = np.array([(0.3, 0.18), (0.7, 0.88)])
"""The part of a box, as shares, that is nearly all person and no background."""
LAB_WEIGHTS = np.array([0.3, 1, 1])
"""Lightness counts for less, since it changes with the light."""


def describe(regions: Sequence[Region], xyxy: Boxes) -> Vector:
    """Give each box the median colour of each band."""
    samples = np.zeros((len(xyxy), BANDS * 4, 4, 3), np.uint8)
    owners = share_inside(xyxy, np.array([region.xyxy for region in regions])).argmax(axis=1)
    for sample, box, owner in zip(samples, xyxy, owners, strict=True):
        window, pixels = np.reshape(regions[owner].xyxy, (2, 2)), regions[owner].pixels
        size = np.array(pixels.shape[1::-1])
        corners = (
            (box[:2] + CORE * (box[2:] - box[:2]) - window[0]) / (window[1] - window[0]) * size
        )
        (x1, y1), (x2, y2) = corners.clip(0, size - 1).astype(int)
        sample[:] = cv2.resize(pixels[y1 : y2 + 1, x1 : x2 + 1], sample.shape[1::-1])
    lab = cv2.cvtColor(samples.reshape(-1, 16, 3), cv2.COLOR_BGR2Lab).astype(float)
    colours: Vector = np.median(lab, axis=1).reshape(-1, BANDS, 3) * LAB_WEIGHTS
    return colours


def differences(colours: Vector, known: Vector) -> Vector:
    apart: Vector = np.sqrt(np.square(colours - known).sum(axis=2).mean(axis=1))
    return apart
