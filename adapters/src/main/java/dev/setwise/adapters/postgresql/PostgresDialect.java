package dev.setwise.adapters.postgresql;

import dev.setwise.adapters.jdbc.IndexPredicates;
import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.BufferedValues;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Param;
import dev.setwise.core.algebra.SiteFunction;
import dev.setwise.core.function.ExprEvaluator;
import dev.setwise.core.function.RecordTypes;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.BindParameters;
import dev.setwise.core.sql.Dialect;
import dev.setwise.core.sql.Dialect.Feature;
import dev.setwise.core.sql.FunctionTable;
import dev.setwise.core.sql.Inexact;
import dev.setwise.core.sql.SiteSql;
import dev.setwise.core.sql.SqlFragment;
import dev.setwise.core.sql.StatementLimits;
import dev.setwise.core.sql.WriteDialect;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.StoredEnum;
import dev.setwise.core.type.TypeKind;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The SQL dialect of PostgreSQL. Its semantics are Setwise's, except for collations: equality is
 * exact under any deterministic collation, and ordering is by code point only under "C".
 */
public final class PostgresDialect extends Dialect {
  private static final StatementLimits STATEMENT_LIMITS =
      new StatementLimits(1600, 300, 500, 1500, 2000);

  /** How a database's text is ordered by code point. */
  public enum TextOrder implements StoredEnum {
    DEFAULT("DEFAULT"),
    COLLATE_C("COLLATE_C"),
    /**
     * Code point order is unavailable, because the database encoding has a different byte order.
     */
    NONE("NONE");

    private final String code;

    TextOrder(String code) {
      this.code = code;
    }

    @Override
    public String getCode() {
      return code;
    }
  }

  /** The trait of a column with an explicit collation. Its value is the collation's quoted name. */
  static final String COLLATION = "collation";

  /**
   * The trait of a text column whose native equality is weaker than Setwise's. Its value is the
   * type name.
   */
  static final String NONDETERMINISTIC_TYPE = "loose";

  /** The trait of a column that is read through a cast, as a domain is. */
  static final String CAST = "cast";

  private static final Set<String> TYPES_WITHOUT_EQUALITY =
      Set.of("json", "json[]", "xml", "xml[]", "jsonpath", "point", "polygon");
  private static final Set<String> TEXT_ARRAY_TYPES =
      Set.of("text[]", "character varying[]", "bpchar[]");

  /** Matches the built-ins whose case mapping and character classes depend on the collation. */
  private static final Pattern LOCALE_AWARE_FUNCTIONS =
      Pattern.compile("(?!.*jsonb).*(regex|~|substring|lower|upper|initcap|casefold|like).*");

  private final String site;
  private final TextOrder textOrder;
  private final @Nullable String unicodeCollation;
  final int version;
  private final List<String> formatValues;
  final FormatSettings formatSettings;
  final ServerCharset serverCharset;
  private final BoundRowWriter boundRowWriter = new BoundRowWriter(this);

  /**
   * Creates the dialect of one database.
   *
   * @param unicodeCollation the quoted name of a collation with full Unicode case mapping, or null
   *     if there is none
   * @param encoding the PostgreSQL name of the database encoding
   * @param version the server's major version
   */
  public PostgresDialect(
      String site,
      TextOrder textOrder,
      @Nullable String unicodeCollation,
      String encoding,
      int version) {
    this(site, textOrder, unicodeCollation, encoding, version, List.of());
  }

  /** Creates the dialect of a database with these values of {@link FormatSettings.Setting}. */
  PostgresDialect(
      String site,
      TextOrder textOrder,
      @Nullable String unicodeCollation,
      String encoding,
      int version,
      List<String> formatValues) {
    super(
        FunctionTableHolder.FUNCTIONS,
        EnumSet.complementOf(EnumSet.of(Feature.FULL_JOIN_ON_ANYTHING)));
    this.site = site;
    this.textOrder = textOrder;
    this.unicodeCollation = unicodeCollation;
    this.serverCharset = new ServerCharset(encoding);
    this.version = version;
    this.formatValues = List.copyOf(formatValues);
    this.formatSettings = new FormatSettings(formatValues);
  }

