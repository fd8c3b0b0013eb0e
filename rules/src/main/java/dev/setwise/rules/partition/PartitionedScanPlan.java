package dev.setwise.rules.partition;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.CteScan;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.KeyFilter;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.Sort;
import dev.setwise.core.algebra.SortKey;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.Dialect;
import dev.setwise.core.sql.SqlEmitter;
import dev.setwise.rules.analysis.PlanCopier;
import dev.setwise.rules.cost.CardinalityEstimate;
import dev.setwise.rules.cost.CardinalityEstimator;
import dev.setwise.rules.cost.CostModel;
import dev.setwise.rules.physical.KeyPushdownTarget;
import dev.setwise.rules.rewrite.PartialAggregate;
import dev.setwise.rules.rewrite.PruneColumns;
import dev.setwise.spi.SiteProfile;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Splits one statement into partitions that execute concurrently, each on a disjoint subset of its
 * driving rows.
 *
 * <pre>
 * Before                   After, at staging
 * Sort                     Sort
 *   Aggregate sum(x)         Aggregate sum(partial)
 *     Join                     the union of all partitions, each being
 *       orders                   Aggregate partial = sum(x)
 *       items                      Join
 *                                    Filter id in its range (orders)
 *                                    items
 * </pre>
 *
 * <p>Sound because a filter, a projection and a join process each driving row independently. An
 * aggregate does the same for each group, if its grouping key includes the partitioning key.
 */
public final class PartitionedScanPlan {
  /** The minimum saving in microseconds, after subtracting twice the partitioning overhead. */
  private static final double MIN_SAVING_MICROS = 1000;

  /**
   * The minimum saving at a site with hash joins, which plans each partition separately and may
   * need a new connection.
   */
  private static final double MIN_HASH_SITE_SAVING_MICROS = 20_000;

  /** The cost of a final statement at staging, including a fraction of staging's startup time. */
  private static final double FINAL_STAGE_MICROS = 4000;

  private static final double MIN_PLAN_MILLIS = 30;
  private static final double MIN_ROUND_TRIPS = 30;
  private static final double MIN_TABLE_ROWS = 50_000;

  private final ScanPartitioner partitioner;
  private final Set<Column> joinColumns;
  private final Rel partitionedSubplan;
  private final Rel fullPlan;
  private final List<Column> columns;

  /** The cost in microseconds that is distributed across the partitions. */
  private final double parallelCost;

  /**
   * Creates a plan for {@code fullPlan} in which {@code partitionedSubplan} is executed per
   * partition.
   */
  private PartitionedScanPlan(
      ScanPartitioner partitioner,
      Set<Column> joinColumns,
      Rel partitionedSubplan,
      Rel fullPlan,
      List<Column> outputs,
      double parallelCost) {
    this.partitioner = partitioner;
    this.joinColumns = joinColumns;
    this.partitionedSubplan = partitionedSubplan;
    this.fullPlan = fullPlan;
    this.parallelCost = parallelCost;
    Set<Column> usedColumns = new HashSet<>(outputs);
    listAncestors(fullPlan, partitionedSubplan)
        .forEach(rel -> usedColumns.addAll(Exprs.getReferencedColumns(rel.getExpressions())));
    this.columns =
        hasFinalStage()
            ? partitionedSubplan.getColumns().stream().filter(usedColumns::contains).toList()
            : outputs;
  }

  /**
   * Returns whether a plan that costs {@code millis} may contain a statement worth partitioning at
   * {@code site}.
   */
  public static boolean mayBenefit(double millis, List<TableProfile> tables, SiteProfile site) {
    return millis >= MIN_PLAN_MILLIS + MIN_ROUND_TRIPS * site.costs().roundTrip()
        && tables.stream().anyMatch(table -> table.rows() >= MIN_TABLE_ROWS);
  }

  /**
   * Splits {@code tree} into {@code partitionCount} partitions. Returns null if that is impossible
   * or not beneficial.
   */
  public static @Nullable PartitionedScanPlan of(
      Rel tree,
      List<Column> outputs,
      CardinalityEstimator estimator,
      SiteProfile site,
      SiteProfile staging,
      int partitionCount) {
    // A site with hash joins parallelizes a query by itself, unless the query reads a temporary
    // table.
    boolean isParallel = CostModel.supportsHashJoin(site) && findTempTableScans(tree).isEmpty();

    Set<Column> joinColumns = new HashSet<>();
    tree.forEachNode(rel ->
        joinColumns.addAll(
            rel instanceof Join ? Exprs.getReferencedColumns(rel.getExpressions()) : Set.of()));
    ScanPartitioner.CandidateFinder finder =
        new ScanPartitioner.CandidateFinder(site, estimator, joinColumns, partitionCount);
    PartitionedScanPlan bestPlan = null;
    double bestSaving =
        CostModel.supportsHashJoin(site) ? MIN_HASH_SITE_SAVING_MICROS : MIN_SAVING_MICROS;
    for (ScanPartitioner partitioner : finder.findCandidates(tree).toList()) {
      PartitionedScanPlan candidate = createForDriver(partitioner, tree, outputs, finder);
      if (candidate != null) {
        double saving =
            isParallel
                    && !PageRangePartitioner.isScannedSerially(partitioner.rel())
                    && !isIndexSearch(partitioner.rel(), tree)
                ? PageRangePartitioner.estimateSavingOverParallelScan(
                        tree, partitioner.rel(), partitionCount)
                    - candidate.estimateOverhead(finder, staging)
                : candidate.parallelCost
                    - candidate.parallelCost / partitionCount
                    - 2 * candidate.estimateOverhead(finder, staging);
        if (saving > bestSaving && candidate.preservesSemantics(site, staging)) {
          bestPlan = candidate;
          bestSaving = saving;
        }
      }
    }
    return bestPlan;
  }

