"""Reduces YOLO's many boxes to one for each person."""

import cv2
import numpy as np

from followspot.detection.canvas import Sightings
from followspot.vision.boxes import iou, share_inside

SAME_PERSON_IOU = 0.5
VOTING_IOU = 0.65
MOST_PEOPLE = 300


def one_for_each_person(found: Sightings) -> Sightings:
    """Keep the best of each cluster, moved to the cluster's weighted mean, which jitters less."""
    rank = np.where(found.cut, found.scores / 100, found.scores)  # a whole box beats any part
    xywh = np.hstack([found.xyxy[:, :2], found.xyxy[:, 2:] - found.xyxy[:, :2]])
    order = cv2.dnn.NMSBoxes(xywh.tolist(), rank.tolist(), 0, SAME_PERSON_IOU)
    best = found[np.array(order[:MOST_PEOPLE], int)]
    votes = (iou(best.xyxy, found.xyxy) > VOTING_IOU) * rank**2 + 1e-30
    voted = Sightings(votes @ found.xyxy / votes.sum(axis=1, keepdims=True), best.scores, best.cut)
    part_of_another = (share_inside(voted.xyxy, voted.xyxy[~voted.cut]) > 0.6).any(axis=1)
    return voted[~(voted.cut & part_of_another)]
