package dev.setwise.planner.compare;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.sql.SiteSql;
import dev.setwise.core.sql.SqlEmitter;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.compare.RangeChecksums.ComparisonInput;
import dev.setwise.planner.dml.ExecutionContext;
import dev.setwise.rules.plan.PhysicalPlan;
import dev.setwise.spi.SiteProfile;
import dev.setwise.spi.SiteSession;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The query for the range checksums of one side. It runs at the database that computes the side's
 * rows, if that can. The optimizer would often move the rows to staging, which aggregates faster.
 */
final class SummaryQuery {
  private final ExecutionContext executionContext;
  private final ComparisonInput side;
  private final PhysicalPlan rowPlan;
  private final boolean runsAtDatabase;

  SummaryQuery(ExecutionContext executionContext, ComparisonInput side) {
    this.executionContext = executionContext;
    this.side = side;
    Set<Column> columns = new LinkedHashSet<>(Exprs.getReferencedColumns(side.values()));
    columns.addAll(Exprs.getReferencedColumns(side.key()));
    rowPlan = executionContext.planQuery(side.rows(), List.copyOf(columns), null);
    runsAtDatabase =
        rowPlan.getSites().equals(Set.of(rowPlan.site()))
            && isDatabase(rowPlan.site())
            && isSupportedAtSite(buildSummaries(rowPlan.rel(), RangePartitioning.DEFAULT));
  }

  /** Returns whether the site that computes the side's rows can execute {@code query}. */
  boolean isSupportedAtSite(Rel query) {
    return SqlEmitter.findUnsupportedConstruct(executionContext.getDialect(rowPlan.site()), query)
        == null;
  }

  ComparisonInput getSide() {
    return side;
  }

  /** Returns the plan of the side's rows if a database computes the checksums, or else null. */
  @Nullable Rel getDatabaseRows() {
    return runsAtDatabase ? rowPlan.rel() : null;
  }

  /** Returns the query for the rows whose keys are outside {@code segments}. */
  SummaryQuery excludeSegments(EqualSegments segments) {
    if (segments.equals(EqualSegments.NONE)) {
      return this;
    }
    Rel rows = new Filter(side.rows(), List.of(segments.buildIsOutside(side.key())));
    return new SummaryQuery(executionContext, new ComparisonInput(rows, side.key(), side.values()));
  }

  /** Returns the minimum and the maximum key, which are NULL if there are no rows. */
  List<@Nullable Object> readKeyBounds() {
    Map<Column, AggregateCall> calls = new LinkedHashMap<>();
    for (String function : List.of("min", "max")) {
      DataType type = side.key().type();
      calls.put(new Column(function, type), AggregateCall.of(function, type, side.key()));
    }
    Rel bounds = new Aggregate(side.rows(), List.of(), calls);
    return executionContext.streamRows(bounds, bounds.getColumns()).toList().getFirst();
  }

  private boolean isDatabase(String site) {
    return !site.equals(SiteProfile.STAGING) && !executionContext.getSiteProfile(site).isFileSite();
  }

  private Rel buildSummaries(Rel rows, RangePartitioning partitioning) {
    return RangeChecksums.buildSummaries(
        new ComparisonInput(rows, side.key(), side.values()), partitioning);
  }

  double getEstimatedRowCount() {
    return rowPlan.rows();
  }

  /** Returns the database that computes the checksums, or else staging. */
  String getSite() {
    return runsAtDatabase ? rowPlan.site() : SiteProfile.STAGING;
  }

  /** Returns whether computing the checksums transfers rows from a database. */
  boolean movesRows() {
    return !runsAtDatabase && rowPlan.getSites().stream().anyMatch(this::isDatabase);
  }

  /** Returns the reader of the summaries. That of a database can be called on any thread. */
  Supplier<List<List<@Nullable Object>>> prepareReader(RangePartitioning partitioning) {
    if (!runsAtDatabase) {
      Rel summaries = buildSummaries(side.rows(), partitioning);
      return () -> executionContext.streamRows(summaries, summaries.getColumns()).toList();
    }
    Rel summaries = buildSummaries(prepareRows(), partitioning);
    return prepareDatabaseReader(Stream.of(writeQuery(summaries, partitioning.rangeCount())));
  }

  /** Writes {@code query} for the side's database. {@code rowCount} is its expected row count. */
  SiteSql writeQuery(Rel query, int rowCount) {
    return executionContext
        .createEmitter(getSite())
        .writeQuery(query, query.getColumns())
        .withExpectedRows(rowCount);
  }

  /** Returns the reader of all rows of {@code queries}, which execute at the side's database. */
  Supplier<List<List<@Nullable Object>>> prepareDatabaseReader(Stream<SiteSql> queries) {
    SiteSession session = executionContext.getSession(getSite());
    return () -> queries.flatMap(sql -> session.streamQuery(sql).toList().stream()).toList();
  }

  /** Executes the transfers of the side's plan, and returns the tree that its database executes. */
  Rel prepareRows() {
    return executionContext.executeTransfers(rowPlan);
  }

  /**
   * Returns the rows of this query and of {@code other}, which overlap unless they share a site.
   */
  List<List<List<@Nullable Object>>> readConcurrently(
      SummaryQuery other,
      Function<SummaryQuery, Supplier<List<List<@Nullable Object>>>> readerFactory) {
    if (!runsAtDatabase && other.runsAtDatabase) {
      return other.readConcurrently(this, readerFactory).reversed();
    }
    var reader = readerFactory.apply(this);
    var otherReader = readerFactory.apply(other);
    if (!runsAtDatabase || other.movesRows() || other.getSite().equals(getSite())) {
      return List.of(reader.get(), otherReader.get());
    }
    var rows = CompletableFuture.supplyAsync(reader, Thread.ofVirtual()::start);
    try {
      List<List<@Nullable Object>> otherRows = otherReader.get();
      return List.of(rows.join(), otherRows);
    } catch (CompletionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    } finally {
      if (!rows.isDone()) {
        // The session must be idle before the transaction rolls back.
        executionContext.getSession(getSite()).cancelExecution();
        rows.exceptionally(_ -> List.of()).join();
      }
    }
  }
}
