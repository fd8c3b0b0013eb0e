package dev.setwise.planner.ddl;

import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.ddl.ColumnDefinition;
import dev.setwise.core.ddl.ColumnType;
import dev.setwise.core.ddl.ConstraintDefinition;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.Coercions;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.IndexProfile;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.planner.bind.DmlBinder;
import dev.setwise.planner.dml.TargetLocation;
import dev.setwise.planner.dml.TargetResolver;
import dev.setwise.planner.parse.TableElement;
import dev.setwise.planner.parse.TypeName;
import dev.setwise.planner.text.DisplayFormatter;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;
import org.jspecify.annotations.Nullable;

/** Binds the columns and constraints of CREATE TABLE and ALTER TABLE, and adds them to a draft. */
final class TableElementBinder {
  /** The bound elements of one list. */
  record BoundElements(List<ColumnDefinition> columns, List<ConstraintDefinition> constraints) {}

  private static final Map<String, String> SERIAL_TYPES =
      Map.of(
          "smallserial",
          "int2",
          "serial2",
          "int2",
          "serial",
          "int4",
          "serial4",
          "int4",
          "bigserial",
          "int8",
          "serial8",
          "int8");

  /** Other engines' names for PostgreSQL's types. */
  private static final Map<String, String> TYPE_SYNONYMS =
      Map.of(
          "blob",
          "bytea",
          "clob",
          "text",
          "datetime",
          "timestamp",
          "double",
          "float8",
          "nvarchar",
          "varchar",
          "nvarchar2",
          "varchar");

  private final TableDraft draft;
  private final TargetResolver targetResolver;
  private final DmlBinder binder;

  TableElementBinder(TableDraft draft, TargetResolver targetResolver, DmlBinder binder) {
    this.draft = draft;
    this.targetResolver = targetResolver;
    this.binder = binder;
  }

  /**
   * Resolves {@code type}. If {@code userTypeSite} is not null, an unknown name is a type of that
   * site.
   */
  static ColumnType resolveType(TypeName type, @Nullable String userTypeSite) {
    String name = TYPE_SYNONYMS.getOrDefault(type.getCanonicalName(), type.getCanonicalName());
    boolean isArray = type.getDimensions() > 0;
    name = isArray ? name : SERIAL_TYPES.getOrDefault(name, name);
    boolean hasIntervalFields = name.matches("interval [a-z]+( to [a-z]+)?(\\(\\d\\))?");
    String fullName = (hasIntervalFields ? "interval" : name) + (isArray ? "[]" : "");
    try {
      return new ColumnType(
          Coercions.resolveTypeName(fullName, type.getModifiers()),
          name,
          type.getModifiers(),
          isArray,
          true);
    } catch (SetwiseException e) {
      if (userTypeSite == null || !e.hasState(SqlState.UNDEFINED_OBJECT)) {
        throw e;
      }
      return new ColumnType(
          DataType.ofOther(fullName, userTypeSite), name, type.getModifiers(), isArray, false);
    }
  }

  static boolean isSerial(TypeName type) {
    return SERIAL_TYPES.containsKey(type.getCanonicalName());
  }

  /** Resolves {@code type}. The qualifier of a server's own type is a logical schema. */
  ColumnType bindType(TypeName type) {
    List<String> names = List.of(type.getCanonicalName().split("\\.", 2));
    if (names.size() == 2 && draft.ddl.hasUserTypes()) {
      SqlIdentifier name = new SqlIdentifier(names, type.getParserPosition());
      String physicalName =
          binder.callAtPosition(type, () -> targetResolver.resolveLocation(name, false)).schema()
              + "."
              + names.getLast();
      return new ColumnType(
          DataType.ofOther(physicalName, draft.location.site().getName()),
          physicalName,
          type.getModifiers(),
          type.getDimensions() > 0,
          false);
    }
    return binder.callAtPosition(
        type,
        () -> resolveType(type, draft.ddl.hasUserTypes() ? draft.location.site().getName() : null));
  }

  BoundElements bindElements(List<TableElement> elements) {
    List<TableElement.ColumnSpec> columnSpecs =
        filterElements(elements, TableElement.ColumnSpec.class);
    List<TableElement.ConstraintSpec> constraintSpecs =
        filterElements(elements, TableElement.ConstraintSpec.class);
    columnSpecs.forEach(column ->
        draft.addColumn(
            column.name(),
            bindType(column.type()),
            column.notNull() || getIdentity(column) != ColumnDefinition.Identity.NONE));
    List<ConstraintDefinition> constraints = new ArrayList<>();
    // A foreign key may reference a key of the same table that is written after it.
    constraintSpecs.stream()
        .sorted(Comparator.comparing(constraint -> constraint.parent() != null))
        .forEach(constraint ->
            constraints.add(
                binder.callAtPosition(
                    new SqlNodeList(constraint.pos()), () -> bindConstraint(constraint))));
    return new BoundElements(columnSpecs.stream().map(this::bindColumn).toList(), constraints);
  }

  private static <T> List<T> filterElements(List<TableElement> elements, Class<T> type) {
    return elements.stream().filter(type::isInstance).map(type::cast).toList();
  }

  private static ColumnDefinition.Identity getIdentity(TableElement.ColumnSpec column) {
    return isSerial(column.type()) ? ColumnDefinition.Identity.SERIAL : column.identity();
  }

