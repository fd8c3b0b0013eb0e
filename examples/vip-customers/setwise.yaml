servers:
  shop: {url: "jdbc:sqlite:shop.db"}
  dm: {url: "jdbc:sqlite:dm.db"}
contexts:
  local: {shop: shop, dm: dm}
settings:
  local: {params: {vip_days: 30}}
