import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def shared():
    """The folder of labelled clips and peer models, which is not part of the repository."""
    folder = Path(__file__).parents[2] / "shared"
    if not folder.is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs the data in ../shared")
    return folder


@pytest.fixture(scope="session")
def clip(tmp_path_factory):
    """Two seconds of one person crossing the simulated room."""
    from support.media import crossing, write_video

    return write_video(tmp_path_factory.mktemp("media") / "clip.mp4", crossing(60))


@pytest.fixture
def launch():
    """Starts followspot commands, and kills whatever the test leaves running."""
    from support.commands import Launcher

    with Launcher() as launcher:
        yield launcher
