"""Chooses the rectangles of a frame that YOLO will see, and the scale of each.

A set of windows is an array with one row of x1, y1, x2, y2 and scale for each.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from followspot.vision.arrays import Boxes, Image, Vector
from followspot.vision.boxes import areas, clipped, grown, sizes
from followspot.vision.records import FrameInfo, Hint

PERSON_PX = 80
TARGET_PX = 112
"""The target's height sets the robot's range, so it is worth more pixels."""
MOST_ENLARGEMENT = 1.3
"""More than this adds no detail, and makes specks look like people."""
MARGIN = 0.15
"""Around a person, as a share of their size."""
MOST_MARGIN = 0.6
SWEEP_PX = 288**2
STILL_SWEEP_PX = 352**2
BUDGET_PX = 416**2
"""When the windows would cost more than this, the whole frame goes at this size."""
MOST_WINDOWS = 96

NO_WINDOWS = np.empty((0, 5))


def expected_boxes(hints: Sequence[Hint], time_s: float) -> Boxes:
    return np.array([_moved(hint, time_s - hint.time_s) for hint in hints]).reshape(-1, 4)


def _moved(hint: Hint, elapsed_s: float) -> tuple[float, ...]:
    x1, y1, x2, y2 = hint.box
    dx, dy = hint.velocity_px_s[0] * elapsed_s, hint.velocity_px_s[1] * elapsed_s
    return x1 + dx, y1 + dy, x2 + dx, y2 + dy


def around_hints(hints: Sequence[Hint], time_s: float) -> Vector:
    xyxy = expected_boxes(hints, time_s)
    size = np.maximum(sizes(xyxy), 1)
    doubt = np.array([hint.doubt_px_s * (time_s - hint.time_s) for hint in hints])
    # People walk sideways far faster than they grow.
    reach = np.minimum(doubt, MOST_MARGIN * size)[:, None] * (-1, -0.3, 1, 0.3)
    wanted_px = np.array([TARGET_PX if hint.urgent else PERSON_PX for hint in hints])
    return np.column_stack([grown(xyxy, MARGIN * size) + reach, wanted_px / size])


def around_blobs(mask: Image, known: Boxes, changed: Image | None, info: FrameInfo) -> Vector:
    """Windows on what the mask shows outside the `known` boxes, and only where it has `changed`."""
    rows, columns = mask.shape
    cell = np.array([info.width / columns, info.height / rows] * 2)
    strangers = mask.copy()
    for x1, y1, x2, y2 in np.maximum(known / cell + (-0.8, -0.8, 1.8, 1.8), 0).astype(int):
        strangers[y1:y2, x1:x2] = 0
    _, labels, stats, _ = cv2.connectedComponentsWithStats(strangers)
    if changed is not None:
        moving = cv2.resize(changed.astype(np.float32), (columns, rows), None, 0, 0, cv2.INTER_AREA)
        labels = labels[moving > 0]
    chosen = np.bincount(labels.ravel().astype(int))[1:].nonzero()[0] + 1
    corner, extent = stats[chosen, :2], stats[chosen, 2:4]
    xyxy = np.column_stack([corner, corner + extent]) * cell
    height = np.maximum(xyxy[:, 3] - xyxy[:, 1], 2 * cell[1])
    return np.column_stack([grown(xyxy, MARGIN * height + cell[1] / 2), PERSON_PX / height])


def whole_frame(info: FrameInfo, area_px: int) -> Vector:
    scale = min((area_px / (info.width * info.height)) ** 0.5, MOST_ENLARGEMENT)
    scale = min(scale, 4 * area_px**0.5 / max(info.width, info.height))  # a panorama
    return np.array([[0, 0, info.width, info.height, scale]])


def plan(windows: Vector, info: FrameInfo, sweep_px: int = 0) -> Vector:
    """Cut the windows to the frame and merge them, adding a sweep of `sweep_px` pixels."""
    xyxy = np.rint(clipped(windows[:, :4], info.width, info.height))
    windows = np.column_stack([xyxy, np.minimum(windows[:, 4], MOST_ENLARGEMENT)])
    windows = windows[(xyxy[:, 2:] - xyxy[:, :2]).min(axis=1) * windows[:, 4] >= 8]
    sweep = whole_frame(info, sweep_px) if sweep_px else NO_WINDOWS
    if sweep_px:
        windows = windows[windows[:, 4] > 1.2 * sweep[0, 4]]
    if len(windows) <= MOST_WINDOWS:
        windows = _merged(windows)
        if _costs(windows).sum() <= BUDGET_PX:
            return np.concatenate([sweep, windows])
    return whole_frame(info, BUDGET_PX)


def _costs(windows: Vector) -> Vector:
    costs: Vector = areas(windows) * windows[..., 4] ** 2
    return costs


def _merged(windows: Vector) -> Vector:
    """Join pairs, best first, for as long as one window at the finer scale costs less than two."""
    while len(windows) > 1:
        joined = np.maximum(windows[:, None], windows)
        joined[..., :2] = np.minimum(windows[:, None, :2], windows[:, :2])
        costs = _costs(windows)
        savings = costs[:, None] + costs - _costs(joined)
        np.fill_diagonal(savings, -1)
        first, second = divmod(int(savings.argmax()), len(windows))
        if savings[first, second] < 0:
            break
        windows[first] = joined[first, second]
        windows = np.delete(windows, second, axis=0)
    return windows
