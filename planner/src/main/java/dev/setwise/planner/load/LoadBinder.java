package dev.setwise.planner.load;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Param;
import dev.setwise.core.algebra.Query;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.Subquery;
import dev.setwise.core.algebra.Values;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.error.NameSuggester;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.IndexProfile;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.planner.bind.Binder;
import dev.setwise.planner.bind.DmlBinder;
import dev.setwise.planner.bind.Identifier;
import dev.setwise.planner.dml.AssignmentCast;
import dev.setwise.planner.dml.TargetBinder;
import dev.setwise.planner.dml.TargetResolver;
import dev.setwise.planner.dml.TargetTable;
import dev.setwise.planner.load.BoundLoad.FlowField;
import dev.setwise.planner.parse.LoadCommand;
import dev.setwise.planner.parse.LoadCommand.Mode;
import dev.setwise.planner.parse.LoadCommand.Option;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlNode;
import org.jspecify.annotations.Nullable;

/** Binds a LOAD statement. */
public final class LoadBinder {
  /** Replaces an unconstrained numeric that only a clause uses, at a site that cannot store one. */
  private static final DataType WIDE_DECIMAL =
      DataType.ofDecimal(DataType.MAX_DECIMAL_DIGITS, DataType.QUOTIENT_SCALE);

  private final TargetBinder targetBinder;
  private final DmlBinder binder;
  private final LoadCommand command;
  private final Function<Query, List<Set<ColumnProfile>>> sourceFinder;
  private final List<FlowField> fields = new ArrayList<>();

  /** The flow's columns that the load's own clauses use. */
  private final Set<Column> usedColumns = new HashSet<>();

  /**
   * Creates a binder.
   *
   * @param sourceFinder returns, for each output of a query, the stored columns that it copies
   */
  public LoadBinder(
      TargetBinder targetBinder,
      DmlBinder binder,
      LoadCommand command,
      Function<Query, List<Set<ColumnProfile>>> sourceFinder) {
    this.sourceFinder = sourceFinder;
    this.targetBinder = targetBinder;
    this.binder = binder;
    this.command = command;
  }

  /** Binds the load without its REJECT INTO clause. */
  public BoundLoad bindLoad() {
    TargetResolver targetResolver = targetBinder.getResolver();
    SqlIdentifier name = command.getTable();
    TargetTable existingTarget = binder.callAtPosition(name, () -> targetBinder.findTarget(name));
    if (existingTarget == null && !targetResolver.createsMissingTables()) {
      throw binder.attachPosition(targetResolver.createMissingTableError(name, true), name);
    }
    Query flow =
        binder.bindQuery(
            command.getQuery(),
            Binder.TargetColumns.ofLoad(
                (index, label) -> getExpectedType(existingTarget, label),
                (_, label) ->
                    existingTarget == null
                        ? null
                        : existingTarget.findColumn(new Identifier(label, false))));
    TargetTable target =
        existingTarget != null
            ? existingTarget
            : binder.callAtPosition(
                name,
                () ->
                    targetBinder.bindNewTarget(
                        name, TargetLayoutBuilder.buildLayout(binder, command, flow)));
    return bindLoad(
        target.withIdentityOverride(command.hasOption(Option.OVERRIDING_SYSTEM_VALUE)), flow);
  }

  /** Binds the REJECT INTO clause of {@code load}, or returns null if it has none. */
  public @Nullable BoundRejectClause bindRejectClause(BoundLoad load) {
    LoadCommand.RejectClause clause = command.getRejectClause();
    return clause == null ? null : RejectTable.bindClause(targetBinder, binder, clause, load);
  }

  private static @Nullable DataType getExpectedType(
      @Nullable TargetTable targetTable, String label) {
    ColumnProfile column =
        targetTable == null ? null : targetTable.findColumn(new Identifier(label, false));
    // A value for a non-text column keeps its literal form, so that a failed conversion rejects the
    // row.
    return column != null && column.type().kind().isText() ? DataType.TEXT : null;
  }

