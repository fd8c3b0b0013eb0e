package dev.setwise.rules.cost;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.BufferedValues;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.CteScan;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.KeyFilter;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.RecursiveUnion;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.Sort;
import dev.setwise.core.algebra.TableFunctionScan;
import dev.setwise.core.algebra.Union;
import dev.setwise.core.algebra.Values;
import dev.setwise.core.algebra.Window;
import dev.setwise.core.algebra.WindowCall;
import dev.setwise.core.analysis.JoinKeys;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.type.TypeKind;
import dev.setwise.rules.analysis.UniqueKeyAnalyzer;
import dev.setwise.rules.physical.InlineCte;
import dev.setwise.rules.physical.KeyedJoin;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.IntFunction;

/** Estimates the cardinality of trees from their tables' statistics, and caches the estimates. */
public final class CardinalityEstimator {
  private static final double DEFAULT_TABLE_FUNCTION_ROWS = 1000;

  /** The rows of a function of another table's row, such as the elements of its array. */
  private static final double EXPANDED_ROWS_PER_VALUE = 10;

  /**
   * The selectivity of a predicate on an aggregate result. It is low because most such predicates
   * select outliers.
   */
  private static final double HAVING_SELECTIVITY = 0.05;

  /** An aggregate result with at most this many values, as in INTERSECT, has no outliers. */
  private static final double MAX_FLAG_VALUES = 3;

  private static final Set<String> RANKING_FUNCTIONS = Set.of("row_number", "rank", "dense_rank");

  private final Map<Column, ColumnStatistics> priorStatistics;
  private final Map<Column, ColumnStatistics> derivedStatistics = new HashMap<>();
  private final Map<Rel, CardinalityEstimate> estimateCache = new HashMap<>();

  /**
   * Creates an estimator that uses {@code priorStatistics} for temporary table columns without
   * statistics.
   */
  public CardinalityEstimator(Map<Column, ColumnStatistics> priorStatistics) {
    this.priorStatistics = priorStatistics;
  }

  /** Returns the statistics of each column at the operator that first produces it. */
  public Map<Column, ColumnStatistics> getColumnStatistics() {
    Map<Column, ColumnStatistics> mergedStatistics = new HashMap<>(derivedStatistics);
    mergedStatistics.putAll(priorStatistics);
    return mergedStatistics;
  }

  public CardinalityEstimate getEstimate(Rel rel) {
    CardinalityEstimate estimate = estimateCache.get(rel);
    if (estimate == null) {
      estimate = deriveEstimate(rel, rel.getChildren().stream().map(this::getEstimate).toList());
      estimateCache.put(rel, estimate);
    }
    return estimate;
  }

  /** Derives the estimate of {@code rel} from the estimates of its {@code inputs}. */
  public CardinalityEstimate deriveEstimate(Rel rel, List<CardinalityEstimate> inputs) {
    CardinalityEstimate estimate =
        inputs.isEmpty() ? estimateLeaf(rel) : estimateOperator(rel, inputs);
    if (!(rel instanceof Join || rel instanceof Filter)) {
      estimate.columnStatistics().forEach(derivedStatistics::putIfAbsent);
    }
    return estimate;
  }

  private CardinalityEstimate estimateLeaf(Rel rel) {
    Map<Column, ColumnStatistics> columns = new HashMap<>();
    if (rel instanceof InlineCte with) {
      return getEstimate(with.getCteScan());
    }
    if (rel instanceof CteScan shared) {
      CardinalityEstimate definitionEstimate = getEstimate(shared.getDefinition().getRel());
      shared
          .getSourceColumns()
          .forEach(
              (column, source) -> columns.put(column, definitionEstimate.getStatistics(source)));
      return new CardinalityEstimate(definitionEstimate.rowCount(), columns);
    }
    double rowCount = Math.max(1, getLeafRowCount(rel));
    for (Column column : rel.getColumns()) {
      ColumnStatistics prior = priorStatistics.get(column);
      boolean isTransferred =
          rel instanceof BufferedValues
              || (rel instanceof Scan scan
                  && scan.getTableProfile().isWorkTable()
                  && scan.getSourceColumn(column).distinct() == 0);
      if (isTransferred && prior != null) {
        columns.put(column, prior.withDistinctCount(Math.min(prior.distinctCount(), rowCount)));
      } else if (rel instanceof Scan scan) {
        columns.put(column, deriveScanStatistics(scan, column, rowCount));
      } else {
        columns.put(column, ColumnStatistics.createDefault(column.type(), rowCount, rowCount));
      }
    }
    return new CardinalityEstimate(rowCount, columns);
  }

