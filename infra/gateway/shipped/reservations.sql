-- Invented bookings. Each has an age instead of a date, so that it shows the same rule on whatever day it is read.

CREATE TABLE bookings (
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    cabin TEXT NOT NULL CHECK (cabin IN ('basic_economy', 'economy', 'business')),
    insurance INTEGER NOT NULL CHECK (insurance IN (0, 1)),
    hours_old INTEGER NOT NULL
);

CREATE TABLE segments (
    reservation_id TEXT NOT NULL REFERENCES bookings (id),
    flight TEXT NOT NULL,
    status TEXT NOT NULL CHECK (status IN ('scheduled', 'delayed', 'cancelled', 'flying', 'landed'))
);

CREATE VIEW reservations AS
SELECT id, owner, cabin, insurance, strftime('%Y-%m-%dT%H:00:00+00:00', 'now', -hours_old || ' hours') AS booked_at
FROM bookings;

INSERT INTO bookings VALUES
    ('RES-RECENT', 'customer-1', 'basic_economy', 0, 2),
    ('RES-BUSINESS', 'customer-1', 'business', 0, 240),
    ('RES-INSURED', 'customer-2', 'economy', 1, 120),
    ('RES-CANCELLED', 'customer-1', 'basic_economy', 0, 336),
    ('RES-BASIC', 'customer-1', 'basic_economy', 0, 72),
    ('RES-ECONOMY', 'customer-1', 'economy', 0, 26),
    ('RES-FLOWN', 'customer-2', 'business', 1, 480);

INSERT INTO segments VALUES
    ('RES-RECENT', 'DC101', 'scheduled'),
    ('RES-BUSINESS', 'DC210', 'scheduled'),
    ('RES-BUSINESS', 'DC211', 'scheduled'),
    ('RES-INSURED', 'DC330', 'scheduled'),
    ('RES-CANCELLED', 'DC440', 'scheduled'),
    ('RES-CANCELLED', 'DC441', 'cancelled'),
    ('RES-BASIC', 'DC550', 'scheduled'),
    ('RES-ECONOMY', 'DC660', 'delayed'),
    ('RES-FLOWN', 'DC770', 'landed'),
    ('RES-FLOWN', 'DC771', 'scheduled');
