"""followspot lets cheap embedded boards see people and follow one."""

from typing import TYPE_CHECKING

from followspot.errors import FollowspotError, ModelError, SettingsError, SourceError
from followspot.vision.results import Person, Result

if TYPE_CHECKING:
    from followspot.pipeline import detect

__all__ = [
    "FollowspotError",
    "ModelError",
    "Person",
    "Result",
    "SettingsError",
    "SourceError",
    "detect",
]


def __getattr__(name: str) -> object:
    """Import `detect` on first use, so that each service loads only its own runtime."""
    if name == "detect":
        from followspot.pipeline import detect

        return detect
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
