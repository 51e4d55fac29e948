"""The rule sets that answer now, for `status` and the sweeper to watch their last days."""

from decisis.runtime.catalog import PublishedCatalog
from decisis.runtime.rollout_state import EVERY_TENANT
from schemas.structure import Structure


def answering(catalog: PublishedCatalog) -> list[Structure]:
    """For any tenant, canaries included. Each is loaded, since what the first release stored has no `last_day`."""
    state = catalog.state()
    tenants = {EVERY_TENANT, *(tenant for tenant, _ in state.standing)}
    refs = [state.live(tenant, program) for tenant in tenants for program in state.published]
    refs += [rollout.terms.candidate for rollout in state.rollouts.values() if rollout.phase == "canary"]
    structures = (catalog.pinned(each).structure for each in {ref["hash"] for ref in refs})
    return sorted(structures, key=lambda structure: (structure.name, structure.version))
