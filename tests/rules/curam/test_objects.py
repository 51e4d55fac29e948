import pytest

from rules.curam import session
from rules.curam.failures import Failure, Halt
from rules.curam.syntax import MOST_NESTING
from tests.support.curam import (
    ABSTRACT,
    CURRENT,
    ERROR,
    NUMBER,
    STRING,
    THIS,
    Xml,
    attribute,
    calc,
    choose,
    cls,
    compare,
    create,
    each,
    given,
    initialization,
    num,
    prop,
    readall,
    ref,
    rule,
    value,
    x,
)

PET = cls(
    "Pet",
    initialization(name=STRING),
    attribute("sound", ABSTRACT),
    attribute("greeting", [ref("name"), ref("sound")]),
    given("age", NUMBER),
    abstract="true",
)
DOG = cls("Dog", initialization(breed=STRING), attribute("sound", "woof"), extends="Pet")
PUPPY = cls("Puppy", attribute("sound", "yip"), extends="Dog")
PETS = [PET, DOG, PUPPY]


def test_initial_values_go_to_ancestors_first_and_the_actual_class_decides():
    puppy = create("Puppy", "Rex", "collie", age=1)
    assert value([ref(name, puppy) for name in ("greeting", "breed", "age")], classes=PETS) == [
        ["Rex", "yip"],
        "collie",
        "1",
    ]


def test_specify_overrides_a_calculated_attribute():
    assert value(ref("greeting", create("Dog", "Rex", "pug", sound="grr")), classes=PETS) == ["Rex", "grr"]


def test_equal_creates_give_one_object_which_readall_cannot_see():
    dog = create("Dog", "Rex", "pug", age=1)
    others = [create("Dog", "Rex", "pug", age=age) for age in (num("1.0"), True, 2)] + [
        create("Puppy", "Rex", "pug", age=1)
    ]
    found = value([*(x("equals", dog, other) for other in others), readall("Dog")], classes=PETS)
    assert found == [True, False, False, False, []]


def test_readall_gives_supplied_objects_in_order_with_subclasses_and_can_match():
    facts = {
        "Puppy": [{"name": "a", "age": 1}],
        "Pet": [{"$class": "Dog", "name": "b", "age": "1.0"}, {"$class": "Dog", "name": "c", "age": 2}],
    }
    lists = [readall("Pet"), readall("Puppy"), readall("Dog", age=1), readall("Dog", age=3)]
    found = value([each(pets, ref("name", CURRENT)) for pets in lists], classes=PETS, facts=facts)
    assert found == [["a", "b", "c"], ["a"], ["a", "b"], []]


def test_this_is_the_owner_and_every_class_has_a_description():
    named = cls("Named", attribute("description", x("XmlMessage", Xml("Mine"))))
    found = value(
        [ref("n", THIS), ref("description"), prop("toString", create("Named"))], attribute("n", 1), classes=[named]
    )
    assert found == ["1", "T", "Mine"]
    assert value(x("defaultDescription")) == "T"


def test_an_unsupplied_value_is_an_error_only_when_read_and_names_the_chain():
    attributes = [
        given("income", NUMBER),
        given("rent", NUMBER),
        attribute("net", calc(ref("income"), "-", ref("rent"))),
    ]
    assert value(1, *attributes) == "1"
    with pytest.raises(Failure) as caught:
        value(ref("net"), *attributes)
    assert [(link.attribute, link.line) for link in caught.value.chain()] == [
        ("Main.T.it", 3),
        ("Main.T.net", 6),
        ("Main.T.income", 4),
    ]
    assert caught.value.missing == ("income", "rent")


def test_a_value_that_a_create_left_out_is_no_missing_fact():
    with pytest.raises(Failure, match="did not specify age") as caught:
        value(ref("age", create("Dog", "a", "b")), classes=PETS)
    assert caught.value.missing == ()


def test_reading_from_null_is_an_error():
    with pytest.raises(Failure, match="is null"):
        value(ref("name", ref("pet")), attribute("pet", None, rule("Pet")), classes=PETS)


@pytest.mark.parametrize("base", [1, ERROR])
def test_an_attribute_is_computed_once_whether_it_succeeds_or_fails(base):
    doubling = [attribute(f"a{n + 1}", x("all", [ref(f"a{n}"), ref(f"a{n}")])) for n in range(80)]
    assert value(x("any", [ref("a80"), True]), attribute("a0", compare(base, ">", 0)), *doubling) is True


@pytest.mark.parametrize("length", [1, 2, 500])
def test_a_cycle_of_any_length_is_an_error(length):
    with pytest.raises(Failure, match="cycle"):
        value(ref("a0"), *(attribute(f"a{n}", ref(f"a{(n + 1) % length}")) for n in range(length)))


@pytest.mark.parametrize("order", ["ab", "ba"])
def test_a_cycle_that_any_gets_past_gives_the_same_values_in_any_order(order):
    attributes = [attribute("a", x("any", [ref("b"), True])), attribute("b", x("not", ref("a")))]
    assert dict(zip(order, value([ref(name) for name in order], *attributes), strict=True)) == {"a": True, "b": False}


def counter(step):
    return [cls("Count", initialization(n=NUMBER), attribute("total", step))]


def test_a_chain_far_deeper_than_pythons_stack_is_computed():
    below = ref("total", create("Count", calc(ref("n"), "-", 1)))
    step = choose((compare(ref("n"), "<", 1), 0), otherwise=calc(ref("n"), "+", below))
    assert value(ref("total", create("Count", 3000)), classes=counter(step)) == "4501500"


def test_the_deepest_expression_allowed_runs_at_any_depth_of_chain():
    nested = True
    for _ in range(MOST_NESTING - 1):
        nested = x("equals", nested, True)
    chain = [attribute(f"a{n + 1}", x("all", [ref(f"a{n}")])) for n in range(29)]
    assert value(ref("a29"), attribute("a0", nested), *chain) is True


def test_endless_recursion_stops_at_a_limit_with_a_short_trail():
    with pytest.raises(Halt, match="20,000 levels") as caught:
        value(ref("total", create("Count", 0)), classes=counter(ref("total", create("Count", calc(ref("n"), "+", 1)))))
    assert len(caught.value.trail()) < 30


@pytest.mark.parametrize(
    ("first", "double", "limit"),
    [
        (7, lambda a: calc(a, "*", a), "digits"),
        (num("0.1"), lambda a: calc(a, "*", a), "digits"),
        (num("0.0"), lambda a: calc(calc(a, "*", a), "+", num("1.1")), "digits"),
        ([1], lambda a: [a, a], "steps"),
        ([1], lambda a: x("joinlists", [a, a]), "steps"),
        ("ab", lambda a: x("concat", [a, a]), "characters"),
        ([1, 2, 3, 4, 5], lambda a: x("sublists", a), "sublists"),
    ],
)
def test_a_value_that_blows_up_stops_at_a_limit_which_any_cannot_hide(first, double, limit, monkeypatch):
    monkeypatch.setattr(session, "MOST_STEPS", 100_000)
    doubling = [attribute(f"a{n + 1}", double(ref(f"a{n}"))) for n in range(64)]
    with pytest.raises(Halt, match=limit):
        value(x("any", [ref("a64"), True]), attribute("a0", first), *doubling)


def test_lists_nested_too_deeply_to_print_are_a_clear_error():
    with pytest.raises(Halt, match="nests too deeply"):
        value(ref("a1200"), attribute("a0", 1), *(attribute(f"a{n + 1}", [ref(f"a{n}")]) for n in range(1200)))
