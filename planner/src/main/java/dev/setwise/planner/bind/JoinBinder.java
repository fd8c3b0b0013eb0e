package dev.setwise.planner.bind;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.Coercions;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.parse.AliasedUsingList;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.calcite.sql.JoinConditionType;
import org.apache.calcite.sql.JoinType;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlJoin;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;

/** Binds one join of two bound inputs. */
final class JoinBinder {
  private final BindState state;
  private final SqlJoin join;
  private final JoinType type;
  private final BoundFromClause left;
  private final BoundFromClause right;

  JoinBinder(BindState state, SqlJoin join, BoundFromClause left, BoundFromClause right) {
    this.state = state;
    this.join = join;
    this.type = join.getJoinType();
    this.left = left;
    this.right = right;
  }

  BoundFromClause bindJoin(NameScope outerScope, QueryBlock block) {
    validateInputs();
    List<RangeVariable> ranges = new ArrayList<>(left.ranges());
    ranges.addAll(right.ranges());
    SqlNode condition = join.getCondition();
    if (join.isNatural() || join.getConditionType() == JoinConditionType.USING) {
      SqlNode errorNode = condition == null ? join.getRight() : condition;
      BoundFromClause merged =
          state.callAtPosition(
              errorNode, () -> bindUsing(listJoinColumnNames(), ranges, errorNode));
      block.addInput(merged);
      return merged;
    }
    Expr predicate = Literal.TRUE;
    if (condition != null) {
      predicate =
          new ExprBinder(state, outerScope.createChild(block, ranges))
              .bindCondition(condition, "JOIN/ON");
    }
    return new BoundFromClause(createJoin(state.splitConjuncts(predicate)), ranges, List.of());
  }

  private void validateInputs() {
    for (RangeVariable rightRange : right.ranges()) {
      for (RangeVariable range : left.ranges()) {
        boolean inDifferentSchemas =
            rightRange.table != null
                && range.table != null
                && rightRange.alias.equalsIgnoreCase(rightRange.table.name())
                && range.alias.equalsIgnoreCase(range.table.name())
                && !rightRange.table.logicalSchema().equals(range.table.logicalSchema());
        if (!rightRange.alias.isEmpty()
            && rightRange.alias.equals(range.alias)
            && !inDifferentSchemas) {
          throw state
              .createError(
                  SqlState.DUPLICATE_ALIAS,
                  "FROM names two tables \"" + rightRange.alias + "\"",
                  join.getRight())
              .withHint("Add an alias to one of the tables.");
        }
      }
    }
    if ((type == JoinType.RIGHT || type == JoinType.FULL)
        && !Collections.disjoint(left.rel().getColumnSet(), right.rel().getOuterColumns())) {
      throw state.createError(
          SqlState.INVALID_COLUMN_REFERENCE,
          "the right side of a " + type + " JOIN cannot use its left side",
          join.getRight());
    }
  }

  private Rel createJoin(List<Expr> conditions) {
    return switch (type) {
      case LEFT -> new Join(Join.JoinKind.LEFT, left.rel(), right.rel(), conditions);
      case RIGHT -> new Join(Join.JoinKind.LEFT, right.rel(), left.rel(), conditions);
      case FULL -> new Join(Join.JoinKind.FULL, left.rel(), right.rel(), conditions);
      case COMMA, CROSS, INNER ->
          new Join(Join.JoinKind.INNER, left.rel(), right.rel(), conditions);
      default ->
          throw state.createError(
              SqlState.FEATURE_NOT_SUPPORTED, type + " joins are not supported", join);
    };
  }

  private List<Identifier> listJoinColumnNames() {
    List<Identifier> names = new ArrayList<>();
    if (join.getCondition() instanceof SqlNodeList list) {
      list.forEach(name -> names.add(Identifier.fromLastPart((SqlIdentifier) name)));
      return names;
    }
    for (BoundField field : RangeVariable.listVisibleFields(left.ranges())) {
      Identifier name = new Identifier(field.name(), false);
      BoundField otherField = field.hidden() ? null : RangeVariable.findField(right.ranges(), name);
      if (otherField != null && !otherField.hidden()) {
        names.add(name);
      }
    }
    return names;
  }

