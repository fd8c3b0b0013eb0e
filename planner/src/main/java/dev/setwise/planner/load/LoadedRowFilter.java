package dev.setwise.planner.load;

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
import dev.setwise.core.algebra.SortKey;
import dev.setwise.core.algebra.Union;
import dev.setwise.core.algebra.Window;
import dev.setwise.core.algebra.WindowCall;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.ScalarValues;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.dml.ExecutionContext;
import dev.setwise.planner.dml.TargetTable;
import dev.setwise.planner.load.BoundLoad.FlowField;
import dev.setwise.rules.analysis.PlanCopier;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Removes from an incremental load's work table the rows that earlier runs have processed, so that
 * re-reading a range neither duplicates nor rewrites the rows that the target has.
 */
final class LoadedRowFilter {
  private final ExecutionContext executionContext;
  private final BoundLoad load;
  private final IncrementalLoadSpec increment;
  private final IncrementalScan scan;
  private final StagingTableLoader stagingLoader;

  LoadedRowFilter(
      ExecutionContext executionContext,
      BoundLoad load,
      IncrementalScan scan,
      StagingTableLoader stagingLoader) {
    this.executionContext = executionContext;
    this.load = load;
    this.increment = scan.getIncrement();
    this.scan = scan;
    this.stagingLoader = stagingLoader;
  }

  /** Removes the rows. {@code recycledRows}, the reject table's rows, count as processed too. */
  void removeLoadedRows(@Nullable Scan recycledRows) {
    Expr value = increment.field().value();
    Rel rows =
        Filter.of(stagingLoader.createScan(), Exprs.splitConjuncts(scan.isWithinLookback(value)));
    boolean hasRecycledRows = recycledRows != null && recycledRows.getTableProfile().rows() > 0;
    if (stagingLoader.getNewRowCount() == 0
        || !(hasRecycledRows || executionContext.hasRows(load.scan()))) {
      return;
    } else if (load.keys().isEmpty()) {
      Rel candidates = hasRecycledRows ? rows : selectUpToHighestValue(rows);
      Column rowNumber = new Column("number", DataType.BIGINT);
      Rel loaded = findLoadedRows(candidates, recycledRows, rowNumber);
      stagingLoader.retainRows(
          new Join(
              Join.JoinKind.ANTI,
              rows,
              loaded,
              List.of(Call.ofPredicate("=", stagingLoader.rowNumber, rowNumber))));
    } else if (executionContext.hasRows(
        new Filter(stagingLoader.createScan(), List.of(scan.isBelowWatermark(value))))) {
      stagingLoader.retainRows(removeLoadedKeys(rows, recycledRows));
    }
  }

  private Rel removeLoadedKeys(Rel rows, @Nullable Scan recycledRows) {
    Expr value = increment.field().value();
    List<Expr> conditions = new ArrayList<>(load.buildKeyConditions(load.scan()));
    conditions.add(scan.isBelowWatermark(value));
    Rel remaining = rows;
    if (!load.hasUniqueKeys()) {
      // Rows that still share a key stay together, so that validation sees all of them.
      Column versionCount = new Column("version_count", DataType.BIGINT);
      remaining =
          addKeyAggregate(removeSupersededRows(rows), versionCount, AggregateCall.COUNT_ROWS);
      conditions.add(Call.ofPredicate("=", versionCount, Literal.of(1)));
    }
    List<FlowField> attributes =
        increment.comparedFields().stream().filter(field -> !load.keys().contains(field)).toList();
    conditions.add(Exprs.buildNot(BoundLoad.buildDiffersPredicate(attributes, load.scan())));
    conditions.add(Exprs.buildNot(load.deleteCondition()));
    if (load.scd2() != null) {
      conditions.add(load.buildIsCurrentPredicate());
    }
    if (recycledRows == null) {
      conditions.add(Exprs.buildIsNull(stagingLoader.conversionErrors));
      return new Join(Join.JoinKind.ANTI, remaining, load.scan(), conditions);
    }
    PlanCopier.CopiedPlan recycled = PlanCopier.copyPlan(recycledRows);
    List<Expr> isRecycled = new ArrayList<>();
    load.keys()
        .forEach(key ->
            isRecycled.add(Call.ofPredicate("=", key.value(), recycled.mapToCopy(key.value()))));
    isRecycled.add(Call.ofPredicate(Call.IS_NOT_DISTINCT_FROM, value, recycled.mapToCopy(value)));
    isRecycled.add(scan.isBelowWatermark(value));
    return new Join(
        Join.JoinKind.ANTI,
        new Join(Join.JoinKind.ANTI, remaining, load.scan(), conditions),
        recycled.rel(),
        isRecycled);
  }

