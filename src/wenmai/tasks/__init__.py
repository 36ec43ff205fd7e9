"""One package per task: its results, decoding and metrics."""

from typing import TYPE_CHECKING

from wenmai.errors import ModelError
from wenmai.text.files import StrPath

if TYPE_CHECKING:
    from wenmai.tasks.correct.corrector import Corrector


def load(
    name: StrPath, *, threads: int | None = None, device: str = "cpu", revision: str | None = None
) -> "Corrector":
    """Open a bundled model, a model folder, or a Hugging Face repository (at `revision`) that holds one."""
    from wenmai.runtime.folder import open_folder
    from wenmai.tasks.correct.corrector import Corrector

    folder = open_folder(name, revision=revision)
    if folder.manifest.task != Corrector.task:
        raise ModelError(f"{folder.path}: this Wenmai has no task {folder.manifest.task!r}. Upgrade it.")
    return Corrector.of(folder, threads=threads, device=device)
