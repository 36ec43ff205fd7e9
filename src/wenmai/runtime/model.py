"""What the models of all tasks have in common."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from typing import Any, ClassVar, Generic, TypeVar

from wenmai.errors import InputError
from wenmai.runtime.batching import chunks

Input = TypeVar("Input")
Result = TypeVar("Result")

CHUNK_CHARACTERS = 30_000  # enough to sort into batches of like length, and about a second of work


class Model(ABC, Generic[Input, Result]):
    """A loaded model. Many threads may share one."""

    task: ClassVar[str]
    input_type: ClassVar[Any]
    result_type: ClassVar[Any]
    name: str

    @abstractmethod
    def _predict(self, inputs: list[Input]) -> list[Result]: ...

    @abstractmethod
    def _size_of(self, one: Input) -> int:
        """The characters in one input. Raises InputError for an input of the wrong type."""

    def stream(self, inputs: Iterable[Input]) -> Iterator[Result]:
        """One result for each input, in order, reading only a little ahead."""
        if isinstance(inputs, str):
            raise InputError("Expected a list of inputs, found one string. Put it in a list.")
        sized = chunks(inputs, lambda one: self._size_of(one) + 1, CHUNK_CHARACTERS)
        return (result for chunk in sized for result in self._predict(chunk))

    def predict(self, inputs: Iterable[Input]) -> list[Result]:
        """One result for each input, in order."""
        return list(self.stream(inputs))
