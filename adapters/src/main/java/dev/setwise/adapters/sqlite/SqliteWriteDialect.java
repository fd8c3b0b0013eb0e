package dev.setwise.adapters.sqlite;

import dev.setwise.core.algebra.Literal;
import dev.setwise.core.ddl.DdlDialect;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.ColumnWriteMetadata;
import dev.setwise.core.sql.SqlExecutor;
import dev.setwise.core.sql.TableWriteMetadata;
import dev.setwise.core.sql.ValueConstraint;
import dev.setwise.core.sql.WriteDialect;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.spi.SetwiseException;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Generates DML and DDL for SQLite, and reads the write metadata of its tables. {@link
 * ConflictPolicy} adds the conflict clause.
 */
final class SqliteWriteDialect extends WriteDialect implements DdlDialect.Provider {
  private static final List<ColumnProfile> ROW_ID =
      List.of(
          new ColumnProfile(
              "_rowid_", DataType.BIGINT, false, true, 0, 0, 8, Double.NaN, Double.NaN, Map.of()));

  private static final ValueConstraint STORABLE_VALUE =
      ValueConstraint.ofEngine(
          SqlState.NUMERIC_VALUE_OUT_OF_RANGE,
          "is a value that SQLite cannot store",
          SqliteDialect::supportsValue);

  private static final ValueConstraint MAX_DECIMAL_DIGITS =
      new ValueConstraint(
          SqlState.NUMERIC_VALUE_OUT_OF_RANGE,
          "has more than the 15 digits that SQLite keeps",
          value -> isStoredExactly((BigDecimal) value),
          value -> Literal.FALSE,
          true);

  private static final ValueConstraint NUMERIC_AFFINITY =
      new ValueConstraint(
          NumericAffinity.SQL_STATE,
          NumericAffinity.ERROR_DETAIL,
          value -> NumericAffinity.preservesText((String) value),
          value -> Literal.FALSE,
          true);

  private static final String COLUMN_METADATA_SQL =
      "SELECT c.name, c.dflt_value, CAST(c.hidden > 1 AS TEXT), CAST(t.type = 'table' AND NOT t.wr AS TEXT)"
          + ", CAST(c.pk AS TEXT) FROM pragma_table_xinfo(%1$s, 'main') c, pragma_table_list(%1$s) t WHERE t.schema = 'main'";

  private static final Pattern DELETE_EVENT = Pattern.compile("(?i)\\bDELETE\\s+ON\\b");

  private static final String DEFERRED_VIOLATIONS_SQL =
"""
SELECT v."table", v.parent, v.fkid || ':' || ifnull(v.rowid, '')
FROM main.sqlite_schema s, pragma_foreign_key_check(s.name, 'main') v
WHERE s.type = 'table' AND s.sql LIKE '%INITIALLY%DEFERRED%'\
""";

  SqliteWriteDialect(SqliteDialect dialect) {
    super(dialect);
  }

  @Override
  public DdlDialect getDdlDialect() {
    return new SqliteDdlDialect(dialect, this);
  }

  private static boolean isStoredExactly(BigDecimal value) {
    BigDecimal normalizedDecimal = value.stripTrailingZeros();
    return normalizedDecimal.precision() <= SqliteValueCodec.DOUBLE_EXACT_DIGITS.getPrecision()
        || (normalizedDecimal.scale() <= 0
            && normalizedDecimal.toBigInteger().bitLength() < Long.SIZE);
  }

  @Override
  public TableWriteMetadata inspectTable(SqlExecutor session, TableProfile table) {
    Map<String, ColumnWriteMetadata> columns = new HashMap<>();
    boolean hasRowid = false;
    List<String> key = new ArrayList<>();
    for (List<@Nullable Object> row :
        queryTextRows(session, 5, COLUMN_METADATA_SQL.formatted(writeTextLiteral(table.name())))) {
      hasRowid = "1".equals(row.get(3));
      if (!"0".equals(row.get(4))) {
        key.add(String.valueOf(row.get(0)));
      }
      for (ColumnProfile column : table.columns()) {
        if (column.name().equals(row.get(0))) {
          columns.put(
              column.name(),
              buildColumnMetadata(table, column, (String) row.get(1), "1".equals(row.get(2))));
        }
      }
    }
    return new TableWriteMetadata(columns, hasRowid ? ROW_ID : List.of(), key, true, false);
  }

