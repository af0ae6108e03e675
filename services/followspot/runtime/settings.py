"""Every setting, with its default, its range and its meaning."""

import math
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from followspot.errors import SettingsError
from followspot.runtime.fields import (
    Anchors,
    FollowText,
    Json,
    ModelName,
    Name,
    Section,
    SourceName,
    UserPath,
    Zones,
    setting,
)
from followspot.vision.arrays import Levels
from followspot.vision.camera import Camera
from followspot.vision.results import MAIN_CAMERA

Provider = Literal["cpu", "cuda", "tensorrt"]
REAL_ROBOT_TOP_SPEED_M_S, SIMULATED_TOP_SPEED_M_S = 0.6, 1.2
MOST_CAMERAS = 64
IGNORE = "Zones to find nobody in, such as a poster or a mirror: [[x1, y1, x2, y2], ...] in pixels"


class CameraSettings(Section):
    """The camera of `source`, which a robot drives by. Ranges are only as right as these."""

    name: Name = setting(MAIN_CAMERA, "In results and topics. Each board needs its own")
    ignore: Zones = setting((), IGNORE)
    fov_deg: float = setting(90, "From the left edge to the right", ge=10, le=150)
    height_m: float = setting(0.3, "Above the floor", ge=0.05, le=1.5)
    tilt_deg: float = setting(15, "Upwards", ge=-30, le=60)
    gimbal: bool | None = setting(None, "It rides on the servos. Unset, only in the simulator")

    def at(self, width: int, height: int, pan_rad: float = 0, tilt_rad: float = 0) -> Camera:
        """The camera for frames of this size, with its gimbal at these angles."""
        tilt_rad += math.radians(self.tilt_deg)
        return Camera(width, height, math.radians(self.fov_deg), self.height_m, tilt_rad, pan_rad)


class OtherCamera(Section):
    source: SourceName = Field(min_length=1)
    ignore: Zones = ()


class VisionSettings(Section):
    """What `followspot.detect` takes."""

    follow: FollowText = setting(
        "nobody", "nearest, nobody, X,Y, id:N or a name. Unset, nearest; nobody for detect"
    )
    min_score: float | None = setting(
        None, "The lowest score reported. Unset, 0.5; 0.35 for another's detector", ge=0, le=1
    )
    duration: float | None = setting(None, "Stop after this many seconds of the source", gt=0)
    detector: ModelName | None = setting(None, "An .onnx file, or hf://owner/repo/file")
    segmenter: ModelName | None = setting(None, "A .tflite or .onnx file, or an hf:// name")
    anchors: Anchors = setting((), "For raw YOLOv3 heads: [[10, 13], [16, 30], ...]")
    person_class: int | None = setting(None, "The detector's class for people", ge=0)
    segmenter_levels: Levels | None = setting(None, "The colours that the segmenter takes")
    provider: Provider = setting("cpu", "What runs the detector. One that is missing is an error")
    threads: int = setting(1, "For each model", ge=1, le=256)
    reid: ModelName | None = setting(None, "An embedding model that knows the target again")
    gallery: UserPath | None = setting(
        None, "The enrolled people. Unset, ~/.local/share/followspot/people.json"
    )
    face_detector: ModelName | None = setting(None, "A YuNet model. Unset, the gallery's")
    face_embedder: ModelName | None = setting(None, "A face embedding model. Unset, the gallery's")
    face_levels: Levels | None = setting(None, "The colours that the face embedder takes")
    camera: CameraSettings = CameraSettings()


class RobotSettings(Section):
    """The chassis, and how it follows."""

    drive: Literal["mecanum", "differential"] = setting("mecanum", "Neither drives sideways")
    distance_m: float = setting(1.5, "To keep from the target", ge=1, le=5)
    top_speed_m_s: float | None = setting(None, "Unset, 0.6; 1.2 when simulated", gt=0, le=1.2)
    acceleration_m_s2: float = setting(2, "Braking for safety may exceed it", gt=0, le=4)
    wheel_radius_m: float = setting(0.04, "To the tread", gt=0, le=0.5)
    wheelbase_m: float = setting(0.16, "From the front axle to the rear", gt=0, le=2)
    track_m: float = setting(0.18, "From the left wheels to the right", gt=0, le=2)
    counts_per_turn: int = setting(1320, "Every edge of both encoder channels", gt=0)


class MotorSettings(Section):
    """At the wheel, with the robot's weight on it. `followspot tune` measures these."""

    back_emf_v_s: float = setting(0.327, "Volts for each rad/s", gt=0)
    lag_s: float = setting(0.0916, "The time constant of a step in speed", gt=0)
    friction_v: float = setting(0.84, "The least that turns a wheel", ge=0)


