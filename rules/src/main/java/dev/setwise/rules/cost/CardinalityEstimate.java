package dev.setwise.rules.cost;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.ToDoubleFunction;
import java.util.stream.Stream;

/** The estimated row count of a tree, and the statistics of its columns. */
public record CardinalityEstimate(double rowCount, Map<Column, ColumnStatistics> columnStatistics) {
  /**
   * Returns the statistics of {@code expr}, derived from its column with the most distinct values.
   */
  public ColumnStatistics getStatistics(Expr expr) {
    ColumnStatistics knownStatistics =
        expr instanceof Column column ? columnStatistics.get(column) : null;
    if (knownStatistics != null) {
      return knownStatistics;
    }
    ColumnStatistics mostDistinct = ColumnStatistics.createDefault(expr.type(), 1, rowCount);
    for (Column column : Exprs.getReferencedColumns(expr)) {
      ColumnStatistics statistics = columnStatistics.get(column);
      mostDistinct =
          statistics != null && statistics.distinctCount() >= mostDistinct.distinctCount()
              ? statistics
              : mostDistinct;
    }
    if (expr instanceof Call call && call.hasName(Call.CAST)) {
      return mostDistinct;
    }
    boolean reducesDistinctCount =
        expr instanceof Call call
            && (call.hasName("extract")
                || call.hasName("date_trunc")
                || call.hasName("substr")
                || call.hasName("%"));
    return ColumnStatistics.createDefault(
        expr.type(),
        reducesDistinctCount
            ? Math.sqrt(mostDistinct.distinctCount())
            : mostDistinct.distinctCount(),
        mostDistinct.tableRowCount());
  }

  /** Estimates the number of distinct values of {@code key} in the rows. */
  public double estimateDistinctCount(List<? extends Expr> key) {
    double combinationCount =
        estimateCombinations(
            key.stream().map(this::getStatistics),
            ColumnStatistics::distinctCount,
            ColumnStatistics::remainingTableRows);
    return Math.max(1, Math.min(rowCount, combinationCount));
  }

  /** Estimates the size of the domain that the values of {@code key} are drawn from. */
  public double estimateDomainSize(List<? extends Expr> key) {
    return estimateDomainSize(key.stream().map(this::getStatistics));
  }

  static double estimateDomainSize(Stream<ColumnStatistics> key) {
    return estimateCombinations(key, ColumnStatistics::domainSize, ColumnStatistics::tableRowCount);
  }

  /**
   * Multiplies the counts of the key's columns. Columns of one table are correlated, so their
   * product is capped at its row count, which {@code limitFunction} returns.
   */
  private static double estimateCombinations(
      Stream<ColumnStatistics> key,
      ToDoubleFunction<ColumnStatistics> countFunction,
      ToDoubleFunction<ColumnStatistics> limitFunction) {
    Map<Object, Double> countsByTable = new LinkedHashMap<>();
    key.forEach(column ->
        countsByTable.merge(
            column.getTableIdentity(),
            countFunction.applyAsDouble(column),
            (a, b) -> Math.min(Math.max(limitFunction.applyAsDouble(column), 1), a * b)));
    double product = 1;
    for (double combinationCount : countsByTable.values()) {
      product *= combinationCount;
    }
    return product;
  }

  public double estimateRowWidth(Collection<Column> outputColumns) {
    double bytes = 0;
    for (Column column : outputColumns) {
      bytes += getStatistics(column).width();
    }
    return bytes;
  }

  /** Returns this estimate corrected to {@code actualRowCount}. */
  CardinalityEstimate withActualRowCount(double actualRowCount) {
    if (actualRowCount <= rowCount) {
      return withRowCount(actualRowCount);
    }
    Map<Column, ColumnStatistics> scaledStatistics = new HashMap<>(columnStatistics);
    scaledStatistics.replaceAll((_, statistics) -> statistics.scaleUp(rowCount, actualRowCount));
    return new CardinalityEstimate(actualRowCount, scaledStatistics);
  }

  CardinalityEstimate withRowCount(double newRowCount) {
    double clampedRowCount = Math.max(1, Math.min(newRowCount, 1e18));
    Map<Column, ColumnStatistics> sampledStatistics = new HashMap<>(columnStatistics);
    sampledStatistics.replaceAll(
        (_, statistics) -> statistics.scaleDown(rowCount, clampedRowCount));
    return new CardinalityEstimate(clampedRowCount, sampledStatistics);
  }
}
