package dev.setwise.planner.bind;

import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.SortKey;
import dev.setwise.core.algebra.WindowCall;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.FunctionResolver;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.planner.parse.OracleSyntax;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlLiteral;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;
import org.apache.calcite.sql.SqlOperator;
import org.apache.calcite.sql.SqlWindow;
import org.apache.calcite.sql.fun.SqlStdOperatorTable;
import org.apache.calcite.sql.parser.SqlParserPos;
import org.jspecify.annotations.Nullable;

/**
 * Binds the aggregate and window calls that PostgreSQL does not have, in terms of those that it
 * has: KEEP, IGNORE NULLS, LISTAGG, RATIO_TO_REPORT and DISTINCT with OVER.
 */
final class ExtendedAggregateBinder {
  private final BindState state;
  private final QueryBlock block;
  private final ExprBinder exprBinder;
  private final ExtensionBinder extensionBinder;
  private final SqlCall function;
  private final String name;
  private final List<SqlNode> arguments = new ArrayList<>();
  private final Map<SqlOperator, SqlCall> modifiers = new HashMap<>();
  private @Nullable SqlLiteral distinct;
  private @Nullable SqlNode over;
  private @Nullable SqlNode filter;
  private @Nullable SqlNodeList order;

  static boolean isApplicable(SqlCall call) {
    SqlCall function = call;
    while (function.getKind() != SqlKind.OTHER_FUNCTION) {
      if (!(function.operand(0) instanceof SqlCall inner && CallBinder.isFunctionCall(inner))) {
        return false;
      }
      function = inner;
    }
    for (SqlNode operand : function.getOperandList()) {
      if (OracleSyntax.isCallModifier(operand)) {
        return true;
      }
    }
    return switch (function.getOperator().getName()) {
      case "listagg" -> function.operandCount() > 0;
      case "ratio_to_report" -> function.operandCount() == 1 && call.getKind() == SqlKind.OVER;
      default -> function.getFunctionQuantifier() != null && call.getKind() == SqlKind.OVER;
    };
  }

  ExtendedAggregateBinder(
      BindState state,
      QueryBlock block,
      ExprBinder exprBinder,
      ExtensionBinder extensionBinder,
      SqlCall call) {
    this.state = state;
    this.block = block;
    this.exprBinder = exprBinder;
    this.extensionBinder = extensionBinder;
    for (; call.getKind() != SqlKind.OTHER_FUNCTION; call = call.operand(0)) {
      switch (call.getKind()) {
        case OVER -> over = call.operand(1);
        case FILTER -> filter = call.operand(1);
        default -> order = call.operand(1);
      }
    }
    function = call;
    name = call.getOperator().getName();
    distinct = call.getFunctionQuantifier();
    for (SqlNode operand : call.getOperandList()) {
      if (OracleSyntax.isCallModifier(operand)) {
        modifiers.put(((SqlCall) operand).getOperator(), (SqlCall) operand);
      } else {
        arguments.add(operand);
      }
    }
  }

  Expr bindCall() {
    if (over != null && block.clause != null) {
      throw new SetwiseException(
          SqlState.WINDOWING_ERROR, "a window function is not allowed in " + block.clause);
    } else if (modifiers.containsKey(OracleSyntax.IGNORE_NULLS)
        || modifiers.containsKey(OracleSyntax.FROM_LAST)) {
      return bindNullTreatment();
    } else if (name.equals("ratio_to_report")) {
      Expr value = exprBinder.bindExpression(arguments.getFirst());
      Expr total =
          extensionBinder.bindUntranslated(
              buildCall(OracleSyntax.renameFunction(function, "sum").getOperator()));
      return extensionBinder.bindTemplate(
          (value.type().kind().isInteger() ? "CAST($1 AS numeric)" : "$1") + " / NULLIF($2, 0)",
          List.of(value, total),
          function);
    } else if (name.equals("listagg")) {
      bindListaggArguments();
    }
    for (SqlCall keep : modifiers.values()) {
      addFilter(Call.ofPredicate("=", bindKeepRank(keep), Literal.of(1)));
    }
    if (over != null && distinct != null) {
      filterDistinctValues(over);
    }
    if (over != null && order != null && name.equals("listagg")) {
      moveOrderToWindow(over, order);
    }
    return extensionBinder.bindUntranslated(buildCall(function.getOperator()));
  }

