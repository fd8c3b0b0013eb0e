package dev.setwise.adapters.duckdb;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.TableFunctionScan;
import dev.setwise.core.function.ExprEvaluator;
import dev.setwise.core.function.TableFunctions;
import dev.setwise.core.sql.Inexact;
import dev.setwise.core.sql.SqlFragment;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.StringJoiner;

/**
 * Writes set-returning calls for staging. Each result column is a list that is unnested; DuckDB
 * pads the shorter lists of one SELECT with NULL, as ROWS FROM requires.
 */
final class StagingTableFunctions {
  /**
   * Separates the list expressions in the SQL of a call. Neither a literal nor a bind marker
   * contains it.
   */
  private static final String LIST_SEPARATOR = "\0;\0";

  private StagingTableFunctions() {}

  /** Writes a list expression for each result column of {@code call}. */
  static String writeLists(Call call, List<SqlFragment> args) {
    if (isIntegerSeries(call)) {
      return ("generate_series(%1$s, %2$s, CASE WHEN %3$s = 0 AND %1$s <= %2$s IS NOT NULL"
              + " THEN error('[22023] step size cannot equal zero') ELSE nullif(%3$s, 0) END)")
          .formatted(args.get(0).sql(), args.get(1).sql(), args.get(2).sql());
    } else if (!ExprEvaluator.isImplemented(call)) {
      throw new Inexact(call.name() + "(" + args.get(0).getType() + ")");
    }
    StringJoiner lists = new StringJoiner(LIST_SEPARATOR);
    for (Call columnCall : TableFunctions.listColumnCalls(call)) {
      lists.add(
          "from_json("
              + StagingCallWriter.writeUdfInvocation(columnCall, args)
              + ", '[\"VARCHAR\"]')");
    }
    return lists.toString();
  }

  private static boolean isIntegerSeries(Call call) {
    return call.hasName("generate_series") && call.type().kind().isInteger();
  }

  static String writeQuery(Call call, List<SqlFragment> args) {
    // The table function streams its rows, but is slow to restart for each outer row.
    return (isIntegerSeries(call) && Exprs.getReferencedColumns(call).isEmpty())
        ? "SELECT CAST(generate_series AS %s) AS c0 FROM %s"
            .formatted(DuckDbTypeMapping.getTypeName(call.type()), writeLists(call, args))
        : "SELECT " + writeItems(call, args);
  }

  /** Writes the select items c0, c1 and so on, which return the rows of {@code call}. */
  static String writeItems(Call call, List<SqlFragment> args) {
    List<SqlFragment> functions =
        TableFunctionScan.isCombined(call)
            ? args
            : List.of(new SqlFragment(writeLists(call, args), call));
    List<String> columns = new ArrayList<>();
    StringJoiner lengths = new StringJoiner(", ", "greatest(", ")");
    for (SqlFragment function : functions) {
      String[] lists = function.sql().split(LIST_SEPARATOR, -1);
      lengths.add("len(" + lists[0] + ")");
      Iterator<Call> columnCalls =
          TableFunctions.listColumnCalls((Call) function.expr()).iterator();
      for (String list : lists) {
        columns.add(
            StagingCallWriter.writeCastFromText(columnCalls.next().type(), "unnest(" + list + ")")
                + (" AS c" + columns.size()));
      }
    }
    if (call.hasName(TableFunctionScan.WITH_ORDINALITY)) {
      columns.add("unnest(generate_series(1, " + lengths + ")) AS c" + columns.size());
    }
    return String.join(", ", columns);
  }
}
