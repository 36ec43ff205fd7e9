"""Scoring a matcher as a search: each query should find its match among all the candidates."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from wenmai.data.matches import Example

_SCORES_AT_ONCE = 1 << 23


class Quiz(NamedTuple):
    """`hits` holds, for each query, the numbers of the candidates that are right."""

    queries: list[str]
    candidates: list[str]
    hits: list[set[int]]

    def ranks(self, ranked: Sequence[Sequence[int]]) -> list[int | None]:
        """The place of each query's first hit among its `ranked` candidates."""
        return [
            next((place for place, candidate in enumerate(own, 1) if candidate in hits), None)
            for own, hits in zip(ranked, self.hits, strict=True)
        ]


def quiz_of(examples: Sequence[Example], corpus: Sequence[Example] = ()) -> Quiz:
    """A first text looks for its second or, in an FAQ's `corpus`, for a question with the same answer."""
    others = (text for example in examples for text in (example.second, example.negative) if text)
    rows = [(row.first, row.second) for row in corpus] or [(text, text) for text in others]
    numbers = {text: number for number, text in enumerate(dict.fromkeys(text for text, _ in rows))}
    giving, hits = defaultdict[str, set[int]](set), defaultdict[str, set[int]](set)
    for text, answer in rows:
        giving[answer].add(numbers[text])
    for example in examples:
        hits[example.first] |= giving[example.second]
    return Quiz(list(hits), list(numbers), list(hits.values()))


def nearest(queries: NDArray[np.float32], candidates: NDArray[np.float32], count: int) -> list[list[int]]:
    """For each query's vector, the numbers of the nearest candidates, the best first. The search is exact."""
    count, step = min(count, len(candidates)), max(1, _SCORES_AT_ONCE // len(candidates))
    found: list[list[int]] = []
    for start in range(0, len(queries), step):
        distances = -queries[start : start + step] @ candidates.T
        best = distances.argpartition(count - 1, axis=1)[:, :count]
        found += np.take_along_axis(best, np.take_along_axis(distances, best, 1).argsort(1), 1).tolist()
    return found
