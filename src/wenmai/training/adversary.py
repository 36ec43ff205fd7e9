"""Adversarial training by the fast gradient method (Miyato et al., ICLR 2017)."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn

from wenmai.errors import InputError
from wenmai.training.sharding import whole


@contextmanager
def pushed_embeddings(network: nn.Module, size: float) -> Iterator[None]:
    """Meanwhile, the largest embedding table is moved by `size` in the direction that raises the loss."""
    tables = [layer.weight for layer in network.modules() if isinstance(layer, nn.Embedding)]
    trained = [(table, table.grad) for table in tables if table.grad is not None]
    if not trained:
        raise InputError(
            "--adversarial moves the embeddings, and these are frozen. Leave out one of the two."
        )
    table, gradient = max(trained, key=lambda pair: pair[0].numel())
    kept = table.detach().clone()
    with torch.no_grad():
        table.add_(gradient, alpha=size / max(float(whole(gradient.norm())), 1e-12))
    try:
        yield
    finally:
        table.detach().copy_(kept)
