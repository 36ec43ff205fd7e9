"""From tokens with a tag each (BIO, BMES, BIOES or BILOU) to a text with spans."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from wenmai.data.tagged.examples import Span

WORD = "WORD"
_ROLES = {"B": "B", "I": "I", "M": "I", "E": "E", "L": "E", "S": "S", "U": "S"}
_ROLE_FIRST = re.compile(r"(?P<role>[BIMELSU])(?:[-_](?P<label>\S(?:.*\S)?))?", re.IGNORECASE)
_ROLE_LAST = re.compile(r"(?P<label>[^\s,;|]+)[-_](?P<role>[BIMES])")


class Tag(NamedTuple):
    """`role` is Begin, Inside, End, Single or Outside."""

    role: str
    label: str


@lru_cache(maxsize=4096)
def parse_tag(tag: str) -> Tag | None:
    """None for what is not a tag. A bare B, M, E or S marks a word."""
    if tag in ("O", "o"):
        return Tag("O", "")
    match = _ROLE_FIRST.fullmatch(tag) or _ROLE_LAST.fullmatch(tag)
    return Tag(_ROLES[match["role"].upper()], match["label"] or WORD) if match and tag.isprintable() else None


def _needs_space(left: str, right: str) -> bool:
    """Two Latin words had a space between them. Two single letters are a word spelt out."""
    edges = left[-1:] + right[:1]
    return len(left) + len(right) > 2 and len(edges) == 2 and edges.isascii() and edges.isalnum()


def join_tokens(tokens: Iterable[tuple[str, Tag]]) -> tuple[str, tuple[Span, ...]]:
    """An inside or end tag with nothing to continue starts a span, as it does in the CoNLL scorer."""
    pieces: list[str] = []
    spans: list[Span] = []
    end, unfinished = 0, None
    for token, (role, label) in tokens:
        space = " " if pieces and _needs_space(pieces[-1], token) else ""
        pieces += space, token
        start = end + len(space)
        end = start + len(token)
        if role in "IE" and label == unfinished:
            start = spans.pop().start
        if role != "O":
            spans.append(Span(start, end, label))
        unfinished = label if role in "BI" else None
    return "".join(pieces), tuple(spans)
