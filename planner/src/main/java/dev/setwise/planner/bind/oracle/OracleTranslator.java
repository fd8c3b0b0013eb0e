package dev.setwise.planner.bind.oracle;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Param;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.planner.bind.oracle.ImplicitConversions.Target;
import dev.setwise.planner.parse.NamedParameter;
import dev.setwise.planner.parse.OracleSyntax;
import java.math.BigDecimal;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlCharStringLiteral;
import org.apache.calcite.sql.SqlDynamicParam;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlLiteral;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;
import org.apache.calcite.sql.SqlNumericLiteral;
import org.apache.calcite.sql.parser.SqlParserPos;
import org.jspecify.annotations.Nullable;

/**
 * Binds an expression with Oracle's meaning: converts its arguments, then applies {@link
 * OracleDifferences}.
 */
public final class OracleTranslator {
  /** The binder's operations, in the scope of the expression. */
  public interface BinderCallbacks {
    /** Binds {@code node} in the source's dialect. */
    Expr bindOperand(SqlNode node);

    /**
     * Binds {@code node} itself with PostgreSQL's meaning, and its operands in the source's
     * dialect.
     */
    Expr bindUntranslated(SqlNode node);

    /** Binds one of the {@link SqlTemplates}. Errors have the position of {@code origin}. */
    Expr bindTemplate(String template, List<Expr> args, SqlNode origin);

    boolean isColumn(SqlIdentifier name);

    /** Returns a node that binds to {@code value}. */
    SqlNode wrapValue(Expr value, SqlNode origin);

    /** Returns the unparsed text of a file's column, or null for any other value. */
    @Nullable Expr findRawText(Expr value);
  }

  /** The calls whose arguments are converted according to each other's types. */
  private static final Set<String> POLYMORPHIC_CALLS =
      Set.of(
          "compare",
          "+",
          "-",
          "nvl",
          "nvl2",
          "decode",
          "greatest",
          "least",
          "cast",
          "round",
          "trunc",
          "to_char",
          "to_date",
          "to_timestamp");

  private static final Set<String> PSEUDOCOLUMNS =
      Set.of("sysdate", "sessiontimezone", "dbtimezone", "dbms_random.value");

  /** A greater scale is likely to be that of a quotient, or of its rounded product. */
  private static final int MAX_DISPLAYED_SCALE = 6;

  private final BinderCallbacks binder;
  private final ZoneId zone;

  public OracleTranslator(BinderCallbacks binder, ZoneId zone) {
    this.binder = binder;
    this.zone = zone;
  }

  /** Returns the value of {@code node}, or null if both dialects agree on it. */
  public @Nullable Expr translateNode(SqlNode node) {
    if (node instanceof SqlCharStringLiteral text) {
      return text.getValueAs(String.class).isEmpty() ? Literal.ofNull(DataType.UNKNOWN) : null;
    } else if (node instanceof SqlDynamicParam || node instanceof NamedParameter) {
      Expr value = binder.bindUntranslated(node);
      return value instanceof Param ? EmptyStrings.convertEmptyToNull(value) : value;
    } else if (node instanceof SqlIdentifier identifier) {
      return translateIdentifier(identifier);
    }
    if (!(node instanceof SqlCall call)) {
      return null;
    }
    if ((call.getKind() == SqlKind.IN || call.getKind() == SqlKind.NOT_IN)
        && call.operand(1) instanceof SqlNodeList items) {
      return translateInList(call, items);
    }
    SqlCall populationCall = findPopulationCall(call);
    if (populationCall != null) {
      // The sample variance of one row is 0.
      return binder.bindTemplate(
          "coalesce($1, $2)",
          List.of(binder.bindUntranslated(call), binder.bindUntranslated(populationCall)),
          call);
    }
    String name = OracleCall.getName(call);
    boolean isListed =
        POLYMORPHIC_CALLS.contains(name)
            || ImplicitConversions.findParameterTypes(name) != null
            || OracleDifferences.listsName(name);
    return isListed && areValues(OracleCall.getOperands(call))
        ? translateCall(name, mergeFactors(call))
        : null;
  }

  private @Nullable Expr translateIdentifier(SqlIdentifier identifier) {
    String name = OracleCall.getName(identifier);
    if (!PSEUDOCOLUMNS.contains(name) || (identifier.isSimple() && binder.isColumn(identifier))) {
      return null;
    }
    return applyDifference(new OracleCall(name, identifier, List.of(), zone));
  }

