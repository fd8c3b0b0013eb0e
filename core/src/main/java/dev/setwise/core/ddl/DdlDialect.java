package dev.setwise.core.ddl;

import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.Dialect;
import dev.setwise.core.sql.Inexact;
import dev.setwise.core.sql.SiteSql;
import dev.setwise.core.sql.SqlExecutor;
import dev.setwise.core.sql.WriteDialect;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Generates one engine's DDL, procedure calls and native statements. The defaults are standard SQL.
 * An engine without a subclass supports only native SQL. A method throws {@link Inexact} for a
 * construct that the engine lacks.
 */
public class DdlDialect {
  /** Implemented by the {@link WriteDialect} of an engine for which DDL is translated. */
  public interface Provider {
    DdlDialect getDdlDialect();
  }

  /** Who converts a column's values when its type changes. */
  public enum Conversion {
    /** The server evaluates {@link TableChange.ChangeType#valueSql}, with PostgreSQL's results. */
    BY_EXPRESSION,
    /**
     * The server casts them, after Setwise has verified that PostgreSQL's cast accepts each one.
     */
    BY_CAST,
    /** Setwise computes them, and stores them by row id in a work table. */
    BY_WORK_TABLE
  }

  /**
   * A stored procedure.
   *
   * @param mayCommit whether calling it can end the transaction
   */
  public record Procedure(String name, boolean hasOutputs, boolean mayCommit) {}

  private static final Pattern TOKEN =
      SqlToken.compilePattern("--[^\\n]*+|/\\*.*?\\*/", "'[^']*+'|\"[^\"]*+\"");
  private static final Set<String> CONTROL_KEYWORDS =
      Set.of("COMMIT", "ROLLBACK", "AUTOCOMMIT", "XA");

  /**
   * The keywords of the statements that commit where DDL does, or that can execute one that does.
   */
  private static final Set<String> DDL_KEYWORDS =
      Set.of(
          "ALTER",
          "ANALYZE",
          "CALL",
          "CREATE",
          "DROP",
          "EXECUTE",
          "FLUSH",
          "GRANT",
          "OPTIMIZE",
          "RENAME",
          "REPAIR",
          "REVOKE",
          "TRUNCATE");

  /** The keywords that precede TABLE, TABLES or TRANSACTION in other statements that commit. */
  private static final Set<String> COMMITTING_PREFIXES = Set.of("CHECK", "LOCK", "START", "UNLOCK");

  private static final Set<String> DML_KEYWORDS =
      Set.of(
          "DELETE", "DO", "INSERT", "MERGE", "REPLACE", "SELECT", "SET", "UPDATE", "WITH", "(",
          ";");

  protected final Dialect dialect;

  protected DdlDialect(Dialect dialect) {
    this.dialect = dialect;
  }

  public static DdlDialect of(Dialect dialect) {
    return dialect.writes() instanceof Provider provider
        ? provider.getDdlDialect()
        : new DdlDialect(dialect);
  }

  public final Dialect getDialect() {
    return dialect;
  }

  /** Returns whether statements other than native SQL are supported. */
  public final boolean translatesDdl() {
    return dialect.writes() instanceof Provider;
  }

  /** Returns the type that the site reports for a column of {@code type}. */
  public DataType getStoredType(ColumnType type) {
    TypeKind kind = type.dataType().kind();
    return kind == TypeKind.OTHER || kind == TypeKind.INTERVAL ? DataType.TEXT : type.dataType();
  }

  /** Writes {@code type}. {@code isKey} tells whether a key or a foreign key has the column. */
  protected String writeColumnType(ColumnType type, boolean isKey) {
    return dialect.getTypeName(type.dataType());
  }

  /** Returns whether a column can have a type that Setwise does not know. */
  public boolean hasUserTypes() {
    return false;
  }

  /** Writes a constant of a stored expression, or a procedure's argument. */
  public String writeLiteral(DataType type, @Nullable Object value) {
    return dialect.writeLiteral(type, value);
  }

