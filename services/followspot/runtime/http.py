"""The HTTP routes that every service has, and the guard in front of them."""

from collections.abc import Awaitable, Callable
from importlib.metadata import version

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, generate_latest

LOCAL_NAMES = ("127.0.0.1", "localhost")


def create_app(
    name: str, registry: CollectorRegistry, unready: Callable[[], str | None]
) -> FastAPI:
    app = FastAPI(title=f"followspot {name}", version=version("followspot"), redoc_url=None)

    @app.middleware("http")
    async def refuse_other_sites(
        request: Request, handle: Callable[[Request], Awaitable[Response]]
    ) -> Response:
        """Any page in the user's browser can reach loopback, directly or by rebinding its name."""
        host = request.headers.get("host", "")
        origin = request.headers.get("origin", f"http://{host}")
        if host.partition(":")[0] not in LOCAL_NAMES or origin != f"http://{host}":
            return JSONResponse({"detail": "requests from other sites are refused"}, 403)
        return await handle(request)

    @app.get("/healthz")
    async def alive() -> dict[str, str]:
        """The process is running."""
        return {"status": "alive"}

    @app.get("/readyz", responses={503: {"description": "Not ready; `detail` says why"}})
    async def ready() -> dict[str, str]:
        """The service can do its work."""
        if reason := unready():
            raise HTTPException(503, reason)
        return {"status": "ready"}

    @app.get("/metrics", response_class=Response)
    async def metrics() -> Response:
        """Prometheus metrics."""
        return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)

    return app
