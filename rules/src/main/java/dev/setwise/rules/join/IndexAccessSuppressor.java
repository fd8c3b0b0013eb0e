package dev.setwise.rules.join;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.analysis.JoinKeys;
import dev.setwise.core.metadata.IndexProfile;
import dev.setwise.rules.cost.CardinalityEstimator;
import dev.setwise.rules.cost.CostModel;
import dev.setwise.rules.physical.KeyPushdownTarget;
import dev.setwise.rules.physical.Transfer;
import dev.setwise.spi.SiteProfile;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;

/**
 * Keeps a site with hash joins from reading much of a large table through an unclustered index.
 *
 * <pre>
 * Before                   After
 * Join s.item = i.id       Join coalesce(s.item, s.item) = i.id
 * </pre>
 *
 * <p>Such a site charges each cached page once, however often it is visited, so it considers
 * millions of random row fetches to be as cheap as one scan.
 */
public final class IndexAccessSuppressor {
  private static final double MIN_TABLE_ROWS = 200_000;

  /** With fewer rows per key, the site's cost for each search is an adequate estimate. */
  private static final double MIN_ROWS_PER_KEY = 5;

  /**
   * A site has no statistics for the hidden key, and takes the other key's distinct count as the
   * domain size. That count must be at least this fraction of the actual size.
   */
  private static final double MIN_RETAINED_DOMAIN_FRACTION = 0.3;

  private final SiteProfile site;
  private final CardinalityEstimator estimator;
  private final double statementSelectivity;

  /**
   * Creates a suppressor for one statement.
   *
   * @param statementSelectivity the selectivity of the lookup keys that the statement will receive
   */
  IndexAccessSuppressor(
      SiteProfile site, CardinalityEstimator estimator, double statementSelectivity) {
    this.site = site;
    this.estimator = estimator;
    this.statementSelectivity = statementSelectivity;
  }

  /** Returns {@code join} without index access to an input that is cheaper to scan. */
  Join suppressIndexAccess(Join join) {
    if (join.isLateral() || join.getChildren().stream().anyMatch(IndexAccessSuppressor::isBound)) {
      return join;
    }
    JoinKeys keys = JoinKeys.of(join);
    boolean hasResidual = !keys.residualConditions().isEmpty();
    Map<Column, Expr> replacements = new HashMap<>();
    Stream.of(
            findCostlySearchColumn(
                join.getLeft(), keys.left(), join.getRight(), keys.right(), hasResidual),
            findCostlySearchColumn(
                join.getRight(), keys.right(), join.getLeft(), keys.left(), hasResidual))
        .flatMap(Optional::stream)
        .forEach(column ->
            replacements.put(column, Call.of(Call.COALESCE, column.type(), column, column)));
    List<Expr> conditions =
        Exprs.mapAll(join.getConditions(), expr -> Exprs.substituteColumns(expr, replacements));
    return replacements.isEmpty()
        ? join
        : new Join(join.getJoinKind(), join.getLeft(), join.getRight(), conditions);
  }

  /** Undoes {@link #suppressIndexAccess} if {@code rel} is a join, so that it can be replanned. */
  public static Rel restoreIndexAccess(Rel rel) {
    UnaryOperator<Expr> unwrapColumn =
        expr ->
            expr instanceof Call call
                    && call.hasName(Call.COALESCE)
                    && call.getArgument(0) instanceof Column column
                    && call.args().equals(List.of(column, column))
                ? column
                : expr;
    return rel instanceof Join
        ? rel.mapExpressions(expr -> Exprs.rewriteBottomUp(expr, unwrapColumn))
        : rel;
  }

  /** Bound keys become a list, for which the site fetches rows in page order. */
  private static boolean isBound(Rel input) {
    return input instanceof Transfer transfer && transfer.getRoute().bound();
  }

  /**
   * Returns the column of {@code key} that leads an index of {@code input}, if searching it for the
   * values of {@code driverKey} costs more than a scan.
   */
  private Optional<Column> findCostlySearchColumn(
      Rel input, List<Expr> key, Rel driver, List<Expr> driverKey, boolean hasResidual) {
    if (key.isEmpty() || !key.stream().allMatch(Column.class::isInstance)) {
      return Optional.empty();
    }
    List<Column> keyColumns = key.stream().map(Column.class::cast).toList();
    KeyPushdownTarget path = KeyPushdownTarget.of(input, keyColumns);
    IndexProfile index = path.findIndex();
    if (index == null
        || !(path.target() instanceof Scan scan)
        || scan.getTableProfile().rows() < MIN_TABLE_ROWS
        || !CostModel.isUnclustered(scan, index)) {
      return Optional.empty();
    }
    List<Integer> searchedIndexes =
        path.findIndexedKeyPositions().stream().map(path.keyIndexes()::get).toList();
    double keyCount =
        statementSelectivity
            * estimator
                .getEstimate(driver)
                .estimateDistinctCount(searchedIndexes.stream().map(driverKey::get).toList());
    double domainSize =
        estimator
            .getEstimate(input)
            .estimateDomainSize(searchedIndexes.stream().map(key::get).toList());
    double tableRowCount = scan.getTableProfile().rows();
    double lookupCost =
        CostModel.estimateIndexLookupCost(site, keyCount, tableRowCount * keyCount / domainSize);
    double scanCost =
        CostModel.estimateScanCost(site, tableRowCount)
            + CostModel.estimateJoinCost(site, true, tableRowCount, 0, 0);
    // No site searches the index for every row of an unfiltered table, unless it expects a residual
    // condition to narrow each search.
    boolean maySearchIndex = !(driver instanceof Scan) || statementSelectivity < 1 || hasResidual;
    Expr leadingDriverKey = driverKey.get(searchedIndexes.getFirst());
    return maySearchIndex
            && estimateSiteDistinctCount(driver, leadingDriverKey)
                >= MIN_RETAINED_DOMAIN_FRACTION * domainSize
            && tableRowCount >= MIN_ROWS_PER_KEY * domainSize
            && lookupCost > scanCost
        ? Optional.of(keyColumns.get(searchedIndexes.getFirst()))
        : Optional.empty();
  }

  /** Estimates the distinct count of {@code key} in the stored or temporary table that has it. */
  private double estimateSiteDistinctCount(Rel input, Expr key) {
    if (!(key instanceof Column column)) {
      return 0;
    }
    KeyPushdownTarget path = KeyPushdownTarget.of(input, List.of(column));
    return estimator.getEstimate(path.target()).estimateDistinctCount(path.key());
  }
}
