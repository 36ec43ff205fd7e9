"""New texts made from the user's, for the teacher to label. Unlike `--augment`, they may change the label.

A few thousand texts show a student little of how its teacher weighs one word against another. Parts of
texts, and texts mixed with others, show much more (after Tang et al., 2019).
"""

from collections.abc import Iterator, Sequence
from random import Random

from wenmai.training.classify.augment import spaced_words

Words = Sequence[str]


def _stretch(words: Words, random: Random) -> Words:
    """A quarter to three quarters of them."""
    length = max(round(len(words) * random.uniform(0.25, 0.75)), 1)
    start = random.randint(0, len(words) - length)
    return words[start : start + length]


def _cropped(words: Words, every: Sequence[Words], random: Random) -> Words:
    return _stretch(words, random)


def _spliced(words: Words, every: Sequence[Words], random: Random) -> Words:
    return [*_stretch(words, random), *_stretch(random.choice(every), random)]


def _reworded(words: Words, every: Sequence[Words], random: Random) -> Words:
    share = random.uniform(0.15, 0.5)
    return [random.choice(random.choice(every)) if random.random() < share else word for word in words]


def variants(texts: Sequence[str], rounds: int, random: Random) -> Iterator[str]:
    """One of each text in each round."""
    every = [words for text in texts if (words := spaced_words(text))] if rounds else []
    for _ in range(rounds):
        for words in every:
            yield "".join(random.choice([_cropped, _spliced, _reworded])(words, every, random)).strip()
