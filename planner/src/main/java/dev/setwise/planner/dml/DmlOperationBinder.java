package dev.setwise.planner.dml;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.bind.DmlBinder;
import dev.setwise.planner.parse.Command;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;
import org.jspecify.annotations.Nullable;

/** Binds UPDATE, DELETE, MERGE and TRUNCATE. */
public final class DmlOperationBinder {
  private final TargetBinder targetBinder;
  private final DmlBinder binder;
  private final Consumer<WriteInput> jsonValidator;

  /**
   * Creates a binder.
   *
   * @param jsonValidator receives each assignment to a JSON column, before the assignment cast
   */
  public DmlOperationBinder(
      TargetBinder targetBinder, DmlBinder binder, Consumer<WriteInput> jsonValidator) {
    this.jsonValidator = jsonValidator;
    this.targetBinder = targetBinder;
    this.binder = binder;
  }

  /** A bound statement, and the scope in which its RETURNING clause is bound. */
  record ScopedDml(BoundDml dml, DmlScope scope) {}

  /** Binds an UPDATE, DELETE or MERGE. */
  public BoundDml bindDml(Command command) {
    return bindInScope(command).dml();
  }

  ScopedDml bindInScope(Command command) {
    return switch (command) {
      case Command.Update update -> {
        DmlScope scope = createScope(update, update.with(), update.target(), update.from());
        DmlOperation.BoundWhenClause clause =
            scope.bindClause(
                Command.MatchKind.MATCHED,
                null,
                Command.MergeAction.UPDATE,
                update.assignments(),
                false);
        yield bindOperation(scope, "UPDATE", update.where(), List.of(clause));
      }
      case Command.Delete delete ->
          bindOperation(
              createScope(delete, delete.with(), delete.target(), delete.using()),
              "DELETE FROM",
              delete.where(),
              List.of(
                  DmlOperation.BoundWhenClause.createDelete(
                      Command.MatchKind.MATCHED, Literal.TRUE)));
      case Command.Merge merge -> bindMerge(merge);
      default ->
          throw new IllegalArgumentException(
              "command is not UPDATE, DELETE or MERGE: " + command.getClass());
    };
  }

  private DmlScope createScope(
      Command command,
      @Nullable SqlNodeList with,
      Command.TargetTable reference,
      @Nullable SqlNode from) {
    DmlBinder scope = binder.withCtes(with, from, command.getChildNodes());
    boolean overridesIdentity =
        command instanceof Command.Merge merge
            && merge.clauses().stream().anyMatch(Command.WhenClause::overridesIdentity);
    TargetTable target =
        scope
            .callAtPosition(reference.table(), () -> targetBinder.bindTarget(reference.table()))
            .withIdentityOverride(overridesIdentity);
    return new DmlScope(
        scope,
        target,
        reference,
        target.createScan(),
        from == null ? null : scope.bindFromClause(from),
        jsonValidator);
  }

  private ScopedDml bindMerge(Command.Merge merge) {
    DmlScope scope = createScope(merge, merge.with(), merge.target(), merge.source());
    List<DmlOperation.BoundWhenClause> clauses = new ArrayList<>();
    for (Command.WhenClause when : merge.clauses()) {
      if (when.deleteCondition() != null) {
        clauses.add(bindDeleteWhere(scope, when, when.deleteCondition()));
      }
      clauses.add(bindWhenClause(scope, when));
    }
    return bindOperation(scope, "MERGE INTO", merge.on(), clauses);
  }

  private static DmlOperation.BoundWhenClause bindWhenClause(
      DmlScope scope, Command.WhenClause when) {
    return scope.bindClause(
        when.match(),
        when.condition(),
        when.action(),
        when.assignments(),
        when.overridesIdentity());
  }

  /**
   * Binds Oracle's DELETE WHERE as a clause that precedes its UPDATE. It deletes the rows that the
   * UPDATE applies to, if their new values satisfy {@code condition}.
   */
  private static DmlOperation.BoundWhenClause bindDeleteWhere(
      DmlScope scope, Command.WhenClause when, SqlNode condition) {
    DmlOperation.BoundWhenClause update = bindWhenClause(scope, when);
    Expr predicate =
        scope.binder.bindCondition(condition, "DELETE WHERE", scope.getVisibleRows(when.match()));
    Map<Column, Expr> newValues = new HashMap<>();
    for (Column column : Exprs.getReferencedColumns(predicate)) {
      ColumnProfile stored = scope.scan.getSourceColumns().get(column);
      if (stored == null) {
        continue;
      }
      Expr value = update.values().getOrDefault(stored, column);
      if (update.defaults().contains(stored)
          || scope.target.writeMetadata().getColumnMetadata(stored).generated()
          || ExprProperties.isVolatile(value)) {
        throw scope
            .binder
            .createError(
                SqlState.FEATURE_NOT_SUPPORTED,
                "DELETE WHERE cannot test column \"%s\": its new value is a default, generated or volatile"
                    .formatted(scope.target.getColumnName(stored)),
                condition)
            .withHint("Compute the value in the source of the MERGE.");
      }
      newValues.put(column, value);
    }
    return DmlOperation.BoundWhenClause.createDelete(
        when.match(),
        Call.of(
            Call.CASE,
            DataType.BOOLEAN,
            update.condition(),
            scope.binder.substituteColumns(predicate, newValues),
            Literal.FALSE));
  }

  private static ScopedDml bindOperation(
      DmlScope scope,
      String commandName,
      @Nullable SqlNode on,
      List<DmlOperation.BoundWhenClause> clauses) {
    boolean isMerge = commandName.startsWith("MERGE");
    List<Expr> conditions =
        Exprs.splitConjuncts(
            scope.binder.bindCondition(
                on, isMerge ? "ON" : "WHERE", scope.getVisibleRows(Command.MatchKind.MATCHED)));
    Rel from = scope.source == null ? null : scope.source.getRel();
    boolean isSemiJoin =
        from != null
            && !isMerge
            && Collections.disjoint(
                Exprs.getReferencedColumns(clauses.get(0).getExpressions()), from.getColumnSet());
    DmlOperation operation =
        new DmlOperation(
            scope.target,
            scope.scan,
            from,
            conditions,
            clauses,
            isSemiJoin
                ? DmlOperation.MatchCardinality.ANY
                : DmlOperation.MatchCardinality.AT_MOST_ONCE);
    return new ScopedDml(BoundDml.of(commandName, operation), scope);
  }

  public List<TargetTable> bindTruncate(Command.Truncate truncate) {
    return truncate.targets().stream()
        .map(name -> binder.callAtPosition(name, () -> targetBinder.bindTarget(name)))
        .toList();
  }
}
