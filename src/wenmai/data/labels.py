"""Finding out whether cells of labels hold one each or several."""

import ast
import json
import re
import unicodedata
from collections.abc import Collection
from contextlib import suppress

from wenmai.data.tables import cell_text
from wenmai.errors import InputError

_LIST_SEPARATORS = "|,;，；、\n"
_WORD_SEPARATORS = "/ +&#"  # as usual inside one label as between two
_LONGEST_LIST = 100_000
_SPREADSHEET_ERROR = re.compile(r"#(?:N/A|NAME\?|(?:DIV/0|VALUE|REF|NUM|NULL|SPILL|CALC)!)")
_WHOLE_NUMBER = re.compile(r"(-?\d+)(?:\.0+)?")


def check_not_an_error(label: str, place: str) -> None:
    if _SPREADSHEET_ERROR.fullmatch(label):
        raise InputError(
            f"{place}: the label is {label}, from a formula that failed. Fix it, or remove the row."
        )


def _listed(cell: str) -> list[str] | None:
    """The labels of `["a", "b"]`, which may be spelled as Python prints it."""
    if cell.startswith("[") and cell.endswith("]") and len(cell) < _LONGEST_LIST:
        for parse in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                if isinstance(values := parse(cell), list):
                    return [cell_text(value).strip() for value in values]
    return None


def _parts(cell: str, separator: str) -> list[str]:
    return [part for piece in cell.split(separator) if (part := piece.strip())]


def _separates(cells: Collection[str], separator: str, known: Collection[str]) -> bool:
    """Labels in a list also occur alone, or in another order. The pieces of one label do not."""
    cut = [_parts(cell, separator) for cell in cells]
    lists = [parts for parts in cut if len(parts) > 1]
    free = {parts[0] for parts in cut if len(parts) == 1} | set(known)
    free |= {parts[0] for parts in lists} & {part for parts in lists for part in parts[1:]}
    wholly = sum(free.issuperset(parts) for parts in lists)
    if separator in _WORD_SEPARATORS:
        return wholly > len(lists) / 2 and (wholly > 1 or bool(known))
    if separator == "|":  # all but never part of a name
        return any(free.intersection(parts) for parts in lists)
    partly = sum(bool(free.intersection(parts[1:])) for parts in lists)
    return wholly > len(lists) / 2 or partly >= max(2, len(lists) / 4)


def _number(label: str) -> str:
    """One spelling for 3, ３ and the 3.0 that pandas writes. 03 may be a code of its own."""
    found = _WHOLE_NUMBER.fullmatch(label)
    return unicodedata.normalize("NFKC", found[1]) if found else label


def split_labels(
    cells: Collection[str], known: Collection[str] = ()
) -> tuple[dict[str, tuple[str, ...]], str]:
    """The labels in each of these distinct cells, and the separators found. Known labels are never cut."""
    known = set(known)
    lists = {cell: items for cell in cells if cell not in known and (items := _listed(cell)) is not None}
    cut = {cell: [cell] for cell in cells if cell not in known and cell not in lists}
    found = ""
    for separator in _LIST_SEPARATORS + _WORD_SEPARATORS:
        pieces = {part for parts in cut.values() for part in parts if part not in known}
        if not (found and separator in _WORD_SEPARATORS) and _separates(pieces, separator, known):
            found += separator
            cut = {
                cell: [
                    new for part in parts for new in ([part] if part in known else _parts(part, separator))
                ]
                for cell, parts in cut.items()
            }
    labels = {cell: [cell] for cell in cells} | lists | cut
    names = sorted(
        {name for own in labels.values() for name in own if name}, key=lambda name: (len(name), name)
    )
    usual = {_number(name): name for name in [*reversed(names), *sorted(known)]}
    spelled = {name: name if name in known else usual[_number(name)] for name in names}
    return {
        cell: tuple(dict.fromkeys(spelled[name] for name in own if name)) for cell, own in labels.items()
    }, found
