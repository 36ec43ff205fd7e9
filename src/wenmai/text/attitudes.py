"""Whether a text praises or complains, by a model-labelled list of words."""

import math
import re
from functools import cache

from wenmai.text.characters import TABLES

_NEGATION = re.compile(r"[不没无别][^，。！？,.!?\s]{0,3}$")
_REACH = 4  # of a negation, in characters


@cache
def _signs() -> tuple[dict[str, int], re.Pattern[str]]:
    """Words with a sign of 0 hold a shorter word that has one, as 出差 holds 差."""
    lines = map(str.split, (TABLES / "attitudes.txt").read_text("utf-8").splitlines())
    signs = {word: int(sign) for sign, *words in lines for word in words}
    return signs, re.compile("|".join(sorted(signs, key=len, reverse=True)))


def attitude(text: str) -> tuple[float, float]:
    """How one-sided the text's judging words are, and how far the praise leads. Both run from -1 to 1."""
    (signs, words), lead, count, free = _signs(), 0, 0, 0
    for found in words.finditer(text):
        sign, start = signs[found[0]], found.start()
        lead += -sign if _NEGATION.search(text, max(free, start - _REACH), start) else sign
        count += abs(sign)
        free = found.end()  # the 不 of 不错 denies nothing after it
    return lead / (count + 1), math.tanh(lead / 3)
