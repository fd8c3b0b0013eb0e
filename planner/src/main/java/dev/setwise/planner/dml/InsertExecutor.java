package dev.setwise.planner.dml;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.Values;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.sql.Inexact;
import dev.setwise.core.sql.SqlEmitter;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.planner.parse.Command;
import dev.setwise.spi.SetwiseException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.function.ToLongBiFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Inserts rows into a table: with INSERT ... SELECT if its own site computes them, and otherwise
 * with a bulk load.
 */
public final class InsertExecutor {
  /** The number of rows above which a work table is faster than bound values. */
  private static final int MAX_BOUND_ROWS = 16;

  private final ExecutionContext executionContext;
  final TargetTable target;
  final List<ColumnProfile> columns;
  final List<AssignmentCast> assignmentCasts;

  /** Completes and executes each INSERT statement; null if a bulk load may replace it. */
  private @Nullable ToLongBiFunction<SqlEmitter, String> statementRunner;

  /** Creates an executor with one assignment cast for each column. */
  public InsertExecutor(
      ExecutionContext executionContext,
      TargetTable target,
      List<ColumnProfile> columns,
      List<AssignmentCast> assignmentCasts) {
    this.executionContext = executionContext;
    this.target = target;
    this.columns = columns;
    this.assignmentCasts = assignmentCasts;
  }

  /** Creates an executor for all columns of a table that has the types of {@code inputs}. */
  public static InsertExecutor createWithoutCasts(
      ExecutionContext executionContext, TargetTable target, List<Column> inputs) {
    return createWithoutCasts(executionContext, target, target.table().columns(), inputs);
  }

  static InsertExecutor createWithoutCasts(
      ExecutionContext executionContext,
      TargetTable target,
      List<ColumnProfile> columns,
      List<Column> inputs) {
    List<AssignmentCast> assignmentCasts =
        inputs.stream()
            .map(input -> new AssignmentCast(input.getName(), input, input, List.of(), false))
            .toList();
    return new InsertExecutor(executionContext, target, columns, assignmentCasts);
  }

  static InsertExecutor of(ExecutionContext executionContext, BoundInsert.IntoTable insert) {
    return new InsertExecutor(
        executionContext, insert.table(), insert.columns(), insert.assignmentCasts());
  }

  /** Returns a copy that passes each INSERT to {@code runner}, which returns its row count. */
  InsertExecutor withStatementRunner(@Nullable ToLongBiFunction<SqlEmitter, String> runner) {
    InsertExecutor copy = new InsertExecutor(executionContext, target, columns, assignmentCasts);
    copy.statementRunner = runner;
    return copy;
  }

  public static InsertExecutor of(
      ExecutionContext executionContext,
      TargetTable target,
      List<ColumnProfile> columns,
      List<Column> inputs,
      boolean parsesText) {
    return new InsertExecutor(
        executionContext,
        target,
        columns,
        target.createAssignmentCasts(inputs, columns, parsesText, executionContext.getZone()));
  }

  /**
   * Inserts one row with {@code values} for each row of {@code rows}, and returns the row count.
   */
  public static long insertValues(
      ExecutionContext executionContext,
      TargetTable target,
      Rel rows,
      Map<ColumnProfile, Expr> values) {
    Map<Column, Expr> projections = new LinkedHashMap<>();
    values.forEach((column, value) ->
        projections.put(new Column(target.getColumnName(column), value.type()), value));
    return of(
            executionContext,
            target,
            List.copyOf(values.keySet()),
            List.copyOf(projections.keySet()),
            true)
        .insertRows(new Project(rows, projections));
  }

  private List<Column> getInputColumns() {
    return assignmentCasts.stream().map(AssignmentCast::input).toList();
  }

  /** Inserts {@code rows}, and returns the row count. */
  public long insertRows(Rel rows) {
    if (!columns.isEmpty()) {
      try {
        return needsParentsFirst(rows)
            ? insertRows(streamParentsFirst(rows, getInputColumns()))
            : insertRows(executionContext.locateRows(rows, getInputColumns(), target.getSite()));
      } catch (SetwiseException e) {
        Map<ColumnProfile, Expr> values = new LinkedHashMap<>();
        columns.forEach(column -> values.put(column, assignmentCasts.get(values.size()).value()));
        throw new SnapshotIsolation(executionContext, target).classifyInsertError(e, rows, values);
      }
    }
    return insertDefaults(executionContext.countRows(rows));
  }

  /** Inserts {@code rowCount} rows of default values, and returns the update count. */
  long insertDefaults(long rowCount) {
    long insertedCount = 0;
    for (long row = 0; row < rowCount; row++) {
      insertedCount +=
          executeStatement(
              executionContext.createEmitter(target.getSite()),
              target.getWriteDialect().writeInsertDefaults(target.table()));
    }
    return insertedCount;
  }

  private long executeStatement(SqlEmitter emitter, String sql) {
    return statementRunner != null
        ? statementRunner.applyAsLong(emitter, sql)
        : executionContext.executeUpdate(target.getSite(), emitter, sql);
  }

