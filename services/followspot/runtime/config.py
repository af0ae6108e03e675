"""Gathers the settings: flags beat the environment, which beats the file."""

import tomllib
from pathlib import Path
from typing import Any

from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict
from pydantic_settings import SettingsError as UnreadableVariable

from followspot.errors import SettingsError
from followspot.runtime.settings import Settings, explained

FORMAT_VERSION = 1
PATHS = ("detector", "segmenter", "out", "video")


class _Environment(Settings, BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="FOLLOWSPOT_", env_nested_delimiter="__", env_ignore_empty=True
    )


def load_settings(
    config: Path | None, flags: dict[str, Any], defaults: dict[str, Any] | None = None
) -> Settings:
    """A flag that is None was not given."""
    try:
        environment = EnvSettingsSource(_Environment)()
    except UnreadableVariable as error:
        raise SettingsError(str(error)) from error
    given = {name: value for name, value in flags.items() if value is not None}
    merged: dict[str, Any] = {}
    for layer in (defaults or {}, _read(config.expanduser()) if config else {}, environment, given):
        for name, value in layer.items():
            both_tables = isinstance(value, dict) and isinstance(merged.get(name), dict)
            merged[name] = merged[name] | value if both_tables else value
    with explained():
        return Settings(**merged)


def _read(path: Path) -> dict[str, Any]:
    try:
        values = tomllib.loads(path.read_text("utf-8-sig"))
    except OSError as error:
        raise SettingsError(f"{path}: {error.strerror}") from error
    except ValueError as error:
        raise SettingsError(f"{path}: is not TOML in UTF-8: {error}") from error
    if (version := values.pop("version", FORMAT_VERSION)) != FORMAT_VERSION:
        raise SettingsError(f"{path}: has version {version!r}; this release reads {FORMAT_VERSION}")
    if type(values.get("source")) is int:
        values["source"] = str(values["source"])
    with explained(f"{path}: "):
        settings = Settings(**values)
    values |= {name: path.parent / getattr(settings, name) for name in PATHS if name in values}
    if settings.source and not (settings.source.isdecimal() or "://" in settings.source):
        values["source"] = str(path.parent / Path(settings.source).expanduser())
    return values
