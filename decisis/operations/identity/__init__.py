"""From a credential to an `Actor`. `docs/identity.md` is the manual."""
