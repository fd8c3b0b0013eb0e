package dev.setwise.core.algebra;

import java.util.List;
import java.util.function.UnaryOperator;

/**
 * A recursive query: the seed's rows, then the step's rows, iterated until the step produces none.
 * Seed, step and {@link RecursiveScan} each have this operator's column types, in order.
 */
public final class RecursiveUnion extends Rel {
  private final Object recursionId;
  private final List<Column> outputColumns;
  private final boolean unionAll;
  private final boolean traversal;

  /**
   * Creates a recursive union.
   *
   * @param recursionId the token that the step's {@link RecursiveScan} references
   * @param unionAll whether duplicate rows are kept
   */
  public RecursiveUnion(
      Object recursionId, List<Column> columns, Rel seed, Rel step, boolean unionAll) {
    this(recursionId, columns, List.of(seed, step), unionAll, false);
  }

  private RecursiveUnion(
      Object recursionId,
      List<Column> columns,
      List<Rel> inputs,
      boolean unionAll,
      boolean traversal) {
    super(inputs);
    this.traversal = traversal;
    this.recursionId = recursionId;
    this.outputColumns = columns;
    this.unionAll = unionAll;
  }

  public Object getRecursionId() {
    return recursionId;
  }

  public boolean isUnionAll() {
    return unionAll;
  }

  /**
   * Returns whether the consumer reads all rows, and the step reads few rows of each table, so that
   * a site without {@code NESTED_RECURSION} may execute this operator.
   */
  public boolean isTraversal() {
    return traversal;
  }

  public RecursiveUnion asTraversal() {
    return new RecursiveUnion(recursionId, outputColumns, getChildren(), unionAll, true);
  }

  @Override
  protected List<Column> deriveColumns() {
    return outputColumns;
  }

  @Override
  public List<Expr> getExpressions() {
    return getChildren().stream().<Expr>flatMap(input -> input.getColumns().stream()).toList();
  }

  @Override
  public Rel withInputs(List<Rel> newInputs) {
    return new RecursiveUnion(recursionId, outputColumns, newInputs, unionAll, traversal);
  }

  @Override
  public Rel mapExpressions(UnaryOperator<Expr> mapper) {
    return new RecursiveUnion(
        recursionId, mapColumns(outputColumns, mapper), getChildren(), unionAll, traversal);
  }
}
