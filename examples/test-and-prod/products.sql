LOAD dm.products SYNC KEY (sku)
AS SELECT sku, name, price FROM inbox.products WHERE price >= :least_price;
