"""The serial port, read without blocking the event loop."""

import asyncio
import errno
import os
from contextlib import suppress
from typing import Protocol

import serial

from followspot.errors import ServiceError
from followspot.wire.serial_frames import BAUD, Command, Parser, Telemetry, encode


class Port(Protocol):
    """The way to the robot's wheels."""

    async def read(self, timeout_s: float) -> list[Telemetry]:
        """Wait for telemetry; give none if the time runs out."""

    def write(self, command: Command) -> None: ...

    def close(self) -> None: ...


class SerialPort:
    """Raises OSError once the device has gone."""

    def __init__(self, path: str) -> None:
        try:
            self._serial = serial.Serial(path, BAUD, timeout=0, exclusive=True)
        except serial.SerialException as error:
            causes = {None: "is not a serial port", errno.EAGAIN: "is in use by another program"}
            cause = causes.get(error.errno) or os.strerror(error.errno or 0)
            raise ServiceError(f"{path}: {cause}") from error
        self._parser, self._readable = Parser(), asyncio.Event()
        asyncio.get_running_loop().add_reader(self._serial.fileno(), self._readable.set)

    async def read(self, timeout_s: float) -> list[Telemetry]:
        heard: list[Telemetry] = []
        with suppress(TimeoutError):
            async with asyncio.timeout(timeout_s):
                while not heard:
                    await self._readable.wait()
                    self._readable.clear()
                    messages = self._parser.feed(self._serial.read(4096))
                    heard = [each for each in messages if isinstance(each, Telemetry)]
        return heard

    def write(self, command: Command) -> None:
        """A command that cannot go at once is dropped; it would be stale by the time it could."""
        with suppress(BlockingIOError):
            os.write(self._serial.fileno(), encode(command))

    def close(self) -> None:
        asyncio.get_running_loop().remove_reader(self._serial.fileno())
        self._serial.close()
