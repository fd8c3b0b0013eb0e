package dev.setwise.planner.load;

import dev.setwise.core.algebra.Aggregate;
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
import dev.setwise.core.algebra.Window;
import dev.setwise.core.algebra.WindowCall;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.core.type.TypeKind;
import dev.setwise.planner.dml.ExecutionContext;
import dev.setwise.planner.dml.InsertExecutor;
import dev.setwise.planner.dml.SpillBuffer;
import dev.setwise.planner.dml.TargetTable;
import dev.setwise.planner.load.BoundLoad.FlowField;
import dev.setwise.planner.load.BoundLoad.RowCheck;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Partitions the rows of a staged flow into valid, rejected and superseded rows. */
final class RowValidator {
  /** The name of the check that skips a superseded row without rejecting it. */
  private static final String SKIP_CHECK = "";

  private final ExecutionContext executionContext;
  private final BoundLoad load;
  private final StagingTableLoader stagingLoader;
  private final RejectBuffer rejects;
  private final Column rowNumber = new Column("number", DataType.BIGINT);
  private @Nullable Scan excludedRows;
  private boolean hasChangeSequences;

  RowValidator(
      ExecutionContext executionContext,
      BoundLoad load,
      StagingTableLoader stagingLoader,
      RejectBuffer rejects) {
    this.executionContext = executionContext;
    this.load = load;
    this.stagingLoader = stagingLoader;
    this.rejects = rejects;
    List<RowCheck> checks = new ArrayList<>();
    Rel rows = addKeyChecks(checks);
    addValueChecks(checks);
    checks.removeIf(check -> check.failureCondition().equals(Literal.FALSE));
    if (!checks.isEmpty() && stagingLoader.getRowCount() > 0) {
      validateRows(rows, checks);
    }
  }

  private Rel addKeyChecks(List<RowCheck> checks) {
    RowCheck conversionCheck =
        new RowCheck(
            RejectBuffer.CONVERSION_CHECK,
            "",
            SqlState.DATA_EXCEPTION,
            stagingLoader.hasConversionErrors()
                ? Exprs.buildIsNotNull(stagingLoader.conversionErrors)
                : Literal.FALSE);
    if (load.keys().isEmpty()) {
      checks.add(conversionCheck);
      return stagingLoader.createScan();
    }
    Expr hasNullKey =
        Exprs.buildOr(
            load.keys().stream()
                .map(key -> stagingLoader.buildIsNull(key.value()))
                .filter(isNull -> !isNull.equals(Literal.FALSE))
                .toList());
    CollationKeyResolver collationKeys = CollationKeyResolver.of(load, stagingLoader.createScan());
    boolean hasDuplicates = hasDuplicateKeys(collationKeys, hasNullKey);
    Rel rows =
        hasDuplicates || !collationKeys.keyConflict().equals(Literal.FALSE)
            ? collationKeys.rows()
            : stagingLoader.createScan();
    Expr isDuplicate = Literal.FALSE;
    FlowField latestBy = load.latestBy();
    BoundLoad.Scd2Spec versions = load.scd2();
    hasChangeSequences =
        hasDuplicates
            && latestBy == null
            && versions != null
            && !Exprs.getReferencedColumns(versions.effectiveTime()).isEmpty();
    if (hasChangeSequences) {
      Column isAmbiguous = new Column("is_ambiguous", DataType.BOOLEAN);
      rows = Scd2ChangeSequencer.markAmbiguousRows(load, rows, collationKeys.keys(), isAmbiguous);
      isDuplicate = Exprs.buildAnd(List.of(isAmbiguous, Exprs.buildNot(hasNullKey)));
    } else if (hasDuplicates) {
      Column duplicateRank = new Column("duplicate_rank", DataType.BIGINT);
      rows =
          new Window(
              rows,
              Map.of(
                  duplicateRank,
                  latestBy == null
                      ? new WindowCall(
                          AggregateCall.COUNT_ROWS, collationKeys.keys(), List.of(), null)
                      : WindowCall.ofRowNumber(
                          collationKeys.keys(), buildLatestFirstOrder(latestBy))));
      isDuplicate =
          Exprs.buildAnd(
              List.of(
                  Call.ofPredicate(">", duplicateRank, Literal.of(1)), Exprs.buildNot(hasNullKey)));
    }
    if (latestBy != null && hasDuplicates) {
      // A row whose LATEST BY value failed conversion might be the latest, so it is not skipped.
      Expr hasKnownOrder =
          Exprs.buildOr(
              List.of(
                  Exprs.buildIsNull(stagingLoader.conversionErrors),
                  Exprs.buildIsNotNull(latestBy.value())));
      checks.add(
          new RowCheck(
              SKIP_CHECK, "", SqlState.OTHER, Exprs.buildAnd(List.of(isDuplicate, hasKnownOrder))));
    }
    checks.add(conversionCheck);
    if (load.keyOrigin() != BoundLoad.KeyOrigin.NULLABLE_INDEX) {
      checks.add(
          new RowCheck("null_key", "its key is NULL", SqlState.NOT_NULL_VIOLATION, hasNullKey));
    }
    checks.add(
        new RowCheck(
            "duplicate_key", "its key is repeated", SqlState.UNIQUE_VIOLATION, isDuplicate));
    checks.add(
        new RowCheck(
            "duplicate_key",
            "the target has its key in another spelling",
            SqlState.UNIQUE_VIOLATION,
            collationKeys.keyConflict()));
    return rows;
  }

