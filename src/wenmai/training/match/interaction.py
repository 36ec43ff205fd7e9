"""What the networks that read both texts at once have in common."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from wenmai.training.encoders.layers import real_places
from wenmai.training.encoders.vectors import Vectors


class Probabilities(nn.Module):
    """A network of logits as it is exported. One logit is a score, and several are classes."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(
        self,
        ids: Tensor,
        lengths: Tensor,
        segments: Tensor | None = None,
        other_ids: Tensor | None = None,
        other_lengths: Tensor | None = None,
    ) -> tuple[Tensor]:
        rest = [other_ids, other_lengths] if segments is None else [segments]
        logits = self.network(ids, lengths, *rest).float()
        return (logits.sigmoid() if logits.shape[1] == 1 else logits.softmax(1),)


class PairLoss(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, target: Tensor, **feeds: Tensor) -> Tensor:
        logits = self.network(**feeds).float()
        if logits.shape[1] == 1:
            return functional.binary_cross_entropy_with_logits(logits[:, 0], target)
        return functional.cross_entropy(logits, target)


def shared_tokens(ids: Tensor, others: Tensor, among: Tensor) -> Tensor:
    """1 where a token of `ids` is also at one of the places `among` of `others`, else 0.

    A network would need far more pairs than most users have to learn this for every token.
    """
    return ((ids[:, :, None] == others[:, None]) & among).float().amax(2, keepdim=True)


class MarkedVectors(nn.Module):
    """A text's token vectors, marked where the other text has the token too, and its real places."""

    def __init__(self, vectors: Vectors) -> None:
        super().__init__()
        self.vectors, self.width = vectors, vectors.width
        self.mark = nn.Parameter(torch.randn(vectors.width) / 2)

    def forward(
        self, ids: Tensor, lengths: Tensor, others: Tensor, other_lengths: Tensor
    ) -> tuple[Tensor, Tensor]:
        shared = shared_tokens(ids, others, real_places(others, other_lengths)[:, None])
        return self.vectors(ids, lengths) + (2 * shared - 1) * self.mark, real_places(ids, lengths)


def aligned(likeness: Tensor, others: Tensor, real: Tensor) -> Tensor:
    """For each token, the mean of the other text's states, weighted by [batch, length, other length]."""
    return likeness.masked_fill(~real[:, None], -1e4).softmax(2) @ others


def compared(first: Tensor, second: Tensor) -> Tensor:
    return torch.cat([first, second, (first - second).abs(), first * second], -1)
