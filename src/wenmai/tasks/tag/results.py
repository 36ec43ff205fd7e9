"""What a tagger returns."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Entity:
    """`text` is the input's `[start:end]`, in code points. `score` is from 0 to 1."""

    start: int
    end: int
    text: str
    label: str
    score: float
