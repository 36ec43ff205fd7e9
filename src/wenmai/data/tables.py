"""The one reader of tables: CSV, TSV, .xlsx, JSON, JSON lines, fastText's format, and plain lines."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

from wenmai.data.archives import OLE_SIGNATURE, ZIP_SIGNATURE
from wenmai.data.delimited import SEPARATORS, declared_separator, delimited_rows
from wenmai.data.headers import extent, filled, find_header, is_number
from wenmai.data.names import COLUMN_NAMES, plain_name
from wenmai.data.records import Record, is_json, numbered_records, peek
from wenmai.data.rows import Kind, Row, Table
from wenmai.data.workbooks import workbook_rows
from wenmai.errors import InputError
from wenmai.text.files import StrPath, decode_blocks, display_name, read_blocks, split_lines

__all__ = ["Row", "Table", "read_table", "table_from"]

T = TypeVar("T")
IsTable = Callable[[list[Row]], bool]

SAMPLE_ROWS = 200
MAX_COLUMNS = 16_384  # as in Excel
_LABEL = "__label__"
_LABEL_TOKEN = re.compile(rf"(?<!\S){_LABEL}(\S+)(?:\s+,(?!\S))?\s*")  # fastText's tutorial adds a comma


def _ahead(items: Iterable[T], counts: Callable[[T], object]) -> tuple[list[T], Iterator[T]]:
    """The first items, up to SAMPLE_ROWS that count, and the items after those."""
    first, rest, found = [], iter(items), 0
    for item in rest:
        first.append(item)
        found += bool(counts(item))
        if found == SAMPLE_ROWS:
            break
    return first, rest


def _under_header(name: str, kind: Kind, rows: Iterable[Row], names: set[str], **facts: str) -> Table:
    first, rest = _ahead(rows, lambda row: not row.is_empty)
    full = [row for row in first if not row.is_empty]
    if kind == "lines":  # any line may be a text, so only a usual name is a header
        header = next((row for row in full[:1] if plain_name(row.source) in names), None)
    else:
        header = find_header([row for row in full if not declared_separator(str(row.source))], names)
    titles = [row for row in first if header and row.number < header.number]
    first = first[len(titles) + bool(header) :]
    full = [row for row in first if not row.is_empty]
    widths = Counter(map(extent, full))
    width = widths.most_common(1)[0][0] if widths else 1
    if kind == "workbook":  # no stray separator can have made these cells
        width = max(widths, default=1)
    elif not header:  # the last cell may be empty in most rows
        width = min(
            max(widths, default=1),
            Counter(len(row.cells) for row in full or first).most_common(1)[0][0] if full else 1,
        )
    if header:
        width = max(
            extent(header), width if kind == "workbook" else min(max(widths, default=1), len(header.cells))
        )
    if width > MAX_COLUMNS:
        raise InputError(f"{name}: has over {MAX_COLUMNS:,} columns. Put each text in a row of its own.")
    given = (header.cells if header else []) + [""] * width
    columns = [given[n].strip() or f"column {n + 1}" for n in range(width)]
    table = Table(name, kind, columns, [], chain(first, rest), header, titles, **facts)
    table.sample = [
        row._replace(cells=(row.cells + [""] * width)[:width]) for row in full if table.holds_data(row)
    ]
    return table


def _has_a_plain_column(rows: list[Row]) -> bool:
    """Prose has commas too. It has no column of numbers, or of a few short values."""
    width, count = Counter(len(row.cells) for row in rows).most_common(1)[0]
    if width < 2 or count < 0.8 * (len(rows) - 2):
        return False
    for column in zip(*(row.cells for row in rows if len(row.cells) == width), strict=True):
        values = filled(list(column))
        few = len(set(values)) * 2 <= len(values) and all(len(value) <= 30 for value in values)
        if count > 1 and len(values) * 2 > count and (few or all(map(is_number, values[1:] or values))):
            return True
    return False


def _separator(lines: list[str], name: str, names: set[str], is_table: IsTable | None) -> str | None:
    if declared := declared_separator(lines[0]):
        return declared
    suffix = Path(name).suffix.lower()
    if sum("\t" in line.lstrip() for line in lines) * 2 >= len(lines):
        return "\t"

    def fit(separator: str) -> tuple[bool, bool, int]:
        """Whether it gives a header, whether it gives a table, and how many rows agree on their width."""
        rows = [row for row in delimited_rows(lines, separator) if not row.is_empty]
        agreeing = max(Counter(len(row.cells) for row in rows if len(row.cells) > 1).values(), default=0)
        if not agreeing:
            return False, False, 0
        if is_table:
            return False, is_table(rows), agreeing
        header = find_header(rows, names)
        named = bool(header and len(header.cells) > 1 and names & set(map(plain_name, header.cells)))
        return named, _has_a_plain_column(rows) or (suffix == ".csv" and agreeing * 2 > len(rows)), agreeing

    fits = {separator: fit(separator) for separator in SEPARATORS}
    best = max(fits, key=fits.__getitem__)
    if any(fits[best][:2]):
        return best
    return "\t" if suffix == ".tsv" else "," if suffix == ".csv" and not is_table else None


def cell_text(value: Any) -> str:
    """A JSON value as a cell."""
    if isinstance(value, str):
        return value
    if type(value) is int or (type(value) is float and value.is_integer() and abs(value) < 1e15):
        return str(int(value))
    return "" if value is None else json.dumps(value, ensure_ascii=False)


def _of_records(name: str, kind: Kind, records: Iterable[tuple[int, Record]], counted_in: str = "") -> Table:
    first, rest = _ahead(records, bool)
    columns = list(dict.fromkeys(key for _, record in first for key in record))
    if len(columns) > MAX_COLUMNS:
        raise InputError(f"{name}: has over {MAX_COLUMNS:,} fields. Put each text in a record of its own.")

    def as_row(numbered: tuple[int, Record]) -> Row:
        number, record = numbered
        return Row(number, [cell_text(record.get(key)) for key in columns], record)

    sample = list(map(as_row, first))
    return Table(name, kind, columns, sample, chain(sample, map(as_row, rest)), counted_in=counted_in)


def _fasttext_records(lines: Iterable[str]) -> Iterator[tuple[int, Record]]:
    for number, line in enumerate(lines, 1):
        if line.strip():
            parts = _LABEL_TOKEN.split(line)
            yield number, {"label": parts[1::2], "text": "".join(parts[::2]).strip()}


def table_from(
    blocks: Iterable[bytes], name: str, *, names: Iterable[str] = (), is_table: IsTable | None = None
) -> Table:
    """`read_table`, for a file's bytes as they arrive."""
    known = {*COLUMN_NAMES, *(plain_name(one) for one in names if not one.isdecimal())}
    rest = iter(blocks)
    start = next(rest, b"")
    blocks = chain([start], rest)
    if start.startswith((ZIP_SIGNATURE, OLE_SIGNATURE)):
        sheet, rows = workbook_rows(b"".join(blocks), name)
        return _under_header(name, "workbook", rows, known, sheet=sheet, counted_in=f" {sheet}, row ")
    opening, lines = peek(split_lines(decode_blocks(blocks, name), name))
    if is_json(name, opening):
        counted_in, records = numbered_records(lines, name)
        return _of_records(name, "json", records, counted_in)
    first, lines = _ahead(lines, str.strip)
    sample, lines = [line for line in first if line.strip()], chain(first, lines)
    if sum(_LABEL in line and bool(_LABEL_TOKEN.search(line)) for line in sample) * 2 > len(sample):
        return _of_records(name, "fasttext", _fasttext_records(lines))
    if sample and (separator := _separator(sample, name, known, is_table)):
        return _under_header(name, "delimited", delimited_rows(lines, separator), known, separator=separator)
    return _under_header(name, "lines", (Row(n, [line], line) for n, line in enumerate(lines, 1)), known)


def read_table(path: StrPath, *, names: Iterable[str] = (), is_table: IsTable | None = None) -> Table:
    """Open a table, or standard input for "-". Plain lines are a table of one column.

    `names` are column names to know a header by, besides the usual ones. `is_table` replaces the test of
    whether rows cut at commas, semicolons or bars are a table rather than prose.
    """
    table = table_from(read_blocks(path), display_name(path), names=names, is_table=is_table)
    if not table.sample:
        raise InputError(f"{table.name}: the file is empty{' under its header' * bool(table.header)}.")
    return table
