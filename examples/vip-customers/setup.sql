-- Customer 1 orders often and much, 2 often and little, 3 much but seldom, and 4 long ago.
CREATE TABLE IF NOT EXISTS shop.orders AS
SELECT cust_id, amount, current_date - days_ago - n AS order_date
FROM (VALUES (1, 5, 300.00, 0), (2, 6, 10.00, 0), (3, 2, 400.00, 0), (4, 9, 500.00, 60))
       AS habits (cust_id, orders, amount, days_ago)
JOIN generate_series(1, 9) n ON n <= orders;

CREATE TABLE IF NOT EXISTS dm.vip (cust_id, orders, total) AS
VALUES (4, 9, CAST(4500 AS numeric(12, 2)));