  private static final class FunctionTableHolder {
    static final FunctionTable FUNCTIONS =
        FunctionTable.loadResource(PostgresDialect.class, "functions.txt");
  }

  @Override
  public List<String> getSettings() {
    List<String> settings =
        new ArrayList<>(
            List.of(
                site,
                textOrder.getCode(),
                unicodeCollation == null ? "" : unicodeCollation,
                serverCharset.encodingName,
                Integer.toString(version)));
    settings.addAll(formatValues);
    return settings;
  }

  @Override
  public StatementLimits getStatementLimits() {
    return STATEMENT_LIMITS;
  }

  @Override
  public String getEngineName() {
    return "PostgreSQL";
  }

  @Override
  public WriteDialect writes() {
    return new PostgresWriteDialect(this);
  }

  /**
   * Returns whether {@code type} is a user-defined type of another site, which is represented as
   * text here.
   */
  boolean isForeignType(DataType type) {
    return !type.site().isEmpty() && !type.site().equals(site);
  }

  @Override
  public String getTypeName(DataType type) {
    return isForeignType(type) || type.kind() == TypeKind.UNKNOWN ? "text" : type.toString();
  }

  /**
   * Returns the name of {@code type} without a length or scale, so that a cast to it neither
   * truncates nor rounds.
   */
  String getUnconstrainedTypeName(DataType type) {
    return switch (type.kind()) {
      case TEXT -> "text";
      case CHAR -> "bpchar";
      case DECIMAL -> "numeric";
      default -> getTypeName(type);
    };
  }

  /** Returns the name of the type in which a value of {@code type} is transferred to Setwise. */
  String getWireTypeName(DataType type) {
    return switch (type.kind()) {
      case CHAR, ENUM, OTHER -> "text";
      default -> getUnconstrainedTypeName(type);
    };
  }

  @Override
  public String writeLiteral(DataType type, @Nullable Object value) {
    if (value instanceof Boolean booleanValue) {
      // ORDER BY and GROUP BY reject an uncast constant.
      return booleanValue + "::boolean";
    }
    if (value instanceof String text && text.indexOf('\0') >= 0) {
      throw new Inexact("text that holds U+0000");
    }
    if (serverCharset.isUnencodable(value)) {
      throw new Inexact("this text in the encoding " + serverCharset.encodingName);
    }
    String text =
        value == null
            ? "NULL"
            : PostgresLiteralFormatter.quoteString(
                PostgresLiteralFormatter.formatValue(value, type));
    String name = getUnconstrainedTypeName(type);
    return name.indexOf(' ') < 0 && !name.endsWith("]")
        ? text + "::" + name
        : formatCast(text, name);
  }

  @Override
  public String writeParameter(DataType type, String placeholder) {
    return formatCast(placeholder, getUnconstrainedTypeName(type));
  }

  static String formatCast(String sql, String type) {
    return "CAST(" + sql + " AS " + type + ")";
  }

  static boolean isCollatable(DataType type) {
    return type.kind().isText() || TEXT_ARRAY_TYPES.contains(type.name());
  }

  private static String applyCollation(String sql, String collation) {
    return "(" + sql + " COLLATE " + collation + ")";
  }

  /**
   * Formats a column reference. Columns with different explicit collations conflict in one
   * expression, so each is read under "C".
   */
  @Override
  public String writeColumnRead(ColumnProfile column, String sql) {
    Map<String, String> traits = column.traits();
    String value =
        traits.containsKey(CAST) ? formatCast(sql, getUnconstrainedTypeName(column.type())) : sql;
    return traits.containsKey(COLLATION) ? applyCollation(value, "\"C\"") : value;
  }

  @Override
  public String writeOutputColumn(SqlFragment value) {
    String sql = value.sql();
    if (value.getKind() == TypeKind.OTHER
        && getUnconstrainedTypeName(value.getType()).equals("inet")) {
      // A cast to text would append a netmask that the value's output format omits.
      return "NULLIF(concat(" + sql + "), '')";
    }
    // A function may return a wider type than the plan declares. The session verifies the types of
    // stored columns.
    return value.stored() != null || !value.getKind().isNumber()
        ? sql
        : formatCast(sql, getWireTypeName(value.getType()));
  }