  /** Returns whether {@code tree} only searches one index for keys, which one process does. */
  private static boolean isIndexSearch(Rel driver, Rel tree) {
    return driver instanceof KeyFilter && !tree.anyMatch(rel -> rel.getChildren().size() > 1);
  }

  /**
   * Creates the plan that includes as much of {@code tree} in the partitions as they can compute,
   * or returns null.
   */
  private static @Nullable PartitionedScanPlan createForDriver(
      ScanPartitioner partitioner,
      Rel tree,
      List<Column> outputs,
      ScanPartitioner.CandidateFinder finder) {
    List<Rel> ancestors = listAncestors(tree, partitioner.rel());
    Rel partitionedSubplan = partitioner.rel();
    double parallelCost = partitioner.scanCost();
    while (!ancestors.isEmpty() && isPartitionLocal(ancestors.get(0), partitioner.key())) {
      parallelCost += estimateOperatorCost(ancestors.get(0), partitionedSubplan, finder);
      partitionedSubplan = ancestors.remove(0);
    }
    Rel parent = ancestors.isEmpty() ? null : ancestors.get(0);
    PartialAggregate split =
        parent instanceof Aggregate aggregate ? PartialAggregate.of(aggregate) : null;
    Rel fullPlan = tree;
    if (ancestors.stream().anyMatch(rel -> rel.getChildren().size() > 1)
        || (parent instanceof Sort sort && mayStopEarly(sort))) {
      return null;
    } else if (parent instanceof Aggregate aggregate && split != null) {
      parallelCost += estimateOperatorCost(aggregate, partitionedSubplan, finder);
      partitionedSubplan =
          new Aggregate(partitionedSubplan, aggregate.getGroupColumns(), split.partialCalls());
      fullPlan =
          PlanCopier.replaceSubtree(
              tree,
              aggregate,
              split.buildFinalAggregate(partitionedSubplan, aggregate.getGroupColumns()));
    } else if (parent instanceof Sort sort && sort.hasLimitOrOffset() && sort.getOffset() == null) {
      parallelCost += estimateOperatorCost(sort, partitionedSubplan, finder);
      partitionedSubplan = sort.withInputs(List.of(partitionedSubplan));
      fullPlan =
          PlanCopier.replaceSubtree(tree, sort, sort.withInputs(List.of(partitionedSubplan)));
    }
    if (ancestors.isEmpty()) {
      // The site spends about half of the cost of a read on encoding the rows.
      CardinalityEstimate result = finder.estimator().getEstimate(tree);
      parallelCost +=
          CostModel.estimateValueReadCost(finder.site(), result.rowCount(), outputs.size()) / 2;
    }
    return new PartitionedScanPlan(
        partitioner, finder.joinColumns(), partitionedSubplan, fullPlan, outputs, parallelCost);
  }

  /** Lists the ancestors of {@code operator} in {@code tree}, from its parent to the root. */
  private static List<Rel> listAncestors(Rel tree, Rel operator) {
    List<Rel> ancestors = new ArrayList<>();
    for (Rel rel = tree; !rel.equals(operator); ) {
      ancestors.add(0, rel);
      rel = rel.getChild(rel.getChild(0).anyMatch(operator::equals) ? 0 : 1);
    }
    return ancestors;
  }

  /** Returns whether the result of {@code rel} is the union of its results on each partition. */
  private static boolean isPartitionLocal(Rel rel, List<Column> key) {
    return rel instanceof Aggregate aggregate
        ? !key.isEmpty() && aggregate.getGroupColumns().containsAll(key)
        : rel instanceof Filter
            || rel instanceof KeyFilter
            || rel instanceof Project
            || rel instanceof Join;
  }

  /**
   * Returns whether the site can stop at the limit of {@code sort}, because it has no sort key or
   * an index provides the order.
   */
  private static boolean mayStopEarly(Sort sort) {
    List<Column> key = SortKey.getColumns(sort.getSortKeys());
    return sort.hasLimitOrOffset()
        && (key.isEmpty()
            || KeyPushdownTarget.of(sort.getChild(), key.subList(0, 1)).findIndex() != null);
  }

