"""Asking the network which characters it doubts, and what it would put there."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import NamedTuple

from wenmai.runtime.batching import batches_by_length, token_feeds
from wenmai.runtime.graph import Graph
from wenmai.runtime.tokens import Tokens

DELETE = "[DELETE]"  # this character is extra
GAP = "[GAP]"  # a character is missing before this one
MASK = "[MASK]"

_BATCH_TOKENS = 512  # a batch's activations then stay in one core's cache
_PADDING_WORTH_A_BATCH = 32  # starting a batch costs about as much as this many tokens
_LEAST_PROBABILITY = 5e-4


class Doubt(NamedTuple):
    kept: float  # the probability that the typed character is right
    options: dict[str, float]  # the likeliest tokens for its place


class Network:
    def __init__(self, graph: Graph, tokens: Tokens) -> None:
        self._graph, self._tokens = graph, tokens

    def doubts(self, texts: Sequence[str]) -> list[dict[int, Doubt]]:
        """For each text, the doubted characters by offset. One that the vocabulary lacks is never doubted."""
        encodings = self._tokens.encode(texts)
        rows = [encoding.ids for encoding in encodings]
        found: list[dict[int, Doubt]] = []
        for text, encoding, row, doubts in zip(texts, encodings, rows, self._run(rows), strict=True):
            found.append({})
            for column, doubt in doubts.items():
                span = encoding.token_to_chars(column)
                if span and text[span[0] : span[1]] == self._tokens.names[row[column]]:
                    found[-1][span[0]] = doubt
        return found

    def fillers(self, gaps: Sequence[tuple[str, int]]) -> list[dict[str, float]]:
        """For each text and offset, the likeliest tokens to insert there."""
        rows, columns = [], []
        for (_, offset), encoding in zip(gaps, self._tokens.encode([text for text, _ in gaps]), strict=True):
            column = bisect_left(encoding.offsets, (offset, 0), 1, len(encoding) - 1)
            rows.append([*encoding.ids[:column], self._tokens.ids[MASK], *encoding.ids[column:]])
            columns.append(column)
        answers = zip(columns, self._run(rows), strict=True)
        return [doubts[column].options if column in doubts else {} for column, doubts in answers]

    def _run(self, rows: list[list[int]]) -> list[dict[int, Doubt]]:
        lengths = [len(row) for row in rows]
        batches = batches_by_length(lengths, _BATCH_TOKENS, most_padding=_PADDING_WORTH_A_BATCH)
        outputs = self._graph.run([token_feeds([rows[index] for index in batch]) for batch in batches])
        names = self._tokens.names
        found: list[dict[int, Doubt]] = [{} for _ in rows]
        for batch, arrays in zip(batches, outputs, strict=True):
            for (row, column), kept, choices, probabilities in zip(
                *(a.tolist() for a in arrays), strict=True
            ):
                likely = zip(choices, probabilities, strict=True)
                options = {names.get(choice, ""): p for choice, p in likely if p >= _LEAST_PROBABILITY}
                found[batch[row]][column] = Doubt(kept, options)
        return found
