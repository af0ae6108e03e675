"""The one state machine that decides whether the wheels may turn. It does no I/O."""

import math
from dataclasses import dataclass
from enum import StrEnum

STALE_S = 0.4
LOST_S = 0.8
"""With no frame for this long, something has broken, and only the user may arm it again."""
BRAKING_S = 0.4
SEARCH_S = 3.0
KEEP_AWAY_M = 0.8
MARGIN_M = 0.06
"""Covers the wheel loops' lag, and the error in the range."""
DECELERATION_M_S2, REACTION_S = 3.0, 0.12
TOP_REVERSE_M_S = 0.5


class State(StrEnum):
    DISARMED = "disarmed"
    WAITING = "waiting"
    FOLLOWING = "following"
    SEARCHING = "searching"
    FAULT = "fault"


@dataclass(frozen=True, slots=True)
class Situation:
    frame_age_s: float
    target_age_s: float
    """Since the target was last detected. Predicted boxes do not count."""
    room_ahead_m: float
    """How far it can drive before it is too close to someone."""
    room_behind_m: float
    by_hand: bool = False
    """The user is holding a drive button."""


@dataclass(frozen=True, slots=True)
class Permit:
    """Leave to turn, and to drive up to these speeds."""

    forward_m_s: float = 0.0
    reverse_m_s: float = 0.0


class Safety:
    def __init__(self) -> None:
        self.state, self.reason = State.DISARMED, "not armed yet"

    @property
    def armed(self) -> bool:
        return self.state not in (State.DISARMED, State.FAULT)

    def arm(self) -> None:
        self.state, self.reason = State.WAITING, "no target"

    def disarm(self, reason: str = "stopped by the user") -> None:
        self.state, self.reason = State.DISARMED, reason

    def fault(self, reason: str) -> None:
        if self.armed:
            self.state, self.reason = State.FAULT, reason

    def decide(self, now: Situation) -> Permit | None:
        """Return what the wheels may do; None means brake. A NaN fails every test, and brakes."""
        if not now.frame_age_s < LOST_S:
            self.fault("the camera's frames stopped")
        if not self.armed:
            return None
        if not now.frame_age_s < STALE_S:
            self.state, self.reason = State.WAITING, "frames are stale"
            return None
        if now.by_hand or now.target_age_s < STALE_S:
            forward_m_s = _stoppable_speed(now.room_ahead_m)
            reverse_m_s = min(_stoppable_speed(now.room_behind_m - 2 * MARGIN_M), TOP_REVERSE_M_S)
            usual = (State.WAITING, "driven by hand") if now.by_hand else (State.FOLLOWING, "")
            self.state, self.reason = usual[0], usual[1] if forward_m_s else "someone is close"
            return Permit(forward_m_s, reverse_m_s)
        if self.state is not State.WAITING and now.target_age_s < STALE_S + SEARCH_S:
            self.state, self.reason = State.SEARCHING, "the target is out of sight"
            return Permit() if now.target_age_s > STALE_S + BRAKING_S else None
        self.state, self.reason = State.WAITING, "no target"
        return None


def _stoppable_speed(room_m: float) -> float:
    """The speed from which the robot stops within `room_m`, allowing for its reaction time."""
    if not room_m > 0:
        return 0.0
    lag_m_s = REACTION_S * DECELERATION_M_S2
    return math.sqrt(lag_m_s**2 + 2 * DECELERATION_M_S2 * room_m) - lag_m_s