  /**
   * Writes the current time in a stored expression, as a TIMESTAMPTZ, or as a TIMESTAMP or DATE at
   * {@code offsetSeconds} from UTC. Returns null if a cast of the TIMESTAMPTZ must be used.
   */
  public @Nullable String writeClock(TypeKind kind, int offsetSeconds, boolean wholeSeconds) {
    return kind == TypeKind.TIMESTAMPTZ && !wholeSeconds ? "CURRENT_TIMESTAMP" : null;
  }

  /**
   * Writes a stored expression that generates a UUID, or returns null to use the dialect's call.
   */
  public @Nullable String writeUuidGenerator() {
    return null;
  }

  /**
   * Returns whether the SQL that the dialect writes for a query is valid in a stored expression.
   */
  public boolean isStorable(String sql) {
    return true;
  }

  public List<String> writeCreateTable(
      String schema,
      String name,
      List<ColumnDefinition> columns,
      List<ConstraintDefinition> constraints) {
    return List.of(
        "CREATE TABLE "
            + writeReference(schema, name)
            + " ("
            + String.join(", ", writeTableElements(columns, constraints))
            + ")");
  }

  /** Writes the definitions of {@code columns}, followed by those of {@code constraints}. */
  protected List<String> writeTableElements(
      List<ColumnDefinition> columns, List<ConstraintDefinition> constraints) {
    List<String> elements = new ArrayList<>();
    Set<String> keyColumns = new HashSet<>();
    constraints.forEach(constraint -> keyColumns.addAll(constraint.columns()));
    columns.forEach(
        column -> elements.add(writeColumn(column, keyColumns.contains(column.name()))));
    constraints.forEach(constraint -> elements.add(writeConstraint(constraint)));
    return elements;
  }

  protected String writeColumn(ColumnDefinition column, boolean isKey) {
    String definition = quoteName(column.name()) + " " + writeColumnType(column.type(), isKey);
    if (column.generationSql() != null) {
      return definition
          + " GENERATED ALWAYS AS ("
          + column.generationSql()
          + ") STORED"
          + (column.notNull() ? " NOT NULL" : "");
    }
    return definition
        + (column.notNull() ? " NOT NULL" : " NULL")
        + (column.defaultSql() == null ? "" : " DEFAULT (" + column.defaultSql() + ")");
  }

  protected String writeConstraint(ConstraintDefinition constraint) {
    return writeConstraintName(constraint)
        + switch (constraint.kind()) {
          case PRIMARY_KEY -> "PRIMARY KEY " + writeNames(constraint.columns());
          case UNIQUE -> "UNIQUE " + writeNames(constraint.columns());
          case CHECK -> "CHECK (" + constraint.conditionSql() + ")";
          case FOREIGN_KEY ->
              "FOREIGN KEY "
                  + writeNames(constraint.columns())
                  + " "
                  + writeParent(Objects.requireNonNull(constraint.reference()));
        };
  }

  protected final String writeConstraintName(ConstraintDefinition constraint) {
    return constraint.name() == null ? "" : "CONSTRAINT " + quoteName(constraint.name()) + " ";
  }

  protected String writeParent(ConstraintDefinition.Reference parent) {
    return "REFERENCES "
        + writeReference(parent.schema(), parent.table())
        + " "
        + writeNames(parent.columns())
        + parent.actions();
  }

  public Conversion getConversion() {
    return Conversion.BY_EXPRESSION;
  }

  /** Throws {@link Inexact} if {@link #alterTable} does not support {@code change}. */
  public void requireSupported(TableProfile table, TableChange change) {
    writeChange(table, change);
  }

  /** Applies {@code changes} to {@code table}. Where DDL commits, it applies all or none. */
  public void alterTable(SqlExecutor session, TableProfile table, List<TableChange> changes) {
    executeAlter(
        session, table, changes.stream().map(change -> writeChange(table, change)).toList());
  }

  protected static void executeAlter(
      SqlExecutor session, TableProfile table, Collection<String> clauses) {
    session.executeSql(
        SiteSql.of("ALTER TABLE " + table.reference() + " " + String.join(", ", clauses)));
  }

