"""k-means: many starts on a weighted sample, and the best of them finished on all the points.

Points are arrays with one row per dimension; centres have one row per centre.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
from yard import Array

Step = Callable[[Array], Array]
"""From centres to their `totals` over some set of points."""

_STARTS = 40
_FINALISTS = 3
_CORESET_POINTS = 8_000
_CHUNK_DISTANCES = 2**16


def nearest(points: Array, centres: Array) -> tuple[Array, Array]:
    """Each point's closest centre, and its squared distance from it."""
    # Measuring from among the centres keeps the digits that |c|² - 2 p·c would lose far from zero.
    origin = np.sort(centres, axis=0)[len(centres) // 2]
    shifted = centres - origin
    factors = np.column_stack([-2 * shifted, (shifted**2).sum(axis=1)])
    extended = np.ones((len(points) + 1, points.shape[1]))
    np.subtract(points, origin[:, None], out=extended[:-1])
    labels = np.empty(points.shape[1], np.intp)
    countdown = np.arange(len(centres) - 1, -1, -1, np.min_scalar_type(len(centres)))[:, None]
    chunk = max(256, _CHUNK_DISTANCES // len(centres))
    for start in range(0, len(labels), chunk):
        scores = factors @ extended[:, start : start + chunk]
        # This is argmin, in steps that NumPy vectorises.
        is_least = (scores == scores.min(axis=0)).view(np.uint8)
        labels[start : start + chunk] = len(centres) - 1 - (is_least * countdown).max(axis=0)
    distances = sum((row - column.take(labels)) ** 2 for row, column in zip(points, centres.T, strict=True))
    return labels, np.asarray(distances)


def totals(points: Array, weights: Array | None, centres: Array) -> Array:
    """For each centre, its points' total weight, squared distance and coordinates. Totals of blocks add up."""
    labels, distances = nearest(points, centres)
    values = [distances, *points] if weights is None else [distances * weights, *(points * weights)]
    return np.column_stack([np.bincount(labels, each, len(centres)) for each in [weights, *values]])


def refine(step: Step, centres: Array, tolerance: float, most_steps: int) -> tuple[float, Array]:
    """Lloyd's algorithm, until a step gains less than `tolerance` of the cost. Returns the cost and the centres."""
    cost = np.inf
    for _ in range(most_steps):
        sums = step(centres)
        weights = sums[:, :1]
        moved = np.divide(sums[:, 2:], weights, out=centres.copy(), where=weights > 0)
        gain = float((weights * (moved - centres) ** 2).sum())
        cost, centres = sums[:, 1].sum() - gain, moved
        if gain <= tolerance * cost:
            break
    return float(cost), centres


def fit(sample: Array, weights: Array, k: int, seed: int, exact: Step) -> Array:
    """The centres, in the order of their coordinates. The sample has at least k distinct points."""
    random = np.random.default_rng(seed)
    few, few_weights = _coreset(sample, weights, k, random)
    rough = [
        refine(partial(totals, few, few_weights), _start(few, few_weights, k, random), 1e-4, 50)
        for _ in range(max(2, min(_STARTS, _STARTS * 16 // k)))
    ]
    finalists = sorted(rough, key=lambda each: each[0])[:_FINALISTS]
    fine = [refine(partial(totals, sample, weights), centres, 5e-5, 50) for _, centres in finalists]
    _, centres = refine(exact, min(fine, key=lambda each: each[0])[1], 2e-3, 20)
    return np.asarray(centres[np.lexsort(centres.T[::-1])])


def _coreset(points: Array, weights: Array, k: int, random: np.random.Generator) -> tuple[Array, Array]:
    """Fewer points with much the same cost. Remote points decide much of it, so they are the likeliest to be kept."""
    size = max(_CORESET_POINTS, 20 * k)
    if len(weights) <= size:
        return points, weights
    labels, distances = nearest(points, _start(points, weights, k, random))
    costs = weights * distances
    importance = costs / costs.sum() + weights / np.bincount(labels, weights)[labels] / k
    chance = np.minimum(1, size * importance / importance.sum())
    kept = random.random(len(chance)) < chance
    return points[:, kept], weights[kept] / chance[kept]


def _start(points: Array, weights: Array, k: int, random: np.random.Generator) -> Array:
    """Greedy k-means++: each centre is the best of a few candidates, drawn by their distance from those so far."""
    chosen = []
    distances = np.full(len(weights), np.inf)
    odds = weights
    for _ in range(k):
        ladder = np.cumsum(odds)
        candidates = np.searchsorted(ladder, random.random(2 + int(np.log(k))) * ladder[-1])
        options = np.minimum(distances, sum((row - row[candidates, None]) ** 2 for row in points))
        best = (options * weights).sum(axis=1).argmin()
        chosen.append(candidates[best])
        distances = options[best]
        odds = weights * distances
    return np.asarray(points[:, chosen].T)
