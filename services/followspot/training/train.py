"""Puts a training run together."""

from pathlib import Path
from typing import Literal

import cv2
import numpy as np
import torch
from safetensors.torch import load_file

from followspot.training.batches import Batches
from followspot.training.box_losses import BoxLoss
from followspot.training.crops import UPRIGHT, Cropper
from followspot.training.dataset import Example, load_coco
from followspot.training.enet import ENet
from followspot.training.loop import Objective, fit
from followspot.training.objectives import DetectorObjective, SegmenterObjective
from followspot.training.renders import render_example
from followspot.training.teacher import Teacher
from followspot.training.yolo import Yolo

ModelKind = Literal["segmenter", "detector"]
RENDER_SHARE = 0.03


def train(
    kind: ModelKind,
    labels: Path,
    folder: Path,
    *,
    steps: int,
    teacher: Path | None = None,
    start_from: Path | None = None,
    box_loss: BoxLoss = "iiou",
    seed: int = 0,
    threads: int = 1,
    workers: int = 0,
) -> None:
    torch.manual_seed(seed)
    torch.set_num_threads(threads)
    cv2.setNumThreads(1)
    objective: Objective = (
        DetectorObjective(Yolo(pretrained=start_from is None), box_loss)
        if kind == "detector"
        else SegmenterObjective(ENet())
    )
    if start_from:
        objective.model.load_state_dict(load_file(start_from))
    examples = load_coco(labels)
    weights = [_weight(example) for example in examples]
    rng = np.random.default_rng(seed)
    renders = [render_example(rng) for _ in range(len(examples) // 10)]
    examples += renders
    weights += [10 * RENDER_SHARE] * len(renders)
    cropper = Cropper(examples, weights, objective.style)
    batches = Batches(cropper, objective.shapes, Teacher(teacher) if teacher else None, seed)
    fit(objective, batches, steps, folder, workers)


def _weight(example: Example) -> float:
    width, height = (example.people_xyxy[:, 2:] - example.people_xyxy[:, :2]).T
    upright = np.count_nonzero((height > UPRIGHT * width) & (height > 40))
    return 0.7 + 0.3 * min(int(upright), 4)
