"""What a worker tells the outside: logs, metrics and health."""
