"""Random graphs beside the CPU provider, from the seeds that the two variables give."""

import os

import pytest
from random_graphs import RandomGraph

FIRST = int(os.environ.get("CLGEMM_TEST_FIRST", 0))
CASES = int(os.environ.get("CLGEMM_TEST_CASES", 20))


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(FIRST, FIRST + CASES))
def test_a_random_graph(agreeing, seed):
    graph = RandomGraph(seed)
    agreeing(graph.model, graph.feeds, tolerance=2e-4, optimise=seed % 2)
