package dev.setwise.planner.bind;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Union;
import dev.setwise.core.algebra.Values;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.Coercions;
import dev.setwise.core.type.DataType;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlOrderBy;
import org.apache.calcite.sql.SqlSelect;
import org.apache.calcite.sql.SqlWith;

/** Binds a query of any form. */
final class QueryBinder {
  private final BindState state;

  QueryBinder(BindState state) {
    this.state = state;
  }

  BoundRelation bindQuery(SqlNode query, NameScope outerScope) {
    return bindQuery(query, outerScope, Binder.TargetColumns.ANY);
  }

  BoundRelation bindQuery(SqlNode query, NameScope outerScope, Binder.TargetColumns targets) {
    try {
      state.enterQuery();
      while (query instanceof SqlWith with) {
        SearchCycleBinder.checkRecursive(state, with);
        outerScope = CommonTableExpression.declareWithClause(state, with, outerScope);
        query = with.body;
      }
      return bindQueryBody(query, outerScope, targets);
    } catch (SetwiseException e) {
      throw state.attachPosition(e, query);
    } finally {
      state.leaveQuery();
    }
  }

  private BoundRelation bindQueryBody(
      SqlNode query, NameScope outerScope, Binder.TargetColumns targets) {
    if (query instanceof SqlSelect select) {
      return new SelectBinder(state, outerScope).bindSelect(select, null);
    }
    if (query instanceof SqlOrderBy orderByNode) {
      SelectBinder binder = new SelectBinder(state, outerScope);
      if (orderByNode.query instanceof SqlSelect select) {
        return binder.bindSelect(select, orderByNode);
      }
      BoundFromClause boundBody =
          BoundFromClause.of(bindQueryBody(orderByNode.query, outerScope, targets), "", null);
      return binder.bindOrderByAndLimit(boundBody, orderByNode);
    }
    return switch (query.getKind()) {
      case UNION, INTERSECT, EXCEPT ->
          new SetOperationBinder(state).bindSetOperation((SqlCall) query, outerScope);
      case VALUES -> bindValues((SqlCall) query, outerScope, targets);
      default ->
          throw state.createError(
              SqlState.SYNTAX_ERROR,
              "a query is expected here, but found " + query.getKind(),
              query);
    };
  }

  private BoundRelation bindValues(
      SqlCall values, NameScope outerScope, Binder.TargetColumns targets) {
    ExprBinder exprBinder = new ExprBinder(state, outerScope.createChild("VALUES"));
    List<List<SqlNode>> rows = new ArrayList<>();
    for (SqlNode row : values.getOperandList()) {
      rows.add(
          expandStars(
              row.getKind() == SqlKind.ROW ? ((SqlCall) row).getOperandList() : List.of(row),
              outerScope,
              exprBinder));
      if (rows.get(rows.size() - 1).size() != rows.get(0).size()) {
        throw state.createError(
            SqlState.SYNTAX_ERROR,
            "the rows of VALUES must all have the same length: expected "
                + rows.getFirst().size()
                + ", found "
                + rows.getLast().size(),
            row);
      }
    }
    return bindRows(exprBinder, rows, targets, values);
  }

  /** Replaces each {@code alias.*} in {@code row} by that table's columns. */
  private List<SqlNode> expandStars(List<SqlNode> row, NameScope scope, ExprBinder exprBinder) {
    List<SqlNode> items = new ArrayList<>(row.size());
    for (SqlNode item : row) {
      if (item instanceof SqlIdentifier star && star.isStar()) {
        state.callAtPosition(star, () -> scope.resolveRange(star)).fields.stream()
            .filter(field -> !field.hidden())
            .forEach(field -> items.add(new BoundExprNode(exprBinder.bindField(field), star)));
      } else {
        items.add(item);
      }
    }
    return items;
  }

  /** Binds rows of expressions, whose columns are labelled column1, column2 and so on. */
  BoundRelation bindRows(
      ExprBinder exprBinder,
      List<List<SqlNode>> rows,
      Binder.TargetColumns targets,
      SqlNode errorNode) {
    state.checkWidth(rows.get(0).size(), errorNode);
    List<List<Expr>> boundRows = new ArrayList<>();
    for (List<SqlNode> row : rows) {
      state.sequences.addRow(row);
      boundRows.add(exprBinder.bindExpressions(row));
    }
    List<BoundField> fields = new ArrayList<>();
    boolean hasSubqueries = false;
    for (int i = 0; i < rows.get(0).size(); i++) {
      String name = "column" + (i + 1);
      DataType targetType = targets.getType(i, name);
      List<Expr> items = new ArrayList<>(rows.size());
      for (int row = 0; row < rows.size(); row++) {
        Expr item = boundRows.get(row).get(i);
        item = ExtensionBinder.convertForTarget(state, item, targetType, rows.get(row).get(i));
        items.add(
            targetType == null ? item : state.castToTarget(item, targetType, rows.get(row).get(i)));
        hasSubqueries |= SubqueryTraversal.containsSubquery(item);
      }
      DataType type =
          state.callAtPosition(errorNode, () -> Coercions.findCommonType(items, "VALUES"));
      for (int row = 0; row < rows.size(); row++) {
        boundRows
            .get(row)
            .set(i, state.applyImplicitCast(items.get(row), type, rows.get(row).get(i)));
      }
      fields.add(BoundField.of(name, new Column(name, type)));
    }
    List<Column> columns = fields.stream().map(BoundField::column).toList();
    return BoundRelation.of(
        hasSubqueries ? buildComputedRows(columns, boundRows) : ValuesBinder.of(columns, boundRows),
        fields);
  }

  private Rel buildComputedRows(List<Column> columns, List<List<Expr>> rows) {
    List<Rel> inputs = new ArrayList<>();
    List<List<Column>> sources = new ArrayList<>();
    for (List<Expr> row : rows) {
      Map<Column, Expr> values = new LinkedHashMap<>();
      for (int i = 0; i < row.size(); i++) {
        values.put(rows.size() == 1 ? columns.get(i) : columns.get(i).createCopy(), row.get(i));
      }
      inputs.add(state.appendColumns(Values.createSingleRow(), values));
      sources.add(List.copyOf(values.keySet()));
    }
    return inputs.size() == 1 ? inputs.get(0) : new Union(columns, inputs, sources);
  }
}
