"""Cheap comparisons of frames, on grey thumbnails."""

import cv2

from followspot.vision.arrays import Image
from followspot.vision.scaling import resize

THUMBNAIL_SIZE = (96, 72)
NOISE_LEVELS = 14
NEW_SCENE_LEVELS = 20
NEW_SCENE_CORRELATION = 0.4


def thumbnail(image: Image) -> Image:
    return cv2.cvtColor(resize(image, *THUMBNAIL_SIZE), cv2.COLOR_BGR2GRAY)


def changes(before: Image, after: Image) -> Image:
    """True where the thumbnails differ by more than a sensor's noise."""
    changed: Image = cv2.absdiff(before, after) > NOISE_LEVELS
    return changed


def is_new_scene(before: Image, after: Image) -> bool:
    if cv2.norm(before, after, cv2.NORM_L1) < NEW_SCENE_LEVELS * before.size:
        return False
    return bool(cv2.matchTemplate(before, after, cv2.TM_CCOEFF_NORMED) < NEW_SCENE_CORRELATION)
