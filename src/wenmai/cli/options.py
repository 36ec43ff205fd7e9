"""Options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from wenmai.data.wordlists import read_protected, read_replacements
from wenmai.errors import InputError

MODEL_HELP = "A bundled model's name, a model folder, or a Hugging Face repository that holds one."

ModelArgument = Annotated[str, typer.Argument(help=MODEL_HELP, show_default=False)]
ModelOption = Annotated[str, typer.Option("--model", help=MODEL_HELP)]
Threads = Annotated[int | None, typer.Option(min=1, help="CPU threads to use. Default: all.")]
TextColumns = Annotated[
    list[str] | None,
    typer.Option("--text", metavar="COLUMN", help="The text's column, by name or number. Twice for pairs."),
]
LabelColumn = Annotated[
    str | None, typer.Option("--label", metavar="COLUMN", help="The label's column, by name or number.")
]
Threshold = Annotated[
    float | None,
    typer.Option(min=0, max=1, help="The least score of an edit or a match. Default: the model's."),
]
Protect = Annotated[
    list[str] | None, typer.Option(metavar="WORD", help="A word never to change. Repeatable.")
]
ProtectFile = Annotated[list[Path] | None, typer.Option(metavar="FILE", help="Such words, one a line.")]
Replace = Annotated[
    list[str] | None, typer.Option(metavar="WRONG=RIGHT", help="A replacement always to make. Repeatable.")
]
ReplaceFile = Annotated[
    list[Path] | None, typer.Option(metavar="FILE", help="Such replacements, one `wrong right` pair a line.")
]


def protected_words(words: list[str] | None, files: list[Path] | None) -> list[str]:
    return [*(word for file in files or () for word in read_protected(file)), *(words or ())]


def replacements(entries: list[str] | None, files: list[Path] | None) -> dict[str, str]:
    found: dict[str, str] = {}
    for file in files or ():
        found |= read_replacements(file)
    for entry in entries or ():
        wrong, equals, right = entry.partition("=")
        if not (wrong and equals):
            raise InputError(f"--replace takes WRONG=RIGHT, not {entry!r}. For a file, use --replace-file.")
        found[wrong] = right
    return found


def open_model(
    model: str,
    threads: int | None,
    threshold: float | None,
    protect: list[str] | None,
    protect_file: list[Path] | None,
    replace: list[str] | None,
    replace_file: list[Path] | None,
    *,
    task: str | None = None,
) -> Any:
    """A model of any task, or of `task`. Only a corrector takes word lists."""
    from wenmai.tasks import load, load_for

    opened = load_for(task, model, threads=threads) if task else load(model, threads=threads)
    if opened.task == "correct":
        return opened.with_options(
            threshold=threshold,
            protect=protected_words(protect, protect_file),
            replace=replacements(replace, replace_file),
        )
    if opened.task == "match":
        opened, threshold = opened.with_options(threshold=threshold), None
    if threshold is not None or protect or protect_file or replace or replace_file:
        raise InputError(
            f"--threshold, --protect and --replace are for correctors, and {opened.name} is a "
            f"{opened.task} model. Leave them out."
        )
    return opened
