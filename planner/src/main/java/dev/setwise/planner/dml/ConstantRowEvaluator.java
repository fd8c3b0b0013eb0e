package dev.setwise.planner.dml;

import dev.setwise.core.algebra.BufferedValues;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.InitPlanRef;
import dev.setwise.core.algebra.Param;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Subquery;
import dev.setwise.core.algebra.Values;
import dev.setwise.core.function.ExprEvaluator;
import dev.setwise.core.function.FunctionResolver;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Evaluates in Java the rows that need no SQL engine, such as those of most VALUES lists. */
final class ConstantRowEvaluator {
  /** The number of buffered rows above which an engine evaluates expressions faster. */
  private static final int MAX_BUFFERED_ROWS = 1000;

  private final Map<String, @Nullable Object> parameterValues;

  /** Creates an evaluator with the statement's {@code parameterValues}. */
  ConstantRowEvaluator(Map<String, @Nullable Object> parameterValues) {
    this.parameterValues = parameterValues;
  }

  /**
   * Returns the rows of {@code rel} if they are constants that Java can evaluate, and otherwise
   * null.
   */
  @Nullable RowBatch evaluateToBatch(Rel rel, List<Column> outputs) {
    List<Map<Column, @Nullable Object>> rows = evaluateRows(rel);
    if (rows == null) {
      return null;
    }
    RowBatch batch = new RowBatch(Column.getTypes(outputs), rows.size());
    rows.forEach(row -> batch.appendRow(outputs.stream().map(row::get).toList()));
    return batch;
  }

  private @Nullable List<Map<Column, @Nullable Object>> evaluateRows(Rel rel) {
    if (rel instanceof BufferedValues buffered && buffered.countRows() <= MAX_BUFFERED_ROWS) {
      List<Map<Column, @Nullable Object>> rows = new ArrayList<>();
      for (List<@Nullable Object> values : RowStream.of(buffered.getBatches()).toList()) {
        Map<Column, @Nullable Object> row = new HashMap<>();
        rel.getColumns().forEach(column -> row.put(column, values.get(row.size())));
        rows.add(row);
      }
      return rows;
    }
    if (!(rel instanceof Values || rel instanceof Project)
        || rel.getExpressions().stream().anyMatch(ConstantRowEvaluator::needsEngine)) {
      return null;
    }
    List<Map<Column, @Nullable Object>> rows = new ArrayList<>();
    if (rel instanceof Values constants) {
      constants.getTuples().forEach(row -> rows.add(evaluateRow(rel.getColumns(), row, Map.of())));
      return rows;
    }
    List<Map<Column, @Nullable Object>> input = evaluateRows(rel.getChild());
    if (input == null) {
      return null;
    }
    input.forEach(row -> rows.add(evaluateRow(rel.getColumns(), rel.getExpressions(), row)));
    return rows;
  }

  private Map<Column, @Nullable Object> evaluateRow(
      List<Column> columns, List<Expr> exprs, Map<Column, @Nullable Object> input) {
    Map<Column, @Nullable Object> row = new HashMap<>();
    for (int i = 0; i < columns.size(); i++) {
      row.put(
          columns.get(i),
          ExprEvaluator.evaluateExpr(
              exprs.get(i),
              leaf ->
                  leaf instanceof Param param
                      ? parameterValues.get(param.name())
                      : input.get(leaf)));
    }
    return row;
  }

  static boolean needsEngine(Expr expr) {
    return Exprs.anyMatch(
        expr,
        subexpression ->
            subexpression instanceof Subquery
                || subexpression instanceof InitPlanRef
                || (subexpression instanceof Call call
                    && (!ExprEvaluator.canEvaluate(call) || FunctionResolver.isVolatile(call))));
  }
}
