CREATE TABLE people (id TEXT PRIMARY KEY, monthly_wages TEXT);
INSERT INTO people VALUES ('P-1', '1500.50'), ('P-2', '1800'), ('P-3', '3050');
CREATE TABLE holdings (owner TEXT PRIMARY KEY, assessed_value INTEGER);
INSERT INTO holdings VALUES ('P-2', 150000);
