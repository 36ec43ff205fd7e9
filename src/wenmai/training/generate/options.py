"""The options of `wenmai train generate`."""

from typing import Literal

from pydantic import Field

from wenmai.training.options import EncoderOptions

Architecture = Literal["unilm", "gpt2", "t5", "transformer", "lstm"]


class GenerateOptions(EncoderOptions):
    """Train a model that writes titles or rewrites text, on a table of sources and targets."""

    arch: Architecture | None = Field(
        default=None,
        description="Default: the base's kind. transformer and lstm take only its embeddings.",
    )
    text: str | None = Field(default=None, description="The column of sources, by name or number.")
    label: str | None = Field(default=None, description="The column of targets, by name or number.")
    pointer: bool = Field(default=True, description="Let the model copy from the source.")
    window: int = Field(
        default=512, ge=16, le=4096, description="The most tokens of a source that are read together."
    )
    rewrite: bool | None = Field(
        default=None,
        description="Take a long text in parts. Default: if the targets are like their sources.",
    )
    beams: int = Field(default=4, ge=1, le=32, description="The model's own beam width. 1 is greedy.")