  /** Returns the values to store, followed by {@code otherColumns}, in a valid insertion order. */
  RowStream streamConvertedRows(Rel rows, List<Column> otherColumns) {
    List<Column> outputs =
        Stream.concat(getInputColumns().stream(), otherColumns.stream()).toList();
    RowConverter converter = new RowConverter(assignmentCasts);
    int[] otherIndexes = IntStream.range(columns.size(), outputs.size()).toArray();
    return RowStreams.mapBatches(
        needsParentsFirst(rows)
            ? streamParentsFirst(rows, outputs)
            : executionContext.streamRows(rows, outputs),
        batch ->
            RowStreams.appendColumns(
                RowBatch.of(converter.convertBatch(batch, null), batch.getRowCount()),
                batch.selectColumns(otherIndexes)));
  }

  private boolean needsParentsFirst(Rel rows) {
    return DependencyOrder.isNeeded(executionContext, target, Set.of(Command.MergeAction.INSERT))
        && rows.anyMatch(rel ->
            rel.getChildren().isEmpty()
                && !(rel instanceof Values constants && constants.getTuples().size() <= 1));
  }

  private RowStream streamParentsFirst(Rel rows, List<Column> outputs) {
    Function<ColumnProfile, Expr> getNull = column -> Literal.ofNull(column.type());
    List<DependencyOrder.SelfReferenceKeys> keys =
        DependencyOrder.SelfReferenceKeys.of(
            target,
            getNull,
            column ->
                columns.contains(column)
                    ? assignmentCasts.get(columns.indexOf(column)).value()
                    : getNull.apply(column));
    Rel sorted = new DependencyOrder(executionContext, target).sortRows(rows, outputs, keys);
    return executionContext.streamRows(sorted, outputs);
  }

  public long insertRows(ExecutionContext.LocatedRows locatedRows) {
    Rel localTree = locatedRows.localTree();
    if (localTree != null) {
      try {
        return executeInsertSelect(localTree);
      } catch (Inexact unsupportedCast) {
        // The site cannot convert the values exactly, so they are converted in Java.
      }
    }
    return insertRows(locatedRows.rows().get());
  }

  /**
   * Inserts the rows of a tree at the site, or throws {@link Inexact}. That is one statement,
   * unless it would lock the tables that it reads: then it is a query and a bulk load.
   */
  public long executeInsertSelect(Rel rows) {
    if (new SnapshotIsolation(executionContext, target).wouldLockSource(rows)) {
      return insertRows(
          executionContext.bufferQuery(
              rows, getInputColumns(), target.getSite(), RowBatch.MAX_ROWS));
    }
    Map<Column, Expr> values = new LinkedHashMap<>();
    assignmentCasts.forEach(assignmentCast ->
        values.put(
            new Column(assignmentCast.name(), assignmentCast.getType()), assignmentCast.value()));
    SqlEmitter emitter = executionContext.createEmitter(target.getSite());
    String query = emitter.writeSubquery(new Project(rows, values), List.copyOf(values.keySet()));
    if (columns.stream()
        .anyMatch(column -> target.writeMetadata().getColumnMetadata(column).guard() != null)) {
      StringJoiner guardedQuery = new StringJoiner(", ", "SELECT ", " FROM (" + query + ") g");
      for (int i = 0; i < columns.size(); i++) {
        guardedQuery.add(
            target.writeMetadata().getColumnMetadata(columns.get(i)).applyGuard("g.c" + i));
      }
      query = guardedQuery.toString();
    }
    return executeStatement(
        emitter,
        target
            .getWriteDialect()
            .writeInsert(target.table(), columns, target.getIdentityOverride() + query));
  }

  /** Inserts the rows of a stream, and closes it. */
  public long insertRows(RowStream rows) {

    try (RowStream converted = new RowConverter(assignmentCasts).convertRows(rows)) {
      InsertBuffer buffer = executionContext.getTransaction().getInsertBuffer();
      if (buffer != null) {
        return buffer.addRows(
            target,
            columns,
            assignmentCasts.stream().map(AssignmentCast::getType).toList(),
            converted);
      } else if (target.writeMetadata().supportsBulkLoad() && statementRunner == null) {
        return executionContext
            .getSession(target.getSite())
            .loadRows(target.table(), columns, converted);
      }
      List<Column> bufferColumns =
          assignmentCasts.stream()
              .map(assignmentCast -> new Column(assignmentCast.name(), assignmentCast.getType()))
              .toList();
      BufferedRelation buffered =
          new BufferedRelation(executionContext, bufferColumns).addRows(converted);
      return buffered.getRowCount() == 0
          ? 0
          : createWithoutCasts(executionContext, target, columns, bufferColumns)
              .withStatementRunner(statementRunner)
              .executeInsertSelect(sendRows(buffered));
    }
  }

  /** Returns {@code rows} as a leaf at the target's site: bound values, or a work table. */
  private Rel sendRows(BufferedRelation rows) {
    int maxBoundRows =
        executionContext.hasTempTables(target.getSite())
            ? MAX_BOUND_ROWS
            : target.dialect().getMaxBoundRows();
    if (rows.isInMemory() && rows.getRowCount() <= maxBoundRows) {
      return rows.toRel();
    }
    TargetTable table = executionContext.createWorkTable(target.getSite(), rows.getColumns());
    executionContext
        .getSession(target.getSite())
        .loadRows(table.table(), table.table().columns(), rows.readRows(rows.getColumns()));
    return Scan.of(table.table(), table.label(), rows.getColumns());
  }
}
