package dev.setwise.planner.dml;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.SortKey;
import dev.setwise.core.algebra.Window;
import dev.setwise.core.algebra.WindowCall;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.sql.SqlEmitter;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowStream;
import dev.setwise.planner.parse.Command;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.LongSupplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Executes INSERT ... ON CONFLICT: with the site's own clause if it has PostgreSQL's, and otherwise
 * as a joined UPDATE of the conflicting rows and an insert of the others.
 */
final class UpsertExecutor {
  private final ExecutionContext executionContext;
  private final BoundUpsert upsert;
  private final TargetTable target;
  private final List<ColumnProfile> columns;
  private final @Nullable ChangeCapture capture;
  private final Column rowIndex = new Column("row_index", DataType.BIGINT);
  private final List<Column> values;

  /** The columns that a batch adds to the proposed rows. */
  private final List<Column> entryColumns;

  UpsertExecutor(
      ExecutionContext executionContext, BoundUpsert upsert, @Nullable ChangeCapture capture) {
    this.executionContext = executionContext;
    this.upsert = upsert;
    this.target = upsert.findTarget();
    this.columns = upsert.insert().columns();
    this.capture = capture;
    this.values = columns.stream().map(upsert::getExcluded).toList();
    Set<Column> usedColumns =
        Exprs.getReferencedColumns(
            upsert.update() == null ? List.of() : upsert.update().getExpressions());
    usedColumns.addAll(capture == null ? List.of() : capture.sourceColumns);
    this.entryColumns =
        upsert.insert().writeInput().rows().getColumns().stream()
            .filter(usedColumns::contains)
            .toList();
  }

  /**
   * Executes the statement.
   *
   * @param isBatch whether each row is a separate statement. Two rows with one key are then error
   *     21000 for DO UPDATE, even if its WHERE clause excludes one.
   */
  RowCounts executeUpsert(boolean isBatch) {
    if (target.getWriteDialect().supportsOnConflict()
        && entryColumns.isEmpty()
        && DmlExecutor.canGenerateSql(() ->
            createBuilder(executionContext.createEmitter(target.getSite()))
                .generateOnConflict(upsert))) {
      return executeNatively();
    } else if (upsert.indexPredicate() != null) {
      throw createUnsupportedError(
          "a partial index cannot be combined with this DO UPDATE clause", "Write MERGE.");
    }
    List<List<ColumnProfile>> keys = selectKeys();
    List<Column> proposedColumns =
        Stream.of(values, entryColumns, List.of(rowIndex)).flatMap(List::stream).toList();
    RowStream converted =
        InsertExecutor.of(executionContext, upsert.insert())
            .streamConvertedRows(upsert.insert().writeInput().rows(), entryColumns);
    BufferedRelation pending =
        new BufferedRelation(executionContext, proposedColumns)
            .addRows(RowStreams.appendRowIndex(converted));
    ConflictingRowValidator validator =
        new ConflictingRowValidator(executionContext, upsert, pending);
    RowCounts counts = RowCounts.NONE;
    // A row that lost to another on one key is reconsidered, as that row may have lost on another
    // key.
    while (pending.getRowCount() > 0) {
      ProposedRows proposed = ProposedRows.of(executionContext, upsert, keys, pending);
      boolean mayHaveDuplicates = proposed.mayHaveDuplicates();
      BufferedRelation newRows = new BufferedRelation(executionContext, proposedColumns);
      BufferedRelation duplicates = new BufferedRelation(executionContext, proposedColumns);
      findNewRows(proposed, mayHaveDuplicates, newRows, duplicates);
      validator.excludeRows(newRows);
      if (upsert.update() != null
          && (duplicates.getRowCount() > 0 || (isBatch && mayHaveDuplicates))) {
        throw new SetwiseException(
                SqlState.CARDINALITY_VIOLATION,
                "ON CONFLICT DO UPDATE cannot change a row of " + target.label() + " a second time")
            .withHint(
                "Make the inserted rows unique on the conflict columns, as with DISTINCT ON.");
      } else if (upsert.update() != null && newRows.getRowCount() < pending.getRowCount()) {
        // The update may change the keys on which the rows conflict.
        validator.validateRows();
        counts = counts.addCounts(updateRows(proposed, upsert.update(), mayHaveDuplicates));
      }
      counts = counts.addCounts(RowCounts.ofInserted(insertRows(newRows)));

      if (keys.size() < 2 || newRows.getRowCount() == 0) {
        break;
      }
      pending = duplicates;
    }
    if (upsert.update() == null) {
      validator.validateRows();
    }
    return counts;
  }

