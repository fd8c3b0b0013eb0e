package dev.setwise.adapters.sqlite;

import dev.setwise.adapters.jdbc.CatalogProfiles;
import dev.setwise.adapters.jdbc.JdbcSession;
import dev.setwise.adapters.jdbc.JdbcStatements;
import dev.setwise.adapters.jdbc.ResultSetSource;
import dev.setwise.adapters.jdbc.ResultSetSource.ColumnReader;
import dev.setwise.adapters.jdbc.RowSource;
import dev.setwise.adapters.jdbc.ValueRangeValidator;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.SiteSql;
import dev.setwise.core.type.ColumnVector;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.Identifiers;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.core.type.TypeKind;
import dev.setwise.spi.SetwiseException;
import java.math.BigDecimal;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.sqlite.SQLiteConnection;
import org.sqlite.core.CoreStatement;

/**
 * A transaction on a SQLite file. A writer acquires the file's write lock with its first statement.
 */
final class SqliteSession extends JdbcSession {
  /**
   * The number of bind values per INSERT. A multi-row INSERT amortizes the per-statement overhead.
   */
  private static final int VALUES_PER_INSERT = 256;

  private boolean writable;
  private boolean transactionStarted;

  SqliteSession(SqliteSite site, boolean writable) {
    super(site, writable);
    this.writable = writable;
  }

  private void beginTransaction() throws SQLException {
    if (!transactionStarted) {
      JdbcStatements.executeSql(connection, writable ? "BEGIN IMMEDIATE" : "BEGIN");
      transactionStarted = true;
      // Otherwise the driver tries to commit after each statement.
      unwrapConnection().getConnectionConfig().setAutoCommit(false);
      if (writable) {
        lendConnection(true);
      }
    }
  }

  /**
   * Acquires the write lock with a no-op write. SQLite does not let a reader wait for that lock,
   * because the writer that holds it would invalidate the reader's snapshot.
   */
  @Override
  public boolean upgradeToWriter() {
    try {
      callServer(() -> {
        beginTransaction();
        String version = JdbcStatements.queryString(connection, "PRAGMA user_version");
        JdbcStatements.executeSql(connection, "PRAGMA user_version = " + version);
        return true;
      });
    } catch (SetwiseException e) {
      throw e.hasState(SqlState.LOCK_NOT_AVAILABLE) || e.hasState(SqlState.SERIALIZATION_FAILURE)
          ? new SetwiseException(
                  SqlState.SERIALIZATION_FAILURE,
                  "could not serialize access after a read: " + e.getMessage(),
                  e)
              .withHint("Retry the transaction.")
          : e;
    }
    writable = true;
    allowCommit();
    lendConnection(true);
    return true;
  }

  private SQLiteConnection unwrapConnection() throws SQLException {
    return connection.unwrap(SQLiteConnection.class);
  }

  private PreparedStatement prepareStatement(SiteSql sql, String text) throws SQLException {
    beginTransaction();
    List<@Nullable Object> values = new ArrayList<>();
    for (SiteSql.Bind bind : sql.binds()) {
      Object value = bind.value();
      values.add(
          value == null ? null : toStoredValue(ColumnProfile.of("parameter", bind.type()), value));
    }
    PreparedStatement statement = connection.prepareStatement(text);
    for (int i = 0; i < values.size(); i++) {
      statement.setObject(i + 1, values.get(i));
    }
    return statement;
  }

  @Override
  protected RowSource executeQuery(SiteSql sql) throws SQLException {
    PreparedStatement statement = prepareStatement(sql, sql.toSql());
    List<ColumnReader> readers = new ArrayList<>();
    sql.outputs()
        .forEach(column -> readers.add(new SqliteValueCodec((CoreStatement) statement, column)));
    try {
      return new ResultSetSource(statement, statement.executeQuery(), readers);
    } catch (SQLException e) {
      statement.close();
      throw e;
    }
  }

  @Override
  protected long executeUpdateSql(SiteSql sql) throws SQLException {
    beginTransaction();
    try (ConflictPolicy policy = new ConflictPolicy(connection);
        PreparedStatement statement =
            prepareStatement(sql, policy.rewriteStatement(sql.toSql(), "ABORT"))) {
      return statement.execute() ? 0 : Math.max(statement.getLargeUpdateCount(), 0);
    }
  }

