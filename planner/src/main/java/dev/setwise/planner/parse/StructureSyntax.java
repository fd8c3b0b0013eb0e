package dev.setwise.planner.parse;

import java.util.List;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlOperator;
import org.apache.calcite.sql.SqlSpecialOperator;

/** The parse tree nodes for subscripts, field selection, SQL/JSON and table functions. */
public final class StructureSyntax {
  /** {@code a[i][j]}: the value, then each subscript. */
  public static final SqlOperator SUBSCRIPT = new SqlSpecialOperator("subscript", SqlKind.ITEM);

  /** {@code a[i:j]}: the value, then a lower and an upper bound for each dimension. */
  public static final SqlOperator SLICE = new SqlSpecialOperator("slice", SqlKind.ITEM);

  /** {@code (row).name}: the row and an identifier, which may be a star. */
  public static final SqlOperator FIELD = createOperator("FIELD");

  /** {@code VARIADIC array} as an argument. */
  public static final SqlOperator VARIADIC = createOperator("VARIADIC");

  /** {@code x IS JSON}: the value, the item type, and whether keys must be unique. */
  public static final SqlOperator IS_JSON = createOperator("IS JSON");

  /** {@code ROWS FROM (...)}: the calls. */
  public static final SqlOperator ROWS_FROM = createOperator("ROWS FROM");

  /** {@code f(x) AS t(a int)}: the call, then the name and type of each column. */
  public static final SqlOperator COLUMN_DEFINITIONS = createOperator("COLUMN DEFINITIONS");

  /** The operands of these four are the document, the path, and then each clause as a call. */
  public static final SqlOperator JSON_VALUE = createOperator("json_value");

  public static final SqlOperator JSON_QUERY = createOperator("json_query");
  public static final SqlOperator JSON_EXISTS = createOperator("json_exists");
  public static final SqlOperator JSON_TABLE = createOperator("json_table");

  /**
   * The operands of these two are a list of the arguments, whether NULL values are omitted, and
   * optionally the result type.
   */
  public static final SqlOperator JSON_OBJECT = createOperator("json_object");

  public static final SqlOperator JSON_ARRAY = createOperator("json_array");

  private StructureSyntax() {}

  static SqlOperator createOperator(String name) {
    return new SqlSpecialOperator(name, SqlKind.OTHER);
  }

  /** Creates a call of the function {@code name}, at the position of {@code original}. */
  public static SqlNode createFunctionCall(SqlNode original, String name, SqlNode argument) {
    return SqlNodeFactory.createCall(original.getParserPosition(), name, List.of(argument));
  }

  /** Returns whether {@code node} is a call of {@code operator}. */
  public static boolean isCallOf(SqlNode node, SqlOperator operator) {
    return node instanceof SqlCall call && call.getOperator().equals(operator);
  }
}
