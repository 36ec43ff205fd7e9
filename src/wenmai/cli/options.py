"""Options that several commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from wenmai.data.wordlists import read_protected, read_replacements
from wenmai.errors import InputError

if TYPE_CHECKING:
    from wenmai.tasks.correct.corrector import Corrector

MODEL_HELP = "A bundled model's name, a model folder, or a Hugging Face repository that holds one."

ModelArgument = Annotated[str, typer.Argument(help=MODEL_HELP, show_default=False)]
ModelOption = Annotated[str, typer.Option("--model", help=MODEL_HELP)]
Threads = Annotated[int | None, typer.Option(min=1, help="CPU threads to use. Default: all.")]
Threshold = Annotated[
    float | None, typer.Option(min=0, max=1, help="The least score that an edit needs. Default: the model's.")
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


def open_corrector(
    model: str,
    threads: int | None,
    threshold: float | None,
    protect: list[str] | None,
    protect_file: list[Path] | None,
    replace: list[str] | None,
    replace_file: list[Path] | None,
) -> "Corrector":
    from wenmai.tasks import load

    return load(model, threads=threads).with_options(
        threshold=threshold,
        protect=protected_words(protect, protect_file),
        replace=replacements(replace, replace_file),
    )
