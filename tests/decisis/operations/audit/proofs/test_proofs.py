import json
import shutil
import subprocess
from functools import partial
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from decisis.operations.audit.proofs.notes import TreeHead, verifier_key
from decisis.operations.audit.proofs.trees import TILE, StoredTree
from decisis.runtime.pipeline import StageRunner
from rules import loader
from schemas.erasure import Stub
from schemas.jsonio import dumps
from schemas.parsed import Identity
from schemas.structure import FIRST_IS_DEFAULT
from schemas.trace import Duplicate
from stages.order import STAGES
from tests.support import population, programs
from tests.support.trail import rehashed, visit

NO_SERVICES = {"DECISIS_CLICKHOUSE_AUDITOR_URL": ""}


@pytest.fixture(scope="session")
def go_accepts(local_software, tmp_path_factory):
    program = tmp_path_factory.mktemp("go") / "outside_verifier"
    subprocess.run(
        [*programs.go(), "build", "-o", program], cwd=Path(__file__).parents[4] / "support/outside_verifier", check=True
    )
    return lambda *arguments: subprocess.run([program, *arguments], capture_output=True).returncode == 0


@pytest.fixture
def audit(trail, capsys):
    return partial(trail.cli, capsys)


def pad(trail, number):
    body = Duplicate("2026-03-10T00:00:00Z", "")
    return trail.store([trail.link("duplicate", Identity(f"{n:032}"), "", body) for n in range(number)])


def head_of(trail, chain="c:0"):
    return (StoredTree(trail.auditor, chain).latest(trail.keys.public_keys()) or [None])[0]


def test_go_accepts_the_proofs_of_a_growing_tree_and_none_that_is_spoilt(trail, audit, go_accepts, tmp_path):
    kept = []
    for number, padding in enumerate((0, TILE - 2, 0, 3 * TILE + 5)):
        pad(trail, padding)
        trail.decide([visit(f"v-{number}")])
        assert trail.sign_trees() == {}
        kept.append(head_of(trail))
    assert [head.size for head in kept] == [1, TILE, TILE + 1, 4 * TILE + 7]

    for number, head in enumerate(kept):
        proof, old, grown = tmp_path / f"proof-{number}", tmp_path / "old", tmp_path / f"grown-{number}"
        assert audit("prove", f"v-{number}", "-o", proof)[0] == 0
        assert go_accepts("inclusion", proof)
        old.write_text(head.note)
        assert audit("witness", old, "--no-keep", "-o", grown)[0] == 0
        assert go_accepts("consistency", proof / "verifier.key", old, grown / "0.consistency")

    assert not go_accepts("consistency", proof / "verifier.key", old, tmp_path / "grown-1" / "0.consistency")
    edit(proof / "record.json", "v-3", "v-4")
    assert not go_accepts("inclusion", proof)


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new, 1))


def test_a_proof_is_small_shows_no_other_decision_and_is_checked_with_no_services(trail, audit, tmp_path):
    ours, *others = trail.decide([json.loads(each) for each in population.requests(5, seed=3)])
    trail.sign_trees()
    audit("prove", ours.trace_id, "-o", proof := tmp_path / "proof")
    written = {path.name: path.read_text() for path in proof.iterdir()}
    assert sorted(written) == ["record.json", "record.tlog-proof", "verifier.key"]
    assert len(json.loads(written["record.json"])) == 14
    assert len(whole := "".join(written.values())) < 10_000
    assert not any(each.trace_id in whole or each.request_hash in whole for each in others)

    outsider = NO_SERVICES | {"DECISIS_HOME": tmp_path / "outsider"}
    code, said, _ = audit("check-proof", proof, **outsider)
    assert (code, "Decided again: no difference" in said, "Compare it with one that you hold" in said) == (
        0,
        True,
        True,
    )
    for form in ((), ("--verifier",)):
        (held := tmp_path / "held").write_text(audit("key", *form)[1])
        result = json.loads(audit("check-proof", proof, "--public-key", held, "--json", **outsider)[1])
        assert (result["ok"], result["is_key_yours"], result["decision"]["trace_id"]) == (True, True, ours.trace_id)
    assert held.read_text() == written["verifier.key"]

    for name, text in written.items():  # as Windows saves them
        (proof / name).write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert audit("check-proof", proof, **outsider)[0] == 0


