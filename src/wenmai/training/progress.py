"""What a run says on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import Progress

from wenmai.text.terminal import without_controls
from wenmai.training.checkpoint import LogRow
from wenmai.training.processes import is_main

_console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)


def say(message: str) -> None:
    if is_main():
        _console.print(without_controls(message))  # it may quote a label or a column's name


@contextmanager
def progress_bar() -> Iterator[Callable[[float, LogRow], None]]:
    """A bar on a terminal, and everywhere a line for each new dev score."""
    with Progress(console=_console, transient=True, disable=not (_console.is_terminal and is_main())) as bar:
        task, announced = bar.add_task("Training", total=1), set()

        def show(done: float, row: LogRow) -> None:
            loss = "" if row.loss is None else f", loss {row.loss:.4f}"
            bar.update(task, completed=done, description=f"Step {row.step}{loss}")
            if row.dev_score is not None and row.step not in announced:
                announced.add(row.step)
                say(f"{done:4.0%}  step {row.step}, {row.tokens:,} tokens{loss}, dev {row.dev_score:.1f}")

        yield show
