package dev.setwise.planner.bind;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.JoinHint;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.SortKey;
import dev.setwise.core.algebra.Subquery;
import dev.setwise.core.algebra.Window;
import dev.setwise.core.algebra.WindowCall;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.bind.SelectList.SelectItem;
import dev.setwise.planner.bind.oracle.EmptyStrings;
import dev.setwise.planner.bind.oracle.NestedAggregates;
import dev.setwise.planner.parse.SyntaxExtensions;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;
import org.apache.calcite.sql.SqlOrderBy;
import org.apache.calcite.sql.SqlSelect;
import org.apache.calcite.sql.parser.SqlParserPos;
import org.jspecify.annotations.Nullable;

/**
 * Binds one SELECT. Its operators are, bottom-up: FROM, WHERE, aggregation, HAVING, windows,
 * QUALIFY, a set-returning call, the select list, DISTINCT, and the sort for a LIMIT.
 */
final class SelectBinder {
  /** The window functions whose result, without ORDER BY, depends on the input order. */
  private static final Set<String> POSITIONAL_FUNCTIONS =
      Set.of("row_number", "lag", "lead", "ntile");

  /**
   * The functions over a window whose result, without ORDER BY, depends on the row order in the
   * partition.
   */
  private static final Set<String> ORDER_SENSITIVE_FUNCTIONS =
      Set.of(
          "first_value",
          "last_value",
          "nth_value",
          "string_agg",
          "array_agg",
          "filtered_array_agg");

  static final WindowCall.Frame WHOLE_PARTITION =
      new WindowCall.Frame(
          "ROWS",
          new WindowCall.Bound("UNBOUNDED PRECEDING", null),
          new WindowCall.Bound("UNBOUNDED FOLLOWING", null),
          "");

  private record SelectClauses(
      List<SqlNode> items,
      @Nullable SqlNode where,
      @Nullable SqlNodeList groups,
      @Nullable SqlNode having,
      @Nullable SqlNode qualify,
      boolean distinct,
      List<SqlNode> distinctOn) {}

  private final BindState state;
  private final NameScope outerScope;
  private final QueryBlock block = new QueryBlock("FROM");
  private @Nullable AggregationBuilder aggregationBuilder;
  private List<Rel> fromItems = List.of();
  private final Set<Expr> oracleGroupKeys = new HashSet<>();

  SelectBinder(BindState state, NameScope outerScope) {
    this.state = state;
    this.outerScope = outerScope;
  }

  BoundRelation bindSelect(SqlSelect select, @Nullable SqlOrderBy orderByNode) {
    select = ExtensionBinder.isOracle(state) ? NestedAggregates.splitSelect(select) : select;
    List<JoinHint> hints = state.hints.pushHints(select, state);
    FromBinder fromBinder = new FromBinder(state, outerScope, block);
    BoundFromClause from = fromBinder.bindFromClauseOf(select, orderByNode);
    fromItems = fromBinder.getCommaSeparatedItems();
    WindowBinder.declareNamedWindows(state, block, select.getWindowList());
    SelectClauses clauses =
        new SelectClauses(
            select.getSelectList(),
            select.getWhere(),
            select.getGroup(),
            select.getHaving(),
            select.getQualify(),
            select.isDistinct(),
            SyntaxExtensions.getDistinctOnKeys(select));
    BoundRelation relation = bindSelect(from, clauses, orderByNode);
    state.hints.popHints(hints, from.ranges());
    return relation;
  }

  /** Applies ORDER BY and LIMIT to a query that is not a SELECT. */
  BoundRelation bindOrderByAndLimit(BoundFromClause from, SqlOrderBy orderByNode) {
    block.addInput(from);
    List<SqlNode> star = List.of(SqlIdentifier.star(SqlParserPos.ZERO));
    return bindSelect(
        from, new SelectClauses(star, null, null, null, null, false, List.of()), orderByNode);
  }

  BoundRelation bindGroupedSelect(BoundFromClause from, SqlNodeList items, SqlNodeList groups) {
    block.addInput(from);
    return bindSelect(
        from, new SelectClauses(items, null, groups, null, null, false, List.of()), null);
  }

