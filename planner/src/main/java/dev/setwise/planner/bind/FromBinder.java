package dev.setwise.planner.bind;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.JoinHint;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Query;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Sort;
import dev.setwise.core.algebra.SortKey;
import dev.setwise.core.algebra.Values;
import dev.setwise.core.type.DataType;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import org.apache.calcite.sql.JoinType;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlJoin;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlPivot;
import org.apache.calcite.sql.SqlSelect;
import org.apache.calcite.sql.SqlUnpivot;
import org.jspecify.annotations.Nullable;

/** Binds one FROM clause. */
final class FromBinder {
  private final BindState state;
  private final NameScope outerScope;
  private final QueryBlock block;
  private final List<Rel> commaSeparatedItems = new ArrayList<>();
  private int tableCount;
  private FileSelector fileSelector;
  private RowValueUsage rowValueUsage = RowValueUsage.ofUnknownStatement();

  FromBinder(BindState state, NameScope outerScope, QueryBlock block) {
    this.state = state;
    this.outerScope = outerScope;
    this.block = block;
    this.fileSelector = new FileSelector(state, null);
  }

  /** Binds the FROM clause of {@code select}, whose WHERE clause can prune a table's files. */
  BoundFromClause bindFromClauseOf(SqlSelect select, @Nullable SqlNode orderBy) {
    rowValueUsage = RowValueUsage.of(select, orderBy);
    fileSelector = new FileSelector(state, select);
    return bindFromClause(select.getFrom());
  }

  BoundFromClause bindFromClause(@Nullable SqlNode from) {
    BoundFromClause clause =
        from == null
            ? new BoundFromClause(Values.createSingleRow(), List.of(), List.of())
            : bindTableReference(from, List.of());
    if (commaSeparatedItems.isEmpty()) {
      commaSeparatedItems.add(clause.rel());
    }
    return clause;
  }

  /** Returns the items that commas separate in the bound clause. */
  List<Rel> getCommaSeparatedItems() {
    return commaSeparatedItems;
  }

  /** Binds a FROM item. With LATERAL, it can reference {@code precedingRanges}. */
  private BoundFromClause bindTableReference(SqlNode node, List<RangeVariable> precedingRanges) {
    try {
      if (node instanceof SqlJoin join) {
        return bindJoinChain(join, precedingRanges);
      }
      List<SqlNode> operands =
          node.getKind() == SqlKind.AS ? ((SqlCall) node).getOperandList() : List.of(node);
      String alias = operands.size() > 1 ? ((SqlIdentifier) operands.get(1)).getSimple() : null;
      List<SqlNode> columns = operands.subList(Math.min(2, operands.size()), operands.size());
      BoundFromClause from = bindItem(operands.get(0), alias, columns, precedingRanges);
      block.addInput(from);
      return from;
    } catch (SetwiseException e) {
      throw state.attachPosition(e, node);
    }
  }

  private BoundFromClause bindItem(
      SqlNode node,
      @Nullable String explicitAlias,
      List<SqlNode> columns,
      List<RangeVariable> precedingRanges) {
    boolean lateral = node.getKind() == SqlKind.LATERAL;
    if (lateral) {
      node = ((SqlCall) node).operand(0);
    }
    node = state.tableResolver.resolveIdentifierCall(node);
    String alias = explicitAlias != null ? explicitAlias : deriveAlias(node);
    JoinHint hint = state.hints.consumeHint(alias);
    TableReference table = null;
    BoundRelation relation;
    switch (node) {
      case SqlJoin _ -> relation = bindTableReference(node, precedingRanges).toRelation();
      case SqlPivot pivot ->
          relation =
              new PivotBinder(state, outerScope).bindPivot(pivot, bindInNewBlock(pivot.query));
      case SqlUnpivot unpivot ->
          relation =
              new PivotBinder(state, outerScope)
                  .bindUnpivot(unpivot, bindInNewBlock(unpivot.query));
      default -> {
        state.countTable();
        BindState.checkLimit(
            ++tableCount, BindState.MAX_JOINED_TABLES, "tables in one FROM clause");
        if (node instanceof SqlIdentifier name) {
          BoundRelation localTable = findLocalTable(name, hint != null);
          List<TableReference> tableReferences =
              localTable == null ? resolveStoredTable(name, alias) : List.of();
          table = tableReferences.isEmpty() ? null : tableReferences.get(0);
          relation =
              localTable != null
                  ? localTable
                  : table == null ? createDualTable() : bindScan(tableReferences, alias, name);
        } else if (node.getKind() == SqlKind.COLLECTION_TABLE) {
          relation =
              new TableFunctionBinder(state, outerScope.createChild(block, precedingRanges))
                  .bindTableFunction(((SqlCall) node).operand(0), alias);
        } else {
          relation =
              new QueryBinder(state)
                  .bindQuery(
                      node, lateral ? outerScope.createChild(block, precedingRanges) : outerScope);
        }
      }
    }
    if (hint != null) {
      relation =
          relation.withRel(JoinHintScope.applyHint(relation.rel(), hint, state), column -> column);
    }
    return BoundFromClause.of(relation.renameFields(alias, columns), alias, table);
  }

