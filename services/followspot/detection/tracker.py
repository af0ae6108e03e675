"""Joins each frame's sightings to the people already known."""

from collections.abc import Mapping

import lap
import numpy as np

from followspot.detection.canvas import Sightings
from followspot.detection.track import Track
from followspot.vision.arrays import Boxes, Vector
from followspot.vision.boxes import areas, clipped, grown, iou, share_inside, sizes
from followspot.vision.records import FrameInfo

LIKELY_SCORE = 0.3
"""Enough to start a track, or to bring back one that was missed."""
MEMORY_S = 1.5
LEAST_OVERLAP = 0.25
LEAST_WEAK_OVERLAP = 0.45
MOST_GROWTH = 1.7


class Tracker:
    def __init__(self, birth_score: float = LIKELY_SCORE) -> None:
        self.tracks: list[Track] = []
        self._birth_score = birth_score

    def update(
        self, found: Sightings, windows: Boxes, info: FrameInfo, barred: Mapping[Track, Vector] = {}
    ) -> dict[Track, int]:
        """Take what was `found` through `windows`; return the sighting that each track matched.

        `barred` marks the sightings that a track must not take.
        """
        now_s = info.time_s
        # A slow source must not lose everyone just because its frames are far apart.
        self.tracks = [
            track
            for track in self.tracks
            if 0 <= now_s - track.seen_s <= (MEMORY_S if track.missed else 2 * MEMORY_S)
        ]
        expected = np.array([track.box_at(now_s) for track in self.tracks]).reshape(-1, 4)
        expected = clipped(expected, info.width, info.height)
        matches = self._match(expected, found, barred, now_s)
        looked_at = share_inside(expected, windows).max(axis=1) > 0.95
        boxes, scores = found.xyxy.tolist(), found.scores.tolist()
        for track, match, looked in zip(self.tracks, matches.tolist(), looked_at, strict=True):
            if match >= 0:
                track.see(boxes[match], now_s)
            if match >= 0 or looked:
                track.weigh(scores[match] if match >= 0 else 0, now_s)

        seen = {track: i for track, i in zip(self.tracks, matches.tolist(), strict=True) if i >= 0}

        # A sweep shows distant people too small to be sure of; any faint one earns a closer look.
        swept = areas(windows).max() == info.width * info.height
        new = found.scores >= (0 if swept else self._birth_score)
        new[matches[matches >= 0]] = False
        # Most parts belong to someone known, who happens to stand at a region's edge.
        new &= ~(found.cut & (share_inside(found.xyxy, expected) > 0.5).any(axis=1))
        self.tracks = [track for track in self.tracks if track.id or self._is_promising(track)]
        for i in new.nonzero()[0].tolist():
            # A part has no score until a wider look, which its hint brings about, finds the whole.
            self.tracks.append(Track(boxes[i], 0.0 if found.cut[i] else scores[i], now_s))
        return seen

    def _is_promising(self, track: Track) -> bool:
        unchecked = track.looked_s == track.first_s
        return unchecked or (not track.missed and track.score >= self._birth_score)

    def _match(
        self, expected: Boxes, found: Sightings, barred: Mapping[Track, Vector], now_s: float
    ) -> Vector:
        """Return each track's sighting, or -1. Likely sightings choose first (as in ByteTrack)."""
        if not (len(expected) and len(found.xyxy)):
            return np.full(len(expected), -1)
        size = np.maximum(sizes(expected), 1)
        doubt = np.array([track.doubt_px(now_s) for track in self.tracks])
        missed = np.array([track.missed for track in self.tracks])
        # Widening both boxes by the doubt lets them overlap even when frames are far apart.
        margins = np.minimum(doubt, size / 2)
        overlap = iou(expected, found.xyxy)
        for row in (margins > size / 10).nonzero()[0]:
            wide = grown(np.vstack([expected[row], found.xyxy]), margins[row, None])
            overlap[row] = np.maximum(overlap[row], 0.8 * iou(wide[:1], wide[1:])[0])
        growth = sizes(found.xyxy) / size[:, None]
        overlap *= (growth < MOST_GROWTH) & (growth > 1 / MOST_GROWTH) & ~found.cut
        for row, track in enumerate(self.tracks):
            if track in barred:
                overlap[row, barred[track]] = 0
        likely = found.scores >= LIKELY_SCORE
        first = _assign((overlap - 0.1 * missed[:, None]) * likely, LEAST_OVERLAP)
        second = _assign(overlap * ~likely * ((first < 0) & ~missed)[:, None], LEAST_WEAK_OVERLAP)
        matches: Vector = np.maximum(first, second)
        return matches


def _assign(overlap: Vector, least: float) -> Vector:
    columns: Vector = lap.lapjv(1 - overlap, extend_cost=True, cost_limit=1 - least)[1]
    return columns
