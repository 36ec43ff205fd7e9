"""Options that several commands share."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from wenmai.data.wordlists import read_protected, read_replacements
from wenmai.errors import InputError

MODEL_HELP = "A bundled model's name, a model folder, or a Hugging Face repository that holds one."


def legible(texts: list[str] | None) -> list[str] | None:
    """Python keeps the bytes of an argument that it can't decode, and they would then match nothing."""
    if any("\udc80" <= character <= "\udcff" for text in texts or () for character in text):
        raise InputError(
            f"An argument is not in {sys.getfilesystemencoding()}, as the locale says. "
            "Set LANG to match the terminal, or give the text in a file."
        )
    return texts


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
    list[str] | None,
    typer.Option(metavar="WORD", callback=legible, help="A word never to change. Repeatable."),
]
ProtectFile = Annotated[list[Path] | None, typer.Option(metavar="FILE", help="Such words, one a line.")]
Replace = Annotated[
    list[str] | None,
    typer.Option(metavar="WRONG=RIGHT", callback=legible, help="A replacement always to make. Repeatable."),
]
ReplaceFile = Annotated[
    list[Path] | None, typer.Option(metavar="FILE", help="Such replacements, one `wrong right` pair a line.")
]

Beams = Annotated[
    int | None, typer.Option(help="For a generator: outputs that the search keeps. 1 is greedy.")
]
LengthPenalty = Annotated[float | None, typer.Option(help="Higher favours longer outputs.")]
Temperature = Annotated[float | None, typer.Option(help="Sample, at this temperature.")]
TopK = Annotated[int | None, typer.Option(help="Sample from this many likeliest tokens.")]
TopP = Annotated[
    float | None, typer.Option(help="Sample from the likeliest tokens that hold this probability.")
]
Seed = Annotated[int | None, typer.Option(help="With the text, decides what is sampled.")]
MaxTokens = Annotated[int | None, typer.Option(help="Stop an output at this many tokens.")]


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


def model_settings(
    opened: Any,
    threshold: float | None,
    protect: list[str] | None,
    protect_file: list[Path] | None,
    replace: list[str] | None,
    replace_file: list[Path] | None,
    **decoding: Any,
) -> dict[str, Any]:
    """The keywords for the model's `with_options`. Only a corrector takes word lists."""
    given = {name: value for name, value in decoding.items() if value is not None}
    if given and opened.task != "generate":
        option = "--" + next(iter(given)).replace("_", "-")
        raise InputError(
            f"{option} is for generators, and {opened.name} is a {opened.task} model. Leave it out."
        )
    if opened.task == "correct":
        return {
            "threshold": threshold,
            "protect": protected_words(protect, protect_file),
            "replace": replacements(replace, replace_file),
        }
    if (
        (threshold is not None and opened.task != "match")
        or protect
        or protect_file
        or replace
        or replace_file
    ):
        raise InputError(
            f"--threshold, --protect and --replace are for correctors, and {opened.name} is a "
            f"{opened.task} model. Leave them out."
        )
    return given if threshold is None else {"threshold": threshold}


def adjusted(opened: Any, settings: dict[str, Any]) -> Any:
    return opened.with_options(**settings) if settings else opened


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
    **decoding: Any,
) -> Any:
    """A model of any task, or of `task`."""
    from wenmai.tasks import load, load_for

    opened = load_for(task, model, threads=threads) if task else load(model, threads=threads)
    lists = protect, protect_file, replace, replace_file
    return adjusted(opened, model_settings(opened, threshold, *lists, **decoding))
