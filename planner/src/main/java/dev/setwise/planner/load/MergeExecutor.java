package dev.setwise.planner.load;

import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.SortKey;
import dev.setwise.core.algebra.Subquery;
import dev.setwise.core.algebra.Window;
import dev.setwise.core.algebra.WindowCall;
import dev.setwise.core.function.Coercions;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.sql.SelfReference;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.dml.DmlOperation;
import dev.setwise.planner.dml.DmlOperation.BoundWhenClause;
import dev.setwise.planner.dml.ExecutionContext;
import dev.setwise.planner.dml.InsertExecutor;
import dev.setwise.planner.dml.RowCounts;
import dev.setwise.planner.dml.TargetTable;
import dev.setwise.planner.load.BoundLoad.FlowField;
import dev.setwise.planner.parse.Command.MatchKind;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Applies the valid rows of a staged flow to the target, in every load mode except SCD2. */
final class MergeExecutor {
  private final ExecutionContext executionContext;
  private final BoundLoad load;
  private final StagingTableLoader stagingLoader;
  private final RowValidator rowValidator;

  MergeExecutor(
      ExecutionContext executionContext,
      BoundLoad load,
      StagingTableLoader stagingLoader,
      RowValidator rowValidator) {
    this.executionContext = executionContext;
    this.load = load;
    this.stagingLoader = stagingLoader;
    this.rowValidator = rowValidator;
  }

  RowCounts mergeRows() {
    return switch (load.mode()) {
      case APPEND -> insertRows(rowValidator.getValidRows());
      case APPEND_NEW -> insertRows(selectNewRows(rowValidator.getValidRows()));
      case UPSERT -> upsertRows();
      case SYNC -> synchronizeRows();
      case REPLACE ->
          new ReplaceExecutor(executionContext, load, stagingLoader, rowValidator, this)
              .executeReplace();
      case SCD2 ->
          throw new IllegalStateException("load mode SCD2 must be executed by Scd2Executor");
    };
  }

  /** Executes {@code clauses} against the target, matching {@code source} by the load's key. */
  RowCounts executeDml(Rel source, List<BoundWhenClause> clauses) {
    return new DmlOperation(
            load.target(),
            load.scan(),
            source,
            load.buildMatchConditions(),
            clauses,
            DmlOperation.MatchCardinality.UNIQUE)
        .executeDml(executionContext);
  }

  private Rel selectNewRows(Rel rows) {
    return new Join(Join.JoinKind.ANTI, rows, load.scan(), load.buildKeyConditions(load.scan()));
  }

  RowCounts insertRows(Rel rows) {
    return insertRows(rows, BoundLoad.buildAssignments(load.getWrittenFields()));
  }

  /**
   * Inserts {@code rows}. Surrogate keys continue from the target's maximum, in natural key order.
   */
  RowCounts insertRows(Rel rows, Map<ColumnProfile, Expr> values, Column... tieBreakers) {
    ColumnProfile surrogate = load.surrogate();
    if (rowValidator.getValidRowCount() == 0) {
      return RowCounts.NONE;
    } else if (surrogate == null) {
      return RowCounts.ofInserted(
          InsertExecutor.insertValues(executionContext, load.target(), rows, values));
    }
    Column storedColumn = TargetTable.getScanColumn(load.scan(), surrogate);
    Object maxValue =
        executionContext.evaluateAggregate(
            load.scan(), AggregateCall.of("max", storedColumn.type(), storedColumn));
    long maxSurrogateKey = maxValue == null ? 0 : Math.max(((Number) maxValue).longValue(), 0);
    Column rowNumber = new Column("place", DataType.BIGINT);
    List<Column> order =
        load.keys().isEmpty()
            ? List.of(stagingLoader.rowNumber)
            : Stream.concat(BoundLoad.getValueColumns(load.keys()).stream(), Stream.of(tieBreakers))
                .toList();
    Rel numbered =
        new Window(
            rows,
            Map.of(
                rowNumber,
                WindowCall.ofRowNumber(
                    List.of(),
                    order.stream().map(key -> new SortKey(key, false, false)).toList())));
    Map<ColumnProfile, Expr> allValues = new LinkedHashMap<>(values);
    allValues.put(surrogate, Call.of("+", DataType.BIGINT, rowNumber, Literal.of(maxSurrogateKey)));
    return RowCounts.ofInserted(
        InsertExecutor.insertValues(executionContext, load.target(), numbered, allValues));
  }

