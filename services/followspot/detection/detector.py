"""The detection stage: a packet in; the people, the target and the hints out."""

import itertools

from followspot.detection.canvas import Canvas
from followspot.detection.suppression import one_for_each_person
from followspot.detection.target import Choice
from followspot.detection.track import Track
from followspot.detection.tracker import LIKELY_SCORE, Tracker
from followspot.detection.yolo import Yolo
from followspot.runtime.settings import VisionSettings
from followspot.vision.camera import Camera
from followspot.vision.follow import FollowRule
from followspot.vision.records import Advice, FrameInfo, Hint, Origin, Packet, Report
from followspot.vision.results import Person, Result

WEAK_SCORE = 0.15
"""Enough to carry on a track, though not to start one."""
PREDICT_S = 0.35
HINT_MISSED_S = 0.5


class Detector:
    """Follows one source."""

    def __init__(
        self, yolo: Yolo, settings: VisionSettings, rule: FollowRule | None, epoch: int = 0
    ):
        self._yolo, self._mounting = yolo, settings.camera
        self._min_score = yolo.usual_score if settings.min_score is None else settings.min_score
        self.gimbal_rad = (0.0, 0.0)
        """The pan and the tilt, as control last reported them."""
        self._choice = Choice(rule, epoch)
        self._start_afresh()

    def follow(self, rule: FollowRule | None, epoch: int) -> None:
        """Drop the target and choose again. Another thread may be in `process`."""
        self._choice = Choice(rule, epoch)

    def process(self, packet: Packet) -> tuple[Report, Advice]:
        info, choice = packet.info, self._choice
        if info.origin is Origin.PICTURE:
            self._start_afresh()
            choice = Choice(choice.rule, choice.epoch)
        if packet.regions:
            self._look(packet, choice)
        people, unreported = self._people(info)
        target = choice.target_among(people)
        time_s = round(info.time_s, 6)
        result = Result(info.source, info.index, time_s, info.width, info.height, people, target)
        report = Report(result, info.origin, info.captured_s, choice.epoch, unreported)
        return report, Advice(info.index, self._hints(info.time_s, choice.id))

    def _start_afresh(self) -> None:
        self._tracker = Tracker(min(self._min_score, LIKELY_SCORE))
        self._ids = itertools.count(1)

    def _look(self, packet: Packet, choice: Choice) -> None:
        canvas = Canvas(packet.regions)
        xyxy, scores = self._yolo.find(canvas.image)
        kept = scores >= min(self._min_score, WEAK_SCORE)
        found = one_for_each_person(
            canvas.to_frame(xyxy[kept].astype(float), scores[kept].astype(float), packet.info)
        )
        if packet.new_scene:
            self._tracker.tracks.clear()
        choice.track(self._tracker, found, canvas.windows, packet)

    def _people(self, info: FrameInfo) -> tuple[tuple[Person, ...], tuple[Person, ...]]:
        """Return those who score enough to be reported, and the likely ones who do not."""
        reported: list[Person] = []
        unreported: list[Person] = []
        camera = self._mounting.at(info.width, info.height, *self.gimbal_rad)
        for track in self._tracker.tracks:
            if person := self._person(track, info, camera):
                (reported if person.score >= self._min_score else unreported).append(person)
        return tuple(sorted(reported, key=lambda each: each.id)), tuple(unreported)

    def _person(self, track: Track, info: FrameInfo, camera: Camera) -> Person | None:
        score, unseen_s = round(track.score, 3), info.time_s - track.seen_s
        if (
            not score
            or score < min(self._min_score, self._yolo.usual_score)
            or unseen_s > PREDICT_S
        ):
            return None
        x1, y1, x2, y2 = track.box_at(info.time_s)
        x1, x2 = round(max(x1, 0.0), 1), round(min(x2, float(info.width)), 1)
        y1, y2 = round(max(y1, 0.0), 1), round(min(y2, float(info.height)), 1)
        if x1 >= x2 or y1 >= y2:
            return None
        track.id = track.id or next(self._ids)
        return Person(track.id, (x1, y1, x2, y2), score, round(unseen_s, 4), camera)

    def _hints(self, now_s: float, target: int | None) -> tuple[Hint, ...]:
        hints = []
        for track in self._tracker.tracks:
            urgent = target is not None and track.id == target
            if urgent or not track.missed or now_s - track.seen_s <= HINT_MISSED_S:
                hints.append(track.hint(urgent=urgent))
        return tuple(hints)
