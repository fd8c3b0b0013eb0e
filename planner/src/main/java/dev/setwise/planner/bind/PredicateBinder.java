package dev.setwise.planner.bind;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Param;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Subquery;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.Coercions;
import dev.setwise.core.function.RecordForms;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.planner.parse.QuantifiedOperator;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;
import org.apache.calcite.sql.fun.SqlBetweenOperator;
import org.apache.calcite.sql.fun.SqlLikeOperator;
import org.apache.calcite.sql.fun.SqlQuantifyOperator;
import org.jspecify.annotations.Nullable;

/** Binds comparisons and other predicates, over scalar values and row values. */
final class PredicateBinder {
  private static final Map<String, String> NEGATED_OPERATORS =
      Map.of("=", "<>", "<>", "=", "<", ">=", "<=", ">", ">", "<=", ">=", "<");

  /**
   * These types compare by area or with a tolerance, so no rewrite of a comparison is valid for
   * them.
   */
  private static final Set<String> GEOMETRIC_TYPES =
      Set.of("point", "line", "lseg", "box", "path", "circle");

  private final BindState state;
  private final ExprBinder exprBinder;

  PredicateBinder(BindState state, ExprBinder exprBinder) {
    this.state = state;
    this.exprBinder = exprBinder;
  }

  /** Returns the bound predicate, or null if {@code call} is not a predicate. */
  @Nullable Expr bindPredicate(SqlCall call) {
    SqlKind kind = call.getKind();
    return switch (kind) {
      case AND, OR -> bindAndOr(call);
      case NOT -> Exprs.buildNot(exprBinder.bindCondition(call.operand(0), "NOT"));
      case EQUALS, NOT_EQUALS, LESS_THAN, LESS_THAN_OR_EQUAL, GREATER_THAN, GREATER_THAN_OR_EQUAL ->
          bindComparison(getOperatorSymbol(kind), call);
      case IS_NOT_DISTINCT_FROM -> bindComparison(Call.IS_NOT_DISTINCT_FROM, call);
      case IS_DISTINCT_FROM -> Exprs.buildNot(bindComparison(Call.IS_NOT_DISTINCT_FROM, call));
      case IS_NULL, IS_NOT_NULL -> bindNullTest(call);
      case IS_TRUE, IS_NOT_TRUE, IS_FALSE, IS_NOT_FALSE -> bindBooleanTest(call);
      case BETWEEN -> bindBetween(call);
      case LIKE, SIMILAR -> bindLike(call);
      case IN -> bindIn(call);
      case NOT_IN -> Exprs.buildNot(state.trackExpression(bindIn(call), call));
      case SOME, ALL -> bindQuantifiedComparison(call);
      case EXISTS ->
          new Subquery(
              Subquery.SubqueryType.EXISTS,
              exprBinder.bindSubquery(call.operand(0), -1).rel(),
              Literal.TRUE);
      default ->
          call.getOperator() instanceof QuantifiedOperator operator
              ? bindQuantifiedOperator(operator, call)
              : null;
    };
  }

  private Expr bindQuantifiedOperator(QuantifiedOperator operator, SqlCall call) {
    Expr value = exprBinder.bindExpression(call.operand(0));
    UnaryOperator<Expr> predicateBuilder =
        item ->
            negateIf(
                operator.isAll(),
                state.applyImplicitCast(
                    exprBinder.bindOperator(operator.getSymbol(), List.of(value, item)),
                    DataType.BOOLEAN,
                    call));
    SqlNode source = call.operand(1);
    if (!source.isA(SqlKind.QUERY)) {
      return negateIf(
          operator.isAll(),
          buildAnyElement(value, bindQuantifiedArray(operator, value, source), predicateBuilder));
    }
    BoundRelation rows = exprBinder.bindSubquery(source, 1);
    Expr predicate = predicateBuilder.apply(exprBinder.bindField(rows.fields().getFirst()));
    return negateIf(
        operator.isAll(), new Subquery(Subquery.SubqueryType.ANY, rows.rel(), predicate));
  }

  /** Binds the array after ANY or ALL. A site's operator determines the type of an untyped one. */
  private Expr bindQuantifiedArray(QuantifiedOperator operator, Expr value, SqlNode source) {
    Expr array = exprBinder.bindExpression(source);
    if (array.type().kind() == TypeKind.UNKNOWN
        && exprBinder.bindOperator(
                operator.getSymbol(), List.of(value, Literal.ofNull(DataType.UNKNOWN)))
            instanceof Call sample
        && sample.getSiteFunction() != null) {
      DataType type = exprBinder.resolveFunction("array", List.of(sample.getArgument(1))).type();
      return state.applyImplicitCast(array, type, source);
    }
    return array;
  }

