"""Reading with a progress bar, and writing JSON lines."""

import json
import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from wenmai.text.files import STDIN, decode_blocks, display_name, read_blocks


def json_line(value: object) -> str:
    # Half a surrogate pair has no UTF-8 form; its backslash escape is also its JSON escape.
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode() + "\n"


@contextmanager
def blocks_with_progress(path: str, *, prints: bool = True) -> Iterator[Iterator[bytes]]:
    """A file's bytes in blocks. A terminal shows a bar, unless it is busy with the input or the results."""
    if not sys.stderr.isatty() or (prints and sys.stdout.isatty()) or (path == STDIN and sys.stdin.isatty()):
        yield read_blocks(path)
        return
    from rich.console import Console
    from rich.progress import DownloadColumn, Progress

    size = (
        os.fstat(sys.stdin.fileno()).st_size
        if path == STDIN
        else Path(path).is_file() and Path(path).stat().st_size
    )
    columns = [*Progress.get_default_columns(), DownloadColumn()]
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task("Reading", total=size or None)

        def counted() -> Iterator[bytes]:
            for block in read_blocks(path):
                yield block
                progress.advance(task, len(block))

        yield counted()


@contextmanager
def read_with_progress(path: str, *, prints: bool = True) -> Iterator[Iterator[str]]:
    """The same, as text."""
    with blocks_with_progress(path, prints=prints) as blocks:
        yield decode_blocks(blocks, display_name(path))


def track(steps: Sequence[int], job: str) -> Iterable[int]:
    """The steps of a long job. A terminal shows a bar."""
    if len(steps) < 2 or not sys.stderr.isatty():
        return steps
    from rich import progress
    from rich.console import Console

    return progress.track(steps, job, console=Console(stderr=True), transient=True)