  private static double getLeafRowCount(Rel leaf) {
    return switch (leaf) {
      case Scan scan -> scan.getTableProfile().rows();
      case BufferedValues bufferedValues -> bufferedValues.countRows();
      case Values constants -> constants.getTuples().size();
      case TableFunctionScan scan when !scan.getOuterColumns().isEmpty() -> EXPANDED_ROWS_PER_VALUE;
      default -> DEFAULT_TABLE_FUNCTION_ROWS;
    };
  }

  private static ColumnStatistics deriveScanStatistics(Scan scan, Column column, double rowCount) {
    ColumnProfile source = scan.getSourceColumn(column);
    double distinctCount = source.distinct();
    if (UniqueKeyAnalyzer.coversUniqueIndex(scan.getTableProfile(), Set.of(source.name()))) {
      distinctCount = rowCount;
    } else if (!(distinctCount >= 1)) {
      distinctCount =
          column.type().kind() == TypeKind.BOOLEAN
              ? 2
              : Math.max(Math.min(rowCount, 50), rowCount / 20);
    }
    distinctCount = Math.min(distinctCount, rowCount);
    return new ColumnStatistics(
        distinctCount,
        distinctCount,
        rowCount,
        rowCount,
        source.nullShare(),
        source.width(),
        new ColumnOrigin(scan, source),
        source.distribution(),
        0);
  }

  private static CardinalityEstimate estimateOperator(Rel rel, List<CardinalityEstimate> inputs) {
    CardinalityEstimate input = inputs.get(0);
    Map<Column, ColumnStatistics> columns = new HashMap<>();
    if (rel instanceof Filter filter) {
      boolean isHaving =
          rel.getChild() instanceof Aggregate aggregate
              && filter.getConditions().stream()
                  .filter(condition -> !comparesWithZero(condition))
                  .flatMap(condition -> Exprs.getReferencedColumns(condition).stream())
                  .anyMatch(column ->
                      aggregate.getCalls().containsKey(column)
                          && input.getStatistics(column).domainSize() > MAX_FLAG_VALUES);
      CardinalityEstimate filtered = estimateFilter(filter.getConditions(), input);
      return isHaving
          ? filtered.withRowCount(
              Math.min(filtered.rowCount(), input.rowCount() * HAVING_SELECTIVITY))
          : filtered;
    } else if (rel instanceof KeyFilter keyFilter) {
      return input.withRowCount(
          input.rowCount()
              * Math.min(
                  1,
                  keyFilter.getKeyBatch().getRowCount()
                      / input.estimateDomainSize(keyFilter.getKeyColumns())));
    } else if (rel instanceof Join || rel instanceof KeyedJoin) {
      Join join = rel instanceof KeyedJoin keyed ? keyed.toPlainJoin() : (Join) rel;
      return estimateJoin(join.getJoinKind(), JoinKeys.of(join), input, inputs.get(1));
    } else if (rel instanceof Project project) {
      project
          .getAssignments()
          .forEach((column, value) -> columns.put(column, input.getStatistics(value)));
      return new CardinalityEstimate(input.rowCount(), columns);
    } else if (rel instanceof Sort sort && sort.getLimit() != null) {
      Object limit = sort.getLimit() instanceof Literal literal ? literal.value() : 100;
      return limit instanceof Number rowLimit
          ? input.withRowCount(Math.min(input.rowCount(), rowLimit.doubleValue()))
          : input;
    }
    double rowCount = input.rowCount();
    if (rel instanceof Aggregate aggregate) {
      rowCount = input.estimateDistinctCount(aggregate.getGroupColumns());
    } else if (rel instanceof Union || rel instanceof RecursiveUnion) {
      rowCount = inputs.stream().mapToDouble(CardinalityEstimate::rowCount).sum();
    }
    for (Column column : rel.getColumns()) {
      ColumnStatistics statistics = input.columnStatistics().get(column);
      AggregateCall call =
          rel instanceof Aggregate aggregate ? aggregate.getCalls().get(column) : null;
      if (rel instanceof Union union) {
        statistics = deriveUnionStatistics(union, column, inputs, rowCount);
      } else if (rel instanceof Window window && window.getCalls().containsKey(column)) {
        statistics = deriveWindowStatistics(column, window, input);
      } else if (call != null && (call.name().equals("min") || call.name().equals("max"))) {
        double valueCount = input.getStatistics(call.args().getFirst()).distinctCount();
        statistics =
            ColumnStatistics.createDefault(column.type(), Math.min(valueCount, rowCount), rowCount);
      }
      columns.put(
          column,
          statistics != null
              ? statistics
              : ColumnStatistics.createDefault(column.type(), rowCount / 4, rowCount));
    }
    return new CardinalityEstimate(rowCount, columns);
  }

