"""Markup, described as patterns and what each reads as."""

import html
import re
from collections.abc import Callable, Iterator
from functools import cached_property

from wenmai.documents.prose import Fragment

Rule = tuple[str, str | Callable[[re.Match[str]], str]]

ENTITY: Rule = (
    r"&(?:#\d{1,8}|#[xX][0-9a-fA-F]{1,8}|[A-Za-z][A-Za-z0-9]{1,31});",
    lambda m: html.unescape(m[0]),
)


def escape_html(text: str) -> str:
    return html.escape(text, quote=False)


class Syntax:
    """Text that no rule matches is prose. Markup starts with an ASCII character; the first rule wins.

    `escape` writes new text so that it reads as itself.
    """

    def __init__(self, *rules: Rule, escape: Callable[[str], str] = str) -> None:
        self.rules = rules
        self.escape = escape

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
