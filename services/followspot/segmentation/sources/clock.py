"""When a network camera took each frame, on our clock."""

import math

DRIFT = 0.005
"""How much slower than ours the camera's clock may run without its frames seeming to age."""


class StreamClock:
    """Takes the quickest frame so far to have arrived at once; a slower one was held up."""

    def __init__(self) -> None:
        self._offset_s, self._stamp_s, self._captured_s = math.inf, 0.0, -math.inf

    def captured_s(self, stamp_s: float, arrived_s: float) -> float:
        self._offset_s = min(
            self._offset_s + DRIFT * (stamp_s - self._stamp_s), arrived_s - stamp_s
        )
        self._stamp_s = stamp_s
        self._captured_s = max(self._captured_s, stamp_s + self._offset_s)
        return self._captured_s