  private DmlStatementBuilder createBuilder(SqlEmitter emitter) {
    return new DmlStatementBuilder(executionContext, target, emitter, target.table().reference());
  }

  private RowCounts executeNatively() {
    LongSupplier readInsertedCount =
        () ->
            upsert.update() == null
                ? 0
                : executionContext.getTransaction()
                    .withSession(
                        target.getSite(),
                        session ->
                            target.getWriteDialect().readChangeCounts(session, target.table()))[0];
    long insertedBefore = readInsertedCount.getAsLong();
    long rowCount =
        InsertExecutor.of(executionContext, upsert.insert())
            .withStatementRunner((emitter, insert) -> {
              DmlStatementBuilder builder = createBuilder(emitter);
              String sql = insert + " " + builder.generateOnConflict(upsert);
              return capture == null
                  ? builder.executeStatement(sql)
                  : builder.executeReturning(
                      sql,
                      List.of(),
                      capture.storedColumns,
                      batch -> capture.addBatch(Command.MergeAction.INSERT, batch));
            })
            .insertRows(upsert.insert().writeInput().rows());
    long inserted =
        upsert.update() == null
            ? rowCount
            : Math.min(readInsertedCount.getAsLong() - insertedBefore, rowCount);
    return new RowCounts(rowCount, inserted, rowCount - inserted, 0, 0);
  }

  /** Returns the keys on which a row can conflict. An omitted column is NULL or a new number. */
  private List<List<ColumnProfile>> selectKeys() {
    for (ColumnProfile column : upsert.conflictColumns()) {
      if (!columns.contains(column)
          && target.hasDefault(column)
          && !target.writeMetadata().getColumnMetadata(column).autoIncrement()) {
        throw createUnsupportedError(
            "the INSERT omits the conflict column \"" + column.name() + "\"",
            "Insert a value into it.");
      }
    }
    return (upsert.conflictColumns().isEmpty()
            ? target.getUniqueKeys()
            : List.of(upsert.conflictColumns()))
        .stream().filter(columns::containsAll).toList();
  }

  /**
   * Adds the rows that conflict with no target row, in their order: to {@code duplicates} if an
   * earlier one has the same key, and otherwise to {@code newRows}.
   */
  private void findNewRows(
      ProposedRows proposed,
      boolean mayHaveDuplicates,
      BufferedRelation newRows,
      BufferedRelation duplicates) {
    Rel rows = proposed.rows().toRel();
    Map<Column, WindowCall> ranks = new LinkedHashMap<>();
    List<Expr> duplicateConditions = new ArrayList<>();
    for (ProposedRows.ConflictKey key : proposed.keys()) {
      Scan scan = target.createScan();
      rows = new Join(Join.JoinKind.ANTI, rows, scan, key.buildConditions(scan));
      if (mayHaveDuplicates) {
        Column rank = new Column("rank", DataType.BIGINT);
        ranks.put(
            rank,
            WindowCall.ofRowNumber(
                key.groupColumns(), List.of(new SortKey(rowIndex, false, false))));
        List<Expr> terms = Exprs.mapAll(key.groupColumns(), Exprs::buildIsNotNull);
        terms.add(Call.ofPredicate(">", rank, Literal.of(1)));
        duplicateConditions.add(Exprs.buildAnd(terms));
      }
    }
    Column isDuplicate = new Column("is_duplicate", DataType.BOOLEAN);
    rows =
        Project.appendColumns(
            ranks.isEmpty() ? rows : new Window(rows, ranks),
            Map.of(isDuplicate, Exprs.buildOr(duplicateConditions)));
    List<Column> outputs =
        Stream.concat(newRows.getColumns().stream(), Stream.of(isDuplicate)).toList();
    BufferedRelation unmatched =
        BufferedRelation.of(
            executionContext,
            proposed.rows().getRowCount() > 1 ? InsertCapture.sortBy(rows, rowIndex) : rows,
            outputs);
    int[] indexes = IntStream.range(0, outputs.size() - 1).toArray();
    for (BufferedRelation destination : List.of(newRows, duplicates)) {
      RowStream selected =
          unmatched
              .readRows(outputs)
              .filterRows((batch, row) ->
                  Objects.equals(
                      batch.getColumn(indexes.length).getObject(row),
                      destination.equals(duplicates)));
      destination.addRows(RowStreams.mapBatches(selected, batch -> batch.selectColumns(indexes)));
    }
  }

