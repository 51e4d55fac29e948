"""Proving to someone who kept earlier tree heads that the log has only grown since."""

from pathlib import Path
from typing import Literal

import msgspec

from decisis.operations.access import Actor, Permission, authorize
from decisis.operations.audit.keys import KeyFiles, PublicKeys
from decisis.operations.audit.proofs.notes import TreeHead
from decisis.operations.audit.proofs.trees import StoredTree, chains
from decisis.operations.audit.selection import trail
from infra.clickhouse.store import Store
from infra.local.files import locked, write_private
from infra.settings import Settings
from schemas.errors import UsageError

_FORMAT = "witness/1\n"

Verdict = Literal["new", "unchanged", "grown", "rollback", "fork"]


class Growth(msgspec.Struct, frozen=True):
    chain: str
    verdict: Verdict
    old_size: int
    size: int
    proof: str = ""
    """The consistency proof, where there is one."""

    @property
    def ok(self) -> bool:
        return self.verdict not in ("rollback", "fork")


def witness(actor: Actor, settings: Settings, state: Path, public_key: Path | None, keep: bool = True) -> list[Growth]:
    """Compares each tree with its head in `state`. With `keep`, the new heads go there, unless any tree has failed."""
    authorize(actor, Permission.HOST)
    store, keys = trail(settings), KeyFiles.of(settings.home).keys_to_check_with(public_key)
    if not keep:
        return _compare(store, keys, _kept(state, keys))[0]
    with locked(state.with_name(f"{state.name}.lock")):  # of two at once, the slower could put older heads back
        if state.exists() and not state.read_text("utf-8-sig", "replace").startswith(_FORMAT):
            raise UsageError(f"{state} is not a witness's file, and would be overwritten. Give --no-keep, or another.")
        found, heads = _compare(store, keys, _kept(state, keys) if state.exists() else {})
        if all(each.ok for each in found):
            write_private(state, "\n".join([_FORMAT, *(head.note for head in heads)]))
    return found


def _kept(state: Path, keys: PublicKeys) -> dict[str, TreeHead]:
    text = state.read_text("utf-8-sig", "replace")
    heads = TreeHead.find_all(text)
    is_whole = not text.startswith(_FORMAT) or text.split() == [
        _FORMAT.strip(),
        *" ".join(h.note for h in heads).split(),
    ]
    if not heads or not is_whole:
        raise UsageError(
            f"{state} is damaged, or holds no tree head. Give a witness's file, or a record.tlog-proof. A file that "
            "`audit checkpoint` wrote goes to `audit verify --checkpoint`."
        )
    if stranger := next((head for head in heads if head.signer(keys.values()) is None), None):
        raise UsageError(f"The head of {stranger.chain} in {state} is not signed by a key that you hold.")
    return {head.chain: head for head in heads}


def _compare(store: Store, keys: PublicKeys, kept: dict[str, TreeHead]) -> tuple[list[Growth], list[TreeHead]]:
    found, heads = [], []
    for chain in sorted({*kept, *chains(store)}):
        tree, old = StoredTree(store, chain), kept.get(chain)
        head, _ = tree.latest(keys) or (None, 0)
        if head is None:
            found += [Growth(chain, "rollback", old.size, 0)] if old else []
            continue
        heads.append(head)
        if (old and head.size < old.size) or not tree.reaches(head):
            found.append(Growth(chain, "rollback", old.size if old else 0, head.size))
        elif old is None:
            found.append(Growth(chain, "new", 0, head.size))
        elif proof := tree.consistency(old, head):
            found.append(
                Growth(chain, "grown" if head.size > old.size else "unchanged", old.size, head.size, str(proof))
            )
        else:
            found.append(Growth(chain, "fork", old.size, head.size))
    if not found:
        raise UsageError("No tree is signed with your keys yet. The sweeper signs each minute, once there is a record.")
    return found, heads
