package dev.setwise.adapters.mariadb;

import dev.setwise.adapters.jdbc.IndexPredicates;
import dev.setwise.adapters.jdbc.IsoDateTimeParser;
import dev.setwise.adapters.mariadb.MariaDbTypeMapping.StorageForm;
import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Param;
import dev.setwise.core.algebra.WindowCall;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.FunctionResolver;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.sql.BindParameters;
import dev.setwise.core.sql.Dialect;
import dev.setwise.core.sql.Dialect.Feature;
import dev.setwise.core.sql.FunctionTable;
import dev.setwise.core.sql.Inexact;
import dev.setwise.core.sql.SqlFragment;
import dev.setwise.core.sql.WriteDialect;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.TypeKind;
import java.util.List;
import java.util.Set;
import java.util.StringJoiner;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * The SQL dialect of MariaDB and MySQL. In generated SQL, text has the {@linkplain
 * ServerVariant#binaryCollation binary collation}, integers are signed, a REAL is a DOUBLE, a
 * TIMESTAMPTZ is a DATETIME in UTC, and a UUID is its lower-case text.
 */
public final class MariaDbDialect extends Dialect {
  public static final MariaDbDialect INSTANCE =
      new MariaDbDialect(
          ServerVariant.MARIADB, Set.of(Feature.WINDOW, Feature.WITH, Feature.RECURSION));

  /**
   * The MySQL dialect. WITH is disabled, because MySQL cannot read a temporary table twice through
   * a CTE.
   */
  static final MariaDbDialect MYSQL =
      new MariaDbDialect(ServerVariant.MYSQL, Set.of(Feature.WINDOW, Feature.RECURSION));

  /**
   * The maximum text length that fits in {@code max_sort_length} bytes, the only prefix that a sort
   * compares.
   */
  private static final int MAX_SORTED_CHARACTERS = 2000;

  /**
   * Marks a decimal expression that can overflow. MySQL reports the overflow with the same warning
   * as an index lookup of an out-of-range value.
   */
  static final String OVERFLOW_CHECK_MARKER = "/* checked */";

  /** A cast to at least this length has the type LONGTEXT or LONGBLOB. */
  private static final int LONG_CAST_LENGTH = 1 << 24;

  final ServerVariant variant;
  private final MariaDbPredicateWriter predicateWriter = new MariaDbPredicateWriter(this);

  private MariaDbDialect(ServerVariant variant, Set<Feature> features) {
    super(FunctionTableHolder.FUNCTIONS, features);
    this.variant = variant;
  }

  private static final class FunctionTableHolder {
    static final FunctionTable FUNCTIONS =
        FunctionTable.loadResource(MariaDbDialect.class, "functions.txt");
  }

  @Override
  public String getEngineName() {
    return variant.engine;
  }

  @Override
  public WriteDialect writes() {
    return new MariaDbWriteDialect(this);
  }

  @Override
  public String quoteIdentifier(String name) {
    return MariaDbSqlFormatter.quoteIdentifier(name);
  }

  @Override
  public String getTypeName(DataType type) {
    return switch (type.kind()) {
      case BOOLEAN, SMALLINT, INT, BIGINT -> "SIGNED";
      case DECIMAL -> {
        if (exceedsMaxScale(type)) {
          throw new Inexact("a value of type " + type);
        }
        yield "DECIMAL(" + type.precision() + "," + type.scale() + ")";
      }
      case REAL, DOUBLE -> "DOUBLE";
      case DATE -> "DATE";
      case TIME -> "TIME(6)";
      case TIMESTAMP, TIMESTAMPTZ -> "DATETIME(6)";
      case BYTES -> "BINARY";
      case NUMERIC, INTERVAL -> throw new Inexact("a value of type " + type);
      default -> "CHAR";
    };
  }

  private boolean exceedsMaxScale(DataType type) {
    return variant == ServerVariant.MYSQL && type.scale() > 30;
  }

  /**
   * Returns whether the server supports {@code type}. Infinite dates and numbers are an exception:
   * binding or loading one is an error.
   */
  @Override
  public boolean supportsType(DataType type) {
    return type.kind() != TypeKind.NUMERIC
        && type.kind() != TypeKind.INTERVAL
        && !exceedsMaxScale(type);
  }

  @Override
  public String writeLiteral(DataType type, @Nullable Object value) {
    if (!supportsType(type) || (value != null && !IsoDateTimeParser.isPortableValue(value))) {
      throw new Inexact("this value of type " + type);
    }
    return writeParameter(type, MariaDbSqlFormatter.formatLiteral(type, value));
  }

  /**
   * Formats a bind parameter. Its value is inlined as a typed literal, so only a decimal of scale 0
   * needs a cast. Text has an explicit collation, because the connection keeps the server's default
   * collation, which views depend on.
   */
  @Override
  public String writeParameter(DataType type, String placeholder) {
    return switch (type.kind()) {
      case DECIMAL -> type.scale() == 0 ? super.writeParameter(type, placeholder) : placeholder;
      case TEXT, CHAR, ENUM, UUID, OTHER, UNKNOWN ->
          applyCollation(placeholder, null, variant.binaryCollation);
      default -> placeholder;
    };
  }

  static boolean isLiteral(SqlFragment value) {
    return value.expr() instanceof Literal || value.expr() instanceof Param;
  }

  /**
   * Removes COLLATE from a literal, which then inherits the collation of the column that it is
   * compared with.
   */
  String removeCollation(SqlFragment value) {
    String sql = value.sql();
    String suffix = " COLLATE " + variant.binaryCollation + ")";
    return isLiteral(value) && sql.endsWith(suffix)
        ? sql.substring(1, sql.length() - suffix.length())
        : sql;
  }

  @Override
  protected String expandPlaceholder(String name, Call call, List<SqlFragment> args) {
    return switch (name) {
      case "collation" -> variant.binaryCollation;
      case "unchecked" -> {
        SqlFragment.StoredColumn stored = args.getFirst().stored();
        yield stored != null && StorageForm.of(stored.column()) == StorageForm.DATE
            ? stored.sql()
            : args.getFirst().sql();
      }
      default -> super.expandPlaceholder(name, call, args);
    };
  }

  @Override
  public String writeColumnRead(ColumnProfile column, String sql) {
    String messagePrefix = "column \"" + column.name() + "\": ";
    String zeroDatePredicate = "YEAR(%1$s) * MONTH(%1$s) * DAYOFMONTH(%1$s) = 0".formatted(sql);
    String value =
        SessionTimeZone.requiresConversion(column) ? SessionTimeZone.convertToUtc(sql) : sql;
    return switch (StorageForm.of(column)) {
      case PLAIN -> sql;
      case UNSIGNED, CAST -> "CAST(" + sql + " AS " + getTypeName(column.type()) + ")";
      case TEXT ->
          applyCollation(
              sql,
              "utf8mb4".equals(column.traits().get(MariaDbTypeMapping.CHARSET)) ? null : "utf8mb4",
              variant.binaryCollation);
      case LABEL, UUID -> applyCollation(sql, "utf8mb4", variant.binaryCollation);
      case DATE_OR_NULL -> "IF(" + zeroDatePredicate + ", NULL, " + value + ")";
      // A single TO_DAYS call is faster, but raises a warning for a zero date. The year 1 starts on
      // day 366.
      case DATE ->
          buildRangeCheck(
              sql,
              value,
              "IFNULL(TO_DAYS(" + sql + "), 0) < 366",
              messagePrefix + MariaDbColumnReader.ZERO_DATE_MESSAGE);
      case TIME ->
          buildRangeCheck(
              sql,
              value,
              sql + " NOT BETWEEN TIME '00:00:00' AND TIME '23:59:59.999999'",
              messagePrefix + MariaDbColumnReader.INVALID_TIME_MESSAGE);
    };
  }

  private static String buildRangeCheck(
      String sql, String value, String invalidPredicate, String message) {
    String failure =
        MariaDbErrors.buildRaiseExpression(SqlState.DATETIME_FIELD_OVERFLOW, message, sql);
    return "IF(IF(" + invalidPredicate + ", " + failure + ", 0), NULL, " + value + ")";
  }

  static String applyCollation(String sql, @Nullable String charset, String collation) {
    String text = charset == null ? sql : "CONVERT(" + sql + " USING " + charset + ")";
    return "(" + text + " COLLATE " + collation + ")";
  }

  /** Builds a sargable predicate that matches the zero dates in {@code column}. */
  static String buildZeroDatePredicate(String column) {
    return column + " < DATE '0001-01-01'";
  }

  /**
   * Formats a select-list item. Date-time values are returned as text, because the driver would
   * convert them through the client's time zone.
   */
  @Override
  public String writeOutputColumn(SqlFragment value) {
    StorageForm form = StorageForm.of(value);
    boolean validatedByReader =
        form == StorageForm.DATE || form == StorageForm.TIME || form == StorageForm.TEXT;
    String sql =
        validatedByReader && !SessionTimeZone.requiresConversion(value)
            ? IndexPredicates.getStoredColumnSql(value)
            : value.sql();
    return switch (value.getKind()) {
      case DATE, TIME, TIMESTAMP, TIMESTAMPTZ -> "CONCAT(" + sql + ")";
      default -> sql;
    };
  }

  /** Formats {@code value} as the operand of an exact comparison. */
  static String formatOperand(SqlFragment value) {
    if (value.getKind() == TypeKind.OTHER) {
      throw new Inexact("comparing " + value.getType());
    }
    return StorageForm.of(value) == StorageForm.UNSIGNED
        ? IndexPredicates.getStoredColumnSql(value)
        : value.sql();
  }

  private static boolean mayExceedSortLength(SqlFragment value) {
    int length = value.getType().precision();
    return value.getKind() == TypeKind.BYTES
        || (value.getKind().isText() && (length == 0 || length > MAX_SORTED_CHARACTERS));
  }

  /**
   * Formats a grouping or partitioning key. The server groups by sorting, so a long value is
   * replaced by its digest.
   */
  @Override
  public String writeEqualityKey(SqlFragment value) {
    if (mayExceedSortLength(value)) {
      return "LEFT(IF(LENGTH(%1$s) < 128, %1$s, SHA2(%1$s, 512)), 128)".formatted(value.sql());
    }
    return value.getKind() == TypeKind.OTHER ? formatOperand(value) : value.sql();
  }

  @Override
  public String writeOrderKey(SqlFragment value) {
    if (value.getKind() == TypeKind.ENUM) {
      StringJoiner field = new StringJoiner(", ", "NULLIF(FIELD(", "), 0)").add(value.sql());
      value.getType().labels().forEach(label -> field.add(MariaDbSqlFormatter.quoteString(label)));
      return field.toString();
    }
    return value.getKind() == TypeKind.OTHER ? formatOperand(value) : value.sql();
  }

  /** Returns whether {@code value} reads a date column whose index had no zero date. */
  private static boolean hasOnlyValidDates(SqlFragment value) {
    return IndexPredicates.getTrait(value, MariaDbTypeMapping.NO_ZERO_DATES) != null;
  }

  /** On a NOT NULL column, the server's IS NULL would match a zero date. */
  @Override
  public String writeIsNull(SqlFragment value) {
    SqlFragment.StoredColumn stored = value.stored();
    return stored != null && stored.column().nullable() && hasOnlyValidDates(value)
        ? "(" + stored.sql() + " IS NULL)"
        : super.writeIsNull(value);
  }

  /** Checks the extreme date instead of each date, so that the server takes it from the index. */
  @Override
  public String writeAggregate(
      AggregateCall call, List<SqlFragment> args, FunctionTable.Clauses clauses) {
    if ((call.name().equals("min") || call.name().equals("max"))
        && clauses.over().isEmpty()
        && args.getFirst().stored()
            instanceof SqlFragment.StoredColumn(ColumnProfile column, String sql)
        && hasOnlyValidDates(args.getFirst())
        && !SessionTimeZone.requiresConversion(column)) {
      return writeColumnRead(column, call.name() + "(" + sql + ")");
    }
    return super.writeAggregate(call, args, clauses);
  }

  @Override
  public boolean sortsNullsLowest() {
    return true;
  }

  /** Even a frame that only grows is scanned again. */
  @Override
  public boolean rescansFrame(WindowCall call) {
    return !call.supportsRowRemoval();
  }

  /**
   * Formats a sort key. The additional IS NULL key prevents reading in index order, even for a NOT
   * NULL column.
   */
  @Override
  public String writeSortKey(SqlFragment value, boolean descending, boolean nullsFirst) {
    if (mayExceedSortLength(value)) {
      throw new Inexact("sorting " + value.getType() + " of any length");
    }
    boolean sortsRawColumn =
        StorageForm.of(value) == StorageForm.UNSIGNED || hasOnlyValidDates(value);
    String key = sortsRawColumn ? IndexPredicates.getStoredColumnSql(value) : writeOrderKey(value);
    String direction = descending ? " DESC" : "";
    return (descending == nullsFirst ? key + " IS NULL" + direction + ", " : "") + key + direction;
  }

  @Override
  public String writeComparison(String operator, SqlFragment left, SqlFragment right) {
    return predicateWriter.writeComparison(operator, left, right);
  }

  @Override
  public @Nullable String writePrefilter(
      String operator, SqlFragment column, SqlFragment constant) {
    return predicateWriter.writePrefilter(operator, column, constant);
  }

  @Override
  public String writeNotDistinct(SqlFragment left, SqlFragment right) {
    return predicateWriter.writeNotDistinct(left, right);
  }

  @Override
  public String writeInList(SqlFragment value, List<SqlFragment> items) {
    return predicateWriter.writeInList(value, items);
  }

  /**
   * Returns a batch size below the threshold at which the server converts an IN list to a subquery,
   * which may not use the index.
   */
  @Override
  public int getMaxKeysPerBatch() {
    return 999;
  }

  @Override
  public int getMaxKeysPerScan() {
    return 30_000;
  }

  @Override
  public String writeKeyFilter(List<SqlFragment> key, RowBatch keys, BindParameters binds) {
    return predicateWriter.writeKeyFilter(key, keys, binds);
  }

  /**
   * Formats a function call, adding a sargable LIKE for a constant prefix. Under most collations
   * the server's index range for a prefix misses values in which a tab or an emoji follows it, so
   * the prefix is shortened by its last character.
   */
  @Override
  public String writeCall(Call call, List<SqlFragment> args) {
    // The server's own index range for LIKE would miss the same rows, so the column is wrapped in
    // CONCAT.
    SqlFragment column = args.isEmpty() ? null : args.get(0);
    String exactSql =
        column != null && call.hasName("like")
            ? super.writeCall(
                call,
                List.of(
                    new SqlFragment("CONCAT(" + column.sql() + ")", column.expr()), args.get(1)))
            : super.writeCall(call, args);
    if (variant == ServerVariant.MYSQL
        && call.type().kind() == TypeKind.DECIMAL
        && FunctionResolver.canFail(call)) {
      return exactSql + OVERFLOW_CHECK_MARKER;
    }
    String prefix =
        IndexPredicates.extractPrefix(call, args).replaceFirst("(?s)[^ -$&-\\[a-z].*", "");
    if (column == null || prefix.isEmpty()) {
      return exactSql;
    }
    String collation =
        String.valueOf(IndexPredicates.getTrait(column, MariaDbTypeMapping.COLLATION));
    if (!MariaDbPredicateWriter.supportsIndexPredicate(column)
        && !(StorageForm.of(column) == StorageForm.PLAIN
            && ServerVariant.isBinaryCollation(collation))) {
      return exactSql;
    }
    if (!collation.matches("utf8\\w*_general_ci|latin1_swedish_ci")) {
      prefix = prefix.replaceFirst("[A-Za-z0-9][^A-Za-z0-9]*$|^[^A-Za-z0-9]*$", "");
    }
    SqlFragment pattern =
        new SqlFragment(
            MariaDbSqlFormatter.quoteString(prefix.stripTrailing() + "%"), Literal.of(prefix));
    return "("
        + exactSql
        + " AND "
        + IndexPredicates.getStoredColumnSql(column)
        + " LIKE "
        + predicateWriter.convertToColumnCollation(column, pattern)
        + ")";
  }

  @Override
  public String writeLimit(@Nullable Long limit, long offset) {
    return super.writeLimit(limit == null ? Long.MAX_VALUE >> 2 : limit, offset);
  }

  /**
   * Returns false: the server resolves the columns of HAVING by name, and select-list aliases can
   * shadow them.
   */
  @Override
  public boolean pushesFiltersIntoGroups() {
    return false;
  }

  /**
   * Formats a value from the null-supplying side of an outer join. MySQL merges that side into the
   * outer query, and then sorts and evaluates a constant as if it were never NULL.
   */
  @Override
  public String writeNullExtended(SqlFragment value, @Nullable SqlFragment column) {
    if (variant != ServerVariant.MYSQL) {
      return value.sql();
    }
    String referencedSql =
        column == null
            ? "RAND()"
            : column.stored() == null ? column.sql() : IndexPredicates.getStoredColumnSql(column);
    return "IF(%1$s IS NULL OR %1$s IS NOT NULL, %2$s, NULL)".formatted(referencedSql, value.sql());
  }

  /**
   * Returns false: the server assumes that windows over different expressions share one sort order.
   */
  @Override
  public boolean supportsMixedWindows() {
    return false;
  }

  /**
   * Returns false: for a window, the server re-evaluates the null-extended values of an outer join
   * as if every row had matched.
   */
  @Override
  public boolean mergesSubqueriesUnderWindows() {
    return false;
  }

  @Override
  public boolean deduplicatesAggregates() {
    return false;
  }

  @Override
  public String getOrderedJoinKeyword() {
    return "STRAIGHT_JOIN";
  }

  @Override
  public String getDummyFromClause() {
    return " FROM DUAL";
  }

  /**
   * Widens {@code value} to its full type. The server takes each column's type from the seed, where
   * even a CAST is only as wide as its operand, and would truncate the values of later iterations.
   */
  @Override
  public String writeRecursiveColumn(SqlFragment value) {
    DataType type = value.getType();
    String widestValue =
        switch (type.kind()) {
          case BOOLEAN, SMALLINT, INT, BIGINT -> Long.toString(Long.MAX_VALUE);
          case BYTES -> "CAST(NULL AS BINARY(" + LONG_CAST_LENGTH + "))";
          case TEXT, CHAR, ENUM, UUID ->
              "CAST(NULL AS CHAR(%d) CHARACTER SET utf8mb4) COLLATE %s"
                  .formatted(
                      type.kind() == TypeKind.TEXT && type.precision() > 0
                          ? type.precision()
                          : LONG_CAST_LENGTH,
                      variant.binaryCollation);
          case OTHER, UNKNOWN -> throw new Inexact("a recursive query over " + type);
          default -> null;
        };
    return widestValue == null
        ? "CAST(" + value.sql() + " AS " + getTypeName(type) + ")"
        : "IF(TRUE, " + value.sql() + ", " + widestValue + ")";
  }

  /**
   * Returns true for MariaDB, which loses rows when it converts a recursion's work table from
   * memory to disk. A table with a BLOB column is on disk from the start.
   */
  @Override
  public boolean needsBlobInRecursion() {
    return variant == ServerVariant.MARIADB;
  }
}
