from tests.support.checks import resolution
from tests.support.replies import snap
from tests.support.trail import visit


def test_each_denial_has_one_primary_reason_in_sql(trail):
    rich = snap(household_size=1, earned_income=2700, elderly_or_disabled=True, shelter_cost=2500, assets=9000)
    requests = {"paid": snap(), "gross": snap(earned_income=9000), "assets": rich}
    trail.decide([{"request_id": name, **request} for name, request in requests.items()])
    trail.decide([visit("unranked", income="99999"), visit("reviewed", size=7)])
    trail.decide([resolution("reviewed", verdict="deny", note="Nobody was at home.")], channel="operators")
    rows = trail.sql(
        "SELECT outcome, primary_reason, primary_rule, primary_citation FROM eligibility_traces ORDER BY seq"
    )
    (first,) = trail.sql(
        "SELECT deciding_rules[1] AS id, citations[1] AS cited FROM eligibility_traces WHERE request_id = 'unranked'"
    )
    assert [tuple(row.values()) for row in rows] == [
        ("eligible", "", "", ""),
        ("ineligible", "gross_income", "SNAP-CATEGORICAL", "7 CFR 273.2(j)(2); 18 NYCRR 387.14(a)(5)"),
        ("ineligible", "assets", "SNAP-ASSET-TEST", "7 CFR 273.8(b)"),
        ("ineligible", first["id"], first["id"], first["cited"]),
        ("needs_review", "", "", ""),
        ("ineligible", "reviewer", "", ""),
    ]
