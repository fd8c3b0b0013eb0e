package dev.setwise.planner.load;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.FunctionResolver;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.IndexProfile;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.planner.dml.AssignmentCast;
import dev.setwise.planner.dml.DmlOperation;
import dev.setwise.planner.dml.TargetTable;
import dev.setwise.planner.parse.Command;
import dev.setwise.planner.parse.LoadCommand;
import dev.setwise.rules.analysis.UniqueKeyAnalyzer;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * A bound LOAD statement. Its conditions are over the {@link FlowField#value} columns of the staged
 * flow.
 *
 * @param keys the key fields; empty for a mode without keys
 * @param deleteCondition the DELETE WHEN condition, or FALSE
 * @param lookback the distance below the watermark that INCREMENTAL BY verifies; null for all rows
 * @param within a predicate over {@code scan} that selects the rows that the load may remove
 */
public record BoundLoad(
    TargetTable target,
    LoadCommand.Mode mode,
    Rel flow,
    List<FlowField> fields,
    List<FlowField> keys,
    KeyOrigin keyOrigin,
    @Nullable FlowField latestBy,
    @Nullable FlowField incrementalBy,
    @Nullable Expr lookback,
    Expr deleteCondition,
    List<RowCheck> checks,
    @Nullable ColumnProfile surrogate,
    Scan scan,
    Expr within,
    boolean allowEmpty,
    @Nullable Scd2Spec scd2) {

  /** The origin of the load's keys. */
  enum KeyOrigin {
    /** The KEY clause. */
    CLAUSE,
    /** The target's primary key, or a unique index of NOT NULL columns. */
    INDEX,
    /** A unique index that allows NULL, so that a row with a NULL key is not rejected. */
    NULLABLE_INDEX
  }

  /**
   * A column of the flow.
   *
   * @param value its converted value in the staging table
   * @param storedColumn the target column, or null if only the load's clauses use the field
   * @param sources the stored columns that it copies unchanged; empty if it is computed
   */
  record FlowField(
      AssignmentCast assignmentCast,
      Column value,
      @Nullable ColumnProfile storedColumn,
      Set<ColumnProfile> sources) {
    String getName() {
      return assignmentCast.name();
    }

    ColumnProfile getTargetColumn() {
      return Objects.requireNonNull(storedColumn);
    }
  }

  /** A row validation rule. A row that satisfies {@code failureCondition} is rejected. */
  record RowCheck(String name, String reason, SqlState sqlState, Expr failureCondition) {}

  /**
   * The SCD2 clauses.
   *
   * @param effectiveTime the time at which a row's change takes effect, in the type of {@code
   *     validFrom}
   * @param closeTime the end time of a missing key's version, or null without CLOSE MISSING
   */
  record Scd2Spec(
      List<FlowField> tracked,
      ColumnProfile validFrom,
      ColumnProfile validTo,
      @Nullable ColumnProfile currentFlag,
      Expr effectiveTime,
      @Nullable Expr initialValidFrom,
      Expr openEnd,
      @Nullable Expr closeTime) {}

  List<Column> getValueColumns() {
    return getValueColumns(fields);
  }

  static List<Column> getValueColumns(List<FlowField> selectedFields) {
    return selectedFields.stream().map(FlowField::value).toList();
  }

  /** Returns the fields that are written to the target. */
  List<FlowField> getWrittenFields() {
    return fields.stream().filter(field -> field.storedColumn() != null).toList();
  }

  /** Returns the written fields that are not keys. */
  List<FlowField> getNonKeyFields() {
    return getWrittenFields().stream().filter(field -> !keys.contains(field)).toList();
  }

  static Map<ColumnProfile, Expr> buildAssignments(List<FlowField> selectedFields) {
    Map<ColumnProfile, Expr> values = new LinkedHashMap<>();
    selectedFields.forEach(field -> values.put(field.getTargetColumn(), field.value()));
    return values;
  }

  /** Returns the fields that are written to {@code columnNames}, in that order. */
  static List<FlowField> findFields(List<FlowField> fields, List<String> columnNames) {
    return columnNames.stream()
        .flatMap(name ->
            fields.stream()
                .filter(field ->
                    field.storedColumn() != null && field.getTargetColumn().name().equals(name)))
        .toList();
  }

  /** Returns the conditions that a row of {@code targetScan} has the key of a flow row. */
  List<Expr> buildKeyConditions(Scan targetScan) {
    return keys.stream()
        .<Expr>map(key ->
            Call.ofPredicate(
                "=", key.value(), TargetTable.getScanColumn(targetScan, key.getTargetColumn())))
        .toList();
  }

  /**
   * Returns the conditions that match a flow row with a row of {@link #scan}. A KEY that is not
   * unique in the target may repeat outside WITHIN, such as a product on each day, so a REPLACE of
   * a column subset does not match those rows.
   */
  List<Expr> buildMatchConditions() {
    List<Expr> conditions = new ArrayList<>(buildKeyConditions(scan));
    if (mode == LoadCommand.Mode.REPLACE
        && keyOrigin == KeyOrigin.CLAUSE
        && !isKeyUniqueInTarget()
        && omitsColumns()) {
      conditions.addAll(Exprs.splitConjuncts(within));
    }
    return conditions;
  }

  boolean isKeyUniqueInTarget() {
    return target.table().indexes().stream()
        .anyMatch(index ->
            index.unique() && findFields(keys, index.columns()).size() == index.columns().size());
  }

  boolean omitsColumns() {
    Set<ColumnProfile> loadedColumns = buildAssignments(getWrittenFields()).keySet();
    return target.getVisibleColumns().stream()
        .anyMatch(column ->
            !loadedColumns.contains(column)
                && !target.writeMetadata().getColumnMetadata(column).generated());
  }

  /**
   * Returns the clause that updates a matched row if it differs. Requires at least one non-key
   * field.
   */
  DmlOperation.BoundWhenClause buildUpdateClause() {
    return DmlOperation.BoundWhenClause.createUpdate(
        Command.MatchKind.MATCHED,
        buildDiffersPredicate(getNonKeyFields(), scan),
        buildAssignments(getNonKeyFields()));
  }

  /** Returns the target's unique indexes in which rows with different keys can collide. */
  List<IndexProfile> findOtherUniqueIndexes() {
    return target.table().indexes().stream()
        .filter(index -> index.unique() && findFields(keys, index.columns()).size() < keys.size())
        .toList();
  }

  /**
   * Returns {@code value} normalized so that values which the indexes on {@code column} treat as
   * equal are equal. For a collation, this covers letter case and trailing spaces.
   */
  Expr approximateIndexKey(ColumnProfile column, Expr value, ZoneId zone) {
    return target.writeMetadata().getColumnMetadata(column).collationKey() == null
            || !value.type().kind().isText()
        ? toComparable(value)
        : FunctionResolver.resolveCall(
            "lower", List.of(FunctionResolver.resolveCall("rtrim", List.of(value), zone)), zone);
  }

  /**
   * Returns the predicate that a target row differs from a flow row in any of {@code
   * selectedFields}.
   */
  static Expr buildDiffersPredicate(List<FlowField> selectedFields, Scan targetScan) {
    List<Expr> conditions = new ArrayList<>();
    for (FlowField field : selectedFields) {
      Expr newValue = toComparable(field.value());
      Expr oldValue = toComparable(TargetTable.getScanColumn(targetScan, field.getTargetColumn()));
      conditions.add(buildIsDistinct(newValue, oldValue));
    }
    return Exprs.buildOr(conditions);
  }

  static Expr buildIsDistinct(Expr left, Expr right) {
    Expr isEitherNotNull =
        Exprs.buildOr(List.of(Exprs.buildIsNotNull(left), Exprs.buildIsNotNull(right)));
    return Call.of(
        Call.COALESCE, DataType.BOOLEAN, Call.ofPredicate("<>", left, right), isEitherNotNull);
  }

  /** Casts a value of a type without equality, such as json, to text for comparison. */
  static Expr toComparable(Expr value) {
    return value.type().kind() == TypeKind.OTHER ? Exprs.buildCast(value, DataType.TEXT) : value;
  }

  /** Returns the predicate that a target row of an SCD2 load is the current version of its key. */
  Expr buildIsCurrentPredicate() {
    return buildIsCurrentPredicate(scan);
  }

  Expr buildIsCurrentPredicate(Scan targetScan) {
    Scd2Spec scd2Spec = Objects.requireNonNull(scd2);
    Column validTo = TargetTable.getScanColumn(targetScan, scd2Spec.validTo());
    return scd2Spec.openEnd() instanceof Literal end && end.value() == null
        ? Exprs.buildIsNull(validTo)
        : Exprs.buildOr(
            List.of(
                Exprs.buildIsNull(validTo), Call.ofPredicate("=", validTo, scd2Spec.openEnd())));
  }

  /** Returns this load of a subset of the flow, which may be empty, and of the target. */
  BoundLoad restrictRows(Expr flowFilter, Expr targetFilter) {
    return new BoundLoad(
        target,
        mode,
        new Filter(flow, List.of(flowFilter)),
        fields,
        keys,
        keyOrigin,
        latestBy,
        incrementalBy,
        lookback,
        deleteCondition,
        checks,
        surrogate,
        scan,
        Exprs.buildAnd(List.of(within, targetFilter)),
        true,
        scd2);
  }

  boolean removesRows() {
    return mode == LoadCommand.Mode.SYNC
        || mode == LoadCommand.Mode.REPLACE
        || (scd2 != null && scd2.closeTime() != null);
  }

  /**
   * Returns whether the flow's constraints make its keys unique. The transaction then verifies
   * those constraints, so call it only where the answer matters.
   */
  boolean hasUniqueKeys() {
    Set<Column> sources =
        keys.stream().map(key -> key.assignmentCast().input()).collect(Collectors.toSet());
    return keys.stream().allMatch(key -> key.assignmentCast().preservesValue())
        && UniqueKeyAnalyzer.isUniqueKey(flow, sources, false);
  }
}
