"""CSV and TSV: each cell that is not a formula. The csv module keeps no offsets, so a pattern finds them."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from wenmai.documents.plain import Block, TextDocument
from wenmai.documents.prose import Splice, spliced
from wenmai.documents.syntax import Syntax
from wenmai.tasks.correct.results import Edit, apply_edits

_SEPARATORS = "\t,;|"  # in order of preference, where they fit equally well
_SAMPLE_CHARACTERS = 20_000
_FORMULA_STARTS = ("=", "+", "-", "@")

_BARE = Syntax(('"', '"'))
_QUOTED = Syntax(('""', '"'), escape=lambda text: text.replace('"', '""'))


def _cells(source: str, separator: str) -> Iterator[re.Match[str]]:
    """A cell such as `"你好"他说`, from a tool that never quotes, counts as bare."""
    cell = rf' *+"(?P<quoted>(?:[^"]++|"")*+)" *+|(?P<bare>[^{separator}\r\n]*+)'
    return re.finditer(rf"(?:{cell})(?:[{separator}]|(?P<row_end>\r\n?|\n|\Z))", source)


def _fit(sample: str, separator: str) -> tuple[int, int]:
    """How many cells come out properly quoted, and how many rows agree on a width of several cells."""
    widths: Counter[int] = Counter()
    width = quoted = 0
    for cell in _cells(sample, separator):
        width += 1
        quoted += cell["quoted"] is not None
        if cell["row_end"] is not None:
            widths[width] += width > 1
            width = 0
    return quoted, max(widths.values())


class CsvDocument(TextDocument):
    @cached_property
    def _separator(self) -> str:
        if declared := re.match(rf"sep=([{_SEPARATORS}])", self.source):  # Excel's convention
            return declared[1]
        usual = "\t" if self.name.lower().endswith(".tsv") else ","
        sample = self.source[:_SAMPLE_CHARACTERS]
        return max(usual + _SEPARATORS, key=lambda separator: _fit(sample, separator))

    def _find_blocks(self) -> Iterator[Block]:
        for cell in _cells(self.source, self._separator):
            group, syntax = ("bare", _BARE) if cell["quoted"] is None else ("quoted", _QUOTED)
            if not cell[group].lstrip().startswith("="):
                yield Block(*cell.span(group), syntax)

    def obstacle(self, index: int, edits: Sequence[Edit]) -> str | None:
        before = self.passages[index].text
        after = apply_edits(before, edits).lstrip()
        if after.startswith(_FORMULA_STARTS) and after[0] != before[0]:
            return f"a spreadsheet would take a cell that starts with {after[0]} for a formula"
        return super().obstacle(index, edits)

    def _splices(self, index: int, edits: Sequence[Edit]) -> list[Splice]:
        splices = super()._splices(index, edits)
        start, end, syntax = self._blocks[index]
        if syntax is _BARE and any({'"', self._separator} & set(edit.new) for edit in edits):
            return [Splice(start, end, f'"{_QUOTED.escape(spliced(self.source, splices, start, end))}"')]
        return splices
