-- Each order references the customer version that was valid on its day.
LOAD dm.fact_sales SYNC KEY (order_id)
AS
SELECT o.order_id, d.day, c.customer_key, p.product_key, o.amount
FROM shop.orders o
LEFT JOIN dm.dim_date d ON d.day = o.ordered_on
LEFT JOIN dm.dim_product p ON p.sku = o.sku
LEFT JOIN dm.dim_customer c
  ON c.cust_id = o.cust_id
 AND c.valid_from <= o.ordered_on AND (c.valid_to IS NULL OR o.ordered_on < c.valid_to);

ASSERT totals_agree (SELECT sum(amount) FROM dm.fact_sales) = (SELECT sum(amount) FROM shop.orders);
