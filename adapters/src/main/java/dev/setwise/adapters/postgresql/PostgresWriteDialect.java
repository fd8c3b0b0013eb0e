package dev.setwise.adapters.postgresql;

import dev.setwise.core.ddl.DdlDialect;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.ColumnWriteMetadata;
import dev.setwise.core.sql.SiteSql;
import dev.setwise.core.sql.SqlExecutor;
import dev.setwise.core.sql.SqlFragment;
import dev.setwise.core.sql.TableWriteMetadata;
import dev.setwise.core.sql.ValueConstraint;
import dev.setwise.core.sql.WriteDialect;
import dev.setwise.core.type.DataType;
import dev.setwise.spi.SetwiseException;
import java.nio.charset.StandardCharsets;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Generates DML and DDL for PostgreSQL, and reads the write metadata of its tables. */
final class PostgresWriteDialect extends WriteDialect implements DdlDialect.Provider {
  /**
   * The columns that identify a row: its physical location and, because locations are reused, its
   * inserting transaction.
   */
  private static final List<ColumnProfile> ROW_ID =
      List.of(
          createSystemColumn("ctid"), createSystemColumn("tableoid"), createSystemColumn("xmin"));

  private static final ValueConstraint NO_NUL_CHARACTER =
      ValueConstraint.ofEngine(
          SqlState.CHARACTER_NOT_IN_REPERTOIRE,
          "contains U+0000, which PostgreSQL cannot store",
          value -> ((String) value).indexOf('\0') < 0);

  /**
   * Selects the write metadata of each column. The statistics counters that distinguish a MERGE's
   * inserts from its updates are reliable only for a plain table.
   */
  private static final String COLUMN_METADATA_SQL =
      """
      SELECT a.attname::text,
        (a.atthasdef OR a.attidentity <> '' OR t.typdefault IS NOT NULL OR c.relkind = 'v')::text,
        (a.attgenerated <> '')::text,
        (c.relkind IN ('r', 'p'))::text,
        (c.relkind <> 'v' AND NOT c.relhasrules AND NOT c.relrowsecurity)::text,
        (c.relkind = 'r' AND NOT c.relhassubclass AND NOT c.relhasrules
          AND current_setting('server_version_num')::int >= 150000
          AND current_setting('track_counts')::boolean
          AND NOT EXISTS (SELECT 1 FROM pg_catalog.pg_trigger WHERE tgrelid = c.oid AND NOT tgisinternal)
          AND NOT EXISTS (SELECT 1 FROM pg_catalog.pg_constraint WHERE conrelid = c.oid AND confrelid = c.oid))::text,
        (a.attidentity <> '' OR EXISTS (SELECT 1 FROM pg_catalog.pg_attrdef
          WHERE adrelid = c.oid AND adnum = a.attnum AND pg_get_expr(adbin, adrelid) LIKE '%%(%%'))::text,
        (a.attidentity = 'a')::text
      FROM pg_catalog.pg_class c JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid
        JOIN pg_catalog.pg_type t ON t.oid = a.atttypid
      WHERE c.oid = CAST(%s AS regclass) AND a.attnum > 0 AND NOT a.attisdropped\
      """;

  /**
   * Identifies the server incarnation. It changes with each crash, which resets the statistics, and
   * differs between replicas.
   */
  private static final String SERVER_INCARNATION_SQL =
      "concat('@', extract(epoch FROM pg_catalog.pg_stat_get_bgwriter_stat_reset_time()))";

  /** Defines {@code tree} as a table with its partitions and other descendants. */
  private static final String TABLE_TREE_SQL =
      """
      WITH RECURSIVE tree (id) AS (SELECT CAST(%s AS regclass)::oid
        UNION SELECT inhrelid FROM pg_catalog.pg_inherits, tree WHERE inhparent = id)
      """;

