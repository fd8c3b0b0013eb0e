package dev.setwise.planner.dml;

import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.Sort;
import dev.setwise.core.algebra.SortKey;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.TypeKind;
import dev.setwise.planner.parse.Command;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Inserts rows and captures them as they are stored, by the first applicable method: the site's
 * RETURNING clause; reading them back by their keys; reading back the rows above the previous
 * maximum of a generated key; or the inserted values themselves.
 */
final class InsertCapture {
  private final ExecutionContext executionContext;
  private final InsertExecutor executor;
  private final TargetTable target;
  private final List<ColumnProfile> columns;
  private final ChangeCapture capture;
  private final Map<ColumnProfile, Column> values = new LinkedHashMap<>();
  private final Column rowIndex = new Column("row_index", DataType.BIGINT);

  InsertCapture(ExecutionContext executionContext, InsertExecutor executor, ChangeCapture capture) {
    this.executionContext = executionContext;
    this.executor = executor;
    this.target = executor.target;
    this.columns = executor.columns;
    this.capture = capture;
    for (AssignmentCast cast : executor.assignmentCasts) {
      values.put(columns.get(values.size()), new Column(cast.name(), cast.getType()));
    }
  }

  /** Inserts {@code rows}, whose {@code sourceColumns} have the captured source values. */
  long insertRows(Rel rows, List<Column> sourceColumns) {
    boolean isNative = target.getWriteDialect().supportsInsertReturning(columns);
    if (isNative && sourceColumns.isEmpty()) {
      return withReturning(executor, batch -> capture.addBatch(Command.MergeAction.INSERT, batch))
          .insertRows(rows);
    }
    List<Column> sources = sourceColumns.stream().map(Column::createCopy).toList();
    BufferedRelation buffered =
        new BufferedRelation(
                executionContext,
                Stream.of(values.values(), sources, List.of(rowIndex))
                    .flatMap(Collection::stream)
                    .toList())
            .addRows(RowStreams.appendRowIndex(executor.streamConvertedRows(rows, sourceColumns)));
    if (buffered.getRowCount() == 0) {
      return 0;
    }
    InsertExecutor converted =
        InsertExecutor.createWithoutCasts(
            executionContext, target, columns, List.copyOf(values.values()));
    List<Column> outputs = List.copyOf(capture.storedColumns.keySet());
    BufferedRelation stored = new BufferedRelation(executionContext, outputs);
    long rowCount;
    if (outputs.isEmpty()) {
      rowCount = insertBuffered(converted, buffered);
      stored.addRows(buffered.readRows(outputs));
    } else if (isNative) {
      rowCount = insertBuffered(withReturning(converted, stored::addBatch), buffered);
    } else {
      Supplier<Rel> readBack = planReadBack(buffered);
      rowCount = insertBuffered(converted, buffered);
      stored.addRows(executionContext.streamRows(readBack.get(), outputs));
    }
    ChangeCapture.requireSameCount(target, buffered.getRowCount(), rowCount);
    ChangeCapture.requireSameCount(target, rowCount, stored.getRowCount());
    return capture.addRows(
        Command.MergeAction.INSERT,
        RowStreams.zipRows(
            buffered.readRows(sources), stored.readRows(outputs), Column.getTypes(outputs)));
  }

  private long insertBuffered(InsertExecutor converted, BufferedRelation buffered) {
    return columns.isEmpty()
        ? converted.insertDefaults(buffered.getRowCount())
        : converted.insertRows(buffered.readRows(List.copyOf(values.values())));
  }

  private InsertExecutor withReturning(InsertExecutor insert, Consumer<RowBatch> consumer) {
    return insert.withStatementRunner((emitter, sql) ->
        new DmlStatementBuilder(executionContext, target, emitter, target.table().reference())
            .executeReturning(sql, List.of(), capture.storedColumns, consumer));
  }

  /**
   * Prepares the query that returns the stored columns of {@code buffered} once it is inserted, in
   * order.
   */
  private Supplier<Rel> planReadBack(BufferedRelation buffered) {
    Scan scan = target.createScan();
    Map<Column, Expr> outputs = new LinkedHashMap<>();
    capture.storedColumns.forEach(
        (column, stored) -> outputs.put(column, TargetTable.getScanColumn(scan, stored)));

    List<ColumnProfile> suppliedKey =
        target.getUniqueKeys().stream()
            .filter(key ->
                columns.containsAll(key)
                    && key.stream()
                        .noneMatch(
                            column -> column.nullable() || column.type().kind() == TypeKind.OTHER))
            .findFirst()
            .orElse(List.of());
    if (!suppliedKey.isEmpty()) {
      List<Expr> conditions =
          TargetTable.buildKeyConditions(
              scan, suppliedKey, column -> Objects.requireNonNull(values.get(column)));
      return () ->
          new Project(
              sortBy(new Join(Join.JoinKind.INNER, buffered.toRel(), scan, conditions), rowIndex),
              outputs);
    }
    ColumnProfile counter = target.table().isWorkTable() ? null : findGeneratedKey();
    if (counter != null) {
      // The transaction's snapshot hides the rows that others insert meanwhile.
      Column key = TargetTable.getScanColumn(scan, counter);
      Object maximum =
          executionContext.evaluateAggregate(scan, AggregateCall.of("max", key.type(), key));
      List<Expr> conditions =
          maximum == null
              ? List.of()
              : List.of(Call.ofPredicate(">", key, new Literal(key.type(), maximum)));
      return () -> new Project(sortBy(Filter.of(scan, conditions), key), outputs);
    }
    capture.requirePredictable(
        executionContext, target, column -> !columns.contains(column) && target.hasDefault(column));
    capture.storedColumns.forEach((column, stored) ->
        outputs.put(
            column,
            values.containsKey(stored)
                ? Exprs.buildCast(values.get(stored), column.type())
                : Literal.ofNull(column.type())));
    return () ->
        new Project(
            buffered.isInMemory() ? buffered.toRel() : sortBy(buffered.toRel(), rowIndex), outputs);
  }

  /**
   * Returns a numeric key that the insert omits, and that the site therefore generates, or null.
   */
  private @Nullable ColumnProfile findGeneratedKey() {
    return Stream.concat(Stream.of(target.writeMetadata().rowId()), target.getUniqueKeys().stream())
        .filter(key -> key.size() == 1 && !key.getFirst().nullable())
        .map(List::getFirst)
        .filter(column -> column.type().kind().isNumber() && !columns.contains(column))
        .findFirst()
        .orElse(null);
  }

  static Rel sortBy(Rel rows, Column key) {
    return new Sort(rows, List.of(new SortKey(key, false, false)), null, null);
  }
}
