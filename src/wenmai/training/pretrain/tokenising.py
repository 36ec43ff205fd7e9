"""Paragraphs to token ids, on several threads."""

from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from wenmai.runtime.batching import chunks
from wenmai.runtime.tokeniser import Ids, Tokeniser
from wenmai.runtime.tokens import Tokens

_CHUNK_CHARACTERS = 1 << 18


def tokenised(paragraphs: Iterable[str], tokens: Tokens, threads: int) -> Iterator[Ids]:
    """Chunk by chunk, in order, with only a few chunks in memory."""
    tokeniser, waiting = Tokeniser(tokens), deque[Future[Ids]]()
    with ThreadPoolExecutor(threads) as pool:
        for chunk in chunks(paragraphs, len, _CHUNK_CHARACTERS):
            waiting.append(pool.submit(tokeniser, chunk))
            if len(waiting) > threads:
                yield waiting.popleft().result()
        yield from (future.result() for future in waiting)
