"""A small network that clears most clean windows, so that the large one reads only the rest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from pydantic import BaseModel, Field

from wenmai.runtime.batching import run_batches
from wenmai.runtime.graph import Graph
from wenmai.runtime.tokens import Tokens
from wenmai.tasks.correct.clues import Array, Suspects, clues

GRAPH, TABLES = "screen", "screen.safetensors"
_USUAL_TOKENS = 50  # in a window


class ScreenSettings(BaseModel):
    least_suspicion: float = Field(ge=0, le=1)  # of a window that the large network reads
    threshold_without: float = Field(ge=0, le=1)  # for as few false alarms with no screen


def find_suspects(graph: Graph, rows: Sequence[Sequence[int]]) -> tuple[Suspects, Array]:
    """With them, the row of each."""
    found = [
        (np.array(batch)[places[:, 0]], places[:, 1], *parts)
        for batch, (places, *parts) in run_batches(graph, rows)
    ]
    owners, columns, rivals, slips, margins = map(np.concatenate, zip(*found, strict=True))
    starts, typed = np.cumsum([0, *map(len, rows)]), np.fromiter(chain.from_iterable(rows), np.int64)
    return Suspects(starts[owners] + columns, rivals, slips, margins, typed), owners


@dataclass(frozen=True)
class Screen:
    """The graph names suspects, and a judge of one hidden layer weighs their clues."""

    graph: Graph
    tokens: Tokens
    tables: Mapping[str, Array]
    usual_threshold: float
    least_suspicion: float
    threshold_without: float

    def _logits(self, suspects: Suspects) -> Array:
        tables = self.tables
        known = clues(suspects, tables["codes"], tables["rarities"])
        # Not a matrix product: BLAS would wake its threads, and round a row by the size of its batch.
        hidden = np.einsum("sc,hc->sh", known, tables["hidden.weight"]) + tables["hidden.bias"]
        logits: Array = (np.maximum(hidden, 0) * tables["verdict.weight"]).sum(1) + tables["verdict.bias"]
        return logits

    def suspicions(self, texts: Sequence[str]) -> Array:
        """The chance that the corrector mends each text's likeliest typo, for the cost of reading it."""
        rows = self.tokens.rows(texts)
        suspects, owners = find_suspects(self.graph, rows)
        highest = np.full(len(texts), -np.inf, np.float32)
        if len(owners):
            np.maximum.at(highest, owners, self._logits(suspects))
        costs = np.array([len(row) for row in rows]) / _USUAL_TOKENS
        return np.asarray((0.5 + np.tanh(highest / 2) / 2) / costs)

    def doubts(self, texts: Sequence[str], threshold: float) -> Array:
        """Which texts to read. Whoever lowers the threshold wants more typos found, so more are read."""
        eagerness = threshold / self.usual_threshold if threshold < self.usual_threshold else 1
        return self.suspicions(texts) >= self.least_suspicion * eagerness**4
