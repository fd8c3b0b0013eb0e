servers:
  inbox: {path: inbox}
  dm: {url: "jdbc:sqlite:dm.db"}
contexts:
  local: {inbox: inbox, dm: dm}
