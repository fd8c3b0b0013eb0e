package dev.setwise.adapters.duckdb;

import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.WindowCall;
import dev.setwise.core.function.FunctionResolver;
import dev.setwise.core.function.SortKeys;
import dev.setwise.core.sql.Dialect;
import dev.setwise.core.sql.Dialect.Feature;
import dev.setwise.core.sql.FunctionTable;
import dev.setwise.core.sql.Inexact;
import dev.setwise.core.sql.SqlFragment;
import dev.setwise.core.sql.StatementLimits;
import dev.setwise.core.sql.WriteDialect;
import dev.setwise.core.type.ColumnVector;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.HexFormat;
import java.util.List;
import java.util.Set;
import java.util.StringJoiner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The SQL dialect of the staging site. It supports every type, with PostgreSQL's comparison
 * semantics.
 */
public final class DuckDbDialect extends Dialect {
  public DuckDbDialect() {
    super(
        FunctionTable.loadResource(DuckDbDialect.class, "functions.txt"),
        EnumSet.complementOf(EnumSet.of(Feature.BOUND_ROWS)));
  }

  @Override
  public String getEngineName() {
    return "DuckDB";
  }

  @Override
  public WriteDialect writes() {
    return new DuckDbWriteDialect(this);
  }

  @Override
  public String getTypeName(DataType type) {
    return DuckDbTypeMapping.getTypeName(type);
  }

  @Override
  public String writeLiteral(DataType type, @Nullable Object value) {
    if (ColumnVector.isOutOfRange(value)) {
      // The error is raised at run time, since the planner also writes plans that it discards.
      return "CAST(error('[22008] timestamp %s is out of range at staging') AS %s)"
          .formatted(value, getTypeName(type));
    }
    Object bindValue = DuckDbTypeMapping.toBindValue(type, value);
    if (bindValue == null) {
      return "CAST(NULL AS " + getTypeName(type) + ")";
    }
    if (bindValue instanceof byte[] bytes) {
      return "from_hex('" + HexFormat.of().formatHex(bytes) + "')";
    }
    if (bindValue instanceof Boolean) {
      return bindValue.toString();
    }
    String quoted = DuckDbTypeMapping.quoteString(bindValue.toString());
    return getTypeName(type).equals("VARCHAR")
        ? quoted
        : "CAST(" + quoted + " AS " + getTypeName(type) + ")";
  }

  @Override
  public String writeEqualityKey(SqlFragment value) {
    if (value.getKind() == TypeKind.OTHER && SortKeys.isComparable(value.getType())) {
      return SortKeys.hasUniqueText(value.getType()) ? value.sql() : writeOrderKey(value);
    }
    return value.getKind() == TypeKind.NUMERIC
        ? NumericTextCodec.writeSortKey(value.sql())
        : super.writeEqualityKey(value);
  }

  @Override
  public String writeOrderKey(SqlFragment value) {
    if (value.getKind() == TypeKind.OTHER && SortKeys.isComparable(value.getType())) {
      return writeCall(Call.of(SortKeys.FUNCTION, DataType.TEXT, value.expr()), List.of(value));
    } else if (value.getKind() != TypeKind.ENUM) {
      return writeEqualityKey(value);
    }
    StringJoiner labels = new StringJoiner(", ", "list_position([", "], " + value.sql() + ")");
    value.getType().labels().forEach(label -> labels.add(DuckDbTypeMapping.quoteString(label)));
    return labels.toString();
  }

