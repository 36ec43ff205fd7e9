"""The convolutions of TextCNN (Kim, EMNLP 2014): filters of several widths, side by side."""

import torch
from torch import Tensor, nn

from wenmai.training.encoders import Encoder
from wenmai.training.encoders.layers import Convolution, real_places

_KERNELS = (2, 3, 4)


class TextCnn(Encoder):
    def __init__(self, below: Encoder, filters: int) -> None:
        super().__init__()
        self.below, self.width = below, filters * len(_KERNELS)
        self.convolutions = nn.ModuleList(Convolution(below.width, filters, kernel) for kernel in _KERNELS)

    def forward(self, ids: Tensor, lengths: Tensor, segments: Tensor | None = None) -> Tensor:
        states, real = self.below(ids, lengths, segments), real_places(ids, lengths)
        return torch.cat([convolution(states, real) for convolution in self.convolutions], -1).relu()
