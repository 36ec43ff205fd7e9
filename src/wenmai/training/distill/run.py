"""`wenmai distill`."""

from collections.abc import Sequence
from pkgutil import resolve_name

from wenmai.runtime.folder import MANIFEST, locate, open_folder
from wenmai.text.files import StrPath
from wenmai.training.distill.options import DistillOptions
from wenmai.training.distill.teachers import Distilling, Teachers


def train(files: Sequence[StrPath], options: DistillOptions) -> None:
    """A corrector is an encoder with a language model's head. Each other task has a module here."""
    is_folder = (locate(options.teacher) / MANIFEST).exists()
    task = open_folder(options.teacher).manifest.task if is_folder else "correct"
    if task == "correct":
        resolve_name("wenmai.training.distill.encoder:distill")(files, options)
        return
    job, teachers = Distilling(files, options), Teachers(options)
    resolve_name(f"wenmai.training.distill.{task}:distill")(job, files, teachers, options)
