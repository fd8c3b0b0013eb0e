LOAD dm.dim_product UPSERT KEY (sku) SURROGATE product_key
AS SELECT sku, name, category FROM inbox.products;
