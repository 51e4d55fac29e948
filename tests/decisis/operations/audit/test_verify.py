"""Each kind of tampering, done on the real server by its administrator."""

import json
from datetime import timedelta

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from msgspec.structs import replace

from decisis.operations.audit.checkpoints import Checkpoint
from schemas.errors import UsageError
from schemas.jsonio import dumps
from tests.support.trail import CLINIC, rehashed, visit


def found(result):
    assert result.ok == (not result.findings)
    return [(f.kind, f.seq, f.last_seq, f.request_id) for f in result.findings]


def rechained(records, **changes):
    """The first is changed, and every hash from there on made anew."""
    made = [rehashed(records[0], **changes)]
    for record in records[1:]:
        made.append(rehashed(record, prev_hash=made[-1].record_hash))
    return made


def test_an_untouched_trail_verifies_however_often_the_recorder_repeats_itself(trail, records):
    trail.store(records[1:4])
    trail.store(records[3:])
    result = trail.verify()
    assert found(result) == []
    assert (result.records, result.chains, result.rulesets, result.checkpoints, result.unsigned) == (8, 2, 1, 1, 0)


def test_an_empty_trail_verifies(trail):
    assert trail.verify().ok


@pytest.mark.parametrize(
    "change",
    [
        "body = replaceAll(body, '200.26', '900.26')",
        "subject_id = 'case-2'",
        "tenant = 'other', program = 'snap-ny'",
        "kind = 'duplicate'",
        "trace_id = unhex(trace_id)",
        "request_hash = '', receipt = 'x'",
        "prev_hash = record_hash",
    ],
)
def test_an_edit_in_any_column_names_the_record(trail, records, change):
    trail.tamper(f"ALTER TABLE trace_log UPDATE {change} WHERE request_id = 'v-3'")
    assert found(trail.verify_rows()) == [("edited", 3, 3, "v-3")]


@pytest.mark.parametrize("seq", [1, 3])
def test_an_edit_with_a_fresh_hash_names_the_record(trail, records, seq):
    trail.overwrite([rehashed(records[seq - 1], recorded_ms=1)])
    assert found(trail.verify_rows()) == [("edited", seq, seq, f"v-{seq}")]


def test_a_rewritten_chain_is_traced_to_the_stretch_between_two_checkpoints(trail, records):
    later = trail.decide([visit(f"v-{n}") for n in (7, 8, 9)])
    trail.sign()
    trail.overwrite(rechained(later[1:], subject_id="case-2"))
    assert found(trail.verify_rows()) == [("rewritten", 7, 9, "")]


def test_a_rewrite_that_removes_the_checkpoints_fails_against_an_export_and_against_the_next_one(trail, records):
    exported = trail.sign()
    trail.overwrite(rechained(records[4:], subject_id="case-2"))
    trail.tamper("TRUNCATE TABLE checkpoint_log")
    assert trail.verify_rows().unsigned == 8
    assert found(trail.verify_rows(exported)) == [("rewritten", 1, 6, "")]
    trail.sign()
    assert found(trail.verify_rows()) == [("rewritten", 1, 6, "")]


@pytest.mark.parametrize(
    ("statement", "finding"),
    [
        ("ALTER TABLE trace_log DELETE WHERE chain = 'c:0' AND seq = 1", ("deleted", 1, 1, "")),
        ("DELETE FROM trace_log WHERE chain = 'c:0' AND seq IN (3, 4)", ("deleted", 3, 4, "")),
        ("ALTER TABLE trace_log DELETE WHERE chain = 'c:0' AND seq > 4", ("cut", 5, 6, "")),
        ("ALTER TABLE trace_log DELETE WHERE chain = 'c:0'", ("cut", 1, 6, "")),
        ("ALTER TABLE trace_log UPDATE _row_exists = 0 WHERE request_id = 'v-2'", ("deleted", 2, 2, "")),
    ],
)
def test_a_deletion_names_the_places(trail, records, statement, finding):
    trail.tamper(statement)
    assert found(trail.verify_rows()) == [finding]