  @Override
  public String writeEqualityKey(SqlFragment value) {
    DataType type = value.getType();
    if (type.kind() == TypeKind.OTHER
        && (isForeignType(type) || TYPES_WITHOUT_EQUALITY.contains(type.name()))) {
      throw new Inexact("comparing " + type);
    }
    return value.sql();
  }

  /**
   * Formats the GROUP BY keys. A column with an explicit collation is referenced through several
   * expressions, and only the raw column covers them all.
   */
  @Override
  public String writeGroupKeys(SqlFragment value) {
    return writeEqualityKey(value)
        + (hasExplicitCollation(value) ? ", " + IndexPredicates.getStoredColumnSql(value) : "");
  }

  @Override
  public String writeOrderKey(SqlFragment value) {
    DataType type = value.getType();
    String key = writeEqualityKey(value);
    if (type.name().startsWith("jsonb") && textOrder != TextOrder.DEFAULT) {
      // Strings inside jsonb are compared under the database's collation.
      throw new Inexact("ordering " + type + " under this database's collation");
    }
    if (type.kind() == TypeKind.ENUM && isForeignType(type)) {
      String labels =
          PostgresLiteralFormatter.formatBindValue(
              new SiteSql.Bind(DataType.TEXT, type.labels(), true));
      return "array_position(" + formatCast(labels, "text[]") + ", " + key + ")";
    }
    if (!isCollatable(type)) {
      return key;
    }
    if (textOrder == TextOrder.NONE) {
      throw new Inexact("ordering text in this database's encoding");
    }
    // An index supports only its own collation, so "C" is omitted where it has no effect.
    return textOrder == TextOrder.DEFAULT && isColumnOrConstant(value)
        ? key
        : applyCollation(key, "\"C\"");
  }

  @Override
  public String writeComparison(String operator, SqlFragment left, SqlFragment right) {
    if (operator.equals("=") && left.getKind().isText()) {
      if (!hasExplicitCollation(left) && !hasExplicitCollation(right)) {
        return "("
            + applyDefaultCollation(left, right)
            + " = "
            + applyDefaultCollation(right, left)
            + ")";
      }
      SqlFragment column = hasExplicitCollation(left) ? left : right;
      SqlFragment other = hasExplicitCollation(left) ? right : left;
      boolean sameCollation =
          hasExplicitCollation(other)
              && Objects.equals(
                  IndexPredicates.getTrait(left, COLLATION),
                  IndexPredicates.getTrait(right, COLLATION));
      String operand = sameCollation ? IndexPredicates.getStoredColumnSql(other) : other.sql();
      // Version 18 loses rows in a merge join on one column under two collations, so this compares
      // bytes.
      String exactSql =
          "(pg_catalog.textsend(%s) = pg_catalog.textsend(%s))".formatted(left.sql(), right.sql());
      return buildIndexPredicate(
          column, exactSql, " = ", convertToColumnCollation(column, operand, ""));
    }
    return super.writeComparison(operator, left, right);
  }

  /**
   * Resets computed text to the default collation. It may have collation "C", which would prevent
   * use of the index on {@code other}.
   */
  private static String applyDefaultCollation(SqlFragment value, SqlFragment other) {
    return IndexPredicates.isIndexed(other) && !isColumnOrConstant(value)
        ? applyCollation(value.sql(), "\"default\"")
        : value.sql();
  }

  private static boolean isColumnOrConstant(SqlFragment value) {
    return value.stored() != null
        || value.expr() instanceof Literal
        || value.expr() instanceof Param;
  }

  /**
   * Formats null-safe equality as the equivalent array equality, because PostgreSQL cannot use IS
   * NOT DISTINCT FROM in a hash or merge join.
   */
  @Override
  public String writeNotDistinct(SqlFragment left, SqlFragment right) {
    if (left.expr() instanceof Column
        && right.expr() instanceof Column
        && left.getKind() == right.getKind()
        && left.getKind() != TypeKind.OTHER) {
      String type = getUnconstrainedTypeName(left.getType());
      return "(ARRAY["
          + formatCast(left.sql(), type)
          + "] = ARRAY["
          + formatCast(right.sql(), type)
          + "])";
    }
    return super.writeNotDistinct(left, right);
  }

