package dev.setwise.planner.bind;

import dev.setwise.core.algebra.Expr;
import java.util.List;
import org.apache.calcite.sql.SqlBasicCall;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlOperator;
import org.apache.calcite.sql.SqlSpecialOperator;

/** A parse tree node for a bound expression, so that a call can be bound with given arguments. */
final class BoundExprNode extends SqlBasicCall {
  private static final SqlOperator OPERATOR = new SqlSpecialOperator("BOUND", SqlKind.OTHER);

  final Expr value;

  BoundExprNode(Expr value, SqlNode origin) {
    super(OPERATOR, List.of(), origin.getParserPosition());
    this.value = value;
  }
}
