"""Graph traversal."""

import random

from annocov.semantic.graphs import collect_reachable, iter_components


def test_iter_components_groups_mutually_reachable_nodes_after_their_successors():
    rng = random.Random(1)
    for _ in range(200):
        graph = {node: rng.sample(range(8), rng.randint(0, 2)) for node in range(8)}
        reachable = {node: collect_reachable([node], graph.get) for node in graph}
        seen = set()
        for component in iter_components(graph, graph.get):
            first = component[0]
            assert set(component) == {node for node in reachable[first] if first in reachable[node]}
            assert seen.isdisjoint(component)
            seen.update(component)
            assert reachable[first] <= seen
        assert seen == graph.keys()


def test_iter_components_handles_chain_longer_than_recursion_limit():
    assert len(list(iter_components([50_000], lambda node: [node - 1] if node else []))) == 50_001
