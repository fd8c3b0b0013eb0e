package dev.setwise.planner.parse;

import java.util.ArrayList;
import java.util.List;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlFunction;
import org.apache.calcite.sql.SqlFunctionCategory;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlLiteral;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlOperator;
import org.apache.calcite.sql.SqlUtil;
import org.apache.calcite.sql.fun.SqlStdOperatorTable;
import org.apache.calcite.sql.parser.SqlParserPos;

/** The operators for Oracle's syntax that Calcite's parse tree has no node for. */
public final class OracleSyntax {
  /** {@code column(+)}. */
  public static final SqlOperator OUTER_JOIN_MARK = createOperator("(+)");

  /** {@code FETCH FIRST n PERCENT}: the percentage. */
  public static final SqlOperator PERCENT = createOperator("PERCENT");

  public static final SqlOperator PRIOR = createOperator("PRIOR");
  public static final SqlOperator CONNECT_BY_ROOT = createOperator("CONNECT_BY_ROOT");

  /**
   * The call modifiers, each of which is an operand of the call. Those of KEEP are its sort keys.
   */
  public static final SqlOperator KEEP_FIRST = createOperator("KEEP (DENSE_RANK FIRST)");

  public static final SqlOperator KEEP_LAST = createOperator("KEEP (DENSE_RANK LAST)");
  public static final SqlOperator IGNORE_NULLS = createOperator("IGNORE NULLS");
  public static final SqlOperator FROM_LAST = createOperator("FROM LAST");

  /** The name of the path column of a CYCLE clause that has none. */
  public static final String ABSENT_COLUMN = "\0";

  private OracleSyntax() {}

  public static boolean isCallModifier(SqlNode node) {
    return node instanceof SqlCall call
        && call.getKind() == SqlKind.OTHER
        && List.of(KEEP_FIRST, KEEP_LAST, IGNORE_NULLS, FROM_LAST).contains(call.getOperator());
  }

  /** Returns a call of the function {@code name} with the arguments of {@code call}. */
  public static SqlCall renameFunction(SqlCall call, String name) {
    SqlParserPos pos = call.getParserPosition();
    return (SqlCall)
        SqlNodeFactory.createCall(
            pos, new SqlIdentifier(name, pos), call.getFunctionQuantifier(), call.getOperandList());
  }

  static SqlNode appendModifiers(SqlNode node, List<SqlNode> modifiers) {
    if (modifiers.isEmpty()) {
      return node;
    }
    SqlCall call = (SqlCall) node;
    if (call.getKind() != SqlKind.OTHER_FUNCTION) {
      throw new SyntaxError(
          modifiers.getFirst().getParserPosition(),
          ((SqlCall) modifiers.getFirst()).getOperator().getName() + " cannot follow this call");
    }
    List<SqlNode> operands = new ArrayList<>(call.getOperandList());
    operands.addAll(modifiers);
    return call.getOperator()
        .createCall(call.getFunctionQuantifier(), call.getParserPosition(), operands);
  }

  /** Creates CROSS APPLY or OUTER APPLY, as a lateral join of {@code type} with no condition. */
  static SqlNode createApply(SqlParserPos pos, SqlNode left, SqlLiteral type, SqlNode right) {
    SqlNode lateral =
        SqlStdOperatorTable.LATERAL.createCall(right.getParserPosition(), SqlUtil.stripAs(right));
    if (right.getKind() == SqlKind.AS) {
      ((SqlCall) right).setOperand(0, lateral);
    }
    return SqlNodeFactory.createJoin(
        pos,
        left,
        SqlLiteral.createBoolean(false, pos),
        type,
        right.getKind() == SqlKind.AS ? right : lateral,
        null);
  }

  /** Without CONNECT BY, the select item {@code prior x} is the column "prior" with an alias. */
  static SqlNode reinterpretPriorAsColumn(SqlNode item) {
    return item instanceof SqlCall call
            && call.getOperator().equals(PRIOR)
            && call.operand(0) instanceof SqlIdentifier alias
            && alias.isSimple()
        ? SqlStdOperatorTable.AS.createCall(
            item.getParserPosition(), new SqlIdentifier("prior", item.getParserPosition()), alias)
        : item;
  }

  static SqlOperator createOperator(String name) {
    return new SqlFunction(name, SqlKind.OTHER, null, null, null, SqlFunctionCategory.SYSTEM);
  }
}
