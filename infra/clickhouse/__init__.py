"""ClickHouse: who may do what, the tables and views, and the store that reads and writes them."""
