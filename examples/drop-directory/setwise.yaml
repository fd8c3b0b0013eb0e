servers:
  drop: {path: incoming}
  dm: {url: "jdbc:sqlite:dm.db"}
contexts:
  local: {inbox: drop, archive: drop.archive, quarantine: drop.quarantine, dm: dm}
