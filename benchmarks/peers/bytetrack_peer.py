"""Runs the trackers package's ByteTrack on given boxes, and scores it and us with motmetrics.

Reads JSON: the rate, and for each look its sightings, our tracks, and the labels.
"""

import json
import sys

import motmetrics
import numpy as np
import supervision
from trackers import ByteTrackTracker

THRESHOLDS = (0.3, 0.4, 0.5, 0.6, 0.7)


def main() -> None:
    given = json.load(sys.stdin)
    looks = given["looks"]
    theirs = max(idf1(bytetrack(looks, given["rate"], each), looks) for each in THRESHOLDS)
    print(json.dumps({"ours": idf1([look["ours"] for look in looks], looks), "theirs": theirs}))


def bytetrack(looks: list[dict], rate: float, threshold: float) -> list[list]:
    tracker = ByteTrackTracker(
        frame_rate=rate, track_activation_threshold=threshold, high_conf_det_threshold=threshold
    )
    tracks = []
    for look in looks:
        rows = np.reshape(look["sightings"], (-1, 5))
        tracked = tracker.update(supervision.Detections(rows[:, :4], confidence=rows[:, 4]))
        pairs = zip(tracked.xyxy, tracked.tracker_id, strict=True)
        tracks.append([[*box, key] for box, key in pairs if key >= 0])
    return tracks


def idf1(tracks: list[list], looks: list[dict]) -> float:
    """Rows are a box and an id. A box that lies only on someone to be ignored is left out."""
    tally = motmetrics.MOTAccumulator(auto_id=True)
    for rows, look in zip(tracks, looks, strict=True):
        found, true, ignored = (
            np.reshape(each, (-1, 5)) for each in (rows, look["true"], look["ignored"])
        )
        overlap, excuse = (
            supervision.box_iou_batch(each[:, :4], found[:, :4]) for each in (true, ignored)
        )
        counted = (overlap >= 0.5).any(axis=0) | ~(excuse >= 0.5).any(axis=0)
        distances = np.where(overlap >= 0.5, 1 - overlap, np.nan)[:, counted]
        tally.update(true[:, 4], found[counted, 4], distances)
    return float(motmetrics.metrics.create().compute(tally, metrics=["idf1"])["idf1"].iloc[0])


if __name__ == "__main__":
    main()