  private BoundLoad bindLoad(TargetTable target, Query flow) {
    List<ColumnProfile> managedColumns = new ArrayList<>();
    for (Option option : List.of(Option.SURROGATE, Option.VALID, Option.CURRENT)) {
      command
          .getColumns(option)
          .forEach(name -> managedColumns.add(resolveTargetColumn(target, name)));
    }
    List<Set<ColumnProfile>> copiedColumns = sourceFinder.apply(flow);
    for (int i = 0; i < flow.names().size(); i++) {
      addField(
          target, flow.names().get(i), flow.outputs().get(i), copiedColumns.get(i), managedColumns);
    }
    List<Column> values = BoundLoad.getValueColumns(fields);
    DmlBinder.RowSource row =
        binder.createRowSource(
            target.getSimpleName(),
            null,
            new Query(new Values(values, List.of()), values, flow.names()));
    List<BoundLoad.RowCheck> checks = new ArrayList<>();
    for (LoadCommand.CheckClause check : command.getChecks()) {
      Expr failureCondition =
          Exprs.buildNot(
              Call.ofPredicate(
                  Call.IS_TRUE,
                  recordUsedColumns(binder.bindCondition(check.condition(), "CHECK", row))));
      checks.add(
          new BoundLoad.RowCheck(
              check.name().getSimple(),
              "(" + binder.getSourceText(check.condition()) + ") is not true",
              SqlState.CHECK_VIOLATION,
              failureCondition));
    }
    SqlNode deleteWhen = command.getExpression(Option.DELETE_WHEN);
    Expr deleteCondition =
        deleteWhen == null
            ? Literal.FALSE
            : Call.ofPredicate(
                Call.IS_TRUE,
                recordUsedColumns(binder.bindCondition(deleteWhen, "DELETE WHEN", row)));
    if (deleteWhen != null
        && (ExprProperties.isVolatile(deleteCondition)
            || Exprs.anyMatch(deleteCondition, Subquery.class::isInstance))) {
      throw binder
          .createError(
              SqlState.FEATURE_NOT_SUPPORTED,
              "DELETE WHEN cannot contain a subquery or a volatile function",
              deleteWhen)
          .withHint("Compute the condition as a column of the query.");
    }
    Scan scan = target.createScan();
    List<FlowField> keys = resolveKeys(target);

    BoundLoad load =
        new BoundLoad(
            target,
            command.getMode(),
            flow.rel(),
            List.copyOf(fields),
            keys,
            getKeyOrigin(target, keys),
            findOptionField(Option.LATEST_BY, false),
            findOptionField(Option.INCREMENTAL_BY, true),
            bindLookback(),
            deleteCondition,
            checks,
            resolveSurrogateKey(target),
            scan,
            binder.bindCondition(
                command.getExpression(Option.WITHIN),
                "WITHIN",
                target.bindRows(binder, target.getSimpleName(), scan)),
            command.hasOption(Option.ALLOW_EMPTY),
            command.getMode() == Mode.SCD2 ? bindScd2Spec(target, row, keys) : null);
    for (FlowField field : fields) {
      if (field.storedColumn() == null && !usedColumns.contains(field.value())) {
        ColumnProfile managedColumn =
            binder.callAtPosition(
                command.getQuery(), () -> target.getColumn(new Identifier(field.getName(), false)));
        throw binder.createError(
            SqlState.DUPLICATE_COLUMN,
            "column \""
                + target.getColumnName(managedColumn)
                + "\" is generated by the load and must not be a query output",
            command.getQuery());
      }
    }
    if (load.getWrittenFields().isEmpty()) {
      throw binder.createError(
          SqlState.SYNTAX_ERROR,
          "no query output matches a column of " + target.label(),
          command.getQuery());
    }
    return load;
  }

  private void addField(
      TargetTable target,
      String name,
      Column input,
      Set<ColumnProfile> sources,
      List<ColumnProfile> managedColumns) {
    ColumnProfile targetColumn = target.findColumn(new Identifier(name, false));
    ColumnProfile column =
        targetColumn == null || managedColumns.contains(targetColumn)
            ? null
            : binder.callAtPosition(
                command.getQuery(), () -> target.getWritableColumn(new Identifier(name, false)));
    if (fields.stream()
        .anyMatch(field ->
            column == null ? field.getName().equals(name) : column.equals(field.storedColumn()))) {
      throw binder.createError(
          SqlState.DUPLICATE_COLUMN,
          "query output column \"" + name + "\" is specified more than once",
          command.getQuery());
    }
    DataType stagingType =
        target.dialect().supportsType(input.type())
            ? input.type()
            : input.type().kind() == TypeKind.NUMERIC ? WIDE_DECIMAL : DataType.TEXT;
    AssignmentCast assignmentCast =
        binder.callAtPosition(
            command.getQuery(),
            () ->
                column == null
                    ? AssignmentCast.of(name, input, stagingType, binder.getZone())
                    : target
                        .createAssignmentCast(input, column, true, binder.getZone())
                        .preservePrecision(sources, column, binder.getZone()));
    fields.add(
        new FlowField(
            assignmentCast,
            new Column(assignmentCast.name(), assignmentCast.getType()),
            column,
            sources));
  }

