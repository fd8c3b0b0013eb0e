package dev.setwise.planner.dml;

import com.google.common.base.Suppliers;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.WriteDialect;
import dev.setwise.planner.parse.Command;
import java.sql.DatabaseMetaData;
import java.util.HashMap;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;

/** Determines which stored tables a write may change, directly or through its site. */
final class WriteEffects {
  private final ExecutionContext executionContext;
  private final TargetTable target;
  private final boolean onlyInserts;
  private final Supplier<WriteDialect.TriggerTiming> triggerTiming;
  private final Map<String, Boolean> resultsByTable = new HashMap<>();

  WriteEffects(
      ExecutionContext executionContext, TargetTable target, Set<Command.MergeAction> actions) {
    this.executionContext = executionContext;
    this.target = target;
    this.onlyInserts = actions.equals(Set.of(Command.MergeAction.INSERT));
    this.triggerTiming = Suppliers.memoize(() -> executionContext.readTriggerTiming(target));
  }

  static boolean isSameTable(TableProfile left, TableProfile right) {
    return left.site().equals(right.site()) && left.reference().equals(right.reference());
  }

  WriteDialect.TriggerTiming getTriggerTiming() {
    return triggerTiming.get();
  }

  /** Returns whether {@code operator} scans a table whose rows may differ after the write. */
  boolean affectsScan(Rel operator) {
    if (!(operator instanceof Scan scan)
        || !scan.getTableProfile().site().equals(target.getSite())) {
      return false;
    }
    TableProfile table = scan.getTableProfile();
    return isSameTable(table, target.table())
        || (!table.isWorkTable()
            && resultsByTable.computeIfAbsent(table.reference(), _ -> mayChangeIndirectly(table)));
  }

  /** A table without indexes may be a view of the target. */
  private boolean mayChangeIndirectly(TableProfile table) {
    return table.indexes().isEmpty()
        || getTriggerTiming() != WriteDialect.TriggerTiming.NO_TRIGGERS
        || (!onlyInserts
            && executionContext
                .getTransaction()
                .withSession(
                    table.site(),
                    session -> session.listForeignKeys(table.schema(), table.name(), false))
                .stream()
                .anyMatch(key ->
                    key.changesChildOnDelete()
                        || key.onUpdate() == DatabaseMetaData.importedKeyCascade));
  }
}
