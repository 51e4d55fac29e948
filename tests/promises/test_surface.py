"""The first promise: a program that follows the docs of a release keeps working."""

import os

import pytest

from tests.promises import surface
from tests.promises.installation import ROOT, Installation
from tests.promises.surface import ADDED, RELEASED, RETIRED, SERVED_KINDS, Entry, read, unexplained


def listed(entries):
    return "".join(f"\n{entry}" for entry in sorted(entries))


def hold_to_the_record(today, served):
    recorded = {entry for entry in read(RELEASED) | read(ADDED) if (entry.kind in SERVED_KINDS) == served}
    if os.environ.get("DECISIS_TEST_RECORD"):
        surface.write(ADDED, read(ADDED) | (today - recorded))
        recorded |= today
    faults = []
    if gone := surface.broken(recorded - read(RETIRED), today):
        advice = f"Put them back or, if users gain, list them in {RETIRED.name} and give CHANGELOG.md the upgrade step"
        faults.append(f"These have changed or gone. {advice}:{listed(gone)}")
    if new := today - recorded:
        faults.append(f"These are new. Run `make surface` to record them:{listed(new)}")
    if faults:
        pytest.fail("\n\n".join(faults), pytrace=False)


def test_commands_settings_messages_and_metrics_are_as_recorded(tmp_path):
    hold_to_the_record(surface.of_code(Installation(ROOT, tmp_path)), served=False)


def test_routes_topics_and_views_are_as_recorded(settings, tmp_path):
    today = Installation(ROOT, tmp_path, settings)
    today.run("migrate")
    hold_to_the_record(surface.of_servers(today), served=True)


def test_each_retired_entry_has_an_upgrade_step_that_names_it():
    changelog = "".join(path.read_text("utf-8") for path in ROOT.glob("CHANGELOG.md"))
    silent = unexplained(read(RETIRED), changelog)
    assert not silent, f"No upgrade step in CHANGELOG.md names these:{listed(silent)}"


def test_no_recorded_variable_is_refused_as_unknown(tmp_path):
    names = {entry.name for entry in (read(RELEASED) | read(ADDED)) - read(RETIRED) if entry.kind == "variable"}
    given = dict.fromkeys(names - {"DECISIS_SOURCES_FILE"}, "1") | {"DECISIS_NO_SUCH_THING": "1"}
    refusal = Installation(ROOT, tmp_path, variables=given).python("-m", "decisis", "env", codes=(2,)).stderr
    assert (refusal.count("is not a setting"), "DECISIS_NO_SUCH_THING" in refusal) == (1, True), refusal


@pytest.mark.parametrize(("now", "holds"), [("a, b", True), ("a", True), ("nothing", True), ("a, b, c", False)])
def test_a_request_may_come_to_need_less_and_never_more(now, holds):
    recorded, today = ({Entry("field", "request", "review", f"needs {names}")} for names in ("a, b", now))
    assert (surface.broken(recorded, today), surface.broken(recorded, set())) == (
        set() if holds else recorded,
        recorded,
    )


LIMIT = Entry("flag", "dlq list", "--limit", "takes a value")


@pytest.mark.parametrize(
    ("changelog", "is_enough"),
    [
        ("- `dlq list` has lost `--limit`. **Upgrade:** use `--most`.", True),
        ("- `dlq list --limit` is gone.\n  **Upgrade:** use `--most`.", True),
        ("### Upgrading\n\n- Replace `dlq list --limit` with `--most`.", True),
        ("- `dlq list --limit` is gone.", False),
        ("- `dlq list --limit` is gone.\n- **Upgrade:** run `migrate`.", False),
        ("### Upgrading\n- Run `migrate`.\n### Added\n- `dlq list --limit` is quick.", False),
        ("- `dlq list --limit-rate` is gone. **Upgrade:** use `--rate`.", False),
        ("- `review list --limit` is gone. **Upgrade:** use `--most`.", False),
    ],
)
def test_only_an_upgrade_step_that_names_an_entry_lets_it_go(changelog, is_enough):
    assert unexplained({LIMIT}, changelog) == (set() if is_enough else {LIMIT})


def test_a_step_for_a_command_stands_for_its_flags_only_when_the_command_goes():
    changelog = "- `dlq list` is gone. **Upgrade:** use `dlq find`."
    assert unexplained({LIMIT}, changelog) == {LIMIT}
    assert unexplained({LIMIT, Entry("command", "", "dlq list", "needs nothing")}, changelog) == set()
