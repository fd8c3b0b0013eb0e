package dev.setwise.planner.dml;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.planner.parse.Command;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The common form of UPDATE, DELETE, MERGE and a keyed LOAD: source rows joined with target rows,
 * and WHEN clauses, of which the first applicable one determines each row's action.
 *
 * @param scan the target's rows, from {@link TargetTable#createScan}
 * @param source null if the statement reads only its target
 */
public record DmlOperation(
    TargetTable target,
    Scan scan,
    @Nullable Rel source,
    List<Expr> joinConditions,
    List<BoundWhenClause> clauses,
    MatchCardinality matchCardinality) {

  /** The guarantee or requirement on the number of source rows that match a target row. */
  public enum MatchCardinality {
    /** Changing a row twice is error 21000. */
    AT_MOST_ONCE,
    /** Only the existence of a match matters, because no clause reads the source. */
    ANY,
    /**
     * At most one match is guaranteed. The source reads only work tables, and executing the clauses
     * sequentially is equivalent to executing them together.
     */
    UNIQUE
  }

  /**
   * One WHEN clause.
   *
   * @param values the assigned values, each cast to its column's type
   * @param defaults the columns that an update sets to their defaults
   */
  public record BoundWhenClause(
      Command.MatchKind match,
      Expr condition,
      Command.MergeAction action,
      Map<ColumnProfile, Expr> values,
      Set<ColumnProfile> defaults) {

    public static BoundWhenClause createUpdate(
        Command.MatchKind match, Expr condition, Map<ColumnProfile, Expr> values) {
      return new BoundWhenClause(match, condition, Command.MergeAction.UPDATE, values, Set.of());
    }

    public static BoundWhenClause createDelete(Command.MatchKind match, Expr condition) {
      return new BoundWhenClause(match, condition, Command.MergeAction.DELETE, Map.of(), Set.of());
    }

    public static BoundWhenClause createInsert(Expr condition, Map<ColumnProfile, Expr> values) {
      return new BoundWhenClause(
          Command.MatchKind.SOURCE_ONLY, condition, Command.MergeAction.INSERT, values, Set.of());
    }

    BoundWhenClause mapExpressions(UnaryOperator<Expr> mapper) {
      Map<ColumnProfile, Expr> mappedValues = new LinkedHashMap<>(values);
      mappedValues.replaceAll((_, value) -> mapper.apply(value));
      return new BoundWhenClause(match, mapper.apply(condition), action, mappedValues, defaults);
    }

    List<Expr> getExpressions() {
      List<Expr> allExpressions = new ArrayList<>(values.values());
      allExpressions.add(condition);
      return allExpressions;
    }
  }

  DmlOperation withClauses(List<BoundWhenClause> newClauses) {
    return new DmlOperation(target, scan, source, joinConditions, newClauses, matchCardinality);
  }

  DmlOperation withSource(Rel rows) {
    return new DmlOperation(target, scan, rows, joinConditions, clauses, matchCardinality);
  }

  DmlOperation withJoin(List<Expr> conditions, MatchCardinality cardinality) {
    return new DmlOperation(target, scan, source, conditions, clauses, cardinality);
  }

  /** Returns the changed rows of each side, for plans and lineage. */
  List<WriteInput> buildWriteInputs() {
    List<WriteInput> writeInputs = new ArrayList<>();
    for (DmlOperation side : splitByMatchSide()) {
      ChangeSet changeSet = ChangeSet.of(side, false);
      Map<String, Expr> columns = new LinkedHashMap<>();
      changeSet
          .values()
          .forEach((column, value) -> columns.put(target.getColumnName(column), value));
      writeInputs.add(WriteInput.of(target, changeSet.rel(), columns, side.getActions()));
    }
    return writeInputs;
  }

  boolean hasClause(Command.MatchKind match) {
    return clauses.stream().anyMatch(clause -> clause.match() == match);
  }

  List<Expr> getExpressions() {
    List<Expr> allExpressions = new ArrayList<>(joinConditions);
    clauses.forEach(clause -> allExpressions.addAll(clause.getExpressions()));
    return allExpressions;
  }

  /** Returns the source columns that the conditions and clauses reference. */
  List<Column> getUsedSourceColumns() {
    Set<Column> usedColumns = Exprs.getReferencedColumns(getExpressions());
    return Objects.requireNonNull(source).getColumns().stream()
        .filter(usedColumns::contains)
        .toList();
  }

  Set<Command.MergeAction> getActions() {
    Set<Command.MergeAction> actions = EnumSet.noneOf(Command.MergeAction.class);
    clauses.forEach(clause -> actions.add(clause.action()));
    actions.remove(Command.MergeAction.NOTHING);
    return actions;
  }

  /**
   * Splits this operation into the clauses for target-only rows and the clauses for source rows.
   */
  List<DmlOperation> splitByMatchSide() {
    Map<Boolean, List<BoundWhenClause>> sides =
        clauses.stream()
            .collect(
                Collectors.partitioningBy(
                    clause -> clause.match() == Command.MatchKind.TARGET_ONLY));
    return Stream.of(sides.get(true), sides.get(false))
        .map(this::withClauses)
        .filter(side -> !side.getActions().isEmpty())
        .toList();
  }

  public RowCounts executeDml(ExecutionContext executionContext) {
    return new DmlExecutor(executionContext, null).executeDml(this);
  }
}
