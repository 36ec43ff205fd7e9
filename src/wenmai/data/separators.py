"""Whether lines of text are a table, and what separates its cells."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

from wenmai.data.delimited import SEPARATORS, declared_separator, delimited_rows
from wenmai.data.headers import filled, find_header, is_number, to_judge
from wenmai.data.names import plain_name
from wenmai.data.rows import Row

IsTable = Callable[[list[Row]], bool]


def _has_a_plain_column(rows: list[Row]) -> bool:
    """Prose has commas too. It has no column of numbers, or of a few short values."""
    width, count = Counter(len(row.cells) for row in rows).most_common(1)[0]
    if width < 2 or count < max(0.95 * (len(rows) - 2), len(rows) / 2):
        return False
    for column in zip(*(row.cells for row in rows if len(row.cells) == width), strict=True):
        values = filled(list(column))
        few = 2 < len(set(values)) * 2 <= len(values) and all(len(value) <= 30 for value in values)
        if count > 1 and len(values) * 2 > count and (few or all(map(is_number, values[1:] or values))):
            return True
    return False


def table_separator(lines: list[str], name: str, names: set[str], is_table: IsTable | None) -> str | None:
    """None for prose. `lines` are a file's first that hold anything, and `names` are usual in a header."""
    if declared := declared_separator(lines[0]):
        return declared
    suffix = Path(name).suffix.lower()
    if sum("\t" in line.lstrip() for line in lines) * 2 >= len(lines):
        return "\t"

    def fit(separator: str) -> tuple[bool, bool, int]:
        """Whether it gives a header, whether it gives a table, and how many rows agree on their width."""
        rows = to_judge(delimited_rows(lines, separator))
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
