servers:
  hr: {url: "jdbc:sqlite:hr.db"}
  dwh: {url: "jdbc:sqlite:dwh.db"}
  inbox: {path: inbox}
contexts:
  local: {hr: hr, dwh: dwh, stg: inbox}
settings:
  local: {dialect: oracle}
