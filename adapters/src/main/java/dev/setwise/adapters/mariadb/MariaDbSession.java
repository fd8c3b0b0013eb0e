package dev.setwise.adapters.mariadb;

import dev.setwise.adapters.jdbc.JdbcSession;
import dev.setwise.adapters.jdbc.JdbcStatements;
import dev.setwise.adapters.jdbc.ResultSetSource;
import dev.setwise.adapters.jdbc.ResultSetSource.ColumnReader;
import dev.setwise.adapters.jdbc.RowSource;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.SiteSql;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.spi.SiteSession.RollbackResult;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.StringJoiner;
import java.util.UUID;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A MariaDB transaction, which begins with its first statement. Temporary tables outlive the
 * transaction, so the session drops them explicitly.
 */
final class MariaDbSession extends JdbcSession {
  private static final int FETCH_SIZE = 16;
  private static final int MAX_INSERT_LENGTH = 250_000;
  private static final int MAX_VARCHAR_LENGTH = 255;
  private static final int MAX_VARCHAR_COLUMNS = 50;
  private static final int INDEXED_PREFIX_BYTES = 900;
  private static final int MIN_ROWS_FOR_INDEX = 32;
  private static final Set<Integer> LOCAL_INFILE_DISABLED_CODES = Set.of(1148, 3948, 4166);

  /**
   * A random suffix for temporary table names. Statements are searched for these names, so they
   * must not occur in user text.
   */
  private static final String TEMP_TABLE_SUFFIX =
      "_" + Long.toHexString(ThreadLocalRandom.current().nextLong());

  private final ServerVariant variant;
  private final @Nullable String tempSchema;
  private final Set<String> tempTableNames = new HashSet<>();

  /**
   * The copies of temporary tables created for MySQL statements that reference a table more than
   * once.
   */
  private final Set<String> tableCopies = new HashSet<>();

  /**
   * The index definition for each temporary table. The index is created only if a statement
   * performs lookups in the table.
   */
  private final Map<String, String> deferredIndexes = new HashMap<>();

  private RollbackResult rollbackResult = RollbackResult.UNKNOWN;

  MariaDbSession(MariaDbSite site, boolean writable, @Nullable String tempSchema) {
    super(site, writable);
    this.variant = site.variant;
    this.tempSchema = tempSchema;
  }

  private MariaDbSession(MariaDbSession primarySession) {
    super(primarySession);
    this.variant = primarySession.variant;
    this.tempSchema = primarySession.tempSchema;
  }

  /**
   * Opens worker connections. Their snapshots are consistent only if no commit occurs between them,
   * and MySQL does not expose its last commit.
   */
  @Override
  public void mayDivide(List<TableProfile> tables) {
    if (variant == ServerVariant.MARIADB
        && canOpenWorkers()
        && workers.openWorkers(() -> new MariaDbSession(this))) {
      SnapshotSynchronizer snapshot = new SnapshotSynchronizer(tables);
      String commitMarker =
          callServer(() -> Optional.ofNullable(snapshot.readCommitMarker(connection))).orElse(null);
      if (commitMarker == null
          || !workers.shareSnapshot(worker -> snapshot.beginTransaction(worker, commitMarker))
          || !callServer(() -> snapshot.beginTransaction(connection, commitMarker))) {
        workers.closeWorkers();
      }
    }
  }

  @Override
  protected RowSource executeQuery(SiteSql sql) throws SQLException {
    String text = prepareSql(sql);
    List<ColumnReader> readers = new ArrayList<>();
    sql.outputs().forEach(column -> readers.add(new MariaDbColumnReader(column)));
    Statement statement = JdbcStatements.createStatement(connection);
    statement.setFetchSize(FETCH_SIZE);
    ResultSet rows = statement.executeQuery(text);
    return new ResultSetSource(statement, rows, readers) {
      @Override
      public void closeResult(boolean exhausted) throws SQLException {
        if (exhausted) {
          super.closeResult(true);
          // MySQL raises a warning for an index lookup of a decimal that is out of range for the
          // column.
          boolean cannotOverflow =
              variant == ServerVariant.MYSQL
                  && !text.contains(MariaDbDialect.OVERFLOW_CHECK_MARKER);
          failOnWarning(code ->
              MariaDbErrors.INCORRECT_RESULT_WARNINGS.contains(code)
                  && !(cannotOverflow && code == 1264));
        } else {
          cancelResultSet(rows);
          super.closeResult(false);
        }
      }
    };
  }

