"""Layers that encoders and heads share. Padding changes none of their results, and all of them export."""

import torch
from torch import Tensor, nn
from torch.nn import functional


def real_places(rows: Tensor, lengths: Tensor) -> Tensor:
    """[batch, length], false at padding."""
    return torch.arange(rows.shape[1], device=rows.device) < lengths[:, None]


class Convolution(nn.Module):
    """Keeps the length. It is a matrix product of shifted copies, so that it exports as int8."""

    def __init__(self, inputs: int, outputs: int, kernel: int = 3, dilation: int = 1) -> None:
        super().__init__()
        self.shifts = [place * dilation for place in range(kernel)]
        self.linear = nn.Linear(inputs * kernel, outputs)

    def forward(self, states: Tensor, real: Tensor) -> Tensor:
        reach, length = self.shifts[-1], states.shape[1]
        padded = functional.pad(states * real[..., None], (0, 0, reach // 2, reach - reach // 2))
        outputs: Tensor = self.linear(torch.cat([padded[:, at : at + length] for at in self.shifts], -1))
        return outputs


class Lstm(nn.Module):
    """One layer, left to right."""

    def __init__(self, inputs: int, size: int) -> None:
        super().__init__()
        self.cell = nn.LSTM(inputs, size, batch_first=True)

    def forward(self, states: Tensor) -> Tensor:
        outputs: Tensor = self.cell(states)[0]
        return outputs


class BiLstm(nn.Module):
    """Gives `2 * size` numbers a token. Each row is reversed in place, as packed rows are slow on a CPU."""

    def __init__(self, inputs: int, size: int) -> None:
        super().__init__()
        self.onward, self.backward = Lstm(inputs, size), Lstm(inputs, size)

    def forward(self, states: Tensor, lengths: Tensor) -> Tensor:
        batch, length = states.shape[:2]
        places = torch.arange(length, device=states.device)
        mirrored = torch.where(places < lengths[:, None], lengths[:, None] - 1 - places, places)
        flat = mirrored + length * torch.arange(batch, device=states.device)[:, None]

        def reverse(rows: Tensor) -> Tensor:
            return functional.embedding(flat, rows.flatten(0, 1))

        return torch.cat([self.onward(states), reverse(self.backward(reverse(states)))], -1)
