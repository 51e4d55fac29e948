"""The rule engine and the shipped packs. Nothing here reads the network or the clock."""
