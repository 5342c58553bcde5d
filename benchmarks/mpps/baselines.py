"""What the MPPS paper compares itself with."""

from itertools import pairwise

import torch
from torch import nn
from torch.nn import functional

from thermask.plume.networks.mpps.vit import WIDTH, Block


class Segmenter(nn.Module):
    """The two-block mask transformer (Strudel et al., 2021): features to each token's score.

    A learnt scale replaces the layer norm over classes, which with two classes leaves only a sign.
    """

    def __init__(self):
        super().__init__()
        self.entry, self.classes = nn.Linear(WIDTH, WIDTH), nn.Parameter(torch.randn(1, 2, WIDTH))
        self.decoder = nn.Sequential(Block(), Block(), nn.LayerNorm(WIDTH))
        self.for_patches, self.for_classes = (nn.Linear(WIDTH, WIDTH, bias=False) for _ in "ab")
        self.scale, self.bias = nn.Parameter(torch.tensor(8.0)), nn.Parameter(torch.tensor(-3.0))

    @classmethod
    def around(cls, mpps):
        """`mpps` with this as its decoder. With none of the modules, that is Segmenter itself."""
        mpps.head.classify = cls()
        return mpps

    def forward(self, grid):
        tokens = self.entry(grid.flatten(2).transpose(1, 2))
        tokens = self.decoder(torch.cat([tokens, self.classes.expand(len(grid), -1, -1)], 1))
        patches = functional.normalize(self.for_patches(tokens[:, :-2]), dim=-1)
        classes = functional.normalize(self.for_classes(tokens[:, -2:]), dim=-1)
        background, gas = (patches @ classes.transpose(1, 2)).unbind(-1)
        return (self.scale * (gas - background) + self.bias).view_as(grid[:, :1])


class Differenced(nn.Module):
    """A control: the base alone, with two of its colours showing what changed since two neighbours.

    It tells how much those frames hold, whether or not MAEE can draw on it.
    """

    def __init__(self, base):
        super().__init__()
        self.shared, self.infrared, self.head = base.shared, base.infrared, base.head

    def forward(self, pictures, planes, _photo, _twin, present, _flows):
        target, frames = pictures[:, :1], [min(n, pictures.shape[1] - 1) for n in range(3)]
        self.shared.shift_places()
        middle, low = self.shared(
            target + (8 * (target - pictures[:, frames])).tanh(), planes[:, 0]
        )
        return self.head(self.infrared(middle), low, None, present)


def _twice(inputs, outputs):
    layers = []
    for width in (inputs, outputs):
        layers += [
            nn.Conv2d(width, outputs, 3, 1, 1, bias=False),
            nn.BatchNorm2d(outputs),
            nn.ReLU(),
        ]
    return nn.Sequential(*layers)


class UNet(nn.Module):
    """Ronneberger et al., 2015, with batch norm and an eighth of the width, from random weights."""

    def __init__(self):
        super().__init__()
        widths = (8, 16, 32, 64, 128)
        self.downs = nn.ModuleList(_twice(a, b) for a, b in pairwise((1, *widths)))
        self.ups = nn.ModuleList(_twice(a + b, b) for a, b in pairwise(widths[::-1]))
        self.head = nn.Conv2d(widths[0], 1, 1)
        nn.init.constant_(self.head.bias, -3)
        self.to(memory_format=torch.channels_last)

    def forward(self, pictures, *_):
        features, levels = pictures[:, :1], []
        for down in self.downs:
            features = down(functional.max_pool2d(features, 2) if levels else features)
            levels.append(features)
        for up, level in zip(self.ups, levels[-2::-1], strict=True):
            features = up(torch.cat([functional.interpolate(features, scale_factor=2), level], 1))
        return self.head(features), features
