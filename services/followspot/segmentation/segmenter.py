"""The segmentation stage: a frame in, the few pixels worth detecting on out."""

import dataclasses
import math

import numpy as np

from followspot.segmentation import motion, windows
from followspot.segmentation.enet import ENet
from followspot.vision.arrays import Image, Vector
from followspot.vision.records import (
    FRAMES_IN_FLIGHT,
    Advice,
    Frame,
    FrameInfo,
    Hint,
    Needs,
    Origin,
    Packet,
    Region,
)
from followspot.vision.scaling import fitted, resize

LARGEST_PICTURE_PX = 3840
LOOK_PERIOD_S = 0.1
MASK_PERIOD_S = 0.2
SWEEP_PERIOD_S = 1.0
IDLE_SWEEP_PERIOD_S = 5.0
EARLY_S = 0.02
"""A job is due this much early, or a frame that jitters would postpone it by a whole frame."""


class _Job:
    """Remembers when something was last done, and how the scene looked then."""

    def __init__(self) -> None:
        self.time_s = -math.inf
        self.thumbnail = np.zeros(motion.THUMBNAIL_SIZE[::-1], np.uint8)

    def due(self, time_s: float, period_s: float) -> bool:
        return not 0 <= time_s - self.time_s < period_s - EARLY_S

    def done(self, time_s: float, thumbnail: Image) -> None:
        self.time_s, self.thumbnail = time_s, thumbnail


class Segmenter:
    """Follows one source. It works by the source's clock, so a faster camera costs no more."""

    def __init__(self, enet: ENet, needs: Needs) -> None:
        self._enet, self._needs = enet, needs
        self._advice: tuple[Advice, ...] = ()
        self._look, self._mask, self._sweep = _Job(), _Job(), _Job()
        self._size = (0, 0)

    def advise(self, advice: Advice) -> None:
        """Take detection's reply. Another thread may be in `process`."""
        self._advice = (advice, *self._advice[: FRAMES_IN_FLIGHT - 1])

    def process(self, frame: Frame) -> Packet:
        packet = self._choose_pixels(frame)
        if not self._needs.pictures:
            return packet
        picture, size = frame.image(), (frame.info.width, frame.info.height)
        if max(size) > LARGEST_PICTURE_PX:
            picture = resize(picture, *fitted(*size, LARGEST_PICTURE_PX, LARGEST_PICTURE_PX))
        return dataclasses.replace(packet, picture=picture)

    def _choose_pixels(self, frame: Frame) -> Packet:
        info = frame.info
        if info.origin is Origin.PICTURE:
            image = frame.image()
            mask = self._enet.mask(image)
            wanted = windows.around_blobs(mask, np.empty((0, 4)), None, info)
            regions = self._cut(image, windows.plan(wanted, info, windows.STILL_SWEEP_PX))
            return Packet(info, regions, mask, new_scene=True)
        hints = self._hints(info)
        if self._look.due(info.time_s, LOOK_PERIOD_S) or self._size != (info.width, info.height):
            return self._look_around(info, frame.image(), hints)
        if urgent := [hint for hint in hints if hint.urgent]:
            wanted = windows.around_hints(urgent, info.time_s)
            return Packet(info, self._cut(frame.image(), windows.plan(wanted, info)))
        return Packet(info)

    def _hints(self, info: FrameInfo) -> tuple[Hint, ...]:
        """A file takes the newest reply that is sure to have arrived, so its results repeat."""
        newest = info.index if info.origin.live else info.index - FRAMES_IN_FLIGHT
        return next((advice.hints for advice in self._advice if advice.frame <= newest), ())

    def _look_around(self, info: FrameInfo, image: Image, hints: tuple[Hint, ...]) -> Packet:
        now_s, thumbnail = info.time_s, motion.thumbnail(image)
        # A live camera has no cuts; what looks like one is a fast turn, or someone passing close.
        new_scene = self._size != (info.width, info.height) or (
            not info.origin.live and motion.is_new_scene(self._look.thumbnail, thumbnail)
        )
        self._size = (info.width, info.height)
        self._look.done(now_s, thumbnail)
        # The first reply about a new scene arrives too late for its second frame.
        sweep = new_scene or 0 < info.index < FRAMES_IN_FLIGHT or self._sweep_due(now_s, thumbnail)
        if sweep:
            self._sweep.done(now_s, thumbnail)

        wanted, mask = windows.around_hints(hints, now_s), None
        if sweep or self._mask.due(now_s, MASK_PERIOD_S):
            changed = None if sweep else motion.changes(self._mask.thumbnail, thumbnail)
            if changed is None or changed.any():
                self._mask.done(now_s, thumbnail)
                mask, known = self._enet.mask(image), windows.expected_boxes(hints, now_s)
                wanted = np.concatenate([wanted, windows.around_blobs(mask, known, changed, info)])
        if not (sweep or len(wanted)):
            return Packet(info, mask=mask)
        planned = windows.plan(wanted, info, windows.SWEEP_PX if sweep else 0)
        return Packet(info, self._cut(image, planned), mask, new_scene)

    def _sweep_due(self, now_s: float, thumbnail: Image) -> bool:
        return self._sweep.due(now_s, IDLE_SWEEP_PERIOD_S) or (
            self._sweep.due(now_s, SWEEP_PERIOD_S)
            and bool(motion.changes(self._sweep.thumbnail, thumbnail).any())
        )

    def _cut(self, image: Image, planned: Vector) -> tuple[Region, ...]:
        if len(planned) and self._needs.fixed_size:
            size = (image.shape[1], image.shape[0])
            return (Region((0, 0, *size), resize(image, *fitted(*size, *self._needs.fixed_size))),)
        regions = []
        for *corners, scale in planned.tolist():
            x1, y1, x2, y2 = map(int, corners)
            width, height = max(round((x2 - x1) * scale), 1), max(round((y2 - y1) * scale), 1)
            regions.append(Region((x1, y1, x2, y2), resize(image[y1:y2, x1:x2], width, height)))
        return tuple(regions)
