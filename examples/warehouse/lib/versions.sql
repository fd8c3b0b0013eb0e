-- The version of each customer that held on a day.
CREATE SUBPLAN as_of (
  versions TABLE (customer_key bigint, cust_id bigint, valid_from date, valid_to date),
  day date
) AS
SELECT customer_key, cust_id FROM versions
WHERE valid_from <= :day AND (valid_to IS NULL OR :day < valid_to);