  /**
   * Derives a column of {@code union} from its largest input. Inputs that each have one value, such
   * as a constant that identifies the input, are assumed to differ.
   */
  private static ColumnStatistics deriveUnionStatistics(
      Union union, Column column, List<CardinalityEstimate> inputs, double rowCount) {
    int columnIndex = union.getColumns().indexOf(column);
    IntFunction<ColumnStatistics> getInputStatistics =
        i -> inputs.get(i).getStatistics(union.getSourceColumns().get(i).get(columnIndex));
    int largestIndex = 0;
    boolean isConstant = true;
    for (int i = 0; i < inputs.size(); i++) {
      largestIndex =
          inputs.get(i).rowCount() > inputs.get(largestIndex).rowCount() ? i : largestIndex;
      ColumnStatistics statistics = getInputStatistics.apply(i);
      isConstant &= statistics.origin() == null && statistics.distinctCount() == 1;
    }
    return isConstant
        ? ColumnStatistics.createDefault(column.type(), inputs.size(), rowCount)
        : getInputStatistics
            .apply(largestIndex)
            .scaleUp(inputs.get(largestIndex).rowCount(), rowCount);
  }

  /**
   * Returns whether {@code condition} is a test such as {@code total > 0}, which most groups pass.
   */
  private static boolean comparesWithZero(Expr condition) {
    return condition instanceof Call call
        && (call.hasName(">") || call.hasName("<>"))
        && call.getArgument(1) instanceof Literal literal
        && literal.value() instanceof Number number
        && number.doubleValue() == 0;
  }

  /** A ranking function has at most as many values as a partition has rows. */
  private static ColumnStatistics deriveWindowStatistics(
      Column column, Window window, CardinalityEstimate input) {
    WindowCall call = Objects.requireNonNull(window.getCalls().get(column));
    double valueCount =
        RANKING_FUNCTIONS.contains(call.function().name())
            ? input.rowCount() / input.estimateDistinctCount(call.partition())
            : input.rowCount() / 4;
    return ColumnStatistics.createDefault(column.type(), valueCount, input.rowCount());
  }

