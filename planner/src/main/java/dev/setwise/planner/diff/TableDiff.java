package dev.setwise.planner.diff;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Sort;
import dev.setwise.core.algebra.SortKey;
import dev.setwise.core.algebra.Union;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.error.NameSuggester;
import dev.setwise.core.error.Notice;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.JsonTypes;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.planner.bind.Identifier;
import dev.setwise.planner.bind.TableReference;
import dev.setwise.planner.compare.RangeChecksums;
import dev.setwise.planner.compare.RangeChecksums.ComparisonInput;
import dev.setwise.planner.dml.ExecutionContext;
import dev.setwise.planner.dml.FederatedTransaction;
import dev.setwise.planner.dml.TransactionListener;
import dev.setwise.planner.explain.TransferStatistics;
import dev.setwise.planner.query.Engine;
import dev.setwise.planner.query.SessionOptions;
import dev.setwise.planner.query.StatementArguments;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.SiteProfile;
import dev.setwise.topology.Context;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Compares two tables or queries as multisets of rows, in one snapshot of each server. Columns are
 * matched by name. It must be closed after its rows are read.
 */
public final class TableDiff implements AutoCloseable {
  /** When range checksums precede the comparison of rows. */
  public enum ChecksumMode {
    AUTO,
    ALWAYS,
    NEVER
  }

  private final ZoneId zone;
  private final DiffSide left;
  private final DiffSide right;

  /** The key columns, followed by the others. */
  private final List<ComparedColumn> columns = new ArrayList<>();

  private final List<String> columnDifferences = new ArrayList<>();
  private final int keyCount;
  private final FederatedTransaction transaction;
  private final ExecutionContext executionContext;

  /**
   * Binds both sides, each a table name or a query.
   *
   * @param keyNames the columns that identify a row; if empty, the primary key of either table
   */
  public TableDiff(
      Engine engine,
      SessionOptions options,
      String leftText,
      String rightText,
      List<String> keyNames,
      Map<String, ? extends @Nullable Object> parameters) {
    Context context = engine.getContext();
    StatementArguments arguments = new StatementArguments(context, parameters);
    zone = context.getZone();
    left = DiffSide.bindText("left", leftText, context, arguments);
    right = DiffSide.bindText("right", rightText, context, arguments);
    matchColumns();
    List<ComparedColumn> keys = resolveKeys(keyNames);
    keyCount = keys.size();
    columns.removeAll(keys);
    columns.addAll(0, keys);
    Map<String, DataType> parameterTypes = new HashMap<>(left.bound().parameters());
    parameterTypes.putAll(right.bound().parameters());
    Map<String, @Nullable Object> values =
        arguments.bindValues(parameterTypes, options.clock().instant(), true);
    transaction = new FederatedTransaction(context, _ -> false, TransactionListener.NONE);
    executionContext = new ExecutionContext(context, engine.createOptimizer(options), transaction);
    executionContext.setParameterValues(values);
    executionContext.declareTablesRead(listTables().stream().map(TableReference::table).toList());
  }

  private List<TableReference> listTables() {
    return Stream.of(left, right).flatMap(side -> side.bound().tables().stream()).toList();
  }

  private void matchColumns() {
    List<String> leftNames = left.getQuery().names();
    List<String> unmatchedNames = new ArrayList<>(right.getQuery().names());
    for (String name : leftNames) {
      List<String> matches = new Identifier(name, false).findMatches(unmatchedNames);
      matches.removeIf(match -> !match.equals(name) && leftNames.contains(match));
      if (matches.size() != 1) {
        columnDifferences.add("only the left side has column " + name);
        continue;
      }
      String rightName = matches.getFirst();
      unmatchedNames.remove(rightName);
      columns.add(
          ComparedColumn.of(
              name,
              left.getColumn(name),
              right.getColumn(rightName),
              left.storesJson(name) || right.storesJson(rightName),
              zone));
    }
    unmatchedNames.forEach(name -> columnDifferences.add("only the right side has column " + name));
    if (columns.isEmpty()) {
      throw new SetwiseException(
              SqlState.UNDEFINED_COLUMN, "the two sides have no column name in common")
          .withHint("Columns are matched by name. Rename them in a query, with AS.");
    }
  }

  private List<ComparedColumn> findColumns(String name) {
    return new Identifier(name, false).findMatches(columns, ComparedColumn::name);
  }

