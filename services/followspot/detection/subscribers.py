"""Fans results out, so that a slow subscriber holds nobody up."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager

from followspot.vision.records import Report

BACKLOG = 256


class Subscribers:
    def __init__(self) -> None:
        self._queues: set[asyncio.Queue[Report]] = set()

    def __len__(self) -> int:
        return len(self._queues)

    @contextmanager
    def join(self, *, newest_only: bool) -> Iterator[asyncio.Queue[Report]]:
        queue: asyncio.Queue[Report] = asyncio.Queue(1 if newest_only else BACKLOG)
        self._queues.add(queue)
        try:
            yield queue
        finally:
            self._queues.remove(queue)

    def publish(self, report: Report) -> int:
        """Return how many subscribers lost their oldest result to make room."""
        behind = [queue for queue in self._queues if queue.full()]
        for queue in behind:
            queue.get_nowait()
        for queue in self._queues:
            queue.put_nowait(report)
        return len(behind)