  private boolean hasDuplicateKeys(CollationKeyResolver collationKeys, Expr hasNullKey) {
    boolean isBinaryCollation = collationKeys.keys().equals(BoundLoad.getValueColumns(load.keys()));
    if (stagingLoader.getRowCount() < 2
        || (load.hasUniqueKeys()
            && isBinaryCollation
            && stagingLoader.getRowCount() == stagingLoader.getNewRowCount())) {
      return false;
    }
    Column count = new Column("count", DataType.BIGINT);
    Rel counted =
        new Aggregate(
            new Filter(collationKeys.rows(), List.of(Exprs.buildNot(hasNullKey))),
            collationKeys.keys(),
            Map.of(count, AggregateCall.COUNT_ROWS));
    return executionContext.hasRows(
        new Filter(counted, List.of(Call.ofPredicate(">", count, Literal.of(1)))));
  }

  /**
   * Returns the sort keys for LATEST BY. The other columns break ties, so that the result is
   * deterministic.
   */
  private List<SortKey> buildLatestFirstOrder(FlowField latestBy) {
    List<SortKey> order = new ArrayList<>(List.of(new SortKey(latestBy.value(), true, false)));
    for (Column value : load.getValueColumns()) {
      if (!value.equals(latestBy.value()) && value.type().kind() != TypeKind.OTHER) {
        order.add(new SortKey(value, true, false));
      }
    }
    return order;
  }

  /**
   * Adds the NOT NULL and CHECK rules to {@code checks}. A row that satisfies DELETE WHEN is
   * exempt.
   */
  private void addValueChecks(List<RowCheck> checks) {
    List<RowCheck> valueChecks = new ArrayList<>();
    boolean nullableKeys = load.keyOrigin() == BoundLoad.KeyOrigin.NULLABLE_INDEX;
    for (FlowField field : nullableKeys ? load.getWrittenFields() : load.getNonKeyFields()) {
      if (!field.getTargetColumn().nullable()) {
        valueChecks.add(
            new RowCheck(
                "not_null",
                field.getName() + " is NULL",
                SqlState.NOT_NULL_VIOLATION,
                stagingLoader.buildIsNull(field.value())));
      }
    }
    BoundLoad.Scd2Spec versions = load.scd2();
    if (versions != null) {
      valueChecks.add(
          new RowCheck(
              "not_null",
              "its EFFECTIVE time is NULL",
              SqlState.NOT_NULL_VIOLATION,
              Exprs.buildIsNull(versions.effectiveTime())));
    }
    valueChecks.addAll(load.checks());
    for (RowCheck check : valueChecks) {
      Expr failureCondition =
          Call.of(
              Call.CASE,
              DataType.BOOLEAN,
              load.deleteCondition(),
              Literal.FALSE,
              check.failureCondition());
      checks.add(
          load.deleteCondition().equals(Literal.FALSE)
              ? check
              : new RowCheck(check.name(), check.reason(), check.sqlState(), failureCondition));
    }
  }

