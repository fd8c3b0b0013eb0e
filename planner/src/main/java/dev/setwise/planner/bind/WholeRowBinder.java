package dev.setwise.planner.bind;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.function.RecordForms;
import dev.setwise.core.type.DataType;
import dev.setwise.rules.analysis.NullabilityAnalyzer;
import java.util.List;
import java.util.Map;
import org.apache.calcite.sql.JoinType;
import org.apache.calcite.sql.SqlIdentifier;
import org.jspecify.annotations.Nullable;

/**
 * Binds a table's name or {@code t.*} as a value. In a row that an outer join has null-extended,
 * the value is NULL, which differs from a row of NULL fields.
 */
final class WholeRowBinder {
  /**
   * A hidden field with this name marks the result of a scalar function, whose row is its value.
   */
  static final String SCALAR_RESULT_FIELD = "";

  private WholeRowBinder() {}

  /** Returns the row that {@code name} denotes, or null if it does not name a table in scope. */
  static @Nullable Expr bindWholeRow(
      BindState state, NameScope scope, ExprBinder exprBinder, SqlIdentifier name) {
    RangeVariable range = null;
    if (name.isStar() && name.names.size() > 1) {
      range = scope.resolveRange(name);
    } else if (name.isSimple() && scope.findField(Identifier.fromLastPart(name)) == null) {
      range = scope.findRange(Identifier.fromLastPart(name));
    }
    if (range == null) {
      return null;
    }
    List<BoundField> fields = range.listStarFields();
    List<Expr> values = fields.stream().map(exprBinder::bindField).toList();
    if (values.size() == 1 && range.fields.getLast().name().equals(SCALAR_RESULT_FIELD)) {
      return values.getFirst();
    }
    // As in PostgreSQL, the row of a stored table ignores column aliases.
    List<String> names =
        range.table == null || range.table.view() != null
            ? fields.stream().map(BoundField::name).toList()
            : RecordFunctionBinder.listColumns(range.table).stream().map(Column::getName).toList();
    Expr row = RecordForms.buildRecord(names, values, state.zone);
    return range.rowMarker == null
        ? row
        : Exprs.buildCaseWhen(
            Exprs.buildIsNotNull(exprBinder.bindField(BoundField.of("", range.rowMarker))), row);
  }

  /**
   * Prepares one input of a join. If the join may null-extend it, each table that may be used as a
   * value gets a marker column, which is NULL only in the null-extended rows.
   */
  static BoundFromClause addRowMarkers(
      RowValueUsage usage, QueryBlock block, BoundFromClause input, JoinType type, boolean isLeft) {
    boolean isNullExtended =
        type == JoinType.COMMA
            ? usage.hasOuterJoinMark()
            : isLeft ? type.generatesNullsOnLeft() : type.generatesNullsOnRight();
    Rel rel = input.rel();
    for (RangeVariable range : isNullExtended ? input.ranges() : List.<RangeVariable>of()) {
      if (range.rowMarker != null || !usage.mayBeUsedAsValue(range.alias)) {
        continue;
      }
      Column marker =
          range.listStarFields().stream()
              .map(BoundField::column)
              .filter(column -> NullabilityAnalyzer.isNeverNull(column, input.rel()))
              .findFirst()
              .orElseGet(() -> new Column(range.alias, DataType.INT));
      if (!rel.getColumnSet().contains(marker)) {
        rel = Project.appendColumns(rel, Map.of(marker, new Literal(marker.type(), 1L)));
        block.addInput(marker);
      }
      range.rowMarker = marker;
    }
    return new BoundFromClause(rel, input.ranges(), input.order());
  }
}
