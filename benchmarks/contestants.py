"""The pipelines that `compare.py` races. Each keeps its boxes and its CPU time."""

import dataclasses
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
import onnx

from followspot.detection.detector import Detector
from followspot.detection.yolo import Yolo
from followspot.runtime.settings import VisionSettings
from followspot.segmentation.enet import MASK_THRESHOLD, ENet
from followspot.segmentation.segmenter import Segmenter
from followspot.vision.arrays import Boxes, Image, Vector
from followspot.vision.follow import FollowRule
from followspot.vision.records import Frame, Needs, Packet, Region
from followspot.vision.results import Result
from followspot.vision.scaling import fitted

PEER_THRESHOLDS = (0.2, 0.25, 0.3, 0.35, 0.4, 0.45, 0.5, 0.55, 0.6)
SKIPS = (1, 2, 3, 5)


@dataclasses.dataclass
class Entry:
    """One setting's run over one clip. With `thresholds`, it is scored at the best of them."""

    family: str
    setting: str
    thresholds: tuple[float, ...] = (0,)
    cpu_s: float = 0.0
    found: list[Vector] = dataclasses.field(default_factory=list)
    """For each frame, rows of a box and its score."""

    @contextmanager
    def timed(self) -> Iterator[None]:
        started_s = time.process_time()
        yield
        self.cpu_s += time.process_time() - started_s

    def keep(self, result: Result) -> None:
        self.found.append(
            np.array([(*each.box, each.score) for each in result.people]).reshape(-1, 5)
        )


class _BlankMask(ENet):
    def probabilities(self, image: Image) -> Vector:
        return np.zeros((1, 1))


class Cascade:
    """followspot, at its defaults or with one part changed."""

    def __init__(
        self, setting: str, *, mask: bool = True, hints: bool = True, **options: str
    ) -> None:
        settings = VisionSettings.model_validate(options)
        self._segmenter = Segmenter((ENet if mask else _BlankMask)(settings), Needs())
        rule = FollowRule() if settings.follow == "nearest" else None
        self._detector, self._hints = Detector(Yolo(settings), settings, rule), hints
        self.entries = [Entry("followspot", setting)]

    def process(self, frame: Frame) -> None:
        with self.entries[0].timed():
            report, advice = self._detector.process(self._segmenter.process(frame))
            if self._hints:
                self._segmenter.advise(advice)
        self.entries[0].keep(report.result)


class Peer:
    """A lean loop on whole frames: alone, and with our tracker on every 1st, 2nd, 3rd or 5th frame.

    The detector runs once a frame. Each setting is charged for the runs that it uses.
    """

    def __init__(self, family: str, model: Path, side_px: int, *, black_out: bool = False) -> None:
        self._yolo, self._side_px = Yolo(VisionSettings(detector=str(model))), side_px
        self.usual_score = self._yolo.usual_score
        self._enet = ENet(VisionSettings()) if black_out else None
        self.entries = [Entry(family, f"{side_px} px", PEER_THRESHOLDS)]
        self._trackers = {}
        for skip in () if black_out else SKIPS:
            self._trackers[skip] = Detector(
                self, VisionSettings(min_score=PEER_THRESHOLDS[0]), None
            )  # type: ignore[arg-type]
            self.entries.append(
                Entry(family, f"{side_px} px, tracked, 1 in {skip}", PEER_THRESHOLDS)
            )

    def find(self, canvas: Image) -> tuple[Boxes, Vector]:
        """The trackers' view of the detector: this frame's boxes, already paid for."""
        return self._xyxy, self._scores

    def process(self, frame: Frame) -> None:
        info, alone = frame.info, self.entries[0]
        before_s = alone.cpu_s
        with alone.timed():
            small = cv2.resize(frame.image(), fitted(info.width, info.height, *[self._side_px] * 2))
            if self._enet:
                mask = cv2.resize(self._enet.probabilities(small), small.shape[1::-1])
                small = small * (mask > MASK_THRESHOLD)[..., None]
            xyxy, scores = self._yolo.find(small)
            self._xyxy, self._scores = xyxy[scores > 0.1].astype(float), scores[scores > 0.1]
        detecting_s = alone.cpu_s - before_s
        with alone.timed():
            xywh = np.hstack([self._xyxy[:, :2], self._xyxy[:, 2:] - self._xyxy[:, :2]])
            kept = np.array(cv2.dnn.NMSBoxes(xywh.tolist(), self._scores.tolist(), 0, 0.5), int)
        boxes = self._xyxy[kept] * info.width / small.shape[1]
        alone.found.append(np.column_stack([boxes, self._scores[kept]]))

        whole = (Region((0, 0, info.width, info.height), small),)
        for entry, (skip, tracker) in zip(self.entries[1:], self._trackers.items(), strict=True):
            looks = info.index % skip == 0
            with entry.timed():
                result = tracker.process(Packet(info, whole if looks else ()))[0].result
            entry.cpu_s += detecting_s * looks
            entry.keep(result)


def with_free_size(source: Path, folder: Path) -> Path:
    """YOLOX runs at any multiple of 32 once its input's sides are symbolic."""
    model = onnx.load(source)
    for axis, name in ((2, "height"), (3, "width")):
        model.graph.input[0].type.tensor_type.shape.dim[axis].dim_param = name
    model.graph.output[0].type.tensor_type.shape.dim[1].dim_param = "cells"
    del model.graph.value_info[:]
    onnx.save(model, folder / source.name)
    return folder / source.name
