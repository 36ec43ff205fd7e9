"""Cutting an encoder down to its most important layers, channels, heads and neurons.

A weight's importance is the size of its product with its gradient (Molchanov et al., 2017).
"""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any, NamedTuple

import torch
from torch import Tensor

from wenmai.errors import InputError, ModelError
from wenmai.training.bases import restore
from wenmai.training.distill.options import DistillOptions

FAMILIES = ("albert", "bert", "electra", "roberta", "xlm-roberta", "xlnet")

# What each axis of a weight runs over. The first pattern that fits counts. A bias has the first axis only.
# "input" is the width where a matrix reads it, "attention" is every head's part end to end, and "-" stays.
_AXES = {
    r"word_embeddings?\.|decoder\.|generator_lm_head|(predictions|lm_head)\.bias": "tokens embedding",
    r"(position|token_type)_embeddings": "- embedding",
    r"(embeddings|transform|predictions|lm_head)\.(LayerNorm|layer_norm)": "embedding",
    r"(transform|predictions|lm_head)\.dense": "embedding input",
    r"embeddings_project|embedding_hidden_mapping_in": "width embedding",
    r"LayerNorm|layer_norm": "width",
    r"query|key|value": "attention input",
    r"attention\.(output\.)?dense": "width attention",
    r"intermediate\.dense|ffn\.|layer_1": "inner input",
    r"output\.dense|ffn_output|layer_2": "width inner",
    r"rel_attn\.[qkvr]$": "input heads head",
    r"rel_attn\.o$": "width heads head",
    r"rel_attn\.r_._bias": "heads head",
    r"seg_embed": "- heads head",
    r"mask_emb": "- - width",
}
_LAYER = re.compile(r"(?<=layer\.)\d+")


class Shape(NamedTuple):
    layers: int
    width: int
    heads: int
    inner: int

    def __str__(self) -> str:
        return f"{self.layers} × {self.width} (heads {self.heads}, inner {self.inner:,})"


def shape_of(config: Any) -> Shape:
    inner = config.d_inner if config.model_type == "xlnet" else config.intermediate_size
    return Shape(config.num_hidden_layers, config.hidden_size, config.num_attention_heads, inner)


def student_shape(config: Any, options: DistillOptions) -> Shape:
    """Half the layers and half the width, unless the user gives any part of the shape."""
    if config.model_type not in FAMILIES:
        raise ModelError(
            f"A {config.model_type} can't be pruned, only {', '.join(FAMILIES)}. Give a student with --base."
        )
    whole = shape_of(config)
    head, share = whole.width // whole.heads, 1 if options.model_fields_set & set(Shape._fields) else 2
    width = options.width or head * max(whole.heads // share, 1)
    shape = Shape(
        layers=options.layers or max(whole.layers // share, 1),
        width=width,
        heads=options.heads or -(-width // head),
        inner=options.inner or max(whole.inner * width // whole.width, 1),
    )
    for name, own, most in zip(Shape._fields, shape, whole, strict=True):
        if own > most:
            raise InputError(f"--{name}: the teacher has only {most:,}.")
    if shape.width % shape.heads or shape.width > head * shape.heads:
        raise InputError(
            f"{shape.heads} heads of at most {head} channels can't share a width of {shape.width} evenly. "
            f"Give a --width that is a multiple of {head}, or other --heads."
        )
    return shape


def _axes(name: str, weight: Tensor) -> list[str]:
    return next(axes for pattern, axes in _AXES.items() if re.search(pattern, name)).split()[: weight.ndim]


def _layer(name: str) -> int | None:
    return int(found[0]) if (found := _LAYER.search(name)) else None


def _totals(importance: Mapping[str, Tensor], heads: int) -> dict[tuple[str, int | None], Any]:
    """For each kind of axis in each layer, the importance of each of its places. The width is shared."""
    totals: dict[tuple[str, int | None], Any] = defaultdict(int)
    for name, scores in importance.items():
        for axis, kind in enumerate(_axes(name, scores) if scores.ndim > 1 else ()):
            summed, layer = scores.movedim(axis, 0).flatten(1).sum(1), _layer(name)
            if kind == "attention":
                totals["heads", layer] += summed.view(heads, -1).sum(1)
                totals["head", layer] += summed.view(heads, -1).sum(0)
            elif kind == "input":
                totals[kind, None] += summed
            elif kind in ("heads", "head", "inner"):
                totals[kind, layer] += summed
    return totals


def _config(teacher: Any, shape: Shape, tokens: Sequence[int]) -> Any:
    config = deepcopy(teacher)
    if getattr(config, "embedding_size", None) == config.hidden_size:
        config.embedding_size = shape.width
    config.num_hidden_layers, config.hidden_size, config.num_attention_heads = shape[:3]
    if config.model_type == "xlnet":
        config.d_inner, config.d_head = shape.inner, shape.width // shape.heads
    else:
        config.intermediate_size = shape.inner
    config.vocab_size = len(tokens)
    for name in ("pad_token_id", "bos_token_id", "eos_token_id"):
        if (old := getattr(config, name, None)) is not None:
            setattr(config, name, tokens.index(old) if old in tokens else None)
    return config


def pruned(model: Any, importance: Mapping[str, Tensor], shape: Shape, tokens: Sequence[int]) -> Any:
    """A model like `model`, of `shape` and with only these tokens. Its layers are evenly spread."""
    whole = shape_of(model.config)
    layers = torch.linspace(0, whole.layers - 1, shape.layers).long().tolist()
    weights = {n: w.detach().cpu() for n, w in model.named_parameters() if _layer(n) in (None, *layers)}
    totals = _totals({name: importance[name] for name in weights}, whole.heads)
    counts = {"input": shape.width, "head": shape.width // shape.heads, **shape._asdict()}
    factorised = model.get_input_embeddings().embedding_dim != whole.width

    def kept(kind: str, layer: int | None) -> Tensor:
        if kind == "tokens":
            return torch.tensor(tokens)
        if kind == "attention":
            return (
                kept("heads", layer)[:, None] * (whole.width // whole.heads) + kept("head", layer)
            ).flatten()
        key = ("input", None) if kind in ("input", "width", "embedding") else (kind, layer)
        best: Tensor = totals[key].topk(counts[key[0]]).indices.sort().values
        return best

    cut = {}
    for name, weight in weights.items():
        layer, axes = _layer(name), _axes(name, weight)
        for axis, kind in enumerate(axes):
            if kind != "-" and not (kind == "embedding" and factorised):
                weight = weight.index_select(axis, kept(kind, layer))
        gain = (whole.width / shape.width) ** 0.5 if "input" in axes else 1  # for the channels that it lost
        cut[name if layer is None else _LAYER.sub(str(layers.index(layer)), name)] = weight * gain
    student = type(model)(_config(model.config, shape, tokens))
    if hasattr(student.base_model, "pooler"):
        student.base_model.pooler = None
    if lost := restore(student, cut):
        raise ModelError(f"The teacher has no weight to start {lost[0]} from. Give a student with --base.")
    return student
