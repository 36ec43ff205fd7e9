"""Cutting text of any length into pieces that a model can read."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_LINE = re.compile("[^\n\r\v\f\x85\u2028\u2029]+")
_SENTENCE_END = re.compile("[。！？!?]+[”’」』）)\"']*")


class Window(NamedTuple):
    """A model reads `start:end` and answers for `own_start:own_end`. The rest is context."""

    start: int
    end: int
    own_start: int
    own_end: int


def sentences(text: str, *, join_up_to: int = 0) -> Iterator[tuple[int, int]]:
    """The spans of the sentences. Neighbours on one line are joined while they fit in `join_up_to`."""
    for line in _LINE.finditer(text):
        start = end = line.start()
        while end < line.end():
            stop = _SENTENCE_END.search(text, end, line.end())
            following = stop.end() if stop else line.end()
            if following - start > join_up_to and end > start:
                yield start, end
                start = end
            end = following
        yield start, end


def windows(text: str, *, longest: int, join_up_to: int = 0) -> Iterator[Window]:
    """Windows of at most `longest` characters. Each character but line breaks is owned by exactly one."""
    context = longest // 8
    for start, end in sentences(text, join_up_to=min(join_up_to, longest)):
        length = end - start
        parts = 1 if length <= longest else -(-length // (longest - 2 * context))
        for part in range(parts):
            own_start, own_end = start + length * part // parts, start + length * (part + 1) // parts
            yield Window(max(start, own_start - context), min(end, own_end + context), own_start, own_end)
