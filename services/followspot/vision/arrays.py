"""Names for the arrays that pass between the stages."""

from typing import Any, TypeAlias

from numpy.typing import NDArray

Image: TypeAlias = NDArray[Any]
"""Bytes: height by width by 3 in BGR order, or height by width for a mask."""

Boxes: TypeAlias = NDArray[Any]
"""Floats: one row of x1, y1, x2, y2 for each box."""

Vector: TypeAlias = NDArray[Any]
"""Any other array of numbers."""