  private BoundRelation bindSelect(
      BoundFromClause from, SelectClauses clauses, @Nullable SqlOrderBy orderByNode) {
    NameScope scope = outerScope.createChild(block, from.ranges());
    ExprBinder exprBinder = new ExprBinder(state, scope);
    WhereBinder whereBinder = new WhereBinder(state, block, from, fromItems);
    whereBinder.bindClauses(clauses.where, exprBinder);
    if (clauses.groups != null || clauses.distinct) {
      exprBinder.enableSubqueryMatching();
    }
    block.clause = null;
    SelectList selectList = new SelectList(state, scope, exprBinder, clauses.items);
    if (clauses.distinct && clauses.distinctOn.isEmpty()) {
      selectList.getOutputItems().forEach(selectList::convertNestedKey);
    }
    List<OrderByItem> terms =
        OrderByItem.fromNodes(orderByNode == null ? List.of() : orderByNode.orderList);
    block.aliasedItems = selectList;
    List<SelectItem> sortItems = new ArrayList<>();
    for (OrderByItem term : terms) {
      sortItems.add(bindSortTerm(selectList, term.value(), "ORDER BY"));
    }
    List<SelectItem> distinctOnItems = new ArrayList<>();
    for (SqlNode node : clauses.distinctOn) {
      distinctOnItems.add(bindSortTerm(selectList, node, "DISTINCT ON"));
    }
    if (block.hierarchy != null) {
      block.hierarchy.bindSiblingOrder(selectList);
    }
    Expr qualify = bindQualify(clauses.qualify, exprBinder);
    block.aliasedItems = null;
    block.clause = "HAVING";
    Expr having =
        clauses.having == null ? Literal.TRUE : exprBinder.bindCondition(clauses.having, "HAVING");
    block.clause = "GROUP BY";
    boolean isGrouped =
        clauses.groups != null
            || clauses.having != null
            || !block.aggregates.isEmpty()
            || !block.groupingCalls.isEmpty();
    List<Set<Expr>> groupingSets =
        isGrouped
            ? new GroupingSetExpander(state, selectList).expandGroupBy(clauses.groups)
            : List.of();
    boolean plainDistinct = clauses.distinct && distinctOnItems.isEmpty();
    boolean keepsInputOrder = terms.isEmpty() && !isGrouped && !plainDistinct;
    Rel rel =
        whereBinder.buildRows(
            isGrouped
                ? block.aggregates.keySet().stream().anyMatch(call -> !call.order().isEmpty())
                : keepsInputOrder || !block.windows.isEmpty() || !block.windowStages.isEmpty());
    if (isGrouped) {
      rel = prepareAggregation(rel, groupingSets);
    }

    if (!distinctOnItems.isEmpty() && !sortItems.isEmpty() && !block.setReturningCalls.isEmpty()) {
      requireSetReturningCallInKeys(distinctOnItems, sortItems);
    }

    // Rewriting over the groups can add aggregates, so every expression is rewritten before the
    // first operator is built.
    Map<SelectItem, Expr> values = new LinkedHashMap<>();
    Map<SelectItem, Expr> rawTexts = new HashMap<>();
    for (SelectItem item : selectList.getAllItems()) {
      values.put(item, state.callAtPosition(item.node, () -> rewriteOverGroups(item.value, true)));
      Expr rawText = item.rawText;
      if (rawText != null && !(rawText instanceof Subquery)) {
        rawTexts.put(item, rewriteOverGroups(rawText, false));
      }
    }
    if (clauses.having != null) {
      Expr ungroupedHaving = having;
      having =
          state.callAtPosition(clauses.having, () -> rewriteOverGroups(ungroupedHaving, false));
    }
    rel =
        buildIntermediateOperators(
            rel,
            having,
            state.callAtPosition(
                Objects.requireNonNullElse(clauses.qualify, SqlNodeList.EMPTY),
                () -> rewriteOverGroups(qualify, false)));

    ProjectionBuilder projection = new ProjectionBuilder(rel.getColumnSet()::contains);
    Map<SelectItem, Column> columns = new HashMap<>();
    values.forEach((item, value) -> columns.put(item, projection.addColumn(item.label, value)));
    Function<SelectItem, Column> columnOf = item -> Objects.requireNonNull(columns.get(item));
    List<BoundField> fields = new ArrayList<>();
    Set<Column> returnedColumns = new HashSet<>();
    for (SelectItem item : selectList.getOutputItems()) {
      Expr rawText = rawTexts.get(item);
      Column rawTextColumn = rawText == null ? null : projection.getOrAddColumn(rawText);
      if (!returnedColumns.add(columnOf.apply(item))) {
        // An outer query's grouping sets must distinguish two items that select the same column.
        columns.put(item, projection.addCopy(item.label, columnOf.apply(item)));
        rawTextColumn = rawText == null ? null : projection.addCopy(item.label, rawText);
      }
      Expr untyped = item.value.equals(values.get(item)) ? item.untyped : null;
      fields.add(new BoundField(item.label, columnOf.apply(item), rawTextColumn, untyped, false));
    }
    List<SortKey> order = OrderByItem.toSortKeys(terms, sortItems.stream().map(columnOf).toList());
    if (keepsInputOrder) {
      order = block.inputOrder;
      SortKey.getColumns(order).forEach(projection::getOrAddColumn);
    }
    BoundRelation result =
        new BoundRelation(
            Project.of(rel, projection.buildProjections(state::copyRepeatedSubqueries)),
            fields,
            order);
    if (plainDistinct) {
      result = applyDistinct(result, selectList, sortItems);
    } else if (clauses.distinct) {
      checkDistinctOn(distinctOnItems, sortItems);
      result = applyDistinctOn(result, distinctOnItems.stream().map(columnOf).distinct().toList());
    }
    return orderByNode == null
        ? result
        : new LimitBinder(state, outerScope).applyLimit(result, orderByNode);
  }