  private static ColumnWriteMetadata buildColumnMetadata(
      TableProfile table, ColumnProfile column, @Nullable String defaultSql, boolean generated) {
    DataType type = column.type();
    boolean isRowid =
        table.indexes().stream()
            .anyMatch(
                index -> index.name().equals("rowid") && index.columns().contains(column.name()));
    String messagePrefix = "column \"" + column.name() + "\": ";
    UnaryOperator<String> guard = null;
    List<ValueConstraint> constraints =
        type.kind().isFloat() || type.kind() == TypeKind.DATE ? List.of(STORABLE_VALUE) : List.of();
    if (isRowid) {
      // SQLite would replace NULL with the next generated rowid.
      guard =
          value ->
              "coalesce("
                  + value
                  + ", "
                  + buildRaiseExpression(
                      SqlState.NOT_NULL_VIOLATION,
                      messagePrefix + "null value violates not-null constraint")
                  + ")";
    } else if (type.kind() == TypeKind.NUMERIC
        || (type.kind() == TypeKind.DECIMAL
            && type.precision() > SqliteValueCodec.DOUBLE_EXACT_DIGITS.getPrecision())) {
      constraints = List.of(MAX_DECIMAL_DIGITS);
      guard =
          value ->
              ("CASE WHEN typeof(%1$s) <> 'text' OR length(trim(replace(%1$s, '.', ''), '-0')) <= 15"
                      + " OR CAST(CAST(%1$s AS INTEGER) AS TEXT) = %1$s THEN %1$s ELSE %2$s END")
                  .formatted(
                      value,
                      buildRaiseExpression(
                          SqlState.NUMERIC_VALUE_OUT_OF_RANGE,
                          messagePrefix + "SQLite keeps only 15 digits of a decimal"));
    } else if (column.traits().containsKey(NumericAffinity.TRAIT)) {
      constraints = List.of(NUMERIC_AFFINITY);
      String failure =
          buildRaiseExpression(
              NumericAffinity.SQL_STATE, messagePrefix + "a value " + NumericAffinity.ERROR_DETAIL);
      guard =
          value ->
              "CASE WHEN %s(%s) THEN %2$s ELSE %s END"
                  .formatted(NumericAffinity.FUNCTION_NAME, value, failure);
    }
    String collation =
        column.traits().getOrDefault(SqliteDialect.COLLATION, "").toUpperCase(Locale.ROOT);
    boolean hasNonBinaryCollation =
        type.kind().isText() && (collation.equals("NOCASE") || collation.equals("RTRIM"));
    return new ColumnWriteMetadata(
        isRowid ? "NULL" : defaultSql == null ? null : "(" + defaultSql + ")",
        isRowid,
        generated,
        hasNonBinaryCollation ? value -> "(" + value + " COLLATE " + collation + ")" : null,
        guard,
        constraints);
  }

  static String buildRaiseExpression(SqlState sqlState, String message) {
    return "setwise_fail('" + sqlState + "', " + SqliteDialect.quoteString(message) + ")";
  }

  @Override
  public @Nullable String findDeleteSideEffect(SqlExecutor session, TableProfile table) {
    String sql =
        "SELECT name, sql FROM main.sqlite_schema WHERE type = 'trigger' AND tbl_name = %s COLLATE NOCASE"
            .formatted(writeTextLiteral(table.name()));
    return queryTextRows(session, 2, sql).stream()
        .filter(row -> DELETE_EVENT.matcher(String.valueOf(row.get(1))).find())
        .findFirst()
        .map(row -> "that would fire the trigger " + row.getFirst())
        .orElse(null);
  }

  /**
   * Queries the violations of deferred foreign keys, which SQLite checks only at commit. A
   * violation that also exists in the committed rows was stored with enforcement off, and does not
   * fail the commit.
   */
  @Override
  public void checkDeferredConstraints(SqlExecutor session, Supplier<SqlExecutor> openReader) {
    Set<List<@Nullable Object>> violations =
        new LinkedHashSet<>(queryTextRows(session, 3, DEFERRED_VIOLATIONS_SQL));
    if (!violations.isEmpty()) {
      try (SqlExecutor reader = openReader.get()) {
        queryTextRows(reader, 3, DEFERRED_VIOLATIONS_SQL).forEach(violations::remove);
      }
    }
    if (!violations.isEmpty()) {
      List<@Nullable Object> violation = violations.iterator().next();
      throw new SetwiseException(
          SqlState.FOREIGN_KEY_VIOLATION,
          "a row of table %s violates its deferred foreign key to table %s"
              .formatted(violation.get(0), violation.get(1)));
    }
  }

