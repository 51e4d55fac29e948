"""Each shipped program's JSON Schema and example."""

from datetime import date
from itertools import islice

import jsonschema
import pytest

from decisis.runtime.pipeline import InProcess
from decisis.runtime.wiring import LocalPorts
from rules import loader
from rules.tools.request_schema import example_request, request_schema
from rules.tools.testing import own_cases
from schemas.jsonio import dumps_numbers, loads

PROGRAMS = [pack.name for pack in loader.find_packs(loader.SHIPPED)]


@pytest.fixture(scope="module")
def ports():
    return LocalPorts()


def validator(program):
    schema = loads(dumps_numbers(request_schema(program.structure)))
    return jsonschema.Draft202012Validator(schema)


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.parametrize("today", [date(2026, 3, 10), date(2040, 1, 1)])
def test_the_example_fits_the_schema_and_is_decided(ports, name, today):
    program = ports.catalog.live("default")[name]
    example = loads(sent := dumps_numbers(example_request(program, today)))
    validator(program).validate(example)
    if not any(condition.source for condition in program.structure.conditions):
        (result,) = InProcess(ports).results([sent])
        assert result["outcome"] in ("eligible", "ineligible", "needs_review"), result


def test_the_schema_takes_what_the_program_takes_and_no_wrong_fact(ports):
    program = ports.catalog.live("default")["snap-ny"]
    schema = validator(program)
    schema.check_schema(schema.schema)

    def fits(**facts):
        return schema.is_valid({"request_id": "a", "program": "snap-ny", "facts": facts})

    cases = (loads(case.text) for case in own_cases(program.files))
    assert all(fits(**case["facts"]) for case in islice((case for case in cases if "amends" not in case), 20))
    assert fits(earned_income="2400.00", household_size=None)
    assert not any([fits(earned_income="lots"), fits(household_size=0), fits(region="mars"), fits(incom=1)])
