"""Reduces YOLO's many boxes to one for each person."""

import cv2
import numpy as np

from followspot.detection.canvas import Sightings
from followspot.vision.boxes import iou, share_inside

SAME_PERSON_IOU = 0.45
VOTING_IOU = 0.65
NESTED_DOUBT = 0.4
MOST_PEOPLE = 300


def one_for_each_person(found: Sightings) -> Sightings:
    """Keep the best of each cluster, moved to the cluster's weighted mean, which jitters less."""
    rank = np.where(found.cut, found.scores / 100, found.scores)  # a whole box beats any part
    xywh = np.hstack([found.xyxy[:, :2], found.xyxy[:, 2:] - found.xyxy[:, :2]])
    order = cv2.dnn.NMSBoxes(xywh.tolist(), rank.tolist(), 0, SAME_PERSON_IOU)
    best = found[np.array(order[:MOST_PEOPLE], int)]
    votes = (iou(best.xyxy, found.xyxy) > VOTING_IOU) * rank**2 + 1e-30
    voted = Sightings(votes @ found.xyxy / votes.sum(axis=1, keepdims=True), best.scores, best.cut)
    inside = share_inside(voted.xyxy, voted.xyxy)
    part_of_another = (inside[:, ~voted.cut] > 0.6).any(axis=1)
    # A box that lies within a better one, or spans it, is often a limb or a pair (as in Soft-NMS).
    nested = np.tril(np.maximum(inside, inside.T), -1).max(axis=1, initial=0)
    scores = voted.scores * (1 - NESTED_DOUBT * np.clip((nested - 0.5) / 0.5, 0, 1))
    return Sightings(voted.xyxy, scores, voted.cut)[~(voted.cut & part_of_another)]
