"""`wenmai dedupe`."""

import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from wenmai.cli import options
from wenmai.cli.search import TableArgument, TextColumn, hit_line
from wenmai.cli.streams import json_line, track
from wenmai.text.terminal import printable, without_controls


def dedupe(
    model: options.ModelArgument,
    file: TableArgument,
    threshold: Annotated[
        float | None,
        typer.Option(
            help="The least cosine of a duplicate. 1 finds only equal texts. Default: 0.95 or more."
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(help="Write the rows that are kept here: .csv, .tsv, .xlsx, .jsonl or .txt."),
    ] = None,
    text: TextColumn = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print a JSON line for each group.")] = False,
    threads: options.Threads = None,
) -> None:
    """List the groups of rows that say nearly the same. The file is not changed."""
    from wenmai.workflows.search.dedupe import duplicates
    from wenmai.workflows.search.entries import Entries
    from wenmai.workflows.search.models import open_embedder

    embedder, entries = open_embedder(model, threads), Entries(file, text)
    groups = duplicates(embedder, entries, threshold=threshold, out=out, threads=threads, track=track)
    for group in groups:
        if as_json:
            print(without_controls(json_line(asdict(group))), end="")
        else:
            print(f"{f'row {group.kept.row}':22}{printable(group.kept.text)}")
            print("".join(map(hit_line, group.duplicates)))
    count = sum(len(group.duplicates) for group in groups)
    print(f"Rows: {len(entries.rows):,}. Duplicates: {count:,}. Groups: {len(groups):,}.", file=sys.stderr)
