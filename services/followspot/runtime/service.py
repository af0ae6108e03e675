"""The shell around every service: HTTP, gRPC health and reflection."""

import asyncio
from abc import ABC, abstractmethod
from collections.abc import Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, ClassVar

import grpc
import uvicorn
from fastapi import FastAPI
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from followspot.runtime.addresses import HOST, ServiceName, listen, ports
from followspot.runtime.http import create_app
from followspot.runtime.monitor import Monitor

MOST_MESSAGE_BYTES = 64 << 20
KEEPALIVE_MS = 2000
HEALTH_PERIOD_S = 0.25
SERVER_OPTIONS = (
    ("grpc.so_reuseport", 0),  # or a second copy would silently share the port
    ("grpc.max_receive_message_length", MOST_MESSAGE_BYTES),
    # Pings end the streams of a client that vanished without closing.
    ("grpc.keepalive_time_ms", KEEPALIVE_MS),
    ("grpc.keepalive_timeout_ms", 2 * KEEPALIVE_MS),
    ("grpc.http2.ping_timeout_ms", 2 * KEEPALIVE_MS),
    ("grpc.http2.max_pings_without_data", 0),
)


class Service(ABC):
    name: ClassVar[ServiceName]

    def __init__(self) -> None:
        self.monitor = Monitor()

    @abstractmethod
    async def work(self) -> None:
        """Run until the job is done, or until cancelled."""

    @abstractmethod
    def unready(self) -> str | None:
        """Say why the service cannot do its work now, if it cannot."""

    @abstractmethod
    def status(self) -> dict[str, Any]:
        """Figures for the status line and the summary of `followspot run`."""

    def add_routes(self, app: FastAPI) -> None:  # noqa: B027 (optional)
        pass

    def add_rpcs(self, server: grpc.aio.Server) -> list[str]:
        """Register gRPC services, and return their full names."""
        return []


class _HttpServer(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        """Signals are for the command to handle."""
        yield


async def serve(service: Service, base_port: int) -> None:
    """Listen on the service's ports for as long as its work runs."""
    http_port, grpc_port = ports(service.name, base_port)
    listen(grpc_port).close()  # gRPC's own failure does not name the cause
    with listen(http_port) as http_socket:
        app = create_app(service.name, service.monitor.registry, service.unready)
        service.add_routes(app)
        config = uvicorn.Config(
            app,
            log_config=None,
            log_level="error",
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=1,
        )
        http = _HttpServer(config)
        server = grpc.aio.server(options=SERVER_OPTIONS)
        checks = health.aio.HealthServicer()
        health_pb2_grpc.add_HealthServicer_to_server(checks, server)
        names = service.add_rpcs(server)
        reflection.enable_server_reflection(
            [*names, health.SERVICE_NAME, reflection.SERVICE_NAME], server
        )
        server.add_insecure_port(f"{HOST}:{grpc_port}")
        await checks.set("", health_pb2.HealthCheckResponse.NOT_SERVING)
        await server.start()
        serving = asyncio.create_task(http.serve([http_socket]))
        try:
            await first_of(service.work(), _publish_health(service, checks, ["", *names]))
        finally:
            http.should_exit = http.force_exit = True
            await server.stop(grace=0.1)
            await serving


async def first_of(*jobs: Coroutine[Any, Any, object]) -> None:
    """Run the jobs until one ends or fails, then cancel the others and wait for them."""
    tasks = [asyncio.create_task(job) for job in jobs]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        outcomes = await asyncio.gather(*tasks, return_exceptions=True)
    for task in done:
        task.result()
    for outcome in outcomes:
        if isinstance(outcome, Exception):  # a job that failed while it tidied up
            raise outcome


async def _publish_health(service: Service, checks: Any, names: list[str]) -> None:
    published = None
    while True:
        status = "NOT_SERVING" if service.unready() else "SERVING"
        if status != published:
            for name in names:
                await checks.set(name, getattr(health_pb2.HealthCheckResponse, status))
            published = status
        await asyncio.sleep(HEALTH_PERIOD_S)
