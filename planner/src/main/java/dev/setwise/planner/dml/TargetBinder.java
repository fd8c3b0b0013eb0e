package dev.setwise.planner.dml;

import dev.setwise.core.algebra.Query;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.sql.TableWriteMetadata;
import dev.setwise.planner.bind.TableReference;
import dev.setwise.spi.FileOutput;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.calcite.sql.SqlIdentifier;
import org.jspecify.annotations.Nullable;

/**
 * Binds the targets of one statement, and collects the {@link TargetSetup}s that they require. It
 * only reads metadata: a table that is not created or staged yet is bound to a placeholder.
 */
public final class TargetBinder {
  private final TargetResolver resolver;
  private final List<TargetSetup> setups = new ArrayList<>();

  /** The targets that the statement creates, which its later clauses can reference. */
  private final Map<List<String>, TargetTable> newTargets = new HashMap<>();

  public TargetBinder(TargetResolver resolver) {
    this.resolver = resolver;
  }

  public TargetResolver getResolver() {
    return resolver;
  }

  /** Returns the setups of the targets bound so far, in the order in which they must be applied. */
  public List<TargetSetup> getSetups() {
    return List.copyOf(setups);
  }

  /** Binds the target {@code name} for any DML, or returns null if it does not exist. */
  public @Nullable TargetTable findTarget(SqlIdentifier name) {
    String tempTable = resolver.tempTables.findTableName(name);
    if (tempTable != null) {
      setups.add(new TargetSetup.OpenTempTable(name, tempTable));
      return resolver.tempTables.getTable(tempTable).toTarget(resolver.context, null);
    }
    TargetLocation location = resolver.resolveLocation(name, true);
    TableReference existingTable = location.existingTable();
    if (location.isFile() && (existingTable != null || resolver.fileTargets.isStaged(location))) {
      return bindStagedFile(new TargetSetup.StageFile(name, location, List.of()));
    } else if (existingTable == null) {
      return newTargets.get(location.getKey());
    }
    TargetTable target = resolver.describeTarget(location, existingTable.table());
    setups.add(new TargetSetup.OpenTable(name, target));
    return target;
  }

  TargetTable bindTarget(SqlIdentifier name) {
    TargetTable target = findTarget(name);
    if (target == null) {
      throw resolver.createMissingTableError(name, false);
    }
    return target;
  }

  /** Binds a target that does not exist, and that the statement creates. */
  public TargetTable bindNewTarget(SqlIdentifier name, TargetResolver.TableDefinition definition) {
    TargetLocation location = resolver.resolveLocation(name, true);
    Set<String> columnNames = new HashSet<>();
    for (ColumnProfile column : definition.columns()) {
      if (!columnNames.add(column.name())) {
        throw new SetwiseException(
                SqlState.DUPLICATE_COLUMN,
                location.label() + " would have two columns \"" + column.name() + "\"")
            .withHint("Rename one of the columns with AS.");
      }
    }
    TargetTable target =
        location.isFile()
            ? bindStagedFile(new TargetSetup.StageFile(name, location, definition.columns()))
            : bindNewTable(name, location, definition);
    newTargets.put(location.getKey(), target);
    return target;
  }

  private TargetTable bindNewTable(
      SqlIdentifier name, TargetLocation location, TargetResolver.TableDefinition definition) {
    List<String> statements =
        location
            .getDialect()
            .writes()
            .writeCreateTable(
                location.schema(),
                location.name(),
                definition.columns(),
                definition.primaryKey(),
                definition.indexColumns());
    TargetSetup.CreateTable setup =
        new TargetSetup.CreateTable(
            name, location, definition.columns(), definition.primaryKey(), statements);
    setups.add(setup);
    return resolver.createdTargets.getOrDefault(
        location.getKey(),
        TargetTable.of(
            location.label(),
            TargetResolver.describePlannedTable(setup),
            location.getDialect(),
            TableWriteMetadata.PLAIN,
            null));
  }

  private TargetTable bindStagedFile(TargetSetup.StageFile setup) {
    setups.add(setup);
    return resolver.fileTargets.describeTarget(setup);
  }

  /** Binds the streaming of {@code query} to the file {@code name} at {@code location}. */
  public BoundInsert bindFileWrite(
      SqlIdentifier name,
      TargetLocation location,
      FileOutput.Mode mode,
      boolean split,
      Query query) {
    setups.add(new TargetSetup.WriteFile(name, location));
    return new BoundInsert.IntoFile(location, mode, split, query);
  }
}
