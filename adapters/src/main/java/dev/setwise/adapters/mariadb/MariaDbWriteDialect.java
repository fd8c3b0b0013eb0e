package dev.setwise.adapters.mariadb;

import dev.setwise.adapters.jdbc.CatalogProfiles;
import dev.setwise.adapters.jdbc.IsoDateTimeParser;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.ddl.DdlDialect;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.Coercions;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.ColumnWriteMetadata;
import dev.setwise.core.sql.SqlExecutor;
import dev.setwise.core.sql.TableWriteMetadata;
import dev.setwise.core.sql.ValueConstraint;
import dev.setwise.core.sql.WriteDialect;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import java.math.BigInteger;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Generates DML and DDL for MariaDB and MySQL, and reads the write metadata of their tables. */
final class MariaDbWriteDialect extends WriteDialect implements DdlDialect.Provider {
  private static final String COLUMN_METADATA_SQL =
      """
      SELECT column_name, IF(column_default IS NULL AND extra NOT LIKE '%%auto_increment%%', NULL, 'DEFAULT'),
        extra, data_type, CONCAT(character_octet_length),
        (SELECT table_type FROM information_schema.tables WHERE table_schema = %1$s AND table_name = %2$s LIMIT 1),
        CONCAT(YEAR(FROM_UNIXTIME(4294967295)))
      FROM information_schema.columns WHERE table_schema = %1$s AND table_name = %2$s\
      """;

  private static final Map<String, Integer> INTEGER_BITS =
      Map.of("tinyint", 8, "smallint", 16, "mediumint", 24, "int", 32, "bigint", 64);

  private static final Map<String, String> CHARSETS =
      Map.of(
          "ascii",
          "US-ASCII",
          "latin1",
          "windows-1252",
          "latin2",
          "ISO-8859-2",
          "cp1250",
          "windows-1250",
          "cp1251",
          "windows-1251");

  private static final Pattern ENUM_LABEL_PATTERN = Pattern.compile("'((?:[^']|'')*+)'");

  /**
   * The maximum length of a text key column. An index key is limited to 3,072 bytes, which fits
   * four such columns of four-byte characters.
   */
  private static final int MAX_KEY_LENGTH = 191;

  private static final int MAX_VARCHAR_LENGTH = 255;

  private final ServerVariant variant;

  MariaDbWriteDialect(MariaDbDialect dialect) {
    super(dialect);
    this.variant = dialect.variant;
  }

  @Override
  public TableWriteMetadata inspectTable(SqlExecutor session, TableProfile table) {
    String rollbackRisk =
        new WriteDependencyAnalyzer((columnCount, sql) -> queryTextRows(session, columnCount, sql))
            .findRollbackRisk(new ObjectName(table.schema(), table.name()));
    Map<String, List<@Nullable Object>> rowsByColumn = new HashMap<>();
    boolean isView = false;
    for (List<@Nullable Object> row :
        queryTextRows(
            session,
            7,
            COLUMN_METADATA_SQL.formatted(
                MariaDbSqlFormatter.quoteString(table.schema()),
                MariaDbSqlFormatter.quoteString(table.name())))) {
      isView = "VIEW".equals(row.get(5));
      rowsByColumn.put(String.valueOf(row.get(0)), row);
    }
    Map<String, ColumnWriteMetadata> columns = new HashMap<>();
    for (ColumnProfile column : table.columns()) {
      List<@Nullable Object> row = rowsByColumn.get(column.name());
      if (row != null) {
        columns.put(column.name(), buildColumnMetadata(column, row));
      }
    }
    return new TableWriteMetadata(
        columns, List.of(), List.of(), !isView, false, rollbackRisk, Set.of(), List.of());
  }

