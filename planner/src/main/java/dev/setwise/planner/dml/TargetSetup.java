package dev.setwise.planner.dml;

import dev.setwise.core.metadata.ColumnProfile;
import java.util.List;
import org.apache.calcite.sql.SqlIdentifier;

/**
 * A step that a write target requires before its statement executes. {@link TargetBinder} only
 * describes it, and {@link TargetPreparer} applies it.
 */
public sealed interface TargetSetup {
  /** Returns the target's name in the statement, for the source position of an error. */
  SqlIdentifier name();

  /** Opens the site of a stored table for writing. */
  record OpenTable(SqlIdentifier name, TargetTable target) implements TargetSetup {}

  /** Makes a temp table writable, by copy-on-write if it is committed. */
  record OpenTempTable(SqlIdentifier name, String tableName) implements TargetSetup {}

  /** Creates a table with {@code statements}, and opens its site for writing. */
  record CreateTable(
      SqlIdentifier name,
      TargetLocation location,
      List<ColumnProfile> columns,
      List<String> primaryKey,
      List<String> statements)
      implements TargetSetup {}

  /**
   * Loads a file into a work table, unless it is staged already.
   *
   * @param newFileColumns the columns of a file to be created, and otherwise empty
   */
  record StageFile(SqlIdentifier name, TargetLocation location, List<ColumnProfile> newFileColumns)
      implements TargetSetup {}

  /** Marks a file that the statement streams rows to as unreadable until the commit. */
  record WriteFile(SqlIdentifier name, TargetLocation location) implements TargetSetup {}
}
