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
import dev.setwise.core.function.ScalarValues;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.planner.dml.DmlOperation.BoundWhenClause;
import dev.setwise.planner.dml.ExecutionContext;
import dev.setwise.planner.dml.RowCounts;
import dev.setwise.planner.dml.TargetTable;
import dev.setwise.planner.load.BoundLoad.FlowField;
import dev.setwise.planner.parse.Command.MatchKind;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Executes an SCD2 load. Compares each valid row with the current version of its key, and stages
 * only the rows that differ, each with its {@link VersionAction}.
 */
final class Scd2Executor {
  /** The effect of a flow row on the versions of its key. */
  private enum VersionAction {
    /** The key has no version. */
    FIRST,
    /** The key's last version is closed, so a new version starts. */
    REOPEN,
    /** A tracked column has changed: the current version ends, and another starts. */
    SUCCEED,
    /**
     * The change has the start time of the last version, and replaces it to avoid an empty validity
     * interval.
     */
    CORRECT,
    /** Only untracked columns have changed. */
    OVERWRITE,
    /** The change follows another change of its key in the flow, which ends at its time. */
    FOLLOW,
    /** The change is older than the last version, and is rejected. */
    STALE;

    Literal toLiteral() {
      return Literal.of(name());
    }
  }

  private final ExecutionContext executionContext;
  private final BoundLoad load;
  private final BoundLoad.Scd2Spec versions;
  private final StagingTableLoader stagingLoader;
  private final MergeExecutor mergeExecutor;
  private final List<FlowField> overwrittenFields;
  private final List<FlowField> nonKeyFields;
  private final Scd2ChangeSequencer.ChangeSequence sequence;
  private final Column effectiveTime;
  private final Set<String> presentActions = new HashSet<>();
  private Column actionColumn = new Column("step", DataType.ofVarchar(9));
  private Scan changes;

  Scd2Executor(
      ExecutionContext executionContext,
      BoundLoad load,
      BoundLoad.Scd2Spec versions,
      StagingTableLoader stagingLoader,
      RowValidator rowValidator,
      MergeExecutor mergeExecutor) {
    this.executionContext = executionContext;
    this.load = load;
    this.versions = versions;
    this.stagingLoader = stagingLoader;
    this.mergeExecutor = mergeExecutor;
    this.sequence =
        new Scd2ChangeSequencer(executionContext, load, stagingLoader, rowValidator)
            .sequenceChanges();
    this.overwrittenFields = sequence.overwrittenFields();
    this.nonKeyFields =
        Stream.concat(versions.tracked().stream(), overwrittenFields.stream()).toList();
    this.effectiveTime = sequence.effectiveTime();
    changes = classifyChanges(sequence.rows());
    collectActions();
    if (hasAnyAction(VersionAction.FIRST)) {
      findClosedKeys();
    }
    if (hasAnyAction(VersionAction.STALE)) {
      rowValidator.rejectRows(
          changes,
          List.of(Scd2ChangeSequencer.createStaleCheck(buildActionPredicate(VersionAction.STALE))),
          null);
    }
  }

  private Column getTargetColumn(ColumnProfile column) {
    return TargetTable.getScanColumn(load.scan(), column);
  }

  private Expr buildActionPredicate(VersionAction... actions) {
    return Exprs.buildOr(
        Stream.of(actions)
            .map(action -> Call.ofPredicate("=", actionColumn, action.toLiteral()))
            .toList());
  }

  private boolean hasAnyAction(VersionAction... actions) {
    return Stream.of(actions).anyMatch(action -> presentActions.contains(action.name()));
  }

  /**
   * Returns a CASE expression that yields the first action whose condition is true. The last action
   * is the ELSE branch.
   */
  private Expr buildActionCase(List<Expr> conditions, VersionAction... actions) {
    List<Expr> args = new ArrayList<>();
    for (int i = 0; i < actions.length; i++) {
      if (i < conditions.size()) {
        if (conditions.get(i).equals(Literal.FALSE)) {
          continue;
        }
        args.add(conditions.get(i));
      }
      args.add(new Literal(actionColumn.type(), actions[i].name()));
    }
    return new Call(Call.CASE, args, actionColumn.type());
  }

  private Scan classifyChanges(Rel rows) {
    Scan scan = load.scan();

    Rel joined =
        new Join(
            Join.JoinKind.LEFT,
            rows,
            new Filter(scan, List.of(load.buildIsCurrentPredicate())),
            load.buildKeyConditions(scan));
    Expr isNewKey = Exprs.buildIsNull(getTargetColumn(load.keys().get(0).getTargetColumn()));
    Column validFrom = getTargetColumn(versions.validFrom());
    Expr actionExpr =
        buildActionCase(
            List.of(
                sequence.followsChange(),
                isNewKey,
                Call.ofPredicate("<", effectiveTime, validFrom),
                Exprs.buildNot(BoundLoad.buildDiffersPredicate(versions.tracked(), scan)),
                Call.ofPredicate("=", effectiveTime, validFrom)),
            VersionAction.FOLLOW,
            VersionAction.FIRST,
            VersionAction.STALE,
            VersionAction.OVERWRITE,
            VersionAction.CORRECT,
            VersionAction.SUCCEED);
    List<Expr> reasons =
        new ArrayList<>(List.of(isNewKey, BoundLoad.buildDiffersPredicate(nonKeyFields, scan)));
    if (sequence.nextTime() != null) {
      reasons.addAll(List.of(sequence.followsChange(), Exprs.buildIsNotNull(sequence.nextTime())));
    }
    return stageChanges(new Filter(joined, List.of(Exprs.buildOr(reasons))), actionExpr);
  }

