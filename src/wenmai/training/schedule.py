"""How far a run has got, by epochs or by the clock, and what follows from that."""

from collections.abc import Sequence

from wenmai.training.options import Options

_EVALUATIONS = 8
_WARM_UP = 0.05
_EXPORT_SECONDS = 35  # kept back from --minutes, with the time to score the last weights and their export
_MOST_EPOCHS = 30


def rate_factor(done: float, step: int) -> float:
    """A linear rise and a linear fall to zero. The rise also ends after 200 steps."""
    return min(max(done / _WARM_UP, (step + 1) / 200), (1 - done) / (1 - _WARM_UP), 1)


class Schedule:
    def __init__(self, options: Options, *, steps_an_epoch: int, evaluation_seconds: float = 0) -> None:
        self._patience = options.patience
        unbudgeted = min(max(3, 300 / steps_an_epoch), _MOST_EPOCHS)
        self._epochs = options.epochs or (_MOST_EPOCHS if options.minutes else unbudgeted)
        budget = 60 * options.minutes if options.minutes else float("inf")
        self._seconds = max(budget - _EXPORT_SECONDS - 2 * evaluation_seconds, budget / 2)

    def progress(self, epochs: float, seconds: float) -> float:
        """From 0 to 1."""
        return min(max(epochs / self._epochs, seconds / self._seconds), 1)

    def evaluates_between(self, before: float, after: float) -> bool:
        return int(before * _EVALUATIONS) < int(after * _EVALUATIONS)

    def finished(self, done: float, scores: Sequence[float]) -> bool:
        # The base's own score is left out: a high rate makes things worse before it makes them better.
        trained = scores[1:]
        stalled = len(trained) > self._patience and max(trained[-self._patience :]) < max(trained)
        return done >= 1 or stalled