  private static String getOperatorSymbol(SqlKind comparison) {
    return switch (comparison) {
      case EQUALS -> "=";
      case NOT_EQUALS -> "<>";
      case LESS_THAN -> "<";
      case LESS_THAN_OR_EQUAL -> "<=";
      case GREATER_THAN -> ">";
      default -> ">=";
    };
  }

  private static Expr negateIf(boolean negated, Expr predicate) {
    return negated ? Exprs.buildNot(predicate) : predicate;
  }

  private Expr bindAndOr(SqlCall call) {
    List<Expr> terms = new ArrayList<>();
    Deque<SqlNode> pending = new ArrayDeque<>(List.of(call));
    while (!pending.isEmpty()) {
      SqlNode node = pending.pop();
      if (node.getKind() == call.getKind()) {
        pending.push(((SqlCall) node).operand(1));
        pending.push(((SqlCall) node).operand(0));
      } else {
        terms.add(exprBinder.bindCondition(node, call.getKind().name()));
      }
    }
    return call.getKind() == SqlKind.AND ? Exprs.buildAnd(terms) : Exprs.buildOr(terms);
  }

  private int getRowWidth(SqlNode node) {
    return node.getKind() == SqlKind.ROW
        ? exprBinder.createRowBinder().countFields((SqlCall) node)
        : 1;
  }

  /**
   * Binds the values of a row constructor or single-row subquery, or the single value of any other
   * expression.
   */
  private List<Expr> bindRow(SqlNode node, int width) {
    if (node.isA(SqlKind.QUERY)) {
      return exprBinder.bindScalarSubquery(node, width);
    }
    if (getRowWidth(node) != width || width == 0) {
      throw state.createError(
          SqlState.SYNTAX_ERROR,
          "rows that are compared must have the same length: expected "
              + width
              + ", found "
              + getRowWidth(node),
          node);
    }
    return node.getKind() == SqlKind.ROW
        ? exprBinder.createRowBinder().bindFields((SqlCall) node)
        : List.of(exprBinder.bindExpression(node));
  }

  private Expr bindComparison(String operator, SqlCall call) {
    if (RowConstructorBinder.comparesRowWithValue(call)) {
      List<Expr> operands = exprBinder.bindExpressions(call.getOperandList());
      return buildComparison(operator, operands.get(0), operands.get(1));
    }
    int width = Math.max(getRowWidth(call.operand(0)), getRowWidth(call.operand(1)));
    return buildComparison(
        operator, bindRow(call.operand(0), width), bindRow(call.operand(1), width));
  }

  private Expr buildComparison(String operator, List<Expr> left, List<Expr> right) {
    int lastIndex = left.size() - 1;
    if (operator.equals("=")
        || operator.equals("<>")
        || operator.equals(Call.IS_NOT_DISTINCT_FROM)) {
      List<Expr> pairs = new ArrayList<>();
      for (int i = 0; i <= lastIndex; i++) {
        pairs.add(buildComparison(operator, left.get(i), right.get(i)));
      }
      return operator.equals("<>") ? Exprs.buildOr(pairs) : Exprs.buildAnd(pairs);
    }
    Expr predicate = buildComparison(operator, left.get(lastIndex), right.get(lastIndex));
    for (int i = lastIndex - 1; i >= 0; i--) {
      Expr tieBreak =
          Exprs.buildAnd(List.of(buildComparison("=", left.get(i), right.get(i)), predicate));
      predicate =
          Exprs.buildOr(
              List.of(
                  buildComparison(operator.substring(0, 1), left.get(i), right.get(i)), tieBreak));
    }
    return predicate;
  }

  Expr buildComparison(String operator, Expr left, Expr right) {
    if (GEOMETRIC_TYPES.contains(left.type().name()) && Call.COMPARISONS.contains(operator)) {
      SetwiseException error =
          new SetwiseException(
              SqlState.UNDEFINED_FUNCTION,
              "operator does not exist: " + left.type() + " " + operator + " " + right.type());
      return state.siteCalls.resolveOperator(null, operator, List.of(left, right), error).toCall();
    }
    return state.siteCalls.bindOperator(
        operator,
        List.of(selectComparisonOperand(left, right), selectComparisonOperand(right, left)),
        operands ->
            RecordForms.buildComparison(operator, operands.get(0), operands.get(1), state.zone));
  }

  /**
   * Returns the raw text of a file column if {@code other} is text; otherwise returns {@code
   * value}.
   */
  private Expr selectComparisonOperand(Expr value, Expr other) {
    Expr rawText = other.type().kind().isText() ? exprBinder.findRawText(value) : null;
    return rawText == null ? value : rawText;
  }