  private SqlNode buildCall(SqlOperator operator) {
    SqlParserPos pos = function.getParserPosition();
    SqlNode call = operator.createCall(distinct, pos, arguments);
    call = order == null ? call : SqlStdOperatorTable.WITHIN_GROUP.createCall(pos, call, order);
    call = filter == null ? call : SqlStdOperatorTable.FILTER.createCall(pos, call, filter);
    return over == null ? call : SqlStdOperatorTable.OVER.createCall(pos, call, over);
  }

  private void addFilter(Expr condition) {
    List<Expr> conditions = new ArrayList<>(List.of(condition));
    if (filter != null) {
      conditions.add(prepareInput(exprBinder.bindCondition(filter, "FILTER")));
    }
    filter = new BoundExprNode(Exprs.buildAnd(conditions), function);
    arguments.replaceAll(node ->
        node instanceof SqlIdentifier identifier && identifier.isStar()
            ? node
            : new BoundExprNode(prepareInput(exprBinder.bindExpression(node)), node));
  }

  /** A subquery must be computed before the window stages on which the call's filter depends. */
  private Expr prepareInput(Expr value) {
    return over == null ? value : block.preWindowProjection.prepareArgument(value);
  }

  /** Converts the arguments to text. DISTINCT then removes duplicates before they are sorted. */
  private void bindListaggArguments() {
    if (distinct != null && order != null && over == null) {
      List<Expr> values =
          List.of(state.resolveUnknownType(exprBinder.bindExpression(arguments.getFirst())));
      boolean isSortedByText =
          values.getFirst().type().kind() == TypeKind.TEXT
              && OrderByItem.fromNodes(order).stream()
                  .allMatch(term -> values.contains(exprBinder.bindExpression(term.value())));
      if (!isSortedByText) {
        distinct = null;
        addFilter(
            Call.ofPredicate(
                "=",
                addGroupRank("row_number", values, OrderByItem.fromNodes(order)),
                Literal.of(1)));
      }
    }
    arguments.replaceAll(node -> new BoundExprNode(extensionBinder.bindAsText(node), node));
  }

  /** Returns the rank of each row in its group or partition, in the order of {@code keep}. */
  private Column bindKeepRank(SqlCall keep) {
    if (!FunctionResolver.isAggregate(name)) {
      throw new SetwiseException(
          SqlState.WRONG_OBJECT_TYPE,
          name + " is not an aggregate function, so it does not accept KEEP");
    }
    boolean isLast = keep.getOperator().equals(OracleSyntax.KEEP_LAST);
    List<OrderByItem> terms =
        OrderByItem.fromNodes(keep.getOperandList()).stream()
            .map(term ->
                new OrderByItem(
                    term.value(), term.descending() != isLast, term.nullsFirst() != isLast))
            .toList();
    if (over == null) {
      return addGroupRank("rank", List.of(), terms);
    }
    WindowCall window = bindPartitionOnlyWindow(over, "KEEP");
    return block.addWindowStage(
        0,
        new WindowCall(
            AggregateCall.of("rank", DataType.BIGINT),
            window.partition(),
            createWindowBinder().bindOrder(terms),
            null));
  }

  private Column addGroupRank(String rankFunction, List<Expr> partition, List<OrderByItem> terms) {
    List<GroupRank.Key> keys = new ArrayList<>();
    for (OrderByItem term : terms) {
      Expr key = state.resolveUnknownType(exprBinder.bindExpression(term.value()));
      state.requireComparable(key, "<", term.value());
      if (block.hasAggregateIn(Exprs.getReferencedColumns(key))
          || block.hasWindowIn(Exprs.getReferencedColumns(key))) {
        throw state.createError(
            SqlState.GROUPING_ERROR,
            "aggregates cannot be nested: the sort key of " + name + " contains one",
            term.value());
      }
      keys.add(new GroupRank.Key(key, term.descending(), term.nullsFirst()));
    }
    Column rank =
        block.groupRanks.computeIfAbsent(
            new GroupRank(rankFunction, partition, keys), _ -> new Column("rank", DataType.BIGINT));
    block.addInput(rank);
    return rank;
  }

