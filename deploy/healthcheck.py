"""Exits with 0 if a service in this container is ready: healthcheck.py SERVICE [ROUTE].

It imports nothing of followspot's, since that would cost a weak board seconds at every check.
"""

import http.client
import os
import ssl
import sys
import tomllib
from pathlib import Path

CONFIG = Path("/config/followspot.toml")
SERVICES = ("control", "detection", "segmentation")


def main(service: str, route: str = "/readyz") -> None:
    saved = tomllib.loads(CONFIG.read_text("utf-8-sig")) if CONFIG.exists() else {}
    port, host, keys = (
        os.environ.get(f"FOLLOWSPOT_{name.upper()}") or saved.get(name, default)
        for name, default in (("port", 8470), ("listen", "127.0.0.1"), ("keys", None))
    )
    address = (
        "127.0.0.1" if host in ("0.0.0.0", "::") else host,
        int(port) + SERVICES.index(service),
    )
    connection, headers = http.client.HTTPConnection(*address, timeout=5), {}
    if keys:
        trust = ssl.create_default_context(cafile=CONFIG.parent / keys / "ca.pem")
        trust.check_hostname = False
        connection = http.client.HTTPSConnection(*address, timeout=5, context=trust)
        token = (CONFIG.parent / keys / "token").read_text("utf-8-sig").strip()
        headers = {"authorization": f"Bearer {token}"}
    try:
        connection.request("GET", route, headers=headers)
        reply = connection.getresponse()
    except OSError as error:
        sys.exit(f"{service}: {error}")
    print(reply.read().decode())
    sys.exit(reply.status != 200)


if __name__ == "__main__":
    main(*sys.argv[1:])
