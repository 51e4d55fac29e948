"""Two families that differ only in a sensitive fact look the same to a restricted auditor."""

from infra.clickhouse.client import Client
from schemas.jsonio import loads
from tests.infra.clickhouse.test_masks import assert_alike, with_person
from tests.support.native import example


def test_no_column_tells_of_pregnancy_foster_care_or_medicare(trail, services):
    family = loads(example("medicaid-magi.md", "json"))
    family["facts"]["people"][0] |= {"age": 24, "expected_children": 0, "medicare": False, "former_foster_youth": False}
    others = [
        with_person(family, "pregnant", "people", 0, expected_children=1),
        with_person(family, "foster", "people", 0, former_foster_youth=True),
        with_person(family, "medicare", "people", 0, medicare=True),
    ]
    trail.decide([family, *others])
    restricted = Client(services.restricted_url(trail.settings), trail.settings.clickhouse_ca_file)
    assert_alike(trail, restricted, [(family["request_id"], other["request_id"]) for other in others])
