"""The record of a run that goes in its model folder: a CSV log and its curves."""

import csv
import io
from collections.abc import Sequence

from matplotlib.figure import Figure

from wenmai.training.checkpoint import LogRow


def _table(log: Sequence[LogRow]) -> bytes:
    text = io.StringIO()
    writer = csv.DictWriter(text, list(LogRow.model_fields), lineterminator="\n")
    writer.writeheader()
    writer.writerows(row.model_dump() for row in log)
    return text.getvalue().encode()


def _curves(log: Sequence[LogRow], metric: str) -> bytes:
    figure = Figure(figsize=(11, 3.2), layout="constrained")
    titles = {"loss": "Training loss", "dev_score": f"Dev {metric}", "learning_rate": "Learning rate"}
    for axes, (column, title) in zip(figure.subplots(1, 3), titles.items(), strict=True):
        rows = [row for row in log if getattr(row, column) is not None]
        axes.plot(
            [row.step for row in rows],
            [getattr(row, column) for row in rows],
            marker="." if len(rows) < 30 else "",
        )
        axes.set(title=title, xlabel="Step")
        axes.grid(alpha=0.3)
    image = io.BytesIO()
    figure.savefig(image, format="png")
    return image.getvalue()


def report_files(log: Sequence[LogRow], metric: str) -> dict[str, bytes]:
    return {"log.csv": _table(log), "curves.png": _curves(log, metric)}
