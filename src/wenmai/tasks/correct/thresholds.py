"""Choosing a threshold by its false alarms."""

from collections.abc import Iterable
from dataclasses import replace

from wenmai.tasks.correct.corrector import Corrector

LOWEST = 0.4  # below this, an edit is much likelier wrong than right


def cautious_threshold(corrector: Corrector, clean: Iterable[str], *, most_changed: float) -> float:
    """The lowest threshold, in hundredths, that changes at most that share of the `clean` texts."""
    screen = corrector.screen and replace(corrector.screen, usual_threshold=LOWEST)  # so it stays as strict
    results = replace(corrector, threshold=LOWEST, screen=screen).stream(clean)
    alarms = [max((edit.score for edit in result.edits), default=0) for result in results]
    thresholds = (step / 100 for step in range(round(LOWEST * 100), 100))
    return next(
        (t for t in thresholds if sum(alarm >= t for alarm in alarms) <= most_changed * len(alarms)), 1
    )
