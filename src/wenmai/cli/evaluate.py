"""`wenmai evaluate`."""

import csv
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from wenmai.cli import options
from wenmai.cli.streams import json_line
from wenmai.data.columns import Columns
from wenmai.errors import InputError
from wenmai.text.cells import inert
from wenmai.workflows.evaluation import evaluate_file


def evaluate(
    model: options.ModelArgument,
    file: Annotated[str, typer.Argument(help="A labelled file, in any form that training reads.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the scores as JSON.")] = False,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print the scores as CSV.")] = False,
    errors: Annotated[
        Path | None, typer.Option(metavar="PAGE.html", help="Write a page of the model's mistakes.")
    ] = None,
    corpus: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="For a matcher: an FAQ to look FILE's questions up in."),
    ] = None,
    text: options.TextColumns = None,
    label: options.LabelColumn = None,
    threshold: options.Threshold = None,
    protect: options.Protect = None,
    protect_file: options.ProtectFile = None,
    replace: options.Replace = None,
    replace_file: options.ReplaceFile = None,
    beams: options.Beams = None,
    length_penalty: options.LengthPenalty = None,
    temperature: options.Temperature = None,
    top_k: options.TopK = None,
    top_p: options.TopP = None,
    seed: options.Seed = None,
    max_tokens: options.MaxTokens = None,
    threads: options.Threads = None,
) -> None:
    """Score a model on a labelled file."""
    if as_json and as_csv:
        raise InputError("Give --json or --csv, not both.")
    opened = options.open_model(
        model,
        threads,
        threshold,
        protect,
        protect_file,
        replace,
        replace_file,
        beams=beams,
        length_penalty=length_penalty,
        temperature=temperature,
        top_k=top_k,
        top_p=top_p,
        seed=seed,
        max_tokens=max_tokens,
    )
    scores = evaluate_file(opened, file, Columns.given(text, label), errors=errors, corpus=corpus)
    if as_csv:
        rows = ([inert(cell) if isinstance(cell, str) else cell for cell in row] for row in scores.rows())
        csv.writer(sys.stdout, lineterminator="\n").writerows(rows)
    else:
        print(json_line(asdict(scores)) if as_json else scores.table(), end="")
