"""First weights that spare a short run its slowest stage.

From random weights, a masked model guesses by frequency alone until it has found out which tokens are
neighbours, and on a CPU that takes most of a run. So two heads of each low layer start out looking at them,
and the embeddings start from counts of which tokens stand side by side.
"""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from wenmai.training.pretrain.shards import Stream

_OFFSETS = ((-1, 1), (-2, 2)) * 2  # for the first four layers
_PEAK = 7  # the attention score of the neighbour
_POSITIONS_SHARE = 1 / 3  # of an embedding's variance
_MOST_WAVES = 16
_LOUDNESS = 0.5
_COUNTED_STRETCHES, _STRETCH = 1024, 4096
_MOST_FACTORS = 256


def _waves(places: Tensor, frequencies: Tensor) -> Tensor:
    angles = places[..., None] * frequencies
    return torch.cat([angles.sin(), angles.cos()], -1)


def _directions(size: int) -> Tensor:
    """The first quarter is for positions, and the rest for tokens."""
    return nn.init.orthogonal_(torch.empty(size, size), generator=torch.Generator().manual_seed(0))


def _loudness(config: Any) -> float:
    """What a head's values are multiplied by, for its output to be heard beside the token's own state."""
    size = config.hidden_size / math.sqrt(config.num_attention_heads)
    return float(max(_LOUDNESS / (config.initializer_range**2 * size), 1))


def _set_positions(embeddings: Any, frequencies: Tensor, basis: Tensor) -> None:
    words, positions = embeddings.word_embeddings.weight, embeddings.position_embeddings.weight
    words -= words @ basis.T @ basis
    embeddings.token_type_embeddings.weight *= 0.1
    share = _POSITIONS_SHARE / (1 - _POSITIONS_SHARE) / len(frequencies)
    waves = _waves(torch.arange(len(positions)), frequencies)
    positions.copy_(words.norm(dim=1).mean() * math.sqrt(share) * waves @ basis)


def _absolute(model: Any, *, positions_are_set: bool) -> None:
    """Positions are waves in a subspace of their own, and a query is its key turned by an offset."""
    config, size = model.config, model.get_input_embeddings().embedding_dim
    width, head = config.hidden_size, config.hidden_size // config.num_attention_heads
    count = min(size // 8, head // 2, _MOST_WAVES)
    if not count or size > width:
        return
    frequencies = math.pi * ((torch.arange(count) + 0.5) / count) ** 2
    basis = _directions(size)[: 2 * count]
    if not positions_are_set:
        _set_positions(model.embeddings, frequencies, basis)
    for name, layer in model.named_modules():
        if name.endswith(("embedding_hidden_mapping_in", "embeddings_project")):
            basis = basis @ nn.init.orthogonal_(layer.weight).T
            layer.weight *= math.sqrt(width / size)
    basis *= math.sqrt(_PEAK * math.sqrt(head) / (_POSITIONS_SHARE * width))
    sines, cosines = basis.chunk(2)
    attentions = (part for part in model.modules() if hasattr(part, "query"))
    for attention, offsets in zip(attentions, _OFFSETS, strict=False):
        for number, offset in enumerate(offsets[: config.num_attention_heads]):
            sin, cos = _waves(torch.tensor(offset), frequencies)[:, None].chunk(2)
            rows = slice(number * head, number * head + 2 * count)
            attention.value.weight[number * head : (number + 1) * head] *= _loudness(config)
            attention.key.weight[rows] = basis
            attention.query.weight[rows] = torch.cat(
                [sines * cos + cosines * sin, cosines * cos - sines * sin]
            )


def _relative(model: Any) -> None:
    """XLNet's score for a distance is a bias times that distance's projected waves."""
    width, head = model.config.d_model, model.config.d_head
    frequencies = 10_000 ** -(torch.arange(0, width, 2) / width)
    quick = (frequencies > 0.3).repeat(2)
    for layer, offsets in zip(model.layer, _OFFSETS, strict=False):
        for number, offset in enumerate(offsets[: model.config.n_head]):
            bias = torch.randn(head).sign()
            waves = _waves(torch.tensor(offset), frequencies) * quick
            layer.rel_attn.r_r_bias[number] = bias
            layer.rel_attn.v[:, number] *= _loudness(model.config)
            layer.rel_attn.r[:, number] += waves[:, None] * bias * 2 * _PEAK / (quick.sum() * math.sqrt(head))


@torch.no_grad()
def look_at_neighbours(model: Any, *, positions_are_set: bool = False) -> None:
    if model.config.model_type == "xlnet":
        _relative(model.base_model)
    elif model.config.model_type != "gpt2":  # which has the last token to go by from the start
        _absolute(model.base_model, positions_are_set=positions_are_set)


@torch.no_grad()
def guess_by_frequency(model: Any, log_frequencies: Tensor) -> None:
    output = model.get_output_embeddings()
    if output is not None and output.bias is not None:
        output.bias[: len(log_frequencies)] = log_frequencies - log_frequencies.mean()


def _company(stream: Stream, size: int) -> Tensor:
    """[tokens, 2 * tokens], sparse: how much oftener than by chance each token follows and precedes each."""
    step = max(len(stream) // _COUNTED_STRETCHES, _STRETCH)
    ids = np.concatenate([stream.read(at, min(_STRETCH, len(stream))) for at in range(0, len(stream), step)])
    pairs, counts = np.unique(
        (ids[:-1] * size + ids[1:])[(ids[:-1] >= 0) & (ids[1:] >= 0)], return_counts=True
    )
    (first, second), uses = np.divmod(pairs, size), np.bincount(ids[ids >= 0], minlength=size)
    chance = uses[first] * uses[second] / len(ids)
    strengths = np.log1p(counts / (chance + 0.1)) * chance**0.2  # the common pairs matter most
    places = np.block([[first, second], [second, first + size]])
    values = torch.from_numpy(np.tile(strengths, 2)).float()
    return torch.sparse_coo_tensor(torch.from_numpy(places), values, (size, 2 * size), check_invariants=False)


@torch.no_grad()
def embed_by_company(model: Any, stream: Stream) -> None:
    """Tokens with like neighbours start with like embeddings (Levy and Goldberg, 2014)."""
    words = model.get_input_embeddings().weight
    size, width = words.shape
    rank = min(width - width // 4, size, _MOST_FACTORS)
    factors, weights, _ = torch.svd_lowrank(_company(stream, size).coalesce(), rank, niter=2)
    met = factors.norm(dim=1) > 1e-6
    vectors = functional.normalize(factors[met] * weights**0.25)
    vectors = functional.normalize(vectors - vectors.mean(0)) @ _directions(width)[-rank:]
    words[met] = words[met].norm(dim=1, keepdim=True) * vectors + 0.2 * words[met]
