import pytest

from decisis.http.bodies import bound, preview
from decisis.http.problems import Problem
from decisis.http.request_guard import Bucket
from decisis.operations.access import Actor
from schemas.limits import REQUEST_BYTES


def test_a_bucket_allows_its_burst_then_its_rate_and_saves_up_no_more_than_the_burst():
    bucket = Bucket(rate=2, burst=2)
    assert [bucket.take(now) for now in (0, 0, 0, 0.25, 0.5)] == [0, 0, 0.5, 0.25, 0]
    assert [bucket.take(100) for _ in range(3)] == [0, 0, 0.5]


def test_a_body_that_needs_no_tenant_added_goes_on_byte_for_byte():
    named, unnamed = b'{ "tenant": "north", "n": 1.10 }', b'{ "n": 1.10 }'
    assert bound(named, Actor("a", tenant="north")) == bound(named, Actor("a")) == named
    assert bound(unnamed, Actor("a", tenant="default")) == unnamed


def test_a_request_is_the_same_whether_it_names_its_tenant_or_is_given_it():
    given = bound(b'{"request_id": "1", "program": "p", "t\\u0065nant": null}', Actor("a", tenant="north"))
    assert preview(given).identity == preview(b'{"tenant": "north", "request_id": "1", "program": "p"}').identity


def test_a_body_that_its_tenant_takes_past_the_limit_is_refused():
    body = b'{"a":"%b"}' % (b"x" * (REQUEST_BYTES - 8))
    with pytest.raises(Problem, match="256 KiB"):
        preview(bound(body, Actor("a", tenant="north")))
