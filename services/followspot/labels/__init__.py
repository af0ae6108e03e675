"""Labelled pictures and clips, as annotation tools save them."""

from pathlib import Path

from followspot.errors import DataError
from followspot.labels.coco import read_coco
from followspot.labels.records import LabelledPicture
from followspot.labels.splits import SPLIT_NAMES, Split, splits_named
from followspot.labels.yolo import read_yolo


def read_pictures(data: Path, split: Split) -> list[LabelledPicture]:
    """Read a COCO file, a YOLO data.yaml, or a folder that holds either kind of export.

    Where the export is divided into splits, only `split` is read.
    """
    try:
        data.stat()
        coco_files = _coco_files(data, split)
        pictures = [picture for path in coco_files for picture in read_coco(path)]
        if not coco_files:
            pictures = read_yolo(data, SPLIT_NAMES[split])
    except OSError as error:
        raise DataError(f"{error.filename}: {error.strerror}") from error
    if not any(picture.labels for picture in pictures):
        raise DataError(f"{data}: has no labelled people")
    return pictures


def _coco_files(data: Path, split: Split) -> list[Path]:
    if not data.is_dir():
        return [data] if data.suffix.lower() == ".json" else []
    patterns = ("*.json", "annotations/instances*.json", "*/_annotations.coco.json")
    found = sorted(path for pattern in patterns for path in data.glob(pattern))
    found = [path for path in found if path.name != "notes.json" and path.name[0] != "."]
    named = {path: splits_named(path.relative_to(data)) for path in found}
    ours = [path for path in found if named[path].intersection(SPLIT_NAMES[split])]
    if not ours and (len(found) > 1 or any(named.values())):
        names = ", ".join(str(path.relative_to(data)) for path in found)
        raise DataError(f"{data}: none of {names} is named {split}; give the file itself")
    return ours or found
