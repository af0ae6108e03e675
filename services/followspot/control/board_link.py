"""The host's end of the serial conversation, without the port."""

import math

from followspot.wire.serial_frames import COMMAND_TIMEOUT_MS, Command, Status, Telemetry, wrapped

BRAKE = (0, 0, 0, 0)
SILENCE_S = COMMAND_TIMEOUT_MS / 1000
LOWEST_SUPPLY_V = 5.0


class BoardLink:
    def __init__(self) -> None:
        self._latest: Telemetry | None = None
        self._heard_s, self._sequence = -math.inf, 0

    @property
    def battery_v(self) -> float:
        return self._latest.battery_mv / 1000 if self._latest else 0.0

    @property
    def supply_v(self) -> float:
        """What a full duty gives; never so low that dividing by it would be wild."""
        return max(self.battery_v, LOWEST_SUPPLY_V)

    @property
    def stop_latched(self) -> bool:
        return bool(self._latest and Status.STOP_LATCHED in self._latest.status)

    def is_news(self, telemetry: Telemetry, now_s: float) -> bool:
        """False for a frame that the line has repeated. A board that has reset counts anew."""
        if not self._latest or self.silent(now_s):
            return True
        step = wrapped(telemetry.sequence - self._latest.sequence, 16)
        return step > 0 or (step < 0 and Status.LINKED not in telemetry.status)

    def hear(self, telemetry: Telemetry, now_s: float) -> None:
        self._latest, self._heard_s = telemetry, now_s

    def silent(self, now_s: float) -> bool:
        return now_s - self._heard_s > SILENCE_S

    def problem(self, now_s: float) -> str | None:
        """Say why the board cannot be driven, if it cannot. A latched stop is apart from this."""
        if not self._latest or self.silent(now_s):
            return "the robot is not answering"
        status = self._latest.status
        if Status.LINKED not in status:
            return "the robot has reset, or missed its commands"
        if Status.STOP_PRESSED in status:
            return "the emergency stop is pressed, or its wire is open"
        if Status.BATTERY_LOW in status:
            return f"the battery is low ({self.battery_v:.1f} V)"
        return "the gyro is not answering" if Status.GYRO_LOST in status else None

    def answer(
        self,
        duties: tuple[int, ...],
        gimbal_mrad: tuple[int, int] = (0, 0),
        *,
        release: bool = False,
    ) -> Command:
        self._sequence = (self._sequence + 1) % (1 << 16)
        answers_ms = self._latest.time_ms if self._latest else 0
        return Command(self._sequence, answers_ms, duties, *gimbal_mrad, release)
