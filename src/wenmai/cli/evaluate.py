"""`wenmai evaluate`."""

from dataclasses import asdict, astuple
from typing import TYPE_CHECKING, Annotated

import typer

from wenmai.cli import options
from wenmai.cli.streams import json_line
from wenmai.data.pairs import read_pairs

if TYPE_CHECKING:
    from wenmai.tasks.correct.metrics import Scores


def evaluate(
    model: options.ModelArgument,
    file: Annotated[str, typer.Argument(help="Sentences as typed and as meant: TSV, CSV or JSON.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print the scores as JSON.")] = False,
    threshold: options.Threshold = None,
    protect: options.Protect = None,
    protect_file: options.ProtectFile = None,
    replace: options.Replace = None,
    replace_file: options.ReplaceFile = None,
    threads: options.Threads = None,
) -> None:
    """Score a model on a labelled file."""
    pairs = read_pairs(file)
    corrector = options.open_corrector(
        model, threads, threshold, protect, protect_file, replace, replace_file
    )
    scores = corrector.evaluate(pairs)
    print(json_line(asdict(scores)) if as_json else score_table(scores), end="")


def score_table(scores: "Scores") -> str:
    rows = {
        "Sentence detection": scores.sentence_detection,
        "Sentence correction": scores.sentence_correction,
        "Character detection": scores.character_detection,
        "Character correction": scores.character_correction,
    }
    lines = [
        f"Strict sentence F1: {scores.f1:.1f} ({scores.sentences:,} sentences)",
        "",
        f"{'':20}{'Precision':>11}{'Recall':>11}{'F1':>11}",
        *(f"{name:20}" + "".join(f"{rate:11.1f}" for rate in astuple(rates)) for name, rates in rows.items()),
        "",
        f"Clean sentences changed: {scores.clean_changed:.2f}% of {scores.clean_sentences:,}",
    ]
    return "\n".join(lines) + "\n"
