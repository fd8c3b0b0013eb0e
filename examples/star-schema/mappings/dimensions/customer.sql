-- Each change of segment opens a version. A customer's first version starts in 1900, so that it
-- covers all earlier orders.
LOAD dm.dim_customer
  SCD2 KEY (cust_id) TRACK (segment) VALID (valid_from, valid_to)
  EFFECTIVE (effective_on) SURROGATE customer_key
AS
SELECT cust_id, name, segment,
       CASE WHEN changed_on = min(changed_on) OVER (PARTITION BY cust_id)
            THEN DATE '1900-01-01' ELSE changed_on END AS effective_on
FROM shop.customer_changes;

-- A late-arriving customer gets an inferred member. Its first record has the same start, so the
-- load above corrects the member in place, and the facts keep their surrogate key.
LOAD dm.dim_customer APPEND NEW KEY (cust_id) SURROGATE customer_key
AS SELECT DISTINCT cust_id, DATE '1900-01-01' AS valid_from FROM shop.orders;

ASSERT one_current_version NOT EXISTS (
  SELECT FROM dm.dim_customer WHERE valid_to IS NULL GROUP BY cust_id HAVING count(*) > 1
);
ASSERT no_inferred_member NOT EXISTS (SELECT cust_id FROM dm.dim_customer WHERE name IS NULL) WARN;
