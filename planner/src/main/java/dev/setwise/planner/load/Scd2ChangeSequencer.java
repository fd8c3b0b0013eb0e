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
import dev.setwise.core.algebra.Subquery;
import dev.setwise.core.algebra.Window;
import dev.setwise.core.algebra.WindowCall;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.dml.ExecutionContext;
import dev.setwise.planner.dml.TargetTable;
import dev.setwise.planner.load.BoundLoad.FlowField;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Orders the changes of each key in an SCD2 flow by their effective time, so that one pass writes
 * any number of versions.
 *
 * <pre>
 * Flow                      Changes
 * day  tracked  other       day  next  tracked  other
 * 1    a        x           1    3     a        z
 * 2    a        y           3    NULL  b        z
 * 3    b        z
 * </pre>
 */
final class Scd2ChangeSequencer {
  /**
   * The changes to apply.
   *
   * @param addedColumns the columns of {@code rows} that must be staged with the flow's
   * @param overwrittenFields the untracked fields, with the values of the key's last row
   * @param nextTime the time of the key's next change; null if each key has one row
   * @param followsChange whether the key has an earlier change in {@code rows}
   */
  record ChangeSequence(
      Rel rows,
      List<Column> addedColumns,
      List<FlowField> overwrittenFields,
      Column effectiveTime,
      @Nullable Column nextTime,
      Expr followsChange) {}

  private final ExecutionContext executionContext;
  private final BoundLoad load;
  private final BoundLoad.Scd2Spec versions;
  private final StagingTableLoader stagingLoader;
  private final RowValidator rowValidator;
  private final List<Column> keys;
  private final Column effectiveTime;

  Scd2ChangeSequencer(
      ExecutionContext executionContext,
      BoundLoad load,
      StagingTableLoader stagingLoader,
      RowValidator rowValidator) {
    this.executionContext = executionContext;
    this.load = load;
    this.versions = Objects.requireNonNull(load.scd2());
    this.stagingLoader = stagingLoader;
    this.rowValidator = rowValidator;
    this.keys = BoundLoad.getValueColumns(load.keys());
    this.effectiveTime = new Column("effective", versions.validFrom().type());
  }

  /**
   * Appends {@code isAmbiguous} to {@code rows}. It is true if a row's key has another row with the
   * same effective time, or another spelling under the target's collation.
   */
  static Rel markAmbiguousRows(
      BoundLoad load, Rel rows, List<Column> collationKeys, Column isAmbiguous) {
    Expr effectiveTime = Objects.requireNonNull(load.scd2()).effectiveTime();
    Column time = new Column("effective", effectiveTime.type());
    List<Column> keys = BoundLoad.getValueColumns(load.keys());
    Map<Column, WindowCall> counts = new LinkedHashMap<>();
    Expr condition =
        Call.ofPredicate(
            ">",
            addRowCount(counts, Stream.concat(keys.stream(), Stream.of(time)).toList()),
            Literal.of(1));
    if (!collationKeys.equals(keys)) {
      condition =
          Exprs.buildOr(
              List.of(
                  condition,
                  Call.ofPredicate(
                      "<>", addRowCount(counts, keys), addRowCount(counts, collationKeys))));
    }
    return Project.appendColumns(
        new Window(Project.appendColumns(rows, Map.of(time, effectiveTime)), counts),
        Map.of(isAmbiguous, condition));
  }

  private static Column addRowCount(Map<Column, WindowCall> calls, List<Column> partition) {
    Column rowCount = new Column("row_count", DataType.BIGINT);
    calls.put(rowCount, new WindowCall(AggregateCall.COUNT_ROWS, partition, List.of(), null));
    return rowCount;
  }

  static BoundLoad.RowCheck createStaleCheck(Expr isStale) {
    return new BoundLoad.RowCheck(
        "stale", "it is older than its key's last version", SqlState.CHECK_VIOLATION, isStale);
  }

