"""Grows decision trees by MLlib's rules, from histograms: one pass over the binned rows for each level."""

import math
import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import NamedTuple

import numpy as np
from tree import NONE, Node, Split, Tree, leaf
from yard import Array
from yard.table.passes import Blocks

BINS = 32
_HISTOGRAM_BYTES = 16 * 2**20
# The Poisson distribution of mean 1, by 256ths. Looking up a random byte is ten times quicker than drawing from it.
_POISSON = np.repeat([0.0, 1, 2, 3, 4, 5], [94, 94, 47, 16, 4, 1])


class Binned(NamedTuple):
    bins: Array
    """With one array row per feature."""
    labels: Array
    weights: Array | None
    """How often each row occurs, or None for once."""


@dataclass(frozen=True)
class Bins:
    thresholds: Sequence[Array]
    """For each numeric feature, the upper bounds of all bins but the last."""
    categories: Sequence[int]
    """For each feature, how many categories it has, or NONE."""

    @property
    def width(self) -> int:
        return max(BINS, *self.categories)

    def of(self, features: Array) -> Array:
        bins = np.zeros(features.shape, np.uint8)
        for row, values, thresholds, categories in zip(bins, features, self.thresholds, self.categories, strict=True):
            if categories != NONE:
                row[:] = values
            # With so few thresholds, comparing against each is several times quicker than a binary search.
            for threshold in thresholds:
                row += (values > threshold).view(np.uint8)
        return bins

    def as_values(self, nodes: Sequence[Node]) -> list[Node]:
        """A tree that splits on bin numbers, as one that splits on the features themselves."""
        result = [node.copy() for node in nodes]
        for node in result:
            split = node["split"] = node["split"].copy()
            if node["leftChild"] != NONE and split["numCategories"] == NONE:
                last_bin = int(split["leftCategoriesOrThreshold"][0])
                split["leftCategoriesOrThreshold"] = [float(self.thresholds[split["featureIndex"]][last_bin])]
        return result


@dataclass(frozen=True)
class Forest:
    """As in MLlib, each tree draws its rows with replacement, and each node chooses among a third of the features."""

    trees: int
    seed: int

    def bag(self, tree: int, block: Binned) -> Array:
        """How often the tree draws each row. Every pass over the block gets the same answer."""
        random = np.random.default_rng([self.seed, tree, zlib.crc32(block.labels[:1000].tobytes())])
        if block.weights is None:
            return _POISSON.take(random.integers(256, size=len(block.labels), dtype=np.uint8))
        drawn = random.poisson(block.weights)
        return drawn if drawn.any() else block.weights

    def features(self, tree: int, node: int, count: int) -> Array:
        """Which of `count` features the node may split on."""
        return np.random.default_rng([self.seed, tree, node]).permutation(count) < math.ceil(count / 3)


def find_bins(sample: Array, weights: Array, categories: Sequence[int]) -> Bins:
    pairs = zip(sample, categories, strict=True)
    return Bins([_thresholds(values, weights) if count == NONE else np.zeros(0) for values, count in pairs], categories)


def grow(bins: Bins, depth: int, blocks: Blocks[Binned], forest: Forest | None = None) -> list[list[Node]]:
    """One tree, or all those of a forest side by side. Their thresholds are bin numbers."""
    trees = [[leaf(0, np.ones(3))] for _ in range(forest.trees if forest else 1)]
    frontier = [(number, 0) for number in range(len(trees))]
    per_pass = _HISTOGRAM_BYTES // (3 * 8 * bins.width * len(bins.categories)) + 1
    for levels_left in range(depth, 0, -1):
        level, frontier = frontier, []
        for start in range(0, len(level), per_pass):
            batch = level[start : start + per_pass]
            groups = groupby(batch, lambda pair: pair[0])
            wanted = [(number, Tree(trees[number]), [index for _, index in pairs]) for number, pairs in groups]
            histograms = blocks.total(partial(_histograms, wanted, bins.width, forest, levels_left == 1))
            for (number, index), histogram in zip(batch, histograms, strict=True):
                nodes = trees[number]
                nodes[index] = leaf(index, histogram[0].sum(axis=0))
                if forest:
                    histogram[~forest.features(number, index, len(histogram))] = 0
                children = _divide(nodes[index], histogram, bins, len(nodes))
                nodes += children
                frontier += [(number, child["id"]) for child in children]
    return trees


