"""Kafka, Redis, ClickHouse and supervised workers on one machine, with no containers."""
