"""The scorer of every architecture whose graph gives logits."""

from collections.abc import Sequence
from typing import Self

from wenmai.runtime.folder import ModelFolder
from wenmai.runtime.graph import Graph
from wenmai.runtime.tokens import Tokens
from wenmai.tasks.classify.reader import Layout, Reader
from wenmai.tasks.classify.scorers import Floats, Part


class NetworkScorer:
    """A long text's windows vote on its one label. Of several labels, each needs only one window."""

    def __init__(self, graph: Graph, reader: Reader) -> None:
        self._graph, self._reader = graph, reader

    @classmethod
    def of(cls, folder: ModelFolder, part: Part, *, threads: int | None, device: str) -> Self:
        reader = Reader(Tokens.of(folder), folder.settings(Layout, part.settings))
        return cls(folder.graph(threads=threads, device=device), reader)

    def logits(self, texts: Sequence[str]) -> Floats:
        return self._reader.run(self._graph, texts, highest=self._reader.layout.multi_label)