  /**
   * Cancels the query before closing {@code rows}, because the driver closes a result set by
   * reading it to the end.
   */
  private void cancelResultSet(ResultSet rows) throws SQLException {
    if (!((org.mariadb.jdbc.client.result.Result) rows).loaded()) {
      cancelStatement();
    }
    try {
      rows.close();
    } catch (SQLException cancellation) {
      if (!MariaDbErrors.translateException(cancellation).hasState(SqlState.QUERY_CANCELED)) {
        throw cancellation;
      }
    }
  }

  /**
   * Throws the first warning whose code matches {@code isFatal}. The driver fetches warnings only
   * if the server reports a nonzero count.
   */
  private void failOnWarning(Predicate<Integer> isFatal) throws SQLException {
    for (SQLWarning warning = connection.getWarnings();
        warning != null;
        warning = warning.getNextWarning()) {
      // A lookup of an out-of-range decimal in an integer index raises a warning, and correctly
      // matches no row.
      boolean isLookupWarning =
          warning.getErrorCode() == 1916 && String.valueOf(warning.getMessage()).contains(" INT");
      if (isFatal.test(warning.getErrorCode()) && !isLookupWarning) {
        throw new SQLException(warning.getMessage(), null, warning.getErrorCode());
      }
    }
  }

  /** Fails on every warning but those that concern the binary log or a mix of storage engines. */
  private void failOnAnyWarning() throws SQLException {
    failOnWarning(code -> !MariaDbErrors.HARMLESS_WARNINGS.contains(code));
  }

  @Override
  protected long executeUpdateSql(SiteSql sql) throws SQLException {
    return SessionTimeZone.executeWithRetry(connection, () -> executeUpdate(sql));
  }

  private long executeUpdate(SiteSql sql) throws SQLException {
    try (Statement statement = JdbcStatements.createStatement(connection)) {
      statement.execute(prepareSql(sql));
      long rowCount = Math.max(statement.getLargeUpdateCount(), 0);
      failOnWarning(code -> code == 1265 || MariaDbErrors.INCORRECT_RESULT_WARNINGS.contains(code));
      return rowCount;
    }
  }

  @Override
  protected String createTable(String name, List<DataType> types) throws SQLException {
    if (tempSchema == null) {
      throw new SQLException(
          "permission denied to create temporary table " + name,
          SqlState.SYNTAX_ERROR_OR_ACCESS_RULE_VIOLATION.getCode(),
          1044);
    }
    String reference =
        MariaDbSqlFormatter.quoteIdentifier(tempSchema)
            + "."
            + MariaDbSqlFormatter.quoteIdentifier(name + TEMP_TABLE_SUFFIX);
    boolean allowVarchar = types.size() <= MAX_VARCHAR_COLUMNS;
    String columns =
        JdbcStatements.formatWorkTableColumns(types, type -> getColumnTypeName(type, allowVarchar));
    // Managed MySQL servers reject a table without a primary key, even a temporary one.
    String key = variant == ServerVariant.MYSQL ? "(n BIGINT AUTO_INCREMENT PRIMARY KEY, " : "(";
    JdbcStatements.executeSql(
        connection,
        buildCreateTablePrefix(reference) + key + columns.substring(1) + buildTableOptions());
    tempTableNames.add(reference);
    return reference;
  }

  private String buildCreateTablePrefix(String reference) {
    return variant == ServerVariant.MYSQL
        ? "DROP TEMPORARY TABLE IF EXISTS %1$s; CREATE TEMPORARY TABLE %1$s ".formatted(reference)
        : "CREATE OR REPLACE TEMPORARY TABLE " + reference + " ";
  }

  private String buildTableOptions() {
    return " ENGINE="
        + variant.tempTableEngine
        + " CHARACTER SET utf8mb4 COLLATE "
        + variant.binaryCollation;
  }

  private static String getColumnTypeName(DataType type, boolean allowVarchar) {
    return switch (type.kind()) {
      case BOOLEAN, SMALLINT, INT, BIGINT -> "BIGINT";
      case UUID -> "VARCHAR(36)";
      case BYTES -> "LONGBLOB";
      case TEXT, CHAR, ENUM, OTHER, UNKNOWN ->
          allowVarchar && type.precision() > 0 && type.precision() <= MAX_VARCHAR_LENGTH
              ? "VARCHAR(" + type.precision() + ")"
              : "LONGTEXT";
      default -> MariaDbDialect.INSTANCE.getTypeName(type);
    };
  }

