"""Who is being followed."""

from collections.abc import Sequence

from followspot.vision.follow import FollowRule
from followspot.vision.results import Person


class Choice:
    """Applies the user's rule once. Someone who is lost is never replaced by somebody else."""

    def __init__(self, rule: FollowRule | None, epoch: int) -> None:
        self.rule, self.epoch = rule, epoch
        self.id: int | None = None

    def target_among(self, people: Sequence[Person]) -> int | None:
        if self.id is None and self.rule:
            candidates = [person for person in people if _fits(self.rule, person)]
            # Tilting the camera up makes far people's feet no guide, but they always look shorter.
            tallest = max(candidates, key=lambda each: each.box[3] - each.box[1], default=None)
            self.id = tallest.id if tallest else None
        return self.id if any(person.id == self.id for person in people) else None


def _fits(rule: FollowRule, person: Person) -> bool:
    if rule.pixel is None:
        return True
    (x, y), (x1, y1, x2, y2) = rule.pixel, person.box
    return x1 <= x <= x2 and y1 <= y <= y2
