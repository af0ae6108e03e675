"""How well a target is kept: each large person in the labelled clips is chosen in turn."""

import itertools
from contextlib import closing
from pathlib import Path

import numpy as np
import typer

from followspot.pipeline import Pipeline
from followspot.runtime.settings import VisionSettings
from followspot.segmentation.sources import open_source
from followspot.vision.boxes import iou, share_inside
from followspot.vision.follow import FollowRule
from followspot.vision.records import Frame

LARGE_S = 2


def main(clips: list[Path]) -> None:
    for clip in clips:
        rows = np.loadtxt(clip.with_suffix(".gt.txt"), delimiter=",", usecols=range(7))
        rows[:, 4:6] += rows[:, 2:4]
        with closing(open_source(clip)) as source:
            frames = list(iter(source.read, None))
        large = rows[(rows[:, 6] > 0) & (rows[:, 5] - rows[:, 3] >= frames[0].info.height / 4)]
        people, counts = np.unique(large[:, 1], return_counts=True)
        chosen = people[counts * frames[1].info.time_s >= LARGE_S]
        runs = [follow(frames, rows, large[large[:, 1] == each][0]) for each in chosen]
        visible, kept, total, wrong = np.sum(runs, axis=0)
        print(
            f"{clip.stem}: {len(runs)} people;",
            f"kept {kept / visible:.1%}, a stranger {wrong / total:.1%}",
        )


def follow(frames: list[Frame], rows: np.ndarray, first: np.ndarray) -> tuple[int, int, int, int]:
    """Choose them once they are reported apart from others, as a user would, and count frames:
    where they are visible, where they are kept, all, and where a stranger is the target.
    """
    pipeline, chosen = Pipeline(VisionSettings()), False
    last = int(rows[rows[:, 1] == first[1], 0].max()) + 60
    visible = kept = total = wrong = 0
    for frame in itertools.islice(frames, int(first[0]) - 1, last):
        result, truth = pipeline.process(frame)[1], rows[rows[:, 0] == frame.info.index + 1]
        boxes = np.reshape([each.box for each in result.people], (-1, 4))
        overlaps, them = iou(boxes, truth[:, 2:6]), truth[:, 1] == first[1]
        in_view = bool((truth[them, 6] > 0).any())
        if chosen:
            fit = overlaps[[each.id == result.target for each in result.people]].max(0, initial=0)
            total, visible = total + 1, visible + in_view
            kept += in_view and (fit[them] >= 0.5).any()
            wrong += (fit[~them] >= 0.5).any() and not (fit[them] >= 0.3).any()
        elif in_view and len(found := boxes[overlaps[:, them].max(axis=1) >= 0.6]):
            x, y = (found[0, :2] + found[0, 2:]) / 2
            if chosen := (share_inside(found[:1], boxes) > 0.3).sum() == 1:
                pipeline.follow(FollowRule((x, y)))
    return visible, kept, total, wrong


if __name__ == "__main__":
    typer.run(main)
