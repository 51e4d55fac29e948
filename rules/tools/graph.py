"""The event graph, as Mermaid text and as SVG. A rule set with no events shows which rule reads which."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from graphlib import TopologicalSorter
from html import escape
from itertools import pairwise
from typing import NamedTuple

from rules.graph_order import postorder
from schemas.names import clipped
from schemas.structure import EventInfo, RuleInfo, Structure

_MOST_RULE_NODES = 60
_MOST_RULES_LISTED = 12
_CHARACTER, _LINE, _PADDING, _GAP, _RANK_GAP = 7.3, 17, 12, 28, 44
"""Pixels. The font is monospaced, so that text can be measured by counting."""


class Node(NamedTuple):
    lines: tuple[str, ...]
    """The first is its name."""
    is_entry: bool = False


class Graph(NamedTuple):
    nodes: list[Node]
    edges: list[tuple[int, int]]


def graph_of(structure: Structure) -> Graph:
    return _events(structure.with_over_time()) if structure.events else _dependencies(structure)


def _events(structure: Structure) -> Graph:
    index = {event.name: number for number, event in enumerate(structure.events)}
    nodes = []
    for event in structure.events:
        running = (rule for rule in in_order(structure) if event.name in (rule.event, *rule.other_events))
        rules = list(dict.fromkeys(map(_listed, running)))
        if len(rules) > _MOST_RULES_LISTED:
            rules[_MOST_RULES_LISTED - 1 :] = [f"and {len(rules) - _MOST_RULES_LISTED + 1} more"]
        traits = [f"({', '.join(found)})"] if (found := list(_traits(event))) else []
        nodes.append(Node(tuple(map(clipped, (event.name, *traits, *rules))), event.entry))
    edges = [(index[event.name], index[name]) for event in structure.events for name in event.next if name in index]
    return Graph(nodes, list(dict.fromkeys(edges)))


def in_order(structure: Structure) -> list[RuleInfo]:
    """As they run within an event, wherever they are written. The versions of a rule go by date."""
    if not structure.events:
        return [*structure.rules.values()]
    return sorted(structure.rules.values(), key=lambda rule: (rule.priority or 0, rule.id, rule.effective or ""))


def _listed(rule: RuleInfo) -> str:
    notes = (rule.each and f"each of {rule.each.partition(' in ')[2]}", rule.pack and f"from {rule.pack}")
    return f"{rule.id} ({', '.join(filter(None, notes))})" if any(notes) else rule.id


def _traits(event: EventInfo) -> Iterator[str]:
    flags = {"entry": event.entry, "required": event.required, "review": event.review is not None}
    yield from (name for name, is_set in flags.items() if is_set)
    if event.budget_ms and event.on_failure:
        yield f"{event.budget_ms} ms then {event.on_failure}"


def _dependencies(structure: Structure) -> Graph:
    """Too many attributes to read are drawn as their classes."""
    ids = {rule.id for rule in structure.rules.values()}
    shown = {name: (name.rpartition(".")[0] or name) if len(ids) > _MOST_RULE_NODES else name for name in ids}
    index = {name: number for number, name in enumerate(sorted(set(shown.values())))}
    edges = {
        (index[shown[source]], index[shown[rule.id]])
        for rule in structure.rules.values()
        for name in rule.inputs
        if (source := name if name in ids else name.rpartition(".")[0]) in ids and shown[source] != shown[rule.id]
    }
    nodes = [Node(tuple(clipped(part) for part in reversed(name.rsplit(".", 1)))) for name in index]
    return Graph(nodes, sorted(edges))


def mermaid(structure: Structure) -> str:
    graph = graph_of(structure)
    lines = ["flowchart TD"]
    for number, node in enumerate(graph.nodes):
        label = "<br/>".join(map(_mermaid_text, node.lines))
        lines.append(f'    n{number}(["{label}"])' if node.is_entry else f'    n{number}["{label}"]')
    lines += (f"    n{source} --> n{target}" for source, target in graph.edges)
    return "\n".join(lines) + "\n"


def _mermaid_text(text: str) -> str:
    return "".join(c if c.isalnum() or c in " _-.,()" else f"#{ord(c)};" for c in text)


class _Box(NamedTuple):
    centre: float
    top: float
    width: float
    height: float


def svg(structure: Structure, ran: Collection[str] = ()) -> str:
    """A layered drawing. An edge that skips a layer keeps a lane of its own there, so that it crosses no box.

    The events in `ran` get that class, for a page to style.
    """
    graph = graph_of(structure)
    marked = {number for number, event in enumerate(structure.with_over_time().events) if event.name in ran}
    layers, routes = _layers(graph)
    sizes: dict[int, tuple[float, float]] = defaultdict(lambda: (0, 0))
    for number, node in enumerate(graph.nodes):
        sizes[number] = max(map(len, node.lines)) * _CHARACTER + 2 * _PADDING, len(node.lines) * _LINE + _PADDING
    spans = [sum(sizes[number][0] + _GAP for number in layer) for layer in layers]
    width, top = max(spans, default=_GAP), float(_GAP // 2)
    boxes: dict[int, _Box] = {}
    for layer, span in zip(layers, spans, strict=True):
        left, height = (width - span + _GAP) / 2, max(sizes[number][1] for number in layer)
        for number in layer:
            boxes[number] = _Box(left + sizes[number][0] / 2, top, sizes[number][0], height)
            left += sizes[number][0] + _GAP
        top += height + _RANK_GAP
    height = max(top - _RANK_GAP + _GAP // 2, _GAP)
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" width="{width:.0f}" height="{height:.0f}" '
        f'viewBox="0 0 {width:.0f} {height:.0f}" font-family="DejaVu Sans Mono, Menlo, Consolas, monospace" '
        'font-size="12" text-anchor="middle">',
        f"<title>{escape(clipped(structure.name))}</title>",
        '<marker id="arrow" viewBox="0 0 10 10" refX="9" refY="5" markerWidth="7" markerHeight="7" '
        'orient="auto-start-reverse"><path d="M0 0L10 5L0 10z" fill="#52606d"/></marker>',
        '<rect width="100%" height="100%" fill="#fff"/>',
        *(_edge([boxes[number] for number in route], is_reversed) for route, is_reversed in routes),
        *(_node(node, boxes[number], number in marked) for number, node in enumerate(graph.nodes)),
        "</svg>\n",
    ]
    return "\n".join(parts)


def _layers(graph: Graph) -> tuple[list[list[int]], list[tuple[list[int], bool]]]:
    """The nodes of each layer, and each edge's route downwards. Lanes are numbered on from the nodes."""
    nodes, leads_to = range(len(graph.nodes)), defaultdict(list)
    for source, target in graph.edges:
        leads_to[source].append(target)
    finished = {node: order for order, node in enumerate(postorder(nodes, leads_to, set()))}
    downward = [((b, a), True) if finished[a] < finished[b] else ((a, b), False) for a, b in graph.edges if a != b]
    order: TopologicalSorter[int] = TopologicalSorter(dict.fromkeys(nodes, ()))
    for (source, target), _ in downward:
        order.add(target, source)
    order.prepare()
    layers = []
    while ready := order.get_ready():
        layers.append(sorted(ready))
        order.done(*ready)
    rank = {node: depth for depth, layer in enumerate(layers) for node in layer}
    routes = []
    above = defaultdict(list)
    for (source, target), is_reversed in downward:
        route = [source]
        for depth in range(rank[source] + 1, rank[target]):
            route.append(len(rank))
            layers[depth].append(len(rank))
            rank[len(rank)] = depth
        routes.append(([*route, target], is_reversed))
        for upper, lower in pairwise([*route, target]):
            above[lower].append(upper)
    for upper_layer, layer in pairwise(layers):  # each goes under the middle of those that lead to it
        place = {node: number for number, node in enumerate(upper_layer)}
        middle = {node: sum(place[each] for each in above[node]) / len(above[node]) for node in layer}
        layer.sort(key=middle.__getitem__)
    return layers, routes


