package dev.setwise.planner.dml;

import dev.setwise.core.algebra.BufferedValues;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.CteScan;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Param;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.RecursiveUnion;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Sort;
import dev.setwise.core.algebra.Subquery;
import dev.setwise.core.algebra.Union;
import dev.setwise.core.algebra.Values;
import dev.setwise.core.algebra.Window;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.function.ExprEvaluator;
import dev.setwise.core.type.ColumnVector;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.rules.analysis.PlanCopier;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The entries of a batch as a table. Each expression over their parameters that Java can evaluate
 * becomes a column, so that a statement over one entry turns into a statement over this table.
 */
final class ParameterTable {
  final Column entryIndex = new Column("entry_index", DataType.BIGINT);
  private final ExecutionContext executionContext;
  private final Map<String, ColumnVector> parameters;
  private final int entryCount;
  private final Map<Column, ColumnVector> vectors = new LinkedHashMap<>();
  private final Map<Expr, Column> columnsByExpr = new HashMap<>();

  /** The columns of the statement's single source row that an engine must compute, by level. */
  private final List<Map<Column, Expr>> projections = new ArrayList<>();

  /** A source that may have any number of rows for each entry; null if it has exactly one. */
  private @Nullable Rel lateralSource;

  private boolean isSupported = true;

  ParameterTable(
      ExecutionContext executionContext, Map<String, ColumnVector> parameters, int entryCount) {
    this.executionContext = executionContext;
    this.parameters = parameters;
    this.entryCount = entryCount;
    ColumnVector indexes =
        RowStreams.allocateBatch(List.of(DataType.BIGINT), entryCount).getColumn(0);
    for (int entry = 0; entry < entryCount; entry++) {
      indexes.setLong(entry, entry);
    }
    vectors.put(entryIndex, indexes);
  }

  /** Returns whether everything lifted so far has the same meaning over the table. */
  boolean isSupported() {
    return isSupported;
  }

  int getEntryCount() {
    return entryCount;
  }

  boolean hasOneRowPerEntry() {
    return lateralSource == null;
  }

  /** Returns whether no engine is needed to compute the statement's source. */
  boolean isSourceEvaluated() {
    return lateralSource == null && projections.isEmpty();
  }

  /** Returns the value of {@code expr} for each entry, or null if Java cannot evaluate it. */
  @Nullable ColumnVector evaluateColumn(Expr expr) {
    if (!canEvaluate(expr)) {
      return null;
    } else if (findVector(expr) != null) {
      return findVector(expr);
    }
    ColumnVector values = RowStreams.allocateBatch(List.of(expr.type()), entryCount).getColumn(0);
    int[] entry = {0};
    Function<Expr, @Nullable Object> getLeafValue =
        leaf -> {
          ColumnVector vector = findVector(leaf);
          return vector != null
              ? vector.getObject(entry[0])
              : executionContext.getParameterValue((Param) leaf);
        };
    for (; entry[0] < entryCount; entry[0]++) {
      values.setObject(entry[0], ExprEvaluator.evaluateExpr(expr, getLeafValue));
    }
    return values;
  }

  private @Nullable ColumnVector findVector(Expr leaf) {
    return leaf instanceof Param parameter
        ? parameters.get(parameter.name())
        : leaf instanceof Column ? vectors.get(leaf) : null;
  }

  private boolean canEvaluate(Expr expr) {
    return !ConstantRowEvaluator.needsEngine(expr)
        && !Exprs.anyMatch(expr, node -> node instanceof Column && !vectors.containsKey(node));
  }

  private boolean dependsOnEntry(Expr expr) {
    return Exprs.anyMatch(expr, node -> findVector(node) != null);
  }

  /** Returns {@code expr} over the table's columns instead of the parameters. */
  Expr liftExpression(Expr expr) {
    if (expr instanceof Column || expr instanceof Literal) {
      return expr;
    } else if (dependsOnEntry(expr) && canEvaluate(expr)) {
      return columnsByExpr.computeIfAbsent(
          expr,
          _ -> {
            Column column = new Column("parameter", expr.type());
            vectors.put(column, Objects.requireNonNull(evaluateColumn(expr)));
            return column;
          });
    }
    return switch (expr) {
      case Call call -> call.withArgs(Exprs.mapAll(call.args(), this::liftExpression));
      case Subquery(var type, Rel rel, Expr operand) ->
          new Subquery(type, liftTree(rel), liftExpression(operand));
      default -> expr;
    };
  }

  /**
   * Makes {@code tree} a correlated subquery. A volatile call or an order would then apply to all
   * entries together, and only some operators accept a correlation.
   */
  private Rel liftTree(Rel tree) {
    for (Rel operator : PlanTraversal.listOperators(List.of(tree), _ -> false)) {
      isSupported &=
          !(operator instanceof CteScan
                  || operator instanceof RecursiveUnion
                  || operator instanceof Window)
              && operator.getExpressions().stream().noneMatch(ExprProperties::isVolatile)
              && (operator instanceof Project
                  || operator instanceof Filter
                  || operator instanceof Join
                  || operator.getExpressions().stream().noneMatch(this::dependsOnEntry));
    }
    return isSupported
        ? PlanCopier.rewriteBottomUp(
            tree, operator -> operator.mapExpressions(this::liftExpression))
        : tree;
  }

  /** Adds the columns of the statement's {@code source} to those of each entry. */
  void addSource(Rel source) {
    if (!isSingleRow(source)) {
      isSupported &=
          !source.anyMatch(operator -> operator instanceof Sort || operator instanceof Union);
      lateralSource = liftTree(source);
      return;
    }
    source.getChildren().forEach(this::addSource);
    Map<Column, Expr> computedColumns = new LinkedHashMap<>();
    List<Expr> values = source.getExpressions();
    for (int i = 0; i < values.size(); i++) {
      Column column = source.getColumns().get(i);
      ColumnVector vector = evaluateColumn(values.get(i));
      if (vector != null && vector.getType().equals(column.type())) {
        vectors.put(column, vector);
      } else if (!values.get(i).equals(column)) {
        computedColumns.put(column, liftExpression(values.get(i)));
      }
    }
    if (!computedColumns.isEmpty()) {
      projections.add(computedColumns);
    }
  }

  private static boolean isSingleRow(Rel rel) {
    return rel instanceof Values values
        ? values.getTuples().size() == 1
        : rel instanceof Project && isSingleRow(rel.getChild());
  }

  /** Returns the rows of the entries at {@code indexes}, joined with the statement's source. */
  Rel selectEntries(int[] indexes) {
    List<Column> columns = List.copyOf(vectors.keySet());
    List<ColumnVector> sources = List.copyOf(vectors.values());
    List<RowBatch> batches = new ArrayList<>();
    for (int start = 0; start < indexes.length; start += RowBatch.MAX_ROWS) {
      RowBatch batch =
          RowStreams.allocateBatch(
              Column.getTypes(columns), Math.min(RowBatch.MAX_ROWS, indexes.length - start));
      for (int i = 0; i < columns.size(); i++) {
        for (int row = 0; row < batch.getRowCount(); row++) {
          batch.getColumn(i).copyValue(row, sources.get(i), indexes[start + row]);
        }
      }
      batches.add(batch);
    }
    Rel rows = new BufferedValues(columns, batches);
    for (Map<Column, Expr> projection : projections) {
      rows = Project.appendColumns(rows, projection);
    }
    return lateralSource == null
        ? rows
        : new Join(Join.JoinKind.INNER, rows, lateralSource, List.of());
  }
}
