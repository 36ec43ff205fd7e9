"""Which runs of three and four characters are usual in clean prose: a Bloom filter, which holds no text."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from wenmai.text.characters import TABLES

FILTER_FILE = TABLES / "phrases.npy"
SLOT_BITS = 20
BREAK = 1  # stands for anything but a Chinese character, and only at an end of a phrase


def slot_and_bits(key: Any) -> tuple[Any, Any]:
    """Where a phrase is in the filter. `key`, an int or an array, has 16 bits for each character."""
    for multiplier in (0x9E3779B97F4A7C15, 0xD6E8FEB86659FD93):
        key = (key ^ key >> 32) * multiplier & 0xFFFFFFFFFFFFFFFF
    bits = 1 << (key >> 20 & 63) | 1 << (key >> 26 & 63) | 1 << (key >> 32 & 63) | 1 << (key >> 38 & 63)
    return key >> 64 - SLOT_BITS, bits


@cache
def _filter() -> Sequence[int]:
    return memoryview(np.load(FILTER_FILE))


def usual_share(text: str, start: int, end: int, length: int) -> float:
    """Of the phrases of this length that touch `start:end`, or span it if it is empty, the share in use."""
    first, last = max(start - length + 1, -1), min(end + length - 1, len(text) + 1)
    around = (text[at] if 0 <= at < len(text) else "" for at in range(first, last))
    codes = [ord(character) if "\u4e00" <= character <= "\u9fff" else BREAK for character in around]
    usual = []
    for at in range(len(codes) - length + 1):
        if BREAK not in codes[at + 1 : at + length - 1]:
            key = 0
            for code in codes[at : at + length]:
                key = key << 16 | code
            slot, bits = slot_and_bits(key)
            usual.append(_filter()[slot] & bits == bits)
    return sum(usual) / len(usual) if usual else 0
