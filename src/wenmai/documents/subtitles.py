"""SubRip and WebVTT: the lines of each cue. Two lines are often two speakers or languages, so stay apart."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from wenmai.documents.html import OPENING, RUBY_NOTE
from wenmai.documents.ignores import DIRECTIVE
from wenmai.documents.plain import Block, TextDocument
from wenmai.documents.syntax import ENTITY, Syntax, escape_html
from wenmai.errors import InputError
from wenmai.tasks.correct.results import Edit, apply_edits

_TIMING = re.compile(r"\s*-?\d[\d:：.,， ]*--?>\s*\d")


class SrtDocument(TextDocument):
    _syntax = Syntax(
        (DIRECTIVE, ""),
        (r"</?[A-Za-z][^<>]*+>|\{(?:\\|[A-Za-z]:)[^{}]*+\}", ""),
        (r"\\[Nn]", "\n"),
        opening=r"</?|\{[A-Za-z]?|\\",
    )
    _markup = re.compile(r"</?[A-Za-z]|\{\\|\\[Nn]|-->")  # SubRip has no escapes
    _outlasts_blank_line = True

    def _find_blocks(self) -> Iterator[Block]:
        in_cue = any_cue = False
        for start, end in pairwise(self._line_starts):
            line = self.source[start:end]
            if _TIMING.match(line):
                in_cue = any_cue = True
            elif not line.strip():
                in_cue = self._outlasts_blank_line and in_cue
            elif (in_cue and not line.strip().isdigit()) or re.match(DIRECTIVE, line):
                yield Block(start, start + len(line), self._syntax)
        if not any_cue and self.source.strip() and not self.source.startswith("WEBVTT"):
            raise InputError(
                f"{self.name}: has no time stamps like 00:00:01,000 --> 00:00:02,000. If it is plain text, "
                "name it .txt."
            )

    def obstacle(self, index: int, edits: Sequence[Edit]) -> str | None:
        if not (after := apply_edits(self.passages[index].text, edits)).strip():
            return "an empty line would end the cue"
        if _TIMING.match(after):
            return "players would take the line for a time stamp"
        if any(self._markup.search(self._syntax.escape(edit.new)) for edit in edits):
            return "players would take the new text for markup"
        return super().obstacle(index, edits)


class VttDocument(SrtDocument):
    _syntax = Syntax(
        (DIRECTIVE, ""), RUBY_NOTE, (r"<[^<>]*+>", ""), ENTITY, escape=escape_html, opening=OPENING
    )
    _outlasts_blank_line = False  # what follows is a note, a style or the next cue's name
