package dev.setwise.core.sql;

import dev.setwise.core.algebra.Column;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.function.IntFunction;

/** A SELECT under construction. Operators are merged into it as long as the clause order allows. */
final class SelectBuilder {
  String from;
  final List<String> where = new ArrayList<>();
  Map<Column, SqlFragment> fragments = new LinkedHashMap<>();

  /** The columns whose SQL is a plain reference to a column of the FROM clause. */
  final Set<Column> plainColumns = new HashSet<>();

  /** The number of joined tables after the site has flattened the subqueries. */
  int tableCount = 1;

  String groupBy = "";
  String orderBy = "";
  String limit = "";
  boolean joined;
  boolean aggregated;
  boolean windowed;

  /** Whether a condition is a subquery. */
  boolean hasSubqueryPredicate;

  /** Whether the first table is a recursive reference, which no derived table may enclose. */
  boolean mustStayFlat;

  /**
   * Whether an output expression is fallible or volatile, so that the number and order of its
   * evaluations matter.
   */
  boolean fallibleOrVolatile;

  SelectBuilder(String from) {
    this.from = from;
  }

  void addPlainColumn(Column column, SqlFragment term) {
    fragments.put(column, term);
    plainColumns.add(column);
  }

  SqlFragment getFragment(Column column) {
    return Objects.requireNonNull(fragments.get(column), column::getName);
  }

  /**
   * Returns whether there are only FROM and WHERE clauses, so that more tables and conditions can
   * be added.
   */
  boolean isOpen() {
    return !from.isEmpty() && !aggregated && !windowed && !fallibleOrVolatile && limit.isEmpty();
  }

  boolean isBareTable() {
    return isOpen() && !joined && where.isEmpty();
  }

  boolean hasOnlyPlainColumns() {
    return plainColumns.containsAll(fragments.keySet());
  }

  String toSql(String items, Dialect dialect) {
    return "SELECT "
        + (items.isEmpty() ? "1 AS c0" : items)
        + (from.isEmpty() ? dialect.getDummyFromClause() : " FROM " + from)
        + (where.isEmpty() ? "" : " WHERE " + String.join(" AND ", where))
        + groupBy
        + orderBy
        + limit;
  }

  /** Returns the SQL, with {@code columns} aliased as c0, c1 and so on. */
  String toSql(List<Column> columns, Function<SqlFragment, String> columnWriter, Dialect dialect) {
    return toSql(columns, columnWriter, i -> "c" + i, dialect);
  }

  String toSql(
      List<Column> columns,
      Function<SqlFragment, String> columnWriter,
      IntFunction<String> alias,
      Dialect dialect) {
    StringJoiner items = new StringJoiner(", ");
    for (int i = 0; i < columns.size(); i++) {
      items.add(columnWriter.apply(getFragment(columns.get(i))) + " AS " + alias.apply(i));
    }
    return toSql(items.toString(), dialect);
  }
}
