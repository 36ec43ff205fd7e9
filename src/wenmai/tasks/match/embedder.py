"""Two-tower models: each text becomes a vector by itself."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from wenmai.errors import InputError
from wenmai.runtime.batching import chunks, token_feeds
from wenmai.runtime.graph import Graph
from wenmai.runtime.model import CHUNK_CHARACTERS
from wenmai.runtime.pieces import Piece, pieces
from wenmai.runtime.tokens import Tokens
from wenmai.tasks.match.matcher import Matcher, Pair, Settings
from wenmai.tasks.match.retrieval import Quiz, nearest
from wenmai.tasks.vectors import first_outputs, unit

RANKED = 100


def _size_of_text(text: str) -> int:
    if not isinstance(text, str):
        raise InputError(f"Expected a string, found {type(text).__name__}.")
    return len(text) + 1


class Embedder(Matcher):
    """A pair's score is the cosine of its vectors. A `head` turns the two into classes instead."""

    def __init__(
        self,
        graph: Graph,
        head: Graph | None,
        tokens: Tokens,
        settings: Settings,
        labels: Sequence[str],
        name: str = "",
    ) -> None:
        super().__init__(tokens, settings, labels, name)
        self._graph, self._head, self.width = graph, head, settings.width

    def _pieces(self, texts: Iterable[str]) -> Iterator[list[list[Piece]]]:
        if isinstance(texts, str):
            raise InputError("Expected a list of texts, found one string. Put it in a list.")
        for chunk in chunks(texts, _size_of_text, CHUNK_CHARACTERS):
            yield pieces(self._tokens, chunk, longest=self._settings.longest)

    def _vectors(self, texts: list[list[Piece]]) -> NDArray[np.float32]:
        rows = [piece.ids for text in texts for piece in text]
        vectors = first_outputs(self._graph, rows, list(map(len, rows)), token_feeds)
        vectors *= np.array([len(row) for row in rows], np.float32)[:, None]
        return unit(np.add.reduceat(vectors, np.cumsum([0, *map(len, texts[:-1])])))

    def embed(self, texts: Iterable[str]) -> NDArray[np.float32]:
        """[texts, width], each of unit length. A long text's vector is the mean of its windows'."""
        return np.concatenate(
            [np.empty((0, self.width), np.float32), *map(self._vectors, self._pieces(texts))]
        )

    def count_tokens(self, texts: Iterable[str]) -> int:
        """The tokens that `embed` reads for all of `texts`."""
        return sum(len(piece.ids) for chunk in self._pieces(texts) for text in chunk for piece in text)

    def _outputs(self, pairs: list[Pair]) -> NDArray[np.float32]:
        places = {text: n for n, text in enumerate(dict.fromkeys(text for pair in pairs for text in pair))}
        vectors = self.embed(places)
        first, second = (vectors[[places[pair[side]] for pair in pairs]] for side in (0, 1))
        if self._head:
            return next(self._head.run([{"first": first, "second": second}]))[0]
        cosines: NDArray[np.float32] = (first * second).sum(1, keepdims=True).clip(-1, 1)
        return cosines

    def rank(self, quiz: Quiz) -> list[list[int]]:
        return nearest(self.embed(quiz.queries), self.embed(quiz.candidates), RANKED)
