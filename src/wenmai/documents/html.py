"""HTML: the text between tags. Markdown uses the same rules for the HTML inside it."""

import re
from collections.abc import Iterator

from wenmai.documents.plain import Block, TextDocument
from wenmai.documents.prose import HIDDEN
from wenmai.documents.syntax import ENTITY, Rule, Syntax, escape_html

_NOT_PROSE = "script|style|pre|code|kbd|samp|var|tt|textarea|math|svg|xmp"
_INLINE = "a|abbr|b|bdi|bdo|big|cite|data|dfn|em|font|i|ins|mark|nobr|q|rb|ruby|small|span|strong|time|u|wbr"
_INLINE_OBJECTS = "img|input|sub|sup|del|s|strike"
# Bounded, so that a page of unclosed tags takes linear time.
_ATTRIBUTES = r"""(?:[\s/](?:=\s*+"[^"]*+"|=\s*+'[^']*+'|[^<>=]++|=){0,400}+)?>"""

LINE_END = r"(?<![ \t])[ \t]*+(?:\r\n?|\n)"
RUBY_NOTE: Rule = (r"(?i:<r[tp](?:\s[^<>]*+)?>[^<]*+(?:</r[tp]>)?)", "")
OPENING = r"<[!-;=?-~]*|&#?[A-Za-z0-9]*|\{"
TAGS: tuple[Rule, ...] = (
    (r"<!--.*?(?:-->|\Z)", ""),
    (r"<\?.*?(?:\?>|\Z)|<%.*?(?:%>|\Z)|<!\[CDATA\[.*?(?:\]\]>|\Z)|<![A-Za-z\[][^<>]*+>", HIDDEN),
    (r"\{\{[^{}]*+\}\}|\{%[^{}]*%\}", HIDDEN),  # templates
    (rf"(?i:<(?P<code>{_NOT_PROSE}){_ATTRIBUTES}(?<!/>).*?(?:</(?P=code)\s*>|\Z))", HIDDEN),
    RUBY_NOTE,
    (rf"(?i:</?(?:{_INLINE}){_ATTRIBUTES})", ""),
    (rf"(?i:</?(?:{_INLINE_OBJECTS}){_ATTRIBUTES})", HIDDEN),
    (rf"</?[A-Za-z][A-Za-z0-9:._-]*+{_ATTRIBUTES}", "\n"),
    ENTITY,
)


def soft_wrap(match: re.Match[str]) -> str:
    """A wrapped line goes on with a space in English, and with nothing in Chinese."""
    around = match.string[match.start() - 1 : match.start()] + match.string[match.end() : match.end() + 1]
    return " " if around.isascii() and any(map(str.isalnum, around)) else ""


HTML = Syntax(*TAGS, (rf"{LINE_END}[ \t\r\n]*", soft_wrap), escape=escape_html, opening=OPENING)


class HtmlDocument(TextDocument):
    def _find_blocks(self) -> Iterator[Block]:
        yield Block(0, len(self.source), HTML)