  /**
   * DuckDB casts both operands to one decimal type, and fails when a value then needs more than 38
   * digits. Such a value has a larger magnitude than any value of the other operand, so its sign
   * decides the comparison.
   */
  @Override
  public String writeComparison(String operator, SqlFragment left, SqlFragment right) {
    if (haveCommonType(List.of(left, right))) {
      return super.writeComparison(operator, clampTimestamp(left), clampTimestamp(right));
    }
    boolean leftIsWide = left.getType().scale() < right.getType().scale();
    SqlFragment wideOperand = leftIsWide ? left : right;
    SqlFragment higherScale = leftIsWide ? right : left;
    String commonTypeName =
        getTypeName(DataType.ofDecimal(DataType.MAX_DECIMAL_DIGITS, higherScale.getType().scale()));
    String template =
        operator.equals("=")
            // The first test is an equality between the sides, so that a hash join applies.
            ? "(coalesce({n}, CASE WHEN {w} IS NOT NULL THEN CAST(0 AS {t}) END) = CAST({f} AS {t})"
                + " AND ({n} IS NOT NULL OR {w} IS NULL OR {f} IS NULL))"
            : "coalesce("
                + writeComparison(leftIsWide, "{n}", operator, "CAST({f} AS {t})")
                + ", CASE WHEN {f} IS NOT NULL THEN "
                + writeComparison(leftIsWide, "sign({w})", operator, "0")
                + " END)";
    return Pattern.compile("\\{[wf]}")
        .matcher(template.replace("{n}", "TRY_CAST({w} AS {t})").replace("{t}", commonTypeName))
        .replaceAll(side ->
            Matcher.quoteReplacement(
                (side.group().equals("{w}") ? wideOperand : higherScale).sql()));
  }

  /** Replaces a timestamp literal above DuckDB's range by its greatest finite timestamp. */
  private static SqlFragment clampTimestamp(SqlFragment operand) {
    return operand.expr() instanceof Literal literal
            && literal.value() != null
            && ColumnVector.isOutOfRange(literal.value())
            && ColumnVector.packSaturated(literal.value(), literal.type()) > 0
        ? new SqlFragment(
            DuckDbTypeMapping.writeDecodeSql(literal.type(), Long.toString(Long.MAX_VALUE - 1)),
            literal)
        : operand;
  }

  private static String writeComparison(
      boolean keepOrder, String first, String operator, String second) {
    return keepOrder
        ? first + " " + operator + " " + second
        : second + " " + operator + " " + first;
  }

  @Override
  public String writeNotDistinct(SqlFragment left, SqlFragment right) {
    return haveCommonType(List.of(left, right))
        ? super.writeNotDistinct(left, right)
        : "coalesce("
            + writeComparison("=", left, right)
            + (", " + left.sql() + " IS NULL AND " + right.sql() + " IS NULL)");
  }

  @Override
  public StatementLimits getStatementLimits() {
    return StatementLimits.UNLIMITED;
  }

  /**
   * DuckDB pushes NOT IN into the scan, which tests the items sequentially, unless the predicate is
   * volatile.
   */
  @Override
  public String writeNot(SqlFragment value) {
    boolean isLongInList =
        value.expr() instanceof Call call && call.hasName(Call.IN) && call.args().size() > 1000;
    return isLongInList
        ? "CASE WHEN random() >= 0 THEN " + super.writeNot(value) + " END"
        : super.writeNot(value);
  }

  @Override
  public String writeInList(SqlFragment value, List<SqlFragment> items) {
    List<SqlFragment> operands = new ArrayList<>(items);
    operands.add(value);
    if (haveCommonType(operands)) {
      return super.writeInList(
          value,
          items.stream()
              .map(DuckDbDialect::clampTimestamp)
              .map(DuckDbDialect::removeIntegerCast)
              .toList());
    }
    StringJoiner disjunction = new StringJoiner(" OR ", "(", ")");
    items.forEach(item -> disjunction.add(writeComparison("=", value, item)));
    return disjunction.toString();
  }

  /**
   * Returns an integer literal without its cast, which takes DuckDB several times as long to
   * process as the literal.
   */
  private static SqlFragment removeIntegerCast(SqlFragment item) {
    return item.getKind().isInteger()
            && item.expr() instanceof Literal number
            && number.value() != null
        ? new SqlFragment(number.value().toString(), number)
        : item;
  }

  private static boolean haveCommonType(List<SqlFragment> terms) {
    int integerDigits = 0;
    int scale = 0;
    for (SqlFragment term : terms) {
      DataType type = term.getType();
      int digits =
          switch (type.kind()) {
            case SMALLINT -> 5;
            case INT -> 10;
            case BIGINT -> 19;
            case DECIMAL -> type.precision() - type.scale();
            default -> 0;
          };
      integerDigits = Math.max(integerDigits, digits);
      scale = Math.max(scale, type.scale());
    }
    return integerDigits + scale <= DataType.MAX_DECIMAL_DIGITS;
  }

