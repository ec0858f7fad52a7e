"""`Forest`: boosted trees as plain arrays, scored without LightGBM.

LightGBM's own parser trusts its input, and a damaged model could crash it. Here a damaged array
can only raise an exception, and predicting a few rows needs no more than NumPy.
"""

from dataclasses import dataclass

import numpy as np

from icurisk.arrays import Floats, Ints
from icurisk.stored import stored
lazy from icurisk.models.learners.tree_loop import forest_totals

MAX_LEAVES = 32

# Leaf values are multiples of this, so their sum is exact and the same in any batch of rows.
_RESOLUTION = 2.0**-32
_CELLS_PER_BLOCK = 2**17
# NumPy takes about as long for so many tests of a split as Numba takes to start.
_TESTS_TO_COMPILE = 4e8
_MISSING_GOES_LEFT = 2
_MISSING_SEEN = 12


@stored("forest")
@dataclass(frozen=True)
class Forest:
    """Each split that sends a row to the right rules out the leaves on its left.

    The leftmost leaf that remains is the row's, so all splits are tested at once and no tree is
    walked (QuickScorer, Lucchese et al. 2015).
    """

    column: Ints
    """Splits by trees: twice the column, plus 1 where a missing value goes right."""
    threshold: Floats
    left_leaves: Ints
    """A bit for each leaf under the split's left branch."""
    leaf_value: Floats
    """Trees by leaves, from left to right."""

    @classmethod
    def from_lightgbm(cls, model_text: str) -> Forest:
        blocks = model_text.partition("end of trees")[0].split("\nTree=")[1:]
        trees = [
            dict(line.split("=") for line in block.split("\n") if "=" in line) for block in blocks
        ]
        leaves = max(int(tree["num_leaves"]) for tree in trees)
        shape = (leaves - 1, len(trees))
        column, threshold = np.zeros(shape, dtype=np.int32), np.zeros(shape)
        left_leaves = np.zeros(shape, dtype=np.uint16 if leaves <= 16 else np.uint32)
        leaf_value = np.zeros((len(trees), leaves))
        for index, tree in enumerate(trees):
            order, masks = _leaf_order(tree)
            cut = np.array(tree["threshold"].split(), dtype=float)
            kind = np.array(tree["decision_type"].split(), dtype=int)
            # LightGBM reads a missing value as 0 in a column that had none in training.
            right = np.where(kind & _MISSING_SEEN, (kind & _MISSING_GOES_LEFT) == 0, cut < 0)
            splits = slice(len(masks))
            column[splits, index] = 2 * np.array(tree["split_feature"].split(), dtype=int) + right
            threshold[splits, index] = cut
            left_leaves[splits, index] = masks
            leaf_value[index, : len(order)] = np.array(tree["leaf_value"].split(), float)[order]
        return cls(
            column,
            _rounded_down(threshold),
            left_leaves,
            np.round(leaf_value / _RESOLUTION) * _RESOLUTION,
        )

    def total(self, values: Floats) -> Floats:
        """The sum of the trees, for each row of single-precision values."""
        if len(values) * self.column.size >= _TESTS_TO_COMPILE:
            return self._compiled_total(values)
        trees, leaves = self.leaf_value.shape
        first_leaf = np.arange(trees)[:, None] * leaves - 1
        step = max(_CELLS_PER_BLOCK // trees, 64)
        totals = np.empty(len(values))
        for start in range(0, len(values), step):
            block = np.ascontiguousarray(values[start : start + step].T)
            sides = np.stack([np.fmax(block, -np.inf), np.fmin(block, np.inf)], axis=1)
            sides = sides.reshape(-1, block.shape[1])
            ruled_out = np.zeros((trees, block.shape[1]), dtype=self.left_leaves.dtype)
            for column, cut, mask in zip(
                self.column, self.threshold, self.left_leaves, strict=True
            ):
                ruled_out |= (sides[column] > cut[:, None]) * mask[:, None]
            leaf = first_leaf + np.bitwise_count(ruled_out ^ (ruled_out + 1))
            totals[start : start + step] = self.leaf_value.take(leaf).sum(axis=0)
        return totals

    def _compiled_total(self, values: Floats) -> Floats:

        # Compiled code checks no index, so these arrays are made such that none can stray.
        column = np.arange(2 * values.shape[1])[self.column.T]
        threshold, left_leaves = np.empty(column.shape, np.float32), np.empty(column.shape, "u4")
        threshold[:], left_leaves[:] = self.threshold.T, self.left_leaves.T
        leaf_value = np.zeros((len(column), MAX_LEAVES + 1))
        leaf_value[:, : self.leaf_value.shape[1]] = self.leaf_value
        rows, column = np.ascontiguousarray(values, np.float32), np.ascontiguousarray(column)
        totals: Floats = forest_totals(rows, column, threshold, left_leaves, leaf_value)
        return totals


def _leaf_order(tree: dict[str, str]) -> tuple[list[int], list[int]]:
    """LightGBM's leaf numbers from left to right, and each split's mask of its left leaves."""
    left, right = ([int(n) for n in tree[f"{side}_child"].split()] for side in ("left", "right"))
    order: list[int] = []
    masks = [0] * len(left)

    def visit(node: int) -> None:
        if node < 0:
            order.append(~node)
            return
        before = len(order)
        visit(left[node])
        masks[node] = (1 << len(order)) - (1 << before)
        visit(right[node])

    visit(0 if left else ~0)
    return order, masks


def _rounded_down(thresholds: Floats) -> Floats:
    """In single precision, so that every single-precision value stays on its side."""
    largest = float(np.finfo(np.float32).max)
    wanted = np.clip(thresholds, -largest, largest)
    nearest = wanted.astype(np.float32)
    return np.where(nearest > wanted, np.nextafter(nearest, np.float32(-np.inf)), nearest)
