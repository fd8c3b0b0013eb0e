package dev.setwise.adapters.sqlite;

import dev.setwise.adapters.jdbc.JdbcStatements;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.Identifiers;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/**
 * Makes a constraint violation in one INSERT or UPDATE an error, although the table may declare
 * {@code ON CONFLICT IGNORE} or {@code REPLACE}, which discard rows.
 *
 * <p>{@code OR ABORT} does that, but also overrides the conflict clause of every statement in a
 * trigger. So for a table with triggers, a temporary trigger checks the constraints instead.
 */
final class ConflictPolicy implements AutoCloseable {
  private static final String IDENTIFIER = "(?:\"[^\"]*+\")++";
  private static final Pattern STATEMENT_HEAD =
      Pattern.compile(
          "(INSERT|UPDATE)(?: INTO)? \"main\"\\.(%1$s)( \\((?:%1$s(?:, )?)++\\))?"
              .formatted(IDENTIFIER));

  /**
   * Matches a conflict clause that discards rows. A comment may occur between the keywords. A false
   * positive costs only the time of the check.
   */
  private static final Pattern DISCARDING_CLAUSE =
      Pattern.compile("(?is)\\bCONFLICT\\b.*\\b(IGNORE|REPLACE)\\b");

  private static final String TRIGGER_NAME = "setwise_conflict_check";

  /** The columns of each unique constraint that can have a conflict clause, the rowid included. */
  private static final String UNIQUE_KEYS_SQL =
      """
      SELECT l.name, i.name, i.coll
      FROM pragma_index_list(%1$s, 'main') l, pragma_index_xinfo(l.name, 'main') i
      WHERE l.origin <> 'c' AND i.key
      UNION ALL SELECT '', name, 'BINARY' FROM pragma_table_info(%1$s, 'main')
      WHERE pk AND NOT EXISTS (SELECT 1 FROM pragma_index_list(%1$s, 'main') WHERE origin = 'pk')\
      """;

  private static final String ROWID_KEY = "";

  private record KeyColumn(String name, String collation) {
    /** Compares the column in two rows, under the constraint's collation. */
    String compareRows(String left, String operator, String right) {
      return "%s.%s COLLATE %s %s %s.%2$s"
          .formatted(
              left, Identifiers.quoteName(name), Identifiers.quoteName(collation), operator, right);
    }
  }

  private final Connection connection;
  private boolean triggerCreated;

  ConflictPolicy(Connection connection) {
    this.connection = connection;
  }

  /**
   * Returns the text to execute for {@code sql}, which is valid until this policy is closed.
   *
   * @param resolution {@code ABORT} or {@code FAIL}
   */
  String rewriteStatement(String sql, String resolution) throws SQLException {
    Matcher head = STATEMENT_HEAD.matcher(sql);
    if (!head.lookingAt()) {
      return sql;
    }
    String statementType = head.group(1);
    String table = sql.substring(head.start(2) + 1, head.end(2) - 1).replace("\"\"", "\"");
    String definitionSql =
        "SELECT sql FROM main.sqlite_schema WHERE tbl_name = %s COLLATE NOCASE AND type = "
            .formatted(SqliteDialect.quoteString(table));
    if (JdbcStatements.queryString(connection, definitionSql + "'trigger'") == null) {
      return statementType + " OR " + resolution + sql.substring(statementType.length());
    }
    String definition = JdbcStatements.queryString(connection, definitionSql + "'table'");
    if (definition != null && DISCARDING_CLAUSE.matcher(definition).find()) {
      createTrigger(statementType, table, head.group(3) == null ? "" : head.group(3));
    }
    return sql;
  }

  private void createTrigger(String statementType, String table, String columnList)
      throws SQLException {
    boolean isUpdate = statementType.equals("UPDATE");
    String reference = "main." + Identifiers.quoteName(table);
    StringBuilder body = new StringBuilder("SELECT NULL;");
    String notNullColumnsSql =
        "SELECT name FROM pragma_table_xinfo(%s, 'main') WHERE \"notnull\""
            .formatted(SqliteDialect.quoteString(table));
    for (String column : JdbcStatements.queryStrings(connection, notNullColumnsSql)) {
      body.append(
          " SELECT %s WHERE NEW.%s IS NULL;"
              .formatted(
                  SqliteWriteDialect.buildRaiseExpression(
                      SqlState.NOT_NULL_VIOLATION,
                      "NOT NULL constraint failed: " + table + "." + column),
                  Identifiers.quoteName(column)));
    }
    for (Map.Entry<String, List<KeyColumn>> entry : readKeys(table).entrySet()) {
      List<KeyColumn> key = entry.getValue();
      // A rowid that is yet to be generated is -1 here, which may be the key of a stored row.
      if (!isUpdate
          && entry.getKey().equals(ROWID_KEY)
          && !columnList.contains(Identifiers.quoteName(key.getFirst().name()))) {
        continue;
      }
      String names =
          key.stream().map(column -> table + "." + column.name()).collect(Collectors.joining(", "));
      body.append(
          " SELECT %s WHERE %s EXISTS (SELECT 1 FROM %s t WHERE %s);"
              .formatted(
                  SqliteWriteDialect.buildRaiseExpression(
                      SqlState.UNIQUE_VIOLATION, "UNIQUE constraint failed: " + names),
                  isUpdate ? "NOT (" + compareKeys(key, "OLD", "IS") + ") AND" : "",
                  reference,
                  compareKeys(key, "t", "=")));
    }
    JdbcStatements.executeSql(
        connection,
        "CREATE TEMP TRIGGER %s BEFORE %s ON %s BEGIN %s END"
            .formatted(TRIGGER_NAME, statementType, reference, body));
    triggerCreated = true;
  }

  private static String compareKeys(List<KeyColumn> key, String row, String operator) {
    return key.stream()
        .map(column -> column.compareRows(row, operator, "NEW"))
        .collect(Collectors.joining(" AND "));
  }

  private Map<String, List<KeyColumn>> readKeys(String table) throws SQLException {
    Map<String, List<KeyColumn>> keys = new LinkedHashMap<>();
    try (Statement statement = JdbcStatements.createStatement(connection);
        ResultSet rows =
            statement.executeQuery(UNIQUE_KEYS_SQL.formatted(SqliteDialect.quoteString(table)))) {
      while (rows.next()) {
        keys.computeIfAbsent(rows.getString(1), _ -> new ArrayList<>())
            .add(new KeyColumn(rows.getString(2), rows.getString(3)));
      }
    }
    return keys;
  }

  @Override
  public void close() throws SQLException {
    if (triggerCreated) {
      JdbcStatements.executeSql(connection, "DROP TRIGGER IF EXISTS temp." + TRIGGER_NAME);
    }
  }
}