  private ColumnWriteMetadata buildColumnMetadata(
      ColumnProfile column, List<@Nullable Object> row) {
    String extra = String.valueOf(row.get(2));
    String type = String.valueOf(row.get(3));
    String declaredType = column.traits().getOrDefault(CatalogProfiles.DECLARED_TYPE, type);
    List<ValueConstraint> constraints = new ArrayList<>();
    UnaryOperator<String> guard = null;
    if (type.equals("enum")) {
      List<String> labels =
          ENUM_LABEL_PATTERN
              .matcher(declaredType)
              .results()
              .map(label -> label.group(1).replace("''", "'").replace("\\\\", "\\"))
              .toList();
      constraints.add(buildEnumConstraint(labels));
      // The server matches ENUM labels case-insensitively, and interprets a number as a label's
      // ordinal.
      String labelList =
          labels.stream().map(this::writeTextLiteral).collect(Collectors.joining(", "));
      guard =
          buildValueGuard(
              "%s NOT IN (" + labelList.replace("%", "%%") + ")",
              SqlState.INVALID_TEXT_REPRESENTATION,
              column,
              "invalid input value for enum column");
    } else if (!column.nullable()
        && (type.equals("timestamp") || extra.contains("auto_increment"))) {
      // The server would replace NULL with the current timestamp or the next AUTO_INCREMENT value.
      guard =
          buildValueGuard(
              "%s IS NULL",
              SqlState.NOT_NULL_VIOLATION, column, "null value violates not-null constraint");
    }
    // MySQL's functions support dates after 2038, but its TIMESTAMP columns do not. In MariaDB both
    // do since 11.5.
    boolean supportsPost2038 = variant == ServerVariant.MARIADB && row.get(6) != null;
    addRangeConstraint(column.type(), type, declaredType, supportsPost2038, constraints);
    if (row.get(4) != null) {
      addTextConstraints(column, type, Long.parseLong(String.valueOf(row.get(4))), constraints);
    }
    return new ColumnWriteMetadata(
        (String) row.get(1),
        extra.contains("auto_increment"),
        extra.contains(" GENERATED"),
        buildCollationKey(column),
        SessionTimeZone.addConversion(column, guard),
        constraints);
  }

  private static UnaryOperator<String> buildValueGuard(
      String violationPredicate, SqlState sqlState, ColumnProfile column, String detail) {
    String message = "column \"" + column.name() + "\": " + detail;
    return value ->
        "IF(IF(%s, %s, 0), NULL, %s)"
            .formatted(
                violationPredicate.formatted(value),
                MariaDbErrors.buildRaiseExpression(sqlState, message, "ISNULL(" + value + ")"),
                value);
  }

  private static ValueConstraint buildEnumConstraint(List<String> labels) {
    List<Expr> items = labels.stream().<Expr>map(Literal::of).toList();
    return new ValueConstraint(
        SqlState.INVALID_TEXT_REPRESENTATION,
        "is not one of the column's labels",
        labels::contains,
        value -> Coercions.buildInList(value, items, ZoneOffset.UTC),
        false);
  }

  private static void addRangeConstraint(
      DataType type,
      String name,
      String declaredType,
      boolean supportsPost2038,
      List<ValueConstraint> constraints) {
    boolean unsigned = declaredType.contains(" unsigned");
    Integer bits = INTEGER_BITS.get(name);
    if (bits != null && (unsigned || bits == 8 || bits == 24)) {
      BigInteger upperBound = BigInteger.ONE.shiftLeft(unsigned ? bits : bits - 1);
      constraints.add(
          ValueConstraint.ofRange(
              type,
              unsigned ? "0" : upperBound.negate().toString(),
              upperBound.subtract(BigInteger.ONE).toString(),
              declaredType));
    } else if (unsigned && type.kind() == TypeKind.DECIMAL) {
      String maxValue =
          "9".repeat(type.precision() - type.scale()) + "." + "9".repeat(type.scale());
      constraints.add(ValueConstraint.ofRange(type, "0", maxValue, declaredType));
    } else if (name.equals("year")) {
      ValueConstraint yearRange = ValueConstraint.ofRange(type, "1901", "2155", declaredType);
      constraints.add(
          new ValueConstraint(
              yearRange.sqlState(),
              yearRange.violationMessage(),
              yearRange.valuePredicate().or(value -> (Long) value == 0),
              value ->
                  Exprs.buildOr(
                      List.of(
                          Call.ofPredicate("=", value, new Literal(type, 0L)),
                          yearRange.sufficientCondition().apply(value))),
              false));
    } else if (name.equals("timestamp")) {
      String maxTimestamp =
          supportsPost2038 ? "2106-02-07 06:28:15.999999" : "2038-01-19 03:14:07.999999";
      constraints.add(
          ValueConstraint.ofRange(type, "1970-01-01 00:00:01", maxTimestamp, declaredType));
    } else if (type.kind() == TypeKind.DATE
        || type.kind() == TypeKind.TIMESTAMP
        || type.kind().isFloat()) {
      constraints.add(
          ValueConstraint.ofEngine(
              type.kind().isFloat()
                  ? SqlState.NUMERIC_VALUE_OUT_OF_RANGE
                  : SqlState.DATETIME_FIELD_OVERFLOW,
              "is out of range for " + declaredType,
              IsoDateTimeParser::isPortableValue));
    }
  }

