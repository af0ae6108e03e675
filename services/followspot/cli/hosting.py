"""Runs one service as this process, alone or as a child of `followspot run`."""

import asyncio
import json
import os
import signal
from contextlib import suppress

import psutil
from prometheus_client import generate_latest

from followspot.runtime.service import Service, first_of, serve

STATUS_PERIOD_S = 0.2


def host(service: Service, base_port: int, *, supervised: bool) -> None:
    asyncio.run(_host(service, base_port, supervised))


async def _host(service: Service, base_port: int, supervised: bool) -> None:
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(signal_number, stop.set)
    jobs = [serve(service, base_port), stop.wait()]
    if not supervised:
        await first_of(*jobs)
        return
    # Standard input is a socket to the supervisor. It closes however the supervisor dies.
    os.set_blocking(0, False)
    loop.add_reader(0, stop.set)
    try:
        await first_of(*jobs, _report_often(service))
    finally:
        _report(service, metrics=generate_latest(service.monitor.registry).decode())


async def _report_often(service: Service) -> None:
    while True:
        _report(service)
        await asyncio.sleep(STATUS_PERIOD_S)


def _report(service: Service, **more: str) -> None:
    memory = psutil.Process().memory_info().rss
    status = {"unready": service.unready(), "memory_bytes": memory, **service.status(), **more}
    with suppress(OSError):  # the supervisor is away; the service must not wait for it
        os.write(0, f"{json.dumps(status)}\n".encode())
