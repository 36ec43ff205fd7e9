"""One vector for a row of states."""

from typing import Literal

import torch
from torch import Tensor

from wenmai.training.encoders.layers import real_places

Pooling = Literal["first", "last", "mean", "max"]


def pool(states: Tensor, lengths: Tensor, how: Pooling) -> Tensor:
    """[batch, length, width] to [batch, width]. Every row needs at least one token."""
    if how == "first":
        return states[:, 0]
    if how == "last":
        last = torch.arange(states.shape[1], device=states.device) == lengths[:, None] - 1
        return (states * last[..., None]).sum(1)
    real = real_places(states, lengths)[..., None]
    if how == "mean":
        return (states * real).sum(1) / lengths[:, None]
    return states.masked_fill(~real, -1e4).amax(1)
