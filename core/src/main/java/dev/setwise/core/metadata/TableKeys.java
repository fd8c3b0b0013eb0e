package dev.setwise.core.metadata;

import java.util.List;

/** A table's indexes, the primary key first, and the columns of its foreign keys. */
public record TableKeys(List<IndexProfile> indexes, List<ForeignKey> foreignKeys) {
  public static final TableKeys NONE = new TableKeys(List.of(), List.of());
}
