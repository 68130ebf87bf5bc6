CREATE TABLE orders (
    id             INTEGER PRIMARY KEY,
    tenant         TEXT    NOT NULL,
    status         TEXT    NOT NULL DEFAULT 'paid',
    total_cents    INTEGER NOT NULL,
    refunded_cents INTEGER NOT NULL DEFAULT 0 CHECK (refunded_cents BETWEEN 0 AND total_cents),
    note           TEXT    NOT NULL DEFAULT '',
    version        INTEGER NOT NULL DEFAULT 1
);

CREATE TABLE products (
    id          INTEGER PRIMARY KEY,
    tenant      TEXT    NOT NULL,
    name        TEXT    NOT NULL,
    price_cents INTEGER NOT NULL CHECK (price_cents > 0),
    version     INTEGER NOT NULL DEFAULT 1
);

CREATE TEMP VIEW tenants (tenant, n) AS VALUES ('acme', 1), ('globex', 2);

WITH RECURSIVE numbers (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM numbers WHERE i < 50)
INSERT INTO orders (id, tenant, total_cents)
SELECT n * 1000 + i, tenant, 5000 + (i * 3750) % 20000 FROM tenants, numbers;

WITH goods (i, name, cents) AS (
    VALUES (1, 'Enamel mug', 1400), (2, 'Travel mug', 2400), (3, 'Espresso cup', 900), (4, 'Glass teapot', 3800),
           (5, 'Iron teapot', 6500), (6, 'Hand grinder', 5900), (7, 'Pour-over kettle', 7200), (8, 'Paper filters', 600)
)
INSERT INTO products (id, tenant, name, price_cents) SELECT n * 100 + i, tenant, name, cents FROM tenants, goods;

DROP VIEW tenants;