  @Override
  protected long insertRows(TableProfile table, List<ColumnProfile> columns, RowStream rows)
      throws SQLException {
    if (columns.stream().noneMatch(SessionTimeZone::requiresConversion)) {
      return loadData(table, columns, rows);
    }
    return tempSchema == null
        ? SessionTimeZone.executeAtCurrentOffset(connection, () -> loadData(table, columns, rows))
        : TimestampLoader.loadRows(this, table, columns, rows);
  }

  private long loadData(TableProfile table, List<ColumnProfile> columns, RowStream rows)
      throws SQLException {
    LoadDataInputStream inputStream = new LoadDataInputStream(columns, rows);
    try (Statement statement = JdbcStatements.createStatement(connection)) {
      statement.unwrap(org.mariadb.jdbc.Statement.class).setLocalInfileInputStream(inputStream);
      statement.execute(inputStream.buildStatement(table));
    } catch (SQLException e) {
      inputStream.rethrowFailure();
      if (inputStream.getRowCount() == 0
          && LOCAL_INFILE_DISABLED_CODES.contains(e.getErrorCode())) {
        return insertInBatches(table, columns, rows);
      }
      throw e;
    }
    inputStream.rethrowFailure();
    // LOAD DATA LOCAL downgrades every error to a warning, and skips or modifies the row.
    failOnAnyWarning();
    return inputStream.getRowCount();
  }

  private long insertInBatches(TableProfile table, List<ColumnProfile> columns, RowStream rows)
      throws SQLException {
    String insertPrefix =
        "INSERT INTO "
            + table.reference()
            + " "
            + JdbcStatements.formatColumnList(MariaDbSqlFormatter::quoteIdentifier, columns)
            + " VALUES ";
    long rowCount = 0;
    for (RowBatch batch = rows.readNextBatch(); batch != null; batch = rows.readNextBatch()) {
      LoadDataInputStream.validateBatch(columns, batch);
      StringJoiner sql = new StringJoiner(",", insertPrefix, "");
      for (int row = 0; row < batch.getRowCount(); row++) {
        StringJoiner values = new StringJoiner(",", "(", ")");
        for (int i = 0; i < columns.size(); i++) {
          Object value = batch.getColumn(i).getObject(row);
          String literal =
              value == null
                  ? "NULL"
                  : MariaDbSqlFormatter.formatLiteral(batch.getColumn(i).getType(), value);
          values.add(SessionTimeZone.convertToLocal(columns.get(i), literal));
        }
        sql.add(values.toString());
        if (sql.length() >= MAX_INSERT_LENGTH || row == batch.getRowCount() - 1) {
          JdbcStatements.executeSql(connection, sql.toString());
          failOnAnyWarning();
          sql = new StringJoiner(",", insertPrefix, "");
        }
      }
      rowCount += batch.getRowCount();
    }
    return rowCount;
  }

  @Override
  protected void analyzeTable(TableProfile table, List<ColumnProfile> keys, long rowCount) {
    List<ColumnProfile> keyColumns = keys.stream().distinct().limit(8).toList();
    // MySQL uses a hash join for a temporary table at any position in the join order.
    if (keyColumns.isEmpty() || rowCount < MIN_ROWS_FOR_INDEX || variant == ServerVariant.MYSQL) {
      return;
    }
    StringJoiner index = new StringJoiner(", ", "(KEY (", "))");
    for (ColumnProfile key : keyColumns) {
      int maxPrefixLength = INDEXED_PREFIX_BYTES / 4 / keyColumns.size();
      int length =
          key.type().precision() > 0
              ? Math.min(key.type().precision(), maxPrefixLength)
              : maxPrefixLength;
      boolean indexesFullValue = !getColumnTypeName(key.type(), false).startsWith("LONG");
      index.add(key.name() + (indexesFullValue ? "" : "(" + length + ")"));
    }
    deferredIndexes.put(table.reference(), index.toString());
  }

