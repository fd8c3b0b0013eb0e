package dev.setwise.planner.execute;

import dev.setwise.core.algebra.BufferedValues;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.CteScan;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.type.RowStream;
import dev.setwise.planner.explain.PlanExplainer;
import dev.setwise.rules.cost.CostModel;
import dev.setwise.rules.physical.KeyedJoin;
import dev.setwise.rules.physical.Transfer;
import dev.setwise.rules.plan.PhysicalPlan;
import dev.setwise.rules.plan.ReoptimizationPolicy;
import dev.setwise.spi.SiteProfile;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;

/**
 * Executes the plan's ready transfers and lookups, concurrently where they use different servers.
 */
final class StageExecutor {
  /** The maximum number of bytes that a transfer buffers in memory. */
  private static final long MAX_BUFFERED_BYTES = 8 << 20;

  /** Steps with a lower estimated time do not justify a separate thread. */
  private static final double MIN_PARALLEL_MILLIS = 1;

  /** A plan with a lower estimated time is not searched for repeated reads. */
  private static final double MIN_REUSE_MILLIS = 10;

  private final QueryExecutor queryExecutor;
  private final PhysicalPlan plan;
  private final ReoptimizationPolicy policy;
  private final Map<Rel, Long> actualRowCounts = new ConcurrentHashMap<>();

  StageExecutor(QueryExecutor queryExecutor, PhysicalPlan plan, ReoptimizationPolicy policy) {
    this.queryExecutor = queryExecutor;
    this.plan = plan;
    this.policy = policy;
  }

  /** Executes {@code steps}, and returns the plan with each step replaced by its result. */
  PhysicalPlan executeStage(List<Rel> steps) {
    policy.startStage(plan.rel());
    Map<Rel, Rel> results = new ConcurrentHashMap<>();
    if (steps.stream().filter(StageExecutor::isSlow).count() < 2) {
      List<Rel> fastestFirst = new ArrayList<>(steps);
      fastestFirst.sort(Comparator.comparing(StageExecutor::isSlow));
      for (Rel step : fastestFirst) {
        results.put(step, policy.needsReplanning() ? step : executeStep(step));
      }
    } else {
      executeInParallel(steps, results);
    }
    boolean needsFeedback =
        policy.needsFeedback(plan.millis()) || queryExecutor.getExplainer() != null;
    return plan.withRemainder(
        needsFeedback ? actualRowCounts : Map.of(), replaceCompletedSteps(plan.rel(), results));
  }

  private static boolean isSlow(Rel step) {
    return !(step instanceof Transfer transferStep)
        || (transferStep.getRoute().millis() > MIN_PARALLEL_MILLIS
            && !StageScheduler.hasBufferedInput(step));
  }

  private void executeInParallel(List<Rel> steps, Map<Rel, Rel> results) {
    AtomicReference<Future<?>> firstFailedTask = new AtomicReference<>();
    List<CompletableFuture<?>> tasks = new ArrayList<>();
    for (Rel step : steps) {
      CompletableFuture<Rel> task =
          CompletableFuture.supplyAsync(
              () -> executeWithSessionLocks(getServers(step), step),
              PrefetchingRowStream.TRANSFER_EXECUTOR);
      tasks.add(
          task.handle((result, failure) -> {
            if (failure == null) {
              results.put(step, result);
            } else if (firstFailedTask.compareAndSet(null, task)) {
              queryExecutor.cancelAfterFailure(
                  Objects.requireNonNullElse(failure.getCause(), failure));
            }
            return step;
          }));
    }
    tasks.forEach(CompletableFuture::join);
    Future<?> failedTask = firstFailedTask.get();
    if (failedTask != null) {
      PrefetchingRowStream.awaitResult(failedTask);
    }
  }

