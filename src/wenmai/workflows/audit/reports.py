"""An audit for people to read, in a terminal or as a page."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from wenmai.text import terminal
from wenmai.workflows import pages
from wenmai.workflows.audit.results import Audit, Duplicate, Giveaway

_IMBALANCED = 5
_WEAK_AGREEMENT = 0.7
_MOST_LISTED = 6
_TERMINAL_CHARACTERS = 32


class _Section(NamedTuple):
    title: str
    advice: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]


def _row(place: str) -> int:
    return int(place.rpartition(":")[2].rpartition(" ")[2])


def _some(names: Sequence[str]) -> str:
    more = len(names) - _MOST_LISTED
    return ", ".join(names[:_MOST_LISTED]) + f" and {more:,} more" * (more > 0)


def _labels(labels: Sequence[str]) -> str:
    return "|".join(labels) or "(none)"


def _copies(duplicate: Duplicate) -> list[object]:
    counts = Counter(map(_labels, duplicate.labels)).most_common()
    votes = [f"{labels} ×{count}" for labels, count in counts]
    return [_some([str(_row(place)) for place in duplicate.places]), _some(votes), duplicate.text]


def _cue(giveaway: Giveaway) -> str:
    verb = {"start": "starts with", "end": "ends with", "anywhere": "has"}[giveaway.where]
    return f"{verb} “{giveaway.cue}”" if giveaway.cue else "ends with no punctuation"


def _balance(audit: Audit) -> _Section:
    advice = []
    if audit.imbalance >= _IMBALANCED:
        advice.append("Accuracy will hide mistakes on the small labels, so go by macro F1.")
    if audit.rare_labels:
        advice.append(f"Too few rows to learn well: {_some(audit.rare_labels)}. Add rows, or merge labels.")
    if audit.unseen_labels:
        advice.append(f"Only in the test file: {_some(audit.unseen_labels)}.")
    return _Section(
        f"Labels: {len(audit.labels):,}, the largest {audit.imbalance:,.1f} times the smallest",
        " ".join(advice),
        ["label", "rows", "%"],
        [[label, rows, 100 * rows / audit.rows] for label, rows in audit.labels.items()],
    )


def _sections(audit: Audit) -> Iterator[_Section]:
    if audit.agreement is not None:
        yield _Section(
            f"Likely wrong labels: {len(audit.wrong_labels):,}",
            f"A model of the other rows agrees with {audit.agreement:.1%} of the rows. "
            + (
                "That is little, so many of these will be its own mistakes."
                if audit.agreement < _WEAK_AGREEMENT
                else "Check these from the top."
            ),
            ["row", "label", "% likely", "suggested", "text"],
            [
                [_row(one.place), _labels(one.labels), 100 * one.score, _labels(one.suggested), one.text]
                for one in audit.wrong_labels
            ],
        )
    for title, advice, repeated in (
        ("Texts with conflicting labels", "Settle on one answer for each.", audit.conflicts),
        ("Texts repeated with the same label", "Each counts as often as it occurs.", audit.duplicates),
    ):
        yield _Section(
            f"{title}: {len(repeated):,}", advice, ["rows", "labels", "text"], list(map(_copies, repeated))
        )
    for title, leaks in (
        ("in train", audit.leaks),
        ("in train but for spaces, punctuation or case", audit.near_leaks),
    ):
        if audit.test_rows is not None:
            yield _Section(
                f"Test rows that are {title}: {len(leaks):,} of {audit.test_rows:,}",
                "They make the test score too high. Remove them from one of the files.",
                ["test row", "train row", "text"],
                [[_row(one.place), _row(one.train_place), one.text] for one in leaks],
            )
    yield _Section(
        f"Boilerplate or punctuation that gives a label away: {len(audit.giveaways):,}",
        "A model will lean on these. Strip any that new texts won't have.",
        ["label", "rows", "% with the label", "% of the label", "cue"],
        [[one.label, one.rows, 100 * one.share, 100 * one.coverage, _cue(one)] for one in audit.giveaways],
    )
    yield _balance(audit)


def _clipped(cell: object) -> object:
    long = isinstance(cell, str) and len(cell) > _TERMINAL_CHARACTERS
    return f"{str(cell)[:_TERMINAL_CHARACTERS]}…" if long else cell


def terminal_report(audit: Audit, *, top: int) -> str:
    """With the first `top` rows of each list."""
    parts = [terminal.printable(line) + "\n" for line in (audit.description, *audit.notes)]
    for title, advice, header, rows in _sections(audit):
        parts.append(f"\n{title}\n")
        if rows:
            parts += [terminal.printable(advice) + "\n"] * bool(advice)
            parts += [terminal.table(header, ([*map(_clipped, row)] for row in rows[:top]))] * bool(top)
            parts += [f"and {len(rows) - top:,} more\n"] * (len(rows) > top > 0)
    return "".join(parts)


def html_report(audit: Audit) -> str:
    figures = {
        "Rows": audit.rows,
        "Labels": len(audit.labels),
        "Likely wrong": None if audit.agreement is None else len(audit.wrong_labels),
        "Conflicts": len(audit.conflicts),
        "Repeats": len(audit.duplicates),
        "Test rows in train": None if audit.test_rows is None else len(audit.leaks),
        "Giveaways": len(audit.giveaways),
    }
    return pages.page(
        f"Audit of {Path(audit.file).name}",
        *map(pages.note, (audit.description, *audit.notes)),
        pages.figures({name: value for name, value in figures.items() if value is not None}),
        *(
            pages.section(title, *([pages.note(advice), pages.table(header, rows)] if rows else []))
            for title, advice, header, rows in _sections(audit)
        ),
    )
