package dev.setwise.planner.dml;

import dev.setwise.core.algebra.BufferedValues;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.CteScan;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.Subquery;
import dev.setwise.core.algebra.Values;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.IndexProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.WriteDialect;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.planner.parse.Command;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;

/**
 * Gives snapshot isolation to writes at a site whose DML {@linkplain WriteDialect#bypassesSnapshot
 * bypasses the snapshot}. At any other site it does nothing.
 *
 * <ul>
 *   <li>Only queries read stored tables. Their rows return to the site through the client, so DML
 *       reads nothing but its target and work tables, and locks no source row.
 *   <li>UPDATE and DELETE first lock their rows and compare them with the snapshot. If a predicate
 *       matches other rows than in the snapshot, the snapshot's rows are changed by key instead. If
 *       one of those has changed, the error is 40001.
 *   <li>A duplicate key that the snapshot does not contain is 40001 too.
 * </ul>
 */
final class SnapshotIsolation {
  /**
   * The maximum number of rows that one statement binds as values, for a user without temp tables.
   */
  private static final int MAX_BOUND_ROWS = 50_000;

  /**
   * The number of rows from which comparing checksums costs more than asking for the server's
   * check.
   */
  private static final int MIN_ROWS_FOR_CHECKED_UPDATE = 1000;

  private final ExecutionContext executionContext;
  private final TargetTable target;

  SnapshotIsolation(ExecutionContext executionContext, TargetTable target) {
    this.executionContext = executionContext;
    this.target = target;
  }

  /** Returns whether DML that contains {@code rows} would read a stored table with row locks. */
  boolean wouldLockSource(Rel rows) {
    return scansTargetSite(rows, table -> !table.isWorkTable());
  }

  private boolean scansTargetSite(Rel rows, Predicate<TableProfile> filter) {
    return target.getWriteDialect().bypassesSnapshot()
        && containsScan(rows, table -> table.site().equals(target.getSite()) && filter.test(table));
  }

  private static boolean containsScan(Rel tree, Predicate<TableProfile> filter) {
    Predicate<Expr> isMatchingSubquery =
        expr -> expr instanceof Subquery subquery && containsScan(subquery.rel(), filter);
    return tree.anyMatch(rel ->
        switch (rel) {
          case Scan scan -> filter.test(scan.getTableProfile());
          case CteScan cteScan -> containsScan(cteScan.getDefinition().getRel(), filter);
          default ->
              rel.getExpressions().stream().anyMatch(e -> Exprs.anyMatch(e, isMatchingSubquery));
        });
  }

  /** Returns {@code rows} as a tree at the target's site that DML can join without source locks. */
  Rel prepareSource(Rel rows, List<Column> columns, List<Column> keys) {
    String site = target.getSite();
    if (!wouldLockSource(rows)) {
      return executionContext.executeTransfers(executionContext.planQuery(rows, columns, site));
    }
    if (!executionContext.hasTempTables(site)) {
      try (SpillBuffer spillBuffer =
          SpillBuffer.of(Column.getTypes(columns), executionContext.streamRows(rows, columns))) {
        if (spillBuffer.getRowCount() <= MAX_BOUND_ROWS) {
          List<RowBatch> batches = new ArrayList<>();
          RowStream stream = spillBuffer.readRows();
          for (RowBatch batch = stream.readNextBatch();
              batch != null;
              batch = stream.readNextBatch()) {
            batches.add(batch);
          }
          return spillBuffer.getRowCount() == 0
              ? new Values(columns, List.of())
              : new BufferedValues(columns, batches);
        }
      }
    }
    return executionContext.materializeRows(rows, columns, keys, site);
  }

  /**
   * Returns whether {@code statement}, which selects its rows by a predicate, can run as it is. If
   * not, the snapshot's rows must be changed by key, so a target without a key fails with 40001.
   */
  boolean canRunInPlace(DmlStatementBuilder statement, Command.MergeAction action) {
    if (target.getRowIdentity().isEmpty()) {
      requireNoConflict(statement, action);
      return true;
    }
    return !hasConflict(statement, action);
  }

  /**
   * Throws 0A000 if a statement has changed none of {@code source}'s rows in a target without a
   * key. Such rows are matched by all their columns, and a view may compute one from the clock.
   */
  void requireRowsMatched(Rel source, long changedRowCount) {
    if (changedRowCount == 0
        && target.getWriteDialect().bypassesSnapshot()
        && target.getRowIdentity().isEmpty()
        && executionContext.hasRows(source)) {
      throw new SetwiseException(
              SqlState.FEATURE_NOT_SUPPORTED,
              "cannot identify the rows of %s: it has no key, and a column differs between two reads"
                  .formatted(target.label()))
          .withHint("Change the base table instead of the view.");
    }
  }