  /** Returns the database servers that {@code step} uses, in name order. */
  private List<String> getServers(Rel step) {
    Stream<String> sites =
        step instanceof Transfer transfer
            ? Stream.of(
                transfer.getSourceSite(),
                transfer.getRoute().bound() ? PhysicalPlan.MEMORY : transfer.getTargetSite())
            : Stream.of(((KeyedJoin) step).getLookup().site());
    return sites
        .filter(site -> !site.equals(PhysicalPlan.MEMORY) && !site.equals(SiteProfile.STAGING))
        .sorted()
        .toList();
  }

  /**
   * Executes {@code step} while holding the session lock of each server, because a session serves
   * one step at a time.
   */
  private Rel executeWithSessionLocks(List<String> servers, Rel step) {
    if (servers.isEmpty()) {
      return policy.hasOverestimate() ? step : executeStep(step);
    }
    synchronized (queryExecutor.getConnections().getSession(servers.get(0))) {
      return executeWithSessionLocks(servers.subList(1, servers.size()), step);
    }
  }

  private static Rel replaceCompletedSteps(Rel rel, Map<Rel, Rel> results) {
    Rel result = results.get(rel);
    return result != null
        ? result
        : rel.mapChildren(input -> replaceCompletedSteps(input, results));
  }

  private Rel executeStep(Rel step) {
    long startNanos = System.nanoTime();
    if (step instanceof KeyedJoin join) {
      KeyedJoin.Lookup lookup = join.getLookup();
      Transfer.Route route =
          new Transfer.Route(
              lookup.site(),
              SiteProfile.STAGING,
              false,
              List.of(),
              lookup.estimatedRowCount(),
              0,
              null);
      try (CountingRowStream rows =
          new CountingRowStream(
              new KeyLookupExecutor(queryExecutor, join).fetchMatchingRows(), startNanos)) {
        return join.withLookupResult(
            receiveRows(step, rows, route, join.getLookupInput().getColumns()));
      }
    }
    Transfer transfer = (Transfer) step;
    Transfer.Route route = transfer.getRoute();
    Rel input = transfer.getChild();
    if (route.sourceSite().equals(route.targetSite())
        && !route.bound()
        && (input instanceof Scan || input instanceof CteScan)) {
      return input;
    }
    TableRead read = plan.millis() > MIN_REUSE_MILLIS ? TableRead.of(input) : null;
    Rel previousResult = read == null ? null : queryExecutor.getCompletedReads().get(read);
    if (previousResult != null
        && (previousResult instanceof BufferedValues
            || route.targetSite().equals(SiteProfile.STAGING))) {
      return reuseResult(transfer, previousResult);
    }
    Rel result = executeTransfer(transfer, startNanos);
    Rel leaf = StageScheduler.hasBufferedInput(result) ? result.getChild() : result;
    boolean isReusable =
        leaf instanceof BufferedValues
            || (leaf instanceof Scan scan
                && scan.getTableProfile().site().equals(SiteProfile.STAGING));
    if (read != null && isReusable) {
      queryExecutor.getCompletedReads().put(read, leaf);
    }
    return result;
  }

  /** Completes {@code transfer} with the buffered rows or the staging table of an equal read. */
  private Rel reuseResult(Transfer transfer, Rel previousResult) {
    Rel result;
    long rowCount;
    if (previousResult instanceof BufferedValues rows) {
      rowCount = rows.countRows();
      result =
          new Transfer(
              new BufferedValues(transfer.getColumns(), rows.getBatches()),
              transfer.getRoute().withSourceSite(PhysicalPlan.MEMORY));
    } else {
      TableProfile table = ((Scan) previousResult).getTableProfile();
      rowCount = (long) table.rows();
      result = Scan.of(table, table.name(), transfer.getColumns());
    }
    actualRowCounts.put(transfer, rowCount);
    policy.recordRowCount(transfer.getRoute(), rowCount, false);
    return result;
  }

