"""The scores of a matcher, for each kind of labelled file, and the choice of its threshold."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from wenmai.tasks.rates import percent, precision_recall_f1
from wenmai.text import terminal

_TITLES = {"auc": "AUC", "mrr": "MRR"}
_RARE = 0.2  # below this share of matches, accuracy would favour saying no to everything
_LEAST_RECALL = 0.1  # a weak model, too, is most accurate when it matches nothing
_THRESHOLDS_TRIED = 400


@dataclass(frozen=True)
class Scores:
    """Rates and correlations are out of 100. `steering` names the one that picks training's best weights."""

    steering: ClassVar[str]

    def named(self) -> dict[str, object]:
        return {
            _TITLES.get(name, name.replace("_", " ").capitalize()): f"{value:.3f}"
            if name == "threshold"
            else value
            for name, value in asdict(self).items()
        }

    def rows(self) -> list[list[object]]:
        return [list(asdict(self)), list(asdict(self).values())]

    def table(self) -> str:
        return terminal.table([], list(self.named().items()))


@dataclass(frozen=True)
class DecisionScores(Scores):
    """`auc` and `spearman` are None for a file in which no pair matches."""

    steering = "auc"
    accuracy: float
    precision: float
    recall: float
    f1: float
    auc: float | None
    spearman: float | None
    threshold: float
    pairs: int


@dataclass(frozen=True)
class GradeScores(Scores):
    steering = "spearman"
    spearman: float
    pearson: float
    pairs: int


@dataclass(frozen=True)
class ClassScores(Scores):
    """`f1` is the mean over the classes."""

    steering = "accuracy"
    accuracy: float
    f1: float
    pairs: int


@dataclass(frozen=True)
class RetrievalScores(Scores):
    """Recall at k is the share of queries with a hit among their first k candidates."""

    steering = "mrr"
    recall_at_1: float
    recall_at_5: float
    recall_at_10: float
    mrr: float
    queries: int
    candidates: int


def _ranks(values: ArrayLike) -> NDArray[np.float64]:
    """From 1. Equal values share the mean of their ranks."""
    _, groups, counts = np.unique(values, return_inverse=True, return_counts=True)
    ranks: NDArray[np.float64] = (counts.cumsum() - (counts - 1) / 2)[groups]
    return ranks


def _correlation(first: ArrayLike, second: ArrayLike) -> float:
    one, other = (
        np.asarray(values, float) - np.mean(np.asarray(values, float)) for values in (first, second)
    )
    return percent(one @ other, float(np.sqrt((one @ one) * (other @ other))))


def decision_scores(matches: Sequence[float], scores: Sequence[float], threshold: float) -> DecisionScores:
    wanted, said = np.array(matches, bool), np.array(scores) >= threshold
    yes, no, right, ranks = int(wanted.sum()), int((~wanted).sum()), (wanted & said).sum(), _ranks(scores)
    precision, recall, f1 = precision_recall_f1(right, said.sum(), yes)
    return DecisionScores(
        accuracy=percent((wanted == said).mean()),
        precision=precision,
        recall=recall,
        f1=f1,
        auc=percent(ranks[wanted].sum() - yes * (yes + 1) / 2, yes * no) if yes and no else None,
        spearman=_correlation(wanted, ranks) if yes and no else None,
        threshold=threshold,
        pairs=len(wanted),
    )


def grade_scores(grades: Sequence[float], scores: Sequence[float]) -> GradeScores:
    return GradeScores(
        _correlation(_ranks(grades), _ranks(scores)), _correlation(grades, scores), len(grades)
    )


def class_scores(labels: Sequence[str], found: Sequence[str]) -> ClassScores:
    wanted, said = np.array(labels), np.array(found)
    f1s = [
        2 * ((wanted == label) & (said == label)).sum() / ((wanted == label).sum() + (said == label).sum())
        for label in sorted({*labels, *found})
    ]
    return ClassScores(percent((wanted == said).mean()), percent(sum(f1s), len(f1s)), len(labels))


def retrieval_scores(ranks: Sequence[int | None], candidates: int) -> RetrievalScores:
    """`ranks` holds the place of each query's first hit, from 1, or None if it was not found."""
    found = [rank for rank in ranks if rank]
    at_1, at_5, at_10 = (percent(sum(rank <= k for rank in found), len(ranks)) for k in (1, 5, 10))
    mrr = percent(sum(1 / rank for rank in found), len(ranks))
    return RetrievalScores(at_1, at_5, at_10, mrr, len(ranks), candidates)


def best_threshold(matches: Sequence[float], scores: Sequence[float]) -> float:
    """The threshold with the best accuracy or, where matches are rare, the best F1.

    Each score counts as a small blur, so that no single pair decides, and a gap is cut in its middle.
    """
    wanted, values = np.array(matches, bool), np.array(scores)
    blur = max(0.5 * values.std() * len(values) ** -0.2, 1e-6)

    tried = np.linspace(values.min(), values.max(), _THRESHOLDS_TRIED)
    right, wrong = (
        np.array([(1 + np.tanh((own - threshold) / blur)).sum() / 2 for threshold in tried])
        for own in (values[wanted], values[~wanted])
    )
    if wanted.mean() < _RARE:
        merit = right / (wanted.sum() + right + wrong + 1e-9)
    else:
        merit = np.where(right >= _LEAST_RECALL * wanted.sum(), right - wrong, -np.inf)
    return round(float(tried[merit.argmax()]), 4)
