package dev.setwise.planner.bind;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.RecursiveScan;
import dev.setwise.core.algebra.RecursiveUnion;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.SortKey;
import dev.setwise.core.algebra.Values;
import dev.setwise.core.algebra.Window;
import dev.setwise.core.algebra.WindowCall;
import dev.setwise.core.error.RaisedError;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.Coercions;
import dev.setwise.core.function.FunctionResolver;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.planner.parse.HierarchyClause;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.UnaryOperator;

/**
 * Translates CONNECT BY to a recursive union. Besides the referenced columns, each row carries its
 * level, the keys of its ancestors to detect a cycle, and the sibling positions of its ancestors,
 * whose order is the depth-first order.
 */
final class HierarchyBuilder {

  private enum OperatorKind {
    PRIOR,
    ROOT,
    PATH
  }

  private record HierarchyValue(OperatorKind kind, Expr operand) {}

  private final BindState state;
  private final QueryBlock block;
  private final BoundFromClause from;
  private final HierarchyClause clause;
  private final int firstReferenceIndex;
  private final Column level = new Column("level", DataType.INT);
  private final Column isLeaf = new Column("connect_by_isleaf", DataType.INT);
  private final Column isCycle = new Column("connect_by_iscycle", DataType.INT);
  private final Column keyPath = new Column("key path", DataType.TEXT);
  private final Column repeatsAncestor = new Column("repeats ancestor", DataType.INT);
  private final Column positionPath = new Column("position path", DataType.TEXT);
  private final Set<Column> usedFlags = new HashSet<>();
  private final Map<HierarchyValue, Column> valueColumns = new LinkedHashMap<>();
  private final List<GroupRank.Key> siblingKeys = new ArrayList<>();
  private Expr startCondition = Literal.TRUE;
  private Expr connectCondition = Literal.TRUE;

  HierarchyBuilder(
      BindState state, QueryBlock block, BoundFromClause from, HierarchyClause clause) {
    this.state = state;
    this.block = block;
    this.from = from;
    this.clause = clause;
    this.firstReferenceIndex = state.referencedColumns.size();
    List.of(level, isLeaf, isCycle).forEach(block::addInput);
  }

  void bindConditions(ExprBinder exprBinder) {
    if (clause.getStartWith() != null) {
      block.clause = "START WITH";
      startCondition = exprBinder.bindCondition(clause.getStartWith(), "START WITH");
    }
    block.clause = "CONNECT BY";
    connectCondition = exprBinder.bindCondition(clause.getConnectBy(), "CONNECT BY");
    requireKnownValues(List.of(startCondition, connectCondition), "START WITH and CONNECT BY");
  }

  void bindSiblingOrder(SelectList selectList) {
    for (OrderByItem term : OrderByItem.fromNodes(clause.getSiblingOrder())) {
      Expr key = selectList.resolveSortValue(term.value(), "ORDER SIBLINGS BY");
      state.requireComparable(key, "<", term.value());
      requireKnownValues(List.of(key), "ORDER SIBLINGS BY");
      siblingKeys.add(new GroupRank.Key(key, term.descending(), term.nullsFirst()));
    }
  }

  /** Throws if {@code values} depend on a value that is computed after the hierarchy. */
  private void requireKnownValues(List<Expr> values, String construct) {
    Set<Column> columns = Exprs.getReferencedColumns(values);
    if (columns.contains(isLeaf)
        || columns.contains(isCycle)
        || columns.contains(block.rownum)
        || block.hasAggregateIn(columns)
        || block.hasWindowIn(columns)
        || block.hasSetReturningCallIn(columns)) {
      throw new SetwiseException(
          SqlState.INVALID_COLUMN_REFERENCE,
          construct
              + " cannot use ROWNUM, CONNECT_BY_ISLEAF, CONNECT_BY_ISCYCLE, an aggregate or a window function");
    }
  }

  Column bindPseudocolumn(String name) {
    if (name.equals("level")) {
      return level;
    } else if (name.equals("connect_by_iscycle") && !clause.isNoCycle()) {
      throw new SetwiseException(
          SqlState.SYNTAX_ERROR, "CONNECT_BY_ISCYCLE needs CONNECT BY NOCYCLE");
    }
    Column flag = name.equals("connect_by_isleaf") ? isLeaf : isCycle;
    usedFlags.add(flag);
    return flag;
  }

