"""Tables of texts to match: labelled pairs, pairs that all match, or plain sentences."""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Literal, NamedTuple

from wenmai.data.columns import Columns
from wenmai.data.guessing import (
    column_title,
    columns_named,
    label_columns,
    listed,
    pick_column,
    spread,
    text_column,
    text_columns,
    text_pair,
)
from wenmai.data.headers import is_number
from wenmai.data.names import CLASS_NAMES, LABEL_NAMES, OTHER_NAMES
from wenmai.data.tables import Row, Table, read_table
from wenmai.errors import InputError
from wenmai.text.files import StrPath

LabelKind = Literal["binary", "graded", "classes"]
Kind = Literal[LabelKind, "positives", "sentences"]

DESCRIPTIONS: dict[Kind, str] = {
    "binary": "pairs with yes/no labels",
    "graded": "pairs with graded scores",
    "classes": "pairs with classes",
    "positives": "matching pairs",
    "sentences": "plain sentences",
}
_YES = {"1", "true", "yes", "y", "match", "same", "是", "相似", "匹配", "相同", "相关"}
_NO = {"0", "-1", "false", "no", "n", "mismatch", "different", "否", "不相似", "不匹配", "不同", "不相关"}
_NO_AGREEMENT = "-"  # how inference sets mark a pair that their annotators disagreed on
_SCORE_NAMES = ["score", "similarity", "sim", "relevance", "is_duplicate", "分数", "得分", "相似度"]
_ANSWER_NAMES = ["answer", "reply", "response", "答案", "回答", "回复", "标准问", "标准问题"]
_TRIPLET_NAMES = [
    ["anchor", "query", "question", "sent0"],
    ["positive", "pos", "sent1"],
    ["negative", "neg", "hard_neg"],
]
_MOST_NUMBERED_CLASSES = 3
_STRAY_SHARE = 0.02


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
        return float(self.label.lower() in _YES) if self.kind == "binary" else float(self.label)


def _number(cell: str) -> float | None:
    try:
        return number if math.isfinite(number := float(cell)) else None
    except ValueError:
        return None


def _plain_label(cell: str) -> str:
    """Spreadsheets and pandas write 1 as 1.0."""
    number = _number(cell)
    return str(int(number)) if number is not None and number.is_integer() and "." in cell else cell.strip()


def _is_truth(label: str) -> bool:
    return label.lower() in _YES or label.lower() in _NO


def _words(table: Table, rows: list[Row]) -> dict[int, set[str]]:
    """The different values of each column that might hold texts."""
    named = columns_named(table, [*LABEL_NAMES, *CLASS_NAMES, *OTHER_NAMES])
    values = {n: {row.cells[n] for row in rows} - {""} for n in range(len(table.columns)) if n not in named}
    return {n: own for n, own in values.items() if not all(is_number(one) or _is_truth(one) for one in own)}


def _text_columns(table: Table, columns: Columns, rows: list[Row], label: list[int]) -> list[int]:
    if len(columns.text) > 3:
        raise InputError("Give --text at most three times: a text, its match, and one that does not match.")
    if columns.text:
        return [pick_column(table, one, "--text") for one in columns.text]
    triplet = [columns_named(table, names)[:1] for names in _TRIPLET_NAMES]
    if all(triplet):
        return [column for [column] in triplet]
    words = {column: own for column, own in _words(table, rows).items() if column not in label}
    texts = [column for column in text_columns(table, rows) if column in words]
    answers = [column for column in columns_named(table, _ANSWER_NAMES) if column in words]
    if len(answers) == 1 and len(questions := [column for column in texts if column not in answers]) == 1:
        return questions + answers
    if len(texts) == 2:
        return texts
    # A query that is listed with each of its candidates repeats as a label does, though less.
    by_variety = sorted(words, key=lambda column: -len(words[column]))
    if len(texts) < 2 <= len(words) <= 3 and (label or _label_column(table, by_variety[:2], rows)):
        return sorted(by_variety[:2])
    if len(texts) < 2:
        return [text_column(table, (), rows, besides=label)]
    return list(text_pair(table, (), rows))


