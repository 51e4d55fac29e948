"""When a new release's shipped pack takes over from an earlier release's: only where no operator has chosen."""

from decisis.runtime.rollout_state import EVERY_TENANT, State, Upgrade
from schemas.parts import RulesetRef

FIRST_RELEASE = {
    "airline": "sha256:2a38ecb1f3628ed650356587076c0b6a186ffaa645cf6081102aa13ac639a2ae",
    "medicaid-ny": "sha256:d3a82e5070a86d8baffa3b438c8d4db7c78529a3cfa5510b68dc13334810f9c0",
    "snap-ny": "sha256:bb896ff17916a86e5cadd6eb76f02429b91f90e8a1a28f50c783b39f3beaebda",
}
"""Release 0.1.0 did not record that a pack was its own. Each of these is version 1.0.0."""


def replaced_by(new: RulesetRef, state: State) -> RulesetRef | None:
    """The live rule set that the shipped `new` should replace, if there is one."""
    name = new["name"]
    versions = state.published.get(name, {}).values()
    shipped = [ref for ref in versions if ref == new or _is_shipped(ref, state)]
    if not shipped or new in shipped[:-1]:  # an older release's `migrate` takes nothing back
        return None
    live, in_force = state.live(EVERY_TENANT, name), state.own(EVERY_TENANT, name)
    chosen = in_force is not None and not isinstance(in_force.terms, Upgrade)
    withdrawn = any(
        each.phase == "rolled_back" and each.terms.baseline != each.terms.candidate and each.terms.candidate in shipped
        for each in state.rollouts.values()
    )
    return live if live != new and live in shipped and not (chosen or withdrawn) else None


def _is_shipped(ref: RulesetRef, state: State) -> bool:
    return state.publications[ref["hash"]].shipped or ref["hash"] == FIRST_RELEASE.get(ref["name"])
