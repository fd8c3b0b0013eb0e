package dev.setwise.core.sql;

import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.InitPlanRef;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Param;
import dev.setwise.core.algebra.SiteFunction;
import dev.setwise.core.algebra.SortKey;
import dev.setwise.core.algebra.WindowCall;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.ExprEvaluator;
import dev.setwise.core.function.ScalarValues;
import dev.setwise.core.type.TypeKind;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Writes expressions in a dialect, binding the values that are known only at execution time. */
final class ExprWriter {
  /** Longer chains are split in halves, since some engines recurse once per operand. */
  private static final int MAX_FLAT_OPERANDS = 64;

  private final Dialect dialect;
  private final BindParameters binds;
  private final Function<Expr, @Nullable Object> parameterValues;

  /** Whether the planner is only checking which operators the site supports. */
  private final boolean probing;

  private int depth;

  ExprWriter(
      Dialect dialect,
      BindParameters binds,
      Function<Expr, @Nullable Object> parameterValues,
      boolean probing) {
    this.probing = probing;
    this.dialect = dialect;
    this.binds = binds;
    this.parameterValues = parameterValues;
  }

  SqlFragment writeExpr(Expr expr, Function<Column, SqlFragment> scope) {
    if (expr instanceof Column column) {
      return scope.apply(column);
    }
    if (expr instanceof Literal literal) {
      return new SqlFragment(dialect.writeLiteral(literal.type(), literal.value()), literal);
    }
    if (!(expr instanceof Call call)) {
      return bindValue(expr, parameterValues.apply(expr));
    }
    if (ExprEvaluator.isRowIndependent(call)) {
      try {
        return bindValue(call, ExprEvaluator.evaluateExpr(call, parameterValues));
      } catch (SetwiseException failure) {
        // The site raises the error, and only if a row reaches the call. No site constant-folds the
        // cardinality check of a scalar subquery.
        if (dialect.foldsConstants()
            && !failure.hasState(SqlState.CARDINALITY_VIOLATION)
            && !Exprs.anyMatch(call, e -> e instanceof Param || e instanceof InitPlanRef)) {
          throw new Inexact("a constant that fails");
        }
        return writeFailingCall(call, scope, failure);
      }
    }
    return writeCall(call, scope);
  }

  List<SqlFragment> writeAll(List<? extends Expr> exprs, Function<Column, SqlFragment> scope) {
    List<SqlFragment> terms = new ArrayList<>(exprs.size());
    for (Expr expr : exprs) {
      terms.add(writeExpr(expr, scope));
    }
    return terms;
  }

  /** Evaluates a LIMIT or OFFSET expression. */
  @Nullable Long evaluateRowCount(@Nullable Expr expr, String clause, SqlState sqlState) {
    Object value = expr == null ? null : ExprEvaluator.evaluateExpr(expr, parameterValues);
    if (value instanceof Number number && number.longValue() < 0) {
      throw new SetwiseException(sqlState, clause + " must not be negative");
    }
    return value == null ? null : ((Number) value).longValue();
  }

  private SqlFragment writeFailingCall(
      Call call, Function<Column, SqlFragment> scope, SetwiseException failure) {
    try {
      return writeCall(call, scope);
    } catch (Inexact e) {
      // A failing constant is known while planning, when another site can still be chosen.
      throw Exprs.anyMatch(
              call,
              subexpression ->
                  subexpression instanceof Param || subexpression instanceof InitPlanRef)
          ? failure
          : e;
    }
  }

  private SqlFragment bindValue(Expr expr, @Nullable Object value) {
    if (!dialect.acceptsType(expr.type())) {
      throw new Inexact("a value of type " + expr.type());
    }
    return new SqlFragment(dialect.writeParameter(expr.type(), binds.addResult(expr, value)), expr);
  }

  private SqlFragment writeCall(Call call, Function<Column, SqlFragment> scope) {
    List<SqlFragment> args;
    try {
      if (++depth > dialect.getStatementLimits().maxExpressionDepth() && probing) {
        throw new Inexact("an expression nested this deeply");
      }
      args = writeAll(call.args(), scope);
    } finally {
      depth--;
    }
    String sql =
        switch (call.name()) {
          case Call.AND -> writeConnective(" AND ", args);
          case Call.OR -> writeConnective(" OR ", args);
          case Call.NOT -> dialect.writeNot(args.get(0));
          case Call.IS_NULL -> dialect.writeIsNull(args.get(0));
          case Call.IS_TRUE -> dialect.writeIsTrue(args.get(0));
          case Call.IS_NOT_DISTINCT_FROM -> dialect.writeNotDistinct(args.get(0), args.get(1));
          case Call.IN -> dialect.writeInList(args.get(0), args.subList(1, args.size()));
          case Call.CASE -> writeCase(args);
          case Call.COALESCE ->
              args.size() == 1
                  ? args.get(0).sql()
                  : "COALESCE(" + SqlFragment.joinWithCommas(args, SqlFragment::sql) + ")";
          default ->
              call.isComparison()
                  ? dialect.writeComparison(call.name(), args.get(0), args.get(1))
                  : writeFunctionCall(call, args);
        };
    return new SqlFragment(sql, call);
  }

