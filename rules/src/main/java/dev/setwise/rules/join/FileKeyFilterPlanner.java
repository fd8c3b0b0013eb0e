package dev.setwise.rules.join;

import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.analysis.RowFilter;
import dev.setwise.rules.cost.CardinalityEstimate;
import dev.setwise.rules.physical.KeyPushdownTarget;
import dev.setwise.spi.SiteProfile;
import dev.setwise.spi.algebra.Strategy;
import java.util.Comparator;
import java.util.List;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Plans a join that reads a large text file once, and decodes only the rows that have a key of the
 * driving side.
 *
 * <pre>
 * Before            After
 * Join              KeyedJoin at staging
 *   wishes            Transfer (wishes)
 *   books.csv         books.csv, filtered by a set of keys
 * </pre>
 */
final class FileKeyFilterPlanner {
  /** A smaller file is read in full, concurrently with the other input. */
  private static final double MIN_FILE_ROWS = 50_000;

  /** The cost in microseconds of testing one row's key. */
  private static final double KEY_TEST_COST = 0.05;

  /** The cost in microseconds of one more statement at staging, and of reading in sequence. */
  private static final double FIXED_COST = 5000;

  private FileKeyFilterPlanner() {}

  static void enumerateAlternative(
      JoinStrategyRule rule,
      JoinContext joinContext,
      int drivingSide,
      @Nullable Strategy strategy,
      Consumer<JoinAlternative> alternatives) {
    int fileSide = 1 - drivingSide;
    MemoGroup fileGroup = joinContext.getInput(fileSide);
    if (fileGroup.getRowCount() < MIN_FILE_ROWS || !joinContext.canDrive(drivingSide)) {
      return;
    }
    List<Integer> keyIndexes = selectKeyIndexes(joinContext, drivingSide);
    CandidateSites sites = joinContext.sites;
    for (PlanAlternative filePlan : fileGroup.bestBySite.values()) {
      if (keyIndexes.isEmpty()
          || !isTextFileRead(filePlan.rel())
          || !sites.getProfile(filePlan.site()).isFileSite()) {
        continue;
      }
      JoinCostModel costModel = new JoinCostModel(joinContext);
      JoinCostModel.KeyedAccess access =
          costModel.estimateKeyedAccess(
              fileSide,
              filePlan,
              filePlan.rel(),
              keyIndexes,
              joinContext.getKeyColumns(fileSide, keyIndexes),
              KeyPushdownTarget.MAX_KEYS_PER_FILE_SCAN,
              true);
      if (access.keyCount() > KeyPushdownTarget.MAX_KEYS_PER_FILE_SCAN) {
        continue;
      }
      MemoGroup drivingGroup = joinContext.getInput(drivingSide);
      PlanAlternative driverPlan =
          KeyedJoinPlanner.selectDriverPlan(joinContext, drivingSide, keyIndexes);
      double transferCost =
          costModel.estimateLookupTransferCost(drivingSide, driverPlan, filePlan, access)
              + FIXED_COST
              + filePlan.cost()
              + (drivingGroup.getRowCount() + fileGroup.getRowCount()) * KEY_TEST_COST;
      double cost = transferCost + costModel.estimateLookupResultJoinCost(drivingSide, access);
      alternatives.accept(
          new JoinAlternative(
              rule,
              joinContext,
              strategy,
              JoinAlternative.TransferMethod.KEYS_BOUND,
              drivingSide,
              SiteProfile.STAGING,
              JoinStrategyRule.orderInputs(drivingSide, driverPlan, filePlan),
              new JoinCostModel.JoinCost(cost, fileSide, false, false),
              transferCost,
              access.rowCount()));
    }
  }

  /** Returns the index of the file's key column with the most distinct values, if it has one. */
  static List<Integer> selectKeyIndexes(JoinContext joinContext, int drivingSide) {
    List<Expr> key = joinContext.getJoinKey(1 - drivingSide);
    CardinalityEstimate file = joinContext.getInput(1 - drivingSide).estimate;
    return joinContext.findSearchableKeyIndexes(1 - drivingSide, true).stream()
        .filter(i -> RowFilter.supportsKey(key.get(i).type()))
        .filter(i -> RowFilter.supportsKey(JoinContext.unwrapWideningCast(key.get(i)).type()))
        .max(Comparator.comparingDouble(i -> file.getStatistics(key.get(i)).domainSize()))
        .stream()
        .toList();
  }

  private static boolean isTextFileRead(Rel rel) {
    return rel instanceof Project project
        ? project.isColumnSelection() && isTextFileRead(rel.getChild())
        : RowFilter.acceptsFilter(rel instanceof Filter ? rel.getChild() : rel);
  }
}
