"""Accounting for every request: where each one is, the proof that none is lost, and the sweeper that recovers one."""