  @Override
  public String writeInList(SqlFragment value, List<SqlFragment> items) {
    String exactSql = super.writeInList(value, items);
    if (!hasExplicitCollation(value)) {
      return exactSql;
    }
    return buildIndexPredicate(
        value,
        exactSql,
        " IN ",
        "("
            + SqlFragment.joinWithCommas(items, i -> convertToColumnCollation(value, i.sql(), ""))
            + ")");
  }

  /**
   * Formats a function call. LIKE uses an index only under "C", so a prefix range is added if the
   * default collation has the same order.
   */
  @Override
  public String writeCall(Call call, List<SqlFragment> args) {
    if (version < getMinimumVersion(call)) {
      throw new Inexact(call.name() + " before PostgreSQL " + getMinimumVersion(call));
    }
    if (serverCharset.affectsResult(call)) {
      throw new Inexact(call.name() + " in the encoding " + serverCharset.encodingName);
    }
    requireNoRecords(args);
    formatSettings.requireIndependent(call);
    if (call.hasName("= any")
        && call.getArgument(0).type().kind() == TypeKind.TEXT
        && !hasExplicitCollation(args.get(0))
        && ExprEvaluator.isRowIndependent(call.getArgument(1))) {
      // The default collation is deterministic, and is that of the column's index and a bound
      // array.
      return "(%s = ANY (%s))"
          .formatted(applyCollation(args.get(0).sql(), "\"default\""), args.get(1).sql());
    }
    String exactSql = super.writeCall(call, args);
    String prefix = IndexPredicates.extractPrefix(call, args);
    if (prefix.isEmpty()
        || textOrder != TextOrder.DEFAULT
        || args.get(0).getKind() != TypeKind.TEXT
        || hasExplicitCollation(args.get(0))) {
      return exactSql;
    }
    String range =
        IndexPredicates.renderPrefixRange(
            IndexPredicates.getStoredColumnSql(args.get(0)), prefix, this);
    return range == null ? exactSql : "(" + exactSql + " AND " + range + ")";
  }

  @Override
  public String writeSiteCall(
      SiteFunction function, List<SqlFragment> args, FunctionTable.Clauses clauses) {
    boolean isAvailable =
        function.site().equals(site)
            || (function.category() == SiteFunction.Category.PORTABLE
                && version >= function.siteVersion()
                && serverCharset.encodingName.equals("UTF8"));
    if (!isAvailable) {
      throw new Inexact(function.name());
    }
    return clauses.expandTemplate(
        function, index -> writeSiteArgument(function, args.get(index), clauses));
  }

  /**
   * Gives a text argument one collation under every plan. A built-in compares by code point. A
   * user's function has the default collation, which the indexes of its own queries have.
   */
  private String writeSiteArgument(
      SiteFunction function, SqlFragment arg, FunctionTable.Clauses clauses) {
    if (!isCollatable(arg.getType())) {
      return arg.sql();
    } else if (!function.isBuiltIn() && clauses.distinct().isEmpty()) {
      return applyCollation(arg.sql(), "\"default\"");
    }
    return unicodeCollation != null
            && function.isBuiltIn()
            && LOCALE_AWARE_FUNCTIONS.matcher(function.name()).matches()
        ? applyCollation(arg.sql(), unicodeCollation)
        : writeOrderKey(arg);
  }

  /**
   * Formats an aggregate call. The function table evaluates {@code any_value} of an opaque type on
   * its text representation.
   */
  @Override
  public String writeAggregate(
      AggregateCall call, List<SqlFragment> args, FunctionTable.Clauses clauses) {
    requireNoRecords(args);
    if (call.name().equals("any_value") && call.type().kind() == TypeKind.OTHER) {
      formatSettings.requireIndependentText(call.name(), call.type());
    }
    return super.writeAggregate(call, args, clauses);
  }

