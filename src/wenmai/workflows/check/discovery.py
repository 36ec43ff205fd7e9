"""Finding the files to check."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from pathspec import GitIgnoreSpec

from wenmai.documents import SUFFIXES
from wenmai.errors import InputError
from wenmai.text.files import STDIN, read_blocks
from wenmai.workflows.check.settings import Project, Projects, absolute, ignore_patterns

OnError = Callable[[str, InputError], None]
_Ignores = list[tuple[Path, GitIgnoreSpec]]  # outermost first

_LOCK_PREFIX = "~$"  # Office keeps such a file beside each open document


class Source(NamedTuple):
    path: str  # or STDIN
    name: str
    project: Project


def _own_ignores(folder: Path) -> _Ignores:
    files = filter(os.path.isfile, (folder / ".git/info/exclude", folder / ".gitignore"))
    texts = (
        b"".join(read_blocks(file)).decode("utf-8-sig", "surrogateescape") for file in files
    )  # as git does
    return [(folder, ignore_patterns(text.splitlines())) for text in texts]


def _inherited_ignores(folder: Path) -> _Ignores:
    """Those of the folders above, up to the top of the repository."""
    chain = [folder, *folder.parents]
    top = next((nth for nth, above in enumerate(chain) if os.path.lexists(above / ".git")), 0)
    ignores = [found for above in reversed(chain[1 : top + 1]) for found in _own_ignores(above)]
    return [] if _ignored(folder, ignores, folder=True) else ignores  # it was asked for by name


def _ignored(path: Path, ignores: _Ignores, *, folder: bool) -> bool:
    for base, patterns in reversed(ignores):
        verdict = patterns.check_file(path.relative_to(base).as_posix() + "/" * folder).include
        if verdict is not None:
            return verdict
    return False


def _walk(top: Path, projects: Projects, on_error: OnError) -> Iterator[Path]:
    pending = [(top, _inherited_ignores(absolute(top)))]
    while pending:
        folder, ignores = pending.pop()
        full = absolute(folder)
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            on_error(str(folder), InputError(f"{folder}: {error.strerror}. Check its permissions."))
            continue
        ignores, project, inner = ignores + _own_ignores(full), projects.of(full), []
        for entry in entries:
            path, is_folder = full / entry.name, entry.is_dir(follow_symlinks=False)
            readable = entry.is_file(follow_symlinks=False) and path.suffix.lower() in SUFFIXES
            if entry.name.startswith(".") or not (is_folder or readable):
                continue
            if _ignored(path, ignores, folder=is_folder) or project.excludes(path, folder=is_folder):
                continue
            if is_folder:
                inner.append((folder / entry.name, ignores))
            else:
                yield folder / entry.name
        pending += reversed(inner)


def find_sources(
    paths: Iterable[str],
    projects: Projects,
    on_error: OnError,
    *,
    stdin_name: str = STDIN,
    force_exclude: bool = False,
    word_lists: Iterable[Path] = (),
) -> Iterator[Source]:
    """Each file once. One that is named is checked even if it is ignored or, by default, excluded."""
    seen = {os.path.realpath(file) for file in word_lists}
    for given in dict.fromkeys(paths):
        if given == STDIN:
            yield Source(STDIN, stdin_name, projects.of(absolute(Path(stdin_name)).parent))
            continue
        is_folder = os.path.isdir(given)  # noqa: PTH112 (Path's may raise)
        for path in _walk(Path(given), projects, on_error) if is_folder else [Path(given)]:
            full, real = absolute(path), os.path.realpath(path)
            project = projects.of(full.parent)
            skipped = real in seen or real in project.lists or path.name.startswith(_LOCK_PREFIX)
            if not (skipped or (force_exclude and project.excludes(full))):
                seen.add(real)
                yield Source(str(path), str(path), project)
