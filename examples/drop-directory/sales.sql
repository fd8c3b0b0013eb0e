CREATE TABLE IF NOT EXISTS dm.sales (
  store text NOT NULL, sold_on date NOT NULL, amount numeric(10, 2) NOT NULL, source_file text
);

-- The file of the south store has no column amount, and is rejected.
FOR EACH f IN NEW FILES inbox."sales_*.csv" ARCHIVE TO archive REJECT TO quarantine DO
  LOAD dm.sales APPEND
  AS SELECT store, sold_on, amount, :f.name AS source_file FROM inbox.IDENTIFIER(:f.name);
END FOR;
