"""The serial port, read without blocking the event loop."""

import asyncio
import errno
import os
from contextlib import suppress

import serial

from followspot.errors import ServiceError
from followspot.wire.serial_frames import BAUD, Command, Parser, Telemetry, encode


class Port:
    """Raises OSError once the device has gone."""

    def __init__(self, path: str) -> None:
        try:
            self._serial = serial.Serial(path, BAUD, timeout=0, exclusive=True)
        except serial.SerialException as error:
            causes = {None: "is not a serial port", errno.EAGAIN: "is in use by another program"}
            cause = causes.get(error.errno) or os.strerror(error.errno or 0)
            raise ServiceError(f"{path}: {cause}") from error
        self._parser, self._readable = Parser(), asyncio.Event()
        self._last: Telemetry | None = None
        asyncio.get_running_loop().add_reader(self._serial.fileno(), self._readable.set)

    async def read(self) -> list[Telemetry]:
        """Wait for telemetry that is new."""
        fresh: list[Telemetry] = []
        while not fresh:
            await self._readable.wait()
            self._readable.clear()
            for message in self._parser.feed(self._serial.read(4096)):
                if isinstance(message, Telemetry) and message != self._last:
                    fresh.append(message)
                    self._last = message
        return fresh

    def write(self, command: Command) -> None:
        """A command that cannot go at once is dropped; it would be stale by the time it could."""
        with suppress(BlockingIOError):
            os.write(self._serial.fileno(), encode(command))

    def close(self) -> None:
        asyncio.get_running_loop().remove_reader(self._serial.fileno())
        self._serial.close()
