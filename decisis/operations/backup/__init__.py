"""Backing up what cannot be made again, and restoring whichever servers were lost. `docs/runbook.md` has the steps."""
