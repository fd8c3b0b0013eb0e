package dev.setwise.core.sql;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.type.DataType;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Generates one engine's DML and DDL statements. The defaults are PostgreSQL's syntax. */
public abstract class WriteDialect {
  /** How the triggers of a table fire during a statement that writes several rows. */
  public enum TriggerTiming {
    NO_TRIGGERS,
    /** Each trigger fires for one row, before the next row is written. */
    PER_ROW,
    /** A trigger may fire once per statement or at its end, or the triggers are unknown. */
    OTHER
  }

  protected static final String TARGET = "t0";
  public static final String SOURCE = "setwise_source";

  protected final Dialect dialect;

  protected WriteDialect(Dialect dialect) {
    this.dialect = dialect;
  }

  /**
   * Reads the write metadata of {@code table}, and rejects a table whose changes could not be
   * rolled back.
   */
  public abstract TableWriteMetadata inspectTable(SqlExecutor session, TableProfile table);

  /** Reads the timing of the triggers of {@code table}. That of a view is {@code OTHER}. */
  public TriggerTiming readTriggerTiming(SqlExecutor session, TableProfile table) {
    return TriggerTiming.OTHER;
  }

  /** Returns whether every UPDATE sets {@code column}, as MariaDB's ON UPDATE attribute does. */
  public boolean changesOnUpdate(SqlExecutor session, TableProfile table, ColumnProfile column) {
    return false;
  }

  /** Returns whether SAVEPOINT, ROLLBACK TO SAVEPOINT and RELEASE SAVEPOINT are supported. */
  public boolean supportsSavepoints() {
    return false;
  }

  /** Returns whether any error, even that of a query, aborts the transaction. */
  public boolean abortsOnError() {
    return false;
  }

  /** Returns whether an INSERT of {@code columns} can have a RETURNING clause. */
  public boolean supportsInsertReturning(List<ColumnProfile> columns) {
    return false;
  }

  /** Returns whether UPDATE and DELETE can return columns of both their target and their source. */
  public boolean supportsUpdateReturning() {
    return false;
  }

  public final String writeReturning(List<SqlFragment> values) {
    return "RETURNING "
        + (values.isEmpty() ? "1" : SqlFragment.joinWithCommas(values, dialect::writeOutputColumn));
  }

  /**
   * Returns whether INSERT has PostgreSQL's ON CONFLICT clause, and {@link #readChangeCounts} is
   * implemented.
   */
  public boolean supportsOnConflict() {
    return false;
  }

  /**
   * Returns the clause with which an INSERT tests the CHECK constraints of rows that conflict on a
   * unique key, and changes nothing. Returns null if the table has no such constraint, or the site
   * no such clause.
   */
  public @Nullable String findConstraintCheckClause(SqlExecutor session, TableProfile table) {
    return null;
  }

  /**
   * Returns the columns of the unique constraint {@code name}, for an engine whose indexes do not
   * have the names of their constraints. Empty if there is no such constraint.
   */
  public List<String> readConstraintColumns(SqlExecutor session, TableProfile table, String name) {
    return List.of();
  }

  /** Returns whether CREATE TABLE implicitly commits the current transaction. */
  public boolean commitsOnDdl() {
    return false;
  }

  /** Returns whether a read-write session blocks all other writers, even if it only reads. */
  public boolean hasOneWriter() {
    return false;
  }

  /**
   * Returns whether DML reads the latest committed rows, under row locks, instead of the
   * transaction's snapshot. Such a dialect implements {@link #buildConflictQueries}.
   */
  public boolean bypassesSnapshot() {
    return false;
  }

  /**
   * Returns whether a catalog query establishes the transaction's snapshot, as a table query does.
   */
  public boolean catalogTakesSnapshot() {
    return true;
  }

  /**
   * Returns queries that lock the rows which an UPDATE or DELETE with this {@code source} and
   * {@code where} would change. Each has two rows of one text column, which are equal only if the
   * snapshot has the same rows with the same values.
   *
   * @param cascadeCandidates the tables to check as well, if a DELETE cascades to them
   */
  public List<String> buildConflictQueries(
      SqlExecutor session,
      TableProfile table,
      @Nullable String source,
      List<String> where,
      Collection<TableProfile> cascadeCandidates) {
    throw new UnsupportedOperationException("server " + table.site() + " detects write conflicts");
  }

