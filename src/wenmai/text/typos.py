"""A simulator of typing errors, which turns clean text into training pairs."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache
from random import Random

from wenmai.text.characters import Sound, characters, compare_syllables, without_accent
from wenmai.text.words import dictionary

PARTICLES = "的地得"
# How often each kind of error is tried. Most real errors come from pinyin input.
_SHARES = {
    "same_sound": 36,
    "homophone_word": 22,
    "near_sound": 18,
    "look_alike": 12,
    "swap": 2,
    "drop": 5,
    "double": 3,
    "stray": 2,
}
# The particles are mistyped far more often than other characters, and mostly as 的.
_PARTICLE_RATES = {"的": 1.5, "地": 15, "得": 15}
_PARTICLE_SLIPS = {"的": "地得", "地": "的的的得", "得": "的的的地"}

Weighted = tuple[list[str], list[float]]


@cache
def _by_reading() -> dict[str, dict[str, float]]:
    """How readily an input method offers each character for a syllable."""
    offered: dict[str, dict[str, float]] = defaultdict(dict)
    for character, facts in characters().items():
        for rank, reading in enumerate(facts.readings if facts.level < 3 else ()):
            offered[reading][character] = facts.frequency**0.8 * (0.3 if rank else 1)
    return dict(offered)


@cache
def _near_readings(reading: str) -> Weighted:
    weights = {Sound.ACCENT: 15.0, Sound.SLIP: 1.0}
    near = {other: weights.get(compare_syllables(reading, other), 0) for other in _by_reading()}
    return list(near), [weight * len(_by_reading()[other]) ** 0.5 for other, weight in near.items()]


def _sound_of(word: str) -> tuple[str, ...]:
    return tuple(without_accent(characters()[character].readings[0]) for character in word)


@cache
def _homophone_words() -> dict[str, dict[str, float]]:
    """For each two-character word, all that sound like it."""
    groups: dict[tuple[str, ...], dict[str, float]] = defaultdict(dict)
    words, counts = dictionary()
    for word, count in zip(words.tolist(), counts.tolist(), strict=True):
        if len(word) == 2 and count >= 5 and all(character in characters() for character in word):
            groups[_sound_of(word)][word] = count**0.5
    return {word: group for group in groups.values() for word in group}


def _pick_other(options: dict[str, float], unwanted: str, random: Random) -> str | None:
    others = {option: weight for option, weight in options.items() if option != unwanted}
    return random.choices(list(others), list(others.values()))[0] if others else None


class Typist:
    """Makes errors. `seen` holds (meant, typed) characters from real pairs, to repeat elsewhere."""

    def __init__(self, seen: Iterable[tuple[str, str]] = ()) -> None:
        self._seen: dict[str, dict[str, float]] = defaultdict(dict)
        for (meant, typed), count in Counter(seen).items():
            self._seen[meant][typed] = count**0.7

    def mistype(self, text: str, rate: float, random: Random) -> str:
        """`text` with an error at about `rate` of its Chinese characters."""
        known, typed, position = characters(), [], 0
        while position < len(text):
            meant = written = text[position]
            if meant in known:
                if meant in PARTICLES and random.random() < rate * _PARTICLE_RATES[meant]:
                    written = random.choice(_PARTICLE_SLIPS[meant])
                elif random.random() < rate:
                    pair = text[position : position + 2]
                    meant, written = self._error(
                        text[position - 1 : position], pair if pair[-1] in known else meant, random
                    )
            typed.append(written)
            position += len(meant)
        return "".join(typed)

    def _error(self, before: str, ahead: str, random: Random) -> tuple[str, str]:
        """What is meant at the start of `ahead`, one character or both, and what is typed for it."""
        meant = ahead[0]
        seen = self._seen.get(meant, {})
        if random.random() < 0.5 * sum(seen.values()) / (sum(seen.values()) + 4):
            return meant, _pick_other(seen, meant, random) or meant
        facts = characters()[meant]
        match random.choices(list(_SHARES), list(_SHARES.values()))[0]:
            case "homophone_word" if word := _pick_other(_homophone_words().get(ahead, {}), ahead, random):
                return ahead, word
            case "swap":
                return ahead, ahead[::-1]
            # Where a word loses a character, the loss can be seen; elsewhere the rest often reads well.
            case "drop" if ahead in _homophone_words():
                return ahead, random.choice(ahead)
            case "double":
                return meant, meant * 2
            case "stray":
                return meant, meant + random.choice(list(characters())[:300])
            case "look_alike" if facts.look_alikes:
                ranked = enumerate(facts.look_alikes, 2)
                options = {other: characters()[other].frequency ** 0.3 / rank for rank, other in ranked}
            case "near_sound":
                options = _by_reading()[random.choices(*_near_readings(facts.readings[0]))[0]]
            case _:
                options = _by_reading().get(facts.readings[0], {})
        words = (
            _homophone_words()
        )  # an input method favours what makes a word, and such errors are the hard ones
        options = {
            c: w * (8 if before + c in words or c + ahead[1:] in words else 1) for c, w in options.items()
        }
        return meant, _pick_other(options, meant, random) or meant
