"""Letting records go without breaking the trail: erasure, expiry and holds. `docs/erasure.md` is the manual."""