  /**
   * Returns {@code x * 24 * 60} as {@code x * 1440}, so that a quotient's product is rounded once.
   */
  private static SqlCall mergeFactors(SqlCall call) {
    while (call.getKind() == SqlKind.TIMES
        && call.operand(0) instanceof SqlCall left
        && left.getKind() == SqlKind.TIMES
        && left.operand(1) instanceof SqlNumericLiteral first
        && first.isInteger()
        && call.operand(1) instanceof SqlNumericLiteral second
        && second.isInteger()) {
      BigDecimal product =
          first.getValueAs(BigDecimal.class).multiply(second.getValueAs(BigDecimal.class));
      call =
          call.getOperator()
              .createCall(
                  call.getParserPosition(),
                  left.operand(0),
                  SqlLiteral.createExactNumeric(
                      product.toPlainString(), second.getParserPosition()));
    }
    return call;
  }

  /**
   * Returns STDDEV or VARIANCE, with its clauses, as the function of the population; otherwise
   * null.
   */
  private static @Nullable SqlCall findPopulationCall(SqlCall call) {
    SqlParserPos pos = call.getParserPosition();
    if ((call.getKind() == SqlKind.OVER || call.getKind() == SqlKind.FILTER)
        && call.operand(0) instanceof SqlCall inner) {
      SqlCall function = findPopulationCall(inner);
      return function == null
          ? null
          : call.getOperator().createCall(pos, function, call.operand(1));
    }
    String name = OracleCall.getName(call);
    return name.equals("stddev") || name.equals("variance")
        ? OracleSyntax.renameFunction(call, name.equals("stddev") ? "stddev_pop" : "var_pop")
        : null;
  }

  private static boolean areValues(List<SqlNode> operands) {
    return operands.stream()
        .noneMatch(node ->
            node.getKind() == SqlKind.ROW
                || node.getKind() == SqlKind.ARGUMENT_ASSIGNMENT
                || (node instanceof SqlIdentifier identifier && identifier.isStar()));
  }

  private @Nullable Expr translateInList(SqlCall call, SqlNodeList items) {
    List<SqlNode> operands = new ArrayList<>(items);
    operands.addFirst(call.operand(0));
    if (!areValues(operands)) {
      return null;
    }
    List<SqlNode> values =
        wrapValues(convertComparands(bindOperands(operands), operands), operands);
    SqlParserPos pos = call.getParserPosition();
    return binder.bindUntranslated(
        call.getOperator()
            .createCall(
                pos, values.getFirst(), new SqlNodeList(values.subList(1, values.size()), pos)));
  }

  private Expr translateCall(String name, SqlCall node) {
    List<SqlNode> operands = OracleCall.getOperands(node);
    List<Expr> args =
        convertArguments(new OracleCall(name, node, bindOperands(operands), zone), operands);
    for (int i = 0; i < args.size(); i++) {
      args.set(i, EmptyStrings.simplifyArgument(name, i, args.get(i)));
    }
    Expr result = applyDifference(new OracleCall(name, node, args, zone));
    if (result == null) {
      List<SqlNode> newOperands = wrapValues(args, operands);
      newOperands.addAll(node.getOperandList().subList(operands.size(), node.operandCount()));
      result =
          binder.bindUntranslated(
              node.getOperator()
                  .createCall(node.getFunctionQuantifier(), node.getParserPosition(), newOperands));
    }
    return EmptyStrings.convertResult(name, result);
  }

  private @Nullable Expr applyDifference(OracleCall call) {
    OracleDifferences.Difference difference = OracleDifferences.findDifference(call);
    return difference == null
        ? null
        : binder.bindTemplate(difference.template().apply(call), call.args(), call.node());
  }

  private List<Expr> bindOperands(List<SqlNode> operands) {
    List<Expr> values = new ArrayList<>();
    for (SqlNode operand : operands) {
      values.add(binder.bindOperand(operand));
    }
    return values;
  }

  private List<SqlNode> wrapValues(List<Expr> values, List<SqlNode> origins) {
    List<SqlNode> nodes = new ArrayList<>();
    values.forEach(value -> nodes.add(binder.wrapValue(value, origins.get(nodes.size()))));
    return nodes;
  }

  private List<Expr> convertArguments(OracleCall call, List<SqlNode> operands) {
    if (call.name().equals("compare")) {
      return convertComparands(call.args(), operands);
    }
    List<Expr> args = new ArrayList<>();
    for (Expr arg : call.args()) {
      args.add(convertValue(arg, getParameterType(call, args.size()), operands.get(args.size())));
    }
    return args;
  }

