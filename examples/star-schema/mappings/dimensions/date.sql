LOAD dm.dim_date APPEND NEW KEY (day)
AS SELECT DISTINCT ordered_on AS day, CAST(date_trunc('month', ordered_on) AS date) AS month
FROM shop.orders;
