"""A case over time: its history, what is in force, and mass change. `docs/cases.md` is the manual."""
