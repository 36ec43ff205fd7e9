"""Which columns of a table hold the texts to match, and which their label."""

from collections.abc import Sequence

from wenmai.data.guessing import (
    columns_named,
    label_columns,
    listed,
    pick_column,
    text_column,
    text_columns,
    text_pair,
)
from wenmai.data.headers import is_number
from wenmai.data.names import CLASS_NAMES, LABEL_NAMES, OTHER_NAMES, plain_name
from wenmai.data.pair_labels import is_fraction, is_truth, plain_label
from wenmai.data.rows import Row, Table
from wenmai.errors import InputError

SCORE_NAMES = ["score", "similarity", "sim", "relevance", "分数", "得分", "相似度"]
_ANSWER_NAMES = ["answer", "reply", "response", "答案", "回答", "回复", "标准问", "标准问题"]
_SECOND_NAMES = [*_ANSWER_NAMES, "hypothesis", "passage", "document", "positive", "假设"]
_TRIPLET_NAMES = [["anchor", "query", "question"], ["positive", "pos"], ["negative", "neg"]]
NAMES = [*SCORE_NAMES, *_SECOND_NAMES, *(name for names in _TRIPLET_NAMES for name in names)]


def _words(table: Table, rows: Sequence[Row]) -> dict[int, set[str]]:
    """The different values of each column that might hold texts."""
    named = columns_named(table, [*LABEL_NAMES, *CLASS_NAMES, *OTHER_NAMES])
    values = {n: {row.cells[n] for row in rows} - {""} for n in range(len(table.columns)) if n not in named}
    return {n: own for n, own in values.items() if not all(is_number(one) or is_truth(one) for one in own)}


def _in_order(table: Table, pair: Sequence[int]) -> list[int]:
    """By their names where those say, as with sentence1 and sentence2. Else from left to right."""
    names = {column: plain_name(table.columns[column]) for column in pair}
    numbered = table.has_names and len({name[:-1] for name in names.values()}) == 1
    numbered = numbered and all(name[-1:].isascii() for name in names.values())
    return sorted(pair, key=lambda n: (names[n] in _SECOND_NAMES, names[n] if numbered else "", n))


def match_columns(
    table: Table, wanted: Sequence[str], rows: Sequence[Row], *, besides: Sequence[int] = ()
) -> list[int]:
    """One column of texts, two, or three: a text, its match, and one that does not match."""
    if len(wanted) > 3:
        raise InputError("Give --text at most three times: a text, its match, and one that does not match.")
    if wanted:
        return [pick_column(table, one, "--text") for one in wanted]
    triplet = [columns_named(table, names)[:1] for names in _TRIPLET_NAMES]
    if all(triplet):
        return [column for [column] in triplet]
    words = {column: own for column, own in _words(table, rows).items() if column not in besides}
    texts = [column for column in text_columns(table, rows) if column in words]
    answers = [column for column in columns_named(table, _ANSWER_NAMES) if column in words]
    if len(answers) == 1 and len(questions := [column for column in texts if column not in answers]) == 1:
        return questions + answers
    if len(texts) > 1:
        return _in_order(table, texts if len(texts) == 2 else text_pair(table, (), rows))
    # A query that is listed with each of its candidates repeats as a label does, though less.
    varied = sorted(words, key=lambda column: -len(words[column]))[:2]
    if len(words) in (2, 3) and (besides or label_column(table, varied, rows)):
        return _in_order(table, varied)
    return [text_column(table, (), rows, besides=besides)]


def pair_columns(table: Table, wanted: Sequence[str] = ()) -> tuple[int, int]:
    """The two texts of pairs to predict on, in the order that training reads them."""
    found = [] if wanted else match_columns(table, (), table.sample)
    return (found[0], found[1]) if len(found) > 1 else text_pair(table, wanted)


def label_column(table: Table, texts: Sequence[int], rows: Sequence[Row]) -> list[int]:
    """No column, or one."""
    ids = columns_named(table, [name for name in OTHER_NAMES if name not in SCORE_NAMES])
    others = [column for column in range(len(table.columns)) if column not in (*texts, *ids)]
    values = {column: {plain_label(row.cells[column]) for row in rows} - {""} for column in others}
    found = [
        [n for n in columns_named(table, names) if values.get(n)] for names in (LABEL_NAMES, SCORE_NAMES)
    ]
    if len(texts) > 1:
        found.append([n for n, own in values.items() if own and all(map(is_truth, own))])
        found.append([n for n, own in values.items() if any(map(is_fraction, own))])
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
