"""The segmentation stage: a frame in, the few pixels worth detecting on out."""

from collections.abc import Sequence

import numpy as np

from followspot.segmentation import motion, windows
from followspot.segmentation.enet import ENet
from followspot.segmentation.extras import Extras
from followspot.vision.arrays import Image, Vector
from followspot.vision.boxes import share_inside
from followspot.vision.records import (
    FRAMES_IN_FLIGHT,
    IGNORED_SHARE,
    Advice,
    Frame,
    FrameInfo,
    Needs,
    Origin,
    Packet,
    Region,
)
from followspot.vision.results import Box
from followspot.vision.scaling import fitted, resize
from followspot.vision.timing import Timer

LOOK_PERIOD_S = 0.1
CALM_LOOK_PERIOD_S = 0.2
"""While the camera is at rest and nobody is followed, people are easier to predict."""
MASK_PERIOD_S = 0.2
SWEEP_PERIOD_S = 1.0
WHOLE_SWEEP_PERIOD_S = 4.0


class _Search(Timer):
    """Remembers how the scene looked when it was last searched for newcomers."""

    def __init__(self) -> None:
        super().__init__()
        self._thumbnail = np.zeros(motion.THUMBNAIL_SIZE[::-1], np.uint8)

    def unexplained(self, thumbnail: Image, explained: Image) -> Image:
        """Where it has changed since. What is `explained` now is never held against it later."""
        np.copyto(self._thumbnail, thumbnail, where=explained)
        return motion.upright_changes(self._thumbnail, thumbnail)

    def searched(self, time_s: float, thumbnail: Image) -> None:
        self.done(time_s)
        self._thumbnail = thumbnail.copy()


