package dev.setwise.planner.bind.oracle;

import dev.setwise.core.function.FunctionResolver;
import java.util.ArrayList;
import java.util.List;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;
import org.apache.calcite.sql.SqlSelect;
import org.apache.calcite.sql.fun.SqlStdOperatorTable;
import org.apache.calcite.sql.parser.SqlParserPos;
import org.apache.calcite.sql.util.SqlShuttle;
import org.jspecify.annotations.Nullable;

/**
 * Rewrites Oracle's aggregates of aggregates.
 *
 * <pre>
 * Before                               After
 * SELECT max(avg(x)) FROM t GROUP BY k  SELECT max(a) FROM (SELECT avg(x) AS a FROM t GROUP BY k)
 * </pre>
 */
public final class NestedAggregates extends SqlShuttle {
  private final List<SqlNode> innerItems = new ArrayList<>();

  private NestedAggregates() {}

  /** Returns {@code select} without nested aggregates; unchanged if it has none. */
  public static SqlSelect splitSelect(SqlSelect select) {
    if (select.getGroup() == null) {
      return select;
    }
    NestedAggregates shuttle = new NestedAggregates();
    SqlParserPos pos = select.getParserPosition();
    SqlNodeList outerItems = new SqlNodeList(pos);
    select.getSelectList().forEach(item -> outerItems.add(item.accept(shuttle)));
    if (shuttle.innerItems.isEmpty()) {
      return select;
    }
    SqlSelect inner = SqlNode.clone(select);
    inner.setOperand(0, SqlNodeList.EMPTY);
    inner.setSelectList(new SqlNodeList(shuttle.innerItems, pos));
    return new SqlSelect(
        pos, null, outerItems, inner, null, null, null, null, null, null, null, null, null);
  }

  @Override
  public @Nullable SqlNode visit(SqlCall call) {
    if (!containsAggregate(call)) {
      return call;
    } else if (!isAggregate(call)) {
      return super.visit(call);
    } else if (call.operandCount() != 1 || !containsAggregate(call.operand(0))) {
      return call;
    }
    SqlParserPos pos = call.getParserPosition();
    SqlIdentifier alias = new SqlIdentifier("argument " + innerItems.size(), pos);
    innerItems.add(SqlStdOperatorTable.AS.createCall(pos, call.operand(0), alias));
    return call.getOperator().createCall(call.getFunctionQuantifier(), pos, alias);
  }

  private static boolean isAggregate(SqlCall call) {
    return call.getKind() == SqlKind.OTHER_FUNCTION
        && FunctionResolver.isAggregate(call.getOperator().getName());
  }

  /** An aggregate in a subquery or in a window call does not count. */
  private static boolean containsAggregate(@Nullable SqlNode node) {
    if (node instanceof SqlNodeList list) {
      return list.stream().anyMatch(NestedAggregates::containsAggregate);
    }
    return node instanceof SqlCall call
        && !call.isA(SqlKind.QUERY)
        && call.getKind() != SqlKind.OVER
        && (isAggregate(call)
            || call.getOperandList().stream().anyMatch(NestedAggregates::containsAggregate));
  }
}
