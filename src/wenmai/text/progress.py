"""Telling a progress bar how much has been read."""

from collections.abc import Callable, Iterable, Iterator

Advance = Callable[[float], None]


def counted(blocks: Iterable[bytes], advance: Advance) -> Iterator[bytes]:
    for block in blocks:
        yield block
        advance(len(block))