  private static CardinalityEstimate estimateFilter(
      List<Expr> predicates, CardinalityEstimate input) {
    CardinalityEstimate filtered =
        input.withRowCount(
            input.rowCount() * SelectivityEstimator.estimateSelectivity(predicates, input));
    Map<Column, List<Expr>> predicatesByColumn = new HashMap<>();
    for (Expr predicate : predicates) {
      Set<Column> referencedColumns = Exprs.getReferencedColumns(predicate);
      if (referencedColumns.size() == 1) {
        predicatesByColumn
            .computeIfAbsent(referencedColumns.iterator().next(), _ -> new ArrayList<>())
            .add(predicate);
      }
    }
    predicatesByColumn.forEach((column, columnPredicates) ->
        filtered
            .columnStatistics()
            .computeIfPresent(
                column,
                (_, statistics) ->
                    statistics.restrictDomain(
                        SelectivityEstimator.estimateAcceptedValues(
                            column, columnPredicates, input))));
    return filtered;
  }

  /**
   * Estimates a join under the containment assumption: the keys of the input with fewer distinct
   * keys occur in the other.
   */
  public static CardinalityEstimate estimateJoin(
      Join.JoinKind joinKind, JoinKeys keys, CardinalityEstimate left, CardinalityEstimate right) {
    double domain = KeyDomainEstimator.estimateKeyDomain(keys, left, right);
    double residualSelectivity = 1;
    if (!keys.residualConditions().isEmpty()) {
      Map<Column, ColumnStatistics> combinedStatistics = new HashMap<>(left.columnStatistics());
      combinedStatistics.putAll(right.columnStatistics());
      residualSelectivity =
          SelectivityEstimator.estimateSelectivity(
              keys.residualConditions(),
              new CardinalityEstimate(left.rowCount() * right.rowCount(), combinedStatistics));
    }
    double innerRowCount = left.rowCount() * right.rowCount() / domain * residualSelectivity;
    double matchedLeftRows =
        Math.min(
            innerRowCount,
            left.rowCount() * Math.min(1, right.estimateDistinctCount(keys.right()) / domain));
    double matchedRightRows =
        Math.min(
            innerRowCount,
            right.rowCount() * Math.min(1, left.estimateDistinctCount(keys.left()) / domain));
    double unmatchedLeftRows = left.rowCount() - matchedLeftRows;
    double rowCount =
        switch (joinKind) {
          case INNER -> innerRowCount;
          case LEFT -> innerRowCount + unmatchedLeftRows;
          case FULL -> innerRowCount + unmatchedLeftRows + right.rowCount() - matchedRightRows;
          case SEMI -> matchedLeftRows;
          case ANTI -> Math.max(unmatchedLeftRows, left.rowCount() * 0.1);
        };
    boolean filtersLeft = joinKind == Join.JoinKind.INNER || joinKind == Join.JoinKind.SEMI;
    Map<Column, ColumnStatistics> columns =
        left.withRowCount(filtersLeft ? matchedLeftRows : Math.min(rowCount, left.rowCount()))
            .columnStatistics();
    if (joinKind.projectsRight()) {
      double nullExtendedFraction = filtersLeft ? 0 : unmatchedLeftRows / Math.max(1, rowCount);
      right
          .withRowCount(joinKind == Join.JoinKind.FULL ? right.rowCount() : matchedRightRows)
          .columnStatistics()
          .forEach((column, statistics) ->
              columns.put(column, statistics.addNulls(nullExtendedFraction)));
    }
    for (int i = 0; filtersLeft && i < keys.left().size(); i++) {
      Expr leftKey = keys.left().get(i);
      Expr rightKey = keys.right().get(i);
      double commonDistinctCount =
          Math.min(
              left.getStatistics(leftKey).distinctCount(),
              right.getStatistics(rightKey).distinctCount());
      for (Expr key : List.of(leftKey, rightKey)) {
        if (key instanceof Column column) {
          columns.computeIfPresent(
              column,
              (_, statistics) ->
                  statistics.withDistinctCount(
                      Math.min(statistics.distinctCount(), commonDistinctCount)));
        }
      }
    }
    return new CardinalityEstimate(Math.max(1, Math.min(rowCount, 1e18)), columns);
  }
}
