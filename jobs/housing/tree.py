"""A regression tree in the shape that MLlib saves it, and the rows' way through it."""

from collections.abc import Sequence
from typing import Any, TypedDict

import numpy as np
from yard import Array

NONE = -1


class Split(TypedDict):
    featureIndex: int
    leftCategoriesOrThreshold: list[float]
    numCategories: int
    """NONE for a number."""


class Node(TypedDict):
    id: int
    prediction: float
    impurity: float
    impurityStats: list[float]
    """The count of the node's training rows, and the sums of their labels and squared labels."""
    rawCount: int
    gain: float
    leftChild: int
    rightChild: int
    split: Split


def leaf(index: int, stats: Array) -> Node:
    count, total, squares = stats.tolist()
    return Node(
        id=index,
        prediction=total / count,
        impurity=max(0.0, squares / count - (total / count) ** 2),
        impurityStats=[count, total, squares],
        rawCount=round(count),
        gain=NONE,
        leftChild=NONE,
        rightChild=NONE,
        split=Split(featureIndex=NONE, leftCategoriesOrThreshold=[], numCategories=NONE),
    )


class Tree:
    """Nodes as arrays. Their ids are their places, and a child comes after its parent."""

    def __init__(self, nodes: Sequence[Node]) -> None:
        self.predictions = np.array([node["prediction"] for node in nodes])
        self._features = np.zeros(len(nodes), np.intp)
        self._thresholds = np.zeros(len(nodes))
        self._children = np.arange(len(nodes)).repeat(2)
        self._is_categorical = np.array([node["split"]["numCategories"] != NONE for node in nodes])
        self._goes_right = np.ones((len(nodes), max(node["split"]["numCategories"] for node in nodes) + 1), bool)
        depths = np.zeros(len(nodes), int)
        for index, node in enumerate(nodes):
            if node["leftChild"] == NONE:
                continue
            children = [node["leftChild"], node["rightChild"]]
            self._children[2 * index : 2 * index + 2] = children
            depths[children] = depths[index] + 1
            self._features[index] = node["split"]["featureIndex"]
            left = node["split"]["leftCategoriesOrThreshold"]
            if self._is_categorical[index]:
                self._goes_right[index, np.array(left, int)] = False
            else:
                self._thresholds[index] = left[0]
        self._depth = int(depths.max())

    def predict(self, features: Array) -> Array:
        return self.predictions.take(self.leaves(features))

    def leaves(self, features: Array) -> Array:
        """The node that each row ends in. `features` has one row per feature, with categories as their indices."""
        count = features.shape[1]
        if len(self.predictions) <= 256:
            return np.broadcast_to(self._below(0, features), count)
        flat, starts, rows = features.ravel(), self._features * count, np.arange(count)
        nodes: Array = np.zeros(count, np.intp)
        for _ in range(self._depth):
            values = flat.take(starts.take(nodes) + rows)
            right = values > self._thresholds.take(nodes)
            if self._goes_right.size:
                some = np.flatnonzero(self._is_categorical.take(nodes))
                right[some] = self._goes_right[nodes[some], values[some].astype(np.intp)]
            nodes = self._children.take(2 * nodes + right)
        return nodes

    def _below(self, node: int, features: Array) -> Any:
        """In a small tree it is quicker to test all rows at every node, a byte each, than to follow each row."""
        children = self._children[2 * node : 2 * node + 2]
        if children[0] == node:
            return np.array([node], np.uint8)
        values = features[self._features[node]]
        if self._is_categorical[node]:
            goes_right = self._goes_right[node].take(values.astype(np.intp))
        else:
            goes_right = values > values.dtype.type(self._thresholds[node])
        left, right = (self._below(child, features) for child in children)
        return left + goes_right.view(np.uint8) * (right - left)
