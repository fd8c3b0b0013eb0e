package dev.setwise.planner.execute;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Param;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.metadata.TableProfile;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Identifies a deterministic read of one stored table. Two equal reads in one execution return the
 * same rows, so the second reuses the first's result.
 *
 * @param conditions the filter, in which a parameter named after each stored column replaces it
 * @param outputs the selected values, in the same form
 */
record TableRead(TableProfile table, List<Expr> conditions, List<Expr> outputs) {
  /** Returns the read that {@code rel} performs, or null if it is not such a read. */
  static @Nullable TableRead of(Rel rel) {
    if (rel instanceof Scan scan && !scan.getTableProfile().isWorkTable()) {
      List<Expr> outputs = new ArrayList<>();
      scan.getSourceColumns()
          .forEach((column, source) ->
              outputs.add(new Param("column " + source.name() + source.traits(), column.type())));
      return new TableRead(scan.getTableProfile(), List.of(), outputs);
    }
    TableRead input =
        (rel instanceof Filter || rel instanceof Project) && !ExprProperties.isNondeterministic(rel)
            ? of(rel.getChild())
            : null;
    if (input == null) {
      return null;
    }
    Map<Column, Expr> values = new HashMap<>();
    rel.getChild()
        .getColumns()
        .forEach(column -> values.put(column, input.outputs.get(values.size())));
    List<Expr> exprs =
        Exprs.mapAll(rel.getExpressions(), expr -> Exprs.substituteColumns(expr, values));
    return rel instanceof Project
        ? new TableRead(input.table, input.conditions, exprs)
        : new TableRead(
            input.table,
            Stream.concat(input.conditions.stream(), exprs.stream()).toList(),
            input.outputs);
  }
}
