"""Kafka, Redis, ClickHouse, outside sources and the local stack."""