  private RowCounts updateRows(
      ProposedRows proposed, DmlOperation.BoundWhenClause update, boolean mayHaveDuplicates) {
    Map<ColumnProfile, Expr> assignedValues = new LinkedHashMap<>(update.values());
    Set<ColumnProfile> defaults = new LinkedHashSet<>(update.defaults());
    update
        .values()
        .keySet()
        .forEach(column -> {
          if (!columns.contains(column)
              && upsert.assignsExcluded(column, executionContext.getZone())) {
            assignedValues.remove(column);
            defaults.add(column);
          }
        });
    DmlOperation.BoundWhenClause clause =
        new DmlOperation.BoundWhenClause(
            update.match(), update.condition(), update.action(), assignedValues, defaults);
    Set<Column> usedColumns = Exprs.getReferencedColumns(clause.getExpressions());
    Map<Column, Expr> omittedValues = new LinkedHashMap<>();
    upsert
        .excluded()
        .forEach((column, value) -> {
          if (usedColumns.contains(value) && !columns.contains(column)) {
            if (target.hasDefault(column)) {
              throw createUnsupportedError(
                  "an expression reads the default of " + value,
                  "Insert a value into that column.");
            }
            omittedValues.put(value, Literal.ofNull(value.type()));
          }
        });
    DmlOperation operation =
        new DmlOperation(
            target,
            upsert.scan(),
            Project.appendColumns(proposed.rows().toRel(), omittedValues),
            proposed.keys().getFirst().buildConditions(upsert.scan()),
            List.of(clause),
            mayHaveDuplicates
                ? DmlOperation.MatchCardinality.AT_MOST_ONCE
                : DmlOperation.MatchCardinality.UNIQUE);
    return DmlExecutor.executeCapturing(executionContext, operation, capture);
  }

  private long insertRows(BufferedRelation newRows) {
    if (newRows.getRowCount() == 0) {
      return 0;
    }
    InsertExecutor executor =
        InsertExecutor.createWithoutCasts(executionContext, target, columns, values);
    Rel rows =
        newRows.isInMemory() ? newRows.toRel() : InsertCapture.sortBy(newRows.toRel(), rowIndex);
    try {
      return capture == null
          ? executor.insertRows(rows)
          : new InsertCapture(executionContext, executor, capture)
              .insertRows(rows, capture.sourceColumns);
    } catch (SetwiseException e) {
      Map<ColumnProfile, Expr> insertedValues = new LinkedHashMap<>();
      columns.forEach(column -> insertedValues.put(column, upsert.getExcluded(column)));
      throw new SnapshotIsolation(executionContext, target)
          .classifyKeyConflict(e, rows, insertedValues);
    }
  }

  private SetwiseException createUnsupportedError(String cause, String hint) {
    return new SetwiseException(
            SqlState.FEATURE_NOT_SUPPORTED,
            "ON CONFLICT is not supported for " + target.label() + ": " + cause)
        .withHint(hint);
  }
}