def test_a_tail_cut_with_its_checkpoints_is_found_against_an_exported_one(trail, records, capsys, tmp_path):
    assert trail.cli(capsys, "checkpoint", "-o", tmp_path / "kept")[0] == 0
    assert trail.cli(capsys, "checkpoint", "-o", "-")[1] == (tmp_path / "kept").read_text()
    trail.tamper("ALTER TABLE trace_log DELETE WHERE seq = 6", "TRUNCATE TABLE checkpoint_log")
    assert trail.cli(capsys, "verify")[0] == 0
    code, out, _ = trail.cli(capsys, "verify", "--strict")
    assert code == 1 and out.startswith("FAILED, under --strict")
    code, out, _ = trail.cli(capsys, "verify", "--checkpoint", tmp_path / "kept", "--json")
    assert (code, [(f["kind"], f["seq"]) for f in json.loads(out)["findings"]]) == (1, [("cut", 6)])


@pytest.mark.parametrize("seq", [0, 1, 3, 6])
def test_a_second_record_in_one_place_is_named_and_the_true_one_is_not(trail, records, seq):
    trail.admin.insert_records([dumps(rehashed(records[seq - 1], seq=seq, request_id="forged"))])
    assert found(trail.verify_rows()) == [("inserted", seq, seq, "forged")]


def test_a_copied_row_is_named_once_the_constraint_is_out_of_the_way(trail, records):
    definition = trail.sql("SHOW CREATE TABLE trace_log")[0]["statement"]
    trail.tamper("ALTER TABLE trace_log DROP CONSTRAINT hash_matches")
    try:
        trail.admin.insert_records([dumps(replace(records[0], seq=900, request_id="forged"))])
        assert found(trail.verify_rows()) == [("inserted", 900, 900, "forged")]
    finally:
        trail.tamper("DROP TABLE trace_log SYNC", definition)


def test_a_well_made_forgery_at_the_end_is_unsigned_and_then_named_by_the_next_checkpoint(trail, records):
    last = records[-1]
    forged = [
        rehashed(last, seq=7, prev_hash=last.record_hash, request_id="forged"),
        rehashed(records[0], chain="c:9", request_id="new-chain"),
    ]
    trail.admin.insert_records([dumps(record) for record in forged])
    assert trail.verify_rows().unsigned == 2
    trail.sign()
    assert found(trail.verify_rows()) == [("inserted", 7, 7, "forged"), ("inserted", 1, 1, "new-chain")]


def test_a_row_that_does_not_follow_a_signed_record_is_named_and_the_signed_one_is_not(trail, records):
    trail.admin.insert_records([dumps(rehashed(records[-1], seq=7, request_id="forged"))])
    assert found(trail.verify_rows()) == [("inserted", 7, 7, "forged")]


def test_a_row_forged_far_ahead_casts_no_doubt_on_later_decisions(trail, records):
    trail.admin.insert_records([dumps(rehashed(records[-1], seq=2**64 - 1, request_id="forged"))])
    trail.sign()
    trail.decide([visit("v-7")])
    assert found(trail.verify_rows()) == [("inserted", 2**64 - 1, 2**64 - 1, "forged")]


def test_records_that_change_places_are_named(trail, records):
    trail.overwrite([rehashed(records[2], seq=4), rehashed(records[3], seq=3)])
    assert {"v-3", "v-4"} <= {finding.request_id for finding in trail.verify_rows().findings}


def test_old_records_that_no_checkpoint_covers_are_a_finding(trail, records):
    trail.tamper("TRUNCATE TABLE checkpoint_log")
    assert found(trail.verify_rows(max_lag=timedelta(0))) == [("not_signed", 1, 6, ""), ("not_signed", 1, 2, "")]


def test_a_lagging_recorder_is_no_alarm_until_it_is_long_overdue(trail, records):
    late = trail.decide([visit("v-7"), visit("v-8")], store=False)
    trail.sign()
    result = trail.verify_rows()
    assert (result.ok, result.pending) == (True, 2)
    assert found(trail.verify_rows(max_lag=timedelta(0))) == [("not_stored", 7, 8, "")]
    trail.store(late)
    assert trail.verify_rows(max_lag=timedelta(0)).ok


def test_a_chain_that_kafka_no_longer_has_still_verifies(trail, records):
    trail.heads.clear()
    trail.decide([visit("after")], chain="d:0")
    trail.sign()
    assert found(trail.verify_rows()) == []