  /** Removes each row below the watermark whose key has a later row, as a change log keeps them. */
  private Rel removeSupersededRows(Rel rows) {
    Column order = Objects.requireNonNullElse(load.latestBy(), increment.field()).value();
    Column latest = new Column("latest", order.type());
    List<Expr> isSuperseded = new ArrayList<>();
    load.keys().forEach(key -> isSuperseded.add(Exprs.buildIsNotNull(key.value())));
    isSuperseded.add(scan.isBelowWatermark(increment.field().value()));
    isSuperseded.add(Call.ofPredicate("<", order, latest));
    return new Filter(
        addKeyAggregate(rows, latest, AggregateCall.of("max", order.type(), order)),
        List.of(Exprs.buildIsNotTrue(Exprs.buildAnd(isSuperseded))));
  }

  private Rel addKeyAggregate(Rel rows, Column result, AggregateCall call) {
    return new Window(
        rows,
        Map.of(
            result, new WindowCall(call, BoundLoad.getValueColumns(load.keys()), List.of(), null)));
  }

  /** Returns the rows that can equal a target row, which are few when most of the flow is new. */
  private Rel selectUpToHighestValue(Rel rows) {
    Column stored = TargetTable.getScanColumn(load.scan(), increment.field().getTargetColumn());
    Object maxValue =
        executionContext.evaluateAggregate(
            load.scan(), AggregateCall.of("max", stored.type(), stored));
    Column value = increment.field().value();
    return new Filter(
        rows,
        List.of(
            Exprs.buildOr(
                List.of(
                    Call.ofPredicate("<=", value, new Literal(stored.type(), maxValue)),
                    Exprs.buildIsNull(value)))));
  }

  /**
   * Returns in {@code rowNumber} the numbers of the rows that the target has, comparing as
   * multisets. Windows over a union count the copies of a row, because not every site can hash a
   * null-safe join.
   */
  private Rel findLoadedRows(Rel rows, @Nullable Scan recycledRows, Column rowNumber) {
    Set<FlowField> stableFields = new LinkedHashSet<>(increment.comparedFields());
    stableFields.addAll(increment.stableFields());
    Map<FlowField, Column> values = new LinkedHashMap<>();
    stableFields.forEach(field ->
        values.put(
            field, new Column(field.getName(), BoundLoad.toComparable(field.value()).type())));
    Column isConverted = new Column("fits", DataType.BOOLEAN);
    List<Column> columns = new ArrayList<>(values.values());
    columns.addAll(List.of(rowNumber, isConverted));

    // Only a flow row has a row number. A corrected reject represents a row that fails conversion.
    Expr nullRowNumber = Literal.ofNull(DataType.BIGINT);
    List<Rel> inputs = new ArrayList<>();
    PlanCopier.CopiedPlan flow = PlanCopier.copyPlan(rows);
    Expr isFlowRowConverted =
        recycledRows == null
            ? Exprs.buildIsNull(flow.mapToCopy(stagingLoader.conversionErrors))
            : Literal.TRUE;
    inputs.add(
        projectRows(
            flow.rel(),
            stableFields,
            field -> flow.mapToCopy(field.value()),
            flow.mapToCopy(stagingLoader.rowNumber),
            isFlowRowConverted));
    inputs.add(
        projectRows(
            scan.getTargetRows(),
            stableFields,
            field -> TargetTable.getScanColumn(load.scan(), field.getTargetColumn()),
            nullRowNumber,
            Literal.TRUE));
    if (recycledRows != null) {
      PlanCopier.CopiedPlan recycled = PlanCopier.copyPlan(recycledRows);
      inputs.add(
          projectRows(
              recycled.rel(),
              stableFields,
              field -> recycled.mapToCopy(field.value()),
              nullRowNumber,
              Literal.TRUE));
    }
    Rel combinedRows = new Union(columns, inputs, inputs.stream().map(Rel::getColumns).toList());

    // Among rows that are equal in the compared fields, those equal in all stable ones match first.
    Column isLoaded = new Column("is_loaded", DataType.BOOLEAN);
    List<SortKey> preference = List.of();
    if (stableFields.size() > increment.comparedFields().size()) {
      Column isIdentical = new Column("is_identical", DataType.BOOLEAN);
      combinedRows =
          markLoadedRows(
              combinedRows, values.values(), isConverted, rowNumber, preference, isIdentical);
      preference = List.of(new SortKey(isIdentical, true, false));
    }
    List<Column> compared = increment.comparedFields().stream().map(values::get).toList();
    combinedRows =
        markLoadedRows(combinedRows, compared, isConverted, rowNumber, preference, isLoaded);
    Column value = Objects.requireNonNull(values.get(increment.field()));
    Expr isRelevant = isLoaded;
    if (increment.keys().isEmpty()) {
      Column isAmbiguous = new Column("is_ambiguous", DataType.BOOLEAN);
      combinedRows = markAmbiguousRows(combinedRows, value, rowNumber, isConverted, isAmbiguous);
      isRelevant = Exprs.buildOr(List.of(isLoaded, isAmbiguous));
    }
    Scan marked =
        executionContext.materializeRows(
            new Filter(combinedRows, List.of(Exprs.buildIsNotNull(rowNumber), isRelevant)),
            List.of(rowNumber, value, isLoaded),
            List.of(rowNumber),
            load.target().getSite());
    requireNoAmbiguousRows(new Filter(marked, List.of(Exprs.buildNot(isLoaded))), value);
    return marked;
  }

