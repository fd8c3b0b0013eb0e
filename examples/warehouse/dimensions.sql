-- A new segment opens a version. A new name is written into all of them.
LOAD dm.customers
  SCD2 KEY (cust_id) TRACK (segment) VALID (valid_from, valid_to)
  CURRENT is_current EFFECTIVE (day) SURROGATE customer_key
AS SELECT cust_id, name, segment, day FROM inbox.customers WHERE day = :day;

LOAD dm.products UPSERT KEY (sku)
AS SELECT sku, name FROM inbox.products WHERE day = :day;
