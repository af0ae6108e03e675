"""The detector's first layer, rearranged for export without changing what it computes.

ONNX Runtime's fast int8 convolution needs a multiple of four input channels. With three, this one
layer took a quarter of the model's time. Reading four pixels as one of twelve channels is free.
"""

import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_weights

from followspot.errors import ModelError
from followspot.training.yolo import MEAN, SPREAD, Yolo


class WideStem(nn.Module):
    """Takes bytes as 1 x height x width x 3. Each step of its kernel makes two output pixels."""

    def __init__(self, model: Yolo) -> None:
        super().__init__()
        conv, norm, self.rest = model.stem
        statistics = (norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias)
        weight, bias = fuse_conv_bn_weights(conv.weight, None, *statistics)  # type: ignore[arg-type]
        wide = torch.zeros(
            2, len(weight), 3, 3, 8
        )  # output pixel, filter, colour, row, input pixel
        wide[0, ..., 3:6] = wide[1, ..., 5:8] = weight
        grouped = wide.reshape(-1, 3, 3, 2, 4).permute(0, 4, 1, 2, 3).reshape(-1, 12, 3, 2)
        self.weight, self.bias = nn.Parameter(grouped), nn.Parameter(bias.repeat(2))

    def forward(self, image: Tensor) -> Tensor:
        height, width = image.shape[1:3]
        groups = image.reshape(1, height, width // 4, 12).permute(0, 3, 1, 2)
        padded = functional.pad((groups.float() - MEAN) / SPREAD, (1, 0, 1, 0))
        pairs = functional.conv2d(padded, self.weight, self.bias, stride=(2, 1)).relu()
        pixels = pairs.permute(0, 2, 3, 1).reshape(1, height // 2, width // 2, -1)
        features: Tensor = self.rest(pixels.permute(0, 3, 1, 2))
        return features


def normalised_input(graph: onnx.GraphProto) -> str:
    return next(node for node in graph.node if node.op_type == "Conv").input[0]


def drop_normalisation(graph: onnx.GraphProto) -> None:
    """The input was quantised with MEAN as its zero and SPREAD as its unit, so it is the bytes."""
    maker = {node.output[0]: node for node in graph.node}
    dequantise = maker[normalised_input(graph)]
    for expected in ("QuantizeLinear", "Div", "Sub", "Cast"):
        node = maker[dequantise.input[0]]
        if node.op_type != expected:
            raise ModelError(f"the exported graph has {node.op_type} where {expected} should be")
        dequantise.input[0] = node.input[0]
        graph.node.remove(node)
