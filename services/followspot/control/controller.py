"""The control stage: results and telemetry in, motor commands out. Time is passed in."""

import math

from followspot.control.cascade import Cascade
from followspot.control.odometry import Odometry
from followspot.control.safety import STALE_S, Safety, Situation
from followspot.control.surroundings import Surroundings
from followspot.control.trail import Trail
from followspot.runtime.settings import Settings
from followspot.vision.records import Origin, Report
from followspot.wire.serial_frames import COMMAND_TIMEOUT_MS, Command, Telemetry

BRAKE = (0, 0, 0, 0)
SILENCE_S = COMMAND_TIMEOUT_MS / 1000


class Controller:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.safety = Safety()
        self._odometry, self._trail = Odometry(settings.robot), Trail()
        self._surroundings = Surroundings(settings.camera)
        self._cascade: Cascade | None = None
        self._telemetry: Telemetry | None = None
        self._heard_s = -math.inf
        self._origin: Origin | None = None
        self._epoch = self._sequence = 0

    @property
    def speed_m_s(self) -> float:
        return self._cascade.speed_m_s if self._cascade else 0.0

    def range_m(self, now_s: float) -> float | None:
        target_m = self._surroundings.target_m
        if target_m is None or now_s - self._surroundings.target_seen_s >= STALE_S:
            return None
        return math.hypot(*self._odometry.pose.to_local(*target_m))

    def link_problem(self, now_s: float) -> str | None:
        if not self._telemetry or now_s - self._heard_s > SILENCE_S:
            return "the robot is not answering"
        return None if self._telemetry.linked else "the robot has reset, or missed its commands"

    def hindrance(self, now_s: float) -> str | None:
        """Say why the robot cannot be armed, if it cannot."""
        if problem := self.link_problem(now_s):
            return problem
        if now_s - self._surroundings.frame_s >= STALE_S:
            return "there are no fresh frames"
        return self._origin_problem()

    def arm(self, epoch: int) -> None:
        """Follow the target that results name from `epoch` on."""
        self._epoch, self._cascade = epoch, None
        self._surroundings.forget_target()
        self.safety.arm()

    def observe(self, report: Report) -> None:
        self._origin = report.origin
        if problem := self._origin_problem():
            self.safety.fault(problem)
        if report.epoch > self._epoch:
            self.safety.fault("the camera reconnected, or another client changed the target")
        pose = self._odometry.pose_at(report.captured_s)
        trusted = self.safety.armed and report.epoch == self._epoch
        self._surroundings.observe(report, pose, trust_target=trusted)

    def hear(self, telemetry: Telemetry, now_s: float) -> None:
        if now_s - self._heard_s > SILENCE_S:
            self.safety.fault("the robot stopped answering")
        self._telemetry, self._heard_s = telemetry, now_s
        if problem := self.link_problem(now_s):
            self.safety.fault(problem)
        self._odometry.update(telemetry, now_s)
        self._trail.update(self._odometry.pose, now_s)

    def command(self, now_s: float) -> Command:
        """Answer the newest telemetry."""
        if problem := self.link_problem(now_s):
            self.safety.fault(problem)
        self._sequence = (self._sequence + 1) % (1 << 16)
        answers_ms = self._telemetry.time_ms if self._telemetry else 0
        return Command(self._sequence, answers_ms, self._duties(now_s))

    def _duties(self, now_s: float) -> tuple[int, ...]:
        pose, seen = self._odometry.pose, self._surroundings
        situation = Situation(
            frame_age_s=now_s - seen.frame_s,
            target_age_s=now_s - seen.target_seen_s,
            clear_ahead_m=seen.clear_ahead_m(pose),
            room_behind_m=self._trail.room_behind_m(pose, now_s),
        )
        permit = self.safety.decide(situation)
        # Someone who steps in front of a moving robot gets the brakes, not a gentle slowing.
        if not (permit and seen.target_m) or (self.speed_m_s > 0 and not permit.forward_m_s):
            self._cascade = None
            return BRAKE
        self._cascade = self._cascade or Cascade(self._settings.robot, self._settings.top_speed_m_s)
        return self._cascade.step(
            pose.to_local(*seen.target_m), permit, self._odometry.wheels_rad_s
        )

    def _origin_problem(self) -> str | None:
        if self._settings.serial is not None and self._origin is not Origin.CAMERA:
            return "only a real camera may drive a real robot"
        return None