  /** Writes the clauses of ALTER TABLE for {@code change}. */
  protected String writeChange(TableProfile table, TableChange change) {
    return switch (change) {
      case TableChange.AddColumn(var column, var constraints) ->
          "ADD COLUMN " + String.join(", ADD ", writeTableElements(List.of(column), constraints));
      case TableChange.DropColumn(String column, boolean cascade) ->
          "DROP COLUMN " + quoteName(column) + writeCascade(cascade);
      case TableChange.RenameColumn(String column, String newName) ->
          "RENAME COLUMN " + quoteName(column) + " TO " + quoteName(newName);
      case TableChange.ChangeType(var column, var type, _, _, String valueSql) ->
          "ALTER COLUMN "
              + quoteName(column.name())
              + " TYPE "
              + writeColumnType(type, false)
              + (valueSql == null
                  ? ""
                  : " USING "
                      + (type.isBuiltIn()
                          ? valueSql
                          : "CAST(" + valueSql + " AS " + writeColumnType(type, false) + ")"));
      case TableChange.SetNotNull(var column, boolean notNull) ->
          "ALTER COLUMN " + quoteName(column.name()) + (notNull ? " SET" : " DROP") + " NOT NULL";
      case TableChange.SetDefault(String column, String defaultSql) ->
          "ALTER COLUMN "
              + quoteName(column)
              + (defaultSql == null ? " DROP DEFAULT" : " SET DEFAULT (" + defaultSql + ")");
      case TableChange.AddConstraint(var constraint) -> "ADD " + writeConstraint(constraint);
      case TableChange.DropConstraint(String name, boolean ifExists, boolean cascade) ->
          "DROP CONSTRAINT "
              + (ifExists ? "IF EXISTS " : "")
              + quoteName(name)
              + writeCascade(cascade);
      case TableChange.RenameTable(String newName) -> "RENAME TO " + quoteName(newName);
    };
  }

  /**
   * Returns whether DROP fails for an object that another depends on, and accepts CASCADE. If not,
   * the caller must check the foreign keys that reference a table before dropping it.
   */
  public boolean tracksDependencies() {
    return false;
  }

  protected final String writeCascade(boolean cascade) {
    return cascade && tracksDependencies() ? " CASCADE" : "";
  }

  /**
   * Writes the statements that drop the tables {@code references}, which may reference each other.
   */
  public List<String> writeDropTables(List<String> references, boolean cascade) {
    return references.reversed().stream().map(reference -> "DROP TABLE " + reference).toList();
  }

  public String writeCreateIndex(TableProfile table, IndexDefinition index) {
    return writeCreateIndex(quoteName(index.name()), table.reference(), index);
  }

  protected final String writeCreateIndex(
      String indexReference, String tableReference, IndexDefinition index) {
    StringJoiner keys = new StringJoiner(", ", " (", ")");
    index.keys().forEach(key -> keys.add(writeIndexKey(index, key)));
    return (index.unique() ? "CREATE UNIQUE INDEX " : "CREATE INDEX ")
        + indexReference
        + " ON "
        + tableReference
        + keys
        + (index.predicateSql() == null ? "" : " WHERE " + index.predicateSql());
  }

  protected String writeIndexKey(IndexDefinition index, IndexDefinition.Key key) {
    return key.sql() + (key.descending() ? " DESC" : "");
  }

  /** Returns whether an index name is unique only within its table, instead of its schema. */
  public boolean scopesIndexesByTable() {
    return false;
  }

  /** Returns the names of the tables of {@code schema} that have an index {@code index}. */
  public List<String> findIndexedTables(SqlExecutor session, String schema, String index) {
    return List.of();
  }

  public String writeDropIndex(String schema, String table, String index, boolean cascade) {
    return "DROP INDEX " + writeReference(schema, index) + writeCascade(cascade);
  }

  public String writeCreateSchema(String schema) {
    return "CREATE SCHEMA " + quoteName(schema);
  }