  private static void addTextConstraints(
      ColumnProfile column, String type, long maxBytes, List<ValueConstraint> constraints) {
    String charset = column.traits().getOrDefault(MariaDbTypeMapping.CHARSET, "");
    boolean utf8 = charset.startsWith("utf8");
    if (type.endsWith("binary") || type.endsWith("blob")) {
      constraints.add(
          new ValueConstraint(
              SqlState.STRING_DATA_RIGHT_TRUNCATION,
              "is longer than " + maxBytes + " bytes",
              value -> ((byte[]) value).length <= maxBytes,
              value -> Literal.FALSE,
              true));
    } else if (type.endsWith("text") && !type.equals("longtext")) {
      long maxCharacters = utf8 ? maxBytes / 4 : maxBytes;
      constraints.add(
          new ValueConstraint(
              SqlState.STRING_DATA_RIGHT_TRUNCATION,
              "is longer than " + maxBytes + " bytes",
              value ->
                  ((String) value).length() <= maxCharacters
                      || (utf8
                          && ((String) value).getBytes(StandardCharsets.UTF_8).length <= maxBytes),
              value ->
                  Call.ofPredicate(
                      "<=", Call.of("length", DataType.INT, value), Literal.of(maxCharacters)),
              true));
    }
    Predicate<Object> encodable = null;
    if (charset.equals("utf8mb3") || charset.equals("utf8") || charset.equals("ucs2")) {
      encodable = value -> ((String) value).chars().noneMatch(c -> Character.isSurrogate((char) c));
    } else if (CHARSETS.containsKey(charset)) {
      Charset encoding = Charset.forName(CHARSETS.get(charset));
      encodable =
          value ->
              ((String) value).chars().allMatch(c -> c < 128)
                  || encoding.newEncoder().canEncode((String) value);
    }
    if (encodable != null) {
      constraints.add(
          new ValueConstraint(
              SqlState.CHARACTER_NOT_IN_REPERTOIRE,
              "has a character that " + charset + " lacks",
              encodable,
              value -> Literal.FALSE,
              true));
    }
  }

  private static @Nullable UnaryOperator<String> buildCollationKey(ColumnProfile column) {
    String charset = column.traits().get(MariaDbTypeMapping.CHARSET);
    String collation = column.traits().get(MariaDbTypeMapping.COLLATION);
    return MariaDbTypeMapping.StorageForm.of(column) != MariaDbTypeMapping.StorageForm.TEXT
        ? null
        : value -> "(CONVERT(" + value + " USING " + charset + ") COLLATE " + collation + ")";
  }

  @Override
  public @Nullable String findDeleteSideEffect(SqlExecutor session, TableProfile table) {
    String sql =
"""
SELECT CONCAT('that would fire the trigger ', trigger_name) FROM information_schema.triggers
WHERE event_object_schema = %1$s AND event_object_table = %2$s AND event_manipulation = 'DELETE'
UNION ALL SELECT 'that would change the tables behind the view' FROM information_schema.tables
WHERE table_schema = %1$s AND table_name = %2$s AND table_type = 'VIEW'\
"""
            .formatted(writeTextLiteral(table.schema()), writeTextLiteral(table.name()));
    return queryTextRows(session, 1, sql).stream()
        .findFirst()
        .map(row -> (String) row.getFirst())
        .orElse(null);
  }

  @Override
  public boolean checksForeignKeysPerRow() {
    return true;
  }

