"""Iterated dilated convolutions (Strubell et al., EMNLP 2017), with residual connections."""

from torch import Tensor, nn
from torch.nn import functional

from wenmai.training.encoders import Encoder
from wenmai.training.encoders.layers import Convolution, real_places

_DILATIONS = (1, 2, 4)
_ITERATIONS = 2  # of the one block: with the first layer, a token sees 15 on each side


class IdCnn(Encoder):
    def __init__(self, below: Encoder, size: int, *, dropout: float = 0) -> None:
        super().__init__()
        self.below, self.first, self.width = below, Convolution(below.width, size), size
        self.block = nn.ModuleList(Convolution(size, size, dilation=dilation) for dilation in _DILATIONS)
        self.norm, self.dropout = nn.LayerNorm(size), nn.Dropout(dropout)

    def forward(self, ids: Tensor, lengths: Tensor, segments: Tensor | None = None) -> Tensor:
        real = real_places(ids, lengths)
        states = self.first(self.below(ids, lengths, segments), real)  # [batch, length, size]
        for _ in range(_ITERATIONS):
            for convolution in self.block:
                states = states + functional.relu(convolution(self.norm(states), real))
            states = self.dropout(states)
        normalised: Tensor = self.norm(states)
        return normalised