  private WindowBinder createWindowBinder() {
    return new WindowBinder(state, block, exprBinder);
  }

  private WindowCall bindWindow(SqlNode specification) {
    return createWindowBinder().bindWindow(specification).apply(AggregateCall.COUNT_ROWS);
  }

  private WindowCall bindPartitionOnlyWindow(SqlNode specification, String construct) {
    WindowCall window = bindWindow(specification);
    if (!window.order().isEmpty() || window.frame() != null) {
      throw new SetwiseException(
          SqlState.WINDOWING_ERROR, "the window of " + construct + " can have only PARTITION BY");
    }
    return window;
  }

  /**
   * Restricts the call to the first row of each value, which every frame from the partition's start
   * contains.
   */
  private void filterDistinctValues(SqlNode specification) {
    WindowCall window = bindWindow(specification);
    WindowCall.Frame frame = window.frame();
    boolean isSupportedFrame =
        frame == null
            || (frame.start().keywords().equals("UNBOUNDED PRECEDING")
                && frame.exclusion().isEmpty()
                && (!frame.unit().equals("ROWS")
                    || frame.end().keywords().equals("UNBOUNDED FOLLOWING")));
    if (!isSupportedFrame || filter != null || arguments.isEmpty()) {
      throw new SetwiseException(
              SqlState.FEATURE_NOT_SUPPORTED,
              "DISTINCT with OVER is not supported with FILTER, KEEP or a moving frame")
          .withHint("Use a correlated subquery.");
    }
    WindowBinder windowBinder = createWindowBinder();
    List<Column> partition = new ArrayList<>(window.partition());
    partition.add(windowBinder.bindKey(arguments.getFirst(), "="));
    List<SortKey> keys =
        order == null ? window.order() : windowBinder.bindOrder(OrderByItem.fromNodes(order));
    distinct = null;
    addFilter(
        Call.ofPredicate(
            "=",
            block.addWindowStage(
                0, WindowCall.ofRowNumber(partition.stream().distinct().toList(), keys)),
            Literal.of(1)));
  }

  /** Turns WITHIN GROUP into the order of a window whose frame is the whole partition. */
  private void moveOrderToWindow(SqlNode specification, SqlNodeList keys) {
    SqlParserPos pos = function.getParserPosition();
    bindPartitionOnlyWindow(specification, "LISTAGG");
    SqlNodeList partition =
        WindowBinder.resolveWindow(state, block, specification).getPartitionList();
    over =
        SqlWindow.create(
            null,
            null,
            partition,
            keys,
            SqlLiteral.createBoolean(true, pos),
            SqlWindow.createUnboundedPreceding(pos),
            SqlWindow.createUnboundedFollowing(pos),
            null,
            pos);
    order = null;
  }

  private Expr bindNullTreatment() {
    boolean isFromLast = modifiers.containsKey(OracleSyntax.FROM_LAST);
    boolean isNavigation =
        isFromLast
            ? name.equals("nth_value")
            : List.of("lag", "lead", "first_value", "last_value", "nth_value").contains(name);
    if (!isNavigation) {
      throw new SetwiseException(
          SqlState.WRONG_OBJECT_TYPE,
          name + " does not accept " + (isFromLast ? "FROM LAST" : "IGNORE NULLS"));
    } else if (over == null || filter != null || order != null || distinct != null) {
      throw new SetwiseException(
          SqlState.WRONG_OBJECT_TYPE,
          "window function "
              + name
              + " needs an OVER clause, and accepts no DISTINCT, ORDER BY or FILTER");
    }
    List<Expr> args = exprBinder.bindExpressions(arguments);
    createWindowBinder().checkNoNestedCalls(args);
    WindowCall window = bindWindow(over);
    return FunctionResolver.resolveAggregate(
        name,
        args,
        false,
        List.of(),
        state.zone,
        call ->
            new NullTreatmentExpander(
                    state,
                    block,
                    new WindowCall(call, window.partition(), window.order(), window.frame()))
                .expandCall(modifiers.containsKey(OracleSyntax.IGNORE_NULLS), isFromLast));
  }
}
