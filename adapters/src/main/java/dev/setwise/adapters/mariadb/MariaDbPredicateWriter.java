package dev.setwise.adapters.mariadb;

import dev.setwise.adapters.jdbc.IndexPredicates;
import dev.setwise.adapters.jdbc.IsoDateTimeParser;
import dev.setwise.adapters.mariadb.MariaDbTypeMapping.StorageForm;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.sql.BindParameters;
import dev.setwise.core.sql.SqlFragment;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.TypeKind;
import java.util.List;
import java.util.Objects;
import java.util.UUID;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Writes exact comparisons, each with the weaker predicate through which an index applies. */
final class MariaDbPredicateWriter {
  /**
   * The character sets that encode each character in exactly one way, so that conversion
   * round-trips.
   */
  private static final Pattern ROUND_TRIP_CHARSETS =
      Pattern.compile("utf.*|ucs2|ascii|latin\\d|cp125\\d");

  private final MariaDbDialect dialect;

  MariaDbPredicateWriter(MariaDbDialect dialect) {
    this.dialect = dialect;
  }

  String writeComparison(String operator, SqlFragment left, SqlFragment right) {
    boolean isEquality = operator.equals("=");
    boolean byLabel = left.getKind() == TypeKind.ENUM && !isEquality && !operator.equals("<>");
    String exactSql =
        byLabel
            ? dialect.writeOrderKey(left) + " " + operator + " " + dialect.writeOrderKey(right)
            : MariaDbDialect.formatOperand(left)
                + " "
                + operator
                + " "
                + MariaDbDialect.formatOperand(right);
    String recheckPredicate =
        indexLookupRounds(left, right)
            ? formatNonSargableOperand(left)
                + " "
                + operator
                + " "
                + MariaDbDialect.formatOperand(right)
            : indexLookupRounds(right, left)
                ? MariaDbDialect.formatOperand(left)
                    + " "
                    + operator
                    + " "
                    + formatNonSargableOperand(right)
                : null;
    if (operator.equals("<>")) {
      // Under NOT, the server rewrites the inequality as an equality.
      return "(" + exactSql + (recheckPredicate == null ? "" : " OR " + recheckPredicate) + ")";
    } else if (isEquality && recheckPredicate != null) {
      return "(" + exactSql + " AND " + recheckPredicate + ")";
    }
    String collation = IndexPredicates.getTrait(left, MariaDbTypeMapping.COLLATION);
    if (isEquality
        && StorageForm.of(left) == StorageForm.TEXT
        && StorageForm.of(right) == StorageForm.TEXT
        && Objects.equals(
            collation, IndexPredicates.getTrait(right, MariaDbTypeMapping.COLLATION))) {
      return "("
          + exactSql
          + " AND "
          + IndexPredicates.getStoredColumnSql(left)
          + " = "
          + IndexPredicates.getStoredColumnSql(right)
          + ")";
    }
    String commutedOperator = operator.replace('<', '#').replace('>', '<').replace('#', '>');
    return "("
        + exactSql
        + buildImpliedPredicate(left, operator, right)
        + buildImpliedPredicate(right, commutedOperator, left)
        + ")";
  }

  /**
   * Returns whether an index lookup on {@code column} would round {@code value}, so that 0.4
   * matches 0. The server does not re-evaluate the predicate used for the lookup, so a recheck
   * predicate is added.
   */
  private static boolean indexLookupRounds(SqlFragment column, SqlFragment value) {
    return column.getKind().isFixedPoint()
        && value.getType().scale() > column.getType().scale()
        && !IndexPredicates.isConstant(column)
        && !ExprProperties.isVolatile(column.expr())
        && !ExprProperties.isVolatile(value.expr());
  }

  private static String formatNonSargableOperand(SqlFragment column) {
    return MariaDbDialect.formatOperand(column) + " + 0";
  }

  /**
   * Builds a prefilter on the raw column: the zero-date check costs more than reading the row, and
   * the server has statistics only for a raw column. An indexed column already has its implied
   * predicate.
   */
  @Nullable String writePrefilter(String operator, SqlFragment column, SqlFragment constant) {
    boolean supportsOperator =
        operator.equals("=")
            || (column.getKind() != TypeKind.UUID
                && !column.getKind().isText()
                && !operator.equals("<>"));
    if (!supportsOperator
        || !supportsIndexPredicate(column)
        || IndexPredicates.isIndexed(column)
        || SessionTimeZone.requiresConversion(column)) {
      return null;
    }
    String predicate =
        IndexPredicates.getStoredColumnSql(column)
            + " "
            + operator
            + " "
            + convertToColumnCollation(column, constant);
    // Zero dates sort below all other dates and must pass the prefilter to reach the zero-date
    // check.
    return mayContainZeroDate(column) && !operator.startsWith("<")
        ? includeZeroDates(column, predicate)
        : "(" + predicate + ")";
  }

