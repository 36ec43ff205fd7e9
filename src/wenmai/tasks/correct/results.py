"""What the corrector returns."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Kind = Literal["sound", "shape", "other", "swap", "extra", "missing", "replace"]


@dataclass(frozen=True, slots=True)
class Edit:
    """Replace `source[start:end]`, which is `old`, with `new`. An insertion has `start == end`."""

    start: int
    end: int
    old: str
    new: str
    score: float
    kind: Kind
    alternatives: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Correction:
    """The corrected text, and the edits that make it from the source: in order, and never overlapping."""

    text: str
    edits: tuple[Edit, ...]


def apply_edits(source: str, edits: Iterable[Edit]) -> str:
    """`source` with `edits`, which must be in order, made in it."""
    parts: list[str] = []
    position = 0
    for edit in edits:
        parts += source[position : edit.start], edit.new
        position = edit.end
    return "".join([*parts, source[position:]])
