"""Trying a candidate rule set on past requests, to see whom it would change."""
