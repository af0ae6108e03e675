#!/bin/sh
# Trains the detector with IoU, DIoU and IIoU for the same short budget, and measures each on val.
# Usage: benchmarks/box_losses.sh FOLDER_WITH_train.json_AND_val.json [STEPS]
set -eu
followspot=.venv-training/bin/followspot
for loss in iou diou iiou; do
    run=runs/box-loss-$loss
    $followspot train detector "$1" --afresh --box-loss $loss --steps "${2:-800}" --folder $run
    $followspot export detector $run/weights.safetensors "$1" --folder $run
    echo "$loss $($followspot eval "$1" --detector $run/detector.onnx --json)"
done