  /** Returns true: RESTRICT is checked per row, and a bulk load consists of several statements. */
  @Override
  public boolean checksForeignKeysPerRow() {
    return true;
  }

  /** LIMIT keeps the parser from reading ON as a join condition of the INSERT's query. */
  @Override
  public @Nullable String findConstraintCheckClause(SqlExecutor session, TableProfile table) {
    String checksSql =
        "SELECT name FROM main.sqlite_schema WHERE type = 'table' AND name = %s COLLATE NOCASE AND sql LIKE '%%CHECK%%'"
            .formatted(writeTextLiteral(table.name()));
    return queryTextRows(session, 1, checksSql).isEmpty()
        ? null
        : "LIMIT -1 ON CONFLICT DO NOTHING";
  }

  @Override
  public TriggerTiming readTriggerTiming(SqlExecutor session, TableProfile table) {
    return queryTriggerTiming(
        session,
        """
        SELECT iif(type = 'view', 'OTHER', 'PER_ROW') FROM main.sqlite_schema
        WHERE type IN ('trigger', 'view') AND tbl_name = %s COLLATE NOCASE ORDER BY 1\
        """
            .formatted(writeTextLiteral(table.name())));
  }

  @Override
  public boolean supportsSavepoints() {
    return true;
  }

  /** Reads a table constraint from the table's definition, which alone has its name. */
  @Override
  public List<String> readConstraintColumns(SqlExecutor session, TableProfile table, String name) {
    String sql =
        "SELECT sql FROM main.sqlite_schema WHERE type = 'table' AND name = "
            + writeTextLiteral(table.name());
    Pattern constraint =
        Pattern.compile(
            "(?i)\\bCONSTRAINT\\s+[\"`\\[]?%s[\"`\\]]?\\s+(?:UNIQUE|PRIMARY\\s+KEY)\\s*\\(([^()]+)\\)"
                .formatted(Pattern.quote(name)));
    return queryTextRows(session, 1, sql).stream()
        .flatMap(row -> constraint.matcher(String.valueOf(row.getFirst())).results().limit(1))
        .flatMap(match -> Stream.of(match.group(1).split(",", -1)))
        .map(column -> column.strip().replaceAll("^[\"`\\[]|[\"`\\]]$", ""))
        .toList();
  }

  @Override
  public boolean hasOneWriter() {
    return true;
  }

  /**
   * Returns the column type for DDL. An INTEGER key becomes the rowid. INTERVAL is stored as TEXT,
   * because a type name containing INT has integer affinity.
   */
  @Override
  protected String getColumnType(DataType type, boolean key) {
    return switch (type.kind()) {
      case SMALLINT, INT, BIGINT -> key ? "INTEGER" : "BIGINT";
      case REAL, DOUBLE -> "REAL";
      case BYTES -> "BLOB";
      case TEXT, CHAR, ENUM, OTHER, INTERVAL, UNKNOWN -> "TEXT";
      default -> type.toString().toUpperCase(Locale.ROOT);
    };
  }

  @Override
  protected String writeCreateIndex(String schema, String table) {
    return "CREATE INDEX "
        + writeTableReference(schema, table + "_key")
        + " ON "
        + dialect.quoteIdentifier(table);
  }

  /**
   * Builds a DELETE with an IN subquery. SQLite has no USING clause, and EXISTS would scan the
   * whole target.
   */
  @Override
  public String writeDelete(
      TableProfile table,
      List<ColumnProfile> identity,
      @Nullable String source,
      List<String> where) {
    if (source == null) {
      return super.writeDelete(table, identity, null, where);
    }
    String key =
        identity.stream()
            .map(column -> TARGET + "." + dialect.quoteIdentifier(column.name()))
            .collect(Collectors.joining(", "));
    String matchingKeysSql =
        "SELECT "
            + key
            + " FROM "
            + source
            + ", "
            + table.reference()
            + " AS "
            + TARGET
            + writeWhereClause(where);
    return super.writeDelete(
        table, identity, null, List.of("(" + key + ") IN (" + matchingKeysSql + ")"));
  }
}
