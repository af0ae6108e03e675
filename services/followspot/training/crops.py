"""Random training crops that look like what the models are given in service."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from followspot.training.dataset import Example
from followspot.vision.arrays import Boxes, Image

GREY = (114, 114, 114)
SMALLEST_PERSON_PX = 12
SMALLEST_VISIBLE_SHARE = 0.25


@dataclass(frozen=True)
class CropStyle:
    """How a model's crops are laid out."""

    layout_odds: tuple[float, float, float, float]
    """Odds of one, two, three and four pictures in a crop."""
    whole_picture_odds: float
    """Odds that a tile shows about a whole picture rather than one person's surroundings."""
    stretch: float
    mixup_odds: float


class Cropper:
    """Draws crops from examples, each example as often as its weight says."""

    def __init__(self, examples: Sequence[Example], weights: Sequence[float], style: CropStyle):
        self._examples = examples
        self._cumulative = np.cumsum(weights) / np.sum(weights)
        self._style = style

    def crop(self, rng: np.random.Generator, width: int, height: int) -> Example:
        first = self._mosaic(rng, width, height)
        if rng.random() >= self._style.mixup_odds:
            return first
        second = self._mosaic(rng, width, height)
        return Example(
            cv2.addWeighted(first.image, 0.5, second.image, 0.5, 0),
            np.concatenate([first.people_xyxy, second.people_xyxy]),
            np.concatenate([first.ignored_xyxy, second.ignored_xyxy]),
            first.mask | second.mask,
        )

    def _mosaic(self, rng: np.random.Generator, width: int, height: int) -> Example:
        image = np.full((height, width, 3), GREY, np.uint8)
        mask = np.zeros((height, width), np.uint8)
        people, ignored = [], []
        for x1, y1, x2, y2 in self._layout(rng, width, height):
            tile = self._tile(rng, x2 - x1, y2 - y1)
            image[y1:y2, x1:x2], mask[y1:y2, x1:x2] = tile.image, tile.mask
            shift = np.array([x1, y1, x1, y1], np.float32)
            people.append(tile.people_xyxy + shift)
            ignored.append(tile.ignored_xyxy + shift)
        return Example(image, np.concatenate(people), np.concatenate(ignored), mask)

    def _layout(self, rng: np.random.Generator, width: int, height: int) -> list[tuple[int, ...]]:
        count = 1 + rng.choice(4, p=self._style.layout_odds)
        if count == 1:
            return [(0, 0, width, height)]
        gap = int(rng.integers(0, 9))
        split_x = int(width * rng.uniform(0.3, 0.7))
        tiles: list[tuple[int, ...]] = []
        for column, (x1, x2) in enumerate([(0, split_x - gap), (split_x, width)]):
            if count > 2 + column:
                split_y = int(height * rng.uniform(0.4, 0.6))
                tiles += [(x1, 0, x2, split_y - gap), (x1, split_y, x2, height)]
            else:
                tiles.append((x1, 0, x2, height))
        return tiles

    def _tile(self, rng: np.random.Generator, width: int, height: int) -> Example:
        example = self._examples[int(np.searchsorted(self._cumulative, rng.random()))]
        size, tile_size = np.array(example.image.shape[1::-1]), np.array([width, height])
        scale, centre = self._view(rng, example, tile_size)
        stretch = self._style.stretch ** rng.uniform(-1, 1)
        scale_xy = np.array([scale * stretch, scale])
        # Slide the view to stay on the picture; one that is too small is letterboxed anywhere.
        slack = tile_size - size * scale_xy
        offset = np.clip(tile_size / 2 - centre * scale_xy, slack.clip(None, 0), slack.clip(0))
        if rng.random() < 0.5:
            scale_xy[0], offset[0] = -scale_xy[0], width - offset[0]

        warp = np.column_stack([np.diag(scale_xy), offset + (scale_xy - 1) / 2])
        source = example.image
        if scale < 0.6 and rng.random() < 0.5:
            source = cv2.blur(source, (3, 3))
        image = cv2.warpAffine(source, warp, (width, height), borderValue=GREY)
        mask = cv2.warpAffine(example.mask, warp, (width, height))

        people, visible = _move(example.people_xyxy, scale_xy, offset, tile_size)
        ignored, ignored_visible = _move(example.ignored_xyxy, scale_xy, offset, tile_size)
        sides = people[:, 2:] - people[:, :2]
        clear = (visible >= SMALLEST_VISIBLE_SHARE) & (sides.max(axis=1) >= SMALLEST_PERSON_PX)
        ignored = np.concatenate([ignored[ignored_visible > 0], people[~clear & (visible > 0)]])
        return Example(_degrade(rng, image), people[clear], ignored, mask)

    def _view(
        self, rng: np.random.Generator, example: Example, tile_size: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """Choose a magnification, and the point of the picture at the tile's centre."""
        size = np.array(example.image.shape[1::-1])
        if not len(example.people_xyxy) or rng.random() < self._style.whole_picture_odds:
            return float((tile_size / size).max() * rng.uniform(0.7, 1.5)), size * rng.random(2)
        heights = example.people_xyxy[:, 3] - example.people_xyxy[:, 1]
        odds = heights.clip(1, 60).astype(float) ** 2
        chosen = rng.choice(len(odds), p=odds / odds.sum())
        box = example.people_xyxy[chosen]
        centre = (box[:2] + box[2:]) / 2 + rng.uniform(-0.3, 0.3, 2) * heights[chosen]
        if rng.random() < 0.06 and heights[chosen] > 2 * (box[2] - box[0]):
            # A low camera close behind someone sees only their legs.
            wanted_px = tile_size[1] * rng.uniform(1.2, 2.0)
            centre[1] = box[3] - heights[chosen] * tile_size[1] / wanted_px * 0.4
        else:
            wanted_px = np.exp(
                rng.triangular(np.log(24), np.log(80), np.log(tile_size[1] * 1.3 + 80))
            )
        # Shrinking a portrait to a speck would leave mostly padding.
        smallest = 0.75 * float((tile_size / size).min())
        return float(np.clip(wanted_px / max(heights[chosen], 1), min(smallest, 3), 3)), centre


def _move(
    xyxy: Boxes, scale_xy: np.ndarray, offset: np.ndarray, tile_size: np.ndarray
) -> tuple[Boxes, np.ndarray]:
    """Return the boxes cut to the tile, and the share of each that remains."""
    corners = np.sort(xyxy.reshape(-1, 2, 2) * scale_xy + offset, axis=1)
    cut = corners.clip(0, tile_size)
    whole_area, cut_area = ((each[:, 1] - each[:, 0]).prod(axis=1) for each in (corners, cut))
    return cut.reshape(-1, 4).astype(np.float32), cut_area / whole_area.clip(1e-6)


def _degrade(rng: np.random.Generator, image: Image) -> Image:
    """Imitate cheap cameras: off colours, poor light, and blur from motion."""
    saturation = rng.uniform(0.4, 1.4)
    mixing = saturation * np.eye(3) + (1 - saturation) / 3
    gain = rng.uniform(0.25, 0.6) if rng.random() < 0.07 else rng.uniform(0.65, 1.3)
    mixing *= gain * rng.uniform(0.9, 1.1, (3, 1))
    image = cv2.transform(image, np.column_stack([mixing, np.full(3, rng.uniform(-15, 25))]))
    if rng.random() < 0.1:
        image = cv2.blur(image, (int(rng.choice([3, 5])), int(rng.choice([1, 3]))))
    return image
