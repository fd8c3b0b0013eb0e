package dev.setwise.rules.join;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.analysis.JoinKeys;
import dev.setwise.core.metadata.IndexProfile;
import dev.setwise.rules.cost.CardinalityEstimate;
import dev.setwise.rules.cost.CostModel;
import dev.setwise.rules.cost.KeyDomainEstimator;
import dev.setwise.rules.physical.KeyPushdownTarget;
import dev.setwise.spi.SiteProfile;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.IntPredicate;

/**
 * Estimates the cost of each alternative for one join, in microseconds. It predicts the join method
 * that a site will choose, and combines the unit formulas of {@link CostModel}.
 */
final class JoinCostModel {
  /**
   * The cost of a join at a site, including its inputs.
   *
   * @param lookupSide the input that is accessed by key, or -1
   * @param bySubquery whether keyed access needs an explicit subquery, because an aggregate lies
   *     between the join and that input's table
   */
  record JoinCost(double cost, int lookupSide, boolean indexed, boolean bySubquery) {}

  /** The cost and row count of reading one input for only the other input's keys. */
  record KeyedAccess(double cost, double rowCount, double keyCount, KeyPushdownTarget path) {}

  /**
   * The cost of an index lookup in a join's other tables, relative to scanning one of their rows.
   */
  private static final double INDEX_JOIN_PREMIUM = 8;

  /**
   * The cost factor of probing most of an index in join order rather than in the sorted order of an
   * IN list.
   */
  private static final double UNSORTED_LOOKUP_FACTOR = 1.7;

  /**
   * The relative cost increase of a query that reads a temporary table, which parallel workers
   * cannot access.
   */
  private static final double SERIAL_EXECUTION_PENALTY = 0.5;

  /** Keyed access by subquery is chosen only below this fraction of the best other cost. */
  private static final double MAX_SUBQUERY_COST_RATIO = 0.8;

  /** The cost of deduplicating one row's key. */
  private static final double KEY_DEDUPLICATION_COST = 0.1;

  /** The distinct count that a site assumes for a column without statistics. */
  private static final double DEFAULT_DISTINCT_COUNT = 200;

  private final JoinContext join;

  JoinCostModel(JoinContext join) {
    this.join = join;
  }

  /**
   * Estimates the cheapest join of {@code inputs} at {@code site}.
   *
   * @param transferredSide the input that is transferred from another site, or -1
   * @param isBound whether that input is bound as statement parameters
   */
  JoinCost estimateJoinCost(
      String site, List<PlanAlternative> inputs, int transferredSide, boolean isBound) {
    JoinCost bestCost = findCheapestJoinMethod(site, inputs, transferredSide, isBound);
    SiteProfile profile = join.sites.getProfile(site);
    if (CostModel.supportsHashJoin(profile)) {
      return bestCost;
    }
    IntFunction<StatementJoinSummary> statementTables =
        side ->
            side == transferredSide || (bestCost.bySubquery() && side != bestCost.lookupSide())
                ? StatementJoinSummary.ofTempTable(getRowCount(side))
                : StatementJoinSummary.of(inputs.get(side).rel());
    double localCost =
        bestCost.cost() - inputs.get(0).transferCost() - inputs.get(1).transferCost();
    double joinOrderPenalty =
        statementTables
            .apply(0)
            .estimateJoinOrderPenalty(profile, statementTables.apply(1), localCost);
    return new JoinCost(
        bestCost.cost() + joinOrderPenalty,
        bestCost.lookupSide(),
        bestCost.indexed(),
        bestCost.bySubquery());
  }

  /** Estimates a join that its site executes as a predicate with the keys of {@code keySide}. */
  JoinCost estimateScanFilterCost(
      int keySide, PlanAlternative keyPlan, PlanAlternative filteredPlan) {
    double filterCost =
        CostModel.estimateScanCost(
                join.sites.getProfile(filteredPlan.site()), getRowCount(1 - keySide))
            / 2;
    return new JoinCost(keyPlan.cost() + filteredPlan.cost() + filterCost, -1, false, false);
  }