  @Override
  protected String createTable(String name, List<DataType> types) throws SQLException {
    beginTransaction();
    JdbcStatements.executeSql(
        connection,
        "CREATE TEMP TABLE "
            + name
            + JdbcStatements.formatWorkTableColumns(types, SqliteDialect::getStorageTypeName));
    return "temp." + name;
  }

  @Override
  protected long insertRows(TableProfile table, List<ColumnProfile> columns, RowStream rows)
      throws SQLException {
    beginTransaction();
    String insertPrefix =
        "INSERT INTO "
            + table.reference()
            + (columns.isEmpty()
                ? ""
                : " " + JdbcStatements.formatColumnList(Identifiers::quoteName, columns));
    try (ConflictPolicy policy = new ConflictPolicy(connection)) {
      // FAIL needs no statement journal, and the rows that it leaves cannot be committed.
      insertPrefix = policy.rewriteStatement(insertPrefix, "FAIL");
      return columns.isEmpty()
          ? insertEmptyRows(insertPrefix, rows)
          : insertRows(insertPrefix + " VALUES ", table, columns, rows);
    }
  }

  private long insertRows(
      String insertPrefix, TableProfile table, List<ColumnProfile> columns, RowStream rows)
      throws SQLException {
    String placeholders = "(?" + ",?".repeat(columns.size() - 1) + ")";
    int rowsPerInsert = Math.max(1, Integer.highestOneBit(VALUES_PER_INSERT / columns.size()));
    long rowCount = 0;
    try (PreparedStatement multiRowInsert =
            connection.prepareStatement(
                insertPrefix + placeholders + ("," + placeholders).repeat(rowsPerInsert - 1));
        PreparedStatement singleRowInsert =
            connection.prepareStatement(insertPrefix + placeholders)) {
      for (RowBatch batch = rows.readNextBatch(); batch != null; batch = rows.readNextBatch()) {
        int multiRowEnd =
            appendsToIndexes(table, columns, batch)
                ? batch.getRowCount() - batch.getRowCount() % rowsPerInsert
                : 0;
        for (int row = 0; row < multiRowEnd; row += rowsPerInsert) {
          bindRows(multiRowInsert, columns, batch, row, rowsPerInsert);
          multiRowInsert.executeUpdate();
        }
        for (int row = multiRowEnd; row < batch.getRowCount(); row++) {
          bindRows(singleRowInsert, columns, batch, row, 1);
          singleRowInsert.addBatch();
        }
        singleRowInsert.executeBatch();
        rowCount += batch.getRowCount();
      }
    }
    return rowCount;
  }

  private long insertEmptyRows(String insertPrefix, RowStream rows) throws SQLException {
    long rowCount = 0;
    try (PreparedStatement insert = connection.prepareStatement(insertPrefix + " DEFAULT VALUES")) {
      for (RowBatch batch = rows.readNextBatch(); batch != null; batch = rows.readNextBatch()) {
        for (int row = 0; row < batch.getRowCount(); row++) {
          rowCount += insert.executeUpdate();
        }
      }
    }
    return rowCount;
  }

  /**
   * Returns whether {@code batch} ascends in the first column of each index that it writes. A
   * multi-row INSERT journals every page that it changes, so scattered rows are faster one at a
   * time.
   */
  private static boolean appendsToIndexes(
      TableProfile table, List<ColumnProfile> columns, RowBatch batch) {
    for (int i = 0; i < columns.size(); i++) {
      String name = columns.get(i).name();
      ColumnVector values = batch.getColumn(i);
      if (table.indexes().stream().anyMatch(index -> index.columns().indexOf(name) == 0)
          && !(values.isPacked()
              && IntStream.range(1, batch.getRowCount())
                  .allMatch(row -> values.getLong(row - 1) <= values.getLong(row)))) {
        return false;
      }
    }
    return true;
  }

  private static void bindRows(
      PreparedStatement insert,
      List<ColumnProfile> columns,
      RowBatch batch,
      int firstRow,
      int rowCount)
      throws SQLException {
    for (int i = 0; i < columns.size(); i++) {
      ColumnProfile column = columns.get(i);
      ColumnVector values = batch.getColumn(i);
      boolean bindAsDouble =
          isDecimalExactAsDouble(column) && values.getType().equals(column.type());
      double scaleFactor = Math.pow(10, column.type().scale());
      for (int row = 0; row < rowCount; row++) {
        int index = row * columns.size() + i + 1;
        if (bindAsDouble && !values.isNull(firstRow + row)) {
          insert.setDouble(index, values.getLong(firstRow + row) / scaleFactor);
        } else {
          insert.setObject(index, toStoredValue(column, values.getObject(firstRow + row)));
        }
      }
    }
  }

