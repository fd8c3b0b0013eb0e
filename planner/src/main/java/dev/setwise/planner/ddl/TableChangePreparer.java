package dev.setwise.planner.ddl;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.ddl.DdlDialect;
import dev.setwise.core.ddl.TableChange;
import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.Coercions;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.Inexact;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowStream;
import dev.setwise.planner.dml.ExecutionContext;
import dev.setwise.planner.dml.SpillBuffer;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.SiteSession;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/**
 * Reads a table before ALTER TABLE changes it, at an engine that would accept rows which PostgreSQL
 * rejects, or that cannot convert its values.
 */
final class TableChangePreparer {
  private final DdlOperation.AlterTable alter;
  private final ExecutionContext executionContext;
  private final DdlDialect ddl;

  TableChangePreparer(DdlOperation.AlterTable alter, ExecutionContext executionContext) {
    this.alter = alter;
    this.executionContext = executionContext;
    this.ddl = alter.getDdlDialect();
  }

  /**
   * Validates the rows, and returns the changes with the SQL of any value that Setwise has
   * computed.
   */
  List<TableChange> prepareChanges() {
    return ddl.getConversion() == DdlDialect.Conversion.BY_EXPRESSION
        ? alter.changes()
        : alter.changes().stream().map(this::prepareChange).toList();
  }

  private TableChange prepareChange(TableChange change) {
    return switch (change) {
      case TableChange.AddColumn(var column, _)
          when column.notNull()
              && !column.isIdentity()
              && column.defaultSql() == null
              && column.generationSql() == null -> {
        requireNoRows(createScan(Map.of()), column.name());
        yield change;
      }
      case TableChange.SetNotNull(var column, boolean notNull)
          when notNull && alter.table().columns().contains(column) -> {
        Column value = new Column(column.name(), column.type());
        requireNoRows(
            new Filter(createScan(Map.of(value, column)), List.of(Exprs.buildIsNull(value))),
            column.name());
        yield change;
      }
      case TableChange.ChangeType typeChange -> convertValues(typeChange);
      default -> change;
    };
  }

  private void requireNoRows(Rel rows, String column) {
    if (executionContext.hasRows(rows)) {
      throw new SetwiseException(
          SqlState.NOT_NULL_VIOLATION,
          "column \"" + column + "\" of " + alter.location().label() + " contains null values");
    }
  }

  private Scan createScan(Map<Column, ColumnProfile> sources) {
    return new Scan(alter.table(), alter.location().label(), sources, null);
  }

  private TableChange convertValues(TableChange.ChangeType change) {
    Expr value = Objects.requireNonNull(change.value());
    Map<Column, ColumnProfile> sources = new LinkedHashMap<>();
    for (Column column : Exprs.getReferencedColumns(value)) {
      alter.table().columns().stream()
          .filter(stored -> stored.name().equals(column.getName()))
          .forEach(stored -> sources.put(column, stored));
    }
    DataType storedType = ddl.getStoredType(change.type());
    Column newValue = new Column(change.column().name(), storedType);
    Map<Column, Expr> values =
        Map.of(newValue, Coercions.castExplicitly(value, storedType, executionContext.getZone()));
    if (ddl.getConversion() == DdlDialect.Conversion.BY_CAST) {
      // Computing each value raises PostgreSQL's error for one that the server might accept.
      try (RowStream rows =
          executionContext.streamRows(
              new Project(createScan(sources), values), List.of(newValue))) {
        while (rows.readNextBatch() != null) {
          CancellationToken.throwIfCancelled();
        }
      }
      return change;
    }
    SiteSession session = executionContext.getSession(alter.getSite());
    List<ColumnProfile> rowId =
        ddl.getDialect().writes().inspectTable(session, alter.table()).rowId();
    if (rowId.isEmpty()) {
      throw new Inexact("changing a column type of a table that has no row id");
    }
    Column key = new Column(rowId.getFirst().name(), rowId.getFirst().type());
    sources.put(key, rowId.getFirst());
    List<Column> outputs = List.of(key, newValue);
    try (SpillBuffer rows =
        SpillBuffer.of(
            Column.getTypes(outputs),
            executionContext.streamRows(
                Project.appendColumns(createScan(sources), values), outputs))) {
      TableProfile workTable = session.createWorkTable(Column.getTypes(outputs));
      // With a declared type, the load rejects a value that such a column cannot store.
      ColumnProfile valueColumn =
          new ColumnProfile(
              "c1",
              storedType,
              true,
              false,
              0,
              0,
              0,
              Double.NaN,
              Double.NaN,
              Map.of("declared", storedType.toString()));
      long rowCount =
          session.loadRows(
              workTable, List.of(workTable.columns().getFirst(), valueColumn), rows.readRows());
      session.prepareForJoin(workTable, List.of(workTable.columns().getFirst()), rowCount);
      return change.withValueSql(
          "(SELECT w.c1 FROM %s w WHERE w.c0 = %s.%s)"
              .formatted(
                  workTable.reference(),
                  alter.table().reference(),
                  ddl.getDialect().quoteIdentifier(key.getName())));
    }
  }
}
