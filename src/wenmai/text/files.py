"""Reading users' text files in whatever encoding they were saved, and replacing files safely."""

import codecs
import os
import re
import shutil
import sys
import uuid
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from io import BufferedIOBase
from pathlib import Path
from typing import BinaryIO, cast

from wenmai.errors import InputError
from wenmai.text.script import commonness

StrPath = str | os.PathLike[str]

STDIN = "-"
BOM = "\ufeff"
BLOCK_BYTES = 1 << 16
MAX_LINE_CHARACTERS = 50_000_000
_LINE = re.compile(r"(?!\Z)([^\r\n]*)(\r\n?|\n|\Z)")
_ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp950"]  # cp950 is Windows's Big5


@dataclass(frozen=True)
class Decoded:
    """A file's text, with line ends as they were, and what is needed to save it the same way."""

    text: str
    encoding: str
    bom: bool

    def encode(self, text: str) -> bytes:
        return (BOM * self.bom + text).encode(self.encoding)


def _encoding(sample: bytes, name: str, *, whole: bool) -> str:
    from charset_normalizer import from_bytes

    ends = range(len(sample), len(sample) - (1 if whole else 4), -1)  # a block may stop inside a character
    matches = [
        match
        for end in ends
        for match in from_bytes(
            sample[:end], cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False
        )
    ]
    if not matches:
        raise InputError(f"{name}: not text in UTF-8, UTF-16, GBK or Big5. Save it as UTF-8.")
    # A few characters can be valid in both GBK and Big5. The right reading is the one that is Chinese.
    best = next((match for match in matches if match.encoding == "utf_8"), None) or max(
        matches, key=lambda match: commonness(str(match))
    )
    if best.encoding == "utf_16":  # name the byte order, so that the file is written back in it
        return "utf_16_be" if sample.startswith(codecs.BOM_UTF16_BE) else "utf_16_le"
    return best.encoding


def decode(data: bytes, name: str) -> Decoded:
    """Decode a whole file. `name` stands for it in errors."""
    encoding = _encoding(data, name, whole=True)
    text = data.decode(encoding)
    return Decoded(text.removeprefix(BOM), encoding, text.startswith(BOM))


def display_name(path: StrPath) -> str:
    return "standard input" if path == STDIN else os.fspath(path)


def _open(path: StrPath) -> AbstractContextManager[BinaryIO]:
    return nullcontext(sys.stdin.buffer) if path == STDIN else Path(path).open("rb")


def read_blocks(path: StrPath) -> Iterator[bytes]:
    """The bytes of a file, or of standard input for "-", as they arrive."""
    try:
        with _open(path) as file:
            while block := cast(BufferedIOBase, file).read1(BLOCK_BYTES):
                yield block
    except OSError as error:
        raise InputError(f"{display_name(path)}: {error.strerror}. Check the path.") from error


def decode_blocks(blocks: Iterable[bytes], name: str) -> Iterator[str]:
    """Decode a file piece by piece, in flat memory. The BOM is dropped and line ends are kept."""
    decoder, line = None, 1
    try:
        for block in blocks:
            if decoder:
                text = decoder.decode(block)
            elif block.isascii():  # says nothing about the encoding of what follows
                text = block.decode()
            else:
                decoder = codecs.getincrementaldecoder(_encoding(block, name, whole=block[-1:] == b"\n"))()
                text = decoder.decode(block).removeprefix(BOM)
            line += text.count("\n")
            yield text
        if decoder:
            yield decoder.decode(b"", final=True)
    except UnicodeDecodeError as error:
        line += error.object.count(b"\n", 0, error.start)
        raise InputError(
            f"{name}:{line}: not {error.encoding} like the text before it. Save the file as UTF-8."
        ) from error


def whole_lines(pieces: Iterable[str], name: str) -> Iterator[list[tuple[str, str]]]:
    """After each piece of a text, the lines that it completes, each with its ending (LF, CRLF or CR)."""
    started: list[str] = []
    length = 0
    for piece in pieces:
        cut = max(piece.rfind("\n"), piece.rfind("\r", 0, -1)) + 1  # a last CR may be half a CRLF
        if cut:
            yield _LINE.findall("".join([*started, piece[:cut]]))
            started, length = [], 0
        started.append(piece[cut:])
        length += len(piece) - cut
        if length > MAX_LINE_CHARACTERS:
            raise InputError(f"{name}: a line has over {MAX_LINE_CHARACTERS:,} characters. Split it.")
    yield _LINE.findall("".join(started))


def split_lines(pieces: Iterable[str], name: str) -> Iterator[str]:
    return (line for lines in whole_lines(pieces, name) for line, _ in lines)


def read_lines(path: StrPath) -> Iterator[str]:
    name = display_name(path)
    return split_lines(decode_blocks(read_blocks(path), name), name)


def _copy_access(old: Path, new: Path) -> None:
    if hasattr(os, "chown"):
        for owner in (old.stat().st_uid, -1):  # only root can keep the owner; others may keep the group
            with suppress(OSError):
                os.chown(new, owner, old.stat().st_gid)
    shutil.copymode(old, new)


@contextmanager
def replacing(path: StrPath) -> Iterator[BinaryIO]:
    """Write a file that takes the place of `path` only once it is whole, with the old one's permissions."""
    target = Path(path).resolve()  # through a link, so that the link stays one
    draft = target.parent / f".wenmai-{uuid.uuid4().hex[:12]}.tmp"
    try:
        if Path(path).exists() and not Path(path).is_file():  # a pipe or a device can't be swapped
            with Path(path).open("wb") as file:
                yield file
            return
        with draft.open("xb") as file:
            if target.exists():
                _copy_access(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise InputError(f"{os.fspath(path)}: can't write it: {error.strerror}.") from error
    finally:
        with suppress(OSError):
            draft.unlink()
