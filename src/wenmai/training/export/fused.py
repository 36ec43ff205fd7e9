"""Twins of Transformers' blocks that trace to ONNX Runtime's fused operators, under the same weight names."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.onnx.ops import symbolic
from transformers.models.bert.modeling_bert import BertSelfAttention


class FusedSelfAttention(nn.Module):
    def __init__(self, attention: BertSelfAttention) -> None:
        super().__init__()
        self.query, self.key, self.value = attention.query, attention.key, attention.value
        self.heads = attention.num_attention_heads

    def forward(self, states: Tensor, attention_mask: Tensor, **_: Any) -> tuple[Tensor, None]:
        mask = attention_mask.expand(-1, -1, states.shape[1], -1)  # from [batch, 1, 1, length]
        attended = symbolic(
            "Attention",
            [self.query(states), self.key(states), self.value(states), mask],
            {"q_num_heads": self.heads, "kv_num_heads": self.heads},
            dtype=torch.float32,
            shape=states.shape,
        )
        return attended, None


FUSED: dict[type[nn.Module], Callable[[Any], nn.Module]] = {BertSelfAttention: FusedSelfAttention}