  /** Returns null for a table with triggers, which the clause would fire. */
  @Override
  public @Nullable String findConstraintCheckClause(SqlExecutor session, TableProfile table) {
    String checksSql =
        "SELECT constraint_name FROM information_schema.table_constraints WHERE table_schema = %s AND table_name = %s AND constraint_type = 'CHECK'"
            .formatted(
                MariaDbSqlFormatter.quoteString(table.schema()),
                MariaDbSqlFormatter.quoteString(table.name()));
    if (queryTextRows(session, 1, checksSql).isEmpty()
        || readTriggerTiming(session, table) != TriggerTiming.NO_TRIGGERS) {
      return null;
    }
    String column =
        table.reference() + "." + dialect.quoteIdentifier(table.columns().getFirst().name());
    return "ON DUPLICATE KEY UPDATE " + column + " = " + column;
  }

  @Override
  public TriggerTiming readTriggerTiming(SqlExecutor session, TableProfile table) {
    String sql =
        """
        SELECT 'PER_ROW' FROM information_schema.triggers
        WHERE event_object_schema = %1$s AND event_object_table = %2$s
        UNION ALL SELECT 'OTHER' FROM information_schema.tables
        WHERE table_schema = %1$s AND table_name = %2$s AND table_type = 'VIEW'\
        """
            .formatted(
                MariaDbSqlFormatter.quoteString(table.schema()),
                MariaDbSqlFormatter.quoteString(table.name()));
    return queryTriggerTiming(session, sql);
  }

  @Override
  public boolean changesOnUpdate(SqlExecutor session, TableProfile table, ColumnProfile column) {
    String sql =
        COLUMN_METADATA_SQL.formatted(
                MariaDbSqlFormatter.quoteString(table.schema()),
                MariaDbSqlFormatter.quoteString(table.name()))
            + " AND extra LIKE '%on update%'";
    return (column.type().kind() == TypeKind.TIMESTAMP
            || column.type().kind() == TypeKind.TIMESTAMPTZ)
        && queryTextRows(session, 7, sql).stream()
            .anyMatch(row -> column.name().equals(row.getFirst()));
  }

  @Override
  public boolean supportsSavepoints() {
    return true;
  }

  /** A write that converts a time zone may be retried, which requires that it returns no rows. */
  @Override
  public boolean supportsInsertReturning(List<ColumnProfile> columns) {
    return variant == ServerVariant.MARIADB
        && columns.stream().noneMatch(SessionTimeZone::requiresConversion);
  }

  @Override
  public boolean commitsOnDdl() {
    return true;
  }

  @Override
  public boolean bypassesSnapshot() {
    return true;
  }

  /** Returns true for MySQL, whose catalog is stored in InnoDB tables. */
  @Override
  public boolean catalogTakesSnapshot() {
    return variant == ServerVariant.MYSQL;
  }

  @Override
  public List<String> buildConflictQueries(
      SqlExecutor session,
      TableProfile table,
      @Nullable String source,
      List<String> where,
      Collection<TableProfile> cascadeCandidates) {
    String from = formatTableReferences(table, source);
    List<String> queries = new ArrayList<>();
    queries.add(ConflictQuery.buildQuery(table, table.reference(), from + writeWhereClause(where)));
    CascadePathFinder pathFinder =
        new CascadePathFinder(
            (columnCount, sql) -> queryTextRows(session, columnCount, sql), table);
    for (TableProfile candidate : cascadeCandidates) {
      for (String joins : pathFinder.findJoins(candidate)) {
        queries.add(
            ConflictQuery.buildQuery(
                candidate,
                CascadePathFinder.DESCENDANT_ALIAS,
                from + joins + writeWhereClause(where)));
      }
    }
    return queries;
  }

  /**
   * Uses InnoDB's own check, which MariaDB has since 10.6.18. It tests every row that the statement
   * locks, so the source is read first, and no other row of the target is visited.
   */
  @Override
  public @Nullable String writeCheckedUpdate(
      SqlExecutor session,
      TableProfile table,
      Map<ColumnProfile, String> values,
      String source,
      List<String> where) {
    if (variant != ServerVariant.MARIADB
        || queryTextRows(session, 2, "SHOW VARIABLES LIKE 'innodb_snapshot_isolation'").isEmpty()) {
      return null;
    }
    return "SET STATEMENT innodb_snapshot_isolation = ON FOR UPDATE %s STRAIGHT_JOIN %s FORCE INDEX (PRIMARY) %s%s"
        .formatted(
            source,
            table.reference(),
            writeSetClause(table.reference() + ".", values),
            writeWhereClause(where));
  }

