"""Options that several commands share."""

import sys
from collections.abc import Callable
from inspect import Parameter, Signature
from typing import Annotated

import typer

from wenmai.errors import InputError

MODEL_HELP = "A bundled model's name, a model folder, or a Hugging Face repository that holds one."


def with_parameters(command: Callable[..., None], parameters: list[Parameter]) -> Callable[..., None]:
    """Typer reads both the signature and the annotations."""
    command.__signature__ = Signature([each.replace(kind=each.KEYWORD_ONLY) for each in parameters])  # type: ignore[attr-defined]
    command.__annotations__ = {each.name: each.annotation for each in parameters}
    return command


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