  /** Returns the cheapest of reading both inputs in full and accessing either input by key. */
  private JoinCost findCheapestJoinMethod(
      String site, List<PlanAlternative> inputs, int transferredSide, boolean isBound) {
    SiteProfile profile = join.sites.getProfile(site);
    boolean supportsHashJoin = CostModel.supportsHashJoin(profile);
    boolean nestedLoopsOnly = NestedLoopConstraints.isNestedLoopOnly(profile);
    boolean isEquiJoin = new JoinKeyUsage(join, profile, inputs).usesKey(transferredSide);
    // The site assumes that bound rows have few distinct keys with many duplicates.
    boolean underestimatesKeys =
        isBound
            && isEquiJoin
            && supportsHashJoin
            && getRowCount(transferredSide) > DEFAULT_DISTINCT_COUNT
            && !isKeyList(transferredSide);
    double fullReadCost =
        underestimatesKeys
            ? estimateMisplannedJoinCost(profile, transferredSide)
            : CostModel.estimateJoinCost(
                profile, isEquiJoin, getRowCount(0), getRowCount(1), join.result.getRowCount());
    if (!supportsHashJoin && !join.joinKind.projectsRight() && transferredSide != 1) {
      // Without an index the site materializes the whole subquery, in every partition.
      fullReadCost += inputs.get(1).getLocalCost() + getRowCount(1) * profile.costs().hashRow();
    }
    IntPredicate readsTempTable =
        side ->
            side == transferredSide
                ? !isBound
                : StatementJoinSummary.hasTempTable(inputs.get(side).rel());
    boolean isSerial =
        join.sites.isDatabase(site)
            && supportsHashJoin
            && (readsTempTable.test(0) || readsTempTable.test(1));
    for (int side = 0; side < 2; side++) {
      if (isSerial && !readsTempTable.test(side)) {
        fullReadCost += inputs.get(side).getLocalCost() * SERIAL_EXECUTION_PENALTY;
      }
      if (side != transferredSide
          && StatementJoinSummary.probesMaterializedGroups(profile, inputs.get(side).rel())) {
        fullReadCost += CostModel.estimateIndexLookupCost(profile, getRowCount(1 - side), 0);
      }
    }
    JoinCost bestCost =
        new JoinCost(inputs.get(0).cost() + inputs.get(1).cost() + fullReadCost, -1, false, false);
    if (nestedLoopsOnly
        && transferredSide != 1
        && NestedLoopConstraints.bindsRows(inputs.get(1).rel())) {
      return bestCost;
    }
    for (int side = 0; side < 2 && join.sites.isDatabase(site); side++) {
      List<Integer> keyIndexes = join.findSearchableKeyIndexes(side, false);
      if (side == transferredSide
          || !join.canDrive(1 - side)
          || keyIndexes.isEmpty()
          || (side == 0
              && join.joinKind == Join.JoinKind.SEMI
              && !profile.requireDialect().drivesJoinFromExists())) {
        continue;
      }
      PlanAlternative driver = inputs.get(1 - side);
      PlanAlternative inputPlan = inputs.get(side);
      boolean usesHashJoin =
          supportsHashJoin
              && !underestimatesKeys
              && !(isSerial && !inputPlan.rel().anyMatch(Join.class::isInstance));
      KeyedAccess keyedAccess =
          estimateKeyedAccess(
              side,
              inputPlan,
              inputPlan.rel(),
              keyIndexes,
              join.getKeyColumns(side, keyIndexes),
              Double.MAX_VALUE,
              usesHashJoin);
      boolean bySubquery = keyedAccess.path().blockedByAggregate();
      boolean indexed = keyedAccess.path().findIndex() != null;
      // An aggregate inside EXISTS cannot be forced to drive the join.
      boolean drivesFromSubquery =
          join.joinKind == Join.JoinKind.SEMI && side == 0 && transferredSide < 0;
      if ((bySubquery ? transferredSide < 0 && !canReexecute(driver.rel()) : !indexed)
          || (drivesFromSubquery
              && StatementJoinSummary.probesMaterializedGroups(profile, driver.rel()))) {
        continue;
      }
      double cost = estimateNestedLoopCost(profile, 1 - side, driver, keyedAccess);
      boolean mustUseIndex =
          !bySubquery
              && (keyedAccess.path().alwaysUsesIndex() || !supportsHashJoin)
              && bestCost.lookupSide() < 0;
      if (mustUseIndex || cost < bestCost.cost() * (bySubquery ? MAX_SUBQUERY_COST_RATIO : 1)) {
        bestCost = new JoinCost(cost, side, indexed, bySubquery);
      }
    }
    return bestCost;
  }

  /**
   * Estimates a join with bound rows whose distinct count the site underestimates, so that it
   * builds the hash table on the other input.
   */
  private double estimateMisplannedJoinCost(SiteProfile site, int boundSide) {
    return (getRowCount(1 - boundSide) * 1.5
            + getRowCount(boundSide) / 2
            + join.result.getRowCount() / 2)
        * site.costs().hashRow();
  }

