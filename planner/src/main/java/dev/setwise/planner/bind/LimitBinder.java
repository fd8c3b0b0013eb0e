package dev.setwise.planner.bind;

import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Sort;
import dev.setwise.core.algebra.Subquery;
import dev.setwise.core.algebra.Window;
import dev.setwise.core.algebra.WindowCall;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.planner.parse.OracleSyntax;
import dev.setwise.planner.parse.SyntaxExtensions;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlOrderBy;
import org.jspecify.annotations.Nullable;

/** Binds LIMIT and OFFSET. */
final class LimitBinder {
  private final BindState state;
  private final NameScope outerScope;

  LimitBinder(BindState state, NameScope outerScope) {
    this.state = state;
    this.outerScope = outerScope;
  }

  BoundRelation applyLimit(BoundRelation input, SqlOrderBy orderByNode) {
    Expr offset =
        bindRowCount(
            orderByNode.offset, "OFFSET", SqlState.INVALID_ROW_COUNT_IN_RESULT_OFFSET_CLAUSE);
    SqlNode fetch = orderByNode.fetch;
    boolean withTies =
        fetch instanceof SqlCall call && call.getOperator().equals(SyntaxExtensions.WITH_TIES);
    SqlNode countNode = withTies ? ((SqlCall) Objects.requireNonNull(fetch)).operand(0) : fetch;
    Expr count;
    if (countNode instanceof SqlCall call && call.getOperator().equals(OracleSyntax.PERCENT)) {
      Column rowCount = new Column("row count", DataType.BIGINT);
      WindowCall countRows = new WindowCall(AggregateCall.COUNT_ROWS, List.of(), List.of(), null);
      input =
          new BoundRelation(
              new Window(input.rel(), Map.of(rowCount, countRows)), input.fields(), input.order());
      count = bindPercentage(call.operand(0), rowCount);
    } else {
      count = bindRowCount(countNode, "LIMIT", SqlState.INVALID_ROW_COUNT_IN_LIMIT_CLAUSE);
    }
    if (fetch != null && withTies) {
      if (orderByNode.orderList.isEmpty()) {
        throw state.createError(SqlState.SYNTAX_ERROR, "WITH TIES needs ORDER BY", fetch);
      }
      if (count == null) {
        throw state.createError(
            SqlState.INVALID_ROW_COUNT_IN_LIMIT_CLAUSE,
            "the count of WITH TIES must not be NULL",
            fetch);
      }
      return new BoundRelation(
          buildWithTiesFilter(input, offset, count), input.fields(), input.order());
    }
    if (offset == null && count == null) {
      return input;
    }
    Rel rel =
        isConstantCount(offset) && isConstantCount(count)
            ? new Sort(input.rel(), input.order(), offset, count)
            : buildRowNumberFilter(input, offset, count);
    return new BoundRelation(rel, input.fields(), input.order());
  }

  /**
   * Returns the percentage {@code node} of {@code rowCount}, rounded up; 0 for a NULL percentage.
   */
  private Expr bindPercentage(SqlNode node, Column rowCount) {
    NameScope scope = outerScope.createChild("FETCH");
    ExprBinder exprBinder = new ExprBinder(state, scope);
    return new ExtensionBinder(state, scope, exprBinder)
        .bindTemplate(
            "coalesce(CAST(ceil(CAST($1 AS numeric) * $2 / 100) AS bigint), 0)",
            List.of(exprBinder.bindExpression(node), rowCount),
            node);
  }

  private @Nullable Expr bindRowCount(
      @Nullable SqlNode node, String clause, SqlState negativeSqlState) {
    if (node == null) {
      return null;
    }
    Expr value = new ExprBinder(state, outerScope.createChild(clause)).bindExpression(node);
    if (!value.type().kind().isNumber() && value.type().kind() != TypeKind.UNKNOWN) {
      throw state.createError(
          SqlState.DATATYPE_MISMATCH, clause + " needs a number, not type " + value.type(), node);
    }
    Expr count = state.applyAssignmentCast(value, DataType.BIGINT, node);
    if (count instanceof Literal constant) {
      if (constant.value() instanceof Long number && number < 0) {
        throw state.createError(negativeSqlState, clause + " must not be negative", node);
      }
      return constant.value() == null ? null : constant;
    }
    return count;
  }

  private static boolean isConstantCount(@Nullable Expr count) {
    return count == null
        || !Exprs.anyMatch(count, e -> e instanceof Column || e instanceof Subquery);
  }

  /** A count that depends on a subquery or an outer row is compared with ROW_NUMBER. */
  private Rel buildRowNumberFilter(
      BoundRelation input, @Nullable Expr offset, @Nullable Expr limit) {
    Column rowNumber = new Column("row_number", DataType.BIGINT);
    Rel rel =
        new Window(
            input.rel(), Map.of(rowNumber, WindowCall.ofRowNumber(List.of(), input.order())));
    List<Expr> conditions = new ArrayList<>();
    Expr rank = rowNumber;
    if (offset != null) {
      rank = Call.of("-", DataType.BIGINT, rowNumber, coalesceCount(offset, 0));
      conditions.add(Call.ofPredicate(">", rank, Literal.of(0)));
    }
    if (limit != null) {
      conditions.add(Call.ofPredicate("<=", rank, coalesceCount(limit, Long.MAX_VALUE)));
    }
    return new Filter(rel, state.splitConjuncts(Exprs.buildAnd(conditions)));
  }

  /** A row ties with the last counted row if its rank does not exceed that row's position. */
  private Rel buildWithTiesFilter(BoundRelation input, @Nullable Expr offset, Expr limit) {
    Column rank = new Column("rank", DataType.BIGINT);
    Map<Column, WindowCall> calls = new LinkedHashMap<>();
    calls.put(
        rank,
        new WindowCall(AggregateCall.of("rank", DataType.BIGINT), List.of(), input.order(), null));
    Expr count = coalesceCount(limit, Long.MAX_VALUE);
    List<Expr> conditions = new ArrayList<>(List.of(Call.ofPredicate(">", count, Literal.of(0))));
    Expr rankAfterOffset = rank;
    if (offset != null) {
      Column rowNumber = new Column("row_number", DataType.BIGINT);
      calls.put(rowNumber, WindowCall.ofRowNumber(List.of(), input.order()));
      conditions.add(Call.ofPredicate(">", rowNumber, coalesceCount(offset, 0)));
      rankAfterOffset = Call.of("-", DataType.BIGINT, rank, coalesceCount(offset, 0));
    }
    conditions.add(Call.ofPredicate("<=", rankAfterOffset, count));
    return new Filter(
        new Window(input.rel(), calls), state.splitConjuncts(Exprs.buildAnd(conditions)));
  }

  private static Expr coalesceCount(Expr count, long defaultCount) {
    return Call.of(Call.COALESCE, DataType.BIGINT, count, Literal.of(defaultCount));
  }
}
