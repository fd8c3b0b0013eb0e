package dev.setwise.planner.load;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Param;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.Sort;
import dev.setwise.core.algebra.SortKey;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.Coercions;
import dev.setwise.core.function.ScalarValues;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.type.ColumnVector;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.planner.bind.DmlBinder;
import dev.setwise.planner.bind.Identifier;
import dev.setwise.planner.dml.AssignmentCast;
import dev.setwise.planner.dml.DmlOperation;
import dev.setwise.planner.dml.ExecutionContext;
import dev.setwise.planner.dml.InsertExecutor;
import dev.setwise.planner.dml.RowConverter;
import dev.setwise.planner.dml.RowStreams;
import dev.setwise.planner.dml.SpillBuffer;
import dev.setwise.planner.dml.TargetBinder;
import dev.setwise.planner.dml.TargetPreparer;
import dev.setwise.planner.dml.TargetResolver;
import dev.setwise.planner.dml.TargetTable;
import dev.setwise.planner.load.BoundLoad.FlowField;
import dev.setwise.planner.parse.Command;
import dev.setwise.planner.parse.LoadCommand;
import dev.setwise.planner.text.DisplayFormatter;
import dev.setwise.spi.SetwiseException;
import java.math.BigDecimal;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.calcite.sql.SqlNode;
import org.jspecify.annotations.Nullable;

/**
 * The table of a REJECT INTO clause: the flow's columns, plus metadata columns for the reason and
 * the time of each reject.
 */
final class RejectTable {
  /** The version of the table layout, stored in the column reject_format. */
  private static final long FORMAT_VERSION = 1;

  private static final List<String> METADATA_COLUMNS =
      List.of(
          "reject_raw",
          "reject_check",
          "reject_reason",
          "reject_run",
          "reject_time",
          "reject_target",
          "reject_format");
  private static final List<DataType> METADATA_TYPES =
      List.of(
          DataType.TEXT,
          DataType.TEXT,
          DataType.TEXT,
          DataType.BIGINT,
          DataType.TIMESTAMPTZ,
          DataType.TEXT,
          DataType.INT);

  private final LoadCommand.RejectClause clause;
  private final BoundLoad load;
  private final long runId;
  private final Expr limit;
  private final TargetTable table;

  RejectTable(BoundRejectClause boundClause, BoundLoad load, long runId) {
    this.clause = boundClause.syntax();
    this.load = load;
    this.runId = runId;
    this.limit = boundClause.limit();
    this.table = boundClause.table();
  }

  static BoundRejectClause bindClause(
      TargetBinder targetBinder,
      DmlBinder binder,
      LoadCommand.RejectClause clause,
      BoundLoad load) {
    for (FlowField field : load.fields()) {
      if (METADATA_COLUMNS.contains(field.getName().toLowerCase(Locale.ROOT))) {
        throw binder.createError(
            SqlState.DUPLICATE_COLUMN,
            "column name \"" + field.getName() + "\" is reserved for reject table metadata",
            clause.table());
      }
    }
    TargetTable table =
        binder.callAtPosition(clause.table(), () -> bindTable(targetBinder, clause, load));
    if (table.label().equals(load.target().label())) {
      throw binder.createError(
          SqlState.DUPLICATE_TABLE,
          "REJECT INTO table " + table.label() + " must differ from the load's target",
          clause.table());
    }
    SqlNode limit = clause.limit();
    Expr maxRejects =
        limit == null
            ? Literal.of(0)
            : Coercions.castExplicitly(
                binder.bindValue(limit, DataType.NUMERIC, "LIMIT"),
                DataType.NUMERIC,
                binder.getZone());
    return new BoundRejectClause(clause, maxRejects, table);
  }

  /**
   * Binds the reject table, which is created if it is missing. A user-created table may omit the
   * optional metadata columns.
   */
  private static TargetTable bindTable(
      TargetBinder targetBinder, LoadCommand.RejectClause clause, BoundLoad load) {
    TargetTable table = targetBinder.findTarget(clause.table());
    List<String> names = listColumnNames(load);
    if (table == null) {
      List<DataType> types =
          new ArrayList<>(
              load.fields().stream().map(field -> widenType(field.value().type())).toList());
      types.addAll(METADATA_TYPES);
      return targetBinder.bindNewTarget(
          clause.table(), TargetResolver.TableDefinition.of(names, types));
    }
    int requiredCount =
        load.fields().size() + (clause.recycle() ? METADATA_COLUMNS.indexOf("reject_time") + 1 : 0);
    names
        .subList(0, requiredCount)
        .forEach(name -> table.getWritableColumn(new Identifier(name, false)));
    return table;
  }

