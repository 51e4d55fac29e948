"""Connects the stages to rule sets, settings and services."""
