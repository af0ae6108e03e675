"""ENet (Paszke et al.), slimmed, with only operations that XNNPACK runs in int8."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from followspot.training.layers import conv_norm

INPUT_SIZE = (256, 192)
STRIDE = 8


class Initial(nn.Module):
    """A strided convolution beside a pooled copy of the picture."""

    def __init__(self, outputs: int) -> None:
        super().__init__()
        self.conv = conv_norm(3, outputs - 3, 3, stride=2)

    def forward(self, image: Tensor) -> Tensor:
        features = self.conv(image)
        return torch.cat([features, functional.max_pool2d(image, 2).to(features.dtype)], dim=1)


class Bottleneck(nn.Module):
    """Narrow, convolve, widen, and add to the input."""

    def __init__(self, channels: int, *, dilation: int = 1, asymmetric: bool = False) -> None:
        super().__init__()
        inner = max(channels // 4, 16)
        middle = (
            [conv_norm(inner, inner, (5, 1), relu=False), conv_norm(inner, inner, (1, 5))]
            if asymmetric
            else [conv_norm(inner, inner, 3, dilation=dilation)]
        )
        widen = conv_norm(inner, channels, relu=False)
        nn.init.constant_(widen.get_parameter("1.weight"), 0.2)
        self.branch = nn.Sequential(conv_norm(channels, inner), *middle, widen)

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(features + self.branch(features))


class Downsample(nn.Module):
    """The bottleneck that halves the resolution. Its shortcut projects rather than pads."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        inner = max(outputs // 4, 16)
        self.shortcut = nn.Sequential(nn.MaxPool2d(2), conv_norm(inputs, outputs, relu=False))
        self.branch = nn.Sequential(
            conv_norm(inputs, inner, 2, stride=2),
            conv_norm(inner, inner, 3),
            conv_norm(inner, outputs, relu=False),
        )

    def forward(self, features: Tensor) -> Tensor:
        return functional.relu(self.shortcut(features) + self.branch(features))


class ENet(nn.Module):
    """Takes BGR from 0 to 255; gives the logit of "person" for each 8 by 8 cell."""

    def __init__(self) -> None:
        super().__init__()
        self.fine = nn.Sequential(
            Initial(16), Downsample(16, 32), Downsample(32, 64), Bottleneck(64), Bottleneck(64)
        )
        self.coarse = nn.Sequential(
            Downsample(64, 128),
            Bottleneck(128),
            Bottleneck(128, dilation=2),
            Bottleneck(128, asymmetric=True),
            Bottleneck(128, dilation=4),
            Bottleneck(128),
            Bottleneck(128, dilation=2),
            conv_norm(128, 64),
        )
        self.decoder = Bottleneck(64)
        self.classifier = nn.Conv2d(64, 1, 1)

    def features(self, image: Tensor) -> tuple[Tensor, Tensor]:
        """Return the maps at strides 8 and 16."""
        fine = self.fine((image - 128) / 64)
        coarse = self.coarse(fine)
        enlarged = functional.interpolate(coarse, scale_factor=2, mode="bilinear")
        return self.decoder(fine + enlarged), coarse

    def forward(self, image: Tensor) -> Tensor:
        logits: Tensor = self.classifier(self.features(image)[0])
        return logits
