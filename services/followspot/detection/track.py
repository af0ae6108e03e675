"""One person's box and motion over time."""

import math

from followspot.vision.kalman import Covariance
from followspot.vision.records import Hint
from followspot.vision.results import Box

# Noise, in units of the person's size, so that near and far people behave alike.
MEASUREMENT_NOISE = 0.025
ACCELERATION_NOISE = 0.6
FIRST_SPEED_NOISE = 0.7

SCORE_LAG_S = 0.3
LONGEST_STEP_S = 0.15
"""One look is one piece of evidence, however long ago the last one was."""


class Track:
    """The last box detected, moved on at the velocity that a Kalman filter gives its centre.

    The box itself is never smoothed. It would lag whenever the camera turns, and control, which
    allows for its own turning, would read that as the person's motion and weave.
    """

    def __init__(self, box: Box, score: float, time_s: float) -> None:
        self.id: int | None = None
        """Given when they are first reported."""
        self.score, self._box = score, box
        self.first_s = self.seen_s = self.looked_s = time_s
        self._centre, self._velocity = _centre(box), 0j
        self._covariance = Covariance(MEASUREMENT_NOISE**2, 0, FIRST_SPEED_NOISE**2)

    @property
    def missed(self) -> bool:
        """The last look where they should be did not find them."""
        return self.looked_s > self.seen_s

    def box_at(self, time_s: float) -> Box:
        (x1, y1, x2, y2), shift = self._box, self._velocity * (time_s - self.seen_s)
        return x1 + shift.real, y1 + shift.imag, x2 + shift.real, y2 + shift.imag

    def doubt_px(self, time_s: float) -> float:
        """The standard deviation of the predicted centre."""
        return math.sqrt(self._predicted_covariance(time_s).position) * self._size_px

    def hint(self, *, urgent: bool) -> Hint:
        velocity = (self._velocity.real, self._velocity.imag)
        doubt_px_s = math.sqrt(self._covariance.speed) * self._size_px
        return Hint(self.seen_s, self._box, velocity, doubt_px_s, urgent)

    def see(self, box: Box, time_s: float) -> None:
        predicted = self._predicted_covariance(time_s)
        self._covariance, gain, speed_gain = predicted.corrected(MEASUREMENT_NOISE)
        self._centre += self._velocity * (time_s - self.seen_s)
        error = _centre(box) - self._centre
        self._centre += gain * error
        self._velocity += speed_gain * error
        self._box, self.seen_s = box, time_s

    def weigh(self, score: float, time_s: float) -> None:
        """Take one look's evidence that this is a person; a miss is a score of 0."""
        weight = 1 - math.exp(-min(time_s - self.looked_s, LONGEST_STEP_S) / SCORE_LAG_S)
        if self.looked_s == self.first_s and score > self.score:
            weight = 1  # the first close look outranks the glimpse that led to it
        self.score += weight * (score - self.score)
        self.looked_s = time_s

    @property
    def _size_px(self) -> float:
        x1, y1, x2, y2 = self._box
        return max(x2 - x1, y2 - y1)

    def _predicted_covariance(self, time_s: float) -> Covariance:
        return self._covariance.after(time_s - self.seen_s, ACCELERATION_NOISE)


def _centre(box: Box) -> complex:
    x1, y1, x2, y2 = box
    return complex(x1 + x2, y1 + y2) / 2
