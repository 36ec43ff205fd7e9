"""A network with its optimiser: alone, repeated in each process, or sharded among them."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from copy import deepcopy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parallel import DistributedDataParallel

from wenmai.runtime.graph import Feeds
from wenmai.training.adversary import pushed_embeddings
from wenmai.training.bases import restore
from wenmai.training.checkpoint import Tensors
from wenmai.training.machine import has_bf16, prepare_machine
from wenmai.training.options import Options
from wenmai.training.processes import process_count
from wenmai.training.sharding import laid_out_like, sharded, wants_shards, whole

_MOMENTS = ("exp_avg", "exp_avg_sq")


def _parameter_groups(network: nn.Module, weight_decay: float) -> list[dict[str, Any]]:
    """Matrices decay. A module's `rate_factor` scales its rate, unless one inside it has its own."""
    factors = {
        parameter: module.rate_factor
        for module in network.modules()
        if hasattr(module, "rate_factor")
        for parameter in module.parameters()
    }
    groups: dict[tuple[Any, bool], list[nn.Parameter]] = {}
    for parameter in network.parameters():
        if parameter.requires_grad:
            groups.setdefault((factors.get(parameter, 1), parameter.ndim > 1), []).append(parameter)
    return [
        {"params": parameters, "factor": factor, "weight_decay": weight_decay * decays}
        for (factor, decays), parameters in groups.items()
    ]


class Learner:
    """All that it gives and takes is whole and on the CPU, so a run can resume on other processes."""

    def __init__(self, network: nn.Module, options: Options) -> None:
        self._network, self._options = network, options
        self.device = torch.device(prepare_machine(options.device, options.threads))
        self.bf16 = has_bf16(self.device.type)
        self._is_sharded = process_count() > 1 and wants_shards(options)
        # A task scores and exports its network through the parts, which a sharded one can't run alone.
        self._module = (
            sharded(deepcopy(network), self.device) if self._is_sharded else network.to(self.device)
        )
        self._trained = {name: each for name, each in self._module.named_parameters() if each.requires_grad}
        self._average = {name: w.detach().clone() for name, w in self._trained.items() if options.average}
        groups = _parameter_groups(self._module, options.weight_decay)
        self._optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), eps=options.adam_epsilon, fused=True)
        self._replicated = None
        if process_count() > 1 and not self._is_sharded:
            self._replicated = DistributedDataParallel(
                network, find_unused_parameters=True, broadcast_buffers=False
            )

    def _autocast(self) -> AbstractContextManager[Any]:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16)

    def _backward(self, batches: Sequence[tuple[int, Feeds]], seed_offset: int = 0) -> float:
        total, module = 0.0, (self._replicated or self._module).train()
        for number, (seed, feeds) in enumerate(batches, 1):
            torch.manual_seed(seed + seed_offset)  # for dropout
            inputs = {name: torch.from_numpy(array).to(self.device) for name, array in feeds.items()}
            with self._replicated.no_sync() if self._replicated and number < len(batches) else nullcontext():
                with self._autocast():
                    loss = module(**inputs).float() / len(batches)
                loss.backward()
            total += float(loss.detach())
        return total

    def learn(self, batches: Sequence[tuple[int, Feeds]], rate: float, step: int) -> float:
        """One optimiser step on this process's batches, each with its seed. Gives their mean loss."""
        for group in self._optimiser.param_groups:
            group["lr"] = rate * group["factor"]
        loss = self._backward(batches)
        if self._options.adversarial:
            with pushed_embeddings(self._module, self._options.adversarial):
                self._backward(batches, seed_offset=1 << 62)
        nn.utils.clip_grad_norm_(self._trained.values(), 1.0)
        self._optimiser.step()
        self._optimiser.zero_grad()
        decay = min(self._options.average, step / (step + 9))  # so the start fades
        for name, average in self._average.items():
            average.lerp_(self._trained[name].detach(), 1 - decay)
        return loss

    def weights(self) -> Tensors:
        """A copy of the trained weights or, where one is kept, of their moving average."""
        return {name: whole(weight).clone() for name, weight in (self._average or self._trained).items()}

    @contextmanager
    def wearing(self, weights: Tensors) -> Iterator[None]:
        """Meanwhile, the task's network has these weights, and is ready to be scored."""
        differs = not self._is_sharded and (self._options.average or self._options.retain)
        own = {name: whole(weight).clone() for name, weight in self._trained.items() if differs}
        restore(self._network, weights)
        self._network.eval().to(self.device)
        with self._autocast():
            yield
        restore(self._network, own)
        if self._is_sharded:
            self._network.cpu()

    def _parts(self) -> dict[str, Tensors]:
        states = {name: self._optimiser.state.get(parameter) for name, parameter in self._trained.items()}
        moments = {key: {name: s[key] for name, s in states.items() if s} for key in ("step", *_MOMENTS)}
        return {"weights": dict(self._trained), "average": self._average, **moments}

    def state(self) -> dict[str, Tensors]:
        return {key: {name: whole(t) for name, t in part.items()} for key, part in self._parts().items()}

    @torch.no_grad()
    def resume(self, state: dict[str, Tensors]) -> None:
        for name, step in state.get("step", {}).items():
            parameter = self._trained[name]
            moments: dict[str, Tensor] = {key: torch.zeros_like(parameter) for key in _MOMENTS}
            self._optimiser.state[parameter] = {"step": step.to(self.device), **moments}
        for key, part in self._parts().items():
            for name, tensor in part.items():
                tensor.copy_(laid_out_like(tensor, state[key][name]))
