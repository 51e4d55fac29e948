"""Orders of a directed graph that may have cycles, which the standard library's `graphlib` refuses."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import TypeVar

Node = TypeVar("Node", bound=Hashable)


def postorder(starts: Iterable[Node], edges: Mapping[Node, Iterable[Node]], seen: set[Node]) -> Iterator[Node]:
    """Depth first, each node after those that it leads to. Nodes in `seen` are passed over, and the rest join it."""
    path: list[Node] = []
    waiting = [iter(starts)]
    while waiting:
        for node in waiting[-1]:
            if node not in seen:
                seen.add(node)
                path.append(node)
                waiting.append(iter(edges.get(node, ())))
                break
        else:
            waiting.pop()
            if path:
                yield path.pop()


def components(edges: Mapping[Node, Iterable[Node]]) -> Iterator[list[Node]]:
    """The groups of nodes that all reach each other, each after the groups that it leads to (Kosaraju's method)."""
    backwards: dict[Node, list[Node]] = defaultdict(list)
    for source, targets in edges.items():
        for target in targets:
            backwards[target].append(source)
    seen: set[Node] = set()
    for node in reversed(list(postorder([*edges, *backwards], backwards, set()))):
        if members := list(postorder([node], edges, seen)):
            yield members
