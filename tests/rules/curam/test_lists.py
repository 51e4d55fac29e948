import pytest

from rules.curam.failures import Failure
from tests.support.curam import CURRENT, ERROR, attribute, calc, compare, day, each, num, prop, ref, value, where, x


def sort(items, *keys):
    order = [x("sortitem", key, direction=direction) for key, direction in keys]
    return x("sort", x("list", items), x("sortorder", *order))


def single(items, on_empty="error", on_multiple="error"):
    return x("singleitem", items, onEmpty=on_empty, onMultiple=on_multiple)


def logic(tag, members, form):
    """The members as a written list, as a computed one, and as an attribute of each kind."""
    parts = [attribute(f"m{at}", member) for at, member in enumerate(members)]
    whens = [x("when", x("condition", at), x("value", ref(f"m{at}"))) for at in range(len(members))]
    dynamic = each(list(range(len(members))), x("choose", x("test", CURRENT), *whens))
    operand = {"fixed": members, "dynamic": dynamic, "fixed attribute": ref("a"), "dynamic attribute": ref("b")}[form]
    return value(x(tag, operand), attribute("a", members), attribute("b", dynamic), *parts)


@pytest.mark.parametrize("form", ["fixed", "dynamic", "fixed attribute", "dynamic attribute"])
def test_all_and_any_ignore_a_failing_member_only_if_another_decides(form):
    assert logic("all", [], form) is True
    assert logic("any", [], form) is False
    assert logic("all", [True, True], form) is True
    assert logic("all", [True, ERROR, False], form) is False
    assert logic("any", [ERROR, True], form) is True
    assert logic("any", [None, True], form) is True
    for tag, members in (("all", [True, ERROR]), ("any", [False, ERROR]), ("all", [None]), ("any", [1])):
        with pytest.raises(Failure):
            logic(tag, members, form)


@pytest.mark.parametrize(
    "operand", [where(ref("a"), False), each(ref("a"), False), single(ref("a")), ref("b"), ref("c")]
)
def test_a_list_made_from_a_failed_list_does_not_inherit_its_members(operand):
    derived = [attribute("b", where(ref("a"), False)), attribute("c", each(ref("a"), False))]
    with pytest.raises(Failure, match="zero"):
        value(x("any", operand), attribute("a", [ERROR, True]), *derived)


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ([], []),
        (each([1, 2], calc(CURRENT, "*", 2)), ["2", "4"]),
        (each([], ERROR), []),
        (where([3, 1, 2], compare(CURRENT, ">", 1)), ["3", "2"]),
        (
            each([10, 20], each([1, 2], calc(x("current", alias="o"), "+", CURRENT), "i"), "o"),
            [["11", "12"], ["21", "22"]],
        ),
        (each([[1], [2]], each(CURRENT, x("current", alias="a"), "a"), "a"), [["1"], ["2"]]),
        (each([1, 2], [each([7], CURRENT), CURRENT]), [[["7"], "1"], [["7"], "2"]]),
        (sort([2, 10, 1], (CURRENT, "ascending")), ["1", "2", "10"]),
        (sort([2, 1], (CURRENT, "ascending"), (ERROR, "ascending")), ["1", "2"]),
        (sort(["b", "aa", "a", "cc"], (prop("length", CURRENT), "descending")), ["aa", "cc", "b", "a"]),
        (sort(["a", "aa", "b"], (prop("length", CURRENT), "ascending"), (CURRENT, "descending")), ["b", "a", "aa"]),
        (sort([], (ERROR, "ascending")), []),
        (single([1]), "1"),
        (single([], "returnNull"), None),
        ([single([1, 2], on_multiple=way) for way in ("returnNull", "returnFirst", "returnLast")], [None, "1", "2"]),
        (x("sum", []), "0"),
        (x("sum", [10**40, num("0.01")]), f"{10**40}.01"),
        ([x("min", []), x("max", [])], [None, None]),
        ([x("min", [2, 10]), x("max", ["a", "B"])], ["2", "a"]),
        (x("max", [day("2024-01-02"), day("2023-12-31")]), "2024-01-02"),
        (x("joinlists", [[1, 1], [], [[2]]]), ["1", "1", ["2"]]),
        (x("removeduplicates", [2, 1, True, num("2.0"), None, None]), ["2", "1", True, None]),
        (x("sublists", []), [[]]),
        (x("sublists", ["a", "b"]), [[], ["a"], ["b"], ["a", "b"]]),
    ],
    ids=lambda each: str(each)[:30],
)
def test_list_expressions_give_these_values(expression, expected):
    assert value(expression) == expected


def test_a_reference_inside_a_loop_reads_the_owner_and_not_the_item():
    assert value(each([1, 2], ref("own")), attribute("own", "mine")) == ["mine", "mine"]


@pytest.mark.parametrize(
    "expression",
    [
        single([]),
        single([1, 2]),
        x("sum", [None]),
        x("sum", None),
        x("all", None),
        x("min", [None]),
        x("max", [1, "a"]),
        x("joinlists", [None]),
        where([1], None),
        each(None, 1),
        sort([1, None], (CURRENT, "ascending")),
        prop("size", [ERROR]),
    ],
    ids=lambda each: each[:30],
)
def test_null_and_mixed_items_are_errors(expression):
    with pytest.raises(Failure):
        value(expression)
