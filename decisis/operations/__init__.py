"""Everything that a person can ask for. The commands and the routes only parse, call one of these and print."""
