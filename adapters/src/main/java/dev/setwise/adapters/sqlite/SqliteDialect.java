package dev.setwise.adapters.sqlite;

import dev.setwise.adapters.jdbc.CatalogProfiles;
import dev.setwise.adapters.jdbc.IndexPredicates;
import dev.setwise.adapters.jdbc.IsoDateTimeParser;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.WindowCall;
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
import java.math.BigDecimal;
import java.time.LocalDate;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/**
 * The SQL dialect of SQLite. It supports expressions on integers, doubles, text, bytes, booleans as
 * 0 and 1, and dates as ISO text. SQLite stores decimals as doubles and times in arbitrary formats,
 * so those types are only passed through.
 */
public final class SqliteDialect extends Dialect {
  /**
   * The trait of a column whose type is not enforced, so that it may contain values of other types.
   */
  static final String UNCHECKED = "unchecked";

  /**
   * The trait of a column whose declared type is unknown to Setwise. Its values are cast when read.
   */
  static final String UNTYPED = "untyped";

  /** The trait of an indexed column. Its value is the collation of the index. */
  static final String COLLATION = "collation";

  private static final Set<Feature> FEATURES =
      Set.of(Feature.WINDOW, Feature.WITH, Feature.RECURSION);

  private static final int MAX_PATTERN_LENGTH = 10_000;

  private final boolean utf8;

  /**
   * Creates the dialect. SQLite orders text by bytes, which is code point order only if {@code
   * utf8} is true.
   */
  public SqliteDialect(boolean utf8) {
    super(FunctionTableHolder.FUNCTIONS, FEATURES);
    this.utf8 = utf8;
  }

  private static final class FunctionTableHolder {
    static final FunctionTable FUNCTIONS =
        FunctionTable.loadResource(SqliteDialect.class, "functions.txt");
  }

  @Override
  public List<String> getSettings() {
    return List.of(Boolean.toString(utf8));
  }

  @Override
  public String getEngineName() {
    return "SQLite";
  }

  @Override
  public WriteDialect writes() {
    return new SqliteWriteDialect(this);
  }

  static boolean isComparable(DataType type) {
    return switch (type.kind()) {
      case BOOLEAN, SMALLINT, INT, BIGINT, REAL, DOUBLE, TEXT, CHAR, DATE, BYTES, ENUM -> true;
      default -> false;
    };
  }

  @Override
  public String getTypeName(DataType type) {
    if (!isComparable(type)) {
      throw new Inexact("computing with " + type);
    }
    return getStorageTypeName(type);
  }

  /** Returns the type name of a temporary table column for {@code type}. */
  static String getStorageTypeName(DataType type) {
    return switch (type.kind()) {
      case BOOLEAN, SMALLINT, INT, BIGINT -> "INTEGER";
      case REAL, DOUBLE -> "REAL";
      case BYTES -> "BLOB";
      default -> "TEXT";
    };
  }

  static String quoteString(String text) {
    return "'" + text.replace("'", "''").replace("\0", "' || char(0) || '") + "'";
  }

  /**
   * Returns whether SQLite stores {@code value} and orders it correctly. SQLite converts NaN to
   * NULL.
   */
  static boolean supportsValue(Object value) {
    return value instanceof LocalDate
        ? IsoDateTimeParser.isPortableValue(value)
        : !(value instanceof Number number && Double.isNaN(number.doubleValue()));
  }

  @Override
  public String writeLiteral(DataType type, @Nullable Object value) {
    if (value == null) {
      return "NULL";
    }
    if (!supportsValue(value)) {
      throw new Inexact("this value of type " + type);
    }
    Object storedValue = SqliteValueCodec.toStoredValue(value, type);
    if (storedValue instanceof Double number) {
      return formatDouble(number);
    } else if (storedValue instanceof Long number) {
      return number < 0 ? "(" + number + ")" : number.toString();
    } else if (storedValue instanceof byte[] bytes) {
      return "X'" + HexFormat.of().formatHex(bytes) + "'";
    }
    String text = (String) storedValue;
    return text.indexOf('\0') < 0 ? quoteString(text) : "(" + quoteString(text) + ")";
  }

  /**
   * Formats {@code value} as a division of integers, which is exact. SQLite's parsing of a decimal
   * fraction can be off by one bit.
   */
  private static String formatDouble(double value) {
    BigDecimal digits =
        Double.isFinite(value) ? BigDecimal.valueOf(value).stripTrailingZeros() : null;
    if (digits == null
        || digits.precision() > 15
        || digits.scale() > 15
        || Math.abs(value) > 1e15) {
      throw new Inexact("this value of type double precision");
    }
    int scale = Math.max(digits.scale(), 0);
    return "(CAST("
        + digits.movePointRight(scale).toPlainString()
        + " AS REAL) / 1"
        + "0".repeat(scale)
        + ")";
  }

  @Override
  public String writeParameter(DataType type, String placeholder) {
    return placeholder;
  }

