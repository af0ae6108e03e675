"""Watches the services for `followspot bench`: its own, or some that are already running."""

import asyncio
import http.client
import time
from contextlib import closing, suppress

import grpc

from followspot.bench.measurement import Measurement
from followspot.bench.power import Meter, find_sensors
from followspot.bench.snapshots import Snapshot
from followspot.cli.display import Display
from followspot.cli.supervisor import run_services
from followspot.errors import ServiceError
from followspot.runtime.addresses import grpc_address, ports
from followspot.runtime.settings import Settings
from followspot.sinks.outputs import Outputs
from followspot.wire import detection_pb2 as pb
from followspot.wire.link import connect

IDLE_S, SAMPLE_PERIOD_S = 2.0, 0.1


async def observe_own(settings: Settings) -> Measurement:
    """Run the three services, as `followspot run` does."""
    measurement, sensors = Measurement(), find_sensors()
    idle_w: dict[str, float] = {}
    busy_w: dict[str, float] = {}
    if sensors:
        with suppress(TimeoutError):
            await asyncio.wait_for(_meter(Meter(sensors), idle_w), IDLE_S)

    async def meter_while_busy() -> None:
        while not measurement.arrivals_s:  # noqa: ASYNC110 (start-up is left out, near enough)
            await asyncio.sleep(SAMPLE_PERIOD_S)
        await _meter(Meter(sensors), busy_w)

    address, started_s = grpc_address("detection", settings.port), time.monotonic()
    jobs = [asyncio.create_task(job) for job in (_listen(address, measurement), meter_while_busy())]
    try:
        with Outputs(settings) as outputs, Display(settings) as display:
            status = await run_services(settings, outputs, display)
    finally:
        for job in jobs:
            job.cancel()
    measurement.metrics = {name: Snapshot.parse(text) for name, text in status["metrics"].items()}
    measurement.memory_bytes = status["memory_bytes"]
    measurement.start_up_s = status["first_s"] - started_s if status.get("frames") else None
    measurement.watts_above_idle = {name: busy_w[name] - idle_w[name] for name in busy_w}
    return measurement


async def observe_running(addresses: dict[str, str], duration_s: float) -> Measurement:
    """`addresses` are the services' HTTP ones, as HOST:PORT."""
    measurement, (host, _, port) = Measurement(), addresses["detection"].rpartition(":")
    before = {name: _scrape(address) for name, address in addresses.items()}
    http_port, grpc_port = ports("detection", 0)
    with suppress(TimeoutError):
        address = f"{host}:{int(port) - http_port + grpc_port}"
        await asyncio.wait_for(_listen(address, measurement), duration_s)
    for name, address in addresses.items():
        after = _scrape(address)
        measurement.metrics[name] = after.since(before[name])
        measurement.memory_bytes[name] = max(
            each["resident_memory_bytes"] for each in (before[name], after)
        )
    return measurement


async def _listen(address: str, measurement: Measurement) -> None:
    with suppress(grpc.aio.AioRpcError):  # the service has ended
        async with connect(address) as link:
            async for _ in link.stub.Subscribe(pb.SubscribeRequest()):
                measurement.arrivals_s.append(time.monotonic())


async def _meter(meter: Meter, watts: dict[str, float]) -> None:
    while True:
        await asyncio.sleep(SAMPLE_PERIOD_S)
        watts.update(meter.sample())


def _scrape(address: str) -> Snapshot:
    try:
        with closing(http.client.HTTPConnection(address, timeout=5)) as connection:
            connection.request("GET", "/metrics")
            text = connection.getresponse().read().decode(errors="replace")
    except (OSError, http.client.HTTPException) as error:
        raise ServiceError(f"{address}: cannot read its metrics: {error}") from error
    if "followspot_" not in text:
        raise ServiceError(f"{address}: is not a followspot service's HTTP address")
    return Snapshot.parse(text)
