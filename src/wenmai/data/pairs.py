"""Files of sentences as typed and as meant, and files of clean text."""

import csv
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from wenmai.data.records import field_named, is_json, json_records, text_field
from wenmai.errors import InputError
from wenmai.text.files import StrPath, display_name, read_lines

SOURCE_FIELDS = [
    "source",
    "src",
    "original_text",
    "wrong",
    "原文",
    "原句",
    "错句",
    "错误",
    "错误句子",
    "错词",
]
TARGET_FIELDS = [
    "target",
    "tgt",
    "correct_text",
    "right",
    "correct",
    "改正",
    "正句",
    "正确",
    "正确句子",
    "正词",
]
MAX_PAIR_CHARACTERS = 10_000  # aligning two versions takes time that grows with the square of their length
_TITLE_ROWS = 5


class Pair(NamedTuple):
    source: str
    target: str


class Examples(NamedTuple):
    pairs: list[Pair]
    clean: list[str]


def _pair(source: str, target: str, place: str) -> Pair:
    if not (source.strip() and target.strip()):
        raise InputError(f"{place}: one side of the pair is empty. A correct sentence is given twice.")
    if max(len(source), len(target)) > MAX_PAIR_CHARACTERS:
        raise InputError(
            f"{place}: a pair has over {MAX_PAIR_CHARACTERS:,} characters. Split it into sentences."
        )
    return Pair(source, target)


def _cells(line: str, separator: str) -> list[str]:
    """Tab-separated files are unquoted as a rule, so quotes count only where a spreadsheet would put them."""
    cells = line.split(separator)
    quoted = [cell for cell in cells if cell.startswith('"')]
    if quoted and (
        separator != "\t"
        or all(cell.endswith('"') and '"' not in cell[1:-1].replace('""', "") for cell in quoted)
    ):
        cells = next(csv.reader([line], delimiter=separator))
    return [cell.strip() for cell in cells]


def _filled(cells: list[str]) -> list[str]:
    return [cell for cell in cells if cell]


def _alike(cells: list[str]) -> bool:
    return len(cells) == 2 and len(set(cells[0]) & set(cells[1])) * 2 >= len(set(cells[1]))


def _separator(lines: list[str]) -> str | None:
    """Tabs make a file a table. Prose has commas too, so those count only between two like sentences."""
    sample = list(islice(filter(str.strip, lines), 200))
    if sum("\t" in line.lstrip() for line in sample) * 2 >= len(sample):
        return "\t"
    for separator in ",;|":
        rows = [_cells(line[:MAX_PAIR_CHARACTERS], separator) for line in sample]
        if any(map(_header_columns, rows[:_TITLE_ROWS])) or sum(
            _alike(_filled(row)) for row in rows
        ) * 2 > len(rows):
            return separator
    return None


def _header_columns(cells: list[str]) -> tuple[int, int] | None:
    columns = {cell: column for column, cell in enumerate(cells)}
    source, target = field_named(columns, SOURCE_FIELDS), field_named(columns, TARGET_FIELDS)
    return (columns[source], columns[target]) if source and target else None


def _rows(lines: list[str], separator: str, name: str) -> Iterator[tuple[str, list[str]]]:
    """Each row's place and cells. In CSV, a quoted cell may run over several lines."""
    reader = csv.reader((line + "\n" for line in lines), delimiter=separator)
    try:
        rows = (_cells(line, separator) for line in lines) if separator == "\t" else reader
        for number, cells in enumerate(rows, 1):
            yield f"{name}:{reader.line_num or number}", [cell.strip() for cell in cells]
    except csv.Error as error:
        raise InputError(
            f"{name}:{reader.line_num or 1}: {error}. Look for a quote that is not closed."
        ) from error


def _table_pairs(lines: list[str], separator: str, name: str) -> Iterator[Pair]:
    rows = [(place, cells) for place, cells in _rows(lines, separator, name) if any(cells)]
    for count, (_, header) in enumerate(rows[:_TITLE_ROWS], 1):
        if columns := _header_columns(header):
            for place, cells in rows[count:]:
                if any(cells[len(header) :]):
                    raise InputError(
                        f"{place}: more columns than the header has. Quote text that holds {separator!r}."
                    )
                cells += [""] * len(header)
                yield _pair(cells[columns[0]], cells[columns[1]], place)
            return
    # A first row with no Chinese in it is a header too, whatever it calls the columns.
    for place, cells in rows[1:] if rows and all(map(str.isascii, rows[0][1])) else rows:
        if len(texts := _filled(cells)) != 2:
            raise InputError(
                f"{place}: expected 2 columns, the sentence as typed and as meant; found {len(texts)}. "
                "Fix the row, or name the two columns source and target in a header."
            )
        yield _pair(texts[0], texts[1], place)


def read_examples(path: StrPath) -> Examples:
    """A table or JSON of pairs, or plain text with a paragraph a line."""
    name, lines = display_name(path), list(read_lines(path))
    first = next(filter(str.strip, lines), None)
    if first is None:
        raise InputError(f"{name}: the file is empty.")
    if is_json(name, first):
        records = json_records(lines, name)
        pairs = [
            _pair(text_field(r, SOURCE_FIELDS, at), text_field(r, TARGET_FIELDS, at), at) for at, r in records
        ]
        return Examples(pairs, [])
    if separator := _separator(lines) or ("\t" if name.lower().endswith(".tsv") else None):
        return Examples(list(_table_pairs(lines, separator, name)), [])
    return Examples([], [line.strip() for line in lines if line.strip()])


def read_pairs(path: StrPath) -> list[Pair]:
    if pairs := read_examples(path).pairs:
        return pairs
    raise InputError(
        f"{display_name(path)}: no pairs. Give each sentence as typed, a tab, and the sentence as meant."
    )
