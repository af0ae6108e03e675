"""The user's word on whom to follow."""

import math
from dataclasses import dataclass

from followspot.errors import SettingsError


@dataclass(frozen=True, slots=True)
class FollowRule:
    """The nearest person; or with `pixel`, the nearest whose box holds it."""

    pixel: tuple[float, float] | None = None


def parse_follow(text: str) -> FollowRule | None:
    """Read "nearest", "X,Y" or "nobody"."""
    match text.strip().lower():
        case "nobody":
            return None
        case "nearest":
            return FollowRule()
    try:
        x, y = map(float, text.split(","))
    except ValueError:
        x = y = math.nan
    if not (0 <= x < math.inf and 0 <= y < math.inf):
        raise SettingsError(f"follow: {text!r} is not nearest, nobody, or a pixel such as 320,240")
    return FollowRule((x, y))
