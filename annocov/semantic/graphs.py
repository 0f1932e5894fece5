"""Traverse directed graphs without recursion, since an import chain may exceed the recursion limit."""

from collections.abc import Callable, Iterable, Iterator


def collect_reachable[T](roots: Iterable[T], get_successors: Callable[[T], Iterable[T]]) -> set[T]:
    """Return `roots` and every node that they lead to."""
    reachable = set(roots)
    pending = list(reachable)
    while pending:
        added = set(get_successors(pending.pop())) - reachable
        reachable |= added
        pending += added
    return reachable


def iter_components[T](roots: Iterable[T], get_successors: Callable[[T], Iterable[T]]) -> Iterator[list[T]]:
    """Yield the strongly connected components that `roots` lead to, each after its successors (Tarjan's algorithm)."""
    open_nodes: list[T] = []
    low_links: dict[T, int] = {}  # indexes into `open_nodes`
    finished: set[T] = set()
    stack: list[tuple[T, int, Iterator[T]]] = []

    def enter_node(node: T) -> None:
        low_links[node] = len(open_nodes)
        stack.append((node, len(open_nodes), iter(get_successors(node))))
        open_nodes.append(node)

    for root in roots:
        if root not in low_links:
            enter_node(root)
        while stack:
            node, index, successors = stack[-1]
            for successor in successors:
                if successor not in low_links:
                    enter_node(successor)
                    break
                if successor not in finished:
                    low_links[node] = min(low_links[node], low_links[successor])
            else:
                stack.pop()
                if low_links[node] == index:
                    component = open_nodes[index:]
                    del open_nodes[index:]
                    finished.update(component)
                    yield component
                else:
                    parent = stack[-1][0]
                    low_links[parent] = min(low_links[parent], low_links[node])


class TransitiveUnion[T]:
    """The bitwise OR of `get_mask` over the nodes that a node leads to, itself included. Each node is visited once."""

    def __init__(self, get_successors: Callable[[T], Iterable[T]], get_mask: Callable[[T], int]) -> None:
        self._get_successors = get_successors
        self._get_mask = get_mask
        self._unions: dict[T, int] = {}

    def compute_union(self, root: T) -> int:
        if root not in self._unions:
            for component in iter_components([root], self._iter_new_successors):
                union = 0
                for node in component:
                    union |= self._get_mask(node)
                    for successor in self._get_successors(node):
                        union |= self._unions.get(successor, 0)
                self._unions |= dict.fromkeys(component, union)
        return self._unions[root]

    def _iter_new_successors(self, node: T) -> Iterator[T]:
        return (successor for successor in self._get_successors(node) if successor not in self._unions)
