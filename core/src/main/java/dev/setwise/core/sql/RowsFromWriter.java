package dev.setwise.core.sql;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.TableFunctionScan;
import dev.setwise.core.function.TableFunctions;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Writes combined set-returning calls in PostgreSQL's syntax. */
final class RowsFromWriter {
  private RowsFromWriter() {}

  /** Writes a query with columns c0, c1 and so on, for the calls in {@code functions}. */
  static String writeQuery(Call combinedCall, List<SqlFragment> functions) {
    boolean withOrdinality = combinedCall.hasName(TableFunctionScan.WITH_ORDINALITY);
    int columnCount = withOrdinality ? 1 : 0;
    for (Expr function : combinedCall.args()) {
      columnCount += TableFunctions.listColumnCalls((Call) function).size();
    }
    return "SELECT * FROM ROWS FROM (%s)%s f(%s)"
        .formatted(
            SqlFragment.joinWithCommas(functions, SqlFragment::sql),
            withOrdinality ? " WITH ORDINALITY" : "",
            IntStream.range(0, columnCount)
                .mapToObj(i -> "c" + i)
                .collect(Collectors.joining(", ")));
  }
}