  private List<ComparedColumn> resolveKeys(List<String> keyNames) {
    for (String name : keyNames) {
      if (findColumns(name).size() != 1) {
        throw new SetwiseException(
                SqlState.UNDEFINED_COLUMN, "key \"" + name + "\" is not a column of both sides")
            .withHint(
                NameSuggester.suggestName(
                    name, columns.stream().map(ComparedColumn::name).toList()));
      }
    }
    return Stream.of(keyNames, left.getPrimaryKey(), right.getPrimaryKey())
        .filter(names ->
            !names.isEmpty() && names.stream().allMatch(name -> findColumns(name).size() == 1))
        .findFirst()
        .orElse(List.of())
        .stream()
        .map(name -> findColumns(name).getFirst())
        .distinct()
        .toList();
  }

  /** Returns a message for each column that only one side has, and that is not compared. */
  public List<String> getColumnDifferences() {
    return List.copyOf(columnDifferences);
  }

  public List<Notice> getNotices() {
    return TableReference.collectNotices(listTables());
  }

  /** Returns the differences in key order. */
  public DifferenceStream streamDifferences(ChecksumMode mode) {
    List<Rel> inputs = selectRows(mode);
    Rel leftRows = projectRows(inputs.getFirst(), ComparedColumn::leftValue, 1);
    Rel rightRows = projectRows(inputs.getLast(), ComparedColumn::rightValue, -1);
    List<Column> unionColumns = leftRows.getColumns().stream().map(Column::createCopy).toList();
    List<Column> values = unionColumns.subList(0, columns.size());
    Column balance = new Column("balance", DataType.BIGINT);
    Rel balances =
        new Aggregate(
            new Union(
                unionColumns,
                List.of(leftRows, rightRows),
                List.of(leftRows.getColumns(), rightRows.getColumns())),
            values,
            Map.of(balance, AggregateCall.of("sum", DataType.BIGINT, unionColumns.getLast())));
    Rel differences =
        new Sort(
            new Filter(balances, List.of(Call.ofPredicate("<>", balance, Literal.of(0)))),
            values.stream().map(value -> new SortKey(value, false, false)).toList(),
            null,
            null);
    return new DifferenceStream(
        executionContext.streamRows(differences, balances.getColumns()), columns, keyCount, zone);
  }

  /** Returns the left and right rows, without the key ranges that checksums prove equal. */
  private List<Rel> selectRows(ChecksumMode mode) {
    List<Rel> allRows = List.of(left.getQuery().rel(), right.getQuery().rel());
    ComparisonInput leftInput = createInput(allRows.getFirst(), ComparedColumn::leftValue);
    ComparisonInput rightInput = createInput(allRows.getLast(), ComparedColumn::rightValue);
    if (mode == ChecksumMode.NEVER
        || leftInput == null
        || rightInput == null
        || !allRows.stream().allMatch(ExprProperties::isRepeatable)) {
      return allRows;
    }
    RangeChecksums.RangeComparison comparison =
        mode == ChecksumMode.ALWAYS
            ? RangeChecksums.compareRanges(executionContext, leftInput, rightInput)
            : RangeChecksums.compareRangesIfCheaper(
                executionContext, leftInput, rightInput, SiteProfile.STAGING);
    return comparison == null || !comparison.isSelective()
        ? allRows
        : Stream.of(leftInput, rightInput)
            .<Rel>map(input ->
                new Filter(input.rows(), List.of(comparison.isInDifferingRange(input.key()))))
            .toList();
  }

  private @Nullable ComparisonInput createInput(Rel rows, Function<ComparedColumn, Expr> getValue) {
    List<Expr> values = columns.stream().map(getValue).toList();
    Expr key = RangeChecksums.buildRangeKey(keyCount == 0 ? values : values.subList(0, keyCount));
    // Equal texts are equal JSON values, and a site that lacks jsonb can hash its text.
    return key == null
        ? null
        : new ComparisonInput(rows, key, Exprs.mapAll(values, TableDiff::removeJsonCast));
  }

  private static Expr removeJsonCast(Expr value) {
    Column column = Exprs.getReferencedColumns(value).iterator().next();
    boolean isPrintedAsStored =
        column.type().kind().isText() || column.type().kind() == TypeKind.OTHER;
    return JsonTypes.isJsonb(value.type()) && isPrintedAsStored ? column : value;
  }

  private Rel projectRows(Rel rows, Function<ComparedColumn, Expr> getValue, long sign) {
    Map<Column, Expr> values = new LinkedHashMap<>();
    columns.forEach(
        column -> values.put(new Column(column.name(), column.getType()), getValue.apply(column)));
    values.put(new Column("sign", DataType.INT), new Literal(DataType.INT, sign));
    return new Project(rows, values);
  }

  /** Returns the transfers between sites so far. */
  public List<TransferStatistics> getTransfers() {
    return executionContext.getMovements();
  }

  @Override
  public void close() {
    try (transaction) {
      executionContext.close();
    }
  }
}
