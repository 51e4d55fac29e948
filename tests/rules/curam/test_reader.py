import random
from contextlib import suppress
from copy import deepcopy
from datetime import UTC, datetime

import pytest
from lxml import etree

from rules import loader
from rules.curam import check
from rules.curam.failures import EvaluationError, Halt
from schemas.errors import Refused
from schemas.jsonio import loads
from tests.support.curam import (
    ABSTRACT,
    CURRENT,
    EXAMPLE,
    NUMBER,
    Xml,
    attribute,
    calc,
    cls,
    create,
    each,
    encoded,
    evaluate,
    given,
    initialization,
    java,
    num,
    pack,
    readall,
    ref,
    rule,
    ruleset,
    then,
    timeline,
    x,
)

ONE = cls("T", attribute("it", 1))


def include(path, kind="RelativePath"):
    return x("Include", x(kind, value=path))


def codes(files):
    return [error.code for error in check(encoded(files)).errors]


def test_what_editors_add_to_a_file_changes_neither_results_nor_the_hash():
    files = dict(loader.read_pack(EXAMPLE))
    clean = check(files).program
    noise = '<Annotations><EditorMetadata><Attribute id="1"/><Class/></EditorMetadata><Novel/></Annotations>'
    for path in [path for path in files if path.endswith(".xml")]:
        root = etree.fromstring(files[path])
        root.set("{http://www.w3.org/2001/XMLSchema-instance}noNamespaceSchemaLocation", "C:\\Curam\\RuleSet.xsd")
        for element in list(root.iter()):
            element.set("internalID", "")
            if element.tag == "javaclass" and "." not in (name := element.get("name")):
                element.set("name", f"java.{'util' if name == 'List' else 'lang'}.{name}")
            for name in {"Class": ["extends", "extendsRuleSet"], "ruleclass": ["ruleset"], "list": ["alias"]}.get(
                element.tag, ()
            ):
                element.set(name, element.get(name, ""))
            element[:0] = [etree.fromstring(noise), etree.Comment("note")]
        files[path] = etree.tostring(root, encoding="utf-16")
    report = check(files | {"build.xml": b"<!DOCTYPE project><project/>"})
    assert (report.errors, report.warnings) == ([], [])
    assert report.program.ref == clean.ref


def test_includes_resolve_from_the_including_file_with_backslashes_and_any_case():
    files = {
        "c/sets/file.xml": ruleset(
            "Main", include("..\\Parts\\part.XML"), include("p/Other.xml", "Classpath"), include("more.xml")
        ),
        "c/parts/Part.xml": cls("T", attribute("it", [ref("n", create("Other")), ref("n", create("More"))])),
        "lib/p/Other.xml": cls("Other", attribute("n", 1)),
        "c/sets/more.xml": ruleset(
            "Fragment", include("../parts/Part.xml"), cls("More", attribute("n", 2), given("t", rule("T")))
        ),
    }
    assert codes(files) == []
    assert evaluate(encoded(files), "Main.T.it") == ["1", "2"]


@pytest.mark.parametrize("path", ["..\\..\\x.xml", "../../a/x.xml", "/x.xml", "C:\\x.xml", "\\\\share\\x.xml"])
def test_an_include_cannot_leave_the_folder(path):
    assert codes({"a/Main.xml": ruleset("Main", include(path)), "x.xml": ONE, "a/x.xml": ONE}) == ["OUTSIDE_PACK"]


def test_include_loops_and_missing_includes_are_errors_that_stop_no_class_that_is_here():
    assert codes({"a.xml": ruleset("A", include("a.xml"))}) == ["INCLUDE_LOOP"]
    assert set(codes({"a.xml": ruleset("A", include("b.xml")), "b.xml": ruleset("B", include("a.xml"))})) == {
        "INCLUDE_LOOP"
    }
    files = pack(ONE, include("gone.xml"), x("Rule"))
    assert (codes(files), evaluate(files)) == (["INVALID_RULE_SET", "MISSING_INCLUDE"], "1")


def test_a_class_path_include_that_is_not_here_and_a_class_that_nothing_includes_are_warnings():
    report = check(pack(include("x/Y.xml", "Classpath"), cls("T", attribute("it", create("Y"))), **{"stray.xml": ONE}))
    assert report.errors == []
    assert {each.code for each in report.warnings} == {"MISSING_INCLUDE", "MISSING_RULE_SET", "UNUSED_FILE"}


