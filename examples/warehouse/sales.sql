INCLUDE 'lib/versions.sql';

LOAD dm.sales APPEND NEW KEY (sale_id)
  CHECK known_customer (customer_key IS NOT NULL)
  CHECK known_product (sku IN (SELECT sku FROM dm.products))
  REJECT INTO dm.sales_rejects LIMIT 10 ROWS RECYCLE
AS
SELECT s.sale_id, s.day, c.customer_key, s.sku, s.amount
FROM inbox.sales s LEFT JOIN as_of(dm.customers, :day) c ON c.cust_id = s.cust_id
WHERE s.day = :day;
