"""Texts of any length as rows of tokens that an encoder can read."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tokenizers import Encoding

from wenmai.runtime.batching import chunks
from wenmai.runtime.model import CHUNK_CHARACTERS
from wenmai.runtime.tokens import Tokens
from wenmai.text.windows import Window, windows


class Reading(NamedTuple):
    """One window of `texts[text]`. The encoding's offsets count from the window's start."""

    text: int
    window: Window
    encoding: Encoding


def read_windows(tokens: Tokens, texts: Sequence[str], *, longest: int) -> Iterator[Reading]:
    """Each text's windows in order, of at most `longest` tokens with the special ones.

    A line break ends a window, and a text with nothing but line breaks has none.
    """
    characters = longest - tokens.special_count
    every = (
        (index, window)
        for index, text in enumerate(texts)
        for window in windows(text, longest=characters, join_up_to=characters, at_clauses=True)
    )
    for chunk in chunks(every, lambda each: each[1].end - each[1].start, CHUNK_CHARACTERS):
        encodings = tokens.encode([texts[index][window.start : window.end] for index, window in chunk])
        for (index, window), encoding in zip(chunk, encodings, strict=True):
            yield from _fitting(tokens, texts[index], Reading(index, window, encoding), longest)


def _fitting(tokens: Tokens, text: str, reading: Reading, longest: int) -> Iterator[Reading]:
    """Halve a window until it fits: a character such as a Hangul syllable can be several tokens."""
    start, end, own_start, own_end = reading.window
    if len(reading.encoding) <= longest or end - start == 1:
        yield reading
        return
    middle = (start + end) // 2
    for left, right in (start, middle), (middle, end):
        half = Window(left, right, max(left, own_start), min(right, own_end))
        if half.own_start < half.own_end:
            [encoding] = tokens.encode([text[left:right]])
            yield from _fitting(tokens, text, Reading(reading.text, half, encoding), longest)
