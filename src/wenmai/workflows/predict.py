"""Each row of a table with the model's result, as a JSON record or as cells to add."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields, is_dataclass
from itertools import chain, count, tee
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from wenmai.data.inputs import record_maker, text_reader
from wenmai.data.names import plain_name
from wenmai.data.records import Record
from wenmai.data.tables import Row, Table, widened
from wenmai.errors import InputError
from wenmai.workflows.saving import Cells, heading, save_with_columns

if TYPE_CHECKING:
    from wenmai.runtime.model import Model

RESULT_FIELD = "prediction"


class Added(NamedTuple):
    names: tuple[str, ...]
    cells: Callable[[Any], Cells]


def _classified(prediction: Any) -> Cells:
    scores = [prediction.scores[label] for label in prediction.labels]
    return ["|".join(prediction.labels), round(min(scores), 4) if scores else ""]


def _corrected(correction: Any) -> Cells:
    return [correction.text, "; ".join(f"{edit.old}→{edit.new}" for edit in correction.edits)]


_ADDED = {
    "classify": Added(("label", "score"), _classified),
    "correct": Added(("corrected", "edits"), _corrected),
    "match": Added(("label", "score"), lambda match: [match.label, round(match.score, 4)]),
    "tag": Added(("entities",), lambda found: ["; ".join(f"{one.text} ({one.label})" for one in found)]),
}
_TEXT = Added(("output",), lambda text: [text])


def _results(
    model: "Model[Any, Any]", table: Table, wanted: Sequence[str], wants: Callable[[Row], bool]
) -> Iterator[tuple[Row, list[str], Any]]:
    """Each row of the body. One that is wanted comes with its texts and its result."""
    pairs = model.input_type is not str
    texts_of = text_reader(table, wanted, pairs=pairs, guess=model.task != "correct")

    def read(row: Row) -> tuple[Row, list[str]]:
        return (row := table.fitted(row), texts_of(row)) if wants(row) else (row, [])

    ahead, rows = tee(map(read, table.body))
    results = model.stream(tuple(texts) if pairs else texts[0] for _, texts in ahead if texts)
    return ((row, texts, next(results) if texts else None) for row, texts in rows)


def _plain(value: Any) -> Any:
    """As `asdict`, for any result, and with no deep copies."""
    if is_dataclass(value):
        return {field.name: _plain(getattr(value, field.name)) for field in fields(value)}
    return [_plain(one) for one in value] if isinstance(value, list | tuple) else value


def predicted_records(model: "Model[Any, Any]", table: Table, wanted: Sequence[str]) -> Iterator[Record]:
    """One for each record, plain line, or row that is not empty."""
    table = widened(table) if table.kind == "workbook" else table
    every = table.kind in ("json", "lines")
    as_record = record_maker(table)
    for row, texts, result in _results(model, table, wanted, lambda row: every or table.holds_data(row)):
        if texts:
            if RESULT_FIELD in (record := as_record(row)):
                raise InputError(
                    f"{table.place(row)}: the result would overwrite the field {RESULT_FIELD!r}. "
                    "Rename that field."
                )
            yield {**record, RESULT_FIELD: _plain(result)}


def _unused(names: Sequence[str], table: Table) -> list[str]:
    taken = set(map(plain_name, table.columns))
    forms = chain(["{}", "predicted_{}"], (f"predicted_{{}}_{number}" for number in count(2)))
    return next(new for form in forms if taken.isdisjoint(new := [form.format(name) for name in names]))


def _predicted_rows(
    model: "Model[Any, Any]", table: Table, wanted: Sequence[str]
) -> Iterator[tuple[Row, Cells]]:
    """Every row, with the cells to add to it. Titles, and rows with no text, get none."""
    added = _ADDED.get(model.task, _TEXT)
    names = _unused(added.names, table)
    yield from heading(table, names)
    for row, texts, result in _results(model, table, wanted, table.holds_data):
        if texts:
            yield row, added.cells(result) if all(map(str.strip, texts)) else []
        else:
            yield (row, []) if row.is_empty else (table.fitted(row), names)


def save_predictions(model: "Model[Any, Any]", table: Table, wanted: Sequence[str], out: Path) -> None:
    table = widened(table)
    save_with_columns(table, _predicted_rows(model, table, wanted), out)
