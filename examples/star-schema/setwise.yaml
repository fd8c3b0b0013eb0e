servers:
  shop: {url: "${SHOP_URL}", user: "${SHOP_USER}", password: "${SHOP_PASSWORD}"}
  warehouse: {url: "${WAREHOUSE_URL}", user: "${WAREHOUSE_USER}", password: "${WAREHOUSE_PASSWORD}"}
  inbox: {path: inbox}
contexts:
  dev: {shop: shop, dm: warehouse, inbox: inbox}
views: views
