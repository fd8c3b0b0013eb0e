package dev.setwise.adapters.sqlite;

import dev.setwise.core.ddl.ColumnDefinition;
import dev.setwise.core.ddl.ColumnType;
import dev.setwise.core.ddl.ConstraintDefinition;
import dev.setwise.core.ddl.DdlDialect;
import dev.setwise.core.ddl.IndexDefinition;
import dev.setwise.core.ddl.SqlToken;
import dev.setwise.core.ddl.TableChange;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.Dialect;
import dev.setwise.core.sql.Inexact;
import dev.setwise.core.sql.SiteSql;
import dev.setwise.core.sql.SqlExecutor;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Generates DDL and native statements for SQLite. */
final class SqliteDdlDialect extends DdlDialect {
  static final Pattern TOKEN =
      SqlToken.compilePattern(
          "--[^\\n]*+|/\\*.*?(?:\\*/|\\z)",
          "(?:'[^']*+')++|(?:\"[^\"]*+\")++|(?:`[^`]*+`)++|\\[[^\\]]*+\\]");

  private static final Set<String> TRANSACTION_KEYWORDS =
      Set.of("BEGIN", "COMMIT", "END", "ROLLBACK");

  private final SqliteWriteDialect writeDialect;

  SqliteDdlDialect(Dialect dialect, SqliteWriteDialect writeDialect) {
    super(dialect);
    this.writeDialect = writeDialect;
  }

  @Override
  public DataType getStoredType(ColumnType type) {
    return Objects.requireNonNullElse(
        SqliteCatalog.mapDeclaredType(writeColumnType(type, false)), DataType.TEXT);
  }

  /** Never writes INTEGER, which would make a primary key generate its missing values. */
  @Override
  protected String writeColumnType(ColumnType type, boolean isKey) {
    if (type.dataType().isVarchar()) {
      return "VARCHAR" + type.formatModifiers();
    }
    return type.name().matches("jsonb?") && !type.isArray()
        ? "JSON"
        : writeDialect.getColumnType(type.dataType(), false);
  }

  /** Writes a number as a plain constant, which ADD COLUMN requires of a default. */
  @Override
  public String writeLiteral(DataType type, @Nullable Object value) {
    String literal = super.writeLiteral(type, value);
    return value instanceof Number number && Double.isFinite(number.doubleValue())
        ? "(" + (value instanceof BigDecimal decimal ? decimal.toPlainString() : value) + ")"
        : literal;
  }

  @Override
  public String writeClock(TypeKind kind, int offsetSeconds, boolean wholeSeconds) {
    String format = "%Y-%m-%d %H:%M:" + (wholeSeconds ? "%S" : "%f");
    return switch (kind) {
      case TIMESTAMP -> "strftime('" + format + "', 'now', '" + offsetSeconds + " seconds')";
      case DATE -> "date('now', '" + offsetSeconds + " seconds')";
      default -> "strftime('" + format + "+00:00', 'now')";
    };
  }

  /** Writes a random UUID of version 4. */
  @Override
  public String writeUuidGenerator() {
    return "printf('%08x-%04x-4%03x-%04x-%012x', random() & 0xffffffff, random() & 0xffff, random() & 0xfff,"
        + " random() & 0x3fff | 0x8000, random() & 0xffffffffffff)";
  }

  /** Rejects the functions that only Setwise's connections have. */
  @Override
  public boolean isStorable(String sql) {
    return splitTokens(sql).stream().noneMatch(token -> token.text().startsWith("setwise_"));
  }

  /**
   * Writes an identity column as the rowid, and a column's own constraints within its definition.
   */
  @Override
  protected List<String> writeTableElements(
      List<ColumnDefinition> columns, List<ConstraintDefinition> constraints) {
    List<ConstraintDefinition> remainingConstraints = new ArrayList<>(constraints);
    List<String> elements = new ArrayList<>();
    for (ColumnDefinition column : columns) {
      StringJoiner definition = new StringJoiner(" ");
      if (!column.isIdentity()) {
        definition.add(writeColumn(column, false));
      } else if (remainingConstraints.removeIf(
          key ->
              key.kind() == ConstraintDefinition.Kind.PRIMARY_KEY
                  && key.columns().equals(List.of(column.name())))) {
        definition.add(quoteName(column.name()) + " INTEGER PRIMARY KEY AUTOINCREMENT");
      } else {
        throw new Inexact("a serial or identity column that is not the whole primary key");
      }
      for (ConstraintDefinition constraint : constraints) {
        if (column.name().equals(constraint.declaringColumn()) && !constraint.isUniqueKey()) {
          remainingConstraints.remove(constraint);
          definition.add(
              constraint.reference() == null
                  ? writeConstraint(constraint)
                  : writeConstraintName(constraint) + writeParent(constraint.reference()));
        }
      }
      elements.add(definition.toString());
    }
    remainingConstraints.forEach(constraint -> elements.add(writeConstraint(constraint)));
    return elements;
  }

  @Override
  protected String writeParent(ConstraintDefinition.Reference parent) {
    return "REFERENCES "
        + quoteName(parent.table())
        + " "
        + writeNames(parent.columns())
        + parent.actions();
  }

  @Override
  public Conversion getConversion() {
    return Conversion.BY_WORK_TABLE;
  }

