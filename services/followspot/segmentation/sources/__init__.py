"""Everything that frames come from, behind one interface."""

import os
from pathlib import Path

from followspot.errors import SourceError
from followspot.runtime.addresses import is_url, is_webcam, without_secrets
from followspot.segmentation.sources import pictures, video, webcam
from followspot.segmentation.sources.base import Capture, RecordedSource, Source
from followspot.segmentation.sources.feed import Feed

__all__ = ["Capture", "Feed", "RecordedSource", "Source", "open_source"]

STREAM_SCHEMES = ("rtsp", "rtsps", "http", "https")


def open_source(source: str | int | os.PathLike[str], duration_s: float | None = None) -> Source:
    """Open a webcam's number, a URL, a video, a picture or a folder of pictures."""
    name = str(source) if isinstance(source, int) else os.fspath(source)
    if is_webcam(name):
        return Feed(name, lambda: webcam.captures(name), duration_s)
    if is_url(name):
        shown = without_secrets(name)
        if name.partition(":")[0].lower() not in STREAM_SCHEMES:
            raise SourceError(f"{shown}: only {', '.join(STREAM_SCHEMES)} streams can be read")
        return Feed(shown, lambda: video.stream_captures(name, shown), duration_s)
    if not name:
        raise SourceError("the source's name is empty")
    path = Path(os.path.expanduser(name))  # noqa: PTH111 (pathlib raises on a name like ~a.mp4)
    try:
        if path.is_dir():
            paths = pictures.listed(path)
            return RecordedSource(name, map(pictures.capture, paths), duration_s, len(paths))
        if not path.stat().st_size:
            raise SourceError(f"{name}: {'is empty' if path.is_file() else 'is not a file'}")
    except OSError as error:
        raise SourceError(f"{name}: {error.strerror}") from error
    if path.suffix.lower() in pictures.SUFFIXES:
        return RecordedSource(name, map(pictures.capture, [path]), duration_s, 1)
    clip = video.open_file(path, name)
    return RecordedSource(name, clip.captures(), duration_s, clip.length, clip.close)