  /**
   * Builds an additional conjunct that the exact predicate implies and that an index or a hash join
   * can use. Returns "" if there is none.
   */
  private String buildImpliedPredicate(SqlFragment column, String operator, SqlFragment other) {
    boolean constant = IndexPredicates.isConstant(other);
    boolean isEquality = operator.equals("=");
    if (!supportsIndexPredicate(column)
        || (!IndexPredicates.isIndexed(column) && (constant || !isEquality))
        || (!isEquality && column.getKind().isText())
        || (!isEquality && column.getKind() == TypeKind.UUID)) {
      return "";
    }
    if (mayContainZeroDate(column) && !constant) {
      return "";
    }
    String rawColumn = IndexPredicates.getStoredColumnSql(column);
    if (!SessionTimeZone.requiresConversion(column)) {
      return " AND "
          + includeZeroDates(
              column, rawColumn + " " + operator + " " + convertToColumnCollation(column, other));
    } else if (isEquality && SessionTimeZone.requiresConversion(other)) {
      return " AND "
          + includeZeroDates(column, rawColumn + " = " + IndexPredicates.getStoredColumnSql(other));
    } else if (operator.equals("<>") || !IndexPredicates.isIndexed(column)) {
      return "";
    }
    return " AND "
        + includeZeroDates(
            column, SessionTimeZone.createIndexRange(rawColumn, operator, other.sql()));
  }

  /** Builds a sargable predicate on the raw column that matches a superset of {@code values}. */
  private String buildIndexPredicate(SqlFragment column, List<SqlFragment> values) {
    String rawColumn = IndexPredicates.getStoredColumnSql(column);
    return includeZeroDates(
        column,
        SessionTimeZone.requiresConversion(column)
            ? values.stream()
                .map(value -> SessionTimeZone.createIndexRange(rawColumn, "=", value.sql()))
                .collect(Collectors.joining(" OR ", "(", ")"))
            : rawColumn
                + " IN ("
                + SqlFragment.joinWithCommas(
                    values, value -> convertToColumnCollation(column, value))
                + ")");
  }

  /**
   * Returns whether {@code column} is read through a non-sargable expression for which a weaker,
   * sargable predicate exists.
   */
  static boolean supportsIndexPredicate(SqlFragment column) {
    return switch (StorageForm.of(column)) {
      case TEXT ->
          ROUND_TRIP_CHARSETS
              .matcher(String.valueOf(IndexPredicates.getTrait(column, MariaDbTypeMapping.CHARSET)))
              .matches();
      case UUID, DATE, DATE_OR_NULL -> true;
      default -> false;
    };
  }

  /**
   * Converts {@code value} to the character set and collation of {@code column}. An unrepresentable
   * character becomes "?", and the exact predicate removes the resulting false matches.
   */
  String convertToColumnCollation(SqlFragment column, SqlFragment value) {
    // A literal inherits the column's collation implicitly, which is faster in a long IN list.
    if (StorageForm.of(column) != StorageForm.TEXT
        || (MariaDbDialect.isLiteral(value)
            && "utf8mb4".equals(IndexPredicates.getTrait(column, MariaDbTypeMapping.CHARSET)))) {
      return dialect.removeCollation(value);
    }
    String collation =
        String.valueOf(IndexPredicates.getTrait(column, MariaDbTypeMapping.COLLATION));
    return MariaDbDialect.applyCollation(
        value.sql(), IndexPredicates.getTrait(column, MariaDbTypeMapping.CHARSET), collation);
  }

  private static boolean mayContainZeroDate(SqlFragment column) {
    return StorageForm.of(column) == StorageForm.DATE
        && IndexPredicates.getTrait(column, MariaDbTypeMapping.NO_ZERO_DATES) == null;
  }

