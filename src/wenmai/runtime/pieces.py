"""Texts of any length as rows of tokens, for the models that read meaning and give no offsets."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from wenmai.runtime.reading import read_windows
from wenmai.runtime.tokens import Tokens, passable
from wenmai.text.script import to_simplified, traditional_lead

_FULL_WIDTH = re.compile("[０-９Ａ-Ｚａ-ｚ]")


class Piece(NamedTuple):
    """A whole text, or one window of a long one."""

    text: str
    ids: list[int]


def _narrowed(letter: re.Match[str]) -> str:
    return chr(ord(letter[0]) - 0xFEE0)


def plain(text: str) -> str:
    """Spacing, script and the width of letters change no meaning."""
    text = " ".join(_FULL_WIDTH.sub(_narrowed, passable(text)).split()) or " "
    return to_simplified(text) if traditional_lead(text) > 0 else text


def pieces(tokens: Tokens, texts: Sequence[str], *, longest: int) -> list[list[Piece]]:
    """Each text in one or more pieces, which together hold all of it."""
    texts = list(map(plain, texts))
    found: list[list[Piece]] = [[] for _ in texts]
    for index, window, encoding in read_windows(tokens, texts, longest=longest):
        found[index].append(Piece(texts[index][window.start : window.end], encoding.ids or [0]))
    return found