  private Rel executeTransfer(Transfer transfer, long startNanos) {
    Transfer.Route route = transfer.getRoute();
    Rel input = transfer.getChild();
    try (CountingRowStream rows =
        new CountingRowStream(
            queryExecutor.fetchUnordered(
                input, route.sourceSite(), input.getColumns(), route.estimatedRowCount()),
            startNanos)) {
      if (StageScheduler.hasBufferedInput(transfer)) {
        return recordStep(
            transfer,
            queryExecutor.loadWorkTable(rows, route.targetSite(), input.getColumns(), route.keys()),
            rows);
      }
      if (policy.canAbandonRead(transfer)
          && !rows.bufferUpTo(CostModel.MAX_BUFFERED_ROWS, MAX_BUFFERED_BYTES)) {
        Rel rescaledTransfer =
            policy.abandonReadIfUnderestimated(transfer, rows.getStatistics().rows());
        if (rescaledTransfer != null) {
          queryExecutor.recordMovement(route.sourceSite(), route.targetSite(), rows);
          return rescaledTransfer;
        }
      }
      return receiveRows(transfer, rows, route, input.getColumns());
    }
  }

  /**
   * Buffers {@code rows} if they are few, so that their count is known before they are sent.
   * Otherwise loads them into a work table.
   */
  private Rel receiveRows(
      Rel step, CountingRowStream rows, Transfer.Route route, List<Column> columns) {
    boolean isBoundFromStaging = route.sourceSite().equals(SiteProfile.STAGING) && route.bound();
    // A large transfer to the plan's target has no alternative, so its load starts without
    // buffering.
    boolean isFinalTransfer =
        step.equals(plan.rel()) && route.estimatedRowCount() > CostModel.MAX_BUFFERED_ROWS;
    boolean fitsInBuffer =
        !isFinalTransfer
            && rows.bufferUpTo(
                CostModel.MAX_BUFFERED_ROWS,
                isBoundFromStaging ? Long.MAX_VALUE : MAX_BUFFERED_BYTES);
    boolean isRedirected =
        !fitsInBuffer && policy.shouldRedirectToStaging(route, rows.getStatistics().rows());
    Rel result;
    if (fitsInBuffer) {
      BufferedValues bufferedRows = new BufferedValues(columns, rows.getBufferedBatches());
      result =
          new Transfer(
              recordStep(step, bufferedRows, rows), route.withSourceSite(PhysicalPlan.MEMORY));
      queryExecutor.recordMovement(route.sourceSite(), route.targetSite(), rows);
    } else {
      String targetSite = isRedirected ? SiteProfile.STAGING : route.targetSite();
      AtomicBoolean preempted = new AtomicBoolean();
      try (RowStream prefetchedRows =
          new PrefetchingRowStream(makePreemptible(step, rows, preempted))) {
        result =
            recordStep(
                step,
                queryExecutor.loadWorkTable(prefetchedRows, targetSite, columns, route.keys()),
                rows);
      }
      queryExecutor.recordMovement(route.sourceSite(), targetSite, rows);
      if (preempted.get()) {
        actualRowCounts.remove(step);
        return step;
      }
    }
    policy.recordRowCount(route, rows.getStatistics().rows(), isRedirected);
    return result;
  }

  /** Returns a stream that ends early, and sets {@code preempted}, if the policy preempts it. */
  private RowStream makePreemptible(Rel step, CountingRowStream rows, AtomicBoolean preempted) {
    return LocalRowReader.mapBatches(
        rows,
        batch -> {
          queryExecutor.getConnections().checkNotCancelled();
          preempted.set(policy.shouldPreemptRead(step, rows.getStatistics().rows()));
          return preempted.get() ? null : batch;
        });
  }

  private Rel recordStep(Rel step, Rel leaf, CountingRowStream rows) {
    actualRowCounts.put(step, rows.getStatistics().rows());
    PlanExplainer explainer = queryExecutor.getExplainer();
    if (explainer != null) {
      explainer.recordTransfer(plan, step, leaf, rows.getStatistics());
    }
    return leaf;
  }
}