  private Expr bindNullTest(SqlCall call) {
    List<Expr> predicates = new ArrayList<>();
    for (Expr value : bindRow(call.operand(0), getRowWidth(call.operand(0)))) {
      // A parameter's type is left to be inferred from another use.
      Expr typedValue = value instanceof Param ? value : state.resolveUnknownType(value);
      predicates.add(RecordForms.buildNullTest(typedValue, call.getKind() == SqlKind.IS_NOT_NULL));
    }
    return Exprs.buildAnd(predicates);
  }

  private Expr bindBooleanTest(SqlCall call) {
    SqlKind kind = call.getKind();
    Expr predicate = exprBinder.bindCondition(call.operand(0), call.getOperator().getName());
    Expr testedValue =
        negateIf(kind == SqlKind.IS_FALSE || kind == SqlKind.IS_NOT_FALSE, predicate);
    return negateIf(
        kind == SqlKind.IS_NOT_TRUE || kind == SqlKind.IS_NOT_FALSE,
        Call.ofPredicate(Call.IS_TRUE, testedValue));
  }

  private Expr bindBetween(SqlCall call) {
    SqlBetweenOperator operator = (SqlBetweenOperator) call.getOperator();
    int width = getRowWidth(call.operand(0));
    List<Expr> value = bindRow(call.operand(0), width);
    List<Expr> low = bindRow(call.operand(1), width);
    List<Expr> high = bindRow(call.operand(2), width);
    Expr predicate = buildRangeCheck(value, low, high);
    if (operator.flag == SqlBetweenOperator.Flag.SYMMETRIC) {
      predicate = Exprs.buildOr(List.of(predicate, buildRangeCheck(value, high, low)));
    }
    return negateIf(operator.isNegated(), predicate);
  }

  private Expr buildRangeCheck(List<Expr> value, List<Expr> lowerBound, List<Expr> upperBound) {
    return Exprs.buildAnd(
        List.of(
            buildComparison(">=", value, lowerBound), buildComparison("<=", value, upperBound)));
  }

  private Expr bindLike(SqlCall call) {
    SqlLikeOperator operator = (SqlLikeOperator) call.getOperator();
    List<Expr> args = exprBinder.bindExpressions(call.getOperandList());
    Expr value = Objects.requireNonNullElse(exprBinder.findRawText(args.get(0)), args.get(0));
    List<Expr> patternArgs = args.subList(1, args.size());
    Expr predicate;
    if (call.getKind() == SqlKind.SIMILAR) {
      predicate =
          exprBinder.bindOperator(
              "~", List.of(value, exprBinder.resolveFunction("similar_to_escape", patternArgs)));
    } else {
      Expr pattern =
          patternArgs.size() == 1
              ? patternArgs.get(0)
              : state.siteCalls.bindBuiltIn(
                  "like_escape",
                  patternArgs,
                  values -> exprBinder.resolveFunction("like_escape", values));
      predicate =
          state.siteCalls.bindOperator(
              operator.isCaseSensitive() ? "~~" : "~~*",
              List.of(value, pattern),
              operands ->
                  exprBinder.resolveFunction(
                      operator.isCaseSensitive() ? "like" : "ilike", operands));
    }
    return negateIf(operator.isNegated(), predicate);
  }

  private Expr bindIn(SqlCall call) {
    int width = getRowWidth(call.operand(0));
    List<Expr> value = bindRow(call.operand(0), width);
    if (!(call.operand(1) instanceof SqlNodeList items)) {
      return bindAnySubquery(value, "=", false, call.operand(1));
    }
    if (width == 1 && call.operand(0).getKind() != SqlKind.ROW) {
      return buildInList(value.get(0), exprBinder.bindExpressions(items));
    }
    List<List<Expr>> rows = new ArrayList<>();
    boolean allConstant = true;
    for (SqlNode item : items) {
      List<Expr> row = new ArrayList<>(bindRow(item, width));
      allConstant &=
          Exprs.getReferencedColumns(row).isEmpty()
              && row.stream().noneMatch(SubqueryTraversal::containsSubquery);
      rows.add(row);
    }
    return allConstant && rows.size() > ValuesBinder.MAX_INLINE_ROWS
        ? buildInSubquery(value, rows, call)
        : Exprs.buildOr(rows.stream().map(row -> buildComparison("=", value, row)).toList());
  }

  /**
   * Converts a long IN list of rows to a join, because a site would test its items sequentially for
   * every row.
   */
  private Expr buildInSubquery(List<Expr> value, List<List<Expr>> rows, SqlCall call) {
    List<Column> columns = new ArrayList<>();
    for (int i = 0; i < value.size(); i++) {
      List<Expr> columnValues = new ArrayList<>();
      Expr operand = value.get(i);
      for (List<Expr> row : rows) {
        columnValues.add(row.get(i));
        operand = selectComparisonOperand(operand, row.get(i));
      }
      columnValues.add(operand);
      DataType type = Coercions.findCommonType(columnValues, "IN");
      for (List<Expr> row : rows) {
        row.set(i, state.applyImplicitCast(row.get(i), type, call));
      }
      columns.add(new Column("item", type));
    }
    Expr predicate = buildComparison("=", value, List.<Expr>copyOf(columns));
    return new Subquery(Subquery.SubqueryType.ANY, ValuesBinder.of(columns, rows), predicate);
  }