  private RowCounts upsertRows() {
    if (rowValidator.getValidRowCount() == 0) {
      return RowCounts.NONE;
    }
    boolean hasDeleteCondition = !load.deleteCondition().equals(Literal.FALSE);
    Expr isRetained = hasDeleteCondition ? Exprs.buildNot(load.deleteCondition()) : Literal.TRUE;
    List<BoundWhenClause> clauses = new ArrayList<>();
    if (hasDeleteCondition) {
      clauses.add(BoundWhenClause.createDelete(MatchKind.MATCHED, load.deleteCondition()));
    }
    if (!load.getNonKeyFields().isEmpty()) {
      clauses.add(load.buildUpdateClause());
    }
    if (load.surrogate() == null) {
      clauses.add(
          BoundWhenClause.createInsert(
              isRetained, BoundLoad.buildAssignments(load.getWrittenFields())));
      return executeDml(rowValidator.getValidRows(), clauses);
    }
    // The insert runs first, so that the surrogate key of a row to be deleted is not reassigned.
    return insertRows(
            selectNewRows(Filter.of(rowValidator.getValidRows(), Exprs.splitConjuncts(isRetained))))
        .addCounts(executeDml(rowValidator.getValidRows(), clauses));
  }

  private RowCounts synchronizeRows() {
    return deleteMissingRows(load.within(), this::upsertRows);
  }

  /**
   * Deletes the stored rows that satisfy {@code removable} and that the flow lacks, and runs {@code
   * merge}. A rejected row's key counts as present.
   *
   * <p>Deleting first frees unique values for new rows. A row that another row of the target
   * references is deleted last, after {@code merge} has moved its children.
   */
  RowCounts deleteMissingRows(Expr removable, Supplier<RowCounts> merge) {
    List<Expr> isUnreferenced =
        load.target().writeMetadata().selfReferences().stream()
            .map(this::isReferenced)
            .map(Exprs::buildNot)
            .toList();
    Expr isDeletedFirst =
        Exprs.buildAnd(Stream.concat(Stream.of(removable), isUnreferenced.stream()).toList());
    RowCounts counts =
        executeDml(
                stagingLoader.createScan(),
                List.of(BoundWhenClause.createDelete(MatchKind.TARGET_ONLY, isDeletedFirst)))
            .addCounts(merge.get());
    if (isUnreferenced.isEmpty()) {
      return counts;
    }
    RowCounts parents =
        executeDml(
            stagingLoader.createScan(),
            List.of(BoundWhenClause.createDelete(MatchKind.TARGET_ONLY, removable)));
    // If a row of the flow references a deleted row, that has cascaded. Writing it again fails.
    return parents.deleted() == 0 ? counts : counts.addCounts(parents).addCounts(merge.get());
  }

  private Expr isReferenced(SelfReference reference) {
    Scan children = load.target().createScan();
    List<Expr> conditions = new ArrayList<>();
    for (int index = 0; index < reference.childColumns().size(); index++) {
      conditions.add(
          Coercions.buildComparison(
              "=",
              TargetTable.getScanColumn(children, reference.childColumns().get(index)),
              TargetTable.getScanColumn(load.scan(), reference.parentColumns().get(index)),
              executionContext.getZone()));
    }
    return new Subquery(
        Subquery.SubqueryType.EXISTS, new Filter(children, conditions), Literal.TRUE);
  }

  Map<Column, Expr> buildComparableProjection(Function<FlowField, Column> getColumn) {
    Map<Column, Expr> values = new LinkedHashMap<>();
    for (FlowField field : load.getWrittenFields()) {
      Expr value = BoundLoad.toComparable(getColumn.apply(field));
      values.put(new Column(field.getName(), value.type()), value);
    }
    return values;
  }
}
