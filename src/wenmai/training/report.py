"""The record of a run that goes in its model folder: a CSV log and its curves."""

import csv
import io
from collections.abc import Sequence
from typing import Any

from matplotlib.figure import Figure

from wenmai.training.checkpoint import LogRow

Rows = Sequence[dict[str, Any]]


def _table(rows: Rows) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(rows)
    return text.getvalue().encode()


def _curves(rows: Rows, metric: str, baseline: float | None) -> bytes:
    figure = Figure(figsize=(11, 3.2), layout="constrained")
    dev = "dev_score" if baseline is None else "dev_loss"
    titles = {"loss": "Training loss", dev: f"Dev {metric}", "learning_rate": "Learning rate"}
    for axes, (column, title) in zip(figure.subplots(1, 3), titles.items(), strict=True):
        known = [row for row in rows if row[column] is not None]
        axes.plot(
            [row["step"] for row in known], [row[column] for row in known], marker="." * (len(known) < 30)
        )
        axes.set(title=title, xlabel="Step")
        axes.grid(alpha=0.3)
        if column == dev and baseline is not None:
            axes.axhline(baseline, color="grey", linestyle="--", label="Baseline")
            axes.legend()
    image = io.BytesIO()
    figure.savefig(image, format="png")
    return image.getvalue()


def report_files(log: Sequence[LogRow], metric: str, baseline: float | None = None) -> dict[str, bytes]:
    """With a `baseline`, each dev score is the percentage by which a loss is below it, and that is shown."""
    rows = [row.model_dump() for row in log]
    if baseline is not None:
        for row in rows:
            score = row["dev_score"]
            row["dev_loss"] = None if score is None else round(baseline * (1 - score / 100), 5)
    return {"log.csv": _table(rows), "curves.png": _curves(rows, metric, baseline)}
