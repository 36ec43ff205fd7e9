"""`wenmai predict`."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

import typer

from wenmai.cli import options
from wenmai.cli.streams import blocks_with_progress, json_line
from wenmai.text.files import display_name, replacing


def predict(
    model: options.ModelArgument,
    file: Annotated[
        str, typer.Argument(help="A table, JSON records, or a text a line; - for standard input.")
    ],
    out: Annotated[
        Path | None,
        typer.Option(
            help="Write here, whole or not at all: a .csv, .tsv or .xlsx table, or else JSON lines."
        ),
    ] = None,
    text: options.TextColumns = None,
    field: Annotated[str | None, typer.Option(help="The same as --text.")] = None,
    threshold: options.Threshold = None,
    protect: options.Protect = None,
    protect_file: options.ProtectFile = None,
    replace: options.Replace = None,
    replace_file: options.ReplaceFile = None,
    threads: options.Threads = None,
) -> None:
    """Print each row as a JSON line with the result in "prediction", or save the table with columns added."""
    from wenmai.data.inputs import TABLE_SUFFIXES, open_inputs
    from wenmai.workflows.predict import predicted_records, save_predictions

    opened = options.open_model(model, threads, threshold, protect, protect_file, replace, replace_file)
    wanted = [*(text or ()), *([field] if field else ())]
    with blocks_with_progress(file, prints=not out) as blocks:
        prose = opened.task not in ("classify", "match") and not text
        table = open_inputs(blocks, display_name(file), wanted, prose=prose)
        if table.kind == "lines" and not text:
            wanted = []
        if out and out.suffix.lower() in TABLE_SUFFIXES:
            save_predictions(opened, table, wanted, out)
            return
        with replacing(out) if out else nullcontext(sys.stdout.buffer) as output:
            for record in predicted_records(opened, table, wanted):
                output.write(json_line(record).encode())