  /**
   * Writes an UPDATE by primary key that itself fails with 40001 if a row differs from the
   * snapshot, at a site that {@link #bypassesSnapshot}. Returns null if the server has no such
   * statement.
   */
  public @Nullable String writeCheckedUpdate(
      SqlExecutor session,
      TableProfile table,
      Map<ColumnProfile, String> values,
      String source,
      List<String> where) {
    return null;
  }

  /** Returns the type of a new table's column for values of {@code type}. */
  protected abstract String getColumnType(DataType type, boolean key);

  public String writeTableReference(String schema, String name) {
    return dialect.quoteIdentifier(schema) + "." + dialect.quoteIdentifier(name);
  }

  /** Writes the statements that create a table, with a primary key or else an index on the key. */
  public List<String> writeCreateTable(
      String schema,
      String name,
      List<ColumnProfile> columns,
      List<String> primaryKey,
      List<String> index) {
    StringJoiner parts =
        new StringJoiner(", ", "CREATE TABLE " + writeTableReference(schema, name) + " (", ")");
    for (ColumnProfile column : columns) {
      boolean key = primaryKey.contains(column.name());
      parts.add(
          dialect.quoteIdentifier(column.name())
              + " "
              + getColumnType(column.type(), key || index.contains(column.name()))
              + (key ? " NOT NULL" : getNullableClause()));
    }
    if (!primaryKey.isEmpty()) {
      parts.add("PRIMARY KEY " + writeNameList(primaryKey));
    }
    return index.isEmpty()
        ? List.of(parts.toString())
        : List.of(parts.toString(), writeCreateIndex(schema, name) + " " + writeNameList(index));
  }

  /** Returns the text that follows the type of a nullable column in CREATE TABLE. */
  protected String getNullableClause() {
    return " NULL";
  }

  /** Writes CREATE INDEX, up to its column list. */
  protected String writeCreateIndex(String schema, String table) {
    return "CREATE INDEX ON " + writeTableReference(schema, table);
  }

  protected final String writeNameList(List<String> names) {
    return names.stream().map(dialect::quoteIdentifier).collect(Collectors.joining(", ", "(", ")"));
  }

  public final String writeColumnList(Collection<ColumnProfile> columns) {
    return writeNameList(columns.stream().map(ColumnProfile::name).toList());
  }

  /** Returns the qualifier of the target's columns in UPDATE, DELETE and MERGE. */
  public String getTargetQualifier(TableProfile table) {
    return TARGET;
  }

  /** Writes {@code query} as the FROM item {@link #SOURCE}. */
  public String writeSource(String query, boolean readsTarget) {
    return "(" + query + ") " + SOURCE;
  }

  public String writeInsert(TableProfile table, List<ColumnProfile> columns, String query) {
    return "INSERT INTO " + table.reference() + " " + writeColumnList(columns) + " " + query;
  }

  /** Writes an INSERT of one row of default values. */
  public String writeInsertDefaults(TableProfile table) {
    return "INSERT INTO " + table.reference() + " DEFAULT VALUES";
  }

  public String writeUpdate(
      TableProfile table,
      Map<ColumnProfile, String> values,
      @Nullable String source,
      List<String> where) {
    return "UPDATE "
        + table.reference()
        + " AS "
        + TARGET
        + " "
        + writeSetClause("", values)
        + (source == null ? "" : " FROM " + source)
        + writeWhereClause(where);
  }

  /**
   * Writes a DELETE of the rows that satisfy {@code where}, joined to {@code source} unless that is
   * null.
   */
  public String writeDelete(
      TableProfile table,
      List<ColumnProfile> identity,
      @Nullable String source,
      List<String> where) {
    return "DELETE FROM "
        + table.reference()
        + " AS "
        + TARGET
        + (source == null ? "" : " USING " + source)
        + writeWhereClause(where);
  }

