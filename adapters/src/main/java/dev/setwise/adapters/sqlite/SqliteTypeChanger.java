package dev.setwise.adapters.sqlite;

import dev.setwise.core.ddl.ColumnType;
import dev.setwise.core.ddl.SqlToken;
import dev.setwise.core.ddl.TableChange;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.Inexact;
import dev.setwise.core.sql.SiteSql;
import dev.setwise.core.sql.SqlExecutor;
import dev.setwise.core.sql.WriteDialect;
import dev.setwise.core.type.Identifiers;
import java.util.List;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Changes the types of a table's columns, for which SQLite has no statement. It edits the stored
 * definition and then updates every row. Recreating the table instead would fire the ON DELETE
 * actions of the foreign keys that reference it, which a transaction cannot turn off.
 */
final class SqliteTypeChanger {
  /** The tokens that end a column's type. */
  private static final Set<String> TYPE_TERMINATORS =
      Set.of(
          ",",
          ")",
          "AS",
          "CHECK",
          "COLLATE",
          "CONSTRAINT",
          "DEFAULT",
          "GENERATED",
          "NOT",
          "NULL",
          "PRIMARY",
          "REFERENCES",
          "UNIQUE");

  private final SqlExecutor session;
  private final TableProfile table;
  private final String quotedName;

  SqliteTypeChanger(SqlExecutor session, TableProfile table) {
    this.session = session;
    this.table = table;
    this.quotedName = SqliteDialect.quoteString(table.name());
  }

  void changeTypes(List<TableChange.ChangeType> changes, Function<ColumnType, String> typeWriter) {
    if (queryText(
            "SELECT CAST(type <> 'table' OR strict AS TEXT) FROM pragma_table_list("
                + quotedName
                + ") WHERE schema = 'main'")
        .equals("1")) {
      throw new Inexact("changing a column type of a STRICT or virtual table");
    }
    String definition =
        queryText(
            "SELECT sql FROM main.sqlite_schema WHERE type = 'table' AND name = " + quotedName);
    StringJoiner assignments = new StringJoiner(", ");
    for (TableChange.ChangeType change : changes) {
      String column = change.column().name();
      // The rowid is not stored in the record, so its column must keep the type INTEGER.
      if (table.indexes().stream()
          .noneMatch(index -> index.name().equals("rowid") && index.columns().contains(column))) {
        definition = replaceType(definition, column, typeWriter.apply(change.type()));
        assignments.add(Identifiers.quoteName(column) + " = " + change.valueSql());
      } else if (!change.isPlainCast() || !change.type().dataType().kind().isInteger()) {
        throw new Inexact("changing the type of an INTEGER PRIMARY KEY");
      }
    }
    if (assignments.length() > 0) {
      rewriteTable(definition, assignments.toString());
    }
  }

  private void rewriteTable(String definition, String assignments) {
    List<List<@Nullable Object>> triggers =
        WriteDialect.queryTextRows(
            session,
            2,
            "SELECT name, sql FROM main.sqlite_schema WHERE type = 'trigger' AND tbl_name = "
                + quotedName
                + " COLLATE NOCASE");
    triggers.forEach(trigger ->
        executeSql("DROP TRIGGER main." + Identifiers.quoteName(String.valueOf(trigger.get(0)))));
    long version =
        Long.parseLong(queryText("SELECT CAST(schema_version AS TEXT) FROM pragma_schema_version"));
    executeSql("PRAGMA writable_schema = ON");
    executeSql(
        "UPDATE main.sqlite_schema SET sql = "
            + SqliteDialect.quoteString(definition)
            + " WHERE type = 'table' AND name = "
            + quotedName);
    executeSql("PRAGMA schema_version = " + (version + 1));
    executeSql("PRAGMA writable_schema = RESET");
    executeSql("UPDATE " + table.reference() + " SET " + assignments);
    executeSql("REINDEX " + table.reference());
    triggers.forEach(trigger -> executeSql(String.valueOf(trigger.get(1))));
  }

  /**
   * Returns the CREATE TABLE statement {@code definition} with {@code type} as the type of {@code
   * column}.
   */
  private static String replaceType(String definition, String column, String type) {
    List<SqlToken> tokens = SqlToken.splitTokens(definition, SqliteDdlDialect.TOKEN);
    int depth = 0;
    int nameIndex = -1;
    for (int i = 0; i < tokens.size(); i++) {
      String keyword = tokens.get(i).getKeyword();
      if (depth == 1 && nameIndex >= 0 && TYPE_TERMINATORS.contains(keyword)) {
        return definition.substring(0, tokens.get(nameIndex).end())
            + " "
            + type
            + definition.substring(tokens.get(i - 1).end());
      } else if (depth == 1
          && nameIndex < 0
          && tokens.get(i - 1).text().matches("[(,]")
          && unquoteName(tokens.get(i).text()).equals(column)) {
        nameIndex = i;
      }
      depth += keyword.equals("(") ? 1 : keyword.equals(")") ? -1 : 0;
    }
    throw new Inexact("changing column " + column + ", whose definition cannot be read");
  }

  private static String unquoteName(String token) {
    String quote = token.substring(0, 1);
    if (!"\"'`[".contains(quote)) {
      return token;
    }
    String content = token.substring(1, token.length() - 1);
    return quote.equals("[") ? content : content.replace(quote + quote, quote);
  }

  private String queryText(String sql) {
    return String.valueOf(WriteDialect.queryTextRows(session, 1, sql).getFirst().getFirst());
  }

  private void executeSql(String sql) {
    session.executeSql(SiteSql.of(sql));
  }
}
