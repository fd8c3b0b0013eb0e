servers:
  inbox: {path: inbox}
  outbox: {path: outbox}
contexts:
  local: {inbox: inbox, outbox: outbox}