  private Expr bindQualify(@Nullable SqlNode qualify, ExprBinder exprBinder) {
    if (qualify == null) {
      return Literal.TRUE;
    }
    Expr condition = exprBinder.bindCondition(qualify, "QUALIFY");
    if (block.hasSetReturningCallIn(Exprs.getReferencedColumns(condition))) {
      throw state
          .createError(
              SqlState.FEATURE_NOT_SUPPORTED,
              "a set-returning function is not allowed in QUALIFY",
              qualify)
          .withHint("Move the function to FROM.");
    }
    return condition;
  }

  /** Creates the aggregation builder, and returns {@code input} with the columns that it needs. */
  private Rel prepareAggregation(Rel input, List<Set<Expr>> groupingSets) {
    aggregationBuilder = new AggregationBuilder(state, block, groupingSets);
    if (!block.aggregates.isEmpty() && SubqueryTraversal.readsOuterRecursion(input)) {
      throw new SetwiseException(
          SqlState.INVALID_RECURSION, "a recursive term cannot contain an aggregate");
    }
    if (ExtensionBinder.isOracle(state)) {
      groupingSets.forEach(oracleGroupKeys::addAll);
    }
    Rel rel = input;
    if (aggregationBuilder.usesSetReturningCall()) {
      rel = joinSetReturningCall(rel, block.setReturningCalls.keySet().stream().toList());
      block.setReturningCalls.values().forEach(block::addInput);
      block.setReturningCalls.clear();
    }
    return block.groupRanks.isEmpty()
        ? rel
        : GroupRank.appendRanks(state, rel, block.groupRanks, groupingSets);
  }

  /** PostgreSQL evaluates a set-returning call that no sort key uses after DISTINCT ON. */
  private void requireSetReturningCallInKeys(
      List<SelectItem> distinctKeys, List<SelectItem> sortKeys) {
    List<Expr> keys =
        Stream.concat(distinctKeys.stream(), sortKeys.stream()).map(item -> item.value).toList();
    if (!block.hasSetReturningCallIn(Exprs.getReferencedColumns(keys))) {
      throw state
          .createError(
              SqlState.FEATURE_NOT_SUPPORTED,
              "DISTINCT ON is not supported with a set-returning call that is not a sort key",
              distinctKeys.getFirst().node)
          .withHint(
              "Put DISTINCT ON in a subquery, and the set-returning call in the outer query.");
    }
  }

  private SelectItem bindSortTerm(SelectList selectList, SqlNode node, String clause) {
    SelectItem item = selectList.resolveSortTerm(node, clause);
    state.requireComparable(item.value, "<", node);
    return item;
  }

  private Expr rewriteOverGroups(Expr value, boolean wholeItem) {
    if (aggregationBuilder == null) {
      return value;
    }
    if (!oracleGroupKeys.isEmpty()) {
      value = EmptyStrings.restoreGroupKeys(value, oracleGroupKeys);
    }
    return wholeItem
        ? aggregationBuilder.rewriteItem(value)
        : aggregationBuilder.rewriteExpression(value);
  }

  /** Builds the operators between WHERE and the select list. */
  private Rel buildIntermediateOperators(Rel input, Expr having, Expr qualify) {
    UnaryOperator<Expr> groupRewriter = value -> rewriteOverGroups(value, false);
    Map<Column, Expr> windowInputs = block.preWindowProjection.buildAddedProjections(groupRewriter);
    List<Map<Column, WindowCall>> windowStages = new ArrayList<>();
    block.windowStages.forEach(stage -> windowStages.add(rewriteWindows(stage)));
    windowStages.add(rewriteWindows(block.windows));
    windowStages.removeIf(Map::isEmpty);
    Map<Column, Expr> windowResults = new LinkedHashMap<>();
    block.windowResults.forEach(
        (value, column) -> windowResults.put(column, groupRewriter.apply(value)));
    List<Call> setReturningCalls = new ArrayList<>();
    for (Call call : block.setReturningCalls.keySet()) {
      setReturningCalls.add(
          state.inheritSourceSpan(call, call.withArgs(Exprs.mapAll(call.args(), groupRewriter))));
    }
    Rel rel =
        Filter.of(
            aggregationBuilder == null ? input : aggregationBuilder.buildAggregation(input),
            state.splitConjuncts(having));
    rel = state.appendColumns(rel, windowInputs);
    for (Map<Column, WindowCall> stage : windowStages) {
      rel = new Window(rel, stage);
    }
    rel = Filter.of(state.appendColumns(rel, windowResults), state.splitConjuncts(qualify));
    return joinSetReturningCall(rel, setReturningCalls);
  }