  private ColumnDefinition bindColumn(TableElement.ColumnSpec column) {
    ColumnType type = bindType(column.type());
    ColumnDefinition.Identity identity = getIdentity(column);
    if (identity != ColumnDefinition.Identity.NONE && !type.dataType().kind().isInteger()) {
      throw binder.createError(
          SqlState.INVALID_PARAMETER_VALUE,
          "an identity column must be smallint, integer or bigint, not " + type.dataType(),
          column.type());
    } else if (isSerial(column.type())
        && (column.defaultValue() != null || column.generation() != null)) {
      throw binder.createError(
          SqlState.SYNTAX_ERROR,
          "serial column \"" + column.name() + "\" cannot have another default",
          column.name());
    }
    return new ColumnDefinition(
        column.name().getSimple(),
        type,
        !draft.resolveColumn(column.name()).nullable(),
        identity,
        writeValue(column.defaultValue(), type.dataType(), "DEFAULT"),
        writeValue(
            column.generation(), type.dataType(), "GENERATED", draft.bindRows(draft.createScan())));
  }

  /** Writes the value of a column of {@code type}, or returns null if {@code node} is null. */
  @Nullable String writeValue(
      @Nullable SqlNode node, DataType type, String clause, DmlBinder.RowSource... visibleRows) {
    if (node == null) {
      return null;
    }
    Expr value = binder.bindValue(node, type, clause, visibleRows);
    // The server converts a value to a type of its own. It also checks the length of a text.
    boolean needsNoCast =
        !type.site().isEmpty()
            || (type.kind().isText()
                && value.type().kind().isText()
                && !(value instanceof Literal));
    Expr castValue =
        needsNoCast
            ? value
            : binder.callAtPosition(
                node, () -> Coercions.castForAssignment(value, type, binder.getZone()));
    if (castValue instanceof Literal literal && literal.value() == null) {
      return null;
    } else if (castValue instanceof Literal literal
        && !draft.ddl.hasUserTypes()
        && (type.kind() == TypeKind.OTHER || type.kind() == TypeKind.INTERVAL)) {
      return draft.writeExpression(
          Coercions.castExplicitly(literal, DataType.TEXT, binder.getZone()), node);
    }
    return draft.writeExpression(castValue, node);
  }

  private ConstraintDefinition bindConstraint(TableElement.ConstraintSpec spec) {
    List<String> columns =
        spec.columns().stream().map(column -> draft.resolveColumn(column).name()).toList();
    if (new HashSet<>(columns).size() < columns.size()) {
      throw new SetwiseException(
          SqlState.DUPLICATE_COLUMN,
          "the key (" + String.join(", ", columns) + ") has a column twice");
    }
    String name = spec.name() == null ? null : spec.name().getSimple();
    SqlNode condition = spec.condition();
    ConstraintDefinition constraint =
        new ConstraintDefinition(
            name,
            spec.kind(),
            columns,
            condition == null
                ? null
                : draft.writeExpression(
                    binder.bindCondition(condition, "CHECK", draft.bindRows(draft.createScan())),
                    condition),
            spec.parent() == null ? null : bindParent(spec.parent(), columns.size()),
            spec.declaringColumn() == null ? null : spec.declaringColumn().getSimple());
    boolean isPrimary = spec.kind() == ConstraintDefinition.Kind.PRIMARY_KEY;
    if (isPrimary && !draft.getPrimaryKey().isEmpty()) {
      throw new SetwiseException(
          SqlState.INVALID_TABLE_DEFINITION,
          draft.location.label() + " cannot have two primary keys");
    }
    for (SqlIdentifier key : isPrimary ? spec.columns() : List.<SqlIdentifier>of()) {
      ColumnProfile column = draft.resolveColumn(key);
      draft.replaceColumn(column, column.name(), column.type(), true);
    }
    if (constraint.isUniqueKey()) {
      String defaultName =
          draft.location.name() + (isPrimary ? "_pkey" : "_" + String.join("_", columns) + "_key");
      draft.addIndex(
          new IndexProfile(
              Objects.requireNonNullElse(name, defaultName), columns, true, isPrimary));
    }
    return constraint;
  }

  private ConstraintDefinition.Reference bindParent(TableElement.ParentSpec spec, int columnCount) {
    TableDraft parent = binder.callAtPosition(spec.table(), () -> resolveParent(spec.table()));
    List<String> columns =
        spec.columns().isEmpty()
            ? parent.getPrimaryKey()
            : spec.columns().stream().map(column -> parent.resolveColumn(column).name()).toList();
    if (columns.size() != columnCount) {
      throw new SetwiseException(
          SqlState.INVALID_FOREIGN_KEY,
          columns.isEmpty()
              ? "the referenced table " + parent.location.label() + " has no primary key"
              : "the foreign key has "
                  + DisplayFormatter.formatCount(columnCount, "column")
                  + ", but references "
                  + columns.size());
    }
    return new ConstraintDefinition.Reference(
        parent.location.schema(), parent.location.name(), columns, spec.actions());
  }

  /** Resolves the parent of a foreign key. An unqualified name is in the child's schema. */
  private TableDraft resolveParent(SqlIdentifier name) {
    SqlIdentifier qualifiedName = DdlBinder.qualifyName(name, draft.location);
    TargetLocation location = targetResolver.resolveLocation(qualifiedName, true);
    if (location.getKey().equals(draft.location.getKey())) {
      return draft;
    } else if (!location.site().equals(draft.location.site())) {
      throw new SetwiseException(
              SqlState.FEATURE_NOT_SUPPORTED,
              "a foreign key to another server, "
                  + location.site().getName()
                  + ", is not supported")
          .withHint("Verify the references with a CHECK of LOAD.");
    } else if (location.existingTable() == null) {
      throw targetResolver.createMissingTableError(qualifiedName, false);
    }
    return new TableDraft(location, binder);
  }
}
