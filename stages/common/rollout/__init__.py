"""A rollout's two sides: choosing the one that answers, running both, and finding where they part."""