def test_each_change_to_a_proof_fails_it(records, trail, audit, tmp_path):
    trail.sign_trees()
    audit("prove", "v-3", "-o", proof := tmp_path / "proof")
    stranger = Ed25519PrivateKey.generate()
    head = head_of(trail)
    for number, (name, old, new, code, cause) in enumerate(
        [
            ("record.json", "1970.25", "1970.26", 1, "not in the signed tree"),
            ("record.json", '"seq":3', '"seq":4', 1, "another place"),
            ("record.json", '"seq":3', '"seq":3,"outcome":"eligible"', 2, "unknown field"),
            ("record.tlog-proof", "\n6\n", "\n7\n", 1, "not signed by the key"),
            ("record.tlog-proof", head.note, TreeHead.sign(*head[:3], stranger).note, 1, "not signed by the key"),
            ("record.tlog-proof", head.note, head_of(trail, "c:1").note, 1, "another place"),
            ("record.tlog-proof", "index 2", "index two", 2, "not a proof"),
            ("verifier.key", "decisis+", "other+", 2, "not a verifier key"),
        ]
    ):
        edit(shutil.copytree(proof, tmp_path / str(number)) / name, old, new)
        ended, *said = audit("check-proof", tmp_path / str(number), **NO_SERVICES)
        assert (ended, cause in " ".join("".join(said).split())) == (code, True), said

    shutil.copy(proof / "verifier.key", held := tmp_path / "held")
    edit(proof / "record.tlog-proof", head.note, TreeHead.sign(*head[:3], stranger).note)
    (proof / "verifier.key").write_text(verifier_key(stranger.public_key()))
    code, said, _ = audit("check-proof", proof, "--public-key", held)
    assert (code, "not among those" in said) == (1, True)


def test_with_its_rules_beside_it_a_decision_is_made_again_from_its_recorded_answers(trail, audit, tmp_path):
    trail.decide([visit("large", size=6)])
    review = {"request_id": "large", "review": {"reviewer": "kim", "verdict": "approve"}}
    (resolution,) = trail.decide([review], channel="operators")
    trail.decide([visit("small")])
    trail.sign_trees()

    def checked(folder, *options):
        return json.loads(audit("check-proof", tmp_path / folder, "--json", *options, **NO_SERVICES)[1])

    audit("prove", "small", "-o", tmp_path / "bare")
    assert checked("bare")["reproduction"] is None
    assert checked("bare", "--rules", trail.pack)["reproduction"]["compared"] == 1

    assert "several decisions" in audit("prove", "large", "-o", tmp_path / "none")[2]
    audit("prove", resolution.trace_id, "-o", tmp_path / "whole", "--with-rules")
    assert checked("whole")["ok"] and checked("whole")["reproduction"]["compared"] == 1
    edit(tmp_path / "whole" / "resolved.json", '"size":6', '"size":7')
    assert not checked("whole")["ok"]


def test_a_pack_from_before_default_events_decides_again_from_among_its_later_versions(trail, audit, tmp_path):
    as_published = loader.load({**loader.read_pack(trail.pack), FIRST_IS_DEFAULT: b""})
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(trail.ports.catalog._programs, "clinic", as_published)
        patch.setitem(trail.ports.catalog._by_hash, as_published.ref["hash"], as_published)
        patch.setattr(trail, "_stages", StageRunner(STAGES, trail.ports))
        trail.decide([{name: value for name, value in visit("no-event").items() if name != "event"}])
    trail.sign_trees()
    audit("prove", "no-event", "-o", proof := tmp_path / "proof")
    edit(shutil.copytree(trail.pack, tmp_path / "packs" / "later") / "rules.xml", "100.13", "100.14")
    assert "does not hold clinic" in audit("check-proof", proof, "--rules", tmp_path / "packs")[2]
    shutil.copytree(trail.pack, tmp_path / "packs" / "then")
    code, said, _ = audit("check-proof", proof, "--rules", tmp_path / "packs")
    assert (code, "Decided again: no difference" in said) == (0, True)


@pytest.mark.parametrize("fault", ["edited", "rewritten to the end", "deleted", "added after the head"])
def test_what_only_clickhouse_says_is_never_signed(records, trail, fault):
    trail.sign_trees()
    later = trail.decide([visit(f"w-{n}") for n in range(3)])
    changed = [rehashed(later[0], subject_id="another")]
    for record in later[1:]:
        changed.append(rehashed(record, prev_hash=changed[-1].record_hash))
    if fault == "deleted":
        trail.tamper("ALTER TABLE trace_log DELETE WHERE seq = 8")
    elif fault == "added after the head":
        trail.admin.insert_records([dumps(rehashed(later[-1], seq=10, prev_hash=later[-1].record_hash))])
    else:
        trail.overwrite(changed[:1] if fault == "edited" else changed)
    stuck = trail.sign_trees()
    assert (stuck, head_of(trail).size) == (({}, 9) if fault == "added after the head" else ({"c:0": 7}, 6))


