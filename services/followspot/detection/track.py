"""One person's box and motion over time."""

import math

from followspot.vision.kalman import Covariance
from followspot.vision.records import Hint
from followspot.vision.results import Box

# Noise, in units of the person's size, so that near and far people behave alike.
MEASUREMENT_NOISE = 0.025
ACCELERATION_NOISE = 0.5
FIRST_SPEED_NOISE = 0.7

SIZE_LAG_S = 0.05
SCORE_LAG_S = 0.3
LONGEST_STEP_S = 0.15
"""One look is one piece of evidence, however long ago the last one was."""


class Track:
    """A constant-velocity Kalman filter on the box's centre."""

    def __init__(self, box: Box, score: float, time_s: float) -> None:
        self.id: int | None = None
        """Given when they are first reported."""
        self.score = score
        self.first_s = self.seen_s = self.looked_s = time_s
        self._x, self._y, self._width, self._height = _centre_and_sides(box)
        self._vx = self._vy = 0.0
        self._covariance = Covariance(MEASUREMENT_NOISE**2, 0, FIRST_SPEED_NOISE**2)

    @property
    def missed(self) -> bool:
        """The last look where they should be did not find them."""
        return self.looked_s > self.seen_s

    def box_at(self, time_s: float) -> Box:
        elapsed_s = time_s - self.seen_s
        x, y = self._x + self._vx * elapsed_s, self._y + self._vy * elapsed_s
        return x - self._width / 2, y - self._height / 2, x + self._width / 2, y + self._height / 2

    def doubt_px(self, time_s: float) -> float:
        """The standard deviation of the predicted centre."""
        return math.sqrt(self._predicted_covariance(time_s).position) * max(
            self._width, self._height
        )

    def hint(self, *, urgent: bool) -> Hint:
        doubt_px_s = math.sqrt(self._covariance.speed) * max(self._width, self._height)
        return Hint(self.seen_s, self.box_at(self.seen_s), (self._vx, self._vy), doubt_px_s, urgent)

    def see(self, box: Box, time_s: float) -> None:
        elapsed_s = time_s - self.seen_s
        predicted = self._predicted_covariance(time_s)
        self._covariance, gain, speed_gain = predicted.corrected(MEASUREMENT_NOISE)
        x, y, width, height = _centre_and_sides(box)
        error_x, error_y = x - self._x - self._vx * elapsed_s, y - self._y - self._vy * elapsed_s
        self._x, self._y = x - (1 - gain) * error_x, y - (1 - gain) * error_y
        self._vx, self._vy = self._vx + speed_gain * error_x, self._vy + speed_gain * error_y
        weight = 1 - math.exp(-elapsed_s / SIZE_LAG_S)
        self._width += weight * (width - self._width)
        self._height += weight * (height - self._height)
        self.seen_s = time_s

    def weigh(self, score: float, time_s: float) -> None:
        """Take one look's evidence that this is a person; a miss is a score of 0."""
        weight = 1 - math.exp(-min(time_s - self.looked_s, LONGEST_STEP_S) / SCORE_LAG_S)
        if self.looked_s == self.first_s and score > self.score:
            weight = 1  # the first close look outranks the glimpse that led to it
        self.score += weight * (score - self.score)
        self.looked_s = time_s

    def _predicted_covariance(self, time_s: float) -> Covariance:
        return self._covariance.after(time_s - self.seen_s, ACCELERATION_NOISE)


def _centre_and_sides(box: Box) -> Box:
    x1, y1, x2, y2 = box
    return (x1 + x2) / 2, (y1 + y2) / 2, x2 - x1, y2 - y1
