package dev.setwise.planner.replicate;

import static dev.setwise.core.type.Identifiers.quoteName;

import dev.setwise.core.algebra.Query;
import dev.setwise.core.ddl.DdlDialect;
import dev.setwise.core.ddl.TableChange;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.sql.Inexact;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.Identifiers;
import dev.setwise.core.type.TypeKind;
import dev.setwise.planner.bind.Binder;
import dev.setwise.planner.bind.DmlBinder;
import dev.setwise.planner.bind.Identifier;
import dev.setwise.planner.dml.PrecisionCheck;
import dev.setwise.planner.dml.TargetBinder;
import dev.setwise.planner.dml.TargetResolver;
import dev.setwise.planner.dml.TargetTable;
import dev.setwise.planner.parse.LoadCommand;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.apache.calcite.sql.SqlIdentifier;
import org.jspecify.annotations.Nullable;

/**
 * Builds the ALTER TABLE with which one table accepts the rows of a source. It adds columns and
 * widens types, and never narrows or drops.
 */
public final class SchemaEvolution {
  /** The number of characters that fit in an index key of MariaDB. */
  private static final int MAX_KEY_LENGTH = 768;

  private final TargetTable target;
  private final DdlDialect ddl;
  private final TypeWidening typeWidening;
  private final List<String> actions = new ArrayList<>();
  private final List<String> changes = new ArrayList<>();

  SchemaEvolution(TargetTable target) {
    this.target = target;
    this.ddl = DdlDialect.of(target.dialect());
    this.typeWidening = new TypeWidening(ddl);
  }

  /**
   * Returns the statements that must precede a LOAD with EVOLVE, for its target and its reject
   * table. There are none for a table that does not exist.
   *
   * @param sourceFinder returns, for each output of a query, the stored columns that it copies
   */
  public static List<GeneratedStatement> planLoad(
      LoadCommand command,
      TargetResolver resolver,
      DmlBinder binder,
      Function<Query, List<Set<ColumnProfile>>> sourceFinder) {
    List<ColumnProfile> flowColumns =
        describeFlow(binder.bindQuery(command.getQuery(), Binder.TargetColumns.ANY), sourceFinder);
    List<GeneratedStatement> statements = new ArrayList<>();
    for (SqlIdentifier name : command.targets()) {
      TargetTable table =
          binder.callAtPosition(name, () -> new TargetBinder(resolver).findTarget(name));
      if (table == null) {
        continue;
      }
      SchemaEvolution evolution = new SchemaEvolution(table);
      for (ColumnProfile column : flowColumns) {
        // As with --create, because a later file may have more digits.
        boolean isInferredDecimal =
            binder.readsTextFile() && column.type().kind() == TypeKind.DECIMAL;
        evolution.acceptColumn(column, isInferredDecimal ? DataType.NUMERIC : column.type());
      }
      String label = table.label();
      String reference =
          resolver.isTempTable(name)
              ? quoteName(label)
              : Identifiers.quoteQualifiedName(
                  label.substring(0, label.indexOf('.')), table.getSimpleName());
      statements.addAll(evolution.buildStatements(reference));
    }
    return statements;
  }

  private static List<ColumnProfile> describeFlow(
      Query flow, Function<Query, List<Set<ColumnProfile>>> sourceFinder) {
    List<Set<ColumnProfile>> sources = sourceFinder.apply(flow);
    List<ColumnProfile> columns = new ArrayList<>();
    for (int i = 0; i < flow.names().size(); i++) {
      DataType type = flow.outputs().get(i).type();
      ColumnProfile source = sources.get(i).size() == 1 ? sources.get(i).iterator().next() : null;
      // The traits have the number of fractional second digits, which the type lacks.
      Map<String, String> traits =
          source != null && source.type().equals(type) ? source.traits() : Map.of();
      columns.add(
          new ColumnProfile(
              flow.names().get(i), type, true, false, 0, 0, 0, Double.NaN, Double.NaN, traits));
    }
    return columns;
  }

  @Nullable ColumnProfile findColumn(String name) {
    return target.findColumn(new Identifier(name, false));
  }

  /** Widens the column for {@code source}, or adds it for values of {@code newColumnType}. */
  void acceptColumn(ColumnProfile source, DataType newColumnType) {
    ColumnProfile column = findColumn(source.name());
    if (column == null) {
      DataType type = typeWidening.getNewColumnType(newColumnType);
      actions.add("ADD COLUMN " + quoteName(source.name()) + " " + type);
      changes.add("%s: added column %s %s".formatted(target.label(), source.name(), type));
    } else if (!target.writeMetadata().getColumnMetadata(column).generated()) {
      DataType type = typeWidening.findWiderType(source, column);
      if (type != null) {
        changeType(column, type);
      }
    }
  }

  void changeType(ColumnProfile column, DataType type) {
    if (exceedsIndexKey(column, type)) {
      return;
    }
    String name = target.getColumnName(column);
    actions.add("ALTER COLUMN " + quoteName(name) + " TYPE " + type);
    changes.add(
        "%s: widened column %s from %s to %s"
            .formatted(target.label(), name, PrecisionCheck.formatType(column), type));
  }

  /** MariaDB would store an indexed column of such a type as a VARCHAR, possibly a shorter one. */
  private boolean exceedsIndexKey(ColumnProfile column, DataType type) {
    return ddl.getConversion() == DdlDialect.Conversion.BY_CAST
        && type.kind().isText()
        && (type.precision() == 0 || type.precision() > MAX_KEY_LENGTH)
        && target.table().indexes().stream()
            .anyMatch(index -> index.columns().contains(column.name()));
  }

  /** Drops NOT NULL if the engine can. Otherwise the load fails for a NULL in {@code column}. */
  void allowNulls(ColumnProfile column) {
    if (column.nullable()
        || target.writeMetadata().getColumnMetadata(column).autoIncrement()
        || target.table().indexes().stream()
            .anyMatch(index -> index.primary() && index.columns().contains(column.name()))) {
      return;
    }
    try {
      ddl.requireSupported(target.table(), new TableChange.SetNotNull(column, false));
    } catch (Inexact unsupportedChange) {
      return;
    }
    actions.add("ALTER COLUMN " + quoteName(column.name()) + " DROP NOT NULL");
    changes.add("%s: column %s now allows NULL".formatted(target.label(), column.name()));
  }

  /** Returns the ALTER TABLE of the table {@code reference}, or nothing if it needs no change. */
  List<GeneratedStatement> buildStatements(String reference) {
    return actions.isEmpty()
        ? List.of()
        : List.of(
            new GeneratedStatement(
                "ALTER TABLE " + reference + " " + String.join(", ", actions),
                List.copyOf(changes),
                target.getWriteDialect().commitsOnDdl()));
  }
}