  Column bindPrior(Expr operand) {
    return addValue(OperatorKind.PRIOR, operand, "PRIOR");
  }

  Column bindRoot(Expr operand) {
    return addValue(OperatorKind.ROOT, operand, "CONNECT_BY_ROOT");
  }

  /** Returns the concatenation of the text {@code segment} of each row from the root. */
  Column bindPath(Expr segment) {
    return addValue(OperatorKind.PATH, segment, "SYS_CONNECT_BY_PATH");
  }

  private Column addValue(OperatorKind kind, Expr operand, String name) {
    requireKnownValues(List.of(operand), name);
    Column column =
        valueColumns.computeIfAbsent(
            new HierarchyValue(kind, operand),
            _ -> new Column(name.toLowerCase(Locale.ROOT), operand.type()));
    block.addInput(column);
    return column;
  }

  /** Returns whether the FROM clause has at most one row, as DUAL has. */
  boolean hasSingleInputRow() {
    Rel rel = from.rel();
    while (rel instanceof Project || rel instanceof Filter) {
      rel = rel.getChild();
    }
    return (rel instanceof Values values && values.getTuples().size() <= 1)
        || (rel instanceof Aggregate aggregate && aggregate.getGroupColumns().isEmpty());
  }

  /** Returns the depth-first order. */
  List<SortKey> getOrder() {
    return List.of(new SortKey(hasSingleInputRow() ? level : positionPath, false, false));
  }

  /**
   * Returns the hierarchy over {@code input}. It has only those columns of {@code input} that are
   * referenced.
   */
  Rel buildHierarchy(Rel input, boolean needsOrder) {
    Expr maximumLevel =
        hasSingleInputRow() && valueColumns.isEmpty() && clause.getStartWith() == null
            ? RownumBinder.findUpperBound(state, connectCondition, level)
            : null;
    Rel rel;
    if (maximumLevel != null) {
      // The root is returned even if it fails the condition.
      Expr count =
          Coercions.castExplicitly(
              RownumBinder.clampCount(state, maximumLevel, 1), DataType.INT, state.zone);
      Call series = (Call) buildCall("generate_series", new Literal(DataType.INT, 1L), count);
      rel =
          new Join(
              Join.JoinKind.INNER,
              input,
              TableFunctionBinder.buildTableFunctionScan(state, level, series),
              List.of());
    } else {
      rel = buildRecursion(input, !hasSingleInputRow() && (needsOrder || !usedFlags.isEmpty()));
    }
    if (usedFlags.contains(isCycle)) {
      // A row that repeats an ancestor is the first of its siblings, so it follows its parent.
      rel =
          rel.getColumnSet().contains(repeatsAncestor)
              ? appendFromNextRow(
                  rel, isCycle, repeatsAncestor, next -> Call.ofPredicate("=", next, Literal.of(1)))
              : state.appendColumns(rel, Map.of(isCycle, new Literal(DataType.INT, 0L)));
    }
    if (rel.getColumnSet().contains(repeatsAncestor)) {
      rel = new Filter(rel, List.of(Call.ofPredicate("=", repeatsAncestor, Literal.of(0))));
    }
    return usedFlags.contains(isLeaf)
        ? appendFromNextRow(
            rel,
            isLeaf,
            level,
            next ->
                Exprs.buildOr(
                    List.of(Exprs.buildIsNull(next), Call.ofPredicate("<=", next, level))))
        : rel;
  }

  /**
   * Adds {@code flag}: whether the next row's value of {@code column} satisfies {@code predicate}.
   */
  private Rel appendFromNextRow(
      Rel input, Column flag, Column column, UnaryOperator<Expr> predicate) {
    Column next = column.createCopy();
    WindowCall lead =
        new WindowCall(
            AggregateCall.of("lead", column.type(), column), List.of(), getOrder(), null);
    return state.appendColumns(
        new Window(input, Map.of(next, lead)), Map.of(flag, toFlag(predicate.apply(next))));
  }

  private static Expr toFlag(Expr condition) {
    return Call.of(
        Call.CASE,
        DataType.INT,
        condition,
        new Literal(DataType.INT, 1L),
        new Literal(DataType.INT, 0L));
  }

