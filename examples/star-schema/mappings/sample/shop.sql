-- The sample source at MariaDB. Customer 3 has an order, and no customer record yet.
CREATE TABLE IF NOT EXISTS shop.customer_changes (cust_id, changed_on, name, segment) AS
VALUES (1, DATE '2026-01-05', 'Corner Store', 'retail'),
       (1, DATE '2026-02-10', 'Corner Store', 'trade'),
       (2, DATE '2026-01-20', 'Timber Yard', 'trade');

CREATE TABLE IF NOT EXISTS shop.orders (order_id, ordered_on, cust_id, sku, amount) AS
VALUES (101, DATE '2026-01-15', 1, 'C-1', CAST(99.80 AS numeric(10, 2))),
       (102, DATE '2026-02-12', 1, 'T-9', 120.00),
       (103, DATE '2026-02-14', 2, 'L-4', 35.50),
       (104, DATE '2026-02-20', 3, 'C-1', 49.90);