  /** A record, or an array of records, is only text at this site. */
  private static void requireNoRecords(List<SqlFragment> args) {
    if (args.stream().anyMatch(arg -> RecordTypes.hasRecords(arg.getType()))) {
      throw new Inexact("a function of a row value");
    }
  }

  /**
   * Returns the first major version that supports the function of {@code call} with its current
   * semantics.
   */
  private static int getMinimumVersion(Call call) {
    return switch (call.name()) {
      case "gcd", "lcm", "trim_scale", "gen_random_uuid", "to_char", "to_date", "to_timestamp" ->
          13;
      case "extract", "date_bin", "overlay", "split_part", "power", "exp", "make_timestamp" -> 14;
      case "regexp_like", "regexp_count", "regexp_instr", "regexp_substr" -> 15;
      case "regexp_replace" -> call.args().size() > 4 ? 15 : 0;
      default -> 0;
    };
  }

  @Override
  protected String expandPlaceholder(String name, Call call, List<SqlFragment> args) {
    if (!name.equals("unicode") || unicodeCollation == null) {
      throw new Inexact(call.name() + " on any letter");
    }
    SqlFragment value = args.get(0);
    return value.getKind().isText() ? applyCollation(value.sql(), unicodeCollation) : value.sql();
  }

  private static boolean hasExplicitCollation(SqlFragment term) {
    return term.getKind().isText() && IndexPredicates.getTrait(term, COLLATION) != null;
  }

  /** Converts {@code operand} to the type and collation of the index on {@code column}. */
  static String convertToColumnCollation(SqlFragment column, String operand, String typeSuffix) {
    String collation = IndexPredicates.getTrait(column, COLLATION);
    String type = IndexPredicates.getTrait(column, NONDETERMINISTIC_TYPE);
    if (collation == null) {
      return operand;
    }
    return applyCollation(
        type == null ? operand : formatCast(operand, type + typeSuffix), collation);
  }

  /**
   * Builds a sargable predicate on the raw column, combined with {@code exactSql} if the column's
   * equality is weaker.
   */
  static String buildIndexPredicate(
      SqlFragment column, String exactSql, String operator, String operand) {
    if (!hasExplicitCollation(column)) {
      return exactSql;
    }
    String rawPredicate =
        "(" + IndexPredicates.getStoredColumnSql(column) + operator + operand + ")";
    return IndexPredicates.getTrait(column, NONDETERMINISTIC_TYPE) == null
        ? rawPredicate
        : "(" + rawPredicate + " AND " + exactSql + ")";
  }

  @Override
  public String writePageRange(TableProfile table, long startPage, long endPage) {
    return PageRanges.writePageRange(table, startPage, endPage);
  }

  @Override
  public int getMaxKeysPerBatch() {
    return 100_000;
  }

  @Override
  public String writeKeyFilter(List<SqlFragment> key, RowBatch keys, BindParameters binds) {
    return boundRowWriter.writeKeyFilter(key, keys, binds);
  }

  @Override
  public String writeBoundRows(BufferedValues rows, String alias, BindParameters binds) {
    return boundRowWriter.writeBoundRows(rows, alias, binds);
  }

  @Override
  public String writeOptimizationFence() {
    return " OFFSET 0";
  }

  @Override
  public String getMaterializedKeyword() {
    return "MATERIALIZED ";
  }

  @Override
  public String writeValues(List<List<SqlFragment>> rows) {
    StringJoiner values = new StringJoiner(", ", "SELECT * FROM (VALUES ", ") v");
    for (List<SqlFragment> row : rows) {
      values.add("(" + SqlFragment.joinWithCommas(row, SqlFragment::sql) + ")");
    }
    StringJoiner names = new StringJoiner(", ", "(", ")");
    for (int i = 0; i < rows.get(0).size(); i++) {
      names.add("c" + i);
    }
    return values + names.toString();
  }

  @Override
  public String writeRecursiveColumn(SqlFragment value) {
    DataType type = value.getType();
    String sql = formatCast(value.sql(), getUnconstrainedTypeName(type));
    return isCollatable(type) ? applyCollation(sql, "\"C\"") : sql;
  }
}