  private static Rel projectRows(
      Rel rows,
      Set<FlowField> fields,
      Function<FlowField, Column> getColumn,
      Expr rowNumber,
      Expr isConverted) {
    Map<Column, Expr> values = new LinkedHashMap<>();
    for (FlowField field : fields) {
      Expr value = BoundLoad.toComparable(getColumn.apply(field));
      values.put(new Column(field.getName(), value.type()), value);
    }
    values.put(new Column("number", DataType.BIGINT), rowNumber);
    values.put(new Column("fits", DataType.BOOLEAN), isConverted);
    return new Project(rows, values);
  }

  /** Marks, in each group of equal rows, as many rows of the flow as the group has loaded rows. */
  private static Rel markLoadedRows(
      Rel rows,
      Collection<Column> values,
      Column isConverted,
      Column rowNumber,
      List<SortKey> preference,
      Column markerColumn) {
    List<Column> partition = new ArrayList<>(values);
    partition.add(isConverted);
    Column isStored = new Column("is_stored", DataType.BOOLEAN);
    List<SortKey> order = new ArrayList<>(List.of(new SortKey(isStored, false, false)));
    order.addAll(preference);
    Column position = new Column("position", DataType.BIGINT);
    Column loadedCount = new Column("loaded_count", DataType.BIGINT);
    Rel ranked =
        new Window(
            Project.appendColumns(rows, Map.of(isStored, Exprs.buildIsNull(rowNumber))),
            Map.of(position, WindowCall.ofRowNumber(partition, order)));
    Rel counted = countRows(ranked, partition, isStored, loadedCount);
    return Project.appendColumns(
        counted, Map.of(markerColumn, Call.ofPredicate("<=", position, loadedCount)));
  }

  /** Marks the rows of each value below the watermark for which both sides have as many rows. */
  private Rel markAmbiguousRows(
      Rel rows, Column value, Column rowNumber, Column isConverted, Column markerColumn) {
    Column flowCount = new Column("flow_count", DataType.BIGINT);
    Column loadedCount = new Column("loaded_count", DataType.BIGINT);
    Rel counted = countRows(rows, List.of(value), Exprs.buildIsNotNull(rowNumber), flowCount);
    counted = countRows(counted, List.of(value), Exprs.buildIsNull(rowNumber), loadedCount);
    Expr isAmbiguous =
        Exprs.buildAnd(
            List.of(
                isConverted,
                scan.isBelowWatermark(value),
                Call.ofPredicate("=", flowCount, loadedCount)));
    return Project.appendColumns(counted, Map.of(markerColumn, isAmbiguous));
  }

  private static Rel countRows(Rel rows, List<Column> partition, Expr condition, Column result) {
    AggregateCall count =
        AggregateCall.of("count", DataType.BIGINT, Exprs.buildCaseWhen(condition, Literal.of(1)));
    return new Window(rows, Map.of(result, new WindowCall(count, partition, List.of(), null)));
  }

  /** Appending would duplicate a changed row, and skipping would lose a late one. */
  private void requireNoAmbiguousRows(Rel ambiguousRows, Column value) {
    if (executionContext.hasRows(ambiguousRows)) {
      Object minValue =
          executionContext.evaluateAggregate(
              ambiguousRows, AggregateCall.of("min", value.type(), value));
      throw new SetwiseException(
              SqlState.DATA_EXCEPTION,
              "%s has as many rows as the query for one value of %s, but with other values, and APPEND has no key to tell changed rows from late rows"
                  .formatted(load.target().label(), increment.field().getName()))
          .withHint(
              "The value is %s. Use APPEND NEW KEY or UPSERT KEY, or exclude old rows with LOOKBACK."
                  .formatted(
                      minValue == null
                          ? "NULL"
                          : ScalarValues.formatValue(
                              minValue, value.type(), executionContext.getZone())));
    }
  }
}
