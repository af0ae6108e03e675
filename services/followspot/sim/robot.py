"""The simulated board, running in real time behind a pseudo-terminal."""

import os
import select
import threading
import time
import tty
from contextlib import suppress

from followspot.sim.board import PERIOD_MS, Board


class SimulatedRobot:
    """Open `path` as a serial port. It has its own thread, as a real board has its own clock."""

    def __init__(self, board: Board) -> None:
        self.board = board
        self._near, self._far = os.openpty()
        tty.setraw(self._far)
        os.set_blocking(self._near, False)
        self.path = os.ttyname(self._far)
        self._closing = False
        self._thread = threading.Thread(target=self._run, name="robot", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing = True
        self._thread.join()
        os.close(self._near)
        os.close(self._far)

    def _run(self) -> None:
        started_s = time.monotonic() - self.board.time_ms / 1000
        while not self._closing:
            due_s = started_s + (self.board.time_ms // PERIOD_MS + 1) * PERIOD_MS / 1000
            readable, _, _ = select.select([self._near], [], [], max(due_s - time.monotonic(), 0))
            with suppress(BlockingIOError):  # nobody is reading, so the bytes are lost
                os.write(self._near, self.board.run_until(time.monotonic() - started_s))
            if readable:
                self.board.receive(os.read(self._near, 4096))
