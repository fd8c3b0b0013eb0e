package dev.setwise.planner.parse;

import java.util.Arrays;
import java.util.List;
import org.apache.calcite.sql.SqlBasicCall;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlLiteral;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;
import org.apache.calcite.sql.SqlOperator;
import org.apache.calcite.sql.parser.SqlParserPos;
import org.jspecify.annotations.Nullable;

/**
 * The START WITH, CONNECT BY and ORDER SIBLINGS BY clauses of a SELECT. Calcite's node has no
 * operand for them, so this node takes the place of the WHERE condition, and contains it.
 */
public final class HierarchyClause extends SqlBasicCall {
  private static final SqlOperator OPERATOR =
      new CustomNodeOperator("CONNECT BY", SqlKind.OTHER, HierarchyClause::new);

  private HierarchyClause(List<? extends @Nullable SqlNode> operands, SqlParserPos pos) {
    super(OPERATOR, operands, pos);
  }

  static HierarchyClause create(
      SqlParserPos pos,
      @Nullable SqlNode where,
      @Nullable SqlNode startWith,
      SqlNode connectBy,
      boolean noCycle) {
    return new HierarchyClause(
        Arrays.asList(
            where,
            startWith,
            connectBy,
            SqlLiteral.createBoolean(noCycle, pos),
            new SqlNodeList(pos)),
        pos);
  }

  public @Nullable SqlNode getWhere() {
    return operand(0);
  }

  public @Nullable SqlNode getStartWith() {
    return operand(1);
  }

  public SqlNode getConnectBy() {
    return operand(2);
  }

  public boolean isNoCycle() {
    return this.<SqlLiteral>operand(3).booleanValue();
  }

  public SqlNodeList getSiblingOrder() {
    return operand(4);
  }
}
