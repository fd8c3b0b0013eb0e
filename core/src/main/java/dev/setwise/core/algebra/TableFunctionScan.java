package dev.setwise.core.algebra;

import java.util.ArrayList;
import java.util.List;
import java.util.function.UnaryOperator;

/** Produces the rows of a set-returning function, such as {@code generate_series}. */
public final class TableFunctionScan extends Rel {
  /** The name of a combined call that also returns each row's number, as its last column. */
  public static final String WITH_ORDINALITY = "rows from with ordinality";

  private static final String ROWS_FROM = "rows from";

  private final List<Column> outputColumns;
  private final Call call;

  public TableFunctionScan(Column column, Call call) {
    this(List.of(column), call);
  }

  public TableFunctionScan(List<Column> outputColumns, Call call) {
    super(List.of());
    this.outputColumns = List.copyOf(outputColumns);
    this.call = call;
  }

  /**
   * Returns the call that has the columns of all {@code functions}, which are its arguments. The
   * functions advance together, and one that is exhausted returns NULL.
   */
  public static Call combineCalls(List<Call> functions, boolean withOrdinality) {
    return new Call(
        withOrdinality ? WITH_ORDINALITY : ROWS_FROM,
        List.copyOf(functions),
        functions.getFirst().type());
  }

  /** Returns whether {@code call} is a result of {@link #combineCalls}. */
  public static boolean isCombined(Call call) {
    return call.name().startsWith(ROWS_FROM);
  }

  /** Maps the arguments of {@code call} or, if it is combined, those of its functions. */
  public static Call mapArguments(Call call, UnaryOperator<Expr> mapper) {
    return call.withArgs(
        Exprs.mapAll(
            call.args(),
            isCombined(call) ? function -> mapArguments((Call) function, mapper) : mapper));
  }

  /** Returns this scan with {@code ordinal} as its row number, unless it has that column. */
  public TableFunctionScan withOrdinal(Column ordinal) {
    if (outputColumns.contains(ordinal)) {
      return this;
    }
    List<Column> columns = new ArrayList<>(outputColumns);
    columns.add(ordinal);
    return new TableFunctionScan(
        columns,
        new Call(WITH_ORDINALITY, isCombined(call) ? call.args() : List.of(call), call.type()));
  }

  public Call getCall() {
    return call;
  }

  @Override
  protected List<Column> deriveColumns() {
    return outputColumns;
  }

  @Override
  public List<Expr> getExpressions() {
    if (isCombined(call)) {
      return call.args().stream().flatMap(function -> ((Call) function).args().stream()).toList();
    }
    // A site function is included, so that analyses see its site and volatility.
    return call.getSiteFunction() == null ? call.args() : List.of(call);
  }

  @Override
  public Rel withInputs(List<Rel> newInputs) {
    return this;
  }

  @Override
  public Rel mapExpressions(UnaryOperator<Expr> mapper) {
    return new TableFunctionScan(mapColumns(outputColumns, mapper), mapArguments(call, mapper));
  }
}
