"""The edits worth weighing at a doubted character, each with the evidence for it."""

from collections.abc import Iterator, Mapping
from math import log, sqrt
from typing import NamedTuple

from wenmai.tasks.correct.doubts import DELETE, Doubt
from wenmai.tasks.correct.meaning import changes_meaning
from wenmai.tasks.correct.results import Kind
from wenmai.text.characters import HAN, Sound, characters, compare_sounds, look_alike
from wenmai.text.typos import PARTICLES
from wenmai.text.words import words_over

# The hundred commonest, which together name over four in five people in China.
_SURNAMES = frozenset(
    "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林高罗郑梁谢宋唐许邓韩冯曹彭曾肖田董潘袁蔡蒋余于杜叶程魏苏吕丁任卢"
    "姚沈钟姜崔谭陆范汪廖石金韦贾夏付方邹熊白孟秦邱侯江尹薛闫雷龙黎史陶贺毛段郝顾龚邵万覃武钱戴严莫孔向常"
)
_LEAST_UNLIKE = 0.2  # an edit with no likeness to back it never wins with less


class Candidate(NamedTuple):
    start: int
    end: int
    new: str
    kind: Kind
    probability: float
    evidence: dict[str, float]


def _is_common(character: str) -> bool:
    return character in characters() and characters()[character].level < 3


def _word_evidence(side: str, text: str, start: int, end: int) -> dict[str, float]:
    """What the dictionary says of `start:end`. Where that is empty, the word must span the join."""
    words = words_over(text, start, end) if start < end else words_over(text, start - 1, end + 1)
    if not words:
        return {}
    return {
        f"{side} word": 1,
        f"{side} word's use": log(max(count for _, count in words)) / 10,
        f"{side} long word": any(length > 2 for length, _ in words),
    }


def _may_be_a_name(text: str, offset: int) -> bool:
    nearby = range(max(0, offset - 2), offset + 1)
    return any(text[at] in _SURNAMES and not words_over(text, at, at + 1) for at in nearby)


def _candidate(
    text: str, start: int, end: int, new: str, kind: Kind, probability: float, *clues: str
) -> Iterator[Candidate]:
    if changes_meaning(text, start, end, new, alike=kind in ("sound", "shape")):
        return
    evidence = dict.fromkeys(clues, 1.0)
    if "particle" not in clues:
        evidence |= _word_evidence("new", text[:start] + new + text[end:], start, start + len(new))
        evidence |= _word_evidence("old", text, start, end)
        evidence["name"] = _may_be_a_name(text, start)
    yield Candidate(start, end, new, kind, probability, evidence | {"probability": log(probability)})


def _replacement(text: str, offset: int, new: str, probability: float) -> Iterator[Candidate]:
    old = text[offset]
    sound, shape = compare_sounds(old, new), look_alike(old, new)
    kind: Kind
    if old in PARTICLES and new in PARTICLES:
        kind, clues = "sound", ["particle"]
    elif sound is not Sound.OTHER:
        kind, clues = "sound", [f"{sound.value} sound", *["shape too"] * shape]
    elif shape:
        kind, clues = "shape", ["shape"]
    elif probability >= _LEAST_UNLIKE:
        kind, clues = "other", ["other"]
    else:
        return
    yield from _candidate(text, offset, offset + 1, new, kind, probability, *clues)


def _deletion(text: str, offset: int, doubts: Mapping[int, Doubt]) -> Iterator[Candidate]:
    probability = doubts[offset].options.get(DELETE, 0)
    twins = [at for at in (offset - 1, offset + 1) if at >= 0 and text[at : at + 1] == text[offset]]
    # Deleting either of a doubled pair gives the same text, so the network splits its belief between them.
    probability += sum(doubts[at].options.get(DELETE, 0) for at in twins if at in doubts)
    if probability >= _LEAST_UNLIKE:
        yield from _candidate(text, offset, offset + 1, "", "extra", min(probability, 1), "doubled" if twins else "extra")


def _swap(text: str, offset: int, doubts: Mapping[int, Doubt]) -> Candidate | None:
    if offset + 1 not in doubts or text[offset] == text[offset + 1] or not _is_common(text[offset + 1]):
        return None
    first, second = text[offset : offset + 2]
    probability = sqrt(doubts[offset].options.get(second, 0) * doubts[offset + 1].options.get(first, 0))
    if probability < _LEAST_UNLIKE / 2:
        return None
    return next(_candidate(text, offset, offset + 2, second + first, "swap", probability, "swap"), None)


def candidates_at(text: str, offset: int, doubts: Mapping[int, Doubt]) -> list[Candidate]:
    """The rival edits of one character. Anything but a common Chinese character has none."""
    old = text[offset]
    if not _is_common(old):
        return []
    swap = _swap(text, offset, doubts)
    found = [*filter(None, [swap]), *_deletion(text, offset, doubts)]
    for new, probability in doubts[offset].options.items():
        if new != old and new in characters() and not (swap and new == swap.new[0]):
            found += _replacement(text, offset, new, probability)
    return found


def insertions_at(text: str, offset: int, gap: float, fillers: Mapping[str, float]) -> list[Candidate]:
    """The rival characters for a gap before `offset`, given the probability that there is one."""
    if not HAN.search(text[max(0, offset - 1) : offset + 1]):
        return []
    return [
        candidate
        for new, probability in fillers.items()
        if _is_common(new) and gap * probability >= _LEAST_UNLIKE
        for candidate in _candidate(text, offset, offset, new, "missing", gap * probability, "missing")
    ]
