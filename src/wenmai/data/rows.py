"""A table as it was read, whatever its format."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from wenmai.data.footers import is_footer
from wenmai.errors import InputError

Kind = Literal["delimited", "workbook", "json", "fasttext", "lines"]

MAX_COLUMNS = 16_384  # as in Excel


def padded(cells: list[str], width: int) -> list[str]:
    return cells[:width] + [""] * (width - len(cells))


class Row(NamedTuple):
    """`cells` are text, not stripped. `source` is the line, the record, or the workbook's own cells."""

    number: int
    cells: list[str]
    source: Any

    @property
    def is_empty(self) -> bool:
        return not "".join(self.cells).strip()


@dataclass
class Table:
    """Iterate over it, once, for the rows that hold data. Each has a cell for every column."""

    name: str
    kind: Kind
    columns: list[str]  # "column 2" where a column has no name
    sample: list[Row]  # the first rows of data
    body: Iterator[Row]  # all that is under the header, with the empty rows
    header: Row | None = None
    titles: list[Row] = field(default_factory=list)  # all that is above the header
    separator: str = ""
    workbook: bytes = b""
    sheet: str = ""
    counted_in: str = ""  # what a row's number counts, if not lines

    @property
    def has_names(self) -> bool:
        return self.header is not None or self.kind in ("json", "fasttext")

    def place(self, row: Row) -> str:
        """`train.csv:3`, to start an error's message."""
        return f"{self.name}:{self.counted_in}{row.number}"

    def is_header(self, row: Row) -> bool:
        """Files that were joined end to end repeat their header."""
        return self.header is not None and row.cells == self.header.cells

    def holds_data(self, row: Row) -> bool:
        if row.is_empty or self.is_header(row):
            return False
        has_footers = self.kind in ("delimited", "workbook") and len(self.columns) > 1
        return not (has_footers and is_footer(row.cells, (each.cells for each in self.sample)))

    def fitted(self, row: Row) -> Row:
        width = len(self.columns)
        if len(row.cells) == width:
            return row
        if self.kind != "workbook" and "".join(row.cells[width:]).strip():
            if width == 1:
                return row._replace(cells=[row.source])
            than = "the header has" if self.header else "the other rows have"
            raise InputError(
                f"{self.place(row)}: more columns than {than}. Quote text that holds {self.separator!r}."
            )
        return row._replace(cells=padded(row.cells, width))

    def __iter__(self) -> Iterator[Row]:
        return map(self.fitted, filter(self.holds_data, self.body))