  private Rel buildRecursion(Rel input, boolean needsPositions) {
    Set<Column> referenced =
        new HashSet<>(
            state.referencedColumns.subList(firstReferenceIndex, state.referencedColumns.size()));
    List<Column> inputColumns =
        input.getColumns().stream()
            .filter(column ->
                referenced.contains(column)
                    || referenced.contains(block.typedColumnByRawText.get(column)))
            .toList();
    List<Expr> cycleKeys = listCycleKeys();
    List<Column> columns = new ArrayList<>(inputColumns);
    columns.add(level);
    columns.addAll(valueColumns.values());
    if (!cycleKeys.isEmpty()) {
      columns.addAll(List.of(keyPath, repeatsAncestor));
    }
    if (needsPositions) {
      columns.add(positionPath);
    }
    Object recursionId = new Object();
    Map<Column, Column> parent = new LinkedHashMap<>();
    columns.forEach(column -> parent.put(column, column.createCopy()));
    RecursiveScan parents = new RecursiveScan(recursionId, List.copyOf(parent.values()));
    List<Rel> terms = new ArrayList<>();
    for (boolean isRoot : List.of(true, false)) {
      SubtreeCopier copier = new SubtreeCopier(state);
      Rel rel = copier.copyRel(input);
      Map<Column, Expr> row = new HashMap<>();
      input.getColumns().forEach(column -> row.put(column, copier.copyExpr(column)));
      addRowValues(row, isRoot ? Map.of() : parent, cycleKeys);
      List<Expr> conditions =
          state.splitConjuncts(substituteColumns(isRoot ? startCondition : connectCondition, row));
      if (isRoot) {
        rel = Filter.of(rel, conditions);
      } else {
        Rel expandedParents =
            cycleKeys.isEmpty()
                ? parents
                : new Filter(
                    parents,
                    List.of(
                        Call.ofPredicate("=", getValue(parent, repeatsAncestor), Literal.of(0))));
        rel = Filter.of(new Join(Join.JoinKind.INNER, expandedParents, rel, List.of()), conditions);
      }
      if (needsPositions) {
        rel =
            appendPosition(
                rel, row, inputColumns, isRoot ? Literal.of("") : getValue(parent, positionPath));
      }
      Map<Column, Expr> assignments = new LinkedHashMap<>();
      columns.forEach(column ->
          assignments.put(
              column.createCopy(), state.copyRepeatedSubqueries(getValue(row, column))));
      terms.add(new Project(rel, assignments));
    }
    return new RecursiveUnion(recursionId, columns, terms.get(0), terms.get(1), true);
  }

  /**
   * Returns the operands of PRIOR in the CONNECT BY condition. A row whose values of them equal an
   * ancestor's closes a cycle, which never happens with {@code PRIOR sys_guid() IS NOT NULL}.
   */
  private List<Expr> listCycleKeys() {
    Set<Column> columns = Exprs.getReferencedColumns(connectCondition);
    List<Expr> keys = new ArrayList<>();
    valueColumns.forEach((value, column) -> {
      if (value.kind == OperatorKind.PRIOR && columns.contains(column)) {
        keys.add(value.operand);
      }
    });
    return keys.stream()
            .anyMatch(key ->
                Exprs.anyMatch(
                    key, term -> term instanceof Call call && FunctionResolver.isVolatile(call)))
        ? List.of()
        : keys;
  }

