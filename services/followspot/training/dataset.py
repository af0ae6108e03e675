"""Labelled pictures, read from COCO JSON and held in memory."""

import json
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from pycocotools import mask as coco_mask
from rich.progress import track

from followspot.errors import DataError
from followspot.vision.arrays import Boxes, Image


@dataclass(frozen=True)
class Example:
    """A picture and its people. An ignored box holds neither a person nor background."""

    image: Image
    people_xyxy: Boxes
    ignored_xyxy: Boxes
    mask: Image


def load_coco(labels: Path, limit: int | None = None) -> list[Example]:
    """Read `labels`, whose pictures are in the folder of the same name beside it.

    With `limit`, read about that many pictures, evenly spread.
    """
    try:
        coco = json.loads(labels.read_bytes())
        person_ids = {kind["id"] for kind in coco["categories"] if kind["name"].lower() == "person"}
        people = defaultdict(list)
        for label in coco["annotations"]:
            if label["category_id"] in person_ids:
                people[label["image_id"]].append(label)
        if not people:
            raise DataError(f"{labels}: has no label of the category 'person'")
        entries = coco["images"][:: max(len(coco["images"]) // limit, 1) if limit else 1]
        return [
            _example(labels.with_suffix("") / entry["file_name"], people[entry["id"]])
            for entry in track(entries, "Reading pictures", transient=True)
        ]
    except OSError as error:
        raise DataError(f"{error.filename}: {error.strerror}") from error
    except (ValueError, KeyError, TypeError) as error:
        raise DataError(f"{labels}: is not COCO JSON ({error!r})") from error


def _example(path: Path, labels: list[dict[str, Any]]) -> Example:
    image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)
    if image is None:
        raise DataError(f"{path}: is not a picture")
    xyxy = np.array([label["bbox"] for label in labels], np.float32).reshape(-1, 4)
    xyxy[:, 2:] += xyxy[:, :2]
    ignored = np.array([label.get("iscrowd", 0) for label in labels], bool)
    mask = np.zeros(image.shape[:2], np.uint8)
    for label in labels:
        if not label.get("iscrowd"):
            mask[_outline(label, *mask.shape) > 0] = 255
    return Example(image, xyxy[~ignored], xyxy[ignored], mask)


def _outline(label: dict[str, Any], height: int, width: int) -> Image:
    """Decode a label's polygons or run lengths; its box stands in when it has neither."""
    outline = label.get("segmentation") or np.array([label["bbox"]], float)
    if not (isinstance(outline, dict) and isinstance(outline["counts"], str)):
        outline = coco_mask.frPyObjects(outline, height, width)
    decoded: Image = coco_mask.decode(outline).reshape(height, width, -1).max(axis=2)
    return decoded