class GainSettings(Section):
    """The cascade's loops. `followspot tune` sets the wheels'."""

    distance_kp: float = setting(2.5, "From m to m/s", gt=0, le=10)
    distance_ki: float = setting(0, "The same loop's integral", ge=0, le=10)
    yaw_kp: float = setting(6, "From rad to rad/s", gt=0, le=30)
    yaw_ki: float = setting(4, "The same loop's integral", ge=0, le=30)
    yaw_kd: float = setting(0.2, "The same loop's derivative", ge=0, le=2)
    wheel_kp: float = setting(0.4, "From rad/s to volts", ge=0)
    wheel_ki: float = setting(4, "The same loop's integral", ge=0)


class MqttSettings(Section):
    """Needs the mqtt extra."""

    url: str | None = setting(None, "The broker: mqtt://user:password@host:1883, or mqtts://")
    topic: str = setting("followspot", "The start of every topic", pattern=r"^[^#+\x00]+$")
    discovery: str = setting(
        "homeassistant", 'Home Assistant\'s discovery prefix; "" for none', pattern=r"^[^#+\x00]*$"
    )


class KafkaSettings(Section):
    """Needs the kafka extra."""

    servers: str | None = setting(None, "The brokers: host:9092,host:9092")
    topic: str = setting("followspot", "For every camera", pattern=r"^[a-zA-Z0-9._-]{1,249}$")
    options: Annotated[dict[str, str | int | bool], Json] = setting(
        {}, 'For librdkafka: { "security.protocol" = "SSL" }'
    )


class RosSettings(Section):
    """ROS 2, through Zenoh. Needs the ros extra."""

    bridge: str | None = setting(None, "Where zenoh-bridge-ros2dds listens: tcp/127.0.0.1:7447")
    namespace: str = setting("", "Put before every topic", pattern=r"^(/?[A-Za-z_]\w*)*$")
    drive: bool = setting(False, "Drive a ROS robot by cmd_vel and odom, in place of `serial`")


class Settings(VisionSettings):
    """What the commands take."""

    source: SourceName | None = setting(None, "A video, picture, folder, URL, pipe or webcam")
    cameras: Annotated[dict[Name, OtherCamera], Json] = setting(
        {},
        'More sources, by name: { door = { source = "rtsp://...", ignore = [] } }',
        max_length=MOST_CAMERAS - 1,
    )
    out: UserPath | None = setting(None, "Write a line of JSON for each frame here")
    video: UserPath | None = setting(None, "Write the frames here, with the mask and the boxes")
    record: UserPath | None = setting(None, "Write an MCAP recording here")
    snapshots: UserPath | None = setting(None, "A folder for a picture of each person's entrance")
    serial: str | None = setting(None, "A real robot's port. Unset, the robot is simulated")
    port: int = setting(8470, "The first of the six ports that are used", ge=1, le=65530)
    listen: str = setting("127.0.0.1", "The address to listen on. Off loopback, it needs `keys`")
    keys: UserPath | None = setting(None, "A board's folder of keys, from `init --boards`")
    detection: str | None = setting(None, "Detection's gRPC address. Unset, this board's")
    jpeg_quality: int | None = setting(None, "Send regions as JPEG, for Wi-Fi", ge=30, le=100)
    robot: RobotSettings = RobotSettings()
    motors: MotorSettings = MotorSettings()
    gains: GainSettings = GainSettings()
    mqtt: MqttSettings = MqttSettings()
    kafka: KafkaSettings = KafkaSettings()
    ros: RosSettings = RosSettings()

    @model_validator(mode="after")
    def _check_together(self) -> Self:
        if self.source is not None and self.camera.name in self.cameras:
            raise SettingsError(
                f"cameras.{self.camera.name}: is also the name of `source`'s camera"
            )
        if self.ros.drive and (self.serial is not None or not self.ros.bridge):
            raise SettingsError("ros.drive: needs ros.bridge, and no serial port")
        return self

    @property
    def real_robot(self) -> bool:
        return self.serial is not None or self.ros.drive

    @property
    def top_speed_m_s(self) -> float:
        default = REAL_ROBOT_TOP_SPEED_M_S if self.real_robot else SIMULATED_TOP_SPEED_M_S
        return self.robot.top_speed_m_s or default

    @property
    def sources(self) -> dict[str, tuple[str | None, Zones]]:
        """Each camera's source and ignored zones, by name. None is the simulated room."""
        others = {name: (each.source, each.ignore) for name, each in self.cameras.items()}
        if self.source is None and others:
            return {**others}
        return {self.camera.name: (self.source, self.camera.ignore), **others}
