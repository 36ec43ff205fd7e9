"""Rebuild the filter of usual phrases.

python recipes/phrases.py CLEAN_TEXT
"""

import sys
from pathlib import Path

import numpy as np

from wenmai.text.phrases import BREAK, FILTER_FILE, SLOT_BITS, packed, slot_and_bits

LEAST_USES = {3: 2, 4: 3}  # by length; a phrase seen once may be a typo


def main(corpus: Path) -> None:
    codes = np.frombuffer(corpus.read_text("utf-8").encode("utf-32-le"), np.uint32)
    codes = np.where((codes >= 0x4E00) & (codes <= 0x9FFF), codes, BREAK).astype(np.uint16)
    slots = np.zeros(1 << SLOT_BITS, np.uint64)
    for length, least in LEAST_USES.items():
        phrases = np.lib.stride_tricks.sliding_window_view(codes, length)
        keys, uses = np.unique(packed(phrases)[(phrases[:, 1:-1] != BREAK).all(1)], return_counts=True)
        np.bitwise_or.at(slots, *slot_and_bits(keys[uses >= least]))
    np.save(FILTER_FILE, slots)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
