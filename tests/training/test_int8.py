import pytest
import torch

from wenmai.training.export.int8 import quantise


def restored(matrix):
    weight, scale = quantise(matrix)
    return weight * scale[:, None], scale[:, None]


def test_a_small_change_to_quantised_weights_survives_quantising_again():
    matrix = torch.randn(256, 256, generator=torch.Generator().manual_seed(0))
    base, scale = restored(matrix)
    assert ((base - matrix) / scale).abs().max() <= 0.501
    assert torch.allclose(restored(base)[0], base)
    change = 0.2 * scale * (base.abs() < 0.9 * base.abs().amax(1, keepdim=True))
    assert (restored(base + change)[0] - base).sum().item() == pytest.approx(change.sum().item(), rel=0.05)