def test_rule_sets_extend_and_refer_to_one_another_by_name_and_not_by_file():
    base = ruleset(
        "Base", cls("Parent", attribute("it", ref("n", create("Helper")))), cls("Helper", attribute("n", "base"))
    )
    child = [cls("T", extends="Parent", extendsRuleSet="Base"), cls("Helper", attribute("n", "main"))]
    assert evaluate(pack(*child, **{"other/Main.xml": base})) == "base"


def test_a_rule_set_in_two_components_needs_an_explicit_order():
    files = {
        f"components/{name}/CREOLE_Rule_Sets/{name}.xml": ruleset("Main", cls("T", attribute("it", name)))
        for name in ("core", "custom")
    }
    assert codes(files) == ["DUPLICATE_RULE_SET"]
    assert codes(files | {"cer.toml": 'components = ["other"]'}) == ["DUPLICATE_RULE_SET"]
    with pytest.raises(Halt, match="DUPLICATE_RULE_SET"):
        evaluate(encoded(files))
    for first, second in (("core", "custom"), ("custom", "core")):
        assert evaluate(encoded(files | {"cer.toml": f'components = ["{first}", "{second}"]'})) == first


def test_core_rules_never_stand_in_for_an_override_that_is_misspelt_in_the_order_or_does_not_parse():
    files = {f"{name}/Main.xml": ruleset("Main", cls("T", attribute("it", name))) for name in ("core", "custom")}
    assert evaluate(encoded(files | {"cer.toml": 'components = ["custom"]'})) == "custom"
    assert evaluate(encoded(files | {"cer.toml": 'components = ["absent", "custom", "core"]'})) == "custom"
    with pytest.raises(Halt, match="Custom, which is not here"):
        evaluate(encoded(files | {"cer.toml": 'components = ["Custom", "core"]'}))
    files["custom/Main.xml"] = files["custom/Main.xml"][:-5]
    with pytest.raises(Halt, match="MALFORMED_XML"):
        evaluate(encoded(files | {"cer.toml": 'components = ["custom", "core"]'}))
    assert evaluate(encoded(files | {"cer.toml": 'components = ["core", "custom"]'})) == "core"


def test_a_folders_own_vendor_rule_set_replaces_the_stand_in():
    child = cls("T", attribute("it", ref("caseID")), extends="ActiveSuccessionSet", extendsRuleSet="PropagatorRuleSet")
    assert evaluate(pack(child), facts={"caseID": 7}) == "7"
    own = ruleset("PropagatorRuleSet", cls("ActiveSuccessionSet", attribute("caseID", "own")))
    assert evaluate(pack(child, **{"p.xml": own})) == "own"


def nested(depth):
    return Xml("<not>" * depth + "<true/>" + "</not>" * depth)


@pytest.mark.parametrize(
    ("expression", "code", "cause"),
    [
        (x("equal", 1, 1), "UNKNOWN_EXPRESSION", "Did you mean <equals>"),
        (x("combineSuccessionSets"), "UNSUPPORTED_EXPRESSION", "combineSuccessionSets"),
        (x("equals", 1), "INVALID_EXPRESSION", "takes 2"),
        (x("all", True, True), "INVALID_EXPRESSION", "fixedlist"),
        (x("compare", 1, 1, comparison="=="), "INVALID_EXPRESSION", "<= >"),
        (calc(1, "/", 3, 2), "INVALID_EXPRESSION", "rounding"),
        (calc(1, "/", 3, 10**9, "up"), "INVALID_EXPRESSION", "decimalPlaces"),
        (CURRENT, "INVALID_EXPRESSION", "<current>"),
        (each(CURRENT, 1), "INVALID_EXPRESSION", "<current>"),
        (each([1], x("current", alias="b"), "a"), "INVALID_EXPRESSION", 'alias="b"'),
        (then(timeline(1)), "INVALID_EXPRESSION", "timelineoperation"),
        (x("readall", *[x("match", 1, retrievedattribute="n")] * 2, ruleclass="U"), "INVALID_EXPRESSION", "only one"),
        (num("1,000"), "INVALID_LITERAL", "decimal"),
        (num("NaN"), "INVALID_LITERAL", "decimal"),
        (num("1e999999999"), "INVALID_LITERAL", "limit"),
        (x("Date", value="2023-02-29"), "INVALID_LITERAL", "date"),
        (x("FrequencyPattern", value="1"), "INVALID_LITERAL", "nine"),
        (nested(201), "LIMIT_EXCEEDED", "200"),
        (ref("fien"), "UNKNOWN_ATTRIBUTE", "Did you mean fine"),
        (each(readall("U"), ref("m", CURRENT)), "UNKNOWN_ATTRIBUTE", "Main.U has no attribute m"),
        (create("U", 1, m=1), "UNKNOWN_ATTRIBUTE", "no attribute m"),
        (create("Nope"), "UNKNOWN_CLASS", "Nope"),
        (create("U"), "INVALID_CREATE", "takes 1"),
        (create("U", 1, 2), "INVALID_CREATE", "takes 1"),
        (create("U", 1, n=2), "INVALID_CREATE", "twice"),
        (create("A"), "INVALID_CREATE", "abstract"),
    ],
    ids=lambda each: each[:24],
)
def test_a_faulty_expression_is_an_error_on_its_line_and_stops_only_what_reaches_it(expression, code, cause):
    attributes = [attribute("it", expression), attribute("fine", 1), attribute("hiding", x("any", [ref("it"), True]))]
    files = pack(cls("T", *attributes), cls("U", initialization(n=NUMBER)), cls("A", abstract="true"))
    [error] = check(files).errors
    assert (error.file, error.line, error.code) == ("Main.xml", 3, code)
    assert cause in error.message
    assert evaluate(files, "T.fine") == "1"
    with pytest.raises(Halt, match=code):
        evaluate(files, "T.hiding")