def test_an_edited_checkpoint_and_one_by_another_key_are_findings(trail, records):
    genuine = trail.sign()
    trail.admin.insert_checkpoint(dumps(replace(genuine, payload=genuine.payload.replace('"seq":6', '"seq":5'))))
    trail.admin.insert_checkpoint(dumps(Checkpoint.sign(genuine.statement(), Ed25519PrivateKey.generate())))
    trail.admin.insert_checkpoint(dumps(replace(genuine, payload="junk", signature="zz")))
    result = trail.verify_rows()
    assert [finding.kind for finding in result.findings] == ["checkpoint"] * 3
    assert result.checkpoints == 1


def test_checkpoints_of_before_and_after_a_rotation_verify_with_only_the_public_keys(trail, records, capsys, tmp_path):
    (tmp_path / "old.pem").write_text(trail.cli(capsys, "key")[1])
    before = trail.sign()
    (tmp_path / "new.pem").write_text(trail.cli(capsys, "key", "--rotate")[1])
    assert trail.sign().key_id != before.key_id
    elsewhere = {"DECISIS_HOME": tmp_path / "auditor"}
    code, out, _ = trail.cli(capsys, "verify", "--public-key", tmp_path / "new.pem", **elsewhere)
    assert (code, out) == (0, "Verified: 8 records in 2 chains, 1 rule set and 2 signed checkpoints.\n")
    code, out, _ = trail.cli(capsys, "verify", "--public-key", tmp_path / "old.pem", **elsewhere)
    assert code == 1 and "rotated" in out
    code, _, err = trail.cli(capsys, "verify", **elsewhere)
    assert code == 2 and "--public-key" in err


def test_the_signing_key_is_private_and_is_not_silently_replaced_when_lost(trail, records):
    assert trail.keys.signing.stat().st_mode & 0o077 == 0
    assert trail.sign() == trail.sign()
    trail.keys.signing.unlink()
    with pytest.raises(UsageError, match="--rotate"):
        trail.sign()


@pytest.mark.parametrize(
    ("change", "keep_row", "fault"),
    [
        (lambda row: {"files": dumps({"rules.xml": CLINIC.replace("2000", "3000").encode()})}, False, "another rule"),
        (lambda row: {"files": dumps({"rules.xml": b"<ruleSet"})}, False, "does not load"),
        (lambda row: {"files": dumps({"rules.xml": CLINIC.encode() + b"<!-- x -->"})}, False, "checkpoint signed"),
        (lambda row: {"structure": row.structure.replace("s. 3", "s. 9").encode()}, False, "structure"),
        (
            lambda row: {"structure": row.structure.replace("s. 3", "s. 9").encode(), "engine_version": b"0"},
            True,
            "signed",
        ),
    ],
)
def test_a_changed_rule_set_is_a_finding_even_with_a_fresh_row_hash(trail, records, change, keep_row, fault):
    (row,) = trail.auditor.rulesets()
    forged = replace(row, stored_ms=row.stored_ms - 1, **{name: text.decode() for name, text in change(row).items()})
    if not keep_row:
        trail.tamper("TRUNCATE TABLE ruleset_log")
    trail.admin.insert("ruleset_log", [dumps(replace(forged, row_hash=forged.digest()))])
    (finding,) = trail.verify_rows().findings
    assert finding.kind == "ruleset" and fault in finding.message and row.hash in finding.message


@pytest.mark.parametrize(
    ("earlier_ms", "changes", "ok"), [(1, {}, True), (86_400_000, {}, False), (1, {"engine_version": "0"}, False)]
)
def test_a_rule_set_may_be_stored_twice_at_once_but_not_backdated(trail, records, earlier_ms, changes, ok):
    (row,) = trail.auditor.rulesets()
    twin = replace(row, stored_ms=row.stored_ms - earlier_ms, **changes)
    trail.admin.insert("ruleset_log", [dumps(replace(twin, row_hash=twin.digest()))])
    trail.sign()
    assert [finding.kind for finding in trail.verify_rows().findings] == ([] if ok else ["ruleset"])


def test_an_edited_or_removed_rule_set_is_a_finding(trail, records):
    trail.tamper("ALTER TABLE ruleset_log UPDATE structure = replaceAll(structure, '3.2.1', '3.2.2') WHERE 1")
    assert "was edited" in trail.verify_rows().findings[0].message
    trail.tamper("TRUNCATE TABLE ruleset_log", "TRUNCATE TABLE checkpoint_log")
    assert "is not stored" in trail.verify_rows().findings[0].message
