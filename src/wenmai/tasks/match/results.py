"""What a matcher returns."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Match:
    """`score` is how alike the texts are: a cosine from two towers, else from 0 to 1.

    From a model of classes, such as entailment, it is the probability of `label`.
    """

    label: str
    score: float
