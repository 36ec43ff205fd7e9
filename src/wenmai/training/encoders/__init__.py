"""Encoders turn tokens into vectors, for any task's head."""

from torch import Tensor, nn


class Encoder(nn.Module):
    """A row's states never depend on its padding. The states at padded places mean nothing."""

    width: int

    def forward(self, ids: Tensor, lengths: Tensor, segments: Tensor | None = None) -> Tensor:
        """[batch, length, width]. `segments` is 1 on the second text of a pair."""
        raise NotImplementedError
