"""Energy from whichever sensors this machine has: RAPL, hwmon or NVML."""

import ctypes
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Protocol


class Sensor(Protocol):
    name: str

    def joules(self, now_s: float) -> float:
        """The energy since the last call. Call it several times a second."""


class Counter:
    """A running total that may wrap."""

    def __init__(self, name: str, read_j: Callable[[], float], wraps_at_j: float) -> None:
        self.name, self._read_j, self._wraps_at_j, self._last_j = name, read_j, wraps_at_j, read_j()

    def joules(self, now_s: float) -> float:
        before_j, self._last_j = self._last_j, self._read_j()
        return self._last_j - before_j + (self._wraps_at_j if self._last_j < before_j else 0)


class Wattmeter:
    def __init__(self, name: str, read_w: Callable[[], float]) -> None:
        self.name, self._read_w, self._last_w = name, read_w, read_w()
        self._last_s: float | None = None

    def joules(self, now_s: float) -> float:
        before_w, self._last_w = self._last_w, self._read_w()
        before_s, self._last_s = self._last_s, now_s
        return 0 if before_s is None else (before_w + self._last_w) / 2 * (now_s - before_s)


def find_sensors(classes: Path = Path("/sys/class")) -> list[Sensor]:
    """Sensors that cannot be read, as RAPL cannot without root, are left out."""
    sensors: list[Sensor] = []
    for find, pattern in ((_rapl, "powercap/intel-rapl:*"), (_hwmon, "hwmon/hwmon*")):
        for folder in sorted(classes.glob(pattern)):
            with suppress(OSError, ValueError):
                sensors += find(folder)
    with suppress(OSError):
        sensors += _nvml(ctypes.CDLL("libnvidia-ml.so.1"))
    return sensors


class Meter:
    """Each sensor's mean power. They are never summed, since one may include another."""

    def __init__(self, sensors: list[Sensor]) -> None:
        self._sensors, self._started_s = sensors, time.monotonic()
        self._joules = {sensor.name: 0 * sensor.joules(self._started_s) for sensor in sensors}

    def sample(self) -> dict[str, float]:
        """Return the watts so far."""
        now_s = time.monotonic()
        for sensor in self._sensors:
            self._joules[sensor.name] += sensor.joules(now_s)
        return {name: joules / (now_s - self._started_s) for name, joules in self._joules.items()}


def _number(path: Path) -> float:
    return float(path.read_text())


def _rapl(folder: Path) -> Iterator[Sensor]:
    if folder.name.count(":") == 1:  # the zones within a package are already in its total
        name = f"RAPL {(folder / 'name').read_text().strip()}"
        wraps_at_j = _number(folder / "max_energy_range_uj") / 1e6
        yield Counter(name, lambda: _number(folder / "energy_uj") / 1e6, wraps_at_j)


def _hwmon(folder: Path) -> Iterator[Sensor]:
    chip = (folder / "name").read_text().strip()
    if chip.startswith("ina2"):
        yield Wattmeter(f"{chip} {folder.name}", lambda: _number(folder / "power1_input") / 1e6)
    if chip == "ina3221":
        labels = {n: folder / f"in{n}_label" for n in (1, 2, 3)}
        rails = {path.read_text().strip(): n for n, path in labels.items() if path.exists()}
        # On a Jetson Orin, VDD_IN is already the total.
        chosen = [rails["VDD_IN"]] if "VDD_IN" in rails else list(rails.values()) or [1, 2, 3]

        def watts() -> float:
            pairs = ((folder / f"in{n}_input", folder / f"curr{n}_input") for n in chosen)
            return (
                sum(_number(millivolts) * _number(milliamps) for millivolts, milliamps in pairs)
                / 1e6
            )

        yield Wattmeter(f"{chip} {folder.name}", watts)


def _nvml(library: ctypes.CDLL) -> Iterator[Sensor]:
    device, millijoules = ctypes.c_void_p(), ctypes.c_ulonglong()

    def read_j() -> float:
        if library.nvmlDeviceGetTotalEnergyConsumption(device, ctypes.pointer(millijoules)):
            raise OSError("this GPU does not count its energy")
        return millijoules.value / 1000

    if not (
        library.nvmlInit_v2() or library.nvmlDeviceGetHandleByIndex_v2(0, ctypes.pointer(device))
    ):
        yield Counter("NVML GPU 0", read_j, 0)