  @Override
  public String writeCall(Call call, List<SqlFragment> args) {
    if (FunctionResolver.isSetReturning(call.name())) {
      return StagingTableFunctions.writeLists(call, args);
    }
    return StagingCallWriter.writeCall(call, args, arguments -> super.writeCall(call, arguments));
  }

  @Override
  protected String expandPlaceholder(String name, Call call, List<SqlFragment> args) {
    return StagingCallWriter.expandPlaceholder(name, call, args);
  }

  @Override
  public String writeAggregate(
      AggregateCall call, List<SqlFragment> args, FunctionTable.Clauses clauses) {
    if (StagingVariance.supportsCall(call)) {
      return StagingVariance.writeAggregate(call.name(), args.getFirst().sql(), clauses.over());
    }
    try {
      return super.writeAggregate(call, args, clauses);
    } catch (Inexact e) {
      return StagingCallWriter.writeAggregate(call, args, clauses);
    }
  }

  @Override
  public String writeTableFunction(Call call, List<SqlFragment> args) {
    return StagingTableFunctions.writeQuery(call, args);
  }

  @Override
  protected boolean expandsRowsInSelectList() {
    return true;
  }

  @Override
  protected String writeExpansionItems(Call call, List<SqlFragment> args, boolean keepsEmpty) {
    return StagingTableFunctions.writeItems(call, args)
        + (keepsEmpty ? ", unnest([1]) AS padding" : "");
  }

  /**
   * Staging stores NUMERIC as text. A value that a cast to the widest decimal type would change
   * raises an error.
   */
  @Override
  public SqlFragment convertRangeKey(SqlFragment value) {
    if (value.getKind().isInteger()) {
      return new SqlFragment("CAST(" + value.sql() + " AS HUGEINT)", value.expr());
    } else if (value.getKind() != TypeKind.NUMERIC) {
      return value;
    }
    DataType widestDecimal =
        DataType.ofDecimal(DataType.MAX_DECIMAL_DIGITS, DataType.QUOTIENT_SCALE);
    SqlFragment decimalValue = writeCast(value, widestDecimal);
    String sql =
        "(CASE WHEN %s THEN error('[22003] a RANGE frame needs numbers that fit %s') ELSE %s END)"
            .formatted(
                writeComparison("<>", writeCast(decimalValue, DataType.NUMERIC), value),
                widestDecimal,
                decimalValue.sql());
    return new SqlFragment(sql, decimalValue.expr());
  }

  private SqlFragment writeCast(SqlFragment value, DataType type) {
    Call cast = Call.of(Call.CAST, type, value.expr());
    return new SqlFragment(writeCall(cast, List.of(value)), cast);
  }

  @Override
  public boolean foldsConstants() {
    return false;
  }

  /** These types are summed in parts. */
  @Override
  public boolean repeatsArgument(AggregateCall call) {
    return call.name().equals("sum")
        && call.args().getFirst() instanceof Call argument
        && Set.of(TypeKind.NUMERIC, TypeKind.INTERVAL).contains(argument.type().kind());
  }

  @Override
  public boolean rescansFrame(WindowCall call) {
    return false;
  }

  @Override
  public String getMaterializedKeyword() {
    return "MATERIALIZED";
  }

  /** Uses VALUES, because a UNION ALL chain would reach DuckDB's expression depth limit. */
  @Override
  public String writeValues(List<List<SqlFragment>> rows) {
    if (rows.size() < 2 || rows.get(0).isEmpty()) {
      return super.writeValues(rows);
    }
    StringJoiner values = new StringJoiner(", ");
    rows.forEach(row -> values.add("(" + SqlFragment.joinWithCommas(row, SqlFragment::sql) + ")"));
    StringJoiner names = new StringJoiner(", ");
    for (int i = 0; i < rows.get(0).size(); i++) {
      names.add("c" + i);
    }
    return "SELECT * FROM (VALUES " + values + ") v(" + names + ")";
  }
}
