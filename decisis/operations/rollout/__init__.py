"""Publishing rule sets, and moving a program through shadow, canary and full."""
