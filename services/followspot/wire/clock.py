"""Bounds on another board's clock, from round trips. The two clocks need never agree."""

from collections import deque

SAMPLES = 8


class ClockOffset:
    """The remote clock less ours. Each user takes the bound that makes a frame look older."""

    def __init__(self) -> None:
        self._bounds_s: deque[tuple[float, float]] = deque(maxlen=SAMPLES)
        self.least_s = self.most_s = 0.0

    def add(self, asked_s: float, remote_s: float, answered_s: float) -> None:
        """The remote clock read `remote_s` at some moment between two readings of ours."""
        self._bounds_s.append((remote_s - answered_s, remote_s - asked_s))
        self.least_s = max(least for least, _ in self._bounds_s)
        self.most_s = min(most for _, most in self._bounds_s)