  /**
   * Locks the rows that {@code statement} would change, and returns whether they differ from the
   * snapshot. Before the transaction's first query there is no snapshot to differ from.
   */
  private boolean hasConflict(DmlStatementBuilder statement, Command.MergeAction action) {
    WriteDialect writeDialect = target.getWriteDialect();
    if (!writeDialect.bypassesSnapshot()
        || !(writeDialect.catalogTakesSnapshot()
            || executionContext.getTransaction().hasSnapshot(target.getSite()))) {
      return false;
    }
    // A cascade into a table that the transaction has not read contradicts no read.
    return statement.differsFromSnapshot(
        action == Command.MergeAction.DELETE
            ? executionContext.getTransaction().getTablesRead(target.getSite())
            : List.of());
  }

  /**
   * Returns the statement for {@code clause} over {@code source}, which has the snapshot's rows.
   * Throws 40001 if one has changed since, or else makes the statement do so.
   */
  String generateConflictFreeStatement(
      DmlStatementBuilder statement, DmlOperation.BoundWhenClause clause, Rel source) {
    List<ColumnProfile> key = target.getRowIdentity();
    String checkedUpdate =
        clause.action() == Command.MergeAction.UPDATE
                && source instanceof Scan scan
                && scan.getTableProfile().rows() >= MIN_ROWS_FOR_CHECKED_UPDATE
                && !key.isEmpty()
                && key.equals(target.getPrimaryKey())
                && key.stream().allMatch(column -> column.type().kind().isInteger())
            ? statement.generateCheckedUpdate(clause)
            : null;
    if (checkedUpdate != null) {
      return checkedUpdate;
    }
    requireNoConflict(statement, clause.action());
    return statement.generateStatement(clause);
  }

  /** Throws 40001 if {@link #hasConflict} is true. */
  void requireNoConflict(DmlStatementBuilder statement, Command.MergeAction action) {
    if (hasConflict(statement, action)) {
      throw createSerializationFailure("wrote a row that this statement changes");
    }
  }

  /**
   * Returns 40001 if {@code error} is a unique violation caused by a concurrent transaction, and
   * else {@code error}.
   *
   * @param values the value of each inserted column, over {@code rows}
   */
  SetwiseException classifyInsertError(
      SetwiseException error, Rel rows, Map<ColumnProfile, Expr> values) {
    return scansTargetSite(rows, _ -> true) ? classifyKeyConflict(error, rows, values) : error;
  }

  /**
   * Like {@link #classifyInsertError}, for {@code rows} whose keys the snapshot does not contain.
   */
  SetwiseException classifyKeyConflict(
      SetwiseException error, Rel rows, Map<ColumnProfile, Expr> values) {
    if (!error.hasState(SqlState.UNIQUE_VIOLATION)
        || !target.getWriteDialect().bypassesSnapshot()
        || !executionContext.hasTempTables(target.getSite())) {
      return error;
    }
    try {
      for (IndexProfile index : target.table().indexes()) {
        List<ColumnProfile> key = target.getIndexColumns(index);
        if (index.unique()
            && !key.isEmpty()
            && values.keySet().containsAll(key)
            && hasKeyConflict(key, rows, values)) {
          return createSerializationFailure("wrote a key that this statement inserts");
        }
      }
    } catch (SetwiseException secondError) {
      if (secondError.sqlState().startsWith("40")) {
        return secondError;
      }
      error.addSuppressed(secondError);
    }
    return error;
  }

  private boolean hasKeyConflict(
      List<ColumnProfile> key, Rel rows, Map<ColumnProfile, Expr> values) {
    Map<ColumnProfile, Column> identity = new LinkedHashMap<>();
    Map<Column, Expr> projection = new LinkedHashMap<>();
    values.forEach((column, value) -> {
      if (key.contains(column)) {
        Column output = new Column(column.name(), value.type());
        identity.put(column, output);
        projection.put(output, value);
      }
    });
    List<Column> columns = List.copyOf(identity.values());
    Scan keys =
        executionContext.materializeRows(
            new Project(rows, projection), columns, columns, target.getSite());
    return hasConflict(
        new DmlStatementBuilder(executionContext, target)
            .joinSource(keys, columns, false)
            .addIdentityConditions(identity),
        Command.MergeAction.INSERT);
  }

  SetwiseException createSerializationFailure(String cause) {
    return new SetwiseException(
            SqlState.SERIALIZATION_FAILURE,
            "could not serialize access to %s: a concurrent transaction %s"
                .formatted(target.label(), cause))
        .withHint("Retry the transaction.");
  }
}
