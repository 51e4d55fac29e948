"""Sends a request through the pipeline, and waits for its result or looks it up."""