  private BoundFromClause bindUsing(
      List<Identifier> names, List<RangeVariable> ranges, SqlNode errorNode) {
    List<Expr> conditions = new ArrayList<>();
    List<BoundField> fields = new ArrayList<>();
    Set<BoundField> merged = Collections.newSetFromMap(new IdentityHashMap<>());
    Map<Column, Expr> computedColumns = new LinkedHashMap<>();
    for (Identifier name : names) {
      BoundField leftField = resolveField(left, name);
      BoundField rightField = resolveField(right, name);
      if (!merged.add(leftField) || !merged.add(rightField)) {
        throw new SetwiseException(
            SqlState.DUPLICATE_COLUMN, "USING names column " + name + " twice");
      }
      Column leftColumn = selectComparisonColumn(leftField, rightField);
      Column rightColumn = selectComparisonColumn(rightField, leftField);
      DataType commonType =
          Coercions.findCommonType(List.of(leftColumn, rightColumn), "JOIN/USING");
      conditions.add(
          state.trackExpression(
              Coercions.buildComparison("=", leftColumn, rightColumn, state.zone), errorNode));
      Column rawTextColumn = null;
      if (leftField.rawText() != null && rightField.rawText() != null) {
        rawTextColumn =
            mergeColumns(leftField.rawText(), rightField.rawText(), DataType.TEXT, computedColumns);
      } else if (type != JoinType.FULL && !commonType.kind().isText()) {
        rawTextColumn = (type == JoinType.RIGHT ? rightField : leftField).rawText();
      }
      fields.add(
          BoundField.of(
              leftField.name(),
              mergeColumns(leftColumn, rightColumn, commonType, computedColumns),
              rawTextColumn));
    }
    if (join.getCondition() instanceof AliasedUsingList list) {
      String alias = list.getAlias().getSimple();
      if (ranges.stream().anyMatch(range -> range.alias.equals(alias))) {
        throw state.createError(
            SqlState.DUPLICATE_ALIAS, "FROM names two tables \"" + alias + "\"", list.getAlias());
      }
      ranges.add(new RangeVariable(alias, null, List.copyOf(fields), false));
    }
    for (BoundField field : RangeVariable.listVisibleFields(ranges)) {
      if (!merged.contains(field)) {
        fields.add(field);
      }
    }
    ranges.replaceAll(RangeVariable::toQualifiedOnly);
    ranges.add(new RangeVariable("", null, fields, true));
    return new BoundFromClause(
        state.appendColumns(createJoin(conditions), computedColumns), ranges, List.of());
  }

  private BoundField resolveField(BoundFromClause side, Identifier name) {
    BoundField field = RangeVariable.findField(side.ranges(), name);
    if (field == null) {
      throw NameScope.createColumnNotFoundError(name, side.ranges(), state.tableResolver);
    }
    return field;
  }

  private static Column selectComparisonColumn(BoundField field, BoundField otherField) {
    return field.rawText() != null && otherField.column().type().kind().isText()
        ? field.rawText()
        : field.column();
  }

  /** Returns the merged USING column that represents {@code leftColumn} and {@code rightColumn}. */
  private Column mergeColumns(
      Column leftColumn,
      Column rightColumn,
      DataType commonType,
      Map<Column, Expr> computedColumns) {
    Column preservedColumn = type == JoinType.RIGHT ? rightColumn : leftColumn;
    if (type != JoinType.FULL && preservedColumn.type().kind() == commonType.kind()) {
      return preservedColumn;
    }
    Expr value =
        type == JoinType.FULL
            ? Call.of(
                Call.COALESCE,
                commonType,
                state.applyImplicitCast(leftColumn, commonType, join),
                state.applyImplicitCast(rightColumn, commonType, join))
            : state.applyImplicitCast(preservedColumn, commonType, join);
    Column column = new Column(preservedColumn.getName(), commonType);
    computedColumns.put(column, value);
    return column;
  }
}
