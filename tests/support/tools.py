"""Programs that some tests need. `.ci/run` installs them all."""

import os
import shutil

import pytest


def skip_outside_ci(reason):
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def program(name):
    return (
        shutil.which(name)
        or shutil.which(name, path="/usr/sbin")
        or skip_outside_ci(f"needs {name}")
    )
