"""The vectors of the training examples, which `probe` and `nearest` keep in place of their texts."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from wenmai.runtime.folder import ModelFolder
from wenmai.tasks.classify.scorers import Floats

FILE = "examples.safetensors"


def pack(arrays: Mapping[str, NDArray[Any]]) -> bytes:
    return safetensors.numpy.save({name: np.ascontiguousarray(a, np.float32) for name, a in arrays.items()})


def unpack(folder: ModelFolder, *names: str) -> list[Floats]:
    try:
        arrays = safetensors.numpy.load(folder.read(FILE))
        return [arrays[name] for name in names]
    except (safetensors.SafetensorError, KeyError) as error:
        raise folder.damaged(f"{FILE}: {error}") from error