  private Expr buildInList(Expr value, List<Expr> items) {
    Expr operand = value;
    for (Expr item : items) {
      operand = selectComparisonOperand(operand, item);
    }
    Expr comparisonOperand = operand;
    return Coercions.buildInList(
        comparisonOperand,
        Exprs.mapAll(items, item -> selectComparisonOperand(item, comparisonOperand)),
        state.zone);
  }

  /**
   * Returns a predicate that is true if any row of the subquery satisfies the comparison or, if
   * {@code negated}, its negation.
   */
  private Expr bindAnySubquery(List<Expr> value, String operator, boolean negated, SqlNode query) {
    BoundRelation rows = exprBinder.bindSubquery(query, value.size());
    List<Expr> columns = rows.fields().stream().map(exprBinder::bindField).toList();
    String effectiveOperator =
        negated ? Objects.requireNonNull(NEGATED_OPERATORS.get(operator)) : operator;
    return new Subquery(
        Subquery.SubqueryType.ANY, rows.rel(), buildComparison(effectiveOperator, value, columns));
  }

  private Expr bindQuantifiedComparison(SqlCall call) {
    String operator = getOperatorSymbol(((SqlQuantifyOperator) call.getOperator()).comparisonKind);
    boolean isAll = call.getKind() == SqlKind.ALL;
    SqlNode source = call.operand(1);
    if (source.isA(SqlKind.QUERY)) {
      List<Expr> value = bindRow(call.operand(0), getRowWidth(call.operand(0)));
      return negateIf(isAll, bindAnySubquery(value, operator, isAll, source));
    }
    Expr value = exprBinder.bindExpression(call.operand(0));
    String effectiveOperator =
        isAll ? Objects.requireNonNull(NEGATED_OPERATORS.get(operator)) : operator;
    List<Expr> items = bindArrayElements(source);
    if (items == null) {
      return negateIf(
          isAll,
          buildAnyArrayComparison(value, effectiveOperator, exprBinder.bindExpression(source)));
    }
    if (effectiveOperator.equals("=")) {
      return negateIf(isAll, buildInList(value, items));
    }
    return negateIf(
        isAll,
        Exprs.buildOr(
            Exprs.mapAll(items, item -> buildComparison(effectiveOperator, value, item))));
  }

  /**
   * Returns the elements of {@code ARRAY[...]}, with or without a cast, or null for any other
   * expression.
   */
  private @Nullable List<Expr> bindArrayElements(SqlNode node) {
    if (node.getKind() == SqlKind.ARRAY_VALUE_CONSTRUCTOR) {
      List<Expr> items = exprBinder.bindExpressions(((SqlCall) node).getOperandList());
      return items.stream().anyMatch(item -> item.type().name().matches("record|.*\\[]"))
          ? null
          : items;
    }
    if (node.getKind() != SqlKind.CAST) {
      return null;
    }
    SqlCall cast = (SqlCall) node;
    List<Expr> items = bindArrayElements(cast.operand(0));
    return items == null
        ? null
        : Exprs.mapAll(items, item -> exprBinder.bindCast(item, cast.operand(1), false));
  }

  /** Except for equality, an array is compared through a subquery over its elements. */
  private Expr buildAnyArrayComparison(Expr value, String operator, Expr array) {
    return operator.equals("=")
        ? exprBinder.resolveFunction("= any", List.of(value, array))
        : buildAnyElement(value, array, item -> buildComparison(operator, value, item));
  }

  /** Returns whether an element of {@code array} satisfies a predicate on it and {@code value}. */
  private Expr buildAnyElement(Expr value, Expr array, UnaryOperator<Expr> predicateBuilder) {
    Expr typedValue = array;
    if (array.type().kind() == TypeKind.UNKNOWN) {
      DataType type = exprBinder.resolveFunction("array", List.of(value)).type();
      typedValue = Coercions.castImplicitly(array, type, state.zone);
    }
    Call unnest = (Call) exprBinder.resolveFunction("unnest", List.of(typedValue));
    Column item = new Column("item", unnest.type());
    Rel items = TableFunctionBinder.buildTableFunctionScan(state, item, unnest);
    Expr anySubquery = new Subquery(Subquery.SubqueryType.ANY, items, predicateBuilder.apply(item));
    return Exprs.buildCaseWhen(Exprs.buildIsNotNull(typedValue), anySubquery);
  }
}
