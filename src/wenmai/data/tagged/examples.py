"""A labelled text, and the group that it belongs to."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from wenmai.data.records import field_named
from wenmai.errors import InputError


class Span(NamedTuple):
    """Offsets count code points, and `end` is exclusive."""

    start: int
    end: int
    label: str


class Tagged(NamedTuple):
    """Spans are sorted and distinct. They may nest or overlap."""

    text: str
    spans: tuple[Span, ...]
    group: str | None = None


def quoted(value: object) -> str:
    """A value from a file, short enough for a message."""
    shown = json.dumps(value, ensure_ascii=False)
    return shown if len(shown) <= 60 else f"{shown[:59]}…"


def group_of(fields: Mapping[str, Any], group: str | None, place: str) -> str | None:
    """The value of the field that the user named, if they named one."""
    if group is None:
        return None
    key = field_named(dict(fields), [group.strip().lower()])
    if key is None:
        found = ", ".join(fields)[:80] or "none"
        raise InputError(f"{place}: there is no {group!r} to group by. The fields here are: {found}.")
    value = fields[key]
    if value is None or isinstance(value, dict | list) or not str(value).strip():
        raise InputError(f"{place}: {key} must be a name or a number to group by, not {quoted(value)}.")
    return str(value).strip()
