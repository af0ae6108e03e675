"""Sends each result to every output that was asked for."""

from contextlib import ExitStack, closing
from pathlib import Path

from followspot.sinks.lines import LineWriter
from followspot.vision.records import Packet
from followspot.vision.results import Result


class Writers(ExitStack):
    def __init__(self, paths: dict[str, Path], *, or_print: bool = False) -> None:
        """With `or_print`, lines that have no file go to standard output."""
        super().__init__()
        out, video = paths.get("out"), paths.get("video")
        self._lines = self.enter_context(closing(LineWriter(out))) if out or or_print else None
        self._video = None
        if video:
            from followspot.sinks.video import VideoWriter  # FFmpeg takes 15 MB

            self._video = self.enter_context(closing(VideoWriter(video)))

    @property
    def wants_pictures(self) -> bool:
        return self._video is not None

    def write(self, packet: Packet, result: Result) -> None:
        if self._lines:
            self._lines.write(result)
        if self._video:
            self._video.write(packet, result)
