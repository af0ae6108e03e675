"""Which split of a data set a file or a folder belongs to."""

import re
from pathlib import Path
from typing import Literal

Split = Literal["train", "val"]
SPLIT_NAMES = {"train": ("train",), "val": ("val", "valid", "validation")}
_EVERY_NAME = {*SPLIT_NAMES["train"], *SPLIT_NAMES["val"], "test"}


def splits_named(path: Path) -> set[str]:
    return _EVERY_NAME.intersection(re.findall(r"[a-z]+", str(path).lower()))
