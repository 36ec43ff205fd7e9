"""The seam between a classifier and its architectures: each supplies logits, which it weighs."""

from collections.abc import Sequence
from pkgutil import resolve_name
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from wenmai.errors import ModelError
from wenmai.runtime.folder import ModelFolder

Floats = NDArray[np.float32]

# Each is called as (folder, part, threads=, device=), and returns a Scorer.
SCORERS = {
    "nearest": "wenmai.tasks.classify.nearest:NearestScorer.of",
    "network": "wenmai.tasks.classify.network:NetworkScorer.of",
    "ngrams": "wenmai.tasks.classify.ngrams:NgramScorer.of",
    "probe": "wenmai.tasks.classify.probe:ProbeScorer.of",
}


class Scorer(Protocol):
    def logits(self, texts: Sequence[str]) -> Floats:
        """[texts, labels], for one text or more, of any length."""


class Part(BaseModel):
    """A scorer as wenmai.json describes it. `weight` is its say in a blend, over the temperature."""

    model_config = ConfigDict(allow_inf_nan=False)

    kind: str
    weight: float = 1
    settings: dict[str, Any] = {}

    def open(self, folder: ModelFolder, *, threads: int | None, device: str) -> Scorer:
        if self.kind not in SCORERS:
            raise ModelError(f"{folder.path}: this Wenmai has no {self.kind!r} classifier. Upgrade it.")
        scorer: Scorer = resolve_name(SCORERS[self.kind])(folder, self, threads=threads, device=device)
        return scorer


def probabilities(logits: Floats, *, multi_label: bool) -> Floats:
    """Each label's own where several may apply. Otherwise a row adds up to 1."""
    if multi_label:
        return np.asarray(0.5 + 0.5 * np.tanh(logits / 2), np.float32)
    raised = np.exp(logits - logits.max(1, keepdims=True))
    return np.asarray(raised / raised.sum(1, keepdims=True), np.float32)
