"""The functions that `import wenmai` offers. Each imports what it needs, so that importing is quick."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from wenmai.errors import needs_extra
from wenmai.tasks import load
from wenmai.tasks.correct.results import Correction
from wenmai.text.files import StrPath

if TYPE_CHECKING:
    from wenmai.tasks.correct.corrector import Corrector
    from wenmai.tasks.correct.metrics import Scores


@cache
def bundled_corrector() -> "Corrector":
    return load("corrector")


def correct(
    text: str,
    *,
    threshold: float | None = None,
    protect: Iterable[str] | Path = (),
    replace: Mapping[str, str] | Path | None = None,
) -> Correction:
    """Correct one text of any length with the bundled model.

    An edit needs a score of `threshold`. Words in `protect` never change, and those in `replace` always do.
    A `Path` in the place of either is read as a word-list file.
    """
    corrector = bundled_corrector().with_options(threshold=threshold, protect=protect, replace=replace)
    return corrector.predict([text])[0]


def evaluate(model: "StrPath | Corrector", file: StrPath) -> "Scores":
    """Score a model, or the model of that name, on a labelled file."""
    from wenmai.data.pairs import read_pairs

    pairs = read_pairs(file)
    return (load(model) if isinstance(model, str | os.PathLike) else model).evaluate(pairs)


def train(task: str, files: StrPath | Sequence[StrPath], **options: Any) -> "Corrector":
    """Train a model and return it. The keywords are the options of `wenmai train`; `out` is required."""
    from wenmai.training.options import parse_options

    parsed = parse_options(task, options)
    with needs_extra("train"):
        from wenmai.training.correct.run import train_corrector

    train_corrector([files] if isinstance(files, str | os.PathLike) else files, parsed)
    return load(parsed.out)


def export(checkpoint: StrPath, *, out: StrPath) -> "Corrector":
    """Make a corrector from a Transformers checkpoint in BERT masked-LM form, with no training."""
    with needs_extra("train"):
        from wenmai.training.correct.run import export_corrector

    export_corrector(checkpoint, Path(out))
    return load(Path(out))