  private BoundFromClause bindInNewBlock(SqlNode item) {
    return new FromBinder(state, outerScope, new QueryBlock("FROM")).bindFromClause(item);
  }

  private static String deriveAlias(SqlNode node) {
    if (node.getKind() == SqlKind.COLLECTION_TABLE) {
      return TableFunctionBinder.unwrapOrdinality(((SqlCall) node).operand(0))
          .getOperator()
          .getName();
    }
    return node instanceof SqlIdentifier name ? Identifier.fromLastPart(name).text() : "";
  }

  /** Returns the CTE or session table {@code name}, or null. */
  private @Nullable BoundRelation findLocalTable(SqlIdentifier name, boolean hinted) {
    if (!name.isSimple()) {
      return null;
    }
    CommonTableExpression cte = outerScope.findCte(Identifier.fromLastPart(name));
    if (cte != null) {
      return cte.bindReference(hinted);
    }
    Query sessionTable = state.tableResolver.findSessionTable(Identifier.fromLastPart(name));
    if (sessionTable == null) {
      return null;
    }
    List<BoundField> fields = new ArrayList<>();
    for (Column column : sessionTable.outputs()) {
      fields.add(BoundField.of(sessionTable.names().get(fields.size()), column));
    }
    List<SortKey> order = sessionTable.rel() instanceof Sort sort ? sort.getSortKeys() : List.of();
    return new BoundRelation(state.recordSourceSpan(sessionTable.rel(), name), fields, order);
  }

  /** Returns the stored tables for {@code name}; empty for Oracle's DUAL. */
  private List<TableReference> resolveStoredTable(SqlIdentifier name, String alias) {
    if (name.names.equals(List.of("sys", "dual"))
        && state.tableResolver.getContext().findSchema("sys") == null) {
      return List.of();
    }
    boolean isDual = name.isSimple() && name.getSimple().equals("dual");
    return state.callAtPosition(
        name,
        () ->
            isDual ? state.tableResolver.findTables(name) : fileSelector.resolveTable(name, alias));
  }

  private BoundRelation bindScan(
      List<TableReference> tableReferences, String alias, SqlIdentifier name) {
    return new TableScanBuilder(state).buildScans(tableReferences, alias, name);
  }

  private static BoundRelation createDualTable() {
    Column dummy = new Column("dummy", DataType.TEXT);
    Rel row = new Values(List.of(dummy), List.of(List.of(Literal.of("X"))));
    return BoundRelation.of(row, List.of(BoundField.of("dummy", dummy)));
  }

  private BoundFromClause bindJoinChain(SqlJoin lastJoin, List<RangeVariable> precedingRanges) {
    Deque<SqlJoin> chain = new ArrayDeque<>();
    SqlNode leftmostItem = lastJoin;
    while (leftmostItem instanceof SqlJoin join) {
      chain.push(join);
      leftmostItem = join.getLeft();
    }
    BindState.checkLimit(
        chain.size() + 1L, BindState.MAX_JOINED_TABLES, "tables in one FROM clause");
    BoundFromClause left = bindTableReference(leftmostItem, precedingRanges);
    for (SqlJoin join : chain) {
      List<RangeVariable> visibleRanges = new ArrayList<>(precedingRanges);
      visibleRanges.addAll(left.ranges());
      BoundFromClause right = bindTableReference(join.getRight(), visibleRanges);
      left = WholeRowBinder.addRowMarkers(rowValueUsage, block, left, join.getJoinType(), true);
      right = WholeRowBinder.addRowMarkers(rowValueUsage, block, right, join.getJoinType(), false);
      if (join.getJoinType() == JoinType.COMMA) {
        commaSeparatedItems.addAll(
            commaSeparatedItems.isEmpty()
                ? List.of(left.rel(), right.rel())
                : List.of(right.rel()));
      }
      left = new JoinBinder(state, join, left, right).bindJoin(outerScope, block);
    }
    return left;
  }
}