  private Expr recordUsedColumns(Expr expr) {
    usedColumns.addAll(Exprs.getReferencedColumns(expr));
    return expr;
  }

  private ColumnProfile resolveTargetColumn(TargetTable target, SqlIdentifier name) {
    // An identity column may be the surrogate key, in which case its sequence generates the values.
    return binder.callAtPosition(
        name,
        () -> target.withIdentityOverride(true).getWritableColumn(Identifier.fromLastPart(name)));
  }

  private FlowField resolveField(SqlIdentifier name, boolean mustBeStored) {
    List<FlowField> matches = Identifier.fromLastPart(name).findMatches(fields, FlowField::getName);
    if (matches.size() != 1) {
      throw binder
          .createError(
              SqlState.UNDEFINED_COLUMN,
              "the query has no column " + Identifier.fromLastPart(name),
              name)
          .withHint(
              NameSuggester.suggestName(
                  Identifier.fromLastPart(name).text(),
                  fields.stream().map(FlowField::getName).toList()));
    }
    if (mustBeStored && matches.get(0).storedColumn() == null) {
      throw binder.createError(
          SqlState.UNDEFINED_COLUMN,
          "the query's column " + Identifier.fromLastPart(name) + " is not loaded into the target",
          name);
    }
    recordUsedColumns(matches.get(0).value());
    return matches.get(0);
  }

  private @Nullable FlowField findOptionField(Option option, boolean mustBeStored) {
    return command.hasOption(option)
        ? requireComparable(
            resolveField(command.getColumns(option).get(0), mustBeStored),
            command.getColumns(option).get(0))
        : null;
  }

  private @Nullable Expr bindLookback() {
    SqlNode node = command.getExpression(Option.LOOKBACK);
    if (node == null) {
      return null;
    }
    FlowField field = Objects.requireNonNull(findOptionField(Option.INCREMENTAL_BY, true));
    DataType type = field.value().type();
    boolean isDateTime = IncrementalScan.isDateTime(type);
    Expr lookback = binder.bindValue(node, isDateTime ? DataType.INTERVAL : type, "LOOKBACK");
    TypeKind kind = lookback.type().kind();
    if (isDateTime ? kind != TypeKind.INTERVAL : !(kind.isNumber() && type.kind().isNumber())) {
      throw binder
          .createError(
              SqlState.DATATYPE_MISMATCH,
              "LOOKBACK of type %s does not apply to column \"%s\" of type %s"
                  .formatted(lookback.type(), field.getName(), type),
              node)
          .withHint(
              "LOOKBACK takes an interval for a date or timestamp column, and a number for a numeric column.");
    }
    return lookback;
  }

  private FlowField requireComparable(FlowField field, SqlIdentifier name) {
    if (field.value().type().kind() == TypeKind.OTHER
        && field.value().type().name().startsWith("json")) {
      throw binder.createError(
          SqlState.UNDEFINED_FUNCTION,
          "column \""
              + field.getName()
              + "\": values of type "
              + field.value().type()
              + " cannot be compared",
          name);
    }
    return field;
  }

  /**
   * Returns the key fields. REPLACE without KEY uses the primary key, or else a unique key, that
   * the flow covers.
   */
  private List<FlowField> resolveKeys(TargetTable target) {
    if (!command.hasOption(Option.KEY)
        && (command.getMode() == Mode.UPSERT || command.getMode() == Mode.SYNC)) {
      return resolvePrimaryKey(target);
    } else if (command.hasOption(Option.KEY) || command.getMode() != Mode.REPLACE) {
      return command.getColumns(Option.KEY).stream()
          .map(name -> requireComparable(resolveField(name, true), name))
          .distinct()
          .toList();
    }
    Stream<List<String>> uniqueKeys =
        target.table().indexes().stream().filter(IndexProfile::unique).map(IndexProfile::columns);
    return Stream.concat(Stream.of(getPrimaryKey(target)), uniqueKeys)
        .filter(
            names -> !names.isEmpty() && BoundLoad.findFields(fields, names).size() == names.size())
        .map(names -> BoundLoad.findFields(fields, names))
        .min(Comparator.comparing(key -> getKeyOrigin(target, key)))
        .orElse(List.of());
  }

  private List<FlowField> resolvePrimaryKey(TargetTable target) {
    List<String> names = getPrimaryKey(target);
    List<FlowField> keys = BoundLoad.findFields(fields, names);
    if (names.isEmpty() || keys.size() < names.size()) {
      String reason =
          names.isEmpty()
              ? target.label() + " has no primary key"
              : "the query lacks a column of the primary key (" + String.join(", ", names) + ")";
      throw binder.createError(
          SqlState.INVALID_COLUMN_REFERENCE,
          command.getMode() + " needs KEY, because " + reason,
          command.getTable());
    }
    return keys;
  }