  /** Evaluates each check once, and stores the row numbers of the excluded rows. */
  private void validateRows(Rel rows, List<RowCheck> checks) {
    try (SpillBuffer rowNumbers = new SpillBuffer(List.of(DataType.BIGINT))) {
      rejectRows(rows, checks, rowNumbers);
      if (rowNumbers.getRowCount() > 0) {
        List<Column> columns = List.of(rowNumber);
        TargetTable table = executionContext.createWorkTable(load.target().getSite(), columns);
        excludedRows =
            executionContext.prepareScan(
                table,
                columns,
                List.of(rowNumber),
                InsertExecutor.createWithoutCasts(executionContext, table, columns)
                    .insertRows(rowNumbers.readRows()));
      }
    }
  }

  /** Adds each failing row to the rejects, under the first check that it fails. */
  void rejectRows(Rel rows, List<RowCheck> checks, @Nullable SpillBuffer rowNumbers) {
    List<Expr> caseArguments = new ArrayList<>();
    for (int i = 0; i < checks.size(); i++) {
      caseArguments.add(checks.get(i).failureCondition());
      caseArguments.add(Literal.of(i));
    }
    caseArguments.add(Literal.ofNull(DataType.BIGINT));
    Column failedCheckIndex = new Column("verdict", DataType.BIGINT);
    Rel failedRows =
        new Filter(
            Project.appendColumns(
                rows,
                Map.of(failedCheckIndex, new Call(Call.CASE, caseArguments, DataType.BIGINT))),
            List.of(Exprs.buildIsNotNull(failedCheckIndex)));
    List<Column> outputs = new ArrayList<>(load.getValueColumns());
    int fieldCount = outputs.size();
    outputs.addAll(
        List.of(stagingLoader.conversionErrors, stagingLoader.rowNumber, failedCheckIndex));
    try (RowStream stream = executionContext.streamRows(failedRows, outputs)) {
      for (RowBatch batch = stream.readNextBatch(); batch != null; batch = stream.readNextBatch()) {
        RowBatch excludedNumbers = new RowBatch(List.of(DataType.BIGINT), batch.getRowCount());
        for (int row = 0; row < batch.getRowCount(); row++) {
          RowCheck check = checks.get((int) batch.getColumn(fieldCount + 2).getLong(row));
          long sourceRowNumber = batch.getColumn(fieldCount + 1).getLong(row);
          excludedNumbers.appendRow(List.of(sourceRowNumber));
          if (!check.name().equals(SKIP_CHECK)) {
            rejects.addRow(
                batch.getRow(row).subList(0, fieldCount),
                (String) batch.getColumn(fieldCount).getObject(row),
                sourceRowNumber > 0,
                check);
          }
        }
        if (rowNumbers != null) {
          rowNumbers.addBatch(excludedNumbers);
        }
      }
    }
  }

  /** Returns the rows that pass all checks. */
  Rel getValidRows() {
    return excludedRows == null
        ? stagingLoader.createScan()
        : new Join(
            Join.JoinKind.ANTI,
            stagingLoader.createScan(),
            excludedRows,
            List.of(Call.ofPredicate("=", stagingLoader.rowNumber, rowNumber)));
  }

  /** Returns whether the valid rows of an SCD2 load may have several changes of one key. */
  boolean hasChangeSequences() {
    return hasChangeSequences;
  }

  long getValidRowCount() {
    return stagingLoader.getRowCount()
        - (excludedRows == null ? 0 : (long) excludedRows.getTableProfile().rows());
  }
}
