"""Interaction models: the network reads both texts of a pair at once."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from wenmai.runtime.graph import Graph
from wenmai.runtime.tokens import Tokens
from wenmai.tasks import load
from wenmai.tasks.match.matcher import Matcher, Pair, Settings
from wenmai.tasks.match.retrieval import Quiz
from wenmai.tasks.match.rows import pair_feeds, pair_length, pair_rows
from wenmai.tasks.vectors import first_outputs

RERANKED = 20


class Interaction(Matcher):
    """A pair that takes several rows gets the mean of their results."""

    def __init__(
        self,
        graph: Graph,
        tokens: Tokens,
        settings: Settings,
        labels: Sequence[str],
        name: str = "",
        *,
        threads: int | None = None,
    ) -> None:
        super().__init__(tokens, settings, labels, name)
        self._graph, self._threads = graph, threads

    def _outputs(self, pairs: list[Pair]) -> NDArray[np.float32]:
        layout = self._settings.layout
        grouped = pair_rows(self._tokens, pairs, layout=layout, longest=self._settings.longest)
        rows = [row for own in grouped for row in own]
        lengths = [pair_length(row, layout) for row in rows]
        in_order = first_outputs(self._graph, rows, lengths, lambda batch: pair_feeds(batch, layout))
        counts = np.array([len(own) for own in grouped])
        means: NDArray[np.float32] = np.add.reduceat(in_order, counts.cumsum() - counts) / counts[:, None]
        return means

    def rank(self, quiz: Quiz) -> list[list[int]]:
        """Reading every query with every candidate is too slow, so the bundled model draws up a shortlist."""
        shortlists = [own[:RERANKED] for own in load("similarity", threads=self._threads).rank(quiz)]
        asked = zip(quiz.queries, shortlists, strict=True)
        results = self.stream((query, quiz.candidates[n]) for query, own in asked for n in own)
        scores = [{n: next(results).score for n in own} for own in shortlists]
        return [sorted(own, key=own.__getitem__, reverse=True) for own in scores]
