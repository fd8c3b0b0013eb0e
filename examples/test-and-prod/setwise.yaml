servers:
  samples: {path: samples}
  drop:
    path: incoming
    files:
      "products.csv": {separator: ";", decimal: ","}
  dm_test: {url: "jdbc:sqlite:test.db"}
  dm_prod: {url: "jdbc:sqlite:prod.db"}
contexts:
  test: {inbox: samples, dm: dm_test}
  prod: {inbox: drop, dm: dm_prod}
default_context: test
settings:
  test: {params: {least_price: 0}}
  prod: {params: {least_price: 1}}
