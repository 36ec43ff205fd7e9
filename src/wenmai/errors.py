"""The errors that Wenmai raises on purpose. Each message is one line: what happened, and what to do."""

from collections.abc import Iterator
from contextlib import contextmanager


class WenmaiError(Exception):
    """Something that the user can put right. The command line prints the message and exits with 2."""


class InputError(WenmaiError, ValueError):
    """A file, a text or an option that can't be used as it is."""


class ModelError(WenmaiError):
    """A model that is missing, damaged or of the wrong kind."""


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import of an optional dependency into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise WenmaiError(
            f'{error.name} is not installed. In Wenmai\'s source folder, run: pip install ".[{extra}]"'
        ) from error
