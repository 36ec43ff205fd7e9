"""The options of `wenmai train` and `wenmai.train`. Free of PyTorch, so a wrong one is refused at once."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from wenmai.errors import InputError
from wenmai.runtime.folder import describe


class Options(BaseModel):
    """What every task takes."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    out: Path
    dev: Path | None = None
    base: str | Path = "encoder-small"
    minutes: float | None = Field(None, gt=0)
    epochs: float | None = Field(None, gt=0)
    learning_rate: float = Field(2e-4, gt=0)
    batch_tokens: int = Field(1024, ge=16)
    dropout: float = Field(0, ge=0, lt=1)
    retain: float = Field(0, ge=0, lt=1)
    patience: int = Field(4, ge=1)
    seed: int = Field(0, ge=0, lt=2**31)
    device: Literal["auto", "cpu", "cuda"] = "auto"
    threads: int | None = Field(None, ge=1)
    resume: bool = False


class CorrectOptions(Options):
    base: str | Path = "corrector"
    arch: Literal["mlm", "mdcspell"] | None = None
    mask: float = Field(0.08, ge=0, le=0.5)
    simulate: float = Field(0.5, ge=0, le=1)
    rehearse: float | None = Field(None, ge=0, le=0.9)
    threshold: float | None = Field(None, ge=0, le=1)


def parse_options(task: str, options: Mapping[str, Any]) -> CorrectOptions:
    if task != "correct":
        raise InputError(f"There is no task {task!r} to train. The tasks are: correct.")
    try:
        return CorrectOptions.model_validate(
            {name: value for name, value in options.items() if value is not None}
        )
    except ValidationError as error:
        raise InputError(f"Option {describe(error)}.") from error
