"""The log partition function of a linear-chain CRF, by the forward-backward algorithm."""

from typing import Any

import torch
from torch import Tensor


class LogPartition(torch.autograd.Function):
    """Its gradients are the marginals, so no graph of hundreds of small steps is kept or walked."""

    @staticmethod
    def forward(ctx: Any, emissions: Tensor, transitions: Tensor, real: Tensor) -> Tensor:
        """The sum over the rows of [batch, length, tags]. Places that are not `real` are skipped."""
        peaks = emissions.amax(-1, keepdim=True)
        weights = (emissions - peaks).double().exp().transpose(0, 1)  # [length, batch, tags]
        steps, real = transitions.double().exp(), real.T[..., None]
        linked = real & real.roll(1, 0)  # a token that follows another
        linked[0] = False

        before, totals, state = [], [], weights[0]
        for weight, link in zip(weights, linked, strict=True):
            state = weight * torch.where(link, state @ steps, 1)
            totals.append(state.sum(-1, keepdim=True))
            before.append(state := state / totals[-1])
        onward, scales = torch.stack(before), torch.stack(totals)

        scaled, after = weights / scales, [torch.ones_like(state)]
        for place in range(len(weights) - 1, 0, -1):
            after.append(torch.where(linked[place], (scaled[place] * after[-1]) @ steps.T, 1))
        backward = torch.stack(after[::-1])

        arrivals = (scaled * backward * linked)[1:].flatten(0, 1)
        pairs = onward[:-1].flatten(0, 1).T @ arrivals * steps
        ctx.save_for_backward((onward * backward * real).transpose(0, 1).to(emissions), pairs.to(transitions))
        return ((scales.log() + peaks.transpose(0, 1)) * real).sum().to(emissions)

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, Tensor, None]:
        tags, pairs = ctx.saved_tensors
        return tags * gradients[0], pairs * gradients[0], None