  ChangeSequence sequenceChanges() {
    List<FlowField> untracked =
        load.getNonKeyFields().stream()
            .filter(field -> !versions.tracked().contains(field))
            .toList();
    Rel rows =
        Project.appendColumns(
            rowValidator.getValidRows(), Map.of(effectiveTime, versions.effectiveTime()));
    if (!rowValidator.hasChangeSequences()) {
      return new ChangeSequence(
          rows, List.of(effectiveTime), untracked, effectiveTime, null, Literal.FALSE);
    }
    Map<Column, WindowCall> calls = new LinkedHashMap<>();
    Column previousTime = addWindowCall(calls, "lag", effectiveTime, false);
    List<Expr> startsVersion = new ArrayList<>(List.of(Exprs.buildIsNull(previousTime)));
    for (FlowField field : versions.tracked()) {
      Expr value = BoundLoad.toComparable(field.value());
      startsVersion.add(
          BoundLoad.buildIsDistinct(value, addWindowCall(calls, "lag", value, false)));
    }
    List<FlowField> overwrittenFields =
        untracked.stream()
            .map(field ->
                new FlowField(
                    field.assignmentCast(),
                    addWindowCall(calls, "first_value", field.value(), true),
                    field.storedColumn(),
                    field.sources()))
            .toList();
    Rel changes =
        new Filter(new Window(removeOldRows(rows), calls), List.of(Exprs.buildOr(startsVersion)));
    Map<Column, WindowCall> nextCall = new LinkedHashMap<>();
    Column nextTime = addWindowCall(nextCall, "lead", effectiveTime, false);
    List<Column> addedColumns = new ArrayList<>(List.of(effectiveTime, nextTime));
    addedColumns.addAll(BoundLoad.getValueColumns(overwrittenFields));
    return new ChangeSequence(
        new Window(changes, nextCall),
        addedColumns,
        overwrittenFields,
        effectiveTime,
        nextTime,
        Exprs.buildIsNotNull(previousTime));
  }

  private Column addWindowCall(
      Map<Column, WindowCall> calls, String function, Expr argument, boolean latestFirst) {
    Column result = new Column(function, argument.type());
    calls.put(
        result,
        new WindowCall(
            AggregateCall.of(function, argument.type(), argument),
            keys,
            List.of(new SortKey(effectiveTime, latestFirst, false)),
            null));
    return result;
  }

  /**
   * Removes the rows that precede the last stored change of a key that has several rows. Those that
   * the history has already are skipped, so that a repeated load changes nothing, and the others
   * are rejected.
   */
  private Rel removeOldRows(Rel rows) {
    Map<Column, WindowCall> calls = new LinkedHashMap<>();
    Column keyRowCount = addRowCount(calls, keys);
    Scan laterVersions = load.target().createScan();
    Expr precedesStoredChange =
        buildVersionExists(
            laterVersions,
            Exprs.buildOr(
                List.of(
                    Call.ofPredicate(
                        "<",
                        effectiveTime,
                        TargetTable.getScanColumn(laterVersions, versions.validFrom())),
                    Exprs.buildAnd(
                        List.of(
                            Call.ofPredicate(
                                "<",
                                effectiveTime,
                                TargetTable.getScanColumn(laterVersions, versions.validTo())),
                            Exprs.buildNot(load.buildIsCurrentPredicate(laterVersions)))))));
    Column isOld = new Column("is_old", DataType.BOOLEAN);
    List<Column> columns = new ArrayList<>(stagingLoader.createScan().getColumns());
    columns.addAll(List.of(effectiveTime, isOld));
    Scan markedRows =
        executionContext.materializeRows(
            Project.appendColumns(
                new Window(rows, calls),
                Map.of(
                    isOld,
                    Exprs.buildAnd(
                        List.of(
                            Call.ofPredicate(">", keyRowCount, Literal.of(1)),
                            precedesStoredChange)))),
            columns,
            keys,
            load.target().getSite());
    Scan history = load.target().createScan();
    List<Expr> isRecorded = new ArrayList<>(load.buildKeyConditions(history));
    isRecorded.add(
        Call.ofPredicate(
            ">=", effectiveTime, TargetTable.getScanColumn(history, versions.validFrom())));
    Column validTo = TargetTable.getScanColumn(history, versions.validTo());
    isRecorded.add(
        Exprs.buildOr(
            List.of(Exprs.buildIsNull(validTo), Call.ofPredicate("<", effectiveTime, validTo))));
    isRecorded.add(Exprs.buildNot(BoundLoad.buildDiffersPredicate(versions.tracked(), history)));
    rowValidator.rejectRows(
        new Join(Join.JoinKind.ANTI, new Filter(markedRows, List.of(isOld)), history, isRecorded),
        List.of(createStaleCheck(isOld)),
        null);
    return new Filter(markedRows, List.of(Exprs.buildNot(isOld)));
  }

  private Expr buildVersionExists(Scan history, Expr condition) {
    List<Expr> conditions = new ArrayList<>(load.buildKeyConditions(history));
    conditions.add(condition);
    return new Subquery(
        Subquery.SubqueryType.EXISTS, new Filter(history, conditions), Literal.TRUE);
  }
}
