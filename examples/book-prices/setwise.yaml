servers:
  shop: {url: "jdbc:sqlite:shop.db"}
  inbox: {path: inbox}
  outbox: {path: outbox}
contexts:
  local: {shop: shop, inbox: inbox, outbox: outbox}
