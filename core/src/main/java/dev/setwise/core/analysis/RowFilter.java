package dev.setwise.core.analysis;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.InitPlanRef;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Param;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.function.ExprEvaluator;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.type.ColumnVector;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.core.type.TypeKind;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A filter that the scan of a text file applies exactly, so that the rows it discards are neither
 * decoded in full nor transferred.
 *
 * @param columns the columns that the conditions reference
 */
public record RowFilter(List<ColumnProfile> columns, List<Condition> conditions) {
  /**
   * One conjunct.
   *
   * @param columnIndexes the indexes in {@link RowFilter#columns} of the columns that it references
   * @param predicate tests a row, given a function from a column index to the row's value. It is
   *     thread-safe.
   * @param selectsFiles whether a file may be skipped because its path fails the condition. Join
   *     keys skip none, because a file's errors must not depend on the plan.
   */
  public record Condition(
      List<Integer> columnIndexes,
      Predicate<IntFunction<@Nullable Object>> predicate,
      boolean selectsFiles) {}

  public static final RowFilter NONE = new RowFilter(List.of(), List.of());

  /** A larger condition, such as a long IN list, is evaluated faster at staging. */
  private static final int MAX_NODE_COUNT = 64;

  /** Returns whether {@code input} is a scan that accepts a filter. */
  public static boolean acceptsFilter(Rel input) {
    return input instanceof Scan scan && scan.getTableProfile().textFile();
  }

  /** Returns whether the scan below {@code operator} can evaluate it. */
  public static boolean canEvaluate(Rel operator) {
    return operator instanceof Filter filter
        && acceptsFilter(filter.getChild())
        && filter.getConditions().stream()
            .allMatch(condition -> canEvaluate(condition, filter.getChild()));
  }

  /** Returns whether {@code scan} can evaluate {@code condition}, which then cannot fail. */
  public static boolean canEvaluate(Expr condition, Rel scan) {
    int[] nodeCount = {0};
    return !Exprs.anyMatch(
            condition, node -> ++nodeCount[0] > MAX_NODE_COUNT || !isEvaluableNode(node, scan))
        && !ExprProperties.isFallibleOrVolatile(condition);
  }

  private static boolean isEvaluableNode(Expr node, Rel scan) {
    return switch (node) {
      case Literal _, Param _, InitPlanRef _ -> true;
      case Column column -> scan.getColumnSet().contains(column);
      case Call call -> ExprEvaluator.canEvaluate(call);
      default -> false;
    };
  }

  /**
   * Returns the row filter of {@code filter}, for which {@link #canEvaluate(Rel)} holds.
   *
   * @param getLeafValue returns the value of a parameter or init plan
   */
  public static RowFilter of(Filter filter, Function<Expr, @Nullable Object> getLeafValue) {
    List<Column> columns = List.copyOf(Exprs.getReferencedColumns(filter.getConditions()));
    List<Condition> conditions = new ArrayList<>();
    for (Expr conjunct : filter.getConditions()) {
      Expr folded = Exprs.rewriteBottomUp(conjunct, node -> foldConstant(node, getLeafValue));
      conditions.add(
          new Condition(
              Exprs.getReferencedColumns(folded).stream().map(columns::indexOf).toList(),
              getValue ->
                  Boolean.TRUE.equals(
                      ExprEvaluator.evaluateExpr(
                          folded, column -> getValue.apply(columns.indexOf(column)))),
              true));
    }
    return new RowFilter(
        columns.stream().map(((Scan) filter.getChild())::getSourceColumn).toList(),
        List.copyOf(conditions));
  }

  /** Returns whether {@link #withKeys} supports a key of {@code type}, whose equality is Java's. */
  public static boolean supportsKey(DataType type) {
    return type.kind().isInteger() || type.kind() == TypeKind.TEXT || type.kind() == TypeKind.DATE;
  }

  /** Returns this filter restricted to the rows whose {@code column} is one of {@code keys}. */
  public RowFilter withKeys(ColumnProfile column, ColumnVector keys, int keyCount) {
    Set<@Nullable Object> keySet = HashSet.newHashSet(keyCount);
    for (int row = 0; row < keyCount; row++) {
      keySet.add(keys.getObject(row));
    }
    int index = columns.size();
    Condition isKey =
        new Condition(List.of(index), getValue -> keySet.contains(getValue.apply(index)), false);
    return new RowFilter(
        Stream.concat(columns.stream(), Stream.of(column)).toList(),
        Stream.concat(Stream.of(isKey), conditions.stream()).toList());
  }

  /** Tests a row. {@code getValue} is called only for the column indexes that are needed. */
  public boolean matchesRow(IntFunction<@Nullable Object> getValue) {
    for (int i = 0; i < conditions.size(); i++) {
      if (!conditions.get(i).predicate().test(getValue)) {
        return false;
      }
    }
    return true;
  }

  /** Returns false if no row matches whose columns have {@code knownValues}, by column index. */
  public boolean mayMatch(Map<Integer, @Nullable Object> knownValues) {
    return conditions.stream()
        .filter(Condition::selectsFiles)
        .filter(condition -> knownValues.keySet().containsAll(condition.columnIndexes()))
        .allMatch(condition -> condition.predicate().test(knownValues::get));
  }

  private static Expr foldConstant(Expr node, Function<Expr, @Nullable Object> getLeafValue) {
    try {
      return ExprEvaluator.isRowIndependent(node)
          ? new Literal(node.type(), ExprEvaluator.evaluateExpr(node, getLeafValue))
          : node;
    } catch (SetwiseException _) {
      // A CASE may guard the call, so it fails only if a row reaches it.
      return node;
    }
  }

  /** Returns {@code outputColumns} of the matching rows, given a scan that applies no filter. */
  public RowStream applyToScan(
      List<ColumnProfile> outputColumns, Function<List<ColumnProfile>, RowStream> openScan) {
    List<ColumnProfile> scanColumns =
        Stream.concat(columns.stream(), outputColumns.stream()).toList();
    int[] outputIndexes = IntStream.range(columns.size(), scanColumns.size()).toArray();
    RowStream rows =
        openScan
            .apply(scanColumns)
            .filterRows((batch, row) -> matchesRow(index -> batch.getColumn(index).getObject(row)));
    return RowStream.of(
        () -> {
          RowBatch batch = rows.readNextBatch();
          return batch == null ? null : batch.selectColumns(outputIndexes);
        },
        rows::close);
  }
}
