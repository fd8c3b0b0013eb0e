package dev.setwise.planner.dml;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Query;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.Subquery;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.TypeKind;
import dev.setwise.planner.bind.Binder;
import dev.setwise.planner.bind.DmlBinder;
import dev.setwise.planner.parse.Command;
import dev.setwise.planner.parse.CommandNode;
import dev.setwise.planner.parse.GeneratedKeys;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Consumer;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;
import org.apache.calcite.sql.SqlWithItem;
import org.jspecify.annotations.Nullable;

/** Binds ON CONFLICT, RETURNING and the writes of a WITH clause. */
public final class ModificationBinder {
  private final TargetBinder targetBinder;
  private final Consumer<WriteInput> jsonValidator;
  private final List<BoundModification.Step> steps = new ArrayList<>();

  /**
   * Creates a binder for one statement. {@code jsonValidator} is that of {@link
   * DmlOperationBinder}.
   */
  public ModificationBinder(TargetBinder targetBinder, Consumer<WriteInput> jsonValidator) {
    this.targetBinder = targetBinder;
    this.jsonValidator = jsonValidator;
  }

  public BoundModification bindModification(Command.Modification command, DmlBinder binder) {
    Query result =
        command instanceof Command.ModifyingWith with
            ? bindWith(with, binder)
            : bindStep(command, binder);
    return new BoundModification(steps, result);
  }

  private @Nullable Query bindWith(Command.ModifyingWith command, DmlBinder binder) {
    DmlBinder scope = binder;
    Set<String> names = new HashSet<>();
    for (SqlNode node : command.with()) {
      SqlWithItem item = (SqlWithItem) node;
      String name = item.name.getSimple();
      if (!names.add(name)) {
        throw binder.createError(
            SqlState.DUPLICATE_ALIAS, "WITH defines \"" + name + "\" twice", item.name);
      } else if (item.query instanceof CommandNode write) {
        Query rows = bindStep(write.getCommand(), scope);
        scope =
            scope.withCte(
                item,
                () -> {
                  if (rows == null) {
                    throw binder.createError(
                        SqlState.FEATURE_NOT_SUPPORTED,
                        "WITH query \"" + name + "\" does not have a RETURNING clause",
                        item.name);
                  }
                  return rows;
                });
      } else {
        List<@Nullable SqlNode> otherNodes =
            new ArrayList<>(command.with().stream().filter(other -> !other.equals(item)).toList());
        otherNodes.add(command.body());
        scope =
            scope.withCtes(
                new SqlNodeList(List.of(item), item.getParserPosition()), null, otherNodes);
      }
    }
    return command.body() instanceof CommandNode write
        ? bindStep(write.getCommand(), scope)
        : scope.bindQuery(command.body(), Binder.TargetColumns.ANY);
  }

  /** Adds the step for {@code command}, and returns the query of its RETURNING clause, if any. */
  private @Nullable Query bindStep(Command command, DmlBinder binder) {
    Command.Returning returning = command instanceof Command.Returning clause ? clause : null;
    Command write = returning == null ? command : returning.write();
    BoundModification.Step step =
        switch (write) {
          case Command.Insert insert -> bindInsert(insert, null, returning, binder);
          case Command.Upsert upsert -> bindInsert(upsert.insert(), upsert, returning, binder);
          case Command.InsertAll insert ->
              throw binder
                  .createError(
                      SqlState.FEATURE_NOT_SUPPORTED,
                      "INSERT ALL cannot be combined with a write in WITH",
                      insert.targets().getFirst())
                  .withHint("Write one INSERT for each target in the WITH clause.");
          default -> bindDml(write, returning, binder);
        };
    steps.add(step);
    return step.returning() == null ? null : step.returning().query();
  }

  private BoundModification.Step bindInsert(
      Command.Insert insert,
      Command.@Nullable Upsert upsert,
      Command.@Nullable Returning returning,
      DmlBinder binder) {
    DmlBinder scope =
        binder.withCtes(
            insert.with(),
            null,
            Objects.<Command>requireNonNullElse(upsert, insert).getChildNodes());
    // A file has no key, so a request for the key does not prevent appending to it.
    boolean needsTable =
        upsert != null || (returning != null && !GeneratedKeys.DEFAULT.equals(returning.keys()));
    List<BoundInsert> inserts =
        new InsertBinder(targetBinder, binder).bindInsert(insert, scope, needsTable);
    TargetTable target = inserts.getFirst().findTarget();
    if (target == null) {
      return new BoundModification.Step(inserts, null);
    }
    Scan scan = target.createScan();
    List<BoundChange> changes = new ArrayList<>(inserts);
    if (upsert != null) {
      UpsertBinder upsertBinder =
          new UpsertBinder(targetBinder.getResolver(), scope, jsonValidator);
      changes.replaceAll(
          change -> upsertBinder.bindUpsert(upsert, (BoundInsert.IntoTable) change, scan));
    }
    DmlScope targetScope =
        new DmlScope(
            scope,
            target,
            new Command.TargetTable(insert.table(), insert.alias()),
            scan,
            null,
            jsonValidator);
    return new BoundModification.Step(
        changes,
        returning == null
            ? null
            : new ReturningBinder(targetScope).bindReturning(returning, List.of()));
  }

  private BoundModification.Step bindDml(
      Command write, Command.@Nullable Returning returning, DmlBinder binder) {
    DmlOperationBinder.ScopedDml scoped =
        new DmlOperationBinder(targetBinder, binder, jsonValidator).bindInScope(write);
    DmlOperation operation = scoped.dml().operation();
    BoundReturning boundReturning =
        returning == null
            ? null
            : new ReturningBinder(scoped.scope())
                .bindReturning(returning, operation.joinConditions());
    List<Expr> conditions = new ArrayList<>(operation.joinConditions());
    TargetTable target = operation.target();
    if (steps.stream()
        .flatMap(step -> step.changes().stream())
        .map(BoundChange::findTarget)
        .anyMatch(earlier ->
            earlier != null && WriteEffects.isSameTable(earlier.table(), target.table()))) {
      if (write instanceof Command.Merge) {
        throw binder
            .createError(
                SqlState.FEATURE_NOT_SUPPORTED,
                "MERGE cannot follow another write to " + target.label() + " in one statement",
                write.targets().getFirst())
            .withHint("Write the MERGE as a separate statement.");
      }
      conditions.add(buildIsUnchanged(target, operation.scan()));
    }
    boolean returnsSource = boundReturning != null && !boundReturning.sourceColumns().isEmpty();
    operation =
        operation.withJoin(
            conditions,
            returnsSource
                ? DmlOperation.MatchCardinality.AT_MOST_ONCE
                : operation.matchCardinality());
    return new BoundModification.Step(
        List.of(BoundDml.of(scoped.dml().commandName(), operation)), boundReturning);
  }

  /**
   * Returns the predicate that no earlier write of the statement has inserted or changed the row of
   * {@code scan}. Like any subquery, it reads the table as it was before those writes.
   */
  private static Expr buildIsUnchanged(TargetTable target, Scan scan) {
    Scan before = target.createScan();
    List<Expr> conditions = new ArrayList<>();
    scan.getSourceColumns()
        .forEach((column, stored) -> {
          if (column.type().kind() != TypeKind.OTHER) {
            conditions.add(
                Call.ofPredicate(
                    stored.nullable() ? Call.IS_NOT_DISTINCT_FROM : "=",
                    TargetTable.getScanColumn(before, stored),
                    column));
          }
        });
    return new Subquery(Subquery.SubqueryType.EXISTS, Filter.of(before, conditions), Literal.TRUE);
  }
}
