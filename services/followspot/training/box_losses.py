"""IoU and the losses built on it. Boxes are x1, y1, x2, y2 in the last dimension."""

import math
from typing import Literal

import torch
from torch import Tensor

BoxLoss = Literal["iou", "giou", "diou", "ciou", "iiou"]
TINY = 1e-9


def iou(first: Tensor, second: Tensor) -> Tensor:
    shared, union = _shared_and_union(first, second)
    return shared / union


def box_loss(kind: BoxLoss, predicted: Tensor, true: Tensor) -> Tensor:
    shared, union = _shared_and_union(predicted, true)
    loss = 1 - shared / union
    if kind == "iou":
        return loss
    hull = predicted[..., 2:].maximum(true[..., 2:]) - predicted[..., :2].minimum(true[..., :2])
    if kind == "giou":
        return loss + 1 - union / (hull.prod(-1) + TINY)

    diagonal_squared = hull.square().sum(-1) + TINY
    error = predicted - true
    diou = loss + ((error[..., :2] + error[..., 2:]) / 2).square().sum(-1) / diagonal_squared
    if kind == "diou":
        return diou
    if kind == "iiou":
        return diou + error[..., :2].square().sum(-1) / diagonal_squared
    shape = 4 / math.pi**2 * (_slope(true) - _slope(predicted)).square()
    return diou + (shape / (loss + shape + TINY)).detach() * shape


def _shared_and_union(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    sides = first[..., 2:].minimum(second[..., 2:]) - first[..., :2].maximum(second[..., :2])
    shared = _area(sides.clamp(min=0))
    return shared, _area(_sides(first)) + _area(_sides(second)) - shared + TINY


def _sides(xyxy: Tensor) -> Tensor:
    return xyxy[..., 2:] - xyxy[..., :2]


def _area(sides: Tensor) -> Tensor:
    return sides[..., 0] * sides[..., 1]


def _slope(xyxy: Tensor) -> Tensor:
    return torch.atan2(*_sides(xyxy).unbind(-1))
