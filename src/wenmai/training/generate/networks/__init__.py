"""The architectures. Each reads sources once, and then writes from them."""

from typing import Any, NamedTuple

from torch import Tensor, nn


class Read(NamedTuple):
    states: Tensor  # [batch, places, width], with a source's windows end to end
    memory: list[Tensor]  # each [batch, ...]
    state: list[Tensor]  # each [batch, 1, ...]: that of an output with nothing in it


class Backbone(nn.Module):
    """`model` is its Transformers model, if it has one. A source and an output share `positions`."""

    model: Any
    width: int
    positions: int | None = None

    def embeddings(self) -> nn.Embedding:
        table: nn.Embedding = self.model.get_input_embeddings()
        return table

    def output_layer(self) -> nn.Linear:
        layer: nn.Linear = self.model.get_output_embeddings()
        return layer

    def read(self, vectors: Tensor, real: Tensor) -> Read:
        """From [batch, windows, length, embedding]. `real` is false at padding."""
        raise NotImplementedError

    def write(
        self, vectors: Tensor, memory: list[Tensor], state: list[Tensor]
    ) -> tuple[Tensor, list[Tensor]]:
        """From [batch, beams, tokens, embedding], to [batch, beams × tokens, width] and the new state."""
        raise NotImplementedError

    def logits(self, states: Tensor) -> Tensor:
        raise NotImplementedError
