"""The ultralytics package as its users run it. Takes MODEL SIZE CLIP; prints JSON."""

import json
import os
import sys
import tempfile
import time

os.environ |= {"YOLO_OFFLINE": "true", "YOLO_AUTOINSTALL": "false", "YOLO_VERBOSE": "false"}
os.environ |= {"YOLO_CONFIG_DIR": tempfile.mkdtemp(), "OMP_NUM_THREADS": "1"}
os.sched_setaffinity(0, [max(os.sched_getaffinity(0))])

import cv2
from ultralytics import YOLO


def main(path: str, size: str, clip: str) -> None:
    model, video, found, cpu_s = YOLO(path, "detect"), cv2.VideoCapture(clip), [], 0.0
    while (read := video.read())[0]:
        started_s = time.process_time()
        (result,) = model.track(
            read[1], persist=True, classes=[0], imgsz=int(size), tracker="bytetrack.yaml"
        )
        cpu_s += (time.process_time() - started_s) * bool(found)  # the first call loads the model
        found.append(
            [
                [*box, score]
                for box, score in zip(
                    result.boxes.xyxy.tolist(), result.boxes.conf.tolist(), strict=True
                )
            ]
        )
    print(json.dumps({"cpu_s": cpu_s, "found": found}))


if __name__ == "__main__":
    main(*sys.argv[1:])
