"""`decisis backup` and `decisis restore`."""

from pathlib import Path
from typing import Annotated

import typer

from decisis.cli.options import JsonFlag
from decisis.cli.output import note, plain, print_json, print_table, progress
from decisis.operations.access import local_actor
from infra.settings import Settings


def backup(
    folder: Annotated[Path, typer.Argument(help="A new folder.")],
    timeout: Annotated[float, typer.Option(min=0, help="Seconds to wait for the recorder to catch up.")] = 60,
    as_json: JsonFlag = False,
) -> None:
    """Copy the audit trail, the rule sets and the control log to a folder. Safe while the workers run."""
    from decisis.operations.backup.take import take

    with progress("Backing up") as advance:
        manifest = take(local_actor(), Settings.load(), folder, timeout, advance)
    if as_json:
        print_json(manifest)
    else:
        print_table(("part", "rows"), ((name, part.rows) for name, part in manifest.parts.items()))
        print(plain(f"Backed up to {folder}. It holds applicants' facts, and not the signing key."))
        if manifest.encryption:
            print(f"It is encrypted, and cannot be restored without the key {manifest.encryption.key_id}.")
        else:
            print("It is not encrypted. DECISIS_BACKUP_KEY_FILE names a key to encrypt with.")


def restore(
    folder: Annotated[Path, typer.Argument(help="A folder that `decisis backup` wrote.")],
    as_json: JsonFlag = False,
) -> None:
    """Refill a lost ClickHouse, a lost Kafka, or both. Stop the workers first. Exit 1 if anything stays missing."""
    from decisis.operations.backup import restore as work

    with progress("Restoring") as advance:
        done = work.restore(local_actor(), Settings.load(), folder, advance, note)
    if as_json:
        print_json(done)
    else:
        print(
            f"ClickHouse holds {done.records} records. Wrote {done.control_events} control events and "
            f"{done.docket_entries} docket entries to Kafka.\nRun `decisis audit verify` and `decisis rollout status`, "
            "then start the workers."
        )
    if done.missing_records:
        note(f"{done.missing_records} records are in neither the backup nor Kafka. Restore a later backup, if any.")
    if done.missing_rulesets:
        note(f"Give these to `decisis rules publish` again: {', '.join(done.missing_rulesets)}.")
    if done.missing_steps:
        note(f"These steps could not be taken again: {'; '.join(done.missing_steps)}. Check `decisis rollout status`.")
    if done.unfinished_erasures:
        note(f"Rows of {done.unfinished_erasures} erasures are still on disk. See docs/erasure.md.")
    if done.missing_records or done.missing_rulesets or done.missing_steps or done.unfinished_erasures:
        raise typer.Exit(1)