  /**
   * Formats a column reference with a type check. The CASE also removes the column's collation,
   * which may be NOCASE.
   */
  @Override
  public String writeColumnRead(ColumnProfile column, String sql) {
    boolean untyped = column.traits().containsKey(UNTYPED);
    if (!untyped && !column.traits().containsKey(UNCHECKED)) {
      boolean isStoredColumn = column.traits().containsKey(CatalogProfiles.DECLARED_TYPE);
      return isStoredColumn && column.type().kind().isText() ? "(" + sql + " COLLATE BINARY)" : sql;
    }
    String typeCheck =
        switch (column.type().kind()) {
          case BIGINT -> "typeof(%1$s) = 'integer'";
          case DOUBLE -> untyped ? "typeof(%1$s) IN ('real', 'integer')" : "typeof(%1$s) = 'real'";
          case TEXT -> "typeof(%1$s) <> 'blob'";
          case BYTES -> "typeof(%1$s) = 'blob'";
          case BOOLEAN -> "%1$s IN (0, 1)";
          case DATE -> "date(%1$s, '+0 days') = %1$s AND %1$s >= '0001-'";
          default -> null;
        };
    if (typeCheck == null) {
      return sql;
    }
    // Uses typeof: next to "= NULL", SQLite substitutes NULL for the column, but still folds IS NOT
    // NULL to true if the column is declared NOT NULL.
    return ("CASE WHEN "
            + typeCheck
            + " THEN %2$s WHEN typeof(%1$s) <> 'null' THEN setwise_fail('22P02', %3$s) END")
        .formatted(
            sql,
            untyped ? "CAST(" + sql + " AS " + getStorageTypeName(column.type()) + ")" : sql,
            quoteString(
                SqliteValueCodec.createTypeMismatchError(column.name(), column.type())
                    .getMessage()));
  }

  /**
   * Formats a select-list item. A stored value is type-checked by the result reader, which is
   * cheaper.
   */
  @Override
  public String writeOutputColumn(SqlFragment value) {
    return IndexPredicates.getTrait(value, UNCHECKED) != null
        ? IndexPredicates.getStoredColumnSql(value)
        : value.sql();
  }

  @Override
  public String writeEqualityKey(SqlFragment value) {
    if (!isComparable(value.getType())) {
      throw new Inexact("comparing " + value.getType());
    }
    return value.sql();
  }

  @Override
  public String writeOrderKey(SqlFragment value) {
    if (value.getKind() == TypeKind.ENUM || (value.getKind().isText() && !utf8)) {
      throw new Inexact("ordering " + value.getType());
    }
    return writeEqualityKey(value);
  }

  @Override
  public String writeComparison(String operator, SqlFragment left, SqlFragment right) {
    String exactSql = super.writeComparison(operator, left, right);
    boolean isEquality = operator.equals("=");
    boolean isJoin = !IndexPredicates.isConstant(left) && !IndexPredicates.isConstant(right);
    // A join on raw columns also lets SQLite build an automatic index.
    if (operator.equals("<>")
        || !(needsIndexPredicate(left) || needsIndexPredicate(right) || (isEquality && isJoin))) {
      return exactSql;
    }
    SqlFragment indexedTerm = needsIndexPredicate(left) ? left : right;
    String collation = formatCollateClause(indexedTerm);
    if (!isEquality && !hasBinaryCollation(indexedTerm)) {
      return exactSql;
    }
    String indexPredicate =
        formatRawColumn(left) + collation + " " + operator + " " + formatRawColumn(right);
    boolean isRedundant =
        formatRawColumn(left).equals(left.sql()) && formatRawColumn(right).equals(right.sql());
    return isRedundant ? exactSql : "(" + exactSql + " AND " + indexPredicate + ")";
  }

  /** Returns whether {@code term} is an indexed column whose read expression is not sargable. */
  private static boolean needsIndexPredicate(SqlFragment term) {
    return IndexPredicates.isIndexed(term) && IndexPredicates.getTrait(term, UNTYPED) == null;
  }

  private static String formatRawColumn(SqlFragment term) {
    return term.stored() != null && IndexPredicates.getTrait(term, UNTYPED) == null
        ? IndexPredicates.getStoredColumnSql(term)
        : term.sql();
  }

  private static boolean hasBinaryCollation(SqlFragment term) {
    return formatCollateClause(term).isEmpty()
        || formatCollateClause(term).equals(" COLLATE BINARY");
  }

  /**
   * Formats the COLLATE clause of the index on {@code term}. Each built-in collation matches at
   * least the values that binary equality matches.
   */
  private static String formatCollateClause(SqlFragment term) {
    if (!term.getKind().isText()) {
      return "";
    }
    String name =
        String.valueOf(IndexPredicates.getTrait(term, COLLATION)).toUpperCase(Locale.ROOT);
    return " COLLATE " + (name.equals("NOCASE") || name.equals("RTRIM") ? name : "BINARY");
  }

  @Override
  public String writeNotDistinct(SqlFragment left, SqlFragment right) {
    return "(" + writeEqualityKey(left) + " IS " + writeEqualityKey(right) + ")";
  }

