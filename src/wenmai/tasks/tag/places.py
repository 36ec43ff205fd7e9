"""Where in its text each of a window's tokens stands."""

from itertools import chain

import numpy as np
from numpy.typing import NDArray

from wenmai.runtime.reading import Reading


def token_spans(readings: list[Reading]) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.bool_]]:
    """For all the tokens, end to end: each one's window, its span [tokens, 2], and whether it counts.

    Special tokens don't count, nor those that are only context, which another window answers for.
    """
    offsets = chain.from_iterable(chain.from_iterable(reading.encoding.offsets for reading in readings))
    rows = np.repeat(np.arange(len(readings)), [len(reading.encoding) for reading in readings])
    start, _, own_start, own_end = np.array([reading.window for reading in readings]).reshape(-1, 4)[rows].T
    spans = np.fromiter(offsets, np.int64).reshape(-1, 2) + start[:, None]
    return rows, spans, (spans[:, 0] < spans[:, 1]) & (own_start <= spans[:, 0]) & (spans[:, 0] < own_end)
