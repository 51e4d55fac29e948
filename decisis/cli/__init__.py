"""The `decisis` command: one module for each command or group."""