  @Override
  protected String getColumnType(DataType type, boolean key) {
    return switch (type.kind()) {
      case BOOLEAN -> "BIT(1)";
      case SMALLINT, INT, BIGINT -> type.kind().name();
      case NUMERIC -> key ? "DECIMAL(38,12)" : "DECIMAL(38," + DataType.QUOTIENT_SCALE + ")";
      case REAL -> "FLOAT";
      case TIMESTAMPTZ -> "TIMESTAMP(6)";
      case BYTES -> key ? "VARBINARY(" + MAX_VARCHAR_LENGTH + ")" : "LONGBLOB";
      case DECIMAL, DOUBLE, DATE, TIME, TIMESTAMP -> dialect.getTypeName(type);
      case UUID -> variant == ServerVariant.MYSQL ? "CHAR(36)" : "UUID";
      default ->
          getTextTypeName(type, key) + " CHARACTER SET utf8mb4 COLLATE " + variant.binaryCollation;
    };
  }

  @Override
  public DdlDialect getDdlDialect() {
    return new MariaDbDdlDialect(dialect, this, variant);
  }

  private static String getTextTypeName(DataType type, boolean key) {
    if (type.kind().isText() && type.precision() > 0 && type.precision() <= MAX_VARCHAR_LENGTH) {
      return "VARCHAR(" + type.precision() + ")";
    }
    return key ? "VARCHAR(" + MAX_KEY_LENGTH + ")" : "LONGTEXT";
  }

  @Override
  public List<String> writeCreateTable(
      String schema,
      String name,
      List<ColumnProfile> columns,
      List<String> primaryKey,
      List<String> index) {
    String table = super.writeCreateTable(schema, name, columns, primaryKey, index).get(0);
    String key = index.isEmpty() ? "" : ", KEY " + writeNameList(index);
    return List.of(table.substring(0, table.length() - 1) + key + ") ENGINE = InnoDB");
  }

  /**
   * Formats the source of a write. If {@code readsTarget}, a LIMIT forces the server to materialize
   * the rows before it modifies any.
   */
  @Override
  public String writeSource(String query, boolean readsTarget) {
    return super.writeSource(
        readsTarget ? "SELECT * FROM (" + query + ") q" + dialect.writeOptimizationFence() : query,
        false);
  }

  @Override
  public String writeInsertDefaults(TableProfile table) {
    return "INSERT INTO " + table.reference() + " () VALUES ()";
  }

  /**
   * Returns the qualified table name, because DELETE accepts an alias only on a connection that has
   * a current database.
   */
  @Override
  public String getTargetQualifier(TableProfile table) {
    return table.reference();
  }

  @Override
  public String writeUpdate(
      TableProfile table,
      Map<ColumnProfile, String> values,
      @Nullable String source,
      List<String> where) {
    if (variant == ServerVariant.MYSQL && values.size() > 1) {
      // MySQL evaluates each assignment on the results of earlier ones, unless the target is not
      // the first table of the join.
      String singleRowSource =
          "(SELECT 1 AS n UNION ALL SELECT 2) once" + (source == null ? "" : " JOIN " + source);
      List<String> predicates = new ArrayList<>(where);
      predicates.add("once.n = 1");
      return "UPDATE "
          + singleRowSource
          + " STRAIGHT_JOIN "
          + formatTableReferences(table, null)
          + " "
          + writeSetClause(table.reference() + ".", values)
          + writeWhereClause(predicates);
    }
    return "UPDATE "
        + formatTableReferences(table, source)
        + " "
        + writeSetClause(table.reference() + ".", values)
        + writeWhereClause(where);
  }

  @Override
  public String writeDelete(
      TableProfile table,
      List<ColumnProfile> identity,
      @Nullable String source,
      List<String> where) {
    return "DELETE "
        + (source == null ? "" : table.reference() + " ")
        + "FROM "
        + formatTableReferences(table, source)
        + writeWhereClause(where);
  }

  private static String formatTableReferences(TableProfile table, @Nullable String source) {
    return table.reference() + (source == null ? "" : " JOIN " + source);
  }
}
