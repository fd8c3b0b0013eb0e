package dev.setwise.planner.bind;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.error.SqlState;
import dev.setwise.planner.parse.HierarchyClause;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;
import org.jspecify.annotations.Nullable;

/**
 * Binds WHERE and CONNECT BY, and builds the rows that a SELECT groups or returns. As in Oracle,
 * the joins come first, then the hierarchy, the other conditions and ROWNUM.
 */
final class WhereBinder {
  private final BindState state;
  private final QueryBlock block;
  private final BoundFromClause from;
  private final List<Rel> fromItems;
  private final List<Expr> conditions = new ArrayList<>();
  private @Nullable OuterJoinMarkResolver outerJoins;

  /**
   * @param fromItems the items that commas separate in the FROM clause
   */
  WhereBinder(BindState state, QueryBlock block, BoundFromClause from, List<Rel> fromItems) {
    this.state = state;
    this.block = block;
    this.from = from;
    this.fromItems = fromItems;
  }

  void bindClauses(@Nullable SqlNode where, ExprBinder exprBinder) {
    block.inputOrder = from.order();
    if (where instanceof HierarchyClause clause) {
      block.hierarchy = new HierarchyBuilder(state, block, from, clause);
      block.hierarchy.bindConditions(exprBinder);
      block.inputOrder = block.hierarchy.getOrder();
      where = clause.getWhere();
    }
    block.allowsRownum = true;
    if (where != null) {
      block.clause = "WHERE";
      bindConjuncts(where, exprBinder, "WHERE");
      block.outerJoinMarks = null;
    }
  }

  private void bindConjuncts(SqlNode node, ExprBinder exprBinder, String construct) {
    if (node.getKind() == SqlKind.AND) {
      ((SqlCall) node)
          .getOperandList()
          .forEach(operand -> bindConjuncts(operand, exprBinder, "AND"));
      return;
    }
    List<Column> markedColumns = new ArrayList<>();
    block.outerJoinMarks = markedColumns;
    Expr condition = exprBinder.bindCondition(node, construct);
    if (markedColumns.isEmpty()) {
      conditions.addAll(state.splitConjuncts(condition));
      return;
    } else if (!isOverFromClause(condition)) {
      throw state.createError(
          SqlState.INVALID_COLUMN_REFERENCE,
          "a condition with (+) cannot use ROWNUM or the values of CONNECT BY",
          node);
    } else if (outerJoins == null) {
      outerJoins = new OuterJoinMarkResolver(state, fromItems);
    }
    outerJoins.addCondition(condition, markedColumns, node);
  }

  /** Returns whether {@code condition} references no pseudocolumn of this query block. */
  private boolean isOverFromClause(Expr condition) {
    return Exprs.getReferencedColumns(condition).stream()
        .allMatch(column -> !block.isInput(column) || from.rel().getColumnSet().contains(column));
  }

  /**
   * Builds the rows, after all the expressions of the query block are bound.
   *
   * @param needsOrder whether the query depends on the block's input order
   */
  Rel buildRows(boolean needsOrder) {
    Rel rel = outerJoins == null ? from.rel() : outerJoins.buildJoins();
    Column rownum = block.rownum;
    if (block.hierarchy != null) {
      rel = Filter.of(rel, removeConditions(this::isJoinCondition));
      rel = block.hierarchy.buildHierarchy(rel, needsOrder || rownum != null);
    }
    if (rownum == null) {
      return Filter.of(rel, conditions);
    }
    List<Expr> rownumConditions =
        removeConditions(condition -> Exprs.getReferencedColumns(condition).contains(rownum));
    return new RownumBinder(state, rownum)
        .numberRows(Filter.of(rel, conditions), block.inputOrder, rownumConditions);
  }

  private boolean isJoinCondition(Expr condition) {
    Set<Column> columns = Exprs.getReferencedColumns(condition);
    return isOverFromClause(condition)
        && fromItems.stream()
                .filter(item -> !Collections.disjoint(item.getColumnSet(), columns))
                .count()
            > 1;
  }

  private List<Expr> removeConditions(Predicate<Expr> predicate) {
    List<Expr> removed = conditions.stream().filter(predicate).toList();
    conditions.removeIf(predicate);
    return removed;
  }
}
