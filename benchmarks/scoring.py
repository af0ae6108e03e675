"""Scores boxes against a clip's MOTChallenge labels."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import lap
import numpy as np

from followspot.vision.arrays import Boxes
from followspot.vision.boxes import iou

MATCH_IOU = 0.5


class Score(NamedTuple):
    precision: float
    recall: float
    f1: float


def score_clip(found: Sequence[Boxes], labels: Path) -> Score:
    """`found` has each frame's boxes. One on a label flagged 0 counts neither way."""
    rows = np.loadtxt(labels, delimiter=",", usecols=range(7))
    rows[:, 4:6] += rows[:, 2:4]
    hits = false_alarms = 0
    for number, xyxy in enumerate(found, start=1):
        frame = rows[rows[:, 0] == number]
        xyxy = np.reshape(xyxy, (-1, 4))
        hit = _matched(xyxy, frame[frame[:, 6] != 0, 2:6])
        hits += hit.sum()
        false_alarms += (~_matched(xyxy[~hit], frame[frame[:, 6] == 0, 2:6])).sum()
    people = (rows[:, 6] != 0).sum()
    reported = hits + false_alarms
    return Score(hits / max(reported, 1), hits / people, 2 * hits / (reported + people))


def _matched(found: Boxes, true: Boxes) -> np.ndarray:
    if not (len(found) and len(true)):
        return np.zeros(len(found), bool)
    overlap = iou(found, true)
    costs = np.where(overlap >= MATCH_IOU, 1 - overlap, 9)
    return lap.lapjv(costs, extend_cost=True, cost_limit=1)[1] >= 0