  /** The two lowest bits of {@code tgtype} are set for a BEFORE ROW trigger. */
  private static final String TRIGGER_TIMING_SQL =
      TABLE_TREE_SQL
          + """
          SELECT CASE WHEN bool_or(relkind NOT IN ('r', 'p') OR relhasrules OR tgtype & 3 <> 3) THEN 'OTHER'
            WHEN count(tgtype) > 0 THEN 'PER_ROW' ELSE 'NO_TRIGGERS' END
          FROM tree JOIN pg_catalog.pg_class c ON c.oid = id
            LEFT JOIN pg_catalog.pg_trigger ON tgrelid = id AND NOT tgisinternal\
          """;

  private static final SqlState FUTURE_TRANSACTION_ID_STATE = SqlState.INVALID_PARAMETER_VALUE;

  /** The maximum identifier length. PostgreSQL silently truncates a longer name. */
  private static final int MAX_NAME_BYTES = 63;

  PostgresWriteDialect(PostgresDialect dialect) {
    super(dialect);
  }

  private static ColumnProfile createSystemColumn(String name) {
    return new ColumnProfile(
        name,
        DataType.TEXT,
        false,
        true,
        0,
        0,
        8,
        Double.NaN,
        Double.NaN,
        Map.of(PostgresDialect.CAST, ""));
  }

  @Override
  public TableWriteMetadata inspectTable(SqlExecutor session, TableProfile table) {
    Map<String, List<@Nullable Object>> rowsByColumn = new HashMap<>();
    for (List<@Nullable Object> row :
        queryTextRows(
            session, 8, COLUMN_METADATA_SQL.formatted(writeTextLiteral(table.reference())))) {
      rowsByColumn.put(String.valueOf(row.get(0)), row);
    }
    TableWriteMetadata tableMetadata = TableWriteMetadata.PLAIN;
    Map<String, ColumnWriteMetadata> columns = new HashMap<>();
    for (ColumnProfile column : table.columns()) {
      List<@Nullable Object> row = rowsByColumn.get(column.name());
      if (row != null) {
        columns.put(
            column.name(),
            new ColumnWriteMetadata(
                isTrue(row, 1) ? "DEFAULT" : null,
                isTrue(row, 6),
                isTrue(row, 2),
                buildCollationKey(column),
                null,
                column.type().kind().isText() ? List.of(NO_NUL_CHARACTER) : List.of()));
        tableMetadata =
            new TableWriteMetadata(
                columns,
                isTrue(row, 3) ? ROW_ID : List.of(),
                List.of(),
                isTrue(row, 4),
                isTrue(row, 5));
      }
    }
    return tableMetadata.withIdentityColumns(
        rowsByColumn.keySet().stream()
            .filter(name -> isTrue(Objects.requireNonNull(rowsByColumn.get(name)), 7))
            .collect(Collectors.toSet()));
  }

  private static boolean isTrue(List<@Nullable Object> row, int column) {
    return "true".equals(row.get(column));
  }

  private static @Nullable UnaryOperator<String> buildCollationKey(ColumnProfile column) {
    String type = column.traits().get(PostgresDialect.NONDETERMINISTIC_TYPE);
    String collation = column.traits().get(PostgresDialect.COLLATION);
    return type == null
        ? null
        : value -> "(CAST(" + value + " AS " + type + ") COLLATE " + collation + ")";
  }

  @Override
  protected String getColumnType(DataType type, boolean key) {
    return dialect.getTypeName(type);
  }

  @Override
  public List<String> writeCreateTable(
      String schema,
      String name,
      List<ColumnProfile> columns,
      List<String> primaryKey,
      List<String> index) {
    validateNameLength(name);
    columns.forEach(column -> validateNameLength(column.name()));
    return super.writeCreateTable(schema, name, columns, primaryKey, index);
  }

  @Override
  public DdlDialect getDdlDialect() {
    return new PostgresDdlDialect(dialect);
  }

