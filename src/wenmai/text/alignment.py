"""Where two versions of a labelled sentence differ. Predictions never need this: they carry their offsets."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from os.path import commonprefix
from typing import NamedTuple


class Change(NamedTuple):
    """One character replaced or deleted (`end` is `start + 1`), or text inserted (`end` is `start`)."""

    start: int
    end: int
    new: str


def _replacements(source: str, target: str, offset: int) -> Iterator[Change]:
    for at, (old, new) in enumerate(zip(source, target, strict=False), offset):
        if old != new:
            yield Change(at, at + 1, new)


def changes(source: str, target: str) -> list[Change]:
    """What turns `source` into `target`. At equal lengths, characters are compared place by place."""
    shared = len(commonprefix([source, target]))  # noqa: RUF071
    in_place = list(_replacements(source, target, 0))
    if len(source) == len(target) and len(in_place) <= 4:
        return in_place
    found: list[Change] = []
    matcher = SequenceMatcher(None, source[shared:], target[shared:], autojunk=False)
    for operation, start, end, new_start, new_end in matcher.get_opcodes():
        if operation != "equal":
            start, end, new = shared + start, shared + end, target[shared + new_start : shared + new_end]
            found += _replacements(source[start:end], new, start)
            found += (Change(at, at + 1, "") for at in range(start + len(new), end))
            if len(new) > end - start:
                found.append(Change(end, end, new[end - start :]))
    # A character dropped here and one doubled there also leave the length as it was.
    return in_place if len(source) == len(target) and len(in_place) <= 2 * len(found) else found
