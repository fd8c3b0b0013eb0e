CREATE TABLE IF NOT EXISTS dm.dim_customer (
  customer_key bigint PRIMARY KEY,
  cust_id integer NOT NULL,
  name text,
  segment text,
  valid_from date NOT NULL,
  valid_to date
);

CREATE TABLE IF NOT EXISTS dm.dim_product (
  product_key bigint PRIMARY KEY,
  sku text NOT NULL UNIQUE,
  name text NOT NULL,
  category text NOT NULL
);

CREATE TABLE IF NOT EXISTS dm.dim_date (day date PRIMARY KEY, month date NOT NULL);

CREATE TABLE IF NOT EXISTS dm.fact_sales (
  order_id integer PRIMARY KEY,
  day date NOT NULL REFERENCES dm.dim_date,
  customer_key bigint NOT NULL REFERENCES dm.dim_customer,
  product_key bigint NOT NULL REFERENCES dm.dim_product,
  amount numeric(10, 2) NOT NULL
);

CREATE TABLE IF NOT EXISTS dm.monthly_sales (
  month date NOT NULL,
  segment text NOT NULL,
  category text NOT NULL,
  amount numeric(14, 2) NOT NULL,
  PRIMARY KEY (month, segment, category)
);
