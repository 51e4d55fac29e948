"""The auditor's tools: checkpoints, verification, reproduction, and a decision laid out for reading."""
