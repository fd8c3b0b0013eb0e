package dev.setwise.planner.bind;

import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.Coercions;
import dev.setwise.core.function.RecordForms;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;

/** Binds a row constructor: as a value, as text, as a DISTINCT key and in OVERLAPS. */
final class RowConstructorBinder {
  private final BindState state;
  private final NameScope scope;
  private final ExprBinder exprBinder;

  RowConstructorBinder(BindState state, NameScope scope, ExprBinder exprBinder) {
    this.state = state;
    this.scope = scope;
    this.exprBinder = exprBinder;
  }

  /**
   * Returns whether one operand of {@code comparison} is a row constructor, and the other a value.
   */
  static boolean comparesRowWithValue(SqlCall comparison) {
    List<SqlNode> operands = comparison.getOperandList();
    return operands.stream().filter(operand -> operand.getKind() == SqlKind.ROW).count() == 1
        && operands.stream().noneMatch(operand -> operand.isA(SqlKind.QUERY));
  }

  /** Binds {@code row} as a value, whose fields are named f1, f2 and so on. */
  Expr bindRecord(SqlCall row) {
    List<Expr> values = bindFields(row);
    List<String> names = IntStream.rangeClosed(1, values.size()).mapToObj(i -> "f" + i).toList();
    return RecordForms.buildRecord(names, values, state.zone);
  }

  /** Counts the fields of {@code row}, after its stars are expanded. */
  int countFields(SqlCall row) {
    int fieldCount = 0;
    for (SqlNode item : row.getOperandList()) {
      fieldCount +=
          isQualifiedStar(item)
              ? scope.resolveRange((SqlIdentifier) item).listStarFields().size()
              : 1;
    }
    return fieldCount;
  }

  private static boolean isQualifiedStar(SqlNode node) {
    return node instanceof SqlIdentifier name && name.isStar() && name.names.size() > 1;
  }

  Expr bindAsText(SqlCall row) {
    return exprBinder.resolveFunction("row_text", bindFields(row));
  }

  /** Returns a key that is equal for two rows if and only if they are not distinct. */
  Expr bindDistinctKey(SqlCall row) {
    List<Expr> values = bindFields(row);
    boolean hasTextKey =
        values.stream()
            .map(value -> value.type().kind())
            .noneMatch(kind -> kind == TypeKind.INTERVAL || kind == TypeKind.OTHER);
    return hasTextKey
        ? exprBinder.resolveFunction("row_text", Exprs.mapAll(values, this::canonicalizeValue))
        : RecordForms.buildRecord(Collections.nCopies(values.size(), "key"), values, state.zone);
  }

  private Expr canonicalizeValue(Expr value) {
    return switch (value.type().kind()) {
      case NUMERIC -> exprBinder.resolveFunction("trim_scale", List.of(value));
      // Adding zero normalizes negative zero.
      case REAL, DOUBLE -> exprBinder.resolveFunction("+", List.of(value, Literal.of(0)));
      case CHAR -> Coercions.castExplicitly(value, DataType.TEXT, state.zone);

      default -> value;
    };
  }

  List<Expr> bindFields(SqlCall row) {
    List<Expr> values = new ArrayList<>();
    for (SqlNode item : row.getOperandList()) {
      if (isQualifiedStar(item)) {
        scope
            .resolveRange((SqlIdentifier) item)
            .listStarFields()
            .forEach(field -> values.add(exprBinder.bindField(field)));
      } else {
        values.add(exprBinder.bindExpression(item));
      }
    }
    return values;
  }

  /**
   * Binds OVERLAPS: whether two half-open periods intersect. A zero-length period represents a
   * single instant.
   */
  Expr bindOverlaps(SqlCall call) {
    List<Expr> first = bindPeriod(call.operand(0));
    List<Expr> second = bindPeriod(call.operand(1));
    Expr bothEndsNotNull =
        Exprs.buildOr(
            List.of(
                buildComparison("=", first.get(1), second.get(1)),
                buildComparison("<>", first.get(1), second.get(1))));
    return Exprs.buildOr(
        List.of(
            buildStartsWithin(first, second),
            buildStartsWithin(second, first),
            Exprs.buildAnd(
                List.of(buildComparison("=", first.get(0), second.get(0)), bothEndsNotNull))));
  }

  private Expr buildStartsWithin(List<Expr> period, List<Expr> otherPeriod) {
    Expr startsBeforeOtherEnd =
        Exprs.buildOr(
            List.of(
                buildComparison("<", period.get(0), otherPeriod.get(1)),
                buildComparison("<", period.get(1), otherPeriod.get(1))));
    return Exprs.buildAnd(
        List.of(buildComparison(">", period.get(0), otherPeriod.get(0)), startsBeforeOtherEnd));
  }

  /** Returns the start and end of a period. If only one endpoint is non-null, it is the start. */
  private List<Expr> bindPeriod(SqlNode node) {
    if (!(node instanceof SqlCall row && row.getKind() == SqlKind.ROW && row.operandCount() == 2)) {
      throw state.createError(
          SqlState.SYNTAX_ERROR,
          "OVERLAPS needs (start, end) or (start, length) on each side",
          node);
    }
    List<Expr> endpoints = new ArrayList<>(exprBinder.bindExpressions(row.getOperandList()));
    if (endpoints.get(1).type().kind() == TypeKind.INTERVAL) {
      endpoints.set(1, exprBinder.resolveFunction("+", endpoints));
    } else if (endpoints.stream().allMatch(end -> end.type().kind() == TypeKind.UNKNOWN)) {
      endpoints.replaceAll(end -> Coercions.castImplicitly(end, DataType.TIMESTAMPTZ, state.zone));
    }
    Expr endpointsNotNull = Exprs.buildAnd(Exprs.mapAll(endpoints, Exprs::buildIsNotNull));
    return List.of(
        exprBinder.resolveFunction("least", endpoints),
        Exprs.buildCaseWhen(endpointsNotNull, exprBinder.resolveFunction("greatest", endpoints)));
  }

  private Expr buildComparison(String operator, Expr left, Expr right) {
    return Coercions.buildComparison(operator, left, right, state.zone);
  }
}