  @Override
  public String writeInList(SqlFragment value, List<SqlFragment> items) {
    String exactSql = super.writeInList(value, items);
    if (!needsIndexPredicate(value)) {
      return exactSql;
    }
    // Under NOT, the index predicate alone would accept a value of another type.
    boolean indexPredicateIsExact =
        hasBinaryCollation(value) && IndexPredicates.getTrait(value, UNCHECKED) == null;
    return indexPredicateIsExact
        ? buildIndexPredicate(value, items)
        : "(" + exactSql + " AND " + buildIndexPredicate(value, items) + ")";
  }

  private static String buildIndexPredicate(SqlFragment value, List<SqlFragment> items) {
    return "("
        + IndexPredicates.getStoredColumnSql(value)
        + formatCollateClause(value)
        + " IN ("
        + SqlFragment.joinWithCommas(items, SqlFragment::sql)
        + "))";
  }

  @Override
  public String writeKeyFilter(List<SqlFragment> key, RowBatch keys, BindParameters binds) {
    List<List<SqlFragment>> boundKeys =
        IndexPredicates.bindKeys(keys, binds, this, SqliteDialect::supportsValue);
    if (key.size() == 1) {
      SqlFragment column = key.get(0);
      return needsIndexPredicate(column) && hasBinaryCollation(column)
          ? buildIndexPredicate(column, boundKeys.get(0))
          : writeInList(column, boundKeys.get(0));
    }
    String inValuesSql =
        ") IN (SELECT * FROM (VALUES "
            + IndexPredicates.renderTuples(boundKeys, (i, item) -> item.sql())
            + "))";
    String exactSql = "(" + SqlFragment.joinWithCommas(key, this::writeEqualityKey) + inValuesSql;
    return "("
        + exactSql
        + " AND ("
        + SqlFragment.joinWithCommas(key, SqliteDialect::formatRawColumn)
        + inValuesSql
        + ")";
  }

  @Override
  public String writeCall(Call call, List<SqlFragment> args) {
    String glob =
        call.hasName("like")
                && call.getArgument(1) instanceof Literal pattern
                && pattern.value() instanceof String text
            ? convertLikeToGlob(text)
            : null;
    String exactSql =
        glob == null
            ? super.writeCall(call, args)
            : "(" + args.get(0).sql() + " GLOB " + quoteString(glob) + ")";
    String prefix = IndexPredicates.extractPrefix(call, args);
    if (prefix.isEmpty()
        || !utf8
        || !needsIndexPredicate(args.get(0))
        || !hasBinaryCollation(args.get(0))) {
      return exactSql;
    }
    String range =
        IndexPredicates.renderPrefixRange(
            IndexPredicates.getStoredColumnSql(args.get(0)) + " COLLATE BINARY", prefix, this);
    return range == null ? exactSql : "(" + exactSql + " AND " + range + ")";
  }

  /**
   * Converts {@code likePattern} to a GLOB pattern, because SQLite's LIKE is case-insensitive.
   * Returns null for an invalid pattern.
   */
  private static @Nullable String convertLikeToGlob(String likePattern) {
    StringBuilder glob = new StringBuilder();
    boolean escaped = false;
    for (int i = 0; i < likePattern.length(); i++) {
      char c = likePattern.charAt(i);
      if (!escaped && (c == '%' || c == '_')) {
        glob.append(c == '%' ? '*' : '?');
      } else if (escaped || c != '\\') {
        glob.append("*?[".indexOf(c) < 0 ? String.valueOf(c) : "[" + c + "]");
      }
      escaped = !escaped && c == '\\';
    }
    return escaped || likePattern.length() > MAX_PATTERN_LENGTH || likePattern.indexOf('\0') >= 0
        ? null
        : glob.toString();
  }

  @Override
  public String writeLimit(@Nullable Long limit, long offset) {
    return super.writeLimit(limit == null ? -1 : limit, offset);
  }

  /**
   * Returns an optimization fence. SQLite flattens a subquery that has only a LIMIT, but never one
   * with an OFFSET.
   */
  @Override
  public String writeOptimizationFence() {
    return " LIMIT -1 OFFSET 0";
  }

  @Override
  public boolean rescansFrame(WindowCall call) {
    return false;
  }

  @Override
  public boolean drivesJoinFromExists() {
    return false;
  }

  @Override
  public boolean sortsNullsLowest() {
    return true;
  }

  @Override
  public String getMaterializedKeyword() {
    return "MATERIALIZED ";
  }

  /**
   * Formats constant rows with VALUES, which has no row limit. A compound SELECT is limited to 500
   * terms.
   */
  @Override
  public String writeValues(List<List<SqlFragment>> rows) {
    StringJoiner names = new StringJoiner(", ", "SELECT ", " FROM (VALUES ");
    for (int i = 0; i < rows.get(0).size(); i++) {
      names.add("column" + (i + 1) + " AS c" + i);
    }
    StringJoiner values = new StringJoiner(", ", names.toString(), ")");
    rows.forEach(row -> values.add("(" + SqlFragment.joinWithCommas(row, SqlFragment::sql) + ")"));
    return values.toString();
  }
}