  /** Adds the hierarchy's columns to {@code row}. {@code parent} is empty for a root. */
  private void addRowValues(
      Map<Column, Expr> row, Map<Column, Column> parent, List<Expr> cycleKeys) {
    boolean isRoot = parent.isEmpty();
    Literal one = new Literal(DataType.INT, 1L);
    row.put(level, isRoot ? one : buildCall("+", getValue(parent, level), one));
    valueColumns.forEach((value, column) ->
        row.put(
            column,
            switch (value.kind) {
              case PRIOR ->
                  isRoot ? Literal.ofNull(column.type()) : substituteColumns(value.operand, parent);
              case ROOT ->
                  isRoot ? substituteColumns(value.operand, row) : getValue(parent, column);
              case PATH ->
                  isRoot
                      ? substituteColumns(value.operand, row)
                      : buildCall(
                          "||", getValue(parent, column), substituteColumns(value.operand, row));
            }));
    if (cycleKeys.isEmpty()) {
      return;
    }
    Expr key = buildKeyText(Exprs.mapAll(cycleKeys, value -> substituteColumns(value, row)));
    row.put(keyPath, isRoot ? key : buildCall("||", getValue(parent, keyPath), key));
    Expr isRepeated =
        isRoot
            ? Literal.FALSE
            : Call.ofPredicate(
                ">", buildCall("strpos", getValue(parent, keyPath), key), Literal.of(0));

    row.put(
        repeatsAncestor,
        isRoot
            ? new Literal(DataType.INT, 0L)
            : clause.isNoCycle()
                ? toFlag(isRepeated)
                : Exprs.buildCast(
                    Call.of(
                        Call.CASE,
                        DataType.TEXT,
                        isRepeated,
                        Literal.of(RaisedError.CONNECT_BY_LOOP.getText()),
                        Literal.of("0")),
                    DataType.INT));
  }

  /** Returns text such as {@code (7;2)}, in which the values contain no delimiter. */
  private Expr buildKeyText(List<Expr> values) {
    List<Expr> parts = new ArrayList<>();
    for (Expr value : values) {
      Expr text = Coercions.castExplicitly(value, DataType.TEXT, state.zone);
      parts.add(Literal.of(parts.isEmpty() ? "(" : ";"));
      parts.add(value.type().kind().isNumber() ? text : buildCall("md5", text));
    }
    parts.add(Literal.of(")"));
    return FunctionResolver.resolveCall("concat", parts, state.zone);
  }

  /**
   * Numbers the rows of one level, and appends the number to {@code parentPath}. Ties are ordered
   * by the primary key, or else by the row's values, so that every plan has the same order.
   */
  private Rel appendPosition(
      Rel input, Map<Column, Expr> row, List<Column> inputColumns, Expr parentPath) {
    List<GroupRank.Key> keys = new ArrayList<>();
    if (usedFlags.contains(isCycle) && row.containsKey(repeatsAncestor)) {
      keys.add(new GroupRank.Key(repeatsAncestor, true, false));
    }
    keys.addAll(siblingKeys);
    Set<Column> tieBreakers = new LinkedHashSet<>();
    inputColumns.forEach(
        column -> tieBreakers.addAll(state.primaryKeys.getOrDefault(column, List.of())));
    tieBreakers.retainAll(row.keySet());
    inputColumns.stream()
        .filter(column ->
            column.type().kind() != TypeKind.OTHER
                && !tieBreakers.containsAll(
                    state.primaryKeys.getOrDefault(column, List.of(column))))
        .toList()
        .forEach(tieBreakers::add);
    tieBreakers.forEach(column -> keys.add(new GroupRank.Key(column, false, false)));
    List<GroupRank.Key> rowKeys =
        keys.stream()
            .map(key ->
                new GroupRank.Key(
                    substituteColumns(key.value(), row), key.descending(), key.nullsFirst()))
            .filter(key -> !(key.value() instanceof Literal))
            .toList();
    Column position = new Column("position", DataType.BIGINT);
    row.put(positionPath, buildCall("||", parentPath, formatPosition(state, position)));
    return GroupRank.appendRanks(
        state,
        input,
        Map.of(new GroupRank("row_number", List.of(), rowKeys), position),
        List.of(Set.of()));
  }

  /** Returns {@code position} as text of a fixed width, whose order is that of the numbers. */
  static Expr formatPosition(BindState state, Column position) {
    return FunctionResolver.resolveCall(
        "lpad",
        List.of(Exprs.buildCast(position, DataType.TEXT), Literal.of(10), Literal.of("0")),
        state.zone);
  }

  private Expr substituteColumns(Expr value, Map<Column, ? extends Expr> row) {
    return new SubtreeCopier(state, Collections.unmodifiableMap(row)).copyExpr(value);
  }

  private static Expr getValue(Map<Column, ? extends Expr> row, Column column) {
    return Objects.requireNonNull(row.get(column));
  }

  private Expr buildCall(String name, Expr... args) {
    return FunctionResolver.resolveCall(name, List.of(args), state.zone);
  }
}
