"""What two-tower and interaction models share: deciding on pairs, and being scored."""

from abc import abstractmethod
from collections.abc import Iterable, Sequence
from copy import copy
from hashlib import sha256
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from wenmai.data.columns import Columns
from wenmai.data.matches import DESCRIPTIONS, Example, read_matches
from wenmai.data.pair_labels import LabelKind
from wenmai.errors import InputError
from wenmai.runtime.batching import chunks
from wenmai.runtime.folder import ModelFolder
from wenmai.runtime.model import CHUNK_CHARACTERS, Model
from wenmai.runtime.tokens import Tokens
from wenmai.tasks.match import metrics
from wenmai.tasks.match.results import Match
from wenmai.tasks.match.retrieval import Quiz, quiz_of
from wenmai.tasks.match.rows import Layout
from wenmai.text.files import StrPath, display_name

Pair = tuple[str, str]


class Settings(BaseModel):
    """`longest` is the most tokens in a row. `width` is the length of a two-tower model's vectors."""

    layout: Layout
    has_classes: bool = False
    threshold: float = Field(default=0.5, ge=-1, le=1)
    longest: int = Field(ge=16)
    width: int = 0


class Matcher(Model[Pair, Match]):
    """`labels` are the classes or, without `has_classes`, the words for no and yes."""

    task, input_type, result_type = "match", Pair, Match
    fingerprint = ""  # changes whenever the model's results might

    def __init__(self, tokens: Tokens, settings: Settings, labels: Sequence[str], name: str = "") -> None:
        self.name, self.labels, self._tokens, self._settings = name, tuple(labels), tokens, settings
        self.has_classes, self.threshold = settings.has_classes, settings.threshold
        self.corpus: Sequence[Example] = ()

    @classmethod
    def of(cls, folder: ModelFolder, *, threads: int | None, device: str) -> Any:
        """An `Embedder` or an `Interaction`, as the folder says."""
        from wenmai.tasks.match.embedder import Embedder
        from wenmai.tasks.match.interaction import Interaction

        settings, labels = folder.settings(Settings), folder.manifest.labels
        if len(labels) < 2:
            raise folder.damaged("it has too few labels")
        graph, shared = (
            folder.graph(threads=threads, device=device),
            (Tokens.of(folder), settings, labels, folder.name),
        )
        if settings.layout == "towers":
            head = folder.graph("head", threads=threads, device=device) if settings.has_classes else None
            model: Matcher = Embedder(graph, head, *shared)
        else:
            model = Interaction(graph, *shared, threads=threads)
        model.fingerprint = sha256(
            ascii((sorted(folder.manifest.sha256.items()), settings)).encode()
        ).hexdigest()
        return model

    def with_options(self, *, threshold: float | None = None) -> Self:
        """This model with another threshold. The two share their weights."""
        if threshold is None:
            return self
        if self.has_classes:
            raise InputError(f"{self.name} picks among classes, so it has no threshold. Leave it out.")
        if not -1 <= threshold <= 1:
            raise InputError(f"The threshold must be from -1 to 1, not {threshold}.")
        other = copy(self)
        other.threshold = threshold
        return other

    def with_corpus(self, file: StrPath, columns: Columns) -> Self:
        """This model with an FAQ for `evaluate` to look questions up in."""
        other = copy(self)
        other.corpus = read_matches(file, columns)
        if other.corpus[0].kind != "positives":
            raise InputError(f"{display_name(file)}: a corpus needs a question and its answer in each row.")
        return other

    @abstractmethod
    def _outputs(self, pairs: list[Pair]) -> NDArray[np.float32]:
        """[pairs, classes] of probabilities, or [pairs, 1] of scores."""

    @abstractmethod
    def rank(self, quiz: Quiz) -> list[list[int]]:
        """The numbers of each query's best candidates, the best first."""

    def _size_of(self, one: Pair) -> int:
        if not (isinstance(one, tuple | list) and len(one) == 2 and all(isinstance(t, str) for t in one)):
            raise InputError(f"Expected a pair of strings, found {repr(one)[:40]}. Give a list of pairs.")
        return len(one[0]) + len(one[1])

    def outputs(self, pairs: Iterable[Pair]) -> NDArray[np.float32]:
        """`_outputs`, for one pair or any number."""
        runs = chunks(pairs, lambda pair: self._size_of(pair) + 1, CHUNK_CHARACTERS)
        return np.concatenate(list(map(self._outputs, runs)))

    def _predict(self, inputs: list[Pair]) -> list[Match]:
        outputs = self._outputs(inputs)
        scores = outputs.max(1).astype(float).round(6)
        chosen = outputs.argmax(1) if self.has_classes else scores >= self.threshold
        return [
            Match(self.labels[n], score) for n, score in zip(chosen.tolist(), scores.tolist(), strict=True)
        ]

    def read_examples(self, file: StrPath, columns: Columns) -> list[Example]:
        kind: LabelKind | None = "classes" if self.has_classes else None
        examples = read_matches(file, columns, kind=kind)
        if (
            not self.has_classes
            and examples[0].kind == "classes"
            and examples[0].label.lstrip("-").isdecimal()
        ):
            examples = read_matches(file, columns, kind="graded")
        found, name = examples[0].kind, display_name(file)
        if found == "sentences" or (found == "classes") != self.has_classes:
            wanted = (
                DESCRIPTIONS["classes"]
                if self.has_classes
                else "pairs that match, or have scores or 0/1 labels"
            )
            raise InputError(f"{name}: holds {DESCRIPTIONS[found]}. Score {self.name} on {wanted}.")
        if self.has_classes and (unknown := {example.label for example in examples} - set(self.labels)):
            known = ", ".join(self.labels)[:200]
            raise InputError(f"{name}: the model has no class {min(unknown)[:40]!r}. It knows {known}.")
        if self.corpus and (found != "positives" or not any(quiz_of(examples, self.corpus).hits)):
            raise InputError(f"{name}: no row has an answer that is in the corpus. Check both files.")
        return examples

    def score(self, examples: Sequence[Example], results: Sequence[Match]) -> metrics.Scores:
        """The scores of these results for labelled pairs."""
        if self.has_classes:
            return metrics.class_scores([each.label for each in examples], [each.label for each in results])
        grades, scores = [each.grade for each in examples], [each.score for each in results]
        if examples[0].kind == "binary":
            return metrics.decision_scores(grades, scores, self.threshold)
        return metrics.grade_scores(grades, scores)

    def evaluate(self, examples: Sequence[Example]) -> metrics.Scores:
        if examples[0].kind != "positives":
            return self.score(examples, self.predict((each.first, each.second) for each in examples))
        quiz = quiz_of(examples, self.corpus)
        return metrics.retrieval_scores(quiz.ranks(self.rank(quiz)), len(quiz.candidates))
