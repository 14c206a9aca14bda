"""The sample, the trees and k-means, without Spark."""

from collections import Counter
from functools import partial, reduce
from unittest.mock import patch

import kmeans
import numpy as np
import pyarrow as pa
import pytest
from grow import Binned, Forest, find_bins, grow
from hypothesis import given
from hypothesis import strategies as st
from training import boost
from tree import NONE, Tree
from yard.table import split
from yard.table.passes import Blocks
from yard.table.split import Sample

seeds = st.integers(0, 2**31 - 1)


@given(st.lists(st.lists(st.integers(0, 30), min_size=1), min_size=1))
def test_the_sample_is_the_same_however_rows_arrive(blocks):
    tables = [pa.table({"x": np.array(block) // 2 * 1.0, "kind": [str(n % 2) for n in block]}) for block in blocks]
    with patch.object(split, "_SAMPLE_ROWS", 10):
        [at_once] = Sample.of(1, [pa.concat_tables(tables)])
        merged = reduce(Sample.merge, (Sample.of(1, [table])[0] for table in reversed(tables)))
    counts = Counter(number for block in blocks for number in block)
    assert (merged.table, merged.categories, merged.rows) == (at_once.table, at_once.categories, counts.total())
    assert len(merged.table) == min(10, len(counts))
    assert merged.weights.tolist() == [counts[2 * row["x"] + int(row["kind"])] for row in merged.table.to_pylist()]


def test_the_sample_of_a_wide_table_has_fewer_rows():
    [sample] = Sample.of(1, [pa.table({str(n): np.arange(10_000.0) for n in range(600)})])
    assert (sample.rows, sample.table.nbytes < 35e6) == (10_000, True)


def binned(features, labels, categories=None, weights=None):
    bins = find_bins(features, np.ones(len(labels)), categories or [NONE] * len(features))
    return bins, Blocks(Binned(bins.of(features), labels, weights))


def fit_tree(features, labels, categories, depth):
    bins, blocks = binned(features, labels, categories)
    return bins.as_values(grow(bins, depth, blocks)[0])


@given(seeds)
def test_the_first_split_is_the_best_there_is(seed):
    random = np.random.default_rng(seed)
    features, labels = random.integers(0, 20, (3, 60)).astype(float), random.normal(size=60)
    tree = Tree(fit_tree(features, labels, [NONE] * 3, 1))
    sides = [row <= value for row in features for value in np.unique(row)[:-1]]
    best = min(labels[side].var() * side.sum() + labels[~side].var() * (~side).sum() for side in sides)
    assert ((tree.predictions[tree.leaves(features)] - labels) ** 2).sum() == pytest.approx(best)


def test_each_node_knows_its_rows_when_features_are_counted_in_pairs():
    features = np.random.default_rng(1).integers(0, 20, (3, 40_000)).astype(float)
    labels = features.T @ [1, 2, 4.0]
    nodes = fit_tree(features, labels, [NONE] * 3, 3)
    leaves = Tree(nodes).leaves(features)

    def rows(node):
        children = [node["leftChild"], node["rightChild"]]
        return leaves == node["id"] if NONE in children else rows(nodes[children[0]]) | rows(nodes[children[1]])

    assert (len(nodes), nodes[0]["split"]["featureIndex"]) == (15, 2)
    for node in nodes:
        assert node["impurityStats"] == pytest.approx([(labels[rows(node)] ** power).sum() for power in range(3)])


def test_a_deep_tree_learns_every_cell_of_a_grid():
    features = np.indices((16, 16, 16)).reshape(3, -1).astype(float)
    labels = features.T @ [256.0, 16, 1]
    tree = Tree(fit_tree(features, labels, [NONE] * 3, 14))
    assert tree.predictions[tree.leaves(features)] == pytest.approx(labels)


def test_categories_are_grouped_whatever_their_order():
    features = np.tile(np.arange(40.0), 2)[None]
    nodes = fit_tree(features, features[0] % 2, [41], 3)
    assert len(nodes) == 3
    assert nodes[0]["split"]["leftCategoriesOrThreshold"] == list(range(0, 40, 2))


def test_equal_labels_give_one_leaf():
    assert len(fit_tree(np.arange(100.0)[None], np.full(100, 0.1), [NONE], 5)) == 1


@pytest.mark.parametrize("weights", [None, np.ones(4000)], ids=["plain", "weighted"])
def test_the_trees_of_a_forest_differ_in_rows_and_features(weights):
    features = np.random.default_rng(1).normal(size=(3, 4000))
    bins, blocks = binned(features, features[0], weights=weights)
    trees = grow(bins, 2, blocks, Forest(trees=30, seed=1))
    drawn = [nodes[0]["rawCount"] for nodes in trees]
    assert (np.mean(drawn), np.std(drawn)) == (pytest.approx(4000, rel=0.01), pytest.approx(4000**0.5, rel=0.4))
    assert {nodes[0]["split"]["featureIndex"] for nodes in trees} == {0, 1, 2}
    assert all(nodes[1]["rawCount"] + nodes[2]["rawCount"] == nodes[0]["rawCount"] for nodes in trees)


def test_every_round_of_boosting_fits_what_the_earlier_ones_left():
    features = np.random.default_rng(1).normal(size=(2, 200))
    labels = features[0] * features[1]
    bins, blocks = binned(features, labels)
    predicted = 0
    for nodes, weight in zip(*boost(bins, 2, blocks, 40), strict=True):
        target = 2 * (labels - predicted) if weight < 1 else labels
        assert nodes[0]["impurityStats"][2] == pytest.approx((target**2).sum())
        predicted += weight * Tree(bins.as_values(nodes)).predict(features)


@given(seeds, st.integers(1, 4), st.sampled_from([0, 1e9]))
def test_nearest_agrees_with_plain_distances(seed, dimensions, offset):
    random = np.random.default_rng(seed)
    points, centres = offset + random.normal(size=(dimensions, 200)), offset + random.normal(size=(5, dimensions))
    plain = ((points.T[:, None] - centres) ** 2).sum(axis=2)
    labels, distances = kmeans.nearest(points, centres)
    assert labels.tolist() == plain.argmin(axis=1).tolist()
    assert distances == pytest.approx(plain.min(axis=1))


def test_finds_small_remote_clusters_and_ends_on_all_points():
    random = np.random.default_rng(0)
    places = [(0, 0, 30_000), (10, 0, 30_000), (200, 0, 40), (300, 300, 40)]
    groups = [random.normal((x, y), 1, (count, 2)) for x, y, count in places]
    points = np.concatenate(groups).T
    sample = points[:, ::2]
    centres = kmeans.fit(sample, np.ones(sample.shape[1]), 4, 1, partial(kmeans.totals, points, None))
    assert centres == pytest.approx(np.array([group.mean(axis=0) for group in groups]), abs=1e-3)


def test_as_many_centres_as_points():
    points = np.array([[0.0, 1, 5], [0, 1, 5]])
    assert kmeans.fit(points, np.ones(3), 3, 1, partial(kmeans.totals, points, None)).tolist() == points.T.tolist()
