"""Reading with a progress bar, and writing JSON lines."""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from wenmai.text.files import STDIN, decode_blocks, display_name, read_blocks


def json_line(value: object) -> str:
    # Half a surrogate pair has no UTF-8 form; its backslash escape is also its JSON escape.
    return json.dumps(value, ensure_ascii=False).encode(errors="backslashreplace").decode() + "\n"


@contextmanager
def read_with_progress(path: str, *, prints: bool = True) -> Iterator[Iterator[str]]:
    """A file's text in pieces. A terminal shows a bar, unless it is busy with the input or the results."""
    name = display_name(path)
    if not sys.stderr.isatty() or (prints and sys.stdout.isatty()) or (path == STDIN and sys.stdin.isatty()):
        yield decode_blocks(read_blocks(path), name)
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

        yield decode_blocks(counted(), name)
