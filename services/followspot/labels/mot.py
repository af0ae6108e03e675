"""A clip's labels in MOTChallenge's form: frame (from 1), id, left, top, width, height, flag."""

import math
from collections import defaultdict
from pathlib import Path

import numpy as np

from followspot.errors import DataError
from followspot.labels.truth import Truth

NOBODY = Truth(np.empty((0, 4)), np.empty((0, 4)))


def read_mot(path: Path) -> defaultdict[int, Truth]:
    """Return each frame's truth, counting frames from 0. A flag of 0 means ignore."""
    try:
        text = path.read_text("utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise DataError(f"{path}: {getattr(error, 'strerror', 'is not text in UTF-8')}") from error
    rows = defaultdict(list)
    for number, line in enumerate(text.splitlines(), start=1):
        if not line.strip():
            continue
        try:
            frame, _, x, y, width, height, flag = map(float, [*line.split(","), "1"][:7])
            if not (frame.is_integer() and frame >= 1 and min(width, height) > 0):
                raise ValueError
            if not math.isfinite(x + y + width + height):
                raise ValueError
        except ValueError:
            raise DataError(
                f"{path}: line {number}: is not frame (from 1),id,left,top,width,height,flag"
            ) from None
        rows[int(frame) - 1].append((x, y, x + width, y + height, flag))
    if not rows:
        raise DataError(f"{path}: holds no labels")
    truths: defaultdict[int, Truth] = defaultdict(lambda: NOBODY)
    for index, table in zip(rows, map(np.array, rows.values()), strict=True):
        truths[index] = Truth(table[table[:, 4] != 0, :4], table[table[:, 4] == 0, :4])
    return truths
