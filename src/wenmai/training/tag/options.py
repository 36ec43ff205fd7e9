"""The options of `wenmai train tag`."""

from typing import Literal

from pydantic import Field

from wenmai.training.options import EncoderOptions


class TagOptions(EncoderOptions):
    """Train a tagger on BIO or BMES columns, JSON records with spans, or CoNLL-U."""

    arch: Literal["transformer", "bilstm", "idcnn"] = Field(
        default="transformer", description="The encoder. bilstm and idcnn start from the base's embeddings."
    )
    head: Literal["crf", "softmax", "span"] | None = Field(
        default=None, description="Default: span, or crf where the spans cover the text, as words do."
    )
    lstm: int = Field(
        default=0, ge=0, le=4096, description="Put a BiLSTM of this size a direction on the encoder."
    )
    crf_rate: float = Field(default=30, gt=0, description="Multiplies the learning rate of the CRF.")
    window: int = Field(default=128, ge=16, description="The most tokens that the encoder reads at once.")
    mask: float = Field(default=0.1, ge=0, le=0.5, description="The share of tokens hidden in training.")
    swap: float = Field(
        default=0.15,
        ge=0,
        le=1,
        description="The share of entities swapped in training for others of their type.",
    )
    group: str | None = Field(
        default=None,
        description="A field, such as a patient's id, whose records stay on one side of the dev split.",
    )
