"""Asking the network which characters it doubts, and what it would put there."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wenmai.runtime.batching import run_batches
from wenmai.runtime.graph import Graph
from wenmai.runtime.tokens import Tokens

DELETE = "[DELETE]"  # this character is extra
GAP = "[GAP]"  # a character is missing before this one
MASK = "[MASK]"

_LEAST_PROBABILITY = 5e-4


class Doubt(NamedTuple):
    kept: float  # the probability that the typed character is right
    options: dict[str, float]  # the likeliest tokens for its place


class Network:
    def __init__(self, graph: Graph, tokens: Tokens) -> None:
        self._graph, self._tokens = graph, tokens

    def doubts(self, texts: Sequence[str]) -> Iterator[tuple[int, dict[int, Doubt]]]:
        """Each text's index and its doubted characters by offset, as soon as its batch is done.

        A character that the vocabulary lacks is never doubted.
        """
        encodings, names = self._tokens.encode(texts), self._tokens.names
        rows = [encoding.ids for encoding in encodings]
        for index, doubts in self._run(rows):
            found = {}
            for column, doubt in doubts.items():
                span = encodings[index].token_to_chars(column)
                if span and texts[index][span[0] : span[1]] == names[rows[index][column]]:
                    found[span[0]] = doubt
            yield index, found

    def fillers(self, gaps: Sequence[tuple[str, int]]) -> list[dict[str, float]]:
        """For each text and offset, the likeliest tokens to insert there."""
        rows, columns = [], []
        for (_, offset), encoding in zip(gaps, self._tokens.encode([text for text, _ in gaps]), strict=True):
            column = bisect_left(encoding.offsets, (offset, 0), 1, len(encoding) - 1)
            rows.append([*encoding.ids[:column], self._tokens.ids[MASK], *encoding.ids[column:]])
            columns.append(column)
        doubts = dict(self._run(rows))
        return [doubts[row].get(column, Doubt(1, {})).options for row, column in enumerate(columns)]

    def _run(self, rows: list[list[int]]) -> Iterator[tuple[int, dict[int, Doubt]]]:
        names = self._tokens.names
        for batch, arrays in run_batches(self._graph, rows):
            found: list[dict[int, Doubt]] = [{} for _ in batch]
            places = zip(*(array.tolist() for array in arrays), strict=True)
            for (row, column), kept, choices, probabilities in places:
                likely = zip(choices, probabilities, strict=True)
                options = {names.get(choice, ""): p for choice, p in likely if p >= _LEAST_PROBABILITY}
                found[row][column] = Doubt(kept, options)
            yield from zip(batch, found, strict=True)
