"""Every setting, with its default and its range."""

import difflib
import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Literal

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PositiveFloat,
    ValidationError,
)

from followspot.errors import SettingsError
from followspot.vision.arrays import Levels
from followspot.vision.camera import Camera
from followspot.vision.follow import parse_follow

Provider = Literal["cpu", "cuda", "tensorrt"]
REAL_ROBOT_TOP_SPEED_M_S, SIMULATED_TOP_SPEED_M_S = 0.6, 1.2


def _checked_follow(text: str) -> str:
    parse_follow(text)
    return text


def _pairs(value: object) -> object:
    """Anchors may also be text, as in a Darknet config: "10,13, 16,30"."""
    if not isinstance(value, str):
        return value
    numbers = re.findall(r"[^\s,()\[\]]+", value)
    return [numbers[i : i + 2] for i in range(0, len(numbers), 2)]


def _model_name(value: object) -> object:
    return os.path.expanduser(value) if isinstance(value, str | Path) else value  # noqa: PTH111


ModelName = Annotated[str, BeforeValidator(_model_name), Field(min_length=1)]
UserPath = Annotated[Path, AfterValidator(Path.expanduser)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class CameraSettings(Section):
    """How the camera is mounted on the robot. Ranges are only as right as these."""

    fov_deg: float = Field(default=90, ge=10, le=150)
    height_m: float = Field(default=0.3, ge=0.05, le=1.5)
    tilt_deg: float = Field(default=15, ge=-30, le=60)
    gimbal: bool | None = None
    """Unset, the simulated robot has one and a real robot does not."""

    def at(self, width: int, height: int, pan_rad: float = 0, tilt_rad: float = 0) -> Camera:
        """The camera for frames of this size, with its gimbal at these angles."""
        tilt_rad += math.radians(self.tilt_deg)
        return Camera(width, height, math.radians(self.fov_deg), self.height_m, tilt_rad, pan_rad)


class VisionSettings(Section):
    """What `followspot.detect` takes."""

    detector: ModelName | None = None
    segmenter: ModelName | None = None
    anchors: Annotated[
        tuple[tuple[PositiveFloat, PositiveFloat], ...], BeforeValidator(_pairs)
    ] = ()
    person_class: int | None = Field(default=None, ge=0)
    segmenter_levels: Levels | None = None
    provider: Provider = "cpu"
    threads: int = Field(default=1, ge=1, le=256)
    min_score: float | None = Field(default=None, ge=0, le=1)
    follow: Annotated[str, AfterValidator(_checked_follow)] = "nobody"
    duration: float | None = Field(default=None, gt=0)
    camera: CameraSettings = CameraSettings()


class RobotSettings(Section):
    drive: Literal["mecanum", "differential"] = "mecanum"
    distance_m: float = Field(default=1.5, ge=1, le=5)
    top_speed_m_s: float | None = Field(default=None, gt=0, le=1.2)
    acceleration_m_s2: float = Field(default=2, gt=0, le=4)
    wheel_radius_m: float = Field(default=0.04, gt=0, le=0.5)
    wheelbase_m: float = Field(default=0.16, gt=0, le=2)
    track_m: float = Field(default=0.18, gt=0, le=2)
    counts_per_turn: int = Field(default=1320, gt=0)


class MotorSettings(Section):
    """At the wheel, with the robot's weight on it. `followspot tune` measures these."""

    back_emf_v_s: float = Field(default=0.327, gt=0)
    lag_s: float = Field(default=0.0916, gt=0)
    friction_v: float = Field(default=0.84, ge=0)


class GainSettings(Section):
    distance_kp: float = Field(default=2.5, gt=0, le=10)
    distance_ki: float = Field(default=0, ge=0, le=10)
    yaw_kp: float = Field(default=6, gt=0, le=30)
    yaw_ki: float = Field(default=4, ge=0, le=30)
    yaw_kd: float = Field(default=0.2, ge=0, le=2)
    wheel_kp: float = Field(default=0.4, ge=0)
    wheel_ki: float = Field(default=4, ge=0)


class Settings(VisionSettings):
    """What the commands take."""

    source: str | None = None
    out: UserPath | None = None
    video: UserPath | None = None
    serial: str | None = None
    port: int = Field(default=8470, ge=1, le=65530)
    detection: str | None = None
    robot: RobotSettings = RobotSettings()
    motors: MotorSettings = MotorSettings()
    gains: GainSettings = GainSettings()

    @property
    def top_speed_m_s(self) -> float:
        default = SIMULATED_TOP_SPEED_M_S if self.serial is None else REAL_ROBOT_TOP_SPEED_M_S
        return self.robot.top_speed_m_s or default


SETTING_NAMES = [
    f"{name}.{key}" if key else name
    for name, default in Settings().model_dump().items()
    for key in (default if isinstance(default, dict) else [""])
]


@contextmanager
def explained(origin: str = "") -> Iterator[None]:
    """Turn a failed validation into one line."""
    try:
        yield
    except SettingsError as error:
        raise SettingsError(f"{origin}{error}") from error
    except ValidationError as error:
        fault = error.errors()[0]
        key = ".".join(map(str, fault["loc"]))
        if fault["type"] != "extra_forbidden":
            cause = f"{fault['msg'].lower()}, not {fault['input']!r}"
        else:
            nearest = difflib.get_close_matches(key, SETTING_NAMES, 1, 0)
            cause = f"no such setting; did you mean {nearest[0]}?"
        raise SettingsError(f"{origin}{key}: {cause}") from error