def _label_column(table: Table, texts: list[int], rows: list[Row]) -> list[int]:
    """No column, or one."""
    ids = columns_named(table, [name for name in OTHER_NAMES if name not in _SCORE_NAMES])
    others = [column for column in range(len(table.columns)) if column not in texts + ids]
    values = {column: {_plain_label(row.cells[column]) for row in rows} - {""} for column in others}
    found = [
        [column for column in columns_named(table, names) if values.get(column)]
        for names in (LABEL_NAMES, _SCORE_NAMES)
    ]
    if len(texts) > 1:
        found.append([n for n, own in values.items() if own and all(map(_is_truth, own))])
        found.append([n for n, own in values.items() if any((_number(one) or 0) % 1 for one in own)])
    # An FAQ's other columns, such as a topic, say nothing of how well a question and its answer match.
    if len(texts) == 1 or texts[1] not in columns_named(table, _ANSWER_NAMES):
        found.append(label_columns(table, rows, besides=texts))
    best = next(filter(None, found), [])
    if len(best) > 1:
        raise InputError(
            f"{table.name}: can't tell which column is the label, of {listed(table, best)}. "
            "Give its name or number with --label."
        )
    return best


def _label_kind(labels: Counter[str], *, named_score: bool) -> Kind:
    """A few stray labels do not decide, so that they can be reported."""

    def nearly_all(some: Sequence[str]) -> bool:
        return sum(labels[label] for label in some) >= (1 - _STRAY_SHARE) * labels.total()

    numbers = {label: number for label in labels if (number := _number(label)) is not None}
    if set(labels) != {"-1", "0", "1"} and nearly_all(list(filter(_is_truth, labels))):
        return "binary"
    if len(numbers) * 2 <= len(labels) and not nearly_all(list(numbers)):
        return "classes"
    few = len(numbers) <= _MOST_NUMBERED_CLASSES and all(number.is_integer() for number in numbers.values())
    return "classes" if few and not named_score else "graded"


def _check_label(example: Example, place: str) -> None:
    if not example.label:
        raise InputError(f"{place}: the pair has no label. Add one, or remove the row.")
    if example.kind == "binary" and not _is_truth(example.label):
        wanted = "0 or 1"
    elif example.kind == "graded" and _number(example.label) is None:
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
    labels = [_plain_label(row.cells[column]) for row in rows]
    unlabelled = {_NO_AGREEMENT, "-1"} if set(labels) == {"-1", "0", "1", "2"} else {_NO_AGREEMENT}
    counts = Counter(label for label in labels if label and label not in unlabelled)
    kind = kind or _label_kind(counts, named_score=column in columns_named(table, _SCORE_NAMES))
    examples = []
    for row, label in zip(rows, labels, strict=True):
        if label not in unlabelled:
            examples.append(Example(kind, row.cells[texts[0]], row.cells[texts[1]], label))
            _check_label(examples[-1], table.place(row))
    if kind == "binary" and all(example.grade for example in examples):
        return [example._replace(kind="positives", label="") for example in examples]
    return examples


def _grouped(rows: list[Row], text: int, label: int) -> list[Example]:
    """Texts with one label match each other, so each is paired with the first of them."""
    leaders: dict[str, str] = {}
    pairs = [
        (row.cells[text], leaders.setdefault(group, row.cells[text]))
        for row in rows
        if (group := _plain_label(row.cells[label]))
    ]
    return [Example("positives", one, leader) for one, leader in pairs if one != leader]


def read_described_matches(
    file: StrPath, columns: Columns | None = None, *, kind: LabelKind | None = None
) -> tuple[list[Example], str]:
    """`read_matches`, with a line that tells the user how the file was read."""
    columns = columns or Columns()
    names = [*columns.text, *filter(None, [columns.label]), *_SCORE_NAMES, *_ANSWER_NAMES]
    table = read_table(file, names=[*names, *(name for group in _TRIPLET_NAMES for name in group)])
    every = [Row(row.number, [cell.strip() for cell in row.cells], None) for row in table]
    label = [] if columns.label is None else [pick_column(table, columns.label, "--label")]
    texts = _text_columns(table, columns, spread(every), label)
    if len({*texts, *label}) < len(texts + label):
        raise InputError(f"{table.name}: --text and --label name one column twice. Change one of them.")
    if len(texts) == 3 and label:
        raise InputError("Three texts a row need no label. Leave out --label.")
    if not label and (len(texts) == 2 or (len(texts) == 1 and not columns.text)):
        label = _label_column(table, texts, spread(every))
    rows = [row for row in every if all(row.cells[column] for column in texts[:2])]
    if len(texts) == 1:
        plain = (Example("sentences", row.cells[texts[0]]) for row in rows)
        examples = _grouped(rows, texts[0], label[0]) if label else list(plain)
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