class Segmenter:
    """Follows one source. It works by the source's clock, so a faster camera costs no more."""

    def __init__(self, enet: ENet, needs: Needs, ignored: Sequence[Box] = ()) -> None:
        self._enet, self._needs, self._ignored = enet, needs, np.reshape(ignored, (-1, 4))
        self._extras = Extras(enet, needs, tuple(ignored))
        self._advice: tuple[Advice, ...] = ()
        self._look, self._whole, self._mask, self._sweep = Timer(), Timer(), _Search(), _Search()
        self._camera = motion.CameraMotion()
        self._known_before = np.zeros(motion.THUMBNAIL_SIZE[::-1], bool)

    def advise(self, advice: Advice) -> None:
        """Take detection's reply. Another thread may be in `process`."""
        self._advice = (advice, *self._advice[: FRAMES_IN_FLIGHT - 1])

    def process(self, frame: Frame) -> Packet:
        advice = self._advice_for(frame.info)
        return self._extras.add(self._choose_pixels(frame, advice), frame, advice)

    def _advice_for(self, info: FrameInfo) -> Advice:
        """A file takes the newest reply that is sure to have arrived, so its results repeat."""
        newest = info.index if info.origin.live else info.index - FRAMES_IN_FLIGHT
        return next((advice for advice in self._advice if advice.frame <= newest), Advice(0, ()))

    def _choose_pixels(self, frame: Frame, advice: Advice) -> Packet:
        info, camera = frame.info, self._camera
        if info.origin is Origin.PICTURE:
            mask, wanted = self._find_newcomers(frame, np.empty((0, 4)), None)
            planned = windows.plan(wanted, info, windows.STILL_SWEEP_PX)
            return Packet(info, self._cut(frame, planned), mask, new_scene=True)
        urgent = [hint for hint in advice.hints if hint.urgent]
        period_s = CALM_LOOK_PERIOD_S if camera.steady and not urgent else LOOK_PERIOD_S
        if self._look.due(info.time_s, period_s) or camera.is_resized(info):
            return self._look_around(frame, advice)
        slide_px = camera.slide_px(info.time_s)
        if urgent:
            expected = windows.expected_boxes(urgent, info.time_s, slide_px - advice.slide_px)
            planned = windows.plan(windows.around_hints(urgent, expected, info.time_s), info)
            return Packet(info, self._cut(frame, planned), slide_px=slide_px, steady=camera.steady)
        return Packet(info, slide_px=slide_px, steady=camera.steady)

    def _look_around(self, frame: Frame, advice: Advice) -> Packet:
        info, camera, now_s = frame.info, self._camera, frame.info.time_s
        self._look.done(now_s)
        thumbnail = motion.thumbnail(frame.image())
        known = windows.expected_boxes(
            advice.hints, now_s, camera.slide_px(now_s) - advice.slide_px
        )
        wanted = windows.around_hints(advice.hints, known, now_s)
        known_now = motion.footprint(np.concatenate([wanted[:, :4], self._ignored]), info)
        explained, self._known_before = known_now | self._known_before, known_now
        guess_px = camera.slide_px(now_s)
        camera.see(thumbnail, explained, info)
        if error_px := camera.slide_px(now_s) - guess_px:
            known += (error_px.real, error_px.imag) * 2
            wanted[:, :4] += (error_px.real, error_px.imag) * 2

        sweep, mask = self._sweep_windows(info, thumbnail, explained), None
        changed = self._mask.unexplained(thumbnail, explained)
        if sweep is None or (self._mask.due(now_s, MASK_PERIOD_S) and changed.any()):
            self._mask.searched(now_s, thumbnail)
            mask, newcomers = self._find_newcomers(
                frame, wanted[:, :4], None if sweep is None else changed
            )
            wanted = np.concatenate([wanted, newcomers])
        if sweep is None:
            wanted = windows.plan(wanted, info, windows.SWEEP_PX)
        elif len(wanted) or len(sweep):
            wanted = windows.plan(np.concatenate([wanted, sweep]), info)
        regions = self._cut(frame, wanted)
        return Packet(info, regions, mask, camera.new_scene, camera.slide_px(now_s), camera.steady)

    def _sweep_windows(self, info: FrameInfo, thumbnail: Image, explained: Image) -> Vector | None:
        """What YOLO should see whatever the mask says; None is the whole frame."""
        now_s, changed = info.time_s, self._sweep.unexplained(thumbnail, explained)
        # The first reply arrives too late for the second frame.
        blind = (
            self._camera.new_scene or self._camera.may_have_jumped or info.index < FRAMES_IN_FLIGHT
        )
        if not (blind or self._sweep.due(now_s, SWEEP_PERIOD_S)):
            return windows.NO_WINDOWS
        self._sweep.searched(now_s, thumbnail)
        if self._camera.steady and not (blind or self._whole.due(now_s, WHOLE_SWEEP_PERIOD_S)):
            return windows.around_changes(changed, info)
        self._whole.done(now_s)
        return None

    def _find_newcomers(
        self, frame: Frame, known: Vector, changed: Image | None
    ) -> tuple[Image, Vector]:
        """Return the mask, and windows on what it shows besides the `known` boxes."""
        mask, traces = self._enet.masks(frame.image())
        # To a moving camera everything has changed, and its traces would join into one blob.
        at_rest = self._camera.steady or frame.info.origin is Origin.PICTURE
        wanted = windows.around_blobs(traces if at_rest else mask, known, changed, frame.info)
        if len(self._ignored):
            wanted = wanted[
                (share_inside(wanted[:, :4], self._ignored) < IGNORED_SHARE).all(axis=1)
            ]
        return mask, wanted

    def _cut(self, frame: Frame, planned: Vector) -> tuple[Region, ...]:
        size = (frame.info.width, frame.info.height)
        if len(planned) and self._needs.fixed_size:
            whole = resize(frame.image(), *fitted(*size, *self._needs.fixed_size))
            return (Region((0, 0, *size), whole),)
        return tuple(windows.cut(frame.image(), window) for window in planned.tolist())
