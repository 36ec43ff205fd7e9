"""The `wenmai` command. Each command parses its options, calls the library and prints."""

import io
import sys

import typer

from wenmai.cli import audit, check, correct, dedupe, evaluate, predict, search, serve, train
from wenmai.errors import WenmaiError

app = typer.Typer(
    help="Proofread, tag, classify and match Chinese text, and train models for that, on an ordinary CPU.",
    cls=train.WithJobs,
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command()(correct.correct)
app.command()(check.check)
app.command()(predict.predict)
app.command()(evaluate.evaluate)
app.add_typer(train.tasks, name="train")
app.command()(train.export)
app.command()(search.search)
app.command()(dedupe.dedupe)
app.command()(audit.audit)
app.command()(serve.serve)


def main() -> None:
    if isinstance(
        sys.stdout, io.TextIOWrapper
    ):  # Windows would otherwise rewrite line ends and lose characters
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape", newline="")
    try:
        app()
    except (WenmaiError, OSError) as error:
        print(f"wenmai: {error}", file=sys.stderr)
        sys.exit(2)