  private Scan stageChanges(Rel rows, Expr actionExpr) {
    actionColumn = actionColumn.createCopy();
    List<Column> columns = new ArrayList<>(stagingLoader.createScan().getColumns());
    columns.addAll(sequence.addedColumns());
    columns.add(actionColumn);
    return executionContext.materializeRows(
        Project.appendColumns(rows, Map.of(actionColumn, actionExpr)),
        columns,
        BoundLoad.getValueColumns(load.keys()),
        load.target().getSite());
  }

  private void collectActions() {
    presentActions.clear();
    if (changes.getTableProfile().rows() > 0) {
      executionContext
          .streamRows(
              new Aggregate(changes, List.of(actionColumn), Map.of()), List.of(actionColumn))
          .toList()
          .forEach(row -> presentActions.add(String.valueOf(row.get(0))));
    }
  }

  /** Reclassifies the keys that have no current version but have closed versions. */
  private void findClosedKeys() {
    Column validFrom = getTargetColumn(versions.validFrom());
    Column validTo = getTargetColumn(versions.validTo());
    Column lastFrom = new Column("last_from", validFrom.type());
    Column lastTo = new Column("last_to", validTo.type());
    List<Column> keys =
        load.keys().stream().map(key -> getTargetColumn(key.getTargetColumn())).toList();
    Rel closedVersions =
        new Join(
            Join.JoinKind.INNER,
            new Filter(changes, List.of(buildActionPredicate(VersionAction.FIRST))),
            load.scan(),
            load.buildKeyConditions(load.scan()));
    Map<Column, AggregateCall> aggregateCalls = new LinkedHashMap<>();
    aggregateCalls.put(lastFrom, AggregateCall.of("max", validFrom.type(), validFrom));
    aggregateCalls.put(lastTo, AggregateCall.of("max", validTo.type(), validTo));
    Rel lastVersions = new Aggregate(closedVersions, keys, aggregateCalls);
    Scan closedKeys =
        executionContext.materializeRows(
            lastVersions, lastVersions.getColumns(), keys, load.target().getSite());
    if (closedKeys.getTableProfile().rows() > 0) {
      Expr reopenAction =
          buildActionCase(
              List.of(
                  Call.ofPredicate("<", effectiveTime, lastTo),
                  Call.ofPredicate("=", effectiveTime, lastFrom)),
              VersionAction.STALE,
              VersionAction.CORRECT,
              VersionAction.REOPEN);
      Expr actionExpr =
          Call.of(
              Call.CASE,
              actionColumn.type(),
              Exprs.buildOr(
                  List.of(
                      Exprs.buildIsNull(keys.get(0)), buildActionPredicate(VersionAction.FOLLOW))),
              actionColumn,
              reopenAction);
      changes =
          stageChanges(
              new Join(
                  Join.JoinKind.LEFT, changes, closedKeys, load.buildKeyConditions(load.scan())),
              actionExpr);
      collectActions();
    }
  }

  RowCounts applyChanges() {
    RowCounts counts = closeMissingKeys();
    List<BoundWhenClause> clauses = new ArrayList<>();
    if (hasAnyAction(VersionAction.SUCCEED)) {
      clauses.add(
          BoundWhenClause.createUpdate(
              MatchKind.MATCHED,
              Exprs.buildAnd(
                  List.of(
                      buildActionPredicate(VersionAction.SUCCEED), load.buildIsCurrentPredicate())),
              buildCloseAssignments(overwrittenFields, effectiveTime)));
    }
    Column nextTime = sequence.nextTime();
    if (nextTime != null && hasAnyAction(VersionAction.OVERWRITE)) {
      // The key's first change confirms the current version, which its next change ends.
      clauses.add(
          BoundWhenClause.createUpdate(
              MatchKind.MATCHED,
              Exprs.buildAnd(
                  List.of(
                      buildActionPredicate(VersionAction.OVERWRITE),
                      Exprs.buildIsNotNull(nextTime),
                      load.buildIsCurrentPredicate())),
              buildCloseAssignments(overwrittenFields, nextTime)));
    }
    if (hasAnyAction(VersionAction.CORRECT)) {
      Expr isLastVersion =
          Exprs.buildAnd(
              List.of(
                  buildActionPredicate(VersionAction.CORRECT),
                  Call.ofPredicate("=", getTargetColumn(versions.validFrom()), effectiveTime)));
      clauses.add(
          BoundWhenClause.createUpdate(
              MatchKind.MATCHED, isLastVersion, buildOpenAssignments(nonKeyFields)));
    }
    if (!overwrittenFields.isEmpty()
        && hasAnyAction(
            VersionAction.REOPEN,
            VersionAction.SUCCEED,
            VersionAction.CORRECT,
            VersionAction.OVERWRITE)) {
      clauses.add(
          BoundWhenClause.createUpdate(
              MatchKind.MATCHED,
              BoundLoad.buildDiffersPredicate(overwrittenFields, load.scan()),
              BoundLoad.buildAssignments(overwrittenFields)));
    }
    counts =
        counts.addCounts(
            mergeExecutor.executeDml(
                new Filter(
                    changes,
                    List.of(
                        Exprs.buildNot(
                            buildActionPredicate(
                                VersionAction.FIRST, VersionAction.FOLLOW, VersionAction.STALE)))),
                clauses));
    return counts.addCounts(insertVersions());
  }

