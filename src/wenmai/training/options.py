"""The options that all tasks share. Free of PyTorch, so a wrong one is refused at once."""

from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator


class Options(BaseModel):
    """Each field is a keyword of `wenmai.train` and an option of `wenmai train`, with its help."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)
    closing_seconds: ClassVar[float] = 35  # kept back from --minutes, for exporting and saving

    out: Path = Field(description="The model folder to write. A model already there is moved aside.")
    dev: Path | None = Field(
        default=None, description="Pick the best weights on this file. Default: a part of FILES."
    )
    base: str | Path = Field(
        default="encoder-small", description="A bundled model, a folder or a Hub checkpoint to start from."
    )
    minutes: float | None = Field(
        default=None, gt=0, description="A budget that the schedule fits itself to."
    )
    resume: bool = Field(default=False, description="Go on with the interrupted run of this same command.")
    epochs: float | None = Field(default=None, gt=0, description="Passes over the data, at most.")
    steps: int | None = Field(default=None, ge=1, description="Optimiser steps, at most.")
    learning_rate: float = Field(default=2e-4, gt=0, description="The peak rate.")
    warmup_steps: int | None = Field(default=None, ge=1, description="The step at which the rate peaks.")
    decay_steps: int | None = Field(
        default=None, ge=1, description="The step by which the rate has fallen. Default: the last."
    )
    final_rate: float = Field(default=0, ge=0, description="The rate that it falls to.")
    weight_decay: float = Field(default=0.01, ge=0, description="AdamW's decay of the matrices.")
    adam_epsilon: float = Field(default=1e-7, gt=0, description="AdamW's epsilon.")
    batch_tokens: int = Field(default=1024, ge=16, description="Tokens in a batch.")
    batches_per_step: int | None = Field(
        default=None, ge=1, description="Batches in an optimiser step, in all. Default: one for each process."
    )
    dropout: float = Field(default=0, ge=0, lt=1, description="Dropout in the encoder.")
    adversarial: float = Field(
        default=0, ge=0, description="FGM: the size of the push on the embeddings. Doubles a step's time."
    )
    average: float = Field(
        default=0, ge=0, lt=1, description="Keep a moving average of the weights, with this decay a step."
    )
    retain: float = Field(
        default=0, ge=0, lt=1, description="The base's share in the saved weights, against forgetting."
    )
    evaluations: int = Field(default=8, ge=1, description="Times in a run that the dev set is scored.")
    patience: int = Field(default=4, ge=1, description="Stop after this many dev scores below the best.")
    seed: int = Field(default=0, ge=0, lt=2**31, description="Seeds the dev split, the noise and the order.")
    device: Literal["auto", "cpu", "cuda"] = Field(default="auto", description="Where to train.")
    fsdp: bool = Field(default=False, description="Under torchrun, shard the model among the processes.")
    threads: int | None = Field(default=None, ge=1, description="CPU threads to use. Default: all.")

    @model_validator(mode="after")
    def _decay_follows_warm_up(self) -> Self:
        if self.decay_steps and self.decay_steps <= (self.warmup_steps or self.decay_steps):
            raise ValueError("decay_steps needs a smaller warmup_steps")
        return self

    def with_defaults(self, **values: Any) -> Self:
        """These options, with `values` for those that are not yet set."""
        unset = {name: value for name, value in values.items() if name not in self.model_fields_set}
        return self.model_copy(update=unset)


class EncoderOptions(Options):
    """For the tasks that put a head on any Transformers encoder."""

    layers: int | None = Field(default=None, ge=1, description="Keep only the base's first layers.")
    freeze: int = Field(
        default=0, ge=0, description="Leave the embeddings and this many layers untrained, which is quicker."
    )
    layer_decay: float = Field(
        default=1, gt=0, le=1, description="Each layer's learning rate as a share of the one above it."
    )
