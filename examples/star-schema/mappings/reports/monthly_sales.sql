LOAD dm.monthly_sales SYNC KEY (month, segment, category)
AS SELECT month, segment, category, sum(amount) AS amount FROM dm.sales GROUP BY 1, 2, 3;

ASSERT no_negative_month NOT EXISTS (SELECT FROM dm.monthly_sales WHERE amount < 0);