  static void validateNameLength(String name) {
    if (name.getBytes(StandardCharsets.UTF_8).length > MAX_NAME_BYTES) {
      throw new SetwiseException(
          SqlState.NAME_TOO_LONG,
          "the name \""
              + name
              + "\" is too long for PostgreSQL, whose limit is "
              + MAX_NAME_BYTES
              + " bytes");
    }
  }

  /**
   * Checks the deferred constraints, and defers them again for the subsequent statements of a dry
   * run.
   */
  @Override
  public void checkDeferredConstraints(SqlExecutor session, Supplier<SqlExecutor> openReader) {
    session.executeSql(SiteSql.of("SET CONSTRAINTS ALL IMMEDIATE; SET CONSTRAINTS ALL DEFERRED"));
  }

  @Override
  public TriggerTiming readTriggerTiming(SqlExecutor session, TableProfile table) {
    return queryTriggerTiming(
        session, TRIGGER_TIMING_SQL.formatted(writeTextLiteral(table.reference())));
  }

  @Override
  public boolean supportsSavepoints() {
    return true;
  }

  @Override
  public boolean supportsInsertReturning(List<ColumnProfile> columns) {
    return true;
  }

  @Override
  public boolean supportsUpdateReturning() {
    return true;
  }

  @Override
  public boolean abortsOnError() {
    return true;
  }

  @Override
  public boolean supportsOnConflict() {
    return true;
  }

  @Override
  public String getIdentityOverride() {
    return "OVERRIDING SYSTEM VALUE ";
  }

  @Override
  public boolean locksOnTruncate() {
    return true;
  }

  @Override
  public List<String> writeTruncate(List<TableProfile> tables) {
    return List.of(
        "TRUNCATE " + String.join(", ", tables.stream().map(TableProfile::reference).toList()));
  }

  @Override
  public long[] readChangeCounts(SqlExecutor session, TableProfile table) {
    String sql =
        TABLE_TREE_SQL.formatted(writeTextLiteral(table.reference()))
            + "SELECT sum(pg_stat_get_xact_tuples_inserted(id))::text,"
            + " sum(pg_stat_get_xact_tuples_deleted(id))::text FROM tree";
    return queryTextRows(session, 2, sql).get(0).stream()
        .mapToLong(count -> Long.parseLong(String.valueOf(count)))
        .toArray();
  }

  @Override
  public String writeRowIdentityPredicate(
      SqlFragment.StoredColumn stored, SqlFragment read, SqlFragment value) {
    return stored.column().name().equals("ctid")
        ? stored.sql() + " = CAST(" + value.sql() + " AS tid)"
        : super.writeRowIdentityPredicate(stored, read, value);
  }

  @Override
  public String getTransactionId(SqlExecutor session) {
    return String.valueOf(
        queryTextRows(session, 1, "SELECT txid_current() || " + SERVER_INCARNATION_SQL)
            .get(0)
            .get(0));
  }

  /**
   * Returns whether {@code transactionId} committed, or null if that is unknown. After a crash or a
   * failover, another transaction may have reused the id and committed.
   */
  @Override
  public @Nullable Boolean isCommitted(SqlExecutor session, String transactionId) {
    String numericId = transactionId.replaceFirst("@.*", "");
    Object status;
    try {
      status =
          queryTextRows(session, 1, "SELECT txid_status(" + Long.parseLong(numericId) + ")")
              .get(0)
              .get(0);
    } catch (SetwiseException e) {
      if (e.hasState(FUTURE_TRANSACTION_ID_STATE)) {
        return false;
      }
      throw e;
    }
    if ("committed".equals(status)
        && !transactionId.equals(
            numericId
                + queryTextRows(session, 1, "SELECT " + SERVER_INCARNATION_SQL).get(0).get(0))) {
      return null;
    }
    if ("committed".equals(status) || "aborted".equals(status)) {
      return "committed".equals(status);
    }
    return null;
  }
}
