"""Arming and stopping the robot from the terminal."""

import asyncio
import http.client
import json
import os
import termios
import tty
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

ROUTES = {b"a": "/v1/arm", b" ": "/v1/stop"}


@contextmanager
def arming_keys(control: str, say: Callable[[str], None]) -> Iterator[bool]:
    """Listen for keys if this is the terminal's foreground job; yield whether it is."""
    if not _in_foreground():
        yield False
        return
    loop, saved = asyncio.get_running_loop(), termios.tcgetattr(0)
    in_order = ThreadPoolExecutor(1)  # a stop must never be overtaken by the arming before it

    def pressed() -> None:
        keys = os.read(0, 1024).lower()
        # Several keys at once are a paste or an arrow key, which may stop the robot but not arm it.
        if route := ROUTES.get(b" " if b" " in keys else keys):
            in_order.submit(_post, control, route, say)

    tty.setcbreak(0)  # this also discards whatever was typed ahead
    loop.add_reader(0, pressed)
    try:
        yield True
    finally:
        loop.remove_reader(0)
        with suppress(termios.error):  # the terminal has hung up
            termios.tcsetattr(0, termios.TCSANOW, saved)


def _in_foreground() -> bool:
    try:
        return os.tcgetpgrp(0) == os.getpgrp()
    except OSError:
        return False


def _post(control: str, route: str, say: Callable[[str], None]) -> None:
    try:
        with closing(http.client.HTTPConnection(control, timeout=2)) as connection:
            connection.request("POST", route)
            if refusal := json.load(connection.getresponse()).get("detail"):
                say(f"Not armed: {refusal}")
    except (OSError, http.client.HTTPException):
        say("The control service is not answering")