  /**
   * A dialect declines to repeat a long argument, and the planner probes it with short column
   * names. A call accepted then must stay accepted, although the actual columns' SQL makes the
   * arguments longer.
   */
  private String writeFunctionCall(Call call, List<SqlFragment> args) {
    SiteFunction function = call.getSiteFunction();
    if (function != null) {
      return dialect.writeSiteCall(function, args, FunctionTable.Clauses.NONE);
    }
    try {
      return dialect.writeCall(call, args);
    } catch (Inexact e) {
      if (probing) {
        throw e;
      }
      List<SqlFragment> opaqueArgs = new ArrayList<>();
      for (SqlFragment arg : args) {
        boolean isDeterministic =
            arg.expr() instanceof Call && !ExprProperties.isVolatile(arg.expr());
        opaqueArgs.add(
            isDeterministic ? new SqlFragment(arg.sql(), new Column("c", arg.getType())) : arg);
      }
      return dialect.writeCall(call, opaqueArgs);
    }
  }

  private static String writeConnective(String connective, List<SqlFragment> args) {
    int size = args.size();
    if (size > MAX_FLAT_OPERANDS) {
      String firstHalf = writeConnective(connective, args.subList(0, size / 2));
      return "("
          + firstHalf
          + connective
          + writeConnective(connective, args.subList(size / 2, size))
          + ")";
    }
    return args.stream().map(SqlFragment::sql).collect(Collectors.joining(connective, "(", ")"));
  }

  private static String writeCase(List<SqlFragment> args) {
    StringBuilder sql = new StringBuilder("CASE");
    for (int i = 0; i + 1 < args.size(); i += 2) {
      sql.append(" WHEN ").append(args.get(i).sql()).append(" THEN ").append(args.get(i + 1).sql());
    }
    return sql.append(" ELSE ").append(args.get(args.size() - 1).sql()).append(" END").toString();
  }

  /**
   * Writes the conjuncts for {@code predicates}. Engines reorder conjuncts freely, so each fallible
   * one is guarded by a CASE over all infallible ones and all that precede it.
   */
  List<String> writeConditions(List<Expr> predicates, Function<Column, SqlFragment> scope) {
    List<String> sql = new ArrayList<>();
    List<String> falliblePredicates = new ArrayList<>();
    for (Expr predicate : predicates) {
      (ExprProperties.mayFail(predicate) ? falliblePredicates : sql)
          .add(writeExpr(predicate, scope).sql());
    }
    if (!falliblePredicates.isEmpty()) {
      String guarded = falliblePredicates.get(falliblePredicates.size() - 1);
      for (int i = falliblePredicates.size() - 2; i >= 0; i--) {
        guarded = "CASE WHEN " + falliblePredicates.get(i) + " THEN " + guarded + " END";
      }
      sql.add(
          sql.isEmpty()
              ? guarded
              : "CASE WHEN " + String.join(" AND ", sql) + " THEN " + guarded + " END");
    }
    return sql;
  }

  SqlFragment writeAggregate(
      Column result, AggregateCall call, String over, Function<Column, SqlFragment> scope) {
    FunctionTable.Clauses clauses =
        new FunctionTable.Clauses(
            call.distinct() ? "DISTINCT " : "", writeOrderBy(call.order(), scope), over);
    List<SqlFragment> args = writeAll(call.args(), scope);
    SiteFunction function = call.siteFunction();
    return new SqlFragment(
        function != null
            ? dialect.writeSiteCall(function, args, clauses)
            : dialect.writeAggregate(call, args, clauses),
        result);
  }

  SqlFragment writeWindowCall(Column result, WindowCall call, Function<Column, SqlFragment> scope) {
    StringBuilder over = new StringBuilder();
    if (!call.partition().isEmpty()) {
      over.append("PARTITION BY ");
      over.append(
          SqlFragment.joinWithCommas(writeAll(call.partition(), scope), dialect::writeEqualityKey));
    }
    WindowCall.Frame frame = call.frame();
    over.append(writeOrderBy(call.order(), scope));
    if (frame != null) {
      over.append(' ')
          .append(frame.unit())
          .append(" BETWEEN ")
          .append(writeFrameBound(frame.start(), frame));
      over.append(" AND ").append(writeFrameBound(frame.end(), frame));
      over.append(frame.exclusion().isEmpty() ? "" : " EXCLUDE " + frame.exclusion());
    }
    return writeAggregate(
        result, call.function(), " OVER (" + over.toString().strip() + ")", scope);
  }

  private String writeFrameBound(WindowCall.Bound bound, WindowCall.Frame frame) {
    Expr offset = bound.offset();
    boolean isRangeOffset = frame.unit().equals("RANGE") && offset != null;
    if ((isRangeOffset || frame.unit().equals("GROUPS") || !frame.exclusion().isEmpty())
        && !dialect.hasFeature(Dialect.Feature.WINDOW_FRAMES)) {
      throw new Inexact("this window frame");
    }
    if (offset == null) {
      return bound.keywords();
    }
    Object value = ExprEvaluator.evaluateExpr(offset, parameterValues);
    Literal offsetLiteral =
        offset.type().kind() == TypeKind.NUMERIC
            ? ScalarValues.toLiteral(value)
            : new Literal(offset.type(), value);
    return (isRangeOffset
            ? dialect.writeLiteral(offsetLiteral.type(), offsetLiteral.value())
            : value)
        + " "
        + bound.keywords();
  }

  String writeOrderBy(List<SortKey> keys, Function<Column, SqlFragment> scope) {
    StringJoiner list = new StringJoiner(", ", " ORDER BY ", "").setEmptyValue("");
    for (SortKey key : keys) {
      list.add(dialect.writeSortKey(scope.apply(key.column()), key.descending(), key.nullsFirst()));
    }
    return list.toString();
  }
}
