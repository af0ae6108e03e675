"""Where each service listens, and what a source's name says about it."""

import re
import socket
from typing import Literal

from followspot.errors import ServiceError

ServiceName = Literal["control", "detection", "segmentation"]
HOST = "127.0.0.1"
_OFFSETS = {"control": (0, 4), "detection": (1, 3), "segmentation": (2, 5)}


def ports(service: ServiceName, base: int) -> tuple[int, int]:
    """Return the service's HTTP port and its gRPC port."""
    http, grpc = _OFFSETS[service]
    return base + http, base + grpc


def grpc_address(service: ServiceName, base: int) -> str:
    return f"{HOST}:{ports(service, base)[1]}"


def listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        cause = error.strerror.split(" (")[0] if error.strerror else error
        raise ServiceError(f"port {port}: {cause}; choose another with --port") from error


def is_url(source: str) -> bool:
    return bool(re.match(r"[a-zA-Z]+://", source))


def is_webcam(source: str) -> bool:
    return source.isdecimal() or source.startswith(("/dev/video", "/dev/v4l/"))


def without_secrets(url: str) -> str:
    """Cameras take passwords before the host, in the query, and even in the path."""
    url = re.sub(r"(?<=://).*@", "", url).partition("?")[0]
    return re.sub(r"(?i)(pass\w*|pwd)=[^/]*", r"\1=***", url)
