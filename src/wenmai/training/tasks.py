"""The tasks that can be trained. Free of PyTorch until a run starts."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from pydantic import ValidationError

from wenmai.errors import InputError, needs_extra
from wenmai.runtime.folder import describe
from wenmai.text.files import StrPath
from wenmai.training.options import Options

# Each task's package also has run.train(files, options).
OPTIONS = {
    "classify": "wenmai.training.classify.options:ClassifyOptions",
    "correct": "wenmai.training.correct.options:CorrectOptions",
    "tag": "wenmai.training.tag.options:TagOptions",
    "match": "wenmai.training.match.options:MatchOptions",
}


def options_of(task: str) -> type[Options]:
    if task not in OPTIONS:
        raise InputError(f"There is no task {task!r} to train. The tasks are: {', '.join(OPTIONS)}.")
    kind: type[Options] = resolve_name(OPTIONS[task])
    return kind


def parse_options(task: str, given: Mapping[str, Any]) -> Options:
    try:
        return options_of(task).model_validate({name: v for name, v in given.items() if v is not None})
    except ValidationError as error:
        raise InputError(f"Option {describe(error)}.") from error


def run_task(task: str, files: Sequence[StrPath], given: Mapping[str, Any]) -> Path:
    """Train, and return the model's folder."""
    options = parse_options(task, given)
    with needs_extra("train"):
        train = resolve_name(f"wenmai.training.{task}.run:train")
    train(files, options)
    return options.out
