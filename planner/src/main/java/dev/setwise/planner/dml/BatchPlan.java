package dev.setwise.planner.dml;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Param;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.type.ColumnVector;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.planner.parse.Command;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A write over a {@link ParameterTable}, with the conditions under which its entries are
 * independent.
 *
 * @param changeFactory returns the write for some rows of the table
 * @param keys by target column, the values that confine each entry to its target rows, so that
 *     entries with different keys commute; empty if one statement applies the entries in order
 * @param changesOneRow whether an entry changes at most one row, and a write without a capture
 *     keeps the order of generated values
 */
record BatchPlan(
    Function<Rel, BoundChange> changeFactory,
    Map<ColumnProfile, ColumnVector> keys,
    boolean changesOneRow) {
  /** Returns the plan of {@code change}, or null if its entries may depend on each other. */
  static @Nullable BatchPlan of(BoundChange change, ParameterTable table, ZoneId zone) {
    BatchPlan plan =
        switch (change) {
          case BoundInsert.IntoTable insert -> planInsert(insert, table);
          case BoundInsert.IntoFile _ -> null;
          case BoundUpsert upsert -> planUpsert(upsert, table, zone);
          case BoundDml dml -> planDml(dml, table);
        };
    return plan != null
            && table.isSupported()
            && BatchOrderAnalyzer.keepsSelfReferencesValid(change, table)
        ? plan
        : null;
  }

  private static BatchPlan planInsert(BoundInsert.IntoTable insert, ParameterTable table) {
    table.addSource(insert.writeInput().rows());
    return new BatchPlan(
        rows -> withEntries(insert, table, rows), Map.of(), table.hasOneRowPerEntry());
  }

  private static BoundInsert.IntoTable withEntries(
      BoundInsert.IntoTable insert, ParameterTable table, Rel rows) {
    return insert.withRows(
        table.isSourceEvaluated() ? rows : InsertCapture.sortBy(rows, table.entryIndex));
  }

  private static @Nullable BatchPlan planUpsert(
      BoundUpsert upsert, ParameterTable table, ZoneId zone) {
    BoundInsert.IntoTable insert = upsert.insert();
    table.addSource(insert.writeInput().rows());
    DmlOperation.BoundWhenClause update =
        upsert.update() == null ? null : upsert.update().mapExpressions(table::liftExpression);
    Map<ColumnProfile, ColumnVector> keys = new LinkedHashMap<>();
    for (ColumnProfile column :
        update == null ? List.<ColumnProfile>of() : upsert.conflictColumns()) {
      int index = insert.columns().indexOf(column);
      ColumnVector key =
          index < 0 ? null : table.evaluateColumn(insert.assignmentCasts().get(index).value());
      if (key == null
          || !KeyValues.supportsType(key.getType())
          || (assignsColumn(Objects.requireNonNull(update), column)
              && !upsert.assignsExcluded(column, zone))) {
        return null;
      }
      keys.put(column, key);
    }
    return !table.hasOneRowPerEntry()
            || (upsert.indexPredicate() != null
                && Exprs.anyMatch(upsert.indexPredicate(), Param.class::isInstance))
        ? null
        : new BatchPlan(
            rows ->
                new BoundUpsert(
                    withEntries(insert, table, rows),
                    upsert.scan(),
                    upsert.excluded(),
                    upsert.conflictColumns(),
                    upsert.indexPredicate(),
                    update),
            keys,
            true);
  }

  private static @Nullable BatchPlan planDml(BoundDml dml, ParameterTable table) {
    DmlOperation original = dml.operation();
    if (original.hasClause(Command.MatchKind.TARGET_ONLY)) {
      return null;
    } else if (original.source() != null) {
      table.addSource(original.source());
    }
    List<Expr> conditions = Exprs.mapAll(original.joinConditions(), table::liftExpression);
    List<DmlOperation.BoundWhenClause> clauses =
        original.clauses().stream()
            .map(clause -> clause.mapExpressions(table::liftExpression))
            .toList();
    DmlOperation operation = original.withClauses(clauses);
    Map<ColumnProfile, ColumnVector> keys = new LinkedHashMap<>();

    for (Expr condition : conditions) {
      for (int side = 0; condition instanceof Call call && call.hasName("=") && side < 2; side++) {
        ColumnProfile column =
            operation.scan().getSourceColumns().get(stripWideningCast(call.getArgument(side)));
        ColumnVector key = column == null ? null : table.evaluateColumn(call.getArgument(1 - side));
        if (column != null
            && key != null
            && KeyValues.supportsType(key.getType())
            && preservesKey(operation, column, key, table)) {
          keys.put(column, key);
        }
      }
    }
    TargetTable target = operation.target();
    boolean generatesNumbers =
        clauses.stream()
            .anyMatch(clause ->
                clause.action() == Command.MergeAction.INSERT
                    && target.table().columns().stream()
                        .anyMatch(column ->
                            target.isCounter(column) && !clause.values().containsKey(column)));
    DmlOperation.MatchCardinality cardinality =
        table.isSourceEvaluated() && canRunSequentially(clauses)
            ? DmlOperation.MatchCardinality.UNIQUE
            : DmlOperation.MatchCardinality.AT_MOST_ONCE;
    return keys.isEmpty()
        ? null
        : new BatchPlan(
            rows ->
                new BoundDml(
                    dml.commandName(),
                    operation.withSource(rows).withJoin(conditions, cardinality),
                    List.of()),
            keys,
            table.hasOneRowPerEntry()
                && !generatesNumbers
                && target.getUniqueKeys().stream().anyMatch(keys.keySet()::containsAll));
  }

  /** Returns whether no clause changes the rows to which a later one applies. */
  private static boolean canRunSequentially(List<DmlOperation.BoundWhenClause> clauses) {
    List<Command.MergeAction> actions =
        clauses.stream().map(DmlOperation.BoundWhenClause::action).toList();
    return actions.size() == 1
        || actions.equals(List.of(Command.MergeAction.UPDATE, Command.MergeAction.INSERT));
  }

  /** Removes a cast that maps distinct values to distinct values. */
  private static Expr stripWideningCast(Expr value) {
    if (value instanceof Call cast && cast.hasName(Call.CAST)) {
      TypeKind sourceKind = cast.getArgument(0).type().kind();
      DataType type = cast.type();
      if ((sourceKind.isInteger()
              && (type.kind().isFixedPoint() || type.kind() == TypeKind.NUMERIC))
          || (sourceKind.isText() && type.equals(DataType.TEXT))) {
        return cast.getArgument(0);
      }
    }
    return value;
  }

  /** Returns whether each row that an entry updates or inserts has that entry's {@code key}. */
  private static boolean preservesKey(
      DmlOperation operation, ColumnProfile column, ColumnVector key, ParameterTable table) {
    if (operation.target().writeMetadata().getColumnMetadata(column).generated()) {
      return false;
    }
    for (DmlOperation.BoundWhenClause clause : operation.clauses()) {
      if (clause.action() == Command.MergeAction.INSERT || assignsColumn(clause, column)) {
        ColumnVector value =
            clause.values().containsKey(column)
                ? table.evaluateColumn(clause.values().get(column))
                : null;
        if (value == null
            || !IntStream.range(0, table.getEntryCount())
                .allMatch(entry ->
                    Objects.equals(
                        KeyValues.getValue(value, entry), KeyValues.getValue(key, entry)))) {
          return false;
        }
      }
    }
    return true;
  }

  static boolean assignsColumn(DmlOperation.BoundWhenClause clause, ColumnProfile column) {
    return clause.values().containsKey(column) || clause.defaults().contains(column);
  }

  /**
   * Returns the entries in rounds: the first entry of each key, then the second, and so on.
   *
   * @param mayReorder whether a round may be in key order, in which an index is faster to update
   */
  List<int[]> splitIntoRounds(int entryCount, boolean mayReorder) {
    List<IntStream.Builder> rounds = new ArrayList<>();
    List<ColumnVector> vectors = List.copyOf(keys.values());
    Map<Object, Integer> occurrenceCounts = HashMap.newHashMap(keys.isEmpty() ? 0 : entryCount);
    for (int entry :
        mayReorder && !keys.isEmpty()
            ? sortEntries(vectors.getFirst(), entryCount)
            : IntStream.range(0, entryCount).toArray()) {
      Object key = keys.isEmpty() ? null : KeyValues.getKey(vectors, entry);
      int round = key == null ? 0 : occurrenceCounts.merge(key, 1, Integer::sum) - 1;
      if (round == rounds.size()) {
        rounds.add(IntStream.builder());
      }
      rounds.get(round).add(entry);
    }
    return rounds.stream().map(round -> round.build().toArray()).toList();
  }

  /** Returns the entries in stable order of the low 32 bits of {@code key}, if it is an integer. */
  private static int[] sortEntries(ColumnVector key, int entryCount) {
    boolean isInteger = key.getType().kind().isInteger();
    return IntStream.range(0, entryCount)
        .mapToLong(entry -> (isInteger ? key.getLong(entry) << Integer.SIZE : 0) | entry)
        .sorted()
        .mapToInt(keyAndEntry -> (int) keyAndEntry)
        .toArray();
  }
}
