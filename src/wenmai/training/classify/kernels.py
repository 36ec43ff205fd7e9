"""Gaussian-process regression on the labels, which needs no dev set.

The data's own likelihood says how much each kind of likeness counts, and each example's result as if it had
been left out has a closed form (Rasmussen and Williams, "Gaussian Processes for Machine Learning", 5.4).
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

Matrix = NDArray[Any]

_MOST_WEIGHED = 600  # examples that the shares are fitted on
_PRIOR_SPREAD = 0.4  # of a share's logarithm
_USUAL_NOISE = 0.1
_EXTRA_RIDGE = 3  # labels are not Gaussian, and the likelihood takes them for less noisy than they are


class Weighing(NamedTuple):
    shares: Matrix  # of each kernel, adding up to 1
    ridge: float


class Solution(NamedTuple):
    lessons: Matrix  # [examples, labels]
    bias: Matrix
    unseen: Matrix  # [examples, labels]


def weigh(kernels: Matrix, targets: Matrix, usual: Sequence[float]) -> Weighing:
    """`kernels` is [kinds, examples, examples], and `usual` is what each kind counts for as a rule."""
    from scipy.optimize import minimize

    kept = np.random.default_rng(0).permutation(len(targets))[:_MOST_WEIGHED]
    parts = np.stack([*(kernel[np.ix_(kept, kept)] for kernel in kernels), np.eye(len(kept))])
    wanted = targets[kept].astype(float)
    wanted = (wanted - wanted.mean(0)) / max(np.sqrt(wanted.var(0).mean()), 1e-6)
    start, labels = np.log([*np.divide(usual, sum(usual)), _USUAL_NOISE]), wanted.shape[1]
    spread = _PRIOR_SPREAD * max(labels - 1, 1) ** 0.5  # each further label is more evidence

    def cost(logs: Matrix) -> tuple[float, Matrix]:
        covariance = np.tensordot(np.exp(logs), parts, 1) + 1
        inverse, strayed = np.linalg.inv(covariance), (logs - start) / spread
        pulls = inverse @ wanted
        value = (wanted * pulls).sum() / labels + np.linalg.slogdet(covariance)[1] + strayed @ strayed
        slopes = np.exp(logs) * np.tensordot(parts, inverse - pulls @ pulls.T / labels, 2)
        return value, slopes + 2 * strayed / spread

    found = minimize(cost, start, jac=True, bounds=[(-7, 3)] * len(parts), options={"maxiter": 30})
    *shares, noise = np.exp(found.x)
    return Weighing(
        np.divide(shares, sum(shares), dtype=np.float32), float(noise / sum(shares) * (1 + _EXTRA_RIDGE))
    )


def solve(kernel: Matrix, ridge: float, targets: Matrix) -> Solution:
    inverse = np.linalg.inv(kernel.astype(float) + 1 + ridge * np.eye(len(kernel)))  # the 1 is the bias's
    lessons = inverse @ targets
    parts = lessons, lessons.sum(0), targets - lessons / inverse.diagonal()[:, None]
    return Solution(*(part.astype(np.float32) for part in parts))