@pytest.mark.parametrize(
    ("classes", "code"),
    [
        ([ONE, ONE], "DUPLICATE_CLASS"),
        ([cls("T", attribute("it", 1), attribute("it", 2))], "DUPLICATE_ATTRIBUTE"),
        ([cls("T", extends="U"), cls("U", extends="T")], "INHERITANCE_CYCLE"),
        ([cls("T", extends="Nope")], "UNKNOWN_CLASS"),
        ([cls("T", given("it", java("List", rule("Nope"))))], "UNKNOWN_CLASS"),
        ([cls("T", extends="A"), cls("A", attribute("it", ABSTRACT), abstract="true")], "ABSTRACT_ATTRIBUTE"),
        ([cls("T", given("it", x("type")))], "INVALID_TYPE"),
        ([cls("T", attribute("it", 1), x("Rule"))], "INVALID_RULE_SET"),
    ],
)
def test_a_faulty_class_is_an_error_and_never_runs(classes, code):
    assert codes(pack(*classes)) == [code]
    with pytest.raises(Halt, match=code):
        evaluate(pack(*classes))


def test_every_bad_file_is_reported_at_once():
    files = {
        "a.xml": "<RuleSet name='A'><Class>",
        "b.xml": "<!DOCTYPE RuleSet><RuleSet name='B'/>",
        "c.xml": "<RuleSet/>",
    }
    assert codes(files) == ["MALFORMED_XML", "DTD_FORBIDDEN", "INVALID_RULE_SET"]


def test_a_division_without_rounding_draws_a_warning():
    report = check(pack(cls("T", attribute("a", calc(1, "/", 2)), attribute("b", calc(1, "/", 2, 2, "up")))))
    assert [(each.code, each.line) for each in report.warnings] == [("UNROUNDED_DIVISION", 3)]


def mutated(files, chance):
    path = chance.choice([path for path in sorted(files) if not path.endswith(".jsonl")])
    data = files[path]
    if not path.endswith(".xml") or chance.random() < 0.1:
        at = chance.randrange(len(data))
        return {
            path: data[:at]
            + chance.choice([b"", b"\xff", b"\0", b'"', b"{", b",", b"\n", b"."])
            + data[at + chance.randrange(4) :]
        }
    root = etree.fromstring(data)
    elements = list(root.iter())
    victim, other = chance.choice(elements[1:]), chance.choice(elements)
    match chance.randrange(5):
        case 0:
            victim.getparent().remove(victim)
        case 1:
            victim.tag = chance.choice([other.tag, "sort", "concat", "this", "null", "sublists", "min", "XmlMessage"])
        case 2:
            victim.append(deepcopy(other))
        case 3:
            victim.getparent().replace(victim, deepcopy(other))
        case _:
            for name in victim.attrib:
                victim.set(name, chance.choice(["", "-1", "\\", *other.attrib.values()]))
    return {path: etree.tostring(root)}


@pytest.mark.exhaustive
def test_seeded_fuzzing_finds_no_traceback():
    files, chance = dict(loader.read_pack(EXAMPLE)), random.Random(8)
    request = loads((EXAMPLE / "request.json").read_bytes())
    outcomes = set()
    for _ in range(100):
        changed = files | mutated(files, chance)
        program = check(changed).program
        outcomes.add(program is None)
        with suppress(Refused, EvaluationError):
            if program is not None:
                assert program.structure.name == program.ref["name"]
                program.evaluate(program.validate(request["facts"], now=datetime(2026, 6, 15, tzinfo=UTC)))
    assert outcomes == {True, False}