  private static Target getParameterType(OracleCall call, int index) {
    List<Target> types = ImplicitConversions.findParameterTypes(call.name());
    if (call.name().equals("||")
        && call.args().stream().anyMatch(arg -> arg.type().kind() == TypeKind.OTHER)) {
      return Target.ANY;
    } else if (types != null) {
      return types.get(Math.min(index, types.size() - 1));
    }
    boolean isDefaultResult = index == call.countArgs() - 1 && index % 2 == 1;
    return switch (call.name()) {
      // Beside a date, a literal or parameter may be a date or an interval.
      case "+", "-" ->
          call.getKind(index).isText() || call.matchesText(index, "[-+]?[0-9]*[.]?[0-9]+")
              ? Target.NUMBER
              : Target.ANY;
      case "nvl", "greatest", "least" -> getTypeOfArgument(call, 0);
      case "nvl2" -> index == 2 ? getTypeOfArgument(call, 1) : Target.ANY;
      case "decode" ->
          call.countArgs() < 3
              ? Target.ANY
              : index > 1 && (index % 2 == 0 || isDefaultResult)
                  ? getTypeOfArgument(call, 2)
                  : getSearchType(call);
      case "round", "trunc" ->
          call.isDateTime(0) ? Target.ANY : index == 0 ? Target.NUMBER : Target.INTEGER;
      case "to_char" -> call.countArgs() > 1 && index == 0 ? Target.NUMBER : Target.ANY;
      case "to_date", "to_timestamp" -> call.countArgs() == 1 ? Target.DATE : Target.TEXT;
      case "cast" ->
          call.isCastTo("varchar") || call.isCastTo("bpchar")
              ? Target.CHARACTER
              : call.isCastTo("date") && call.getKind(0).isText() ? Target.DATE : Target.ANY;
      default -> Target.ANY;
    };
  }

  /** A quoted literal is text, whereas NULL and a parameter determine no type. */
  private static Target getTypeOfArgument(OracleCall call, int index) {
    return call.findText(index) != null && call.getKind(index) == TypeKind.UNKNOWN
        ? Target.CHARACTER
        : ImplicitConversions.getTarget(call.getKind(index));
  }

  /** DECODE converts its operand and search values to the type of the first search value. */
  private static Target getSearchType(OracleCall call) {
    return getTypeOfArgument(call, 1);
  }

  /** Text is converted to the type of a number or date with which it is compared. */
  private List<Expr> convertComparands(List<Expr> values, List<SqlNode> nodes) {
    Set<Target> types = EnumSet.noneOf(Target.class);
    // A file's column is compared with text by its unparsed text.
    boolean hasText = values.stream().anyMatch(value -> value.type().kind().isText());
    values.stream()
        .filter(value -> !hasText || binder.findRawText(value) == null)
        .forEach(value -> types.add(ImplicitConversions.getTarget(value.type().kind())));
    Target target =
        Stream.of(Target.INTERVAL, Target.TIMESTAMPTZ, Target.DATE, Target.NUMBER)
            .filter(types::contains)
            .findFirst()
            .orElse(Target.ANY);
    if (target == Target.NUMBER && values.stream().allMatch(OracleTranslator::isIntegerComparand)) {
      target = Target.BIGINT;
    }
    List<Expr> converted = new ArrayList<>();
    for (Expr value : values) {
      boolean keepsInference =
          value.type().kind() == TypeKind.UNKNOWN
              && (value instanceof Param || target == Target.INTERVAL);
      converted.add(
          keepsInference ? value : convertValue(value, target, nodes.get(converted.size())));
    }
    return converted;
  }

  /**
   * A comparison of such values needs no cast to numeric, which would disable an integer column's
   * index.
   */
  private static boolean isIntegerComparand(Expr value) {
    return value.type().kind().isInteger()
        || (value instanceof Literal constant
            ? constant.value() == null
                || (constant.value() instanceof String text && text.matches("[-+]?[0-9]{1,18}"))
            : value.type().kind().isText() && Exprs.getReferencedColumns(value).isEmpty());
  }

  /** Converts {@code value} for a column of {@code type}. An untyped parameter is unchanged. */
  public Expr convertValue(Expr value, DataType type, SqlNode node) {
    return value instanceof Param && value.type().kind() == TypeKind.UNKNOWN
        ? value
        : convertValue(value, ImplicitConversions.getTarget(type.kind()), node);
  }

  /** Converts a query's column for its target, or for display if {@code targetType} is null. */
  public Expr convertOutput(Column column, @Nullable DataType targetType, SqlNode node) {
    if (targetType != null) {
      return convertValue(column, targetType, node);
    }
    // A NUMBER has no trailing zeros, which a quotient's fixed scale would add.
    boolean mayBeQuotient =
        column.type().kind() == TypeKind.NUMERIC || column.type().scale() > MAX_DISPLAYED_SCALE;
    return mayBeQuotient ? binder.bindTemplate("trim_scale($1)", List.of(column), node) : column;
  }

  private Expr convertValue(Expr value, Target target, SqlNode node) {
    Expr rawText =
        target == Target.TEXT || target == Target.CHARACTER ? binder.findRawText(value) : null;
    if (rawText != null) {
      return rawText;
    }
    String template = ImplicitConversions.findTemplate(value, node, target);
    return template == null ? value : binder.bindTemplate(template, List.of(value), node);
  }
}
