"""Who is being followed, and keeping hold of them among other people."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from followspot.detection.appearance import describe, differences
from followspot.detection.canvas import Sightings
from followspot.detection.track import Track
from followspot.detection.tracker import LIKELY_SCORE, Tracker
from followspot.vision.arrays import Boxes, Vector
from followspot.vision.boxes import share_inside
from followspot.vision.follow import FollowRule
from followspot.vision.records import Packet
from followspot.vision.results import Person

ALIKE, UNLIKE = 9.0, 16.0
"""Differences in colour. Between the two, nothing is concluded."""
CROWDED_SHARE = 0.2
LEARNING_S = 1.0
SURE_LOOKS = 3
RETURN_S = 5.0


class Choice:
    """Applies the user's rule once. Someone who is lost is never replaced by somebody else."""

    def __init__(self, rule: FollowRule | None, epoch: int) -> None:
        self.rule, self.epoch = rule, epoch
        self.id: int | None = None
        self._colours: Vector | None = None
        self._seen_s = -math.inf
        self._lookalikes: set[int | None] = set()
        self._likenesses: Counter[Track] = Counter()

    def target_among(self, people: Sequence[Person]) -> int | None:
        if self.id is None and self.rule:
            candidates = [person for person in people if _fits(self.rule, person)]
            tallest = max(candidates, key=lambda each: each.box[3] - each.box[1], default=None)
            self.id = tallest.id if tallest else None
        return self.id if any(person.id == self.id for person in people) else None

    def track(self, tracker: Tracker, found: Sightings, windows: Boxes, packet: Packet) -> None:
        """Update the tracker, without letting the target's id pass to someone dressed otherwise."""
        now_s = packet.info.time_s
        ours = next((each for each in tracker.tracks if self.id and each.id == self.id), None)
        if not len(found.xyxy) or not (ours or now_s - self._seen_s < RETURN_S):
            tracker.update(found, windows, packet.info)
            return
        colours = describe(packet.regions, found.xyxy)
        apart = (
            np.zeros(len(colours)) if self._colours is None else differences(colours, self._colours)
        )
        # Alone and in plain view they may change freely, as when only their legs still show.
        in_doubt = ours and (ours.missed or _is_crowded(ours, tracker.tracks, now_s))
        barred = {ours: apart > UNLIKE} if ours and in_doubt else {}
        seen = tracker.update(found, windows, packet.info, barred)
        if ours in seen and ours:
            self._learn(
                colours[seen[ours]], now_s, crowded=_is_crowded(ours, tracker.tracks, now_s)
            )
            self._lookalikes |= {
                each.id for each, i in seen.items() if each.id and apart[i] < UNLIKE
            }
        elif self._colours is not None:
            self._take_back(
                tracker, {each: apart[i] for each, i in seen.items() if not found.cut[i]}
            )

    def _learn(self, colours: Vector, now_s: float, *, crowded: bool) -> None:
        if self._colours is None:
            self._colours = colours
        elif not crowded:
            self._colours += (colours - self._colours) * min(now_s - self._seen_s, 0.2) / LEARNING_S
        self._seen_s = now_s
        self._likenesses.clear()

    def _take_back(self, tracker: Tracker, apart: dict[Track, float]) -> None:
        """Only one person may fit, clearly and repeatedly, and not one seen beside the target."""
        possible = [each for each in apart if apart[each] < UNLIKE and each.score >= LIKELY_SCORE]
        for each in apart:
            sure = possible == [each] and apart[each] < ALIKE and each.id not in self._lookalikes
            self._likenesses[each] = self._likenesses[each] + 1 if sure else 0
            if self._likenesses[each] >= SURE_LOOKS:
                tracker.tracks = [other for other in tracker.tracks if other.id != self.id]
                each.id = self.id


def _is_crowded(track: Track, tracks: Sequence[Track], now_s: float) -> bool:
    others = [each.box_at(now_s) for each in tracks if each is not track and each.id]
    shares = share_inside(np.array([track.box_at(now_s)]), np.reshape(others, (-1, 4)))
    return bool((shares > CROWDED_SHARE).any())


def _fits(rule: FollowRule, person: Person) -> bool:
    if rule.pixel is None:
        return True
    (x, y), (x1, y1, x2, y2) = rule.pixel, person.box
    return x1 <= x <= x2 and y1 <= y <= y2