  private static double estimateOperatorCost(
      Rel rel, Rel input, ScanPartitioner.CandidateFinder finder) {
    double inputRowCount = finder.estimator().getEstimate(input).rowCount();
    CardinalityEstimate outputEstimate = finder.estimator().getEstimate(rel);
    if (rel instanceof Join join) {
      int otherSide = join.getLeft().equals(input) ? 1 : 0;
      return CostModel.estimateKeyedAccessCost(
          finder.site(),
          join.getChild(otherSide),
          KeyPushdownTarget.hasIndexOnJoinKey(join, otherSide),
          inputRowCount,
          outputEstimate.rowCount());
    }
    return CostModel.estimateOperatorCost(finder.site(), rel, inputRowCount, outputEstimate);
  }

  /**
   * Estimates the cost of copying temporary tables and transferring the partition results to
   * staging.
   */
  private double estimateOverhead(ScanPartitioner.CandidateFinder finder, SiteProfile staging) {
    SiteProfile site = finder.site();
    double cost =
        hasFinalStage()
            ? FINAL_STAGE_MICROS
                + estimateTransferCost(partitionedSubplan, columns, finder, staging)
            : 0;
    for (Rel table : findTempTableScans(partitionedSubplan)) {
      double copyCount =
          (finder.partitionCount() - 1.0)
              / (table.equals(partitioner.rel()) ? finder.partitionCount() : 1);
      cost += copyCount * estimateTransferCost(table, table.getColumns(), finder, site);
    }
    return cost;
  }

  private static double estimateTransferCost(
      Rel rel,
      List<Column> columns,
      ScanPartitioner.CandidateFinder finder,
      SiteProfile targetSite) {
    CardinalityEstimate estimate = finder.estimator().getEstimate(rel);
    return CostModel.estimateTransferCost(
        finder.site(),
        targetSite,
        estimate.rowCount(),
        columns.size(),
        estimate.estimateRowWidth(columns));
  }

  private static List<Rel> findTempTableScans(Rel tree) {
    List<Rel> tables = new ArrayList<>();
    tree.forEachNode(rel -> {
      if (rel instanceof Scan scan && scan.getTableProfile().isWorkTable()) {
        tables.add(rel);
      }
    });
    return tables;
  }

  /**
   * Returns whether every partition computes the other inputs identically, and both sites support
   * their operators.
   */
  private boolean preservesSemantics(SiteProfile site, SiteProfile staging) {
    Rel repeatedSubplan =
        partitionedSubplan instanceof Sort ? partitionedSubplan.getChild() : partitionedSubplan;
    Rel partitionResults =
        Scan.of(TableProfile.ofWorkTable("", "", "", Column.getTypes(columns)), "", columns);
    return !repeatedSubplan.anyMatch(CteScan.class::isInstance)
        && ExprProperties.isRepeatable(repeatedSubplan)
        && supportsOperators(
            site, partitionedSubplan instanceof Aggregate ? List.of(partitionedSubplan) : List.of())
        && supportsOperators(
            staging, listAncestors(buildFinalStage(partitionResults), partitionResults));
  }

  private static boolean supportsOperators(SiteProfile site, List<Rel> operators) {
    Dialect dialect = site.requireDialect();
    return operators.stream()
        .allMatch(rel -> SqlEmitter.findUnsupportedConstruct(dialect, rel) == null);
  }

  /**
   * Builds the plan of one partition.
   *
   * @param localizeTempTable maps a temporary table, or a partition of one, to a relation that the
   *     partition's connection can read
   */
  public Rel buildPartitionPlan(int partitionIndex, UnaryOperator<Rel> localizeTempTable) {
    Rel partitionScan = partitioner.partition().apply(partitionIndex);
    List<Rel> tables = findTempTableScans(partitionedSubplan);
    Rel tree =
        PlanCopier.replaceSubtree(
            partitionedSubplan,
            partitioner.rel(),
            tables.remove(partitioner.rel())
                ? localizeTempTable.apply(partitionScan)
                : partitionScan);
    for (Rel table : tables) {
      tree = PlanCopier.replaceSubtree(tree, table, localizeTempTable.apply(table));
    }
    return PruneColumns.pruneColumns(tree, new HashSet<>(columns));
  }

  /** Returns the columns of the temporary table {@code table} that the statement joins on. */
  public List<Column> getJoinColumns(Rel table) {
    return table.getColumns().stream().filter(joinColumns::contains).toList();
  }

  /** Returns the columns to fetch from each partition. */
  public List<Column> getOutputColumns() {
    return columns;
  }

  /** Returns whether any operator follows the union of the partition results. */
  public boolean hasFinalStage() {
    return !fullPlan.equals(partitionedSubplan);
  }

  /** Builds the plan that computes the statement's result from {@code partitionResults}. */
  public Rel buildFinalStage(Rel partitionResults) {
    return PlanCopier.replaceSubtree(fullPlan, partitionedSubplan, partitionResults);
  }
}
