package dev.setwise.core.sql;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.TableFunctionScan;
import dev.setwise.core.type.DataType;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Writes a lateral join with a set-returning function as a call in the left input's select list.
 * DuckDB would otherwise join each result row back to the argument that produced it, which takes
 * time and memory quadratic in the size of an array or document.
 *
 * <pre>
 * Before                       After
 * Join lateral                 Project b = f(a)
 *   Scan t                       Filter a > 0
 *   Project b = f(a)               SELECT t.*, unnest(t.items) AS a FROM t
 *     Filter a > 0
 *       unnest(t.items) AS a
 * </pre>
 */
final class LateralFunctionWriter {
  private final Dialect dialect;
  private final ExprWriter exprWriter;
  private final DerivedTableScope derivedTables;

  LateralFunctionWriter(Dialect dialect, ExprWriter exprWriter, DerivedTableScope derivedTables) {
    this.dialect = dialect;
    this.exprWriter = exprWriter;
    this.derivedTables = derivedTables;
  }

  /** Returns whether {@link #writeJoin} applies to {@code join}. */
  boolean supportsJoin(Join join) {
    if (!dialect.expandsRowsInSelectList() || !join.isLateral()) {
      return false;
    }
    Rel source = join.getRight();
    boolean isInner = join.getJoinKind() == Join.JoinKind.INNER;
    while (source instanceof Project
        || (isInner && (source instanceof Filter || isNestedExpansion(source)))) {
      source = source.getChild(0);
    }
    return source instanceof TableFunctionScan
        && (isInner
            || (join.getJoinKind() == Join.JoinKind.LEFT && join.getConditions().isEmpty()));
  }

  private static boolean isNestedExpansion(Rel rel) {
    return rel instanceof Join join && join.isLateral();
  }

  /** Writes {@code join}, where {@code writer} writes any other operator. */
  SelectBuilder writeJoin(Join join, Function<Rel, SelectBuilder> writer) {
    if (!(join.getRight() instanceof TableFunctionScan scan) || !join.getConditions().isEmpty()) {
      boolean isLeftJoin = join.getJoinKind() == Join.JoinKind.LEFT;
      Column marker = isLeftJoin ? findOrCreateOrdinal(join.getRight()) : null;
      Rel rows =
          Filter.of(pullUpOperators(join.getLeft(), join.getRight(), marker), join.getConditions());
      return writer.apply(Project.selectColumns(rows, join.getColumns()));
    }
    SelectBuilder left = derivedTables.ensureOpen(writer.apply(join.getLeft()));
    List<SqlFragment> args =
        exprWriter.writeAll(scan.getCall().args(), derivedTables.createColumnResolver(left));
    List<Column> columns = new ArrayList<>(scan.getColumns());
    StringBuilder items =
        new StringBuilder(
            dialect.writeExpansionItems(
                scan.getCall(), args, join.getJoinKind() == Join.JoinKind.LEFT));
    for (Column column : join.getLeft().getColumns()) {
      items
          .append(", ")
          .append(left.getFragment(column).sql())
          .append(" AS c")
          .append(columns.size());
      columns.add(column);
    }
    left.orderBy = "";
    return derivedTables.selectFromSubquery(left.toSql(items.toString(), dialect), columns);
  }

  private static Column findOrCreateOrdinal(Rel rel) {
    if (!(rel instanceof TableFunctionScan scan)) {
      return findOrCreateOrdinal(rel.getChild());
    }
    return scan.getCall().hasName(TableFunctionScan.WITH_ORDINALITY)
        ? scan.getColumns().getLast()
        : new Column("ordinality", DataType.BIGINT);
  }

  /**
   * Joins {@code left} with the function scan in {@code right}, below the other operators.
   *
   * @param marker for a left join, the scan's ordinal, which is NULL in a null-extended row
   */
  private static Rel pullUpOperators(Rel left, Rel right, @Nullable Column marker) {
    if (right instanceof TableFunctionScan scan) {
      return marker == null
          ? new Join(Join.JoinKind.INNER, left, scan, List.of())
          : new Join(Join.JoinKind.LEFT, left, scan.withOrdinal(marker), List.of());
    }
    List<Rel> inputs = right.getChildren();
    inputs.set(0, pullUpOperators(left, inputs.getFirst(), marker));
    if (!(right instanceof Project project)) {
      return right.withInputs(inputs);
    }
    Map<Column, Expr> values = new LinkedHashMap<>(project.getAssignments());
    values.keySet().removeAll(inputs.getFirst().getColumnSet());
    if (marker != null) {
      values.replaceAll((_, value) -> Exprs.buildCaseWhen(Exprs.buildIsNotNull(marker), value));
    }
    return Project.appendColumns(inputs.getFirst(), values);
  }
}
