"""Learning another sentence encoder's vectors."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from wenmai.errors import ModelError
from wenmai.runtime.folder import MANIFEST, locate
from wenmai.tasks import load
from wenmai.tasks.match.embedder import Embedder
from wenmai.training.bases import load_base
from wenmai.training.machine import precision, prepare_machine
from wenmai.training.match.examples import Embed
from wenmai.training.match.options import MatchOptions
from wenmai.training.match.student import Student

_TEXTS_ALIGNED = 2000


def open_teacher(name: str, options: MatchOptions) -> Embed:
    """A two-tower Wenmai model, or a Transformers checkpoint of a sentence encoder."""
    if (locate(name) / MANIFEST).exists():
        model = load(name, threads=options.threads)
        if not isinstance(model, Embedder):
            raise ModelError(f"{name}: a teacher must be a two-tower match model, and this is not.")
        return model.embed
    device = prepare_machine(options.device, options.threads)
    own = MatchOptions(out=options.out, base=name, arch="sbert", window=options.window)
    teacher = Student(load_base(name, form="bare"), own, ["0", "1"], has_classes=False)
    teacher.network.to(device)

    def embed(texts: Sequence[str]) -> NDArray[np.float32]:
        with torch.autocast(device, torch.bfloat16, enabled=precision(device) == "bf16"):
            return teacher.embed(texts)

    return embed


def taught_vectors(texts: Sequence[str], teacher: Embed, student: Embed) -> dict[str, NDArray[np.float32]]:
    """The teacher's vectors, turned to lie as near as they can to those that the student starts with.

    Turning keeps their cosines, fits them to the student's width, and leaves it less to learn.
    """
    vectors, step = teacher(texts), len(texts) // _TEXTS_ALIGNED + 1
    wanted, own = vectors[::step], student(texts[::step])
    left, _, right = np.linalg.svd((wanted - wanted.mean(0)).T @ (own - own.mean(0)), full_matrices=False)
    turned = vectors @ (left @ right)
    return dict(zip(texts, turned / np.linalg.norm(turned, axis=1, keepdims=True), strict=True))