  private RowCounts insertVersions() {
    VersionAction[] actions = {
      VersionAction.FIRST, VersionAction.REOPEN, VersionAction.SUCCEED, VersionAction.FOLLOW
    };
    if (!hasAnyAction(actions)) {
      return RowCounts.NONE;
    }
    Map<ColumnProfile, Expr> values = BoundLoad.buildAssignments(load.keys());
    values.putAll(buildOpenAssignments(nonKeyFields));
    Expr validFrom = effectiveTime;
    Expr initialValidFrom = versions.initialValidFrom();
    if (initialValidFrom != null) {
      List<Expr> conditions = new ArrayList<>(List.of(buildActionPredicate(VersionAction.FIRST)));
      if (sequence.nextTime() != null) {
        // FIRST FROM must not start a version after its end.
        conditions.add(
            Exprs.buildOr(
                List.of(
                    Exprs.buildIsNull(sequence.nextTime()),
                    Call.ofPredicate("<", initialValidFrom, effectiveTime))));
      }
      validFrom =
          Call.of(
              Call.CASE,
              effectiveTime.type(),
              Exprs.buildAnd(conditions),
              initialValidFrom,
              effectiveTime);
    }
    values.put(versions.validFrom(), validFrom);
    return mergeExecutor.insertRows(
        new Filter(changes, List.of(buildActionPredicate(actions))), values, effectiveTime);
  }

  private RowCounts closeMissingKeys() {
    Expr closeTime = versions.closeTime();
    if (closeTime == null) {
      return RowCounts.NONE;
    }
    Column validFrom = getTargetColumn(versions.validFrom());
    Expr end =
        Call.of(
            Call.CASE,
            validFrom.type(),
            Call.ofPredicate(">", validFrom, closeTime),
            validFrom,
            closeTime);
    Expr isMissing = Exprs.buildAnd(List.of(load.buildIsCurrentPredicate(), load.within()));
    return mergeExecutor.executeDml(
        stagingLoader.createScan(),
        List.of(
            BoundWhenClause.createUpdate(
                MatchKind.TARGET_ONLY, isMissing, buildCloseAssignments(List.of(), end))));
  }

  /** Returns the values of a version that is current, unless the flow has a later change. */
  private Map<ColumnProfile, Expr> buildOpenAssignments(List<FlowField> fields) {
    Map<ColumnProfile, Expr> values = buildVersionAssignments(fields, versions.openEnd(), true);
    Column nextTime = sequence.nextTime();
    if (nextTime != null) {
      buildCloseAssignments(List.of(), nextTime)
          .forEach((column, closedValue) ->
              values.compute(
                  column,
                  (_, openValue) ->
                      Call.of(
                          Call.CASE,
                          column.type(),
                          Exprs.buildIsNull(nextTime),
                          openValue,
                          closedValue)));
    }
    return values;
  }

  private Map<ColumnProfile, Expr> buildCloseAssignments(List<FlowField> fields, Expr end) {
    return buildVersionAssignments(fields, end, false);
  }

  private Map<ColumnProfile, Expr> buildVersionAssignments(
      List<FlowField> fields, Expr end, boolean current) {
    Map<ColumnProfile, Expr> values = BoundLoad.buildAssignments(fields);
    values.put(versions.validTo(), end);
    ColumnProfile currentFlag = versions.currentFlag();
    if (currentFlag != null) {
      TypeKind kind = currentFlag.type().kind();
      String text =
          kind.isNumber() || kind == TypeKind.BOOLEAN ? (current ? "1" : "0") : current ? "Y" : "N";
      values.put(
          currentFlag,
          new Literal(
              currentFlag.type(),
              ScalarValues.parseValue(text, currentFlag.type(), executionContext.getZone())));
    }
    return values;
  }
}
