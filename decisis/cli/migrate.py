"""`decisis migrate`."""

from decisis.cli.options import DryRun, JsonFlag, RulesOption
from decisis.cli.output import note, print_json
from decisis.operations.access import local_actor
from infra.settings import Settings


def migrate(dry_run: DryRun = False, rules: RulesOption = None, as_json: JsonFlag = False) -> None:
    """Create or upgrade topics, tables and grants on the configured servers, and publish the shipped packs."""
    from decisis.operations import migrate as work

    changes = work.migrate(local_actor(), Settings.load(), rules=rules or (), dry_run=dry_run, say=note)
    if as_json:
        print_json({"dry_run": dry_run, "changes": changes})
    else:
        print("\n".join(f"{'would ' * dry_run}{change}" for change in changes) or "Everything is up to date.")
