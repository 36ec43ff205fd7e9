"""Tables of texts, with or without their labels."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

from wenmai.data.columns import Columns
from wenmai.data.guessing import column_title, label_columns, listed, pick_column, spread, text_column
from wenmai.data.labels import check_not_an_error, split_labels
from wenmai.data.tables import Row, Table, read_table
from wenmai.errors import InputError
from wenmai.text.files import StrPath


class Labelled(NamedTuple):
    text: str
    labels: tuple[str, ...]
    place: str


class Described(NamedTuple):
    examples: list[Labelled]
    description: str  # one line: the file, and the columns that were read


def _choose(table: Table, columns: Columns, rows: list[Row]) -> tuple[int, int]:
    """The column of texts and the column of labels."""
    if len(table.columns) == 1:
        raise InputError(
            f"{table.name}: found one column, so no labels. Put a tab between each text and its label."
        )
    given = [] if columns.label is None else [pick_column(table, columns.label, "--label")]
    text = text_column(table, columns.text, rows, besides=given)
    if given == [text]:
        raise InputError(f"{table.name}: --text and --label are the same column. Change one of them.")
    found = given or label_columns(table, rows, besides=[text])
    if len(found) != 1:
        raise InputError(
            f"{table.name}: can't tell which column is the label, of {listed(table, found or None)}. "
            "Give its name or number with --label."
        )
    return text, found[0]


def read_described(
    file: StrPath, columns: Columns | None = None, *, known: Collection[str] = (), strip: bool = True
) -> Described:
    """`read_labelled`, with a line that tells the user how the file was read."""
    columns = columns or Columns()
    table = read_table(file, names=columns.names)
    rows = [Row(row.number, row.cells, None) for row in table]
    text, label = _choose(table, columns, spread(rows))
    cells = {row.cells[label] for row in rows}
    split, separators = split_labels({cell.strip() for cell in cells}, known)
    labels = {cell: split[cell.strip()] for cell in cells}
    several = any(len(own) > 1 for own in labels.values())
    examples, textless = [], []
    for row in rows:
        if row.cells[label] not in known:
            check_not_an_error(row.cells[label], table.place(row))
        own = labels[row.cells[label]]
        if not (words := row.cells[text].strip()):
            textless.append(table.place(row))
        elif own or several or (table.kind == "json" and row.cells[label] == "[]"):
            examples.append(Labelled(words if strip else row.cells[text], own, table.place(row)))
        else:
            raise InputError(
                f"{table.place(row)}: no label in {column_title(table, label)}. Add one, or remove the row."
            )
    if not examples:
        raise InputError(f"{table.name}: {column_title(table, text)} is empty. Name another with --text.")
    description = (
        f"{table.name}{f', sheet {table.sheet!r}' * bool(table.sheet)}: {len(examples):,} rows, "
        f"text from {column_title(table, text)}, label{'s' * several} from {column_title(table, label)}"
    )
    if separators:
        description += f", split at {' and '.join(map(repr, separators))}"
    if textless:
        description += f"; left out {len(textless):,} with no text, the first at {textless[0]}"
    return Described(examples, description + ".")


def read_labelled(
    file: StrPath, columns: Columns | None = None, *, known: Collection[str] = ()
) -> list[Labelled]:
    """Each text with its labels. A model's `known` labels settle how a small file's cells are split."""
    return read_described(file, columns, known=known).examples


def _texts(file: StrPath, columns: Columns) -> Iterator[tuple[Table, Row, str]]:
    table = read_table(file, names=columns.names)
    column = 0 if len(table.columns) == 1 else text_column(table, columns.text)
    return ((table, row, text) for row in table if (text := row.cells[column]).strip())


def read_texts(file: StrPath, columns: Columns | None = None) -> list[str]:
    """The texts of a table, or the lines of a plain file, less the empty ones."""
    return [text.strip() for _, _, text in _texts(file, columns or Columns())]


def read_unlabelled(file: StrPath, columns: Columns) -> list[Labelled]:
    """The same with their places, and not stripped."""
    return [Labelled(text, (), table.place(row)) for table, row, text in _texts(file, columns)]
