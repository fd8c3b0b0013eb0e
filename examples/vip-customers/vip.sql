WITH recent AS (
  SELECT cust_id, count(*) AS orders, sum(amount) AS total
  FROM shop.orders
  WHERE order_date > TRUNC(SYSDATE) - :vip_days
  GROUP BY cust_id
)
MERGE INTO dm.vip v
USING (SELECT * FROM recent WHERE orders > 3 AND total > (SELECT avg(total) FROM recent)) r
ON v.cust_id = r.cust_id
WHEN MATCHED THEN UPDATE SET orders = r.orders, total = r.total
WHEN NOT MATCHED THEN INSERT (cust_id, orders, total) VALUES (r.cust_id, r.orders, r.total)
WHEN NOT MATCHED BY SOURCE THEN DELETE;
