"""`decisis monitor`: windowed rates for the dashboard, and the automatic rollback of a canary."""