  /**
   * Extends {@code predicate} so that a zero date either reaches the exact predicate and raises its
   * error, or makes the result NULL.
   */
  private static String includeZeroDates(SqlFragment column, String predicate) {
    if (StorageForm.of(column) == StorageForm.DATE_OR_NULL) {
      return "(" + predicate + " OR (" + column.sql() + " IS NULL AND NULL))";
    }
    return mayContainZeroDate(column)
        ? "("
            + predicate
            + " OR "
            + MariaDbDialect.buildZeroDatePredicate(IndexPredicates.getStoredColumnSql(column))
            + ")"
        : predicate;
  }

  String writeNotDistinct(SqlFragment left, SqlFragment right) {
    String predicate =
        "("
            + MariaDbDialect.formatOperand(left)
            + " <=> "
            + MariaDbDialect.formatOperand(right)
            + ")";
    return hashJoinDropsNulls(left) || hashJoinDropsNulls(right)
        ? "(" + predicate + " IS TRUE)"
        : predicate;
  }

  /**
   * Returns whether the server's hash join fails to match NULLs of this type, in which case the
   * value must not be usable as a hash key.
   */
  private static boolean hashJoinDropsNulls(SqlFragment value) {
    return switch (value.getKind()) {
      case DECIMAL, TIME, TIMESTAMP, TIMESTAMPTZ -> true;
      default -> false;
    };
  }

  String writeInList(SqlFragment value, List<SqlFragment> items) {
    boolean storedText = value.stored() != null && value.getKind().isText();
    String inList =
        " IN ("
            + SqlFragment.joinWithCommas(
                items,
                item ->
                    storedText ? dialect.removeCollation(item) : MariaDbDialect.formatOperand(item))
            + ")";
    String exactSql = MariaDbDialect.formatOperand(value) + inList;
    if (items.stream().anyMatch(item -> indexLookupRounds(value, item))
        && items.stream().noneMatch(item -> ExprProperties.isVolatile(item.expr()))) {
      return "(" + exactSql + " AND " + formatNonSargableOperand(value) + inList + ")";
    } else if (!supportsIndexPredicate(value) || !IndexPredicates.isIndexed(value)) {
      return "(" + exactSql + ")";
    }
    return "(" + exactSql + " AND " + buildIndexPredicate(value, items) + ")";
  }

  /**
   * Builds an IN predicate for a batch of keys. A second row-value list, on the raw columns, makes
   * the index usable.
   */
  String writeKeyFilter(List<SqlFragment> key, RowBatch keys, BindParameters binds) {
    List<List<SqlFragment>> boundKeys =
        IndexPredicates.bindKeys(keys, binds, dialect, IsoDateTimeParser::isPortableValue);
    if (key.size() == 1) {
      // The server converts no list under IS TRUE to a subquery.
      String inList = writeInList(key.get(0), boundKeys.get(0));
      return keys.getRowCount() > dialect.getMaxKeysPerBatch()
          ? "(" + inList + " IS TRUE)"
          : inList;
    }
    String exactSql =
        "("
            + SqlFragment.joinWithCommas(key, MariaDbDialect::formatOperand)
            + ") IN ("
            + IndexPredicates.renderTuples(boundKeys, (i, item) -> item.sql())
            + ")";
    for (int i = 0; i < key.size(); i++) {
      if (SessionTimeZone.requiresConversion(key.get(i)) && IndexPredicates.isIndexed(key.get(i))) {
        exactSql += " AND " + buildIndexPredicate(key.get(i), boundKeys.get(i));
      }
    }
    Predicate<SqlFragment> needsIndexPredicate =
        column ->
            supportsIndexPredicate(column)
                && IndexPredicates.isIndexed(column)
                && !SessionTimeZone.requiresConversion(column);
    if (key.stream().noneMatch(needsIndexPredicate)) {
      return "(" + exactSql + ")";
    }
    Predicate<SqlFragment> usesRawColumn =
        column -> needsIndexPredicate.test(column) && !mayContainZeroDate(column);
    String columns =
        SqlFragment.joinWithCommas(
            key,
            column ->
                usesRawColumn.test(column)
                    ? IndexPredicates.getStoredColumnSql(column)
                    : MariaDbDialect.formatOperand(column));
    String tuples =
        IndexPredicates.renderTuples(
            boundKeys,
            (i, item) ->
                usesRawColumn.test(key.get(i))
                    ? convertToColumnCollation(key.get(i), item)
                    : item.sql());
    return "(" + exactSql + " AND (" + columns + ") IN (" + tuples + "))";
  }
}
