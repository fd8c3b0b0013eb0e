package dev.setwise.adapters.mariadb;

import dev.setwise.core.ddl.SqlToken;
import dev.setwise.core.ddl.TableChange;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.Inexact;
import dev.setwise.core.sql.SqlExecutor;
import dev.setwise.core.sql.WriteDialect;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Writes the clauses of one ALTER TABLE so that it has PostgreSQL's effect, from the table's
 * current definition. One statement is atomic, and several would not be.
 */
final class AlterClauseWriter {
  /**
   * Splits what follows a column's name in SHOW CREATE TABLE into type, nullability and the rest.
   */
  private static final Pattern COLUMN_DEFINITION =
      Pattern.compile(
          "(?s)(\\w++(?:\\((?:'[^']*+'|[^')])*+\\))?(?: unsigned| zerofill| /\\*.*?\\*/| CHARACTER SET \\w++| COLLATE \\w++)*+)"
              + "( NOT NULL| NULL)?(?: DEFAULT NULL)?(.*)");

  /** The parts of a column's definition, each but the first with a leading space or empty. */
  private record ColumnSql(String type, String nullability, String attributes) {}

  private final MariaDbDdlDialect ddl;
  private final ServerVariant variant;
  private final TableProfile table;

  /** The columns, keys and constraints of SHOW CREATE TABLE. */
  private final List<String> elements;

  private final Set<String> clauses = new LinkedHashSet<>();

  /** MODIFY replaces a column's whole definition, so the parts that do not change are repeated. */
  private final Map<String, ColumnSql> modifiedColumns = new LinkedHashMap<>();

  AlterClauseWriter(
      MariaDbDdlDialect ddl, ServerVariant variant, SqlExecutor session, TableProfile table) {
    this.ddl = ddl;
    this.variant = variant;
    this.table = table;
    this.elements =
        String.valueOf(
                WriteDialect.queryTextRows(session, 2, "SHOW CREATE TABLE " + table.reference())
                    .getFirst()
                    .get(1))
            .lines()
            .filter(line -> line.startsWith("  "))
            .map(line -> line.strip().replaceFirst(",$", ""))
            .toList();
  }

  Collection<String> writeClauses(List<TableChange> changes) {
    changes.forEach(this::addChange);
    modifiedColumns.forEach((name, sql) ->
        clauses.add(
            "MODIFY " + quoteName(name) + " " + sql.type() + sql.nullability() + sql.attributes()));
    return clauses;
  }

  private void addChange(TableChange change) {
    switch (change) {
      case TableChange.ChangeType(var column, var type, _, _, _) -> {
        ColumnSql sql = getColumnSql(column.name());
        boolean isKey =
            table.indexes().stream().anyMatch(index -> index.columns().contains(column.name()));
        modifiedColumns.put(
            column.name(),
            new ColumnSql(ddl.writeColumnType(type, isKey), sql.nullability(), sql.attributes()));
      }
      case TableChange.SetNotNull(var column, boolean notNull) -> {
        ColumnSql sql = getColumnSql(column.name());
        modifiedColumns.put(
            column.name(),
            new ColumnSql(sql.type(), notNull ? " NOT NULL" : " NULL", sql.attributes()));
      }
      case TableChange.SetDefault(String column, String defaultSql)
          when defaultSql == null && isNullable(column) ->
          // After DROP DEFAULT, MySQL rejects a row that omits even a nullable column.
          clauses.add("ALTER COLUMN " + quoteName(column) + " SET DEFAULT NULL");
      case TableChange.DropConstraint(String name, boolean ifExists, _) ->
          dropConstraint(name, ifExists);
      default -> {
        if (change instanceof TableChange.DropColumn(String column, _)) {
          dropDependentElements(column);
        } else if (change instanceof TableChange.RenameColumn(String column, String newName)
            && variant == ServerVariant.MYSQL) {
          renameInChecks(column, newName);
        }
        clauses.add(ddl.writeChange(table, change));
      }
    }
  }

  private boolean isNullable(String name) {
    return table.columns().stream()
        .anyMatch(column -> column.name().equals(name) && column.nullable());
  }

  private ColumnSql getColumnSql(String column) {
    String prefix = quoteName(column) + " ";
    for (String element : elements) {
      Matcher sql =
          COLUMN_DEFINITION.matcher(
              element.startsWith(prefix) ? element.substring(prefix.length()) : "");
      if (sql.matches()) {
        return modifiedColumns.getOrDefault(
            column, new ColumnSql(sql.group(1), Objects.toString(sql.group(2), ""), sql.group(3)));
      }
    }
    throw new Inexact("changing column " + column + " in the statement that adds it");
  }

  /** Drops a constraint. The server names every primary key PRIMARY. */
  private void dropConstraint(String name, boolean ifExists) {
    boolean isPrimaryKey = name.equals(table.name() + "_pkey");
    List<String> prefixes =
        isPrimaryKey
            ? List.of("PRIMARY KEY ")
            : List.of("CONSTRAINT " + quoteName(name), "UNIQUE KEY " + quoteName(name));
    if (!ifExists
        || elements.stream().anyMatch(element -> prefixes.stream().anyMatch(element::startsWith))) {
      clauses.add(isPrimaryKey ? "DROP PRIMARY KEY" : "DROP CONSTRAINT " + quoteName(name));
    }
  }

  /**
   * Drops the constraints and indexes on {@code column}. The server would fail, or shorten an
   * index.
   */
  private void dropDependentElements(String column) {
    for (String element : elements) {
      List<String> tokens =
          ddl.splitTokens(element).stream()
              .map(SqlToken::text)
              .takeWhile(token -> !token.equals("REFERENCES"))
              .toList();
      int listIndex = tokens.indexOf("(");
      if (element.startsWith("`")
          || listIndex < 0
          || !tokens.subList(listIndex, tokens.size()).contains(quoteName(column))) {
        continue;
      }
      clauses.add(
          switch (tokens.getFirst()) {
            case "PRIMARY" -> "DROP PRIMARY KEY";
            case "CONSTRAINT" ->
                (tokens.get(2).equals("FOREIGN") ? "DROP FOREIGN KEY " : "DROP CONSTRAINT ")
                    + tokens.get(1);
            default -> "DROP INDEX " + tokens.get(listIndex - 1);
          });
    }
  }

  /** Recreates the checks on {@code column}, with which MySQL refuses to rename it. */
  private void renameInChecks(String column, String newName) {
    for (String element : elements) {
      List<SqlToken> tokens = ddl.splitTokens(element);
      if (element.startsWith("CONSTRAINT ") && tokens.get(2).text().equals("CHECK")) {
        StringBuilder check = new StringBuilder(element);
        for (SqlToken token : tokens.subList(2, tokens.size()).reversed()) {
          if (token.text().equals(quoteName(column))) {
            check.replace(token.start(), token.end(), quoteName(newName));
          }
        }
        if (!element.contentEquals(check)) {
          clauses.addAll(List.of("DROP CHECK " + tokens.get(1).text(), "ADD " + check));
        }
      }
    }
  }

  private static String quoteName(String name) {
    return MariaDbSqlFormatter.quoteIdentifier(name);
  }
}
