package dev.setwise.planner.mapping;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Query;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Values;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.bind.Binder;
import dev.setwise.planner.bind.DmlBinder;
import dev.setwise.planner.parse.AssertCommand;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlLiteral;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;
import org.apache.calcite.sql.SqlSelect;
import org.apache.calcite.sql.SqlWith;
import org.apache.calcite.sql.parser.SqlParserPos;

/** Binds an ASSERT: its condition, and the queries that sample the rows which violate it. */
final class AssertionBinder {
  private static final String CLAUSE = "ASSERT";

  private final DmlBinder binder;

  AssertionBinder(DmlBinder binder) {
    this.binder = binder;
  }

  BoundStatement bindAssertion(AssertCommand command) {
    String name = command.name().getSimple();
    Query condition =
        selectValues(
            Values.createSingleRow(),
            List.of(name),
            List.of(binder.bindCondition(command.condition(), CLAUSE)));
    List<SqlNode> conjuncts = splitConjuncts(command.condition());
    List<Query> samples = new ArrayList<>();
    for (SqlNode conjunct : conjuncts) {
      if (conjunct instanceof SqlCall not
          && not.getKind() == SqlKind.NOT
          && not.operand(0) instanceof SqlCall exists
          && exists.getKind() == SqlKind.EXISTS) {
        samples.add(bindOffendingRows(exists.operand(0)));
      } else if (conjunct instanceof SqlCall comparison
          && (comparison.isA(SqlKind.BINARY_COMPARISON)
              || comparison.getKind() == SqlKind.BETWEEN)) {
        bindOperands(comparison, conjuncts.size() > 1).ifPresent(samples::add);
      }
    }
    return new BoundStatement.Assertion(name, condition, samples, command.warnsOnly());
  }

  private static List<SqlNode> splitConjuncts(SqlNode condition) {
    List<SqlNode> conjuncts = new ArrayList<>();
    for (List<SqlNode> pending = new ArrayList<>(List.of(condition)); !pending.isEmpty(); ) {
      SqlNode node = pending.removeLast();
      if (node instanceof SqlCall and && and.getKind() == SqlKind.AND) {
        pending.addAll(and.getOperandList().reversed());
      } else {
        conjuncts.add(node);
      }
    }
    return conjuncts;
  }

  /**
   * Binds the subquery of NOT EXISTS. A select list that is empty or constant identifies no row, so
   * it is replaced by the grouping keys, or else by {@code *}.
   */
  private Query bindOffendingRows(SqlNode query) {
    try {
      return binder.bindQuery(replaceConstantSelectList(query), Binder.TargetColumns.ANY);
    } catch (SetwiseException invalidSelectList) {
      // For example, * is not valid with HAVING, nor ROLLUP in a select list.
      return binder.bindQuery(query, Binder.TargetColumns.ANY);
    }
  }

  private static SqlNode replaceConstantSelectList(SqlNode query) {
    SqlParserPos pos = query.getParserPosition();
    if (query instanceof SqlWith with) {
      return new SqlWith(pos, with.withList, replaceConstantSelectList(with.body));
    } else if (query instanceof SqlSelect select
        && select.getSelectList().stream().allMatch(SqlLiteral.class::isInstance)) {
      SqlSelect copy = SqlNode.clone(select);
      SqlNodeList groupingKeys = select.getGroup();
      copy.setSelectList(
          groupingKeys != null
              ? groupingKeys
              : SqlNodeList.of(pos, List.of(SqlIdentifier.star(pos))));
      return copy;
    }
    return query;
  }

  /**
   * Binds the operands of {@code comparison} that are not literals, as one row.
   *
   * @param mayBeTrue whether the assertion can fail although {@code comparison} is true
   */
  private Optional<Query> bindOperands(SqlCall comparison, boolean mayBeTrue) {
    List<SqlNode> operands =
        comparison.getOperandList().stream()
            .filter(operand -> !(operand instanceof SqlLiteral))
            .toList();
    if (operands.isEmpty()) {
      return Optional.empty();
    }
    List<Expr> values;
    try {
      values = operands.stream().map(operand -> binder.bindValue(operand, null, CLAUSE)).toList();
    } catch (SetwiseException notScalar) {
      // The operands of a row comparison have no scalar value.
      return Optional.empty();
    }
    Rel row = Values.createSingleRow();
    if (mayBeTrue) {
      Expr isTrue =
          Call.of(
              Call.COALESCE,
              DataType.BOOLEAN,
              binder.bindCondition(comparison, CLAUSE),
              Literal.FALSE);
      row = new Filter(row, List.of(Exprs.buildNot(isTrue)));
    }
    return Optional.of(
        selectValues(row, operands.stream().map(this::formatOperand).toList(), values));
  }

  private String formatOperand(SqlNode operand) {
    String text = binder.getSourceText(operand);
    return operand.isA(SqlKind.QUERY) ? "(" + text + ")" : text;
  }

  private static Query selectValues(Rel row, List<String> names, List<Expr> values) {
    Map<Column, Expr> assignments = new LinkedHashMap<>();
    values.forEach(value -> assignments.put(new Column("value", value.type()), value));
    return new Query(new Project(row, assignments), List.copyOf(assignments.keySet()), names);
  }
}
