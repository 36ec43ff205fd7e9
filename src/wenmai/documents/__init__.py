"""The prose of a file as passages, and the file again with edits made in them."""

from collections.abc import Callable
from pathlib import PurePath

from wenmai.documents.base import Document, Place
from wenmai.documents.plain import TextDocument
from wenmai.errors import InputError

__all__ = ["SUFFIXES", "Document", "Place", "read_document"]

_FORMATS: dict[str, Callable[[bytes, str], Document]] = {
    ".txt": TextDocument,
}
SUFFIXES = tuple(_FORMATS)


def read_document(data: bytes, name: str) -> Document:
    """Read a file in the format that its name's suffix says. A name with no suffix is plain text."""
    suffix = PurePath(name).suffix.lower() or ".txt"
    if suffix not in _FORMATS:
        raise InputError(f"{name}: can't read {suffix} files. Save it as one of {' '.join(SUFFIXES)}.")
    return _FORMATS[suffix](data, name)
