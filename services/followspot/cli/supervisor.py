"""`followspot run`: starts the three services, watches them, and stops them together."""

import asyncio
import signal
from typing import Any

from followspot.cli.child import Child
from followspot.cli.display import Display
from followspot.cli.keys import arming_keys
from followspot.errors import ServiceError, SettingsError
from followspot.runtime.addresses import HOST, ServiceName, is_url, is_webcam, listen, ports
from followspot.runtime.settings import Settings
from followspot.sinks.outputs import Outputs

SERVICES: tuple[ServiceName, ...] = ("segmentation", "detection", "control")
REFRESH_S = 0.1
GRACE_S = 1.5


def supervise(settings: Settings) -> None:
    with Outputs(settings) as outputs, Display(settings) as display:
        status = asyncio.run(run_services(settings, outputs, display))
    display.summarise(status)


def _check(settings: Settings) -> None:
    source = settings.source
    # An empty value would reach a child as no value, which means the simulator.
    if source == "" or settings.serial == "":
        raise SettingsError(f"the {'source' if source == '' else 'serial port'}'s name is empty")
    if settings.serial and not (source and (is_webcam(source) or is_url(source))):
        raise SettingsError(
            f"--serial needs a real camera: {source or 'the simulated room'} cannot drive a robot"
        )
    for name in SERVICES:
        for port in ports(name, settings.port):
            listen(port).close()


async def run_services(settings: Settings, outputs: Outputs, display: Display) -> dict[str, Any]:
    """Return the services' last status."""
    _check(settings)
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    for signal_number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        loop.add_signal_handler(signal_number, stop.set)
    theirs = settings.model_copy(update={**outputs.paths, "detection": None})
    children = [await Child.start(name, theirs, display.say) for name in SERVICES]
    control = f"{HOST}:{settings.port}"
    try:
        with arming_keys(control, display.say) as has_keys:
            display.introduce(control, has_keys=has_keys)
            ended: set[asyncio.Future[Any]] = set()
            while not (ended or stop.is_set()):
                ended, _ = await asyncio.wait(
                    [child.ended for child in children],
                    timeout=REFRESH_S,
                    return_when=asyncio.FIRST_COMPLETED,
                )
                display.update(_gather(children, outputs))
        failures = [child.failure for child in children if child.failure]
        if not stop.is_set() and not children[0].ended.done():
            failures += [
                f"the {each.name} service was stopped" for each in children if each.ended.done()
            ]
    finally:
        await _stop(children)
    # When detection fails, segmentation only reports losing it; and detection can fail on closing.
    detection = children[1]
    if detection.failure and (failures or detection.status.get("frames")):
        failures.insert(0, detection.failure)
    if failures:
        raise ServiceError(failures[0])
    return _gather(children, outputs)


def _gather(children: list[Child], outputs: Outputs) -> dict[str, Any]:
    status = {key: value for child in children for key, value in child.status.items()}
    status["unready"] = next(filter(None, (child.status["unready"] for child in children)), None)
    status["memory_bytes"] = {child.name: child.peak_memory_bytes for child in children}
    status["metrics"] = {child.name: child.status.get("metrics", "") for child in children}
    if status.get("frames"):
        outputs.note_frame(live=status["live"])
    return status


async def _stop(children: list[Child]) -> None:
    for child in children:
        child.stop(signal.SIGTERM)
    await asyncio.wait([child.ended for child in children], timeout=GRACE_S)
    for child in children:
        child.stop(signal.SIGKILL)
    await asyncio.wait([child.ended for child in children])
