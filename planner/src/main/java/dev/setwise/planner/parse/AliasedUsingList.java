package dev.setwise.planner.parse;

import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlNodeList;

/** The columns of {@code USING (...) AS alias}, with that alias. */
public final class AliasedUsingList extends SqlNodeList {
  private final SqlIdentifier alias;

  AliasedUsingList(SqlNodeList columns, SqlIdentifier alias) {
    super(columns, columns.getParserPosition());
    this.alias = alias;
  }

  public SqlIdentifier getAlias() {
    return alias;
  }
}
