import os

import pytest

from followspot import SettingsError
from followspot.runtime.config import as_environment, load_settings
from followspot.runtime.settings import Settings

VERSION_1 = """\
version = 1
source = "clips/été.mp4"
out = "~/people.jsonl"
threads = 2
min_score = 0.6
port = 9000

[camera]
fov_deg = 45

[robot]
top_speed_m_s = 0.9
"""


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_flags_beat_the_environment_which_beats_the_file(tmp_path, monkeypatch, encoding, newline):
    (path := tmp_path / "followspot.toml").write_text(VERSION_1, encoding, newline=newline)
    for name, value in {"THREADS": "3", "PORT": "9100", "CAMERA__TILT_DEG": "5"}.items():
        monkeypatch.setenv(f"FOLLOWSPOT_{name}", value)
    monkeypatch.setenv("HOME", "/home/someone")
    settings = load_settings(path, {"port": 9200, "threads": None})
    assert (settings.min_score, settings.threads, settings.port) == (0.6, 3, 9200)
    assert (settings.camera.fov_deg, settings.camera.tilt_deg) == (45, 5)
    assert settings.source == str(tmp_path / "clips/été.mp4")
    assert str(settings.out) == "/home/someone/people.jsonl"
    assert settings.top_speed_m_s == 0.9


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("min_scor = 1", "did you mean min_score"),
        ("[camera]\nfov = 1", "did you mean camera.fov_deg"),
        ("[robot]\ndistance_m = 0.5", "robot.distance_m: .* greater than or equal to 1"),
        ("armed = true", "armed: no such setting"),
        ("follow = 'left'", "follow"),
        ("version = 2", "version 2"),
        ("threads = ", "line 1|end of document"),
    ],
)
def test_mistakes_are_named(tmp_path, text, cause):
    (path := tmp_path / "followspot.toml").write_text(text)
    with pytest.raises(SettingsError, match=f"followspot.toml: .*({cause})"):
        load_settings(path, {})


def test_a_child_gets_exactly_its_parents_settings(monkeypatch):
    settings = Settings(source="0", out="a b.jsonl", duration=0.1, robot={"distance_m": 2})
    monkeypatch.setattr(os, "environ", {"FOLLOWSPOT_SERIAL": "x"} | as_environment(settings))
    assert load_settings(None, {}) == settings
