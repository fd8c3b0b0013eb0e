package dev.setwise.rules.plan;

import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.analysis.SiteCalls;
import dev.setwise.core.sql.Dialect;
import dev.setwise.rules.cost.CardinalityFeedback;
import dev.setwise.rules.cost.CostModel;
import dev.setwise.rules.physical.JoinDecisionNode;
import dev.setwise.rules.physical.KeyedJoin;
import dev.setwise.rules.physical.Transfer;
import dev.setwise.spi.SiteProfile;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Decides from actual row counts when an executing plan is replanned, and which reads are deferred,
 * abandoned or redirected to staging so that replanning still has a choice.
 *
 * <p>An instance serves one executor, one stage at a time. A stage's steps may call it
 * concurrently.
 */
public final class ReoptimizationPolicy {
  /**
   * A row count is a misestimate if it differs from the estimate by this factor and by this many
   * rows.
   */
  private static final double MISESTIMATE_FACTOR = 3;

  private static final double MISESTIMATE_MIN_ROWS = 300;

  /**
   * The factor by which the row count of a table is extrapolated when a partial read exceeds its
   * estimate.
   */
  private static final double EXTRAPOLATION_FACTOR = 10;

  /** A read whose estimated time exceeds this is deferred until it is known to be needed. */
  private static final double DEFERRAL_THRESHOLD_MILLIS = 100;

  /** A plan with a lower estimated time gets cardinality feedback only after a misestimate. */
  private static final double MIN_FEEDBACK_MILLIS = 1;

  private final Function<String, SiteProfile> profiles;
  private boolean hasStrategyChoice;
  private volatile boolean misestimated;
  private volatile boolean overestimated;

  /**
   * Whether a table has returned more rows than its statistics predict, so that its estimate is
   * extrapolated. It stays set in later stages.
   */
  private volatile boolean hasStaleStatistics;

  public ReoptimizationPolicy(Function<String, SiteProfile> profiles) {
    this.profiles = profiles;
  }

  /** Starts a stage of {@code remainder}, the unexecuted part of the plan. */
  public void startStage(Rel remainder) {
    hasStrategyChoice =
        remainder.anyMatch(rel ->
            KeyedJoin.sendsKeys(rel)
                || (rel instanceof JoinDecisionNode choice
                    && choice.getDecision().strategy() != null));
    misestimated = false;
    overestimated = false;
  }

  /** Returns whether a misestimate in this stage requires replanning the remainder. */
  public boolean needsReplanning() {
    return misestimated;
  }

  /** Returns whether an input has proved so small that other reads may be unnecessary. */
  public boolean hasOverestimate() {
    return overestimated;
  }

  /** Returns whether the statistics of a plan of {@code planMillis} are worth correcting. */
  public boolean needsFeedback(double planMillis) {
    return misestimated || planMillis >= MIN_FEEDBACK_MILLIS;
  }

  /**
   * Returns whether {@code route} dominates the cost of its join, so that it should wait for the
   * other input, which may prove small enough to send its keys instead.
   */
  public static boolean shouldDeferRead(Transfer.Route route, JoinDecisionNode.Decision decision) {
    return route.millis() > Math.max(DEFERRAL_THRESHOLD_MILLIS, decision.millis() / 2)
        && !decision.rejected().isEmpty();
  }

  /** Returns whether {@code transfer} may be abandoned if it overflows the buffer. */
  public boolean canAbandonRead(Transfer transfer) {
    return hasStrategyChoice
        && getMaxExpectedRows(transfer) < CostModel.MAX_BUFFERED_ROWS
        && readsOneTable(transfer.getChild(), transfer.getSourceSite());
  }

  /**
   * Abandons a read that overflowed the buffer at {@code rowCount} rows, if that is far above its
   * estimate. Returns the transfer with extrapolated statistics, or null if the read continues.
   */
  public @Nullable Rel abandonReadIfUnderestimated(Transfer transfer, long rowCount) {
    if (rowCount <= getMaxExpectedRows(transfer)) {
      return null;
    }
    misestimated = true;
    hasStaleStatistics = true;
    double scaleFactor =
        EXTRAPOLATION_FACTOR * (double) rowCount / transfer.getRoute().estimatedRowCount();
    return transfer.mapChildren(tree -> CardinalityFeedback.scaleTables(tree, scaleFactor));
  }

  /**
   * Returns whether rows that overflowed the buffer at {@code rowCount} are loaded at staging
   * instead of the target of {@code route}, because they are too many to bind or their count is
   * unknown.
   */
  public boolean shouldRedirectToStaging(Transfer.Route route, long rowCount) {
    boolean isExtrapolated = hasStaleStatistics && !route.sourceSite().equals(SiteProfile.STAGING);
    return route.bound()
        || (hasStrategyChoice
            && (isExtrapolated || route.estimatedRowCount() * MISESTIMATE_FACTOR < rowCount));
  }

  /**
   * Returns whether {@code step} stops after {@code rowCount} rows, because another input has
   * proved small and its keys may be sent instead.
   */
  public boolean shouldPreemptRead(Rel step, long rowCount) {
    return overestimated
        && step instanceof Transfer transfer
        && readsOneTable(transfer.getChild(), transfer.getSourceSite())
        && rowCount < transfer.getRoute().estimatedRowCount() / 2;
  }

  /**
   * Records the actual {@code rowCount} of a completed step.
   *
   * @param isRedirected whether its rows were {@linkplain #shouldRedirectToStaging redirected}
   */
  public void recordRowCount(Transfer.Route route, long rowCount, boolean isRedirected) {
    double minRowCount = Math.min((double) rowCount, route.estimatedRowCount());
    double maxRowCount = Math.max((double) rowCount, route.estimatedRowCount());
    boolean isMisestimate =
        hasStrategyChoice
            && maxRowCount > minRowCount * MISESTIMATE_FACTOR
            && maxRowCount - minRowCount > MISESTIMATE_MIN_ROWS;
    if (isMisestimate || isRedirected || (route.bound() && rowCount > getMaxBoundRows(route))) {
      misestimated = true;
    }
    if (isMisestimate && rowCount < route.estimatedRowCount()) {
      overestimated = true;
    }
  }

  private static double getMaxExpectedRows(Transfer transfer) {
    return Math.max(
        10 * MISESTIMATE_MIN_ROWS,
        3 * MISESTIMATE_FACTOR * transfer.getRoute().estimatedRowCount());
  }

  /** Returns the limit for {@code route}, which is a key list if it was planned with more rows. */
  private int getMaxBoundRows(Transfer.Route route) {
    Dialect dialect = profiles.apply(route.targetSite()).requireDialect();
    return route.estimatedRowCount() > dialect.getMaxBoundRows()
        ? dialect.getMaxKeysPerScan()
        : dialect.getMaxBoundRows();
  }

  /**
   * Returns whether {@code rel} only filters and projects one stored table, so that repeating the
   * query is cheap.
   */
  private boolean readsOneTable(Rel rel, String site) {
    return switch (rel) {
      case Scan scan -> !scan.getTableProfile().isWorkTable() && !profiles.apply(site).isFileSite();
      case Filter _, Project _ ->
          !SiteCalls.hasSideEffects(rel) && readsOneTable(rel.getChild(), site);
      default -> false;
    };
  }
}