  /**
   * Returns whether {@code column} is a stored decimal column whose every value round-trips through
   * a double.
   */
  private static boolean isDecimalExactAsDouble(ColumnProfile column) {
    return column.type().kind() == TypeKind.DECIMAL
        && column.type().precision() <= SqliteValueCodec.DOUBLE_EXACT_DIGITS.getPrecision()
        && column.traits().containsKey(CatalogProfiles.DECLARED_TYPE);
  }

  /**
   * Validates {@code value} and converts it to the stored representation. A decimal column stores
   * an integer or a double.
   */
  private static @Nullable Object toStoredValue(ColumnProfile column, @Nullable Object value) {
    if (value == null) {
      // SQLite would replace a NULL rowid with the next generated value.
      ValueRangeValidator.requireNullable(column);
      return null;
    }
    if (!SqliteDialect.supportsValue(value)) {
      throw ValueRangeValidator.createUnsupportedValueError(column, "SQLite");
    }
    if (value instanceof String text
        && column.traits().containsKey(NumericAffinity.TRAIT)
        && !NumericAffinity.preservesText(text)) {
      throw ValueRangeValidator.createColumnError(
          NumericAffinity.SQL_STATE, column.name(), "a value " + NumericAffinity.ERROR_DETAIL);
    }
    if (value instanceof BigDecimal number
        && column.traits().containsKey(CatalogProfiles.DECLARED_TYPE)) {
      BigDecimal normalizedDecimal =
          ValueRangeValidator.validateDecimal(number, column.type(), column.name())
              .stripTrailingZeros();
      if (normalizedDecimal.scale() <= 0
          && normalizedDecimal.toBigInteger().bitLength() < Long.SIZE) {
        return normalizedDecimal.longValueExact();
      }
      double storedDouble = normalizedDecimal.doubleValue();
      if (!Double.isFinite(storedDouble)
          || new BigDecimal(storedDouble, SqliteValueCodec.DOUBLE_EXACT_DIGITS)
                  .compareTo(normalizedDecimal)
              != 0) {
        throw ValueRangeValidator.createColumnError(
            SqlState.NUMERIC_VALUE_OUT_OF_RANGE,
            column.name(),
            "SQLite keeps only 15 digits of a decimal");
      }
      return storedDouble;
    }
    return SqliteValueCodec.toStoredValue(value, column.type());
  }

  /**
   * Creates an index and statistics, without which SQLite estimates a million rows for a temporary
   * table.
   */
  @Override
  protected void analyzeTable(TableProfile table, List<ColumnProfile> keys, long rowCount)
      throws SQLException {
    if (!keys.isEmpty()) {
      String index = "temp." + table.name() + "_key";
      String columns = JdbcStatements.formatColumnList(Identifiers::quoteName, keys);
      JdbcStatements.executeSql(
          connection, "CREATE INDEX IF NOT EXISTS " + index + " ON " + table.name() + columns);
    }
    JdbcStatements.executeSql(connection, "ANALYZE " + table.reference());
  }

  /**
   * Commits or rolls back. After an interrupt or a full disk the transaction may already be rolled
   * back, in which case the connection is discarded.
   */
  @Override
  protected void finishTransaction(boolean commit, List<TableProfile> tempTables)
      throws SQLException {
    if (!transactionStarted) {
      return;
    }
    if (writable) {
      lendConnection(false);
    }
    for (TableProfile tempTable : commit ? tempTables : List.<TableProfile>of()) {
      JdbcStatements.executeSql(connection, "DROP TABLE IF EXISTS " + tempTable.reference());
    }
    JdbcStatements.executeSql(connection, commit ? "COMMIT" : "ROLLBACK");
    unwrapConnection().getConnectionConfig().setAutoCommit(true);
  }

  @Override
  protected void cancelStatement() throws SQLException {
    unwrapConnection().getDatabase().interrupt();
  }
}