  private static List<String> listColumnNames(BoundLoad load) {
    return Stream.concat(load.fields().stream().map(FlowField::getName), METADATA_COLUMNS.stream())
        .toList();
  }

  /** Returns a type that still holds the values after the target's column is widened. */
  private static DataType widenType(DataType type) {
    return switch (type.kind()) {
      case SMALLINT, INT -> DataType.BIGINT;
      case DECIMAL -> DataType.ofDecimal(DataType.MAX_DECIMAL_DIGITS, type.scale());
      case TEXT, CHAR, ENUM, OTHER -> DataType.TEXT;
      default -> type;
    };
  }

  boolean isRecycling() {
    return clause.recycle();
  }

  /**
   * Describes how {@code rejectCount} of {@code rowCount} rows exceeds the limit, or returns null
   * if it does not.
   */
  @Nullable String describeLimitViolation(
      ExecutionContext executionContext, long rejectCount, long rowCount) {
    Object value = executionContext.evaluateScalar(limit);
    BigDecimal maxRejects = value == null ? BigDecimal.ZERO : new BigDecimal(value.toString());
    BigDecimal allowedCount =
        clause.percent()
            ? maxRejects.multiply(BigDecimal.valueOf(rowCount)).movePointLeft(2)
            : maxRejects;
    return BigDecimal.valueOf(rejectCount).compareTo(allowedCount) <= 0
        ? null
        : "exceeding the limit of "
            + maxRejects.toPlainString()
            + (clause.percent() ? " percent" : " rows");
  }

  /**
   * Returns the conditions that select this load's rows, because several loads may share the table.
   */
  private List<Expr> buildOwnRowsFilter(Scan scan) {
    ColumnProfile column = table.findColumn(new Identifier("reject_target", false));
    if (column == null) {
      return List.of();
    }
    Column label = TargetTable.getScanColumn(scan, column);
    return List.of(
        Exprs.buildOr(
            List.of(
                Exprs.buildIsNull(label),
                Call.ofPredicate("=", label, Literal.of(load.target().label())))));
  }

  /** Returns the conditions that select this load's rows, except unrepaired malformed lines. */
  private List<Expr> buildValueRowsFilter(Scan scan) {
    List<Expr> conditions = new ArrayList<>(buildOwnRowsFilter(scan));
    Column check = findScanColumn(scan, "reject_check");
    if (check != null) {
      List<Expr> alternatives = new ArrayList<>();
      alternatives.add(Exprs.buildIsNull(check));
      alternatives.add(Call.ofPredicate("<>", check, Literal.of(MalformedLineRejects.CHECK_NAME)));
      for (FlowField field : load.fields()) {
        alternatives.add(
            Exprs.buildIsNotNull(Objects.requireNonNull(findScanColumn(scan, field.getName()))));
      }
      conditions.add(Exprs.buildOr(alternatives));
    }
    return conditions;
  }

  private @Nullable Column findScanColumn(Scan scan, String name) {
    ColumnProfile column = table.findColumn(new Identifier(name, false));
    return column == null ? null : TargetTable.getScanColumn(scan, column);
  }

  boolean hasRawColumn() {
    return table.findColumn(new Identifier("reject_raw", false)) != null;
  }

  /** Returns the reject_raw of the malformed lines that this load has rejected. */
  Set<Object> readMalformedLines(ExecutionContext executionContext) {
    Scan scan = table.createScan();
    List<Expr> conditions = new ArrayList<>(buildOwnRowsFilter(scan));
    Column check = findScanColumn(scan, "reject_check");
    if (check != null) {
      conditions.add(Call.ofPredicate("=", check, Literal.of(MalformedLineRejects.CHECK_NAME)));
    }
    List<Column> raw = List.of(Objects.requireNonNull(findScanColumn(scan, "reject_raw")));
    return executionContext.streamRows(Filter.of(scan, conditions), raw).toList().stream()
        .map(row -> String.valueOf(row.getFirst()))
        .collect(Collectors.toSet());
  }

