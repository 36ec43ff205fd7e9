"""ESIM (Chen et al., ACL 2017): encode each text, align the two, and compose what differs."""

import torch
from torch import Tensor, nn

from wenmai.training.encoders.layers import BiLstm
from wenmai.training.encoders.pooling import pool
from wenmai.training.match.interaction import MarkedVectors, aligned, compared

_SIZE = 96


class Esim(nn.Module):
    def __init__(self, vectors: MarkedVectors, outputs: int, *, dropout: float) -> None:
        super().__init__()
        self.vectors, self.encode, self.compose = vectors, BiLstm(vectors.width, _SIZE), BiLstm(_SIZE, _SIZE)
        self.project = nn.Sequential(nn.Linear(8 * _SIZE, _SIZE), nn.ReLU(), nn.Dropout(dropout))
        self.decide = nn.Sequential(
            nn.Dropout(dropout), nn.Linear(8 * _SIZE, _SIZE), nn.Tanh(), nn.Linear(_SIZE, outputs)
        )

    def _summary(self, states: Tensor, facing: Tensor, lengths: Tensor) -> Tensor:
        composed = self.compose(self.project(compared(states, facing)), lengths)
        return torch.cat([pool(composed, lengths, "mean"), pool(composed, lengths, "max")], 1)

    def forward(self, ids: Tensor, lengths: Tensor, other_ids: Tensor, other_lengths: Tensor) -> Tensor:
        first, real = self.vectors(ids, lengths, other_ids, other_lengths)
        second, other_real = self.vectors(other_ids, other_lengths, ids, lengths)
        first, second = self.encode(first, lengths), self.encode(second, other_lengths)
        likeness = first @ second.transpose(1, 2)  # [batch, length, other length]
        summaries = [
            self._summary(first, aligned(likeness, second, other_real), lengths),
            self._summary(second, aligned(likeness.transpose(1, 2), first, real), other_lengths),
        ]
        logits: Tensor = self.decide(torch.cat(summaries, 1))
        return logits
