package dev.setwise.planner.ddl;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.ddl.ColumnType;
import dev.setwise.core.ddl.DdlDialect;
import dev.setwise.core.ddl.TableChange;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.Coercions;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.planner.bind.DmlBinder;
import dev.setwise.planner.dml.TargetLocation;
import dev.setwise.planner.dml.TargetResolver;
import dev.setwise.planner.dml.TargetTable;
import dev.setwise.planner.parse.AlterAction;
import dev.setwise.planner.parse.TableElement;
import dev.setwise.planner.parse.TypeName;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;
import org.jspecify.annotations.Nullable;

/** Binds the actions of ALTER TABLE on an existing table. */
final class AlterTableBinder {
  private final TargetLocation location;
  private final TargetResolver targetResolver;
  private final DmlBinder binder;
  private final TableDraft draft;
  private final TableElementBinder elementBinder;

  AlterTableBinder(TargetLocation location, TargetResolver targetResolver, DmlBinder binder) {
    this.location = location;
    this.targetResolver = targetResolver;
    this.binder = binder;
    this.draft = new TableDraft(location, binder);
    this.elementBinder = new TableElementBinder(draft, targetResolver, binder);
  }

  /** Returns the operation of {@code actions}, or none if IF [NOT] EXISTS skips all of them. */
  List<DdlOperation> bindActions(List<AlterAction> actions) {
    TableProfile table = Objects.requireNonNull(location.existingTable()).table();
    List<TableChange> changes = new ArrayList<>();
    for (AlterAction action : actions) {
      TableChange change = bindAction(action);
      if (change != null) {
        draft.ddl.requireSupported(table, change);
        changes.add(change);
      }
    }
    if (changes.isEmpty()) {
      return List.of();
    }
    String newName =
        changes.getFirst() instanceof TableChange.RenameTable(String name) ? name : location.name();
    return List.of(new DdlOperation.AlterTable(location, table, changes, draft.toProfile(newName)));
  }

  private @Nullable TableChange bindAction(AlterAction action) {
    return switch (action) {
      case AlterAction.Add(var elements, boolean ifNotExists) -> {
        if (ifNotExists
            && elements.getFirst() instanceof TableElement.ColumnSpec column
            && draft.findColumn(column.name()) != null) {
          yield null;
        }
        TableElementBinder.BoundElements added = elementBinder.bindElements(elements);
        yield added.columns().isEmpty()
            ? new TableChange.AddConstraint(added.constraints().getFirst())
            : new TableChange.AddColumn(added.columns().getFirst(), added.constraints());
      }
      case AlterAction.DropColumn(var name, boolean ifExists, boolean cascade) -> {
        if (ifExists && draft.findColumn(name) == null) {
          yield null;
        }
        ColumnProfile column = draft.resolveColumn(name);
        draft.dropColumn(column);
        yield new TableChange.DropColumn(column.name(), cascade);
      }
      case AlterAction.DropConstraint(var name, boolean ifExists, boolean cascade) -> {
        draft.dropIndex(name.getSimple());
        if (name.getSimple().equals(location.name() + "_pkey")) {
          draft.dropPrimaryKey();
        }
        yield new TableChange.DropConstraint(name.getSimple(), ifExists, cascade);
      }
      case AlterAction.RenameColumn(var name, var newName) -> {
        ColumnProfile column = draft.resolveColumn(name);
        if (!column.name().equalsIgnoreCase(newName.getSimple())
            || column.name().equals(newName.getSimple())) {
          draft.requireNewColumn(newName);
        }
        draft.replaceColumn(column, newName.getSimple(), column.type(), !column.nullable());
        yield new TableChange.RenameColumn(column.name(), newName.getSimple());
      }
      case AlterAction.RenameTable(var newName) -> {
        TargetLocation newLocation =
            targetResolver.resolveLocation(DdlBinder.qualifyName(newName, location), true);
        if (newLocation.existingTable() != null) {
          throw binder.createError(
              SqlState.DUPLICATE_TABLE,
              "table " + newLocation.label() + " already exists",
              newName);
        }
        yield new TableChange.RenameTable(newName.getSimple());
      }
      case AlterAction.ChangeType change -> bindTypeChange(change);
      case AlterAction.SetNotNull(var name, boolean notNull) -> {
        ColumnProfile column = draft.resolveColumn(name);
        draft.replaceColumn(column, column.name(), column.type(), notNull);
        yield new TableChange.SetNotNull(column, notNull);
      }
      case AlterAction.SetDefault(var name, SqlNode value) -> {
        ColumnProfile column = draft.resolveColumn(name);
        yield new TableChange.SetDefault(
            column.name(), elementBinder.writeValue(value, column.type(), "DEFAULT"));
      }
    };
  }

