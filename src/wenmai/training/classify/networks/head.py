"""A linear layer over any summary."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from wenmai.training.classify.networks import Network, Summary


def label_loss(logits: Tensor, targets: Tensor, *, multi_label: bool) -> Tensor:
    """`targets` are 0 or 1, or a teacher's probabilities."""
    if not multi_label:
        return functional.cross_entropy(logits, targets)
    # Su et al.'s ZLPR loss, in which the many labels that do not apply can't drown the few that do.
    sides = (logits + (1 - targets).log().clamp(min=-1e4), -logits + targets.log().clamp(min=-1e4))
    return torch.stack([functional.pad(side, (0, 1)).logsumexp(1) for side in sides]).sum(0).mean()


class Output(nn.Module):
    def __init__(self, width: int, labels: int, *, rate_factor: float) -> None:
        super().__init__()
        self.linear, self.rate_factor = nn.Linear(width, labels), rate_factor
        nn.init.normal_(self.linear.weight, std=0.01)


class Headed(Network):
    def __init__(
        self,
        summary: Summary,
        labels: int,
        *,
        multi_label: bool,
        dropout: float,
        smoothing: float,
        rate_factor: float = 1,
    ) -> None:
        super().__init__()
        self.summary, self.dropout, self.multi_label = summary, nn.Dropout(dropout), multi_label
        self.output, self.smoothing = Output(summary.width, labels, rate_factor=rate_factor), smoothing

    def logits(self, ids: Tensor, lengths: Tensor) -> Tensor:
        logits: Tensor = self.output.linear(self.dropout(self.summary(ids, lengths)))
        return logits

    def forward(self, ids: Tensor, lengths: Tensor, owners: Tensor, targets: Tensor) -> Tensor:
        """`owners` gives each row's place in `targets`, which is [lessons, labels]."""
        logits = self.logits(ids, lengths).float()
        if not self.multi_label:
            smoothed = targets * (1 - self.smoothing) + self.smoothing / targets.shape[1]
            return label_loss(logits, smoothed[owners], multi_label=False)
        places = owners[:, None].expand_as(logits)
        highest = torch.zeros_like(targets).scatter_reduce(0, places, logits, "amax", include_self=False)
        return label_loss(highest, targets, multi_label=True)