def test_a_changed_node_stops_the_tree_and_emptied_tables_are_filled_again(trail, audit, tmp_path):
    pad(trail, TILE)
    trail.decide([visit("v")])
    trail.sign_trees()
    before = head_of(trail)
    trail.tamper("TRUNCATE TABLE tree_nodes", f"INSERT INTO tree_nodes VALUES ('c:0', 0, {TILE}, '{'0' * 64}')")
    assert "not as it was signed" in audit("prove", "v", "-o", tmp_path / "proof")[2]
    pad(trail, 1)
    assert trail.sign_trees() == {"c:0": 1}

    trail.tamper("TRUNCATE TABLE tree_nodes", "TRUNCATE TABLE tree_heads")
    assert trail.sign_trees() == {}
    assert StoredTree(trail.auditor, "c:0").consistency(before, head_of(trail))


def test_a_tree_stops_at_the_last_checkpoint_that_the_recorder_has_reached(records, trail, audit, tmp_path):
    late = trail.decide([visit("late"), visit("later")], store=False)
    trail.store(late[:1])
    assert (trail.sign_trees(), head_of(trail).size) == ({}, 6)
    assert "covers this decision yet" in " ".join(audit("prove", "late", "-o", tmp_path / "proof")[2].split())
    trail.store(late[1:])
    trail.keys.generate(replace=True)
    assert (trail.sign_trees(), head_of(trail).size) == ({}, 8)


@pytest.mark.parametrize("verdict", ["grown", "rollback", "cut", "emptied", "fork"])
def test_a_witness_keeps_the_last_heads_and_fails_unless_the_log_has_only_grown(
    records, trail, audit, tmp_path, verdict
):
    def witnessed():
        code, said, _ = audit("witness", state, "--json")
        return code, {each["chain"]: each["verdict"] for each in json.loads(said)["trees"]}

    state, heads = tmp_path / "state", dict(trail.heads)
    trail.sign_trees()
    assert witnessed() == (0, {"c:0": "new", "c:1": "new"})
    trail.decide([visit("seen")])
    trail.sign_trees()
    assert witnessed() == (0, {"c:0": "grown", "c:1": "unchanged"})
    kept = state.read_text()

    if verdict in ("rollback", "cut", "fork"):
        trail.tamper("ALTER TABLE trace_log DELETE WHERE seq = 7")
    if verdict in ("rollback", "fork", "emptied"):
        trail.tamper(f"ALTER TABLE tree_heads DELETE WHERE chain = 'c:0' AND size > {0 if verdict == 'emptied' else 6}")
    if verdict == "fork":  # by someone who also holds the key
        trail.tamper("TRUNCATE TABLE checkpoint_log")
        trail.heads = heads
    if verdict in ("grown", "fork"):
        trail.decide([visit("next"), visit("and-next")])
        trail.sign_trees()
    expected = "rollback" if verdict in ("cut", "emptied") else verdict
    assert witnessed() == (int(verdict != "grown"), {"c:0": expected, "c:1": "unchanged"})
    assert (state.read_text() == kept) is (verdict != "grown")


def test_a_witness_neither_trusts_nor_overwrites_a_file_that_is_not_whole(records, trail, audit, tmp_path):
    trail.sign_trees()
    audit("witness", state := tmp_path / "state")
    whole = state.read_text()
    for text, cause in (
        (whole[:-60], "is damaged"),
        (whole.replace("\n6\n", "\n5\n"), "not signed by a key that you hold"),
        ("", "not a witness's file"),
    ):
        state.write_text(text)
        code, _, said = audit("witness", state)
        assert (code, cause in " ".join(said.split()), state.read_text()) == (2, True, text)


def test_an_erased_record_keeps_its_leaf_only_on_kafkas_word(records, trail, audit, go_accepts, tmp_path):
    gone = records[2]
    place = (gone.chain, gone.seq, gone.prev_hash, gone.record_hash, gone.kind, gone.recorded_ms)
    stub = Stub(*place, gone.trace_id, gone.request_hash, gone.receipt, 0, "", gone.tenant, "", "", "", "erase")
    trail.admin.insert("stub_log", [dumps(stub)])
    trail.tamper("ALTER TABLE trace_log DELETE WHERE chain = 'c:0' AND seq = 3")
    assert (trail.sign_trees(), head_of(trail)) == ({"c:0": 1}, None)

    assert trail.sign_trees(erased=lambda: [stub]) == {}
    assert audit("prove", "v-4", "-o", tmp_path / "beside")[0] == 0
    assert go_accepts("inclusion", tmp_path / "beside")
    assert audit("prove", gone.trace_id, "-o", tmp_path / "erased")[0] == 2