  private Map<Column, WindowCall> rewriteWindows(Map<WindowCall, Column> calls) {
    Map<Column, WindowCall> windows = new LinkedHashMap<>();
    calls.forEach((call, column) ->
        windows.put(
            column,
            applyInputOrder(call).mapExpressions(value -> rewriteOverGroups(value, false))));
    return windows;
  }

  private WindowCall applyInputOrder(WindowCall call) {
    if (aggregationBuilder != null || !call.order().isEmpty()) {
      return call;
    } else if (POSITIONAL_FUNCTIONS.contains(call.function().name())) {
      return new WindowCall(call.function(), call.partition(), block.inputOrder, null);
    } else if (block.inputOrder.isEmpty()) {
      return call;
    } else if (call.frame() != null && call.frame().unit().equals("ROWS")) {
      // EXCLUDE GROUP and TIES depend on the peers, which an ORDER BY would change.
      return call.frame().exclusion().matches("GROUP|TIES")
          ? call
          : new WindowCall(call.function(), call.partition(), block.inputOrder, call.frame());
    }
    return call.frame() == null && ORDER_SENSITIVE_FUNCTIONS.contains(call.function().name())
        ? new WindowCall(call.function(), call.partition(), block.inputOrder, WHOLE_PARTITION)
        : call;
  }

  /** Joins each input row with the rows of the query's set-returning call, if there is one. */
  private Rel joinSetReturningCall(Rel input, List<Call> calls) {
    if (calls.isEmpty()) {
      return input;
    }
    Rel rows =
        SetFunctionBinder.buildSelectListRows(state, calls, block.setReturningCalls.values());
    return new Join(Join.JoinKind.INNER, input, rows, List.of());
  }

  private BoundRelation applyDistinct(
      BoundRelation rows, SelectList selectList, List<SelectItem> sortItems) {
    Set<SelectItem> outputItems = new HashSet<>(selectList.getOutputItems());
    for (SelectItem item : sortItems) {
      if (!outputItems.contains(item)) {
        throw state.createError(
            SqlState.INVALID_COLUMN_REFERENCE,
            "with SELECT DISTINCT, each ORDER BY term must be in the select list",
            item.node);
      }
    }
    selectList
        .getOutputItems()
        .forEach(item -> state.requireComparable(item.value, "=", item.node));
    return SetOperationBinder.applyDistinct(rows, rows.order());
  }

  /**
   * Checks that the ORDER BY terms start with the DISTINCT ON terms, in any order, or are a subset
   * of them.
   */
  private void checkDistinctOn(List<SelectItem> distinctOnItems, List<SelectItem> sortItems) {
    Set<Expr> unsortedKeys = new HashSet<>();
    distinctOnItems.forEach(item -> unsortedKeys.add(item.value));
    Set<Expr> keys = Set.copyOf(unsortedKeys);
    for (SelectItem item : sortItems) {
      unsortedKeys.remove(item.value);
      if (!keys.contains(item.value) && !unsortedKeys.isEmpty()) {
        throw state.createError(
            SqlState.INVALID_COLUMN_REFERENCE,
            "ORDER BY must start with the DISTINCT ON terms",
            item.node);
      }
    }
  }

  private static BoundRelation applyDistinctOn(BoundRelation rows, List<Column> keys) {
    List<SortKey> orderWithinKey = new ArrayList<>(rows.order());
    orderWithinKey.removeIf(key -> keys.contains(key.column()));
    Column rowNumber = new Column("row_number", DataType.BIGINT);
    Rel numbered =
        new Window(rows.rel(), Map.of(rowNumber, WindowCall.ofRowNumber(keys, orderWithinKey)));
    Rel firstRows = new Filter(numbered, List.of(Call.ofPredicate("=", rowNumber, Literal.of(1))));
    return new BoundRelation(firstRows, rows.fields(), rows.order());
  }
}
