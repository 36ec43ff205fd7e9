"""An encoder-decoder Transformer from scratch, laid out as T5 is: norms first, and relative positions."""

from torch import Tensor
from transformers import T5Config, T5ForConditionalGeneration

from wenmai.training.encoders.vectors import Vectors
from wenmai.training.generate.networks.t5 import T5

_LAYERS, _HEAD_SIZE = 2, 64


def new_transformer(vectors: Tensor, *, layers: int | None, dropout: float) -> T5:
    """Only its embeddings, `vectors`, have learnt anything."""
    size, width = vectors.shape
    config = T5Config(
        vocab_size=size,
        d_model=width,
        d_kv=min(width, _HEAD_SIZE),
        num_heads=max(width // _HEAD_SIZE, 1),
        d_ff=4 * width,
        num_layers=layers or _LAYERS,
        dropout_rate=dropout,
    )
    model = T5ForConditionalGeneration(config)
    model.get_input_embeddings().weight.data.copy_(Vectors(vectors).table.weight)
    return T5(model)
