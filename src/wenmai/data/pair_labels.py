"""The label of a pair of texts: yes or no, a graded score, or a class."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Literal

LabelKind = Literal["binary", "graded", "classes"]

_YES = {"1", "true", "yes", "y", "match", "same", "是", "相似", "匹配", "相同", "相关"}
_NO = {"0", "-1", "false", "no", "n", "mismatch", "different", "否", "不相似", "不匹配", "不同", "不相关"}
_DECIMAL_COMMA = re.compile(r"-?\d+,\d+")
_MOST_NUMBERED_CLASSES = 3
_STRAY_SHARE = 0.02
_FEWEST_WITH_A_STRAY = 10


def number_in(label: str) -> float | None:
    try:
        return number if math.isfinite(number := float(label)) else None
    except ValueError:
        return None


def plain_label(cell: str) -> str:
    """A number is written in one way, though spreadsheets save 1 as 1.0, 1,0 or 1E+00."""
    text = unicodedata.normalize("NFKC", cell.strip())
    text = text.replace(",", ".") if _DECIMAL_COMMA.fullmatch(text) else text
    if (number := number_in(text)) is None:
        return cell.strip()
    return str(int(number)) if number.is_integer() and not text.isdecimal() else text


def is_yes(label: str) -> bool:
    return label.lower() in _YES


def is_truth(label: str) -> bool:
    return is_yes(label) or label.lower() in _NO


def is_fraction(label: str) -> bool:
    return bool((number_in(label) or 0) % 1)


def label_kind(labels: Counter[str], *, named_score: bool) -> LabelKind:
    """A few stray labels do not decide, so that they can be reported."""
    strays = max(_STRAY_SHARE * labels.total(), labels.total() >= _FEWEST_WITH_A_STRAY)

    def nearly_all(some: Iterable[str]) -> bool:
        return sum(labels[label] for label in some) >= labels.total() - strays

    numbers = [label for label in labels if number_in(label) is not None]
    if set(labels) != {"-1", "0", "1"} and nearly_all(filter(is_truth, labels)):
        return "binary"
    if len(numbers) * 2 <= len(labels) and not nearly_all(numbers):
        return "classes"
    few = len(numbers) <= _MOST_NUMBERED_CLASSES and not any(map(is_fraction, numbers))
    return "classes" if few and not named_score else "graded"
