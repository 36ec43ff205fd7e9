"""FSDP: each process holds a slice of every weight, gradient and optimiser moment."""

from typing import Any

import torch
from accelerate.utils import parse_flag_from_env
from torch import Tensor, nn

from wenmai.training.options import Options
from wenmai.training.processes import process_count


def wants_shards(options: Options) -> bool:
    return options.fsdp or parse_flag_from_env("ACCELERATE_USE_FSDP")


def sharded(network: nn.Module, device: torch.device) -> nn.Module:
    """A Transformer's layers are gathered one at a time, and the rest for the whole pass."""
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.fsdp import fully_shard

    mesh = init_device_mesh(device.type, (process_count(),))
    for stack in reversed([part for part in network.modules() if isinstance(part, nn.ModuleList)]):
        for layer in stack:
            if type(layer).__module__.startswith("transformers."):
                fully_shard(layer, mesh=mesh)
    fully_shard(network, mesh=mesh)
    return network


def whole(tensor: Any) -> Tensor:
    """On the CPU. Every process must call this together."""
    tensor = tensor.detach()
    gathered: Tensor = tensor.full_tensor() if hasattr(tensor, "placements") else tensor
    return gathered.cpu()


def laid_out_like(model: Any, tensor: Tensor) -> Tensor:
    if not hasattr(model, "placements"):
        return tensor
    from torch.distributed.tensor import distribute_tensor

    return distribute_tensor(tensor, model.device_mesh, model.placements, src_data_rank=None)
