package dev.setwise.planner.parse;

import org.apache.calcite.sql.SqlBinaryOperator;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlOperator;
import org.apache.calcite.sql.fun.SqlLikeOperator;
import org.apache.calcite.sql.parser.SqlParserPos;

/** {@code x op ANY (source)} or {@code x op ALL (source)}, where op is not a comparison. */
public final class QuantifiedOperator extends SqlBinaryOperator {
  private final String symbol;
  private final boolean isAll;

  private QuantifiedOperator(String symbol, boolean isAll) {
    super(symbol + (isAll ? " ALL" : " ANY"), SqlKind.OTHER, 34, true, null, null, null);
    this.symbol = symbol;
    this.isAll = isAll;
  }

  static QuantifiedOperator of(SqlOperator operator, boolean isAll, SqlParserPos pos) {
    if (operator.getKind() == SqlKind.SIMILAR) {
      throw new SyntaxError(
          pos, "SIMILAR TO does not take ANY or ALL with a subquery or an array value");
    }
    return new QuantifiedOperator(
        operator instanceof SqlLikeOperator like
            ? (like.isNegated() ? "!~~" : "~~") + (like.isCaseSensitive() ? "" : "*")
            : operator.getName(),
        isAll);
  }

  public String getSymbol() {
    return symbol;
  }

  public boolean isAll() {
    return isAll;
  }
}