  @Override
  public void requireSupported(TableProfile table, TableChange change) {
    String construct =
        switch (change) {
          case TableChange.AddColumn(var column, var constraints)
              when column.isIdentity()
                  || constraints.stream()
                      .anyMatch(key -> key.kind() == ConstraintDefinition.Kind.PRIMARY_KEY) ->
              "adding a primary key or an identity column";
          case TableChange.AddConstraint(var constraint)
              when constraint.kind() != ConstraintDefinition.Kind.UNIQUE ->
              "adding a constraint other than UNIQUE";
          case TableChange.DropConstraint _ -> "DROP CONSTRAINT";
          case TableChange.SetNotNull _ -> "SET NOT NULL and DROP NOT NULL";
          case TableChange.SetDefault _ -> "SET DEFAULT and DROP DEFAULT";
          default -> null;
        };
    if (construct != null) {
      throw new Inexact(construct);
    }
  }

  @Override
  public void alterTable(SqlExecutor session, TableProfile table, List<TableChange> changes) {
    List<TableChange.ChangeType> typeChanges =
        changes.stream()
            .filter(TableChange.ChangeType.class::isInstance)
            .map(TableChange.ChangeType.class::cast)
            .toList();
    if (!typeChanges.isEmpty()) {
      new SqliteTypeChanger(session, table)
          .changeTypes(typeChanges, type -> writeColumnType(type, false));
    }
    for (TableChange change : changes) {
      switch (change) {
        case TableChange.ChangeType _ -> {}
        case TableChange.AddConstraint(var key) -> createUniqueIndex(session, table, key);
        case TableChange.AddColumn(var column, var constraints) -> {
          executeAlter(
              session,
              table,
              List.of("ADD COLUMN " + writeTableElements(List.of(column), constraints).getFirst()));
          constraints.stream()
              .filter(ConstraintDefinition::isUniqueKey)
              .forEach(key -> createUniqueIndex(session, table, key));
        }
        default -> {
          if (change instanceof TableChange.DropColumn(String column, _)) {
            dropColumnIndexes(session, table, column);
          }
          executeAlter(session, table, List.of(writeChange(table, change)));
        }
      }
    }
  }

  private void createUniqueIndex(
      SqlExecutor session, TableProfile table, ConstraintDefinition key) {
    String name =
        Objects.requireNonNullElse(
            key.name(), table.name() + "_" + String.join("_", key.columns()) + "_key");
    session.executeSql(
        SiteSql.of(
            "CREATE UNIQUE INDEX "
                + writeReference(table.schema(), name)
                + " ON "
                + quoteName(table.name())
                + writeNames(key.columns())));
  }

  /** Drops the indexes on {@code column}, as PostgreSQL does with a dropped column. */
  private void dropColumnIndexes(SqlExecutor session, TableProfile table, String column) {
    String indexSql =
        "SELECT l.name FROM pragma_index_list(%s) l, pragma_index_info(l.name) i WHERE l.origin = 'c' AND i.name = %s";
    for (String index :
        queryTexts(session, indexSql.formatted(writeText(table.name()), writeText(column)))) {
      session.executeSql(SiteSql.of(writeDropIndex(table.schema(), table.name(), index, false)));
    }
  }

  /**
   * Defers foreign keys, because DROP TABLE deletes the rows, and the tables may reference each
   * other.
   */
  @Override
  public List<String> writeDropTables(List<String> references, boolean cascade) {
    List<String> statements = new ArrayList<>(super.writeDropTables(references, cascade));
    if (references.size() > 1) {
      statements.addFirst("PRAGMA defer_foreign_keys = ON");
    }
    return statements;
  }

  @Override
  public String writeCreateIndex(TableProfile table, IndexDefinition index) {
    return writeCreateIndex(
        writeReference(table.schema(), index.name()), quoteName(table.name()), index);
  }

  @Override
  public List<String> findIndexedTables(SqlExecutor session, String schema, String index) {
    return queryTexts(
        session,
        "SELECT tbl_name FROM main.sqlite_schema WHERE type = 'index' AND name = "
            + writeText(index)
            + " COLLATE NOCASE");
  }

  /** Splits {@code sql} into statements, because the driver prepares only the first of a text. */
  @Override
  public List<String> writeNativeSql(String schema, String sql) {
    List<SqlToken> tokens = splitTokens(sql);
    List<String> statements = new ArrayList<>();
    int startIndex = 0;
    for (int i = 0; i <= tokens.size(); i++) {
      // A trigger's body has semicolons, and ends with "; END".
      boolean isTrigger =
          getKeyword(tokens, startIndex).equals("CREATE")
              && getKeyword(
                      tokens,
                      startIndex + (getKeyword(tokens, startIndex + 1).startsWith("TEMP") ? 2 : 1))
                  .equals("TRIGGER");
      boolean isComplete =
          !isTrigger
              || (getKeyword(tokens, i - 1).equals("END") && getKeyword(tokens, i - 2).equals(";"));
      if (i == tokens.size() || (getKeyword(tokens, i).equals(";") && isComplete)) {
        if (TRANSACTION_KEYWORDS.contains(getKeyword(tokens, startIndex))) {
          throw new Inexact(
              getKeyword(tokens, startIndex)
                  + " in native SQL, which runs within the mapping's transaction");
        } else if (i > startIndex) {
          statements.add(sql.substring(tokens.get(startIndex).start(), tokens.get(i - 1).end()));
        }
        startIndex = i + 1;
      }
    }
    return statements;
  }

  @Override
  public boolean mayCommit(String sql) {
    return false;
  }

  @Override
  protected List<SqlToken> splitTokens(String sql) {
    return SqlToken.splitTokens(sql, TOKEN);
  }
}
