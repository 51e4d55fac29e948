-- An invented order book. An order's version rises whenever anything changes it.

CREATE TABLE items (id TEXT PRIMARY KEY, product TEXT NOT NULL, price TEXT NOT NULL, on_sale INTEGER NOT NULL);
CREATE TABLE orders (id TEXT PRIMARY KEY, customer TEXT NOT NULL, status TEXT NOT NULL, version INTEGER NOT NULL DEFAULT 1);
CREATE TABLE lines (order_id TEXT NOT NULL, item_id TEXT NOT NULL, PRIMARY KEY (order_id, item_id));
CREATE TABLE ledger (order_id TEXT NOT NULL, deed TEXT NOT NULL, refund TEXT NOT NULL, trace_id TEXT NOT NULL);

INSERT INTO items VALUES
    ('shirt-s', 'shirt', '20.00', 1), ('shirt-m', 'shirt', '20.00', 1), ('shirt-l', 'shirt', '20.00', 0),
    ('shoe-40', 'shoe', '80.00', 1);

INSERT INTO orders (id, customer, status) VALUES
    ('W1', 'ann', 'pending'), ('W2', 'ann', 'delivered'), ('W3', 'bob', 'pending'),
    ('W4', 'ann', 'pending'), ('W5', 'ann', 'delivered');

INSERT INTO lines VALUES
    ('W1', 'shirt-s'), ('W2', 'shirt-s'), ('W2', 'shoe-40'), ('W3', 'shoe-40'), ('W4', 'shoe-40'), ('W5', 'shirt-s');
