"""Weighing one or more scorers' logits so that their sum gives honest probabilities (Platt, 1999)."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from wenmai.tasks.classify.scorers import Floats

_MOST_LOGITS = 4_000_000
_USUAL_SPREAD = 2.0  # of logits across the labels, where there is nothing to measure it on


class Calibration(NamedTuple):
    weights: list[float]
    offsets: list[float]
    loss: float = 0

    def logits(self, parts: Sequence[Floats]) -> Floats:
        summed = sum(weight * part for weight, part in zip(self.weights, parts, strict=True))
        return np.asarray(summed + np.array(self.offsets), np.float32)


def has_fellows(targets: Floats) -> NDArray[np.bool_]:
    """A label's only example can't be got right once it is left out, so it says nothing about a model."""
    return np.asarray(targets @ (targets.sum(0) == 1) == 0)


def _softened(targets: Floats, *, multi_label: bool) -> NDArray[np.float64]:
    """As if one more text had been wrong, or a set with no mistakes would give certainty."""
    doubt = 1 / (len(targets) + 2)
    spread = doubt / targets.shape[1]
    return np.asarray(targets * (1 - doubt - spread * multi_label) + spread, np.float64)


def calibrate(
    parts: Sequence[Floats], targets: Floats, *, multi_label: bool, each_label: bool = False
) -> Calibration:
    """`targets` may be probabilities. With `each_label`, a label that is favoured throughout is set back."""
    from scipy.optimize import minimize
    from scipy.special import expit, log_softmax

    count, labels = len(parts), targets.shape[1]
    if not len(targets):
        return Calibration([1 / count] * count, [0.0] * labels)
    rows = np.random.default_rng(0).permutation(len(targets))[: _MOST_LOGITS // labels + 1]
    given, wanted = (
        np.stack([part[rows] for part in parts]),
        _softened(targets[rows], multi_label=multi_label),
    )
    centres = given.mean((1, 2), keepdims=True) if multi_label else given.mean(2, keepdims=True)
    scales = np.sqrt(np.square(given - centres).mean((1, 2))).clip(min=1e-6)
    scaled = (given - centres) / scales[:, None, None]

    def unpacked(values: Any) -> tuple[Any, Any]:
        return np.exp(values[:count]), values[count] * multi_label + values[count + 1 :] * each_label

    def cost(values: Any) -> tuple[float, Any]:
        weights, offsets = unpacked(values)
        logits = np.tensordot(weights, scaled, 1) + offsets
        if multi_label:
            loss, errors = (np.logaddexp(0, logits) - wanted * logits).sum(), expit(logits) - wanted
        else:
            odds = log_softmax(logits, 1)
            loss, errors = -(wanted * odds).sum(), np.exp(odds) - wanted
        strayed = np.array([*(values[:count] - np.log(_USUAL_SPREAD / count)), 0, *values[count + 1 :]])
        slopes = [
            *weights * np.tensordot(scaled, errors, 2),
            errors.sum() * multi_label,
            *errors.sum(0) * each_label,
        ]
        return (loss + strayed @ strayed / 4) / len(rows), (np.array(slopes) + strayed / 2) / len(rows)

    bounds = [(-6, 5)] * count + [(None, None)] * (labels + 1)
    found = minimize(cost, np.zeros(len(bounds)), jac=True, bounds=bounds)
    weights, offsets = unpacked(found.x)
    weights = weights / scales
    offsets = offsets - (weights @ centres[:, 0, 0] if multi_label else 0)
    return Calibration(weights.tolist(), offsets.tolist(), float(found.fun))
