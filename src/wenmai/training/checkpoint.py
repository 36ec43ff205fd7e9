"""The state of a run, in one safetensors file that is replaced whole, so a kill at any moment is safe."""

from collections.abc import Mapping
from pathlib import Path

import safetensors.torch
from pydantic import BaseModel
from torch import Tensor

from wenmai.errors import InputError
from wenmai.text.files import replacing

Tensors = dict[str, Tensor]


class LogRow(BaseModel):
    step: int
    epoch: float
    seconds: float
    tokens: int
    learning_rate: float
    loss: float | None
    dev_score: float | None = None


class State(BaseModel):
    fingerprint: str  # of the data and options, so that only the same run resumes
    step: int = 0
    epoch: int = 0
    batch: int = 0  # within the epoch
    tokens: int = 0
    seconds: float = 0
    evaluation_seconds: float = 0
    log: list[LogRow] = []

    def scores(self) -> list[float]:
        return [row.dev_score for row in self.log if row.dev_score is not None]


def checkpoint_path(out: Path) -> Path:
    return out.resolve().with_name(out.resolve().name + ".run") / "checkpoint.safetensors"


def save_checkpoint(path: Path, state: State, groups: Mapping[str, Tensors]) -> None:
    tensors = {f"{group}/{name}": tensor for group, named in groups.items() for name, tensor in named.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        file.write(safetensors.torch.save(tensors, {"state": state.model_dump_json()}))


def load_checkpoint(path: Path) -> tuple[State, dict[str, Tensors]]:
    groups: dict[str, Tensors] = {}
    try:
        with safetensors.safe_open(path, "pt") as file:
            for key in file.keys():  # noqa: SIM118
                group, name = key.split("/", 1)
                groups.setdefault(group, {})[name] = file.get_tensor(key).clone()
            return State.model_validate_json(file.metadata()["state"]), groups
    except (safetensors.SafetensorError, OSError, ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path}: can't resume from it. Delete {path.parent} to start again.") from error


def remove_checkpoint(path: Path) -> None:
    for file in [path, *path.parent.glob(".wenmai-*.tmp")]:  # a kill leaves its half-written file
        file.unlink(missing_ok=True)
    if path.parent.is_dir() and not any(path.parent.iterdir()):
        path.parent.rmdir()
