"""Names for the arrays that pass between the stages."""

from typing import Any, Literal, TypeAlias

from numpy.typing import NDArray

Image: TypeAlias = NDArray[Any]
"""Bytes: height by width by 3 in BGR order, or height by width for a mask."""

Boxes: TypeAlias = NDArray[Any]
"""Floats: one row of x1, y1, x2, y2 for each box."""

Levels: TypeAlias = Literal["bgr255", "rgb255", "rgb1", "signed", "imagenet"]
"""The order and range of colours that a model takes."""

Vector: TypeAlias = NDArray[Any]
"""Any other array of numbers."""
