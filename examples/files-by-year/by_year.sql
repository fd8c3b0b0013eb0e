CREATE TEMP TABLE sales (region, id, sold, amount) AS
SELECT '', 0, DATE '2000-01-01', CAST(0 AS numeric(12, 2)) WITH NO DATA;

FOR EACH f IN (SELECT name FROM inbox.file_list ORDER BY name) DO
  INSERT INTO sales
  SELECT replace(:f.name, '.csv', ''), id, sold, amount FROM inbox.IDENTIFIER(:f.name);
END FOR;

COPY (SELECT extract(year FROM sold) AS yr, * FROM sales ORDER BY id)
TO outbox."sales_{yr}.csv" OVERWRITE;