  /**
   * Returns the SQL text with its parameters inlined, and creates deferred indexes. A temporary
   * table that drives a join needs no index, but one inside EXISTS or an outer join is scanned once
   * per outer row. Adding an index would commit implicitly, so the table is rebuilt with it.
   */
  private String prepareSql(SiteSql sql) throws SQLException {
    String text = sql.toSql(MariaDbSqlFormatter::formatBindValue);
    for (String table : List.copyOf(deferredIndexes.keySet())) {
      int lastOffset = text.lastIndexOf(table);
      if (text.lastIndexOf("EXISTS (", lastOffset) >= 0
          || text.lastIndexOf("LEFT JOIN ", lastOffset) >= 0) {
        String copy = table.substring(0, table.length() - 1) + "_copy`";
        JdbcStatements.executeSql(
            connection,
            (buildCreateTablePrefix(copy) + buildTableOptions() + " SELECT * FROM " + table + ";")
                + (buildCreateTablePrefix(table)
                    + deferredIndexes.remove(table)
                    + buildTableOptions()
                    + " SELECT * FROM "
                    + copy)
                + (";DROP TEMPORARY TABLE " + copy));
      }
    }
    // The session keeps the server's limit, on which the results of views depend.
    boolean hashesRows = sql.purpose() == SiteSql.Purpose.CHECKSUM;
    String concatLimit = "group_concat_max_len = 134217728";
    if (variant == ServerVariant.MYSQL) {
      return replaceRepeatedReferences(
          hashesRows
              ? text.replaceFirst("^SELECT ", "SELECT /*+ SET_VAR(" + concatLimit + ") */ ")
              : text);
    }
    // By default, the server ends a recursion after 1,000 iterations.
    return text.contains("(WITH RECURSIVE ")
        ? "SET STATEMENT max_recursive_iterations = 4294967295 FOR " + text
        : hashesRows ? "SET STATEMENT " + concatLimit + " FOR " + text : text;
  }

  /**
   * Replaces each repeated reference to a temporary table by a copy, because MySQL cannot reference
   * a temporary table twice in one statement.
   */
  private String replaceRepeatedReferences(String statement) throws SQLException {
    String text = statement;
    for (String table : tempTableNames) {
      int referenceCount = 0;
      for (int offset = text.indexOf(table);
          offset >= 0;
          offset = text.indexOf(table, offset + 1)) {
        if (!text.startsWith(".", offset + table.length()) && referenceCount++ > 0) {
          String copyName = table.substring(0, table.length() - 1) + "_twin" + referenceCount + "`";
          tableCopies.add(copyName);
          JdbcStatements.executeSql(
              connection,
              buildCreateTablePrefix(copyName)
                  + "LIKE "
                  + table
                  + ";INSERT INTO "
                  + copyName
                  + " SELECT * FROM "
                  + table);
          text = text.substring(0, offset) + copyName + text.substring(offset + table.length());
        }
      }
    }
    return text;
  }

  @Override
  protected void finishTransaction(boolean commit, List<TableProfile> tempTables)
      throws SQLException {
    StringJoiner drop =
        new StringJoiner(", ", "DROP TEMPORARY TABLE IF EXISTS ", ";").setEmptyValue("");
    for (TableProfile tempTable : tempTables) {
      String table = tempTable.reference();
      drop.add(table).add(table.substring(0, table.length() - 1) + "_copy`");
    }
    tableCopies.forEach(drop::add);
    JdbcStatements.executeSql(connection, drop + (commit ? "COMMIT" : "ROLLBACK"));
    if (!commit) {
      rollbackResult = readRollbackResult();
    }
  }

  /**
   * Returns whether the rollback was complete. MariaDB's temporary tables are non-transactional, so
   * they raise the same warning as an incomplete rollback.
   */
  private RollbackResult readRollbackResult() throws SQLException {
    for (SQLWarning warning = connection.getWarnings();
        warning != null;
        warning = warning.getNextWarning()) {
      if (warning.getErrorCode() == MariaDbErrors.INCOMPLETE_ROLLBACK) {
        boolean ambiguous = variant == ServerVariant.MARIADB && !tempTableNames.isEmpty();
        return ambiguous ? RollbackResult.UNKNOWN : RollbackResult.INCOMPLETE;
      }
    }
    return RollbackResult.COMPLETE;
  }

  @Override
  public RollbackResult getRollbackResult() {
    return rollbackResult;
  }

  @Override
  protected boolean hasBackslashEscapes() {
    return true;
  }

  @Override
  protected void cancelStatement() throws SQLException {
    connection.unwrap(org.mariadb.jdbc.Connection.class).cancelCurrentQuery();
  }
}