  /**
   * Deletes this load's rows from the table, and returns them in the format of {@link #readRows}.
   */
  SpillBuffer removeRows(ExecutionContext executionContext) {
    SpillBuffer rows = readRows(executionContext);
    if (rows.getRowCount() > 0) {
      Scan scan = table.createScan();
      List<DmlOperation.BoundWhenClause> delete =
          List.of(
              DmlOperation.BoundWhenClause.createDelete(Command.MatchKind.MATCHED, Literal.TRUE));
      new DmlOperation(
              table,
              scan,
              null,
              buildValueRowsFilter(scan),
              delete,
              DmlOperation.MatchCardinality.ANY)
          .executeDml(executionContext);
    }
    return rows;
  }

  /** Reads this load's rows in the form that {@link StagingTableLoader#stageRejects} takes. */
  SpillBuffer readRows(ExecutionContext executionContext) {
    Scan scan = table.createScan();
    List<Column> columns = new ArrayList<>();
    for (String name : listColumnNames(load)) {
      ColumnProfile column = table.findColumn(new Identifier(name, false));
      columns.add(column == null ? columns.get(0) : TargetTable.getScanColumn(scan, column));
    }
    int fieldCount = load.fields().size();
    List<SortKey> order =
        List.of(
            new SortKey(columns.get(fieldCount + 4), true, false),
            new SortKey(columns.get(fieldCount + 3), true, false));
    List<DataType> types = new ArrayList<>(Collections.nCopies(fieldCount, DataType.TEXT));
    types.add(DataType.BIGINT);
    List<List<@Nullable Object>> runKeys = new ArrayList<>();
    RowStream stored =
        executionContext.streamRows(
            new Sort(Filter.of(scan, buildValueRowsFilter(scan)), order, null, null), columns);
    return SpillBuffer.of(
        types,
        RowStreams.mapBatches(
            stored, batch -> convertToText(batch, types, runKeys, executionContext.getZone())));
  }

  /**
   * Converts {@code batch} to text. A NULL column is restored from its raw text, which may now be
   * convertible.
   */
  private RowBatch convertToText(
      RowBatch batch, List<DataType> types, List<List<@Nullable Object>> runKeys, ZoneId zone) {
    int fieldCount = load.fields().size();
    boolean hasFormatColumn = table.findColumn(new Identifier("reject_format", false)) != null;
    RowBatch texts = new RowBatch(types, batch.getRowCount());
    for (int row = 0; row < batch.getRowCount(); row++) {
      List<@Nullable Object> values = batch.getRow(row);
      if (hasFormatColumn
          && values.get(fieldCount + 6) instanceof Number format
          && format.longValue() != FORMAT_VERSION) {
        throw new SetwiseException(
            SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
            table.label()
                + " has rows of format "
                + format
                + ", but the supported format is "
                + FORMAT_VERSION);
      }
      Map<String, String> rawValues =
          values.get(fieldCount) instanceof String json
              ? ConversionErrors.parseRawTexts(json, table.label())
              : Map.of();
      List<@Nullable Object> runKey =
          new ArrayList<>(values.subList(fieldCount + 3, fieldCount + 5));
      if (runKeys.isEmpty() || !runKeys.get(runKeys.size() - 1).equals(runKey)) {
        runKeys.add(runKey);
      }
      List<@Nullable Object> textRow = new ArrayList<>();
      for (int i = 0; i < fieldCount; i++) {
        Object value = values.get(i);
        textRow.add(
            value == null
                ? rawValues.get(load.fields().get(i).getName())
                : ScalarValues.formatValue(value, batch.getColumn(i).getType(), zone));
      }
      textRow.add((long) runKeys.size());
      texts.appendRow(textRow);
    }
    return texts;
  }

  void writeRejects(ExecutionContext executionContext, RejectBuffer rejects) {
    writeRejects(
        executionContext, table, rejects, false, executionContext.evaluateScalar(Param.NOW));
  }

