from itertools import combinations

import numpy as np
import pytest

from eqdiscover.numerics.subsets import SubsetSearch


@pytest.mark.parametrize("seed", range(10))
def test_the_search_finds_what_trying_every_subset_finds(seed):
    rng = np.random.default_rng(seed)
    columns = rng.standard_normal((14, 3)) @ rng.standard_normal((3, 12))
    columns += 0.1 * rng.standard_normal(columns.shape)
    matrix = np.column_stack([columns, columns[:, :4].sum(axis=1) + 0.01 * rng.standard_normal(14)])
    matrix /= np.linalg.norm(matrix, axis=0)
    search = SubsetSearch(matrix, range(12))
    search.eliminate(4)
    search.explore(4)
    for size in range(1, 5):
        subsets = combinations(range(12), size)
        best = min(subsets, key=lambda s: np.linalg.lstsq(matrix[:, s], matrix[:, -1])[1][0])
        assert search.best(size) == [best]