  /**
   * Writes native SQL that advances the sequence of {@code column} to its highest value. Returns
   * null if inserting a value does that.
   */
  public @Nullable String writeSequenceUpdate(String table, String column) {
    return null;
  }

  public String writeAnalyze(TableProfile table) {
    return "ANALYZE " + table.reference();
  }

  /** Returns the procedures of {@code schema} whose names equal {@code name}, ignoring case. */
  public List<Procedure> findProcedures(SqlExecutor session, String schema, String name) {
    throw new Inexact("stored procedures");
  }

  /** Returns the engine's SQL for sequences, or null if it has none. */
  public @Nullable SequenceDialect getSequenceDialect() {
    return null;
  }

  /** Writes a procedure's argument. {@code parameterName} is null for a positional one. */
  public String writeArgument(
      @Nullable String parameterName, DataType type, @Nullable Object value) {
    if (parameterName != null) {
      throw new Inexact("named arguments");
    }
    return writeLiteral(type, value);
  }

  /**
   * Writes the statements that execute the user's {@code sql}, with {@code schema} as the default.
   */
  public List<String> writeNativeSql(String schema, String sql) {
    return List.of(sql);
  }

  /** Returns whether the user's {@code sql} may end the transaction. False is certain. */
  public boolean mayCommit(String sql) {
    List<SqlToken> tokens = splitTokens(sql);
    for (int i = 0; i < tokens.size() && dialect.writes().commitsOnDdl(); i++) {
      if ((i == 0 || getKeyword(tokens, i - 1).equals(";"))
          && !DML_KEYWORDS.contains(getKeyword(tokens, i))
          && !getKeyword(tokens, i + 1).equals("TEMPORARY")) {
        return true;
      }
    }
    return hasCommittingKeyword(tokens);
  }

  /**
   * Returns whether {@code tokens}, which may be a procedure's body, have a keyword that can
   * commit.
   */
  protected final boolean hasCommittingKeyword(List<SqlToken> tokens) {
    for (int i = 0; i < tokens.size(); i++) {
      String keyword = getKeyword(tokens, i);
      String next = getKeyword(tokens, i + 1);
      boolean isDdl =
          (DDL_KEYWORDS.contains(keyword)
                  && !next.equals("TEMPORARY")
                  && !(keyword.equals("TRUNCATE") && next.equals("(")))
              || (COMMITTING_PREFIXES.contains(keyword) && next.matches("TABLES?|TRANSACTION"))
              || (keyword.equals("SET") && next.matches("PASSWORD|DEFAULT"));
      if (CONTROL_KEYWORDS.contains(keyword) || (isDdl && dialect.writes().commitsOnDdl())) {
        return true;
      }
    }
    return false;
  }

  protected List<SqlToken> splitTokens(String sql) {
    return SqlToken.splitTokens(sql, TOKEN);
  }

  /** Returns the token at {@code index} in upper case, or an empty string if there is none. */
  protected static String getKeyword(List<SqlToken> tokens, int index) {
    return index >= 0 && index < tokens.size() ? tokens.get(index).getKeyword() : "";
  }

  protected String quoteName(String name) {
    return dialect.quoteIdentifier(name);
  }

  public final String writeReference(String schema, String name) {
    return quoteName(schema) + "." + quoteName(name);
  }

  protected final String writeNames(List<String> names) {
    return names.stream().map(this::quoteName).collect(Collectors.joining(", ", "(", ")"));
  }

  protected final String writeText(String value) {
    return dialect.writeLiteral(DataType.TEXT, value);
  }

  /** Returns the rows of a catalog query whose columns are all text. NULL is an empty string. */
  protected static List<List<String>> queryTextRows(
      SqlExecutor session, int columnCount, String sql) {
    return WriteDialect.queryTextRows(session, columnCount, sql).stream()
        .map(row -> row.stream().map(value -> Objects.toString(value, "")).toList())
        .toList();
  }

  protected static List<String> queryTexts(SqlExecutor session, String sql) {
    return queryTextRows(session, 1, sql).stream().map(List::getFirst).toList();
  }
}