def _edge(route: list[_Box], is_reversed: bool) -> str:
    path = f"M{route[0].centre:.0f} {route[0].top + route[0].height:.0f}"
    for upper, lower in pairwise(route):
        middle = lower.top - _RANK_GAP / 2
        path += f"V{upper.top + upper.height:.0f}C{upper.centre:.0f} {middle:.0f} {lower.centre:.0f} {middle - 8:.0f} "
        path += f"{lower.centre:.0f} {lower.top - 8:.0f}V{lower.top:.0f}"
    end = "start" if is_reversed else "end"
    return f'<path d="{path}" fill="none" stroke="#52606d" stroke-width="1.3" marker-{end}="url(#arrow)"/>'


def _node(node: Node, box: _Box, has_run: bool) -> str:
    fill, radius = ("#dcecfb", 16) if node.is_entry else ("#f5f7fa", 4)
    first = box.top + (box.height - len(node.lines) * _LINE) / 2 + _LINE - 4
    texts = (
        f'<text x="{box.centre:.0f}" y="{first + row * _LINE:.0f}" {style}>{escape(line)}</text>'
        for row, line in enumerate(node.lines)
        for style in ('fill="#52606d"' if row else 'fill="#1f2933" font-weight="bold"',)
    )
    group = '<g class="ran">' if has_run else "<g>"
    return (
        f'{group}<rect x="{box.centre - box.width / 2:.0f}" y="{box.top:.0f}" width="{box.width:.0f}" '
        f'height="{box.height:.0f}" rx="{radius}" fill="{fill}" stroke="#7b8794"/>{"".join(texts)}</g>'
    )