def _thresholds(values: Array, weights: Array) -> Array:
    """As in MLlib: midpoints between neighbouring values, at quantiles when there are more values than bins."""
    distinct, group = np.unique(values, return_inverse=True)
    midpoints = (distinct[:-1] + distinct[1:]) / 2
    if len(distinct) <= BINS:
        return np.asarray(midpoints)
    below = np.cumsum(np.bincount(group, weights))
    halfway = (below[:-1] + below[1:]) / 2
    places = [-1]
    for quantile in range(1, BINS):
        places.append(max(places[-1] + 1, int(np.searchsorted(halfway, below[-1] * quantile / BINS, "right"))))
    return np.asarray(midpoints[[place for place in places[1:] if place < len(midpoints)]])


def _histograms(
    wanted: Sequence[tuple[int, Tree, list[int]]], width: int, forest: Forest | None, is_last: bool, block: Binned
) -> Array:
    """By wanted node, feature and bin: the count of rows, and the sums of their labels and squared labels.

    No split depends on squares. Before the last level only the first feature has them, for the node's own total.
    """
    parts = []
    for number, tree, nodes in wanted:
        weights = forest.bag(number, block) if forest else block.weights
        weighted = block.labels if weights is None else block.labels * weights
        squares = weighted * block.labels
        # One complex addition counts a row and adds its label.
        moments = np.empty(len(weighted), complex)
        moments.real, moments.imag = 1 if weights is None else weights, weighted
        # The wanted nodes follow one another. Those before them wrap round, and share a spare slot with those after.
        leaves, span = tree.leaves(block.bins), len(nodes)
        slots = np.minimum((leaves - nodes[0]).view(f"u{leaves.itemsize}"), span)
        # Two features share a table, and so an addition, while its cells are far fewer than the rows.
        together = 2 if (span + 1) * width**2 < len(slots) / 4 else 1
        histogram = np.zeros((span + 1, len(block.bins), width, 3))
        for first in range(0, len(block.bins), together):
            group = block.bins[first : first + together]
            shape = (span + 1, *[width] * len(group))
            cells = slots.astype(np.min_scalar_type(math.prod(shape)))
            for row in group:
                cells = cells * width + row
            cells = cells.astype(np.intp)
            own = histogram[:, first : first + together]
            own[..., :2] = _sums(cells, moments, shape)[..., None].view(float)
            if is_last or not first:
                own[..., 2] = _sums(cells, squares, shape)
        parts.append(histogram[:-1])
    return np.concatenate(parts)


def _sums(cells: Array, values: Array, shape: tuple[int, ...]) -> Array:
    """By slot, feature and bin, from a table with an axis for the slots and one for each of one or two features."""
    table = np.zeros(shape, values.dtype)
    np.add.at(table.reshape(-1), cells, values)
    return table[:, None] if len(shape) == 2 else np.stack([table.sum(axis=2), table.sum(axis=1)], axis=1)


def _divide(node: Node, histogram: Array, bins: Bins, next_id: int) -> list[Node]:
    """Gives the node the split that removes the most variance, and returns its children: none if no split helps."""
    counts, totals = histogram[..., 0], histogram[..., 1]
    means = np.divide(totals, counts, out=np.full(counts.shape, np.inf), where=counts > 0)
    # Ordered by their mean label, categories divide best at some point along the order, as numbers do.
    is_categorical = np.array(bins.categories)[:, None] != NONE
    order = np.where(is_categorical, means.argsort(axis=1, kind="stable"), np.arange(bins.width))
    left = np.take_along_axis(histogram, order[..., None], axis=1).cumsum(axis=1)
    right = left[:, -1:] - left
    with np.errstate(divide="ignore", invalid="ignore"):
        apart = left[..., 1] / left[..., 0] - right[..., 1] / right[..., 0]
        pairs = left[..., 0] * right[..., 0]
        gains = np.where(pairs > 0, pairs * (apart / node["rawCount"]) ** 2, 0)
    feature, last = (int(each) for each in np.unravel_index(gains.argmax(), gains.shape))
    # Rounding alone makes the means of equal labels differ a little.
    if gains[feature, last] <= (1e-12 * node["prediction"]) ** 2:
        return []
    categories = bins.categories[feature]
    goes_left = [last] if categories == NONE else sorted(order[feature, : last + 1])
    node["split"] = Split(
        featureIndex=feature, leftCategoriesOrThreshold=list(map(float, goes_left)), numCategories=categories
    )
    node["gain"], node["leftChild"], node["rightChild"] = float(gains[feature, last]), next_id, next_id + 1
    return [leaf(next_id, left[feature, last]), leaf(next_id + 1, right[feature, last])]
