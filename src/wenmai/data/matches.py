"""Tables of texts to match: labelled pairs, pairs that all match, or plain sentences."""

from collections import Counter
from typing import Literal, NamedTuple

from wenmai.data.columns import Columns
from wenmai.data.guessing import column_title, columns_named, listed, pick_column, spread
from wenmai.data.labels import check_not_an_error
from wenmai.data.pair_columns import NAMES, SCORE_NAMES, label_column, match_columns
from wenmai.data.pair_labels import (
    LabelKind,
    is_fraction,
    is_truth,
    is_yes,
    label_kind,
    number_in,
    plain_label,
)
from wenmai.data.tables import Row, Table, read_table
from wenmai.errors import InputError
from wenmai.text.files import StrPath

Kind = Literal[LabelKind, "positives", "sentences"]

DESCRIPTIONS: dict[Kind, str] = {
    "binary": "pairs with yes/no labels",
    "graded": "pairs with graded scores",
    "classes": "pairs with classes",
    "positives": "matching pairs",
    "sentences": "plain sentences",
}
_NO_AGREEMENT = "-"  # how inference sets mark a pair that their annotators disagreed on


class Example(NamedTuple):
    """A plain sentence has only `first`. A matching pair may have a `negative`, which does not match."""

    kind: Kind
    first: str
    second: str = ""
    label: str = ""
    negative: str = ""

    @property
    def grade(self) -> float:
        """For a yes/no label or a graded score."""
        return float(is_yes(self.label)) if self.kind == "binary" else float(self.label)


def _check_label(example: Example, place: str) -> None:
    check_not_an_error(example.label, place)
    if not example.label:
        raise InputError(f"{place}: the pair has no label. Add one, or remove the row.")
    if example.kind == "binary" and not is_truth(example.label):
        wanted = "0 or 1"
    elif example.kind == "graded" and number_in(example.label) is None:
        wanted = "a number"
    else:
        return
    raise InputError(
        f"{place}: expected {wanted} as the label, found {example.label[:40]!r}. "
        "Correct it, or train with --kind."
    )


def _labelled(
    table: Table, rows: list[Row], texts: list[int], column: int, kind: Kind | None
) -> list[Example]:
    labels = [plain_label(row.cells[column]) for row in rows]
    unlabelled = {_NO_AGREEMENT, "-1"} if set(labels) == {"-1", "0", "1", "2"} else {_NO_AGREEMENT}
    counts = Counter(label for label in labels if label and label not in unlabelled)
    kind = kind or label_kind(counts, named_score=column in columns_named(table, SCORE_NAMES))
    examples = []
    for row, label in zip(rows, labels, strict=True):
        if label not in unlabelled:
            examples.append(Example(kind, row.cells[texts[0]], row.cells[texts[1]], label))
            _check_label(examples[-1], table.place(row))
    if kind == "binary" and all(example.grade for example in examples):
        return [example._replace(kind="positives", label="") for example in examples]
    return examples


def _grouped(table: Table, rows: list[Row], text: int, label: int) -> list[Example]:
    """Texts with one label match each other, so each is paired with the first of them."""
    groups = [plain_label(row.cells[label]) for row in rows]
    if all(map(is_truth, groups)) or any(map(is_fraction, groups)):
        raise InputError(
            f"{table.name}: has the labels of pairs, and texts only in {column_title(table, text)}. "
            "Add the other texts, or name both columns with --text."
        )
    leaders: dict[str, str] = {}
    texts = ((row.cells[text], group) for row, group in zip(rows, groups, strict=True) if group)
    pairs = [(one, leaders.setdefault(group, one)) for one, group in texts]
    return [Example("positives", one, leader) for one, leader in pairs if one != leader]


def read_described_matches(
    file: StrPath, columns: Columns | None = None, *, kind: LabelKind | None = None
) -> tuple[list[Example], str]:
    """`read_matches`, with a line that tells the user how the file was read."""
    columns = columns or Columns()
    table = read_table(file, names=[*columns.names, *NAMES])
    every = [Row(row.number, [cell.strip() for cell in row.cells], None) for row in table]
    label = [] if columns.label is None else [pick_column(table, columns.label, "--label")]
    texts = match_columns(table, columns.text, spread(every), besides=label)
    if len({*texts, *label}) < len(texts + label):
        raise InputError(f"{table.name}: --text and --label name one column twice. Change one of them.")
    if len(texts) == 3 and label:
        raise InputError("Three texts a row need no label. Leave out --label.")
    if not label and (len(texts) == 2 or (len(texts) == 1 and not columns.text)):
        label = label_column(table, texts, spread(every))
    rows = [row for row in every if all(row.cells[column] for column in texts[:2])]
    if len(texts) == 1:
        plain = (Example("sentences", row.cells[texts[0]]) for row in rows)
        examples = _grouped(table, rows, texts[0], label[0]) if label else list(plain)
    elif label:
        examples = _labelled(table, rows, texts, label[0], kind)
    else:
        triplets = ([*(row.cells[column] for column in texts), ""] for row in rows)
        examples = [Example("positives", cells[0], cells[1], negative=cells[2]) for cells in triplets]
    if not examples:
        raise InputError(f"{table.name}: no pair found in {listed(table, texts)}. Check --text and --label.")
    description = (
        f"{table.name}: {len(examples):,} {DESCRIPTIONS[examples[0].kind]} from {listed(table, texts)}"
    )
    if label:
        description += (
            f", {'grouped by' if len(texts) == 1 else 'labelled by'} {column_title(table, label[0])}"
        )
    if len(texts) > 1 and len(examples) < len(every):
        description += f"; left out {len(every) - len(examples):,} with an empty text or no agreed label"
    return examples, description + "."


def read_matches(
    file: StrPath, columns: Columns | None = None, *, kind: LabelKind | None = None
) -> list[Example]:
    """A file's examples, all of one kind. `kind` says what its labels are, if it has any."""
    return read_described_matches(file, columns, kind=kind)[0]
