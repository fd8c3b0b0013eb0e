package dev.setwise.planner.mapping;

import dev.setwise.core.algebra.SiteFunction;
import dev.setwise.core.error.CancellationToken;
import dev.setwise.planner.bind.TableReference;
import dev.setwise.planner.dml.ExecutionContext;
import dev.setwise.planner.dml.InsertBuffer;
import dev.setwise.planner.dml.TargetSetup;
import dev.setwise.planner.dml.TargetTable;
import dev.setwise.planner.load.LoadDescriber;
import dev.setwise.spi.SetwiseException;
import java.util.List;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Reduces the cost per iteration of a loop over small files. Another thread infers the types of the
 * next files. If the body is one insert that reads only files, several iterations share a bulk
 * load.
 */
final class SmallFilePipeline implements AutoCloseable {
  /** The number of iterations by which type inference runs ahead. */
  static final int LOOKAHEAD = 6;

  private static final int MAX_FILE_ROWS = 5_000;

  private final SessionState sessionState;
  private final boolean isSingleStatement;
  private final InsertBuffer buffer = new InsertBuffer();
  private final CancellationToken prefetchCancellation = new CancellationToken();
  private @Nullable ExecutorService prefetcher;
  private boolean hasLostRows;
  private List<? extends @Nullable Object> currentRow = List.of();
  private @Nullable List<? extends @Nullable Object> upcomingRow;
  private BiConsumer<SetwiseException, String> errorHandler = (_, _) -> {};

  SmallFilePipeline(SessionState sessionState, List<MappingStep> body) {
    this.sessionState = sessionState;
    isSingleStatement =
        body.size() == 1
            && !StatementExpander.requiresExpansion(body.getFirst())
            && body.getFirst().getCommand() != null;
  }

  /**
   * Begins the iteration for {@code row}.
   *
   * @param upcoming the row {@link #LOOKAHEAD} iterations later, or null
   * @param handler receives a data error of this iteration's deferred rows, with their file's name
   */
  void beginIteration(
      List<? extends @Nullable Object> row,
      @Nullable List<? extends @Nullable Object> upcoming,
      BiConsumer<SetwiseException, String> handler) {
    if (buffer.isFull()) {
      flushRows();
    }
    currentRow = row;
    upcomingRow = upcoming;
    errorHandler = handler;
  }

  /**
   * Returns the buffer for the rows of {@code statement}, or sends the earlier rows and returns
   * null.
   */
  @Nullable InsertBuffer beginStatement(
      BoundMappingStatement statement, ExecutionContext executionContext) {
    statement.tables().forEach(this::prefetchProfile);
    if (!isDeferrable(statement, executionContext)) {
      flushRows();
      return null;
    }
    BiConsumer<SetwiseException, String> handler = errorHandler;
    String fileName = statement.tables().getFirst().getQualifiedName();
    MappingStep step = statement.step();
    buffer.setErrorHandler(
        error -> handler.accept(error.withPosition(step.getPosition()), fileName));
    return buffer;
  }

  private boolean isDeferrable(BoundMappingStatement statement, ExecutionContext executionContext) {
    boolean isPlainInsert =
        switch (statement.bound()) {
          case BoundStatement.Insert(var inserts) -> inserts.size() == 1;
          case BoundStatement.Load(var load, var rejects) ->
              !LoadDescriber.needsStagingTable(load, rejects);
          default -> false;
        };
    return isSingleStatement
        && isPlainInsert
        && !statement.tables().isEmpty()
        && statement.tables().stream().allMatch(SmallFilePipeline::isSmallFile)
        && statement.origins().keySet().stream().noneMatch(SiteFunction.class::isInstance)
        && !executionContext.getTransaction().getListener().exportsFlows()
        && statement.setups().size() == 1
        && statement.setups().getFirst() instanceof TargetSetup.OpenTable(_, TargetTable target)
        && buffer.acceptsTarget(target, executionContext);
  }

  private static boolean isSmallFile(TableReference table) {
    return table.table().textFile() && table.table().rows() <= MAX_FILE_ROWS;
  }

  /** If a column of the current row names {@code table}, profiles the upcoming row's table. */
  private void prefetchProfile(TableReference table) {
    int index = upcomingRow == null || !isSmallFile(table) ? -1 : currentRow.indexOf(table.name());
    if (upcomingRow != null && index >= 0 && upcomingRow.get(index) instanceof String name) {
      if (prefetcher == null) {
        prefetcher =
            Executors.newSingleThreadExecutor(
                Thread.ofPlatform().daemon().name("setwise-file-prefetch").factory());
      }
      prefetcher.execute(() -> {
        try (var _ = prefetchCancellation.bindToThread()) {
          CancellationToken.throwIfCancelled();
          table.site().findTable(table.physicalSchema(), name);
        } catch (SetwiseException _) {
          // The error recurs in the file's own iteration.
        }
      });
    }
  }

  /** Returns whether sending deferred rows has failed, which must fail the transaction. */
  boolean hasLostRows() {
    return hasLostRows;
  }

  void flushRows() {
    if (!buffer.isEmpty()) {
      try (ExecutionContext executionContext = sessionState.createExecutionContext()) {
        hasLostRows = true;
        buffer.flushRows(executionContext);
        hasLostRows = false;
      }
    }
  }

  @Override
  public void close() {
    prefetchCancellation.requestCancellation();
    try (buffer;
        var _ = prefetcher) {
      // Closing the executor waits for its cancelled tasks.
    }
  }
}
