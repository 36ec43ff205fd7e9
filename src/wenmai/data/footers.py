"""Rows of a table that are no part of its data: totals, and the end of a Markdown fence."""

import re
from collections.abc import Iterable

from wenmai.data.pair_labels import number_in

_TOTAL = r"[合总總小共累]\s*[计計]|[汇匯彙][总總]|[总總][和数數]|(?:sub-?|grand )?totals?|sum"
_FOOTER = re.compile(rf"\s*(?:(?P<total>{_TOTAL})\s*[:：]?[\d\s.,%¥$+-]*|```\s*)", re.IGNORECASE)


def _is_unlike(cell: str, others: list[str]) -> bool:
    """Empty where no other row is, or more than any."""
    if not cell.strip():
        return all(map(str.strip, others))
    number = number_in(cell.replace(",", ""))
    return number is not None and all(number > (number_in(other.replace(",", "")) or 0) for other in others)


def is_footer(cells: list[str], sample: Iterable[list[str]]) -> bool:
    """`sample` is the table's first rows. The word alone does not decide, as 合计 may be a text to label."""
    if not (found := _FOOTER.fullmatch("".join(cells))):
        return False
    others = [row for row in sample if not _FOOTER.fullmatch("".join(row))]
    columns = zip([*cells, *[""] * len(others[0])], *others, strict=False) if others else ()
    return not found["total"] or any(_is_unlike(cell, rest) for cell, *rest in columns)
