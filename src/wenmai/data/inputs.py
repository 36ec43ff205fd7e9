"""Files of unlabelled inputs."""

from collections.abc import Iterable, Iterator

from wenmai.data.names import TEXT_FIELDS
from wenmai.data.records import Record, is_json, json_records, peek, text_field
from wenmai.errors import InputError


def read_inputs(
    lines: Iterable[str], name: str, *, field: str | None, reserved: str
) -> Iterator[tuple[str, Record]]:
    """Each text and the record that it came in. No record may already have the field `reserved`."""
    first, lines = peek(lines)
    if not is_json(name, first):
        yield from ((line, {"text": line}) for line in lines)
        return
    for place, record in json_records(lines, name):
        if reserved in record:
            raise InputError(
                f"{place}: the result would overwrite the field {reserved!r}. Rename that field."
            )
        yield text_field(record, [field.lower()] if field else TEXT_FIELDS, place), record
