package dev.setwise.planner.dml;

import com.google.common.collect.Iterables;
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
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.sql.SelfReference;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.parse.Command;
import dev.setwise.rules.analysis.ConstraintUsageTracker;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * The query for one side of a {@link DmlOperation}, with one row for each row to insert, update or
 * delete.
 *
 * @param clause the index of the applicable clause
 * @param rowIdentity the columns that identify the target row; NULL for an insert
 * @param oldValues the stored value of each column of a self-reference; NULL for an insert
 * @param values the new value of each column that the clause sets
 * @param carried the output for each requested column of the source or the target's scan
 * @param duplicateCount the number of equal target rows, if the target has no row identity and
 *     changes are captured; otherwise null
 */
record ChangeSet(
    Rel rel,
    List<DmlOperation.BoundWhenClause> clauses,
    Column clause,
    Map<ColumnProfile, Column> rowIdentity,
    Map<ColumnProfile, Column> oldValues,
    Map<ColumnProfile, Column> values,
    Map<Column, Column> carried,
    @Nullable Column duplicateCount) {
  /**
   * Builds the query.
   *
   * @param includeIdentity false to omit the row identity, for a statement that needs none
   */
  static ChangeSet of(DmlOperation change, boolean includeIdentity) {
    return of(change, includeIdentity, null);
  }

  /**
   * Builds the query with the additional {@code carriedColumns}. One that the row does not have,
   * such as a source column of a target-only row, is NULL.
   */
  static ChangeSet of(
      DmlOperation change, boolean includeIdentity, @Nullable List<Column> carriedColumns) {
    Column duplicateCount = null;
    Scan scan = change.scan();
    List<ColumnProfile> key = includeIdentity ? change.target().getRowIdentity() : List.of();
    ConstraintUsageTracker.recordTableIf(!key.isEmpty(), change.target().table());
    List<DmlOperation.BoundWhenClause> clauses = change.clauses();
    Rel rows = scan;
    if (includeIdentity && key.isEmpty()) {
      // Rows that are equal in every column are indistinguishable, and receive the same change.
      key = change.target().table().columns();
      duplicateCount =
          carriedColumns == null ? null : new Column("duplicate_count", DataType.BIGINT);
      rows =
          new Aggregate(
              scan,
              scan.getColumns(),
              duplicateCount == null ? Map.of() : Map.of(duplicateCount, AggregateCall.COUNT_ROWS));
      clauses = alignUpdateColumns(clauses, scan);
    }
    Expr isMatched = Literal.TRUE;
    if (change.hasClause(Command.MatchKind.MATCHED)
        && change.hasClause(Command.MatchKind.SOURCE_ONLY)) {
      Column marker =
          key.stream()
              .filter(column -> !column.nullable())
              .map(column -> TargetTable.getScanColumn(scan, column))
              .findFirst()
              .orElse(new Column("matched", DataType.BOOLEAN));
      rows =
          rows.getColumnSet().contains(marker)
              ? rows
              : Project.appendColumns(rows, Map.of(marker, Literal.TRUE));
      isMatched = Exprs.buildIsNotNull(marker);
    }
    rows = joinSourceAndTarget(change, rows);

    Column clause = new Column(WriteInput.CLAUSE_INDEX_COLUMN, DataType.BIGINT);
    Map<Column, Expr> outputs = new LinkedHashMap<>();
    if (clauses.size() == 1) {
      rows = Filter.of(rows, Exprs.splitConjuncts(clauses.get(0).condition()));
      outputs.put(clause, Literal.of(0));
    } else {
      rows =
          new Filter(
              Project.appendColumns(rows, Map.of(clause, buildClauseIndex(clauses, isMatched))),
              List.of(Exprs.buildIsNotNull(clause)));
      outputs.put(clause, clause);
    }
    Map<ColumnProfile, Column> rowIdentity = new LinkedHashMap<>();
    for (ColumnProfile column : key) {
      Column scanColumn = TargetTable.getScanColumn(scan, column);
      rowIdentity.put(column, scanColumn.createCopy());
      outputs.put(rowIdentity.get(column), scanColumn);
    }
    Map<ColumnProfile, Column> oldValues = new LinkedHashMap<>();
    for (SelfReference reference :
        includeIdentity
            ? change.target().writeMetadata().selfReferences()
            : List.<SelfReference>of()) {
      for (ColumnProfile column :
          Iterables.concat(reference.childColumns(), reference.parentColumns())) {
        Column scanColumn = TargetTable.getScanColumn(scan, column);
        outputs.put(oldValues.computeIfAbsent(column, _ -> scanColumn.createCopy()), scanColumn);
      }
    }
    Map<ColumnProfile, Column> values = new LinkedHashMap<>();
    for (ColumnProfile column : getAssignedColumns(clauses)) {
      Expr value = buildAssignedValue(clauses, clause, column);
      values.put(column, new Column(change.target().getColumnName(column), value.type()));
      outputs.put(values.get(column), value);
    }
    Map<Column, Column> carried = new LinkedHashMap<>();
    for (Column column : Objects.requireNonNullElse(carriedColumns, List.<Column>of())) {
      outputs.put(
          carried.computeIfAbsent(column, Column::createCopy),
          rows.getColumnSet().contains(column) ? column : Literal.ofNull(column.type()));
    }
    if (duplicateCount != null) {
      outputs.put(duplicateCount, duplicateCount);
    }
    return new ChangeSet(
        new Project(rows, outputs),
        clauses,
        clause,
        rowIdentity,
        oldValues,
        values,
        carried,
        duplicateCount);
  }

  /** Returns the output that carries {@code column}. */
  Column getCarried(Column column) {
    return Objects.requireNonNull(carried.get(column));
  }

  private static Rel joinSourceAndTarget(DmlOperation change, Rel target) {
    Rel source = change.source();
    if (source == null) {
      return Filter.of(target, change.joinConditions());
    } else if (change.hasClause(Command.MatchKind.TARGET_ONLY)) {
      return new Join(Join.JoinKind.ANTI, target, source, change.joinConditions());
    } else if (!change.hasClause(Command.MatchKind.MATCHED)) {
      return new Join(Join.JoinKind.ANTI, source, target, change.joinConditions());
    } else if (change.matchCardinality() == DmlOperation.MatchCardinality.ANY) {
      return new Join(Join.JoinKind.SEMI, target, source, change.joinConditions());
    }
    return new Join(
        change.hasClause(Command.MatchKind.SOURCE_ONLY) ? Join.JoinKind.LEFT : Join.JoinKind.INNER,
        source,
        target,
        change.joinConditions());
  }

  /**
   * Returns an expression for the index of the first applicable clause, which is NULL if its action
   * is DO NOTHING.
   */
  private static Expr buildClauseIndex(List<DmlOperation.BoundWhenClause> clauses, Expr isMatched) {
    if (isMatched.equals(Literal.TRUE)) {
      return buildFirstMatchCase(clauses, match -> true);
    }
    Expr matchedClauseIndex =
        buildFirstMatchCase(clauses, match -> match == Command.MatchKind.MATCHED);
    return Call.of(
        Call.CASE,
        DataType.BIGINT,
        isMatched,
        matchedClauseIndex,
        buildFirstMatchCase(clauses, match -> match != Command.MatchKind.MATCHED));
  }

  private static Expr buildFirstMatchCase(
      List<DmlOperation.BoundWhenClause> clauses, Predicate<Command.MatchKind> matchFilter) {
    List<Expr> args = new ArrayList<>();
    Expr nullIndex = Literal.ofNull(DataType.BIGINT);
    for (int i = 0; i < clauses.size(); i++) {
      if (matchFilter.test(clauses.get(i).match())) {
        args.add(clauses.get(i).condition());
        args.add(
            clauses.get(i).action() == Command.MergeAction.NOTHING ? nullIndex : Literal.of(i));
      }
    }
    args.add(nullIndex);
    return new Call(Call.CASE, args, DataType.BIGINT);
  }

  private static Set<ColumnProfile> getAssignedColumns(List<DmlOperation.BoundWhenClause> clauses) {
    Set<ColumnProfile> columns = new LinkedHashSet<>();
    clauses.forEach(clause -> columns.addAll(clause.values().keySet()));
    return columns;
  }

  private static Expr buildAssignedValue(
      List<DmlOperation.BoundWhenClause> clauses, Column clause, ColumnProfile column) {
    List<Expr> args = new ArrayList<>();
    for (int i = 0; i < clauses.size(); i++) {
      Expr value = clauses.get(i).values().get(column);
      if (value != null) {
        args.add(Call.ofPredicate("=", clause, Literal.of(i)));
        args.add(value);
      }
    }
    Expr firstValue = args.get(1);
    boolean allEqual =
        IntStream.range(0, args.size() / 2).allMatch(i -> args.get(2 * i + 1).equals(firstValue));
    if (clauses.size() == 1 || (allEqual && firstValue instanceof Column)) {
      return firstValue;
    }
    args.add(Literal.ofNull(firstValue.type()));
    return new Call(Call.CASE, args, firstValue.type());
  }

  /**
   * Makes all updates set the same columns, so that they form one statement. A second statement
   * could match a row that the first has changed.
   */
  private static List<DmlOperation.BoundWhenClause> alignUpdateColumns(
      List<DmlOperation.BoundWhenClause> clauses, Scan scan) {
    List<DmlOperation.BoundWhenClause> updates =
        clauses.stream().filter(clause -> clause.action() == Command.MergeAction.UPDATE).toList();
    List<DmlOperation.BoundWhenClause> alignedClauses = new ArrayList<>();
    for (DmlOperation.BoundWhenClause clause : clauses) {
      Map<ColumnProfile, Expr> values = new LinkedHashMap<>(clause.values());
      for (ColumnProfile column :
          clause.action() == Command.MergeAction.UPDATE
              ? getAssignedColumns(updates)
              : Set.<ColumnProfile>of()) {
        if (!clause.defaults().contains(column)) {
          values.putIfAbsent(column, TargetTable.getScanColumn(scan, column));
        }
      }
      alignedClauses.add(
          new DmlOperation.BoundWhenClause(
              clause.match(), clause.condition(), clause.action(), values, clause.defaults()));
    }
    return alignedClauses;
  }

  /**
   * Groups the indexes of the clauses with {@code action} so that one statement can apply each
   * group.
   */
  Collection<List<Integer>> groupClauses(Command.MergeAction action) {
    Map<List<Set<ColumnProfile>>, List<Integer>> groups = new LinkedHashMap<>();
    for (int i = 0; i < clauses.size(); i++) {
      DmlOperation.BoundWhenClause whenClause = clauses.get(i);
      if (whenClause.action() == action) {
        groups
            .computeIfAbsent(
                List.of(whenClause.values().keySet(), whenClause.defaults()),
                key -> new ArrayList<>())
            .add(i);
      }
    }
    return groups.values();
  }

  Rel filterByClauses(Rel storedRows, List<Integer> indexes) {
    List<Expr> conditions =
        indexes.stream()
            .<Expr>map(index -> Call.ofPredicate("=", clause, Literal.of(index)))
            .toList();
    return clauses.size() == 1
        ? storedRows
        : new Filter(storedRows, List.of(Exprs.buildOr(conditions)));
  }

  /** Returns the value of a self-reference's column before the change. */
  Expr getOldValue(ColumnProfile column) {
    Column value = oldValues.get(column);
    return value == null ? Literal.ofNull(column.type()) : value;
  }

  /**
   * Returns the value of a self-reference's column after the change, which is NULL for a delete.
   */
  Expr getNewValue(ColumnProfile column) {
    List<Expr> args = new ArrayList<>();
    for (int index = 0; index < clauses.size(); index++) {
      DmlOperation.BoundWhenClause rewrittenClause = getRewrittenClause(index);
      Expr value = rewrittenClause.values().getOrDefault(column, getOldValue(column));
      if (rewrittenClause.action() != Command.MergeAction.DELETE) {
        args.add(Call.ofPredicate("=", clause, Literal.of(index)));
        args.add(Exprs.buildCast(value, column.type()));
      }
    }
    args.add(Literal.ofNull(column.type()));
    return args.size() == 1 ? args.getFirst() : new Call(Call.CASE, args, column.type());
  }

  /** Returns the clause at {@code index}, rewritten over this query's columns. */
  DmlOperation.BoundWhenClause getRewrittenClause(int index) {
    DmlOperation.BoundWhenClause originalClause = clauses.get(index);
    Map<ColumnProfile, Expr> columnValues = new LinkedHashMap<>();
    originalClause
        .values()
        .keySet()
        .forEach(column -> columnValues.put(column, Objects.requireNonNull(values.get(column))));
    return new DmlOperation.BoundWhenClause(
        originalClause.match(),
        Literal.TRUE,
        originalClause.action(),
        columnValues,
        originalClause.defaults());
  }
}
