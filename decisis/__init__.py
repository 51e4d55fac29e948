"""Decisis decides eligibility from versioned rules."""