  private static List<String> getPrimaryKey(TargetTable target) {
    return target.table().indexes().stream()
        .filter(IndexProfile::primary)
        .map(IndexProfile::columns)
        .findFirst()
        .orElse(target.writeMetadata().primaryKey());
  }

  private BoundLoad.KeyOrigin getKeyOrigin(TargetTable target, List<FlowField> keys) {
    if (command.hasOption(Option.KEY)) {
      return BoundLoad.KeyOrigin.CLAUSE;
    }
    return keys.equals(BoundLoad.findFields(fields, getPrimaryKey(target)))
            || keys.stream().noneMatch(key -> key.getTargetColumn().nullable())
        ? BoundLoad.KeyOrigin.INDEX
        : BoundLoad.KeyOrigin.NULLABLE_INDEX;
  }

  private @Nullable ColumnProfile resolveSurrogateKey(TargetTable target) {
    if (!command.hasOption(Option.SURROGATE)) {
      return null;
    }
    SqlIdentifier name = command.getColumns(Option.SURROGATE).get(0);
    ColumnProfile column = resolveTargetColumn(target, name);
    if (target.writeMetadata().getColumnMetadata(column).autoIncrement()) {
      return null;
    }
    if (!column.type().kind().isFixedPoint() && column.type().kind() != TypeKind.NUMERIC) {
      throw binder.createError(
          SqlState.DATATYPE_MISMATCH,
          "SURROGATE column \""
              + column.name()
              + "\" must have a numeric type, but has type "
              + column.type(),
          name);
    }
    return column;
  }

  private BoundLoad.Scd2Spec bindScd2Spec(
      TargetTable target, DmlBinder.RowSource row, List<FlowField> keys) {
    List<FlowField> tracked =
        command.getColumns(Option.TRACK).stream()
            .map(name -> resolveField(name, true))
            .filter(field -> !keys.contains(field))
            .toList();
    ColumnProfile validFrom = resolveTargetColumn(target, command.getColumns(Option.VALID).get(0));
    ColumnProfile validTo = resolveTargetColumn(target, command.getColumns(Option.VALID).get(1));
    if (validFrom.equals(validTo) || validFrom.type().kind() != validTo.type().kind()) {
      throw binder.createError(
          SqlState.DATATYPE_MISMATCH,
          "VALID requires two different columns of the same type, but has \"%s\" (%s) and \"%s\" (%s)"
              .formatted(validFrom.name(), validFrom.type(), validTo.name(), validTo.type()),
          command.getColumns(Option.VALID).get(1));
    }
    ColumnProfile currentFlag =
        command.hasOption(Option.CURRENT)
            ? resolveTargetColumn(target, command.getColumns(Option.CURRENT).get(0))
            : null;
    Expr explicitTime = bindTimeOption(Option.EFFECTIVE, validFrom, row);
    Supplier<Expr> now =
        () ->
            binder.callAtPosition(
                command.getTable(),
                () -> AssignmentCast.castToColumn(Param.NOW, validFrom, true, binder.getZone()));
    Expr effective = explicitTime == null ? now.get() : recordUsedColumns(explicitTime);
    Expr closeTime =
        !command.hasOption(Option.CLOSE_MISSING)
            ? null
            : Exprs.getReferencedColumns(effective).isEmpty() ? effective : now.get();
    Expr openEnd = bindTimeOption(Option.OPEN_END, validTo);
    return new BoundLoad.Scd2Spec(
        tracked,
        validFrom,
        validTo,
        currentFlag,
        effective,
        bindTimeOption(Option.FIRST_FROM, validFrom),
        openEnd == null ? Literal.ofNull(validTo.type()) : openEnd,
        closeTime);
  }

  private @Nullable Expr bindTimeOption(
      Option option, ColumnProfile column, DmlBinder.RowSource... visibleRows) {
    SqlNode node = command.getExpression(option);
    if (node == null) {
      return null;
    }
    Expr value =
        binder.callAtPosition(
            node,
            () ->
                AssignmentCast.castToColumn(
                    binder.bindValue(node, column.type(), option.toString(), visibleRows),
                    column,
                    true,
                    binder.getZone()));
    if (Exprs.anyMatch(value, Subquery.class::isInstance)) {
      throw binder
          .createError(SqlState.FEATURE_NOT_SUPPORTED, option + " cannot contain a subquery", node)
          .withHint(
              "Assign the subquery to a variable with LET, or compute the value in the query.");
    }
    return value;
  }
}
