"""Runs the person segmenter on LiteRT, which hands the whole graph to XNNPACK."""

from pathlib import Path

import cv2
import numpy as np
from ai_edge_litert.interpreter import Interpreter

from followspot.errors import ModelError
from followspot.runtime.native import native_stderr_muted
from followspot.vision.arrays import Image, Vector
from followspot.vision.scaling import fitted, resize

GREY = 114
MOST_STRETCH = 1.35
"""The model is trained on pictures stretched this much; beyond it, the rest is padding."""


class ENet:
    """A model from BGR pixels (0 to 255) to the probability of "person" in each cell."""

    def __init__(self, path: Path, threads: int) -> None:
        try:
            with native_stderr_muted():  # LiteRT announces XNNPACK, and has no switch for that
                self._interpreter = Interpreter(
                    model_content=path.read_bytes(), num_threads=threads
                )
                self._interpreter.allocate_tensors()
        except OSError as error:
            raise ModelError(f"{path}: {error.strerror}") from error
        except (ValueError, RuntimeError) as error:
            raise ModelError(f"{path}: is not a LiteRT model") from error
        given, taken = self._interpreter.get_input_details(), self._interpreter.get_output_details()
        shapes = [tensor["shape"].tolist() for tensor in given + taken]
        if [(len(shape), shape[-1:]) for shape in shapes] != [(4, [3]), (4, [1])]:
            raise ModelError(f"{path}: has shapes {shapes}, not 1xHxWx3 in and 1xhxwx1 out")
        self._input, self._output = given[0], taken[0]
        self._height, self._width = shapes[0][1:3]
        self.precision = np.dtype(self._input["dtype"]).name
        levels = np.arange(256, dtype=np.float32)
        scale, zero = self._input["quantization"]
        if scale:
            limits = np.iinfo(self.precision)
            levels = np.rint(levels / scale + zero).clip(limits.min, limits.max)
        self._levels = levels.astype(self.precision)

    def probabilities(self, image: Image) -> Vector:
        """Return a grid that spans `image`."""
        height, width = image.shape[:2]
        width, height = fitted(width, height, self._width, self._height)
        rows, columns = self._output["shape"][1:3]
        used_rows = min(max(round(height * MOST_STRETCH * rows / self._height), 1), rows)
        used_columns = min(max(round(width * MOST_STRETCH * columns / self._width), 1), columns)
        width, height = used_columns * self._width // columns, used_rows * self._height // rows
        padding = (0, self._height - height, 0, self._width - width)
        padded = cv2.copyMakeBorder(
            resize(image, width, height), *padding, cv2.BORDER_CONSTANT, value=(GREY,) * 3
        )
        self._interpreter.set_tensor(self._input["index"], cv2.LUT(padded, self._levels)[None])
        self._interpreter.invoke()
        cells = self._interpreter.get_tensor(self._output["index"])[0, :used_rows, :used_columns, 0]
        scale, zero = self._output["quantization"]
        probabilities: Vector = (cells.astype(np.float32) - zero) * (scale or 1)
        return probabilities
