"""Gathers the settings: flags beat the environment, which beats the file."""

import os
import tomllib
from operator import attrgetter
from pathlib import Path
from typing import Any

from followspot.errors import OutputError, SettingsError
from followspot.runtime.addresses import is_url
from followspot.runtime.settings import SETTING_NAMES, Settings, explained

FORMAT_VERSION = 1
PATHS = ("source", "detector", "segmenter", "out", "video")


def load_settings(
    config: Path | None, flags: dict[str, Any], defaults: dict[str, Any] | None = None
) -> Settings:
    """A flag that is None was not given."""
    values = (defaults or {}) | (_read(config.expanduser()) if config else {})
    # pydantic-settings would do this loop, for 4 MB more in each service.
    for name, variable in _variables().items():
        if text := os.environ.get(variable):
            table, _, key = name.rpartition(".")
            (values.setdefault(table, {}) if table else values)[key] = text
    with explained():
        return Settings(**values | {name: flag for name, flag in flags.items() if flag is not None})


def as_environment(settings: Settings) -> dict[str, str]:
    """The variables that give another process exactly these settings."""
    values = {variable: attrgetter(name)(settings) for name, variable in _variables().items()}
    return {variable: "" if value is None else str(value) for variable, value in values.items()}


def save_settings(path: Path, tables: dict[str, dict[str, float]]) -> None:
    """Change these settings in a file, keeping its other settings and its comments."""
    import tomlkit

    path = path.expanduser().resolve()
    with explained():
        Settings.model_validate(tables)
    partial = path.with_name(f".{path.name}.partial")
    try:
        text = path.read_text("utf-8-sig") if path.exists() else f"version = {FORMAT_VERSION}\n"
        document = tomlkit.parse(text)
        for name, values in tables.items():
            document.setdefault(name, {}).update(values)
        # The file may hold a camera's password, so the new one is no more readable than the old.
        partial.touch(path.stat().st_mode if path.exists() else 0o666)
        partial.write_text(document.as_string(), "utf-8")
        partial.replace(path)
    except OSError as error:
        raise OutputError(f"{path}: cannot be written: {error.strerror}") from error


def _variables() -> dict[str, str]:
    return {name: f"FOLLOWSPOT_{name.upper().replace('.', '__')}" for name in SETTING_NAMES}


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
    for name in values.keys() & PATHS:
        text = str(getattr(settings, name))
        if text and not (text.isdecimal() or is_url(text)):
            values[name] = str(path.absolute().parent / os.path.expanduser(text))  # noqa: PTH111
    return values
