import random

from rules.graph_order import components, postorder


def reached_from(node, edges):
    found = {node}
    while more := {target for source in found for target in edges.get(source, ())} - found:
        found |= more
    return found


def test_a_group_is_the_nodes_that_reach_each_other_and_comes_after_all_that_it_reaches():
    chance = random.Random(1)
    for _ in range(300):
        edges = {node: chance.sample(range(10), chance.randrange(3)) for node in range(8)}
        earlier = set()
        for members in components(edges):
            reached = reached_from(members[0], edges)
            assert sorted(members) == sorted(node for node in reached if members[0] in reached_from(node, edges))
            assert reached - earlier == set(members)
            earlier |= reached
        assert earlier >= edges.keys()


def test_a_long_chain_needs_no_recursion():
    assert list(postorder([0], {n: [n + 1] for n in range(5000)}, set())) == list(range(5000, -1, -1))
