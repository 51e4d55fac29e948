apiVersion: v2
name: decisis
description: Decides benefit eligibility from versioned rules, on your own Kafka, Redis and ClickHouse.
type: application
version: 1.0.0
kubeVersion: ">=1.30.0-0"
