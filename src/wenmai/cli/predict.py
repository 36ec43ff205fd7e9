"""`wenmai predict`."""

import sys
from contextlib import nullcontext
from dataclasses import asdict
from itertools import tee
from pathlib import Path
from typing import Annotated

import typer

from wenmai.cli import options
from wenmai.cli.streams import json_line, read_with_progress
from wenmai.data.inputs import read_inputs
from wenmai.text.files import display_name, replacing, split_lines


def predict(
    model: options.ModelArgument,
    file: Annotated[str, typer.Argument(help="JSON records, or a text a line; - for standard input.")],
    out: Annotated[Path | None, typer.Option(help="Write here, whole or not at all. Default: print.")] = None,
    field: Annotated[str | None, typer.Option(help="The field of a record that holds its text.")] = None,
    threshold: options.Threshold = None,
    protect: options.Protect = None,
    protect_file: options.ProtectFile = None,
    replace: options.Replace = None,
    replace_file: options.ReplaceFile = None,
    threads: options.Threads = None,
) -> None:
    """Write each record as a JSON line, with the model's result added as "prediction"."""
    corrector = options.open_model(model, threads, threshold, protect, protect_file, replace, replace_file)
    name = display_name(file)
    with (
        read_with_progress(file, prints=not out) as pieces,
        replacing(out) if out else nullcontext(sys.stdout.buffer) as output,
    ):
        ahead, inputs = tee(read_inputs(split_lines(pieces, name), name, field=field, reserved="prediction"))
        for result, (_, record) in zip(corrector.stream(text for text, _ in ahead), inputs, strict=True):
            output.write(json_line({**record, "prediction": asdict(result)}).encode())
