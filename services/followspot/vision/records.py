"""The records that pass between the stages, in the order that they are made."""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum

from followspot.vision.arrays import Image
from followspot.vision.results import Box, Person, Result

FRAMES_IN_FLIGHT = 2


class Origin(Enum):
    """Where a frame comes from. Only a camera may drive a real robot."""

    PICTURE = 1
    VIDEO = 2
    CAMERA = 3
    SIMULATOR = 4

    @property
    def live(self) -> bool:
        return self in (Origin.CAMERA, Origin.SIMULATOR)


@dataclass(frozen=True, slots=True)
class FrameInfo:
    source: str
    origin: Origin
    index: int
    time_s: float
    """Since the source's first frame."""
    captured_s: float
    """On this process's monotonic clock."""
    width: int
    height: int


@dataclass(frozen=True, slots=True)
class Frame:
    info: FrameInfo
    image: Callable[[], Image]
    """Gives the upright BGR pixels. Most frames of a fast video are never asked for theirs."""


@dataclass(frozen=True, slots=True)
class Needs:
    """What detection asks of a stream."""

    pictures: bool = False
    """Every whole frame, for a video."""
    fixed_size: tuple[int, int] | None = None
    """The detector's input, if it takes only one size, and so costs the same for any regions."""


@dataclass(frozen=True, slots=True)
class Region:
    """A rectangle of the frame, scaled to suit the people in it."""

    xyxy: tuple[int, int, int, int]
    pixels: Image


@dataclass(frozen=True, slots=True)
class Packet:
    """What segmentation tells detection about one frame."""

    info: FrameInfo
    regions: tuple[Region, ...] = ()
    mask: Image | None = None
    """Ones where there are people, spanning the frame; present only when ENet ran."""
    new_scene: bool = False
    """The frame looks nothing like the last one, so nothing can be predicted across it."""
    picture: Image | None = None
    """The whole frame, when detection is writing a video."""


@dataclass(frozen=True, slots=True)
class Hint:
    """Where someone was at `time_s`, and how they were moving."""

    time_s: float
    box: Box
    velocity_px_s: tuple[float, float]
    doubt_px_s: float
    urgent: bool
    """Wanted in every frame."""


@dataclass(frozen=True, slots=True)
class Advice:
    """Detection's reply to one frame."""

    frame: int
    hints: tuple[Hint, ...]


@dataclass(frozen=True, slots=True)
class Report:
    """A result, with what control needs in order to act on it safely."""

    result: Result
    origin: Origin
    captured_s: float
    epoch: int
    """Rises whenever the ids or the choice of target start afresh."""
    unreported: tuple[Person, ...] = ()
    """Likely people that `--min-score` hides. The robot must not drive into them either."""
