package dev.setwise.planner.dml;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.function.Coercions;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.sql.SelfReference;
import dev.setwise.core.type.ColumnVector;
import dev.setwise.planner.parse.Command;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds the dependencies between a batch's entries that pass through the target's constraints and
 * counters, and not through its rows.
 */
final class BatchOrderAnalyzer {
  private BatchOrderAnalyzer() {}

  /**
   * Returns whether the target's foreign keys to itself hold after each entry if they hold after
   * all. That is so for an update of other columns, and for inserts that reference no later entry.
   */
  static boolean keepsSelfReferencesValid(BoundChange change, ParameterTable table) {
    return Objects.requireNonNull(change.findTarget()).writeMetadata().selfReferences().stream()
        .allMatch(reference ->
            switch (change) {
              case BoundInsert.IntoTable insert -> referencesNoLaterEntry(insert, reference, table);
              case BoundDml dml ->
                  dml.operation().clauses().stream()
                      .allMatch(clause ->
                          clause.action() == Command.MergeAction.UPDATE
                              && Stream.concat(
                                      reference.childColumns().stream(),
                                      reference.parentColumns().stream())
                                  .noneMatch(column -> BatchPlan.assignsColumn(clause, column)));
              default -> false;
            });
  }

  private static boolean referencesNoLaterEntry(
      BoundInsert.IntoTable insert, SelfReference reference, ParameterTable table) {
    List<ColumnVector> parentKey = evaluateIntegerKey(insert, reference.parentColumns(), table);
    List<ColumnVector> childKey = evaluateIntegerKey(insert, reference.childColumns(), table);
    if (parentKey == null || childKey == null) {
      return false;
    }
    Set<Object> referencedKeys = new HashSet<>();
    for (int entry = 0; entry < table.getEntryCount(); entry++) {
      Object key = KeyValues.getKey(parentKey, entry);
      if (key != null && referencedKeys.contains(key)) {
        return false;
      }
      Optional.ofNullable(KeyValues.getKey(childKey, entry)).ifPresent(referencedKeys::add);
    }
    return true;
  }

  /** Returns the inserted values of {@code columns}, or null unless all are known integers. */
  private static @Nullable List<ColumnVector> evaluateIntegerKey(
      BoundInsert.IntoTable insert, List<ColumnProfile> columns, ParameterTable table) {
    List<ColumnVector> key = new ArrayList<>();
    for (ColumnProfile column : columns) {
      int index = insert.columns().indexOf(column);
      ColumnVector values =
          index < 0 ? null : table.evaluateColumn(insert.assignmentCasts().get(index).value());
      if (values == null || !column.type().kind().isInteger()) {
        return null;
      }
      key.add(values);
    }
    return key;
  }

  /**
   * Returns whether executing the entries of {@code change} together, in {@code roundCount} rounds,
   * may differ from executing them in order. An entry never changes its {@code keyColumns}.
   */
  static boolean dependsOnOrder(
      ExecutionContext executionContext,
      BoundChange change,
      Set<ColumnProfile> keyColumns,
      int roundCount) {
    DmlOperation operation =
        switch (change) {
          case BoundDml dml -> dml.operation();
          case BoundUpsert upsert when upsert.update() != null -> upsert.toUpdate();
          default -> null;
        };
    if (operation == null) {
      return false;
    }
    TargetTable target = operation.target();
    List<List<ColumnProfile>> otherKeys =
        target.getUniqueKeys().stream()
            .filter(key -> !keyColumns.containsAll(key) || !key.containsAll(keyColumns))
            .toList();
    boolean deletes = operation.getActions().contains(Command.MergeAction.DELETE);
    boolean inserts = operation.getActions().contains(Command.MergeAction.INSERT);
    boolean insertsAfterFirstRound =
        inserts
            && roundCount > 1
            && (deletes
                || operation.clauses().stream()
                    .anyMatch(clause ->
                        clause.match() == Command.MatchKind.SOURCE_ONLY
                            && !clause.condition().equals(Literal.TRUE)));
    if (insertsAfterFirstRound
        && target.table().columns().stream()
            .anyMatch(column -> target.isCounter(column) && !keyColumns.contains(column))) {
      return true;
    }
    for (List<ColumnProfile> key : otherKeys) {
      boolean updatesKey =
          operation.clauses().stream()
              .anyMatch(clause ->
                  clause.action() == Command.MergeAction.UPDATE
                      && key.stream().anyMatch(column -> BatchPlan.assignsColumn(clause, column)));
      if ((updatesKey || (deletes && inserts))
          && (roundCount > 1 || takesStoredKey(executionContext, change, operation, key))) {
        return true;
      }
    }
    return false;
  }

  /**
   * Returns whether an entry may give a row the {@code key} that another row has now. In order,
   * that is an error unless an earlier entry releases the key.
   */
  private static boolean takesStoredKey(
      ExecutionContext executionContext,
      BoundChange change,
      DmlOperation operation,
      List<ColumnProfile> key) {
    List<DmlOperation.BoundWhenClause> clauses = new ArrayList<>(operation.clauses());
    if (change instanceof BoundUpsert upsert) {
      Map<ColumnProfile, Expr> values = new LinkedHashMap<>(upsert.excluded());
      clauses.add(DmlOperation.BoundWhenClause.createInsert(Literal.TRUE, values));
    }
    List<Column> oldKey =
        key.stream().map(column -> TargetTable.getScanColumn(operation.scan(), column)).toList();
    for (DmlOperation.BoundWhenClause clause : clauses) {
      if (key.stream().anyMatch(clause.defaults()::contains)) {
        return true;
      } else if (key.stream().noneMatch(clause.values()::containsKey)) {
        continue;
      }
      ChangeSet changeSet = ChangeSet.of(operation.withClauses(List.of(clause)), false, oldKey);
      Function<ColumnProfile, Expr> getOldValue =
          column -> changeSet.getCarried(oldKey.get(key.indexOf(column)));
      Function<ColumnProfile, Expr> getNewValue =
          column ->
              Objects.requireNonNullElse(changeSet.values().get(column), getOldValue.apply(column));
      Expr isUnchanged =
          Exprs.buildAnd(
              key.stream()
                  .map(column ->
                      Coercions.buildComparison(
                          "=",
                          getOldValue.apply(column),
                          getNewValue.apply(column),
                          executionContext.getZone()))
                  .toList());
      Rel changedRows = Filter.of(changeSet.rel(), List.of(Exprs.buildIsNotTrue(isUnchanged)));
      Scan storedRows = operation.target().createScan();
      // The probe must not evaluate a volatile call, which may have effects.
      if (changeSet
              .rel()
              .anyMatch(operator ->
                  operator.getExpressions().stream().anyMatch(ExprProperties::isVolatile))
          || executionContext.countRows(
                  new Join(
                      Join.JoinKind.SEMI,
                      changedRows,
                      storedRows,
                      TargetTable.buildKeyConditions(storedRows, key, getNewValue)))
              > 0) {
        return true;
      }
    }
    return false;
  }
}