  /**
   * Estimates a join within one statement in which {@code driver} accesses the other input by key.
   */
  private double estimateNestedLoopCost(
      SiteProfile site, int drivingSide, PlanAlternative driver, KeyedAccess keyedAccess) {
    double driverRowCount = getRowCount(drivingSide);
    boolean bySubquery = keyedAccess.path().blockedByAggregate();
    // A subquery re-executes the driving input. Without one, duplicate keys repeat their lookup.
    double repetitionCost =
        bySubquery
            ? driver.getLocalCost() + driverRowCount * site.costs().hashRow()
            : CostModel.estimateIndexLookupCost(site, driverRowCount - keyedAccess.keyCount(), 0)
                / 2;
    return driver.cost()
        + repetitionCost
        + keyedAccess.cost() * (keyedAccess.path().alwaysUsesIndex() ? UNSORTED_LOOKUP_FACTOR : 1)
        + CostModel.estimateJoinCost(
            site,
            true,
            bySubquery ? driverRowCount : 0,
            keyedAccess.rowCount(),
            join.result.getRowCount());
  }

  /**
   * Estimates everything that precedes a keyed join at staging: fetching the driving rows, sending
   * their keys, the lookup, and fetching its result.
   *
   * @param usesBatches whether the keys are bound in batches, or else loaded into a temporary table
   */
  double estimateKeyLookupCost(
      int drivingSide,
      PlanAlternative driverPlan,
      PlanAlternative lookupPlan,
      List<Column> key,
      KeyedAccess keyedAccess,
      boolean usesBatches) {
    MemoGroup lookupGroup = join.getInput(1 - drivingSide);
    SiteProfile site = join.sites.getProfile(lookupPlan.site());
    double keyCount = keyedAccess.keyCount();
    double keyWidth = lookupGroup.estimate.estimateRowWidth(key);
    double sendCost =
        usesBatches
            ? CostModel.estimateBindCost(site, keyCount, key.size(), keyWidth)
                + Math.floor(
                        keyCount / keyedAccess.path().getMaxKeysPerBatch(site.requireDialect()))
                    * CostModel.estimateStatementCost(site)
            : CostModel.estimateLoadCost(site, keyCount, key.size(), keyWidth)
                + estimateTempTablePenalty(site, lookupPlan, keyedAccess);
    return estimateLookupTransferCost(drivingSide, driverPlan, lookupPlan, keyedAccess)
        + join.getInput(drivingSide).getRowCount() * KEY_DEDUPLICATION_COST
        + sendCost
        + keyedAccess.cost();
  }

  /** Estimates the cost of transferring the driving rows and the matching rows to staging. */
  double estimateLookupTransferCost(
      int drivingSide,
      PlanAlternative driverPlan,
      PlanAlternative lookupPlan,
      KeyedAccess keyedAccess) {
    MemoGroup lookupGroup = join.getInput(1 - drivingSide);
    return join.sites
            .addTransferCost(join.getInput(drivingSide), driverPlan, SiteProfile.STAGING, false)
            .cost()
        + CostModel.estimateTransferCost(
            join.sites.getProfile(lookupPlan.site()),
            join.sites.getProfile(SiteProfile.STAGING),
            keyedAccess.rowCount(),
            lookupGroup.liveColumns.size(),
            lookupGroup.rowWidth);
  }

  /** Estimates how much a temporary table of keys slows the lookup statement. */
  private static double estimateTempTablePenalty(
      SiteProfile site, PlanAlternative lookupPlan, KeyedAccess keyedAccess) {
    double localCost = keyedAccess.cost() - lookupPlan.transferCost();
    if (CostModel.supportsHashJoin(site)) {
      return localCost * SERIAL_EXECUTION_PENALTY;
    }
    StatementJoinSummary joinSummary = StatementJoinSummary.of(lookupPlan.rel());
    KeyPushdownTarget path = keyedAccess.path();
    double unindexedJoinRows =
        joinSummary.tableCount() > 1
                && path.findIndex() == null
                && path.target() instanceof Scan scan
            ? scan.getTableProfile().rows()
            : 0;
    return new StatementJoinSummary(1, keyedAccess.keyCount(), unindexedJoinRows)
        .estimateJoinOrderPenalty(site, joinSummary, localCost);
  }

  /** Estimates the join at staging of the driving rows with the result of {@code keyedAccess}. */
  double estimateLookupResultJoinCost(int drivingSide, KeyedAccess keyedAccess) {
    return CostModel.estimateJoinCost(
        join.sites.getProfile(SiteProfile.STAGING),
        true,
        getRowCount(drivingSide),
        keyedAccess.rowCount(),
        join.result.getRowCount());
  }

