"""`wenmai train` and `wenmai export`. The defaults live in wenmai.training.options."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import wenmai

Out = Annotated[Path, Option(help="The model folder to write. A model already there is moved aside.")]


def train(
    context: typer.Context,
    task: Annotated[str, Argument(help="correct")],
    files: Annotated[list[Path], Argument(help="Pairs of sentences (TSV, CSV, JSON), clean text, or both.")],
    out: Out,
    dev: Annotated[
        Path | None, Option(help="Pick the best weights on this file. Default: a tenth of FILES.")
    ] = None,
    arch: Annotated[str | None, Option(help="mlm or mdcspell. Default: the base's, or mlm.")] = None,
    base: Annotated[
        str | None, Option(help="A bundled model, a folder or a Hub checkpoint. Default: corrector.")
    ] = None,
    minutes: Annotated[float | None, Option(help="A budget that the schedule fits itself to.")] = None,
    resume: Annotated[
        bool, Option("--resume", help="Go on with the interrupted run of this same command.")
    ] = False,
    epochs: Annotated[float | None, Option(help="Passes over the data, at most.")] = None,
    learning_rate: Annotated[float | None, Option(help="The peak rate.")] = None,
    batch_tokens: Annotated[int | None, Option(help="Tokens in a batch.")] = None,
    dropout: Annotated[float | None, Option(help="Dropout in the encoder.")] = None,
    retain: Annotated[
        float | None, Option(help="The base's share in the saved weights, against forgetting.")
    ] = None,
    patience: Annotated[int | None, Option(help="Stop after this many dev scores below the best.")] = None,
    mask: Annotated[float | None, Option(help="The share of correct characters to mask.")] = None,
    simulate: Annotated[
        float | None, Option(help="The share of pairs also used with simulated errors.")
    ] = None,
    rehearse: Annotated[float | None, Option(help="The share of general text, against forgetting.")] = None,
    threshold: Annotated[
        float | None, Option(help="The model's default threshold. Default: the base's.")
    ] = None,
    seed: Annotated[int | None, Option(help="Seeds the dev split, the errors and the order.")] = None,
    device: Annotated[str | None, Option(help="auto, cpu or cuda.")] = None,
    threads: Annotated[int | None, Option(help="CPU threads to use. Default: all.")] = None,
) -> None:
    """Train a model on your own text."""
    wenmai.train(**context.params)


def export(
    checkpoint: Annotated[str, Argument(help="A folder or Hub name of a BERT masked-LM checkpoint.")],
    out: Out,
) -> None:
    """Make a corrector from a Transformers checkpoint, with no training."""
    wenmai.export(checkpoint, out=out)
