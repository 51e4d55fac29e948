"""What verification has to say."""

from typing import Literal

from msgspec import Struct

KEPT = 1000
"""How many findings are listed. The rest are only counted, so that memory stays flat."""

Kind = Literal[
    "edited",
    "deleted",
    "inserted",
    "rewritten",
    "cut",
    "not_stored",
    "not_signed",
    "forged_erasure",
    "not_erased",
    "checkpoint",
    "ruleset",
    "schema",
]


class Finding(Struct, frozen=True, omit_defaults=True):
    kind: Kind
    message: str
    chain: str = ""
    seq: int = 0
    last_seq: int = 0
    """For a stretch of records, its end."""
    trace_id: str = ""
    request_id: str = ""

    @property
    def name(self) -> str:
        """The kind, as people are told it."""
        return "deleted from the end" if self.kind == "cut" else self.kind


class Verification(Struct):
    ok: bool = True
    records: int = 0
    chains: int = 0
    checkpoints: int = 0
    rulesets: int = 0
    unsigned: int = 0
    """Records newer than every checkpoint. They are consistent with their chain, but nothing vouches for them yet."""
    pending: int = 0
    """Records that a recent checkpoint covers, and that the recorder has yet to store."""
    erased: int = 0
    """Those of `records` of which only a stub is left."""
    erasures: int = 0
    """The signed records that vouch for the stubs."""
    erasing: int = 0
    """Rows that have a stub, and that a recent erasure has yet to delete."""
    finding_count: int = 0
    findings: list[Finding] = []

    def add(self, finding: Finding) -> None:
        self.ok = False
        self.finding_count += 1
        if len(self.findings) < KEPT:
            self.findings.append(finding)
