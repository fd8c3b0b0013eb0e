package dev.setwise.planner.ddl;

import dev.setwise.core.catalog.SchemaOverlay;
import dev.setwise.planner.dml.TargetSetup;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;

/**
 * A bound DDL statement, CALL or EXECUTE AT.
 *
 * @param operations what it does at the sites; empty if IF [NOT] EXISTS makes it a no-op
 * @param droppedTempTables the temp tables that it drops
 */
public record BoundDdl(
    String title,
    List<DdlOperation> operations,
    List<String> droppedTempTables,
    List<String> droppedTempViews) {
  static BoundDdl of(String title, DdlOperation... operations) {
    return new BoundDdl(title, List.of(operations), List.of(), List.of());
  }

  /** Returns the setups of the tables that it creates. */
  public List<TargetSetup> getSetups() {
    return operations.stream()
        .<TargetSetup>flatMap(operation ->
            operation instanceof DdlOperation.CreateTable create
                ? Stream.of(create.setup())
                : Stream.empty())
        .toList();
  }

  /** Returns the servers that it writes within the transaction. */
  public List<String> getWrittenServers() {
    return operations.stream()
        .filter(operation -> !operation.isDeferred())
        .map(DdlOperation::getSite)
        .distinct()
        .toList();
  }

  /** Returns whether it is a CALL or EXECUTE AT that runs on the transaction's own connection. */
  public boolean runsUserSqlInTransaction() {
    return operations.stream()
        .anyMatch(operation -> operation.runsUserSql() && !operation.commitsImplicitly());
  }

  /** Returns the notes of its plan: a new table's or index's SQL, and whether it commits. */
  public List<String> describeSteps() {
    List<String> notes = new ArrayList<>();
    for (DdlOperation operation : operations) {
      switch (operation) {
        case DdlOperation.CreateTable create -> notes.addAll(create.setup().statements());
        case DdlOperation.ChangeIndex change -> notes.add(change.sql());
        default -> {}
      }
      if (operation.commitsImplicitly()) {
        notes.add("cannot be rolled back at " + operation.getSite());
      } else if (operation.isDeferred()) {
        notes.add("runs at " + operation.getSite() + " after the commit");
      }
    }
    return notes;
  }

  /** Makes its changes visible to later statements, without executing them. */
  public void declareEffects(SchemaOverlay overlay) {
    operations.forEach(operation -> operation.declareEffects(overlay));
  }
}