  /**
   * Returns whether a cast to {@code intermediate} changes no value that one to {@code target}
   * keeps.
   */
  private static boolean isLosslessStep(DataType intermediate, DataType target) {
    return intermediate.kind().isText()
        ? intermediate.isUnlimitedText() && target.kind().isText()
        : intermediate.equals(target)
            || (intermediate.kind() == TypeKind.NUMERIC && target.kind().isFixedPoint());
  }

  /** Binds a change of type. As in PostgreSQL, the new value is computed from the original row. */
  private TableChange bindTypeChange(AlterAction.ChangeType change) {
    if (TableElementBinder.isSerial(change.type())) {
      throw binder.createError(
          SqlState.UNDEFINED_OBJECT,
          "type \"" + change.type().getCanonicalName() + "\" is valid only for a new column",
          change.type());
    }
    TableDraft original = new TableDraft(location, binder);
    ColumnProfile column = original.resolveColumn(change.column());
    ColumnType type = elementBinder.bindType(change.type());
    ColumnProfile currentColumn = draft.resolveColumn(change.column());
    draft.replaceColumn(
        currentColumn, column.name(), draft.ddl.getStoredType(type), !currentColumn.nullable());

    Scan scan = original.createScan();
    Column oldValue = TargetTable.getScanColumn(scan, column);
    SqlNode using = change.using();
    // The dialect writes the cast to a type that only the server knows.
    if (!type.isBuiltIn()
        && using instanceof SqlCall cast
        && cast.getKind() == SqlKind.CAST
        && cast.<TypeName>operand(1).getCanonicalName().equals(change.type().getCanonicalName())) {
      using = cast.operand(0);
    }
    Expr source =
        using == null
            ? oldValue
            : binder.bindValue(
                using, type.isBuiltIn() ? type.dataType() : null, "USING", original.bindRows(scan));
    SqlNode errorNode = using == null ? change.type() : using;
    boolean isServerConversion = draft.ddl.getConversion() == DdlDialect.Conversion.BY_EXPRESSION;
    if (isServerConversion
        && (!type.isBuiltIn()
            || !source.type().site().isEmpty()
            || source.type().kind() == type.dataType().kind())) {
      // Without USING, the server can change a length or a precision without rewriting the table.
      return new TableChange.ChangeType(
          column,
          type,
          null,
          using == null,
          using == null ? null : draft.writeExpression(source, using));
    }
    Expr value;
    try {
      value = Coercions.castForAssignment(source, type.dataType(), binder.getZone());
    } catch (SetwiseException e) {
      throw binder.attachPosition(
          e.withHint(
              "Convert the values with USING " + column.name() + "::" + type.dataType() + "."),
          errorNode);
    }
    boolean isPlainCast =
        source.equals(oldValue)
            || (source instanceof Call cast
                && cast.hasName(Call.CAST)
                && cast.getArgument(0).equals(oldValue)
                && isLosslessStep(source.type(), type.dataType()));
    return new TableChange.ChangeType(
        column,
        type,
        value,
        isPlainCast,
        isServerConversion ? draft.writeExpression(value, errorNode) : null);
  }
}
