"""What followspot reports for each frame."""

import json
from dataclasses import dataclass
from typing import TypeAlias

Box: TypeAlias = tuple[float, float, float, float]
"""x1, y1, x2, y2 in pixels of the upright frame."""


@dataclass(frozen=True, slots=True)
class Person:
    id: int
    box: Box
    score: float
    unseen_s: float = 0.0
    """Time since they were last detected. Above zero, the box is a prediction."""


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
        people = [
            {"id": each.id, "box": each.box, "score": each.score, "unseen_s": each.unseen_s}
            for each in self.people
        ]
        return json.dumps(
            {
                "source": self.source,
                "frame": self.frame,
                "time_s": self.time_s,
                "width": self.width,
                "height": self.height,
                "people": people,
                "target": self.target,
            }
        )
