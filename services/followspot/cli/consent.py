"""Asks the user. Nothing moves on a flag or a setting alone."""

import sys
from contextlib import suppress

from followspot.errors import SettingsError


def ask(question: str) -> str:
    print(question, end=" ", flush=True)
    if not (line := sys.stdin.readline()):
        raise SettingsError("this needs an answer on standard input")
    return line.strip()


def require_consent(warning: str) -> None:
    if ask(f"{warning} Type yes to go on:").lower() != "yes":
        raise SettingsError("stopped, since the answer was not yes; nothing moved")


def ask_metres(question: str, least: float, most: float) -> float:
    answer = ask(question)
    with suppress(ValueError):
        if least <= (metres := float(answer.removesuffix("m").replace(",", "."))) <= most:
            return metres
    raise SettingsError(f"{answer!r} is not a length in metres from {least:g} to {most:g}")
