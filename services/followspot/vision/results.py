"""What followspot reports for each frame."""

import json
import math
from dataclasses import dataclass, field
from typing import Any, TypeAlias

from followspot.vision.camera import Camera
from followspot.vision.ranging import locate

Box: TypeAlias = tuple[float, float, float, float]
"""x1, y1, x2, y2 in pixels of the upright frame."""


@dataclass(frozen=True, slots=True)
class Person:
    id: int
    box: Box
    score: float
    unseen_s: float
    """Time since they were last detected. Above zero, the box is a prediction."""
    camera: Camera = field(repr=False)
    """How the frame was taken. The metres below are only as right as the `camera` settings."""

    @property
    def position_m(self) -> tuple[float, float, float]:
        """The middle of their box: ahead of the robot, to its left, and above the floor."""
        place = locate(self.box, self.camera)
        return round(place.ahead_m, 3), round(place.left_m, 3), round(place.up_m, 3)

    @property
    def range_m(self) -> float:
        return _polar(self.position_m)[0]

    @property
    def bearing_rad(self) -> float:
        """From straight ahead; left is positive."""
        return _polar(self.position_m)[1]


@dataclass(frozen=True, slots=True)
class Result:
    source: str
    frame: int
    time_s: float
    width: int
    height: int
    people: tuple[Person, ...]
    target: int | None
    """The id of the person being followed, when they are among `people`."""

    def to_json(self) -> str:
        """Return the line that `--out` writes."""
        return json.dumps(
            {
                "source": self.source,
                "frame": self.frame,
                "time_s": self.time_s,
                "width": self.width,
                "height": self.height,
                "people": [_fields(person) for person in self.people],
                "target": self.target,
            }
        )


def _polar(position_m: tuple[float, float, float]) -> tuple[float, float]:
    ahead_m, left_m, _ = position_m
    return round(math.hypot(ahead_m, left_m), 3), round(math.atan2(left_m, ahead_m), 4)


def _fields(person: Person) -> dict[str, Any]:
    position_m = person.position_m
    range_m, bearing_rad = _polar(position_m)
    return {
        "id": person.id,
        "box": person.box,
        "score": person.score,
        "unseen_s": person.unseen_s,
        "position_m": position_m,
        "range_m": range_m,
        "bearing_rad": bearing_rad,
    }
