"""The control stage: results and telemetry in, motor commands out. Time is passed in."""

import cmath
import math

from followspot.control.board_link import BRAKE, SILENCE_S, BoardLink
from followspot.control.cascade import Cascade, Goal
from followspot.control.estimate import Estimate
from followspot.control.gimbal import Gimbal, centring_tilt_rad
from followspot.control.odometry import Odometry
from followspot.control.plausibility import Plausibility
from followspot.control.safety import STALE_S, Permit, Safety, Situation, State
from followspot.control.surroundings import Surroundings
from followspot.control.trail import Trail
from followspot.runtime.settings import Settings
from followspot.vision.camera import Camera
from followspot.vision.records import Origin, Report
from followspot.wire.serial_frames import FULL_DUTY, Command, Telemetry

STANDING_M_S = 0.1
"""An estimated speed well below this is noise, and would make the robot fidget."""


class Controller:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.safety, self.link, self.gimbal = Safety(), BoardLink(), Gimbal()
        self._odometry, self._trail, self._seen = Odometry(settings.robot), Trail(), Surroundings()
        self._plausibility = Plausibility(settings.motors)
        self._cascade: Cascade | None = None
        self._resting: Camera | None = None
        self._origin: Origin | None = None
        self._duties: tuple[int, ...] = BRAKE
        self._epoch, self._release_until_s = 0, -math.inf

    @property
    def speed_m_s(self) -> float:
        return self._cascade.speed_m_s if self._cascade else 0.0

    @property
    def has_gimbal(self) -> bool:
        """Whether the camera that we hear from turns with the robot's servos."""
        if self._settings.serial is None:
            return self._origin is Origin.SIMULATOR and self._settings.camera.gimbal is not False
        return bool(self._settings.camera.gimbal)

    def range_m(self, now_s: float) -> float | None:
        target = self._seen.target
        if not target or now_s - target.seen_s >= STALE_S:
            return None
        return abs(self._odometry.pose.from_floor(target.at(now_s)))

    def hindrance(self, now_s: float) -> str | None:
        """Say why the robot cannot be armed, if it cannot."""
        stale = "there are no fresh frames" if now_s - self._seen.frame_s >= STALE_S else None
        return self.link.problem(now_s) or stale or self._origin_problem()

    def arm(self, epoch: int, now_s: float) -> None:
        """Release a latched stop, and follow the target that results name from `epoch` on."""
        self._epoch, self._cascade, self._seen.target = epoch, None, None
        self._release_until_s = now_s + SILENCE_S if self.link.stop_latched else -math.inf
        self.safety.arm()

    def observe(self, report: Report) -> None:
        self._origin = report.origin
        if problem := self._origin_problem():
            self.safety.fault(problem)
        if report.epoch > self._epoch:
            self.safety.fault("the camera reconnected, or another client changed the target")
        mounting, size = self._settings.camera, (report.result.width, report.result.height)
        self._resting = mounting.at(*size)
        camera = mounting.at(*size, *self.gimbal.angles_at(report.captured_s))
        pose = self._odometry.pose_at(report.captured_s)
        trusted = self.safety.armed and report.epoch == self._epoch
        self._seen.observe(report, pose, camera, trust_target=trusted)

    def hear(self, telemetry: Telemetry, now_s: float) -> bool:
        """Return whether it is news, and so calls for a command."""
        if not self.link.is_news(telemetry, now_s):
            return False
        if self.link.silent(now_s):
            self.safety.fault("the robot stopped answering")
        self.link.hear(telemetry, now_s)
        self._odometry.update(telemetry, now_s)
        self._trail.update(self._odometry.pose, now_s)
        if not self.link.stop_latched:
            self._release_until_s = -math.inf
        elif now_s > self._release_until_s:
            self.safety.fault("the emergency stop was pressed")
        volts = [duty / FULL_DUTY * self.link.supply_v for duty in self._duties]
        if problem := self.link.problem(now_s) or self._plausibility.check(volts, self._odometry):
            self.safety.fault(problem)
        return True

    def command(self, now_s: float) -> Command:
        """Answer the newest telemetry."""
        if problem := self.link.problem(now_s):
            self.safety.fault(problem)
        pose, target = self._odometry.pose, self._seen.target
        situation = Situation(
            frame_age_s=now_s - self._seen.frame_s,
            target_age_s=now_s - target.seen_s if target else math.inf,
            room_ahead_m=self._seen.room_ahead_m(pose),
            room_behind_m=self._trail.room_behind_m(pose, now_s),
        )
        permit = self.safety.decide(situation)
        engaged = self.safety.state in (State.FOLLOWING, State.SEARCHING)
        goal = self._goal(target, now_s) if target and engaged else None
        self.gimbal.step(self._aim(goal), now_s)
        self._duties = self._drive(goal, permit)
        release = self.safety.armed and now_s <= self._release_until_s
        return self.link.answer(self._duties, self.gimbal.told_mrad, release=release)

    def _goal(self, target: Estimate, now_s: float) -> Goal:
        """Once they are out of sight, this is where they were heading."""
        pose = self._odometry.pose
        range_m, bearing_rad = cmath.polar(pose.from_floor(target.at(now_s)))
        receding_m_s = (target.velocity_m_s * cmath.rect(1, -pose.yaw_rad - bearing_rad)).real
        receding_m_s *= receding_m_s**2 / (receding_m_s**2 + STANDING_M_S**2 / 4)
        return Goal(bearing_rad, range_m - self._settings.robot.distance_m, receding_m_s)

    def _aim(self, goal: Goal | None) -> tuple[float, float]:
        if not (goal and self.has_gimbal and self._resting):
            return 0, 0
        range_m = goal.gap_m + self._settings.robot.distance_m
        return goal.bearing_rad, centring_tilt_rad(range_m, self._resting)

    def _drive(self, goal: Goal | None, permit: Permit | None) -> tuple[int, ...]:
        # Someone who steps in front of a moving robot gets the brakes, not a gentle slowing.
        too_close = permit and not permit.forward_m_s and self.speed_m_s > 0
        if not (goal and permit) or too_close or self.link.stop_latched:
            self._cascade = None
            return BRAKE
        self._cascade = self._cascade or Cascade(self._settings)
        return self._cascade.step(goal, permit, self._odometry, self.link.supply_v)

    def _origin_problem(self) -> str | None:
        if self._settings.serial is not None and self._origin is not Origin.CAMERA:
            return "only a real camera may drive a real robot"
        return None
