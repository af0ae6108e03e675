"""A second of recent readings, so that a frame can be matched with the moment it was taken."""

from collections import deque

from followspot.wire.serial_frames import PERIOD_S

LENGTH_S = 1.0


class History:
    def __init__(self, *first: float) -> None:
        self._entries = deque([(0.0, first)], maxlen=round(LENGTH_S / PERIOD_S))

    def add(self, time_s: float, *values: float) -> None:
        self._entries.append((time_s, values))

    def at(self, time_s: float) -> tuple[float, ...]:
        """Interpolate; beyond either end, give that end."""
        later_s, later = self._entries[-1]
        for earlier_s, earlier in reversed(self._entries):
            if earlier_s <= time_s:
                share = (time_s - earlier_s) / (later_s - earlier_s) if later_s > earlier_s else 0
                return tuple(a + (b - a) * share for a, b in zip(earlier, later, strict=True))
            later_s, later = earlier_s, earlier
        return later
