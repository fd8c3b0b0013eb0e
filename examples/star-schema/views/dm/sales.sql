-- The facts with the attributes of their dimensions.
SELECT f.order_id, d.month, coalesce(c.segment, 'unknown') AS segment, p.category, f.amount
FROM dm.fact_sales f
JOIN dm.dim_date d USING (day)
JOIN dm.dim_customer c USING (customer_key)
JOIN dm.dim_product p USING (product_key)
