"""Markup, described as patterns and what each reads as."""

import html
import re
from collections.abc import Callable, Iterator
from functools import cached_property

from wenmai.documents.prose import Fragment, Splice

Rule = tuple[str, str | Callable[[re.Match[str]], str]]

_OPENING_REACH = 40

ENTITY: Rule = (
    r"&(?:#\d{1,8}|#[xX][0-9a-fA-F]{1,8}|[A-Za-z][A-Za-z0-9]{1,31});",
    lambda m: html.unescape(m[0]),
)


def escape_html(text: str) -> str:
    return html.escape(text, quote=False)


class Syntax:
    """Text that no rule matches is prose. Markup starts with an ASCII character; the first rule wins.

    `escape` writes new text so that it reads as itself. `opening` matches prose that more ASCII after it
    would turn into markup, such as the < of a<b.
    """

    def __init__(self, *rules: Rule, escape: Callable[[str], str] = str, opening: str = "(?!)") -> None:
        self.rules = rules
        self.escape = escape
        self._opening = opening

    def would_join(self, source: str, splice: Splice) -> bool:
        """Whether a change would make markup of the characters around it."""
        before = source[max(splice.start - _OPENING_REACH, 0) : splice.start]
        following = splice.text or source[splice.end : splice.end + 1]
        return following[:1].isascii() and bool(re.search(rf"(?:{self._opening})\Z", before))

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        rules = "|".join(f"(?P<_{number}>{pattern})" for number, (pattern, _) in enumerate(self.rules))
        return re.compile(rf"(?=[\x00-\x7f])(?:{rules})", re.DOTALL)

    def fragments(self, source: str, start: int, end: int) -> Iterator[Fragment]:
        for match in self._pattern.finditer(source, start, end):
            _, reading = self.rules[int(str(match.lastgroup)[1:])]
            yield Fragment(start, match.start(), source[start : match.start()])
            yield Fragment(*match.span(), reading if isinstance(reading, str) else reading(match))
            start = match.end()
        yield Fragment(start, end, source[start:end])