  private void writeRejects(
      ExecutionContext executionContext,
      TargetTable destination,
      RejectBuffer rejects,
      boolean onlyNewRejects,
      @Nullable Object now) {
    List<String> names = listColumnNames(load);
    List<DataType> types = new ArrayList<>(Column.getTypes(load.getValueColumns()));
    types.addAll(METADATA_TYPES);
    int[] presentIndexes =
        IntStream.range(0, names.size())
            .filter(i -> destination.findColumn(new Identifier(names.get(i), false)) != null)
            .toArray();
    List<ColumnProfile> columns =
        IntStream.of(presentIndexes)
            .mapToObj(i -> destination.getWritableColumn(new Identifier(names.get(i), false)))
            .toList();
    List<Column> inputs =
        IntStream.of(presentIndexes).mapToObj(i -> new Column(names.get(i), types.get(i))).toList();
    RowStream rows =
        RowStreams.mapBatches(
            moveRoundedValuesToRaw(rejects.readRows(), destination, executionContext.getZone()),
            batch -> {
              RowBatch fullRows = new RowBatch(types, batch.getRowCount());
              for (int row = 0; row < batch.getRowCount(); row++) {
                List<@Nullable Object> values = batch.getRow(row);
                if (Objects.equals(values.remove(values.size() - 1), true) || !onlyNewRejects) {
                  values.addAll(Arrays.asList(runId, now, load.target().label(), FORMAT_VERSION));
                  fullRows.appendRow(values);
                }
              }
              return fullRows.selectColumns(presentIndexes);
            });
    InsertExecutor.of(executionContext, destination, columns, inputs, true).insertRows(rows);
  }

  /**
   * Replaces values that the reject table would round with NULL, and stores their text in
   * reject_raw. A table created before its target was widened would round them, and RECYCLE would
   * then load the rounded values.
   */
  private RowStream moveRoundedValuesToRaw(
      RowStream rejects, TargetTable destination, ZoneId zone) {
    int rawIndex = load.fields().size();
    RowStream rows = rejects;
    for (int i = 0;
        i < rawIndex && destination.findColumn(new Identifier("reject_raw", false)) != null;
        i++) {
      FlowField field = load.fields().get(i);
      ColumnProfile column = destination.getWritableColumn(new Identifier(field.getName(), false));
      AssignmentCast assignmentCast =
          destination
              .createAssignmentCast(field.value(), column, true, zone)
              .preservePrecision(
                  field.storedColumn() == null ? List.of() : List.of(field.getTargetColumn()),
                  column,
                  zone);
      if (assignmentCast.precisionCheck() == null) {
        continue;
      }
      int index = i;
      RowConverter converter = new RowConverter(List.of(assignmentCast));
      rows =
          RowStreams.mapBatches(
              rows,
              batch -> {
                ColumnVector rawValues = batch.getColumn(rawIndex);
                converter.convertBatch(
                    batch.selectColumns(new int[] {index}),
                    (row, _, value, _) -> {
                      String text = ScalarValues.formatValue(value, field.value().type(), zone);
                      rawValues.setObject(
                          row,
                          ConversionErrors.addRawText(
                              (String) rawValues.getObject(row), field.getName(), text));
                      batch.getColumn(index).setNull(row);
                    });
                return batch;
              });
    }
    return rows;
  }

  /**
   * Returns the rejects to write after a failure. Only new rejects are written, because the
   * rollback restores recycled ones.
   */
  PendingRejects createPendingRejects(ExecutionContext failedContext, RejectBuffer rejects) {
    Object now = failedContext.evaluateScalar(Param.NOW);
    return new PendingRejects() {
      @Override
      public String writeRejects(TargetResolver targetResolver, ExecutionContext executionContext) {
        // The rollback has closed the table's session, and may have dropped the table.
        TargetBinder targetBinder = new TargetBinder(targetResolver);
        bindTable(targetBinder, clause, load);
        targetBinder
            .getSetups()
            .forEach(
                setup -> new TargetPreparer(targetResolver).prepareTarget(setup, executionContext));
        RejectTable.this.writeRejects(
            executionContext,
            bindTable(new TargetBinder(targetResolver), clause, load),
            rejects,
            true,
            now);
        return DisplayFormatter.formatCount((double) rejects.getNewRowCount(), "reject")
            + " in "
            + table.label();
      }

      @Override
      public void close() {
        rejects.close();
      }
    };
  }
}