  /**
   * Returns whether {@link #writeTruncate} locks a table against readers, including catalog
   * queries.
   */
  public boolean locksOnTruncate() {
    return false;
  }

  /** Returns the side effect of deleting the rows of {@code table}, or null if there is none. */
  public @Nullable String findDeleteSideEffect(SqlExecutor session, TableProfile table) {
    return null;
  }

  /**
   * Returns whether a foreign key is checked after each row, instead of at the end of the
   * statement.
   */
  public boolean checksForeignKeysPerRow() {
    return false;
  }

  /**
   * Fails if a deferred constraint would fail the commit of {@code session}.
   *
   * @param openReader opens another session, which sees only committed rows
   */
  public void checkDeferredConstraints(SqlExecutor session, Supplier<SqlExecutor> openReader) {}

  /**
   * Returns the INSERT clause that allows writing identity columns, with a trailing space, or an
   * empty string.
   */
  public String getIdentityOverride() {
    return "";
  }

  /** Writes the statements that remove all rows of {@code tables}, within the transaction. */
  public List<String> writeTruncate(List<TableProfile> tables) {
    return tables.stream().map(table -> writeDelete(table, List.of(), null, List.of())).toList();
  }

  /**
   * Writes a MERGE with the WHEN {@code clauses}, which raises 21000 for a row that is changed
   * twice.
   */
  public String writeMerge(
      TableProfile table, String source, String joinCondition, List<String> clauses) {
    return "MERGE INTO "
        + table.reference()
        + " AS "
        + TARGET
        + " USING "
        + source
        + " ON "
        + joinCondition
        + " "
        + String.join(" ", clauses);
  }

  /**
   * Returns the cumulative counts of the rows that {@code session} has inserted into and deleted
   * from {@code table}.
   */
  public long[] readChangeCounts(SqlExecutor session, TableProfile table) {
    throw new Inexact("MERGE");
  }

  public final String writeSetClause(String qualifier, Map<ColumnProfile, String> values) {
    StringJoiner list = new StringJoiner(", ", "SET ", "");
    values.forEach((column, value) ->
        list.add(qualifier + dialect.quoteIdentifier(column.name()) + " = " + value));
    return list.toString();
  }

  protected static String writeWhereClause(List<String> predicates) {
    return predicates.isEmpty() ? "" : " WHERE " + String.join(" AND ", predicates);
  }

  /**
   * Writes the predicate that a row identity column equals the {@code value} previously read from
   * it.
   */
  public String writeRowIdentityPredicate(
      SqlFragment.StoredColumn stored, SqlFragment columnValue, SqlFragment value) {
    return stored.column().nullable()
        ? dialect.writeNotDistinct(columnValue, value)
        : dialect.writeComparison("=", columnValue, value);
  }

  /**
   * Returns the ID of the session's transaction for {@link #isCommitted}, or null if there is none.
   */
  public @Nullable String getTransactionId(SqlExecutor session) {
    return null;
  }

  /**
   * Returns whether the transaction {@code transactionId} has committed, or null if the server
   * cannot determine it.
   */
  public @Nullable Boolean isCommitted(SqlExecutor session, String transactionId) {
    return null;
  }

  /** Returns the rows of a small query whose columns are all text. */
  public static List<List<@Nullable Object>> queryTextRows(
      SqlExecutor session, int columnCount, String sql) {
    List<Column> outputs = new ArrayList<>();
    for (int i = 0; i < columnCount; i++) {
      outputs.add(new Column("c" + i, DataType.TEXT));
    }
    return session
        .streamQuery(new SiteSql(List.of(sql), List.of(), outputs, 10, SiteSql.Purpose.METADATA))
        .toList();
  }

  /** Returns the timing that the first row of {@code sql} names, or none if it has no rows. */
  protected static TriggerTiming queryTriggerTiming(SqlExecutor session, String sql) {
    return queryTextRows(session, 1, sql).stream()
        .findFirst()
        .map(row -> TriggerTiming.valueOf(String.valueOf(row.getFirst())))
        .orElse(TriggerTiming.NO_TRIGGERS);
  }

  protected final String writeTextLiteral(String value) {
    return dialect.writeLiteral(DataType.TEXT, value);
  }
}
