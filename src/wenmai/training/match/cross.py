"""A cross-encoder: a Transformer reads the two texts as one row."""

import torch
from torch import Tensor, nn

from wenmai.training.encoders.layers import real_places
from wenmai.training.encoders.pooling import pool
from wenmai.training.encoders.transformer import Transformer
from wenmai.training.match.interaction import compared, shared_tokens


class CrossEncoder(nn.Module):
    """It decides from the class token and from the mean of each text, as few bases have learnt pairs."""

    def __init__(self, encoder: Transformer, outputs: int) -> None:
        super().__init__()
        table = encoder.base.get_input_embeddings().weight
        self.encoder, self.mark = encoder, nn.Linear(1, table.shape[1], bias=False)
        self.head = nn.Linear(5 * encoder.width, outputs)
        nn.init.normal_(self.mark.weight, std=0.2 * float(table.detach().std()))
        nn.init.normal_(self.head.weight, std=0.002)
        self.mark.rate_factor = 5  # type: ignore[assignment]

    def forward(self, ids: Tensor, lengths: Tensor, segments: Tensor) -> Tensor:
        real = real_places(ids, lengths)
        facing = (segments[:, :, None] != segments[:, None]) & real[:, None]
        states = self.encoder(ids, lengths, segments, self.mark(2 * shared_tokens(ids, ids, facing) - 1))
        sides = [(real & (segments == side)).float()[..., None] for side in (0, 1)]
        first, second = ((states * side).sum(1) / side.sum(1).clamp(min=1) for side in sides)
        summary = pool(states, lengths, self.encoder.class_token)
        logits: Tensor = self.head(torch.cat([summary, compared(first, second)], 1))
        return logits
