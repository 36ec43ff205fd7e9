"""Word-list files: words to protect, and replacements to make."""

import re
from collections.abc import Iterator

from wenmai.data.names import SOURCE_FIELDS, TARGET_FIELDS
from wenmai.errors import InputError
from wenmai.text.files import StrPath, display_name, read_lines

# Tried in this order, so that an entry may hold spaces when something stronger separates it.
_SEPARATORS = [re.compile(pattern) for pattern in (r"\t", r"->|=>|→", r"[,，;；]", r"\s+")]
_AFTER_WORD = re.compile(r"\t.*|[ ,;]\d+([ ,;][a-z]+)?$|(?<![,;])[,;]+$")


def _entries(path: StrPath) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(read_lines(path), 1):
        if (entry := line.strip()) and not entry.startswith("#"):
            yield number, entry


def read_protected(path: StrPath) -> list[str]:
    """One word or phrase a line. A count and a tag may follow it, as in jieba's dictionaries."""
    return [word for _, entry in _entries(path) if (word := _AFTER_WORD.sub("", entry).strip('" '))]


def split_replacement(entry: str) -> tuple[str, str] | None:
    """The wrong and the right side of one entry. A frequency may follow them, as in pycorrector's files."""
    for separator in _SEPARATORS:
        match [field.strip('" ') for field in separator.split(entry) if field.strip()]:
            case [wrong, right] if wrong:
                return wrong, right
            case [wrong, right, frequency] if wrong and frequency.isdigit():
                return wrong, right
    return None


def read_replacements(path: StrPath) -> dict[str, str]:
    """One `wrong right` pair a line. Of two entries for one word, the later holds."""
    replacements: dict[str, str] = {}
    for number, entry in _entries(path):
        if not (pair := split_replacement(entry)):
            raise InputError(
                f"{display_name(path)}:{number}: expected a wrong word and its replacement, "
                f"separated by a tab or a space; found {entry[:40]!r}."
            )
        is_header = not replacements and pair[0].lower() in SOURCE_FIELDS and pair[1].lower() in TARGET_FIELDS
        if not is_header:
            replacements[pair[0]] = pair[1]
    return replacements