  /**
   * Estimates reading {@code side} for the other input's keys.
   *
   * @param keysPerPass the number of keys that one scan of an unindexed table tests
   * @param mayHash whether the site may use a hash join although it has an index on the key
   */
  KeyedAccess estimateKeyedAccess(
      int side,
      PlanAlternative inputPlan,
      Rel rel,
      List<Integer> keyIndexes,
      List<Column> key,
      double keysPerPass,
      boolean mayHash) {
    KeyPushdownTarget path = KeyPushdownTarget.of(rel, key);
    boolean usesHashJoin = mayHash && !path.alwaysUsesIndex();
    List<Integer> usedKeyIndexes = path.keyIndexes().stream().map(keyIndexes::get).toList();
    List<Expr> driverKey = usedKeyIndexes.stream().map(join.getJoinKey(1 - side)::get).toList();
    CardinalityEstimate driver = join.getInput(1 - side).estimate;
    double keyCount = driver.estimateDistinctCount(driverKey);
    JoinKeys sentKeys =
        new JoinKeys(
            driverKey, usedKeyIndexes.stream().map(join.getJoinKey(side)::get).toList(), List.of());
    double selectivity =
        Math.min(
            1,
            keyCount
                / KeyDomainEstimator.estimateKeyDomain(
                    sentKeys, driver, join.getInput(side).estimate));
    SiteProfile site = join.sites.getProfile(inputPlan.site());
    double passCount = Math.max(1, Math.ceil(keyCount / keysPerPass));
    double cost =
        inputPlan.getLocalCost() * passCount + getRowCount(side) * site.costs().hashRow() / 2;
    if (path.target() instanceof Scan scan) {
      double tableRowCount = scan.getTableProfile().rows();
      double fullScanCost = CostModel.estimateScanCost(site, tableRowCount);
      double accessCost = (fullScanCost + tableRowCount * site.costs().hashRow() / 2) * passCount;
      IndexProfile index = path.findIndex();
      if (index != null) {
        double lookupCost =
            CostModel.estimateIndexLookupCost(
                site,
                scan,
                index,
                keyCount,
                tableRowCount
                    * Math.max(selectivity, keyCount / estimatePrefixDomain(side, path, sentKeys)));
        accessCost = usesHashJoin ? Math.min(accessCost, lookupCost) : lookupCost;
      }
      double fullyScannedRows = join.sites.countFullyScannedRows(rel, scan);
      double fixedScanCost =
          CostModel.estimateScanCost(site, fullyScannedRows)
              + fullyScannedRows * site.costs().hashRow() / 2;
      double remainingCost = Math.max(0, inputPlan.getLocalCost() - fullScanCost - fixedScanCost);
      // Index lookups in the other tables of a join cost more per row than scanning them.
      double remainingFraction =
          rel.anyMatch(Join.class::isInstance)
              ? Math.min(1, selectivity * INDEX_JOIN_PREMIUM)
              : selectivity;
      // A site without hash joins evaluates an unindexed key only after it has joined the other
      // tables.
      remainingFraction =
          (index == null || fullyScannedRows > 0)
                  && rel.anyMatch(Join.class::isInstance)
                  && !CostModel.supportsHashJoin(site)
              ? 1
              : remainingFraction;
      double keyedCost = accessCost + fixedScanCost * passCount + remainingCost * remainingFraction;
      cost = index != null && !usesHashJoin ? keyedCost : Math.min(cost, keyedCost);
    }
    return new KeyedAccess(
        inputPlan.transferCost() + cost,
        Math.max(1, getRowCount(side) * selectivity),
        keyCount,
        path);
  }

  /**
   * Estimates the domain size of the key columns that lead the index of {@code path}. Each lookup
   * reads all rows with one such value, before the other key columns filter them.
   *
   * @return infinity if the index serves every key column
   */
  private double estimatePrefixDomain(int side, KeyPushdownTarget path, JoinKeys keys) {
    List<Expr> prefix = path.findIndexedKeyPositions().stream().map(keys.right()::get).toList();
    return prefix.size() < keys.right().size()
        ? join.getInput(side).estimate.estimateDomainSize(prefix)
        : Double.POSITIVE_INFINITY;
  }

  /**
   * Returns whether {@code side} consists only of a unique key, which a site can receive as an IN
   * list.
   */
  private boolean isKeyList(int side) {
    MemoGroup input = join.getInput(side);
    return join.conditions.size() == 1
        && input.liveColumns.equals(join.getJoinKey(side))
        && (join.joinKind == Join.JoinKind.INNER
            ? input.estimate.estimateDistinctCount(join.getJoinKey(side))
                > 0.9 * input.getRowCount()
            : join.joinKind == Join.JoinKind.SEMI && side == 1);
  }

  private static boolean canReexecute(Rel rel) {
    return ExprProperties.isRepeatable(rel) && !rel.anyMatch(ExprProperties::isFallibleOrVolatile);
  }

  private double getRowCount(int side) {
    return join.getInput(side).getRowCount();
  }
}
