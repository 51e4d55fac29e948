"""Dead letters: finding, replaying and discarding them. They are read from ClickHouse, which outlasts the topic."""
