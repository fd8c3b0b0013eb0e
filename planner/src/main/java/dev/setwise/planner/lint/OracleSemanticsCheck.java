package dev.setwise.planner.lint;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.error.SourcePosition;
import dev.setwise.core.function.FunctionResolver;
import dev.setwise.core.sql.SourceDialect;
import dev.setwise.planner.bind.SqlSource;
import dev.setwise.planner.bind.oracle.EmptyStrings;
import dev.setwise.planner.bind.oracle.OracleCall;
import dev.setwise.planner.bind.oracle.OracleDifferences;
import dev.setwise.planner.bind.oracle.SqlTemplates;
import dev.setwise.planner.mapping.BoundMappingStatement;
import dev.setwise.planner.mapping.MappingStep;
import dev.setwise.planner.parse.Command;
import dev.setwise.planner.parse.NamedParameter;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlCharStringLiteral;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.util.SqlBasicVisitor;

/** Reports the {@link OracleDifferences} in SQL that has PostgreSQL's meaning. */
final class OracleSemanticsCheck {
  private static final String DIFFERENT_RESULTS_COST = "no time, but other results than in Oracle";

  /** The calls that differ only if an argument is NULL. */
  private static final Set<String> NULL_SENSITIVE_CALLS =
      Set.of("||", "greatest", "least", "replace");

  private final List<LintFinding> findings = new ArrayList<>();
  private final SqlSource source;
  private final ZoneId zone;
  private final Map<SqlNode, Expr> valuesByNode;
  private final Set<Column> notNullColumns = new HashSet<>();
  private final Set<SqlNode> comparedCasts = new HashSet<>();

  private OracleSemanticsCheck(SqlSource source, ZoneId zone, Map<SqlNode, Expr> valuesByNode) {
    this.source = source;
    this.zone = zone;
    this.valuesByNode = valuesByNode;
  }

  /**
   * @param valuesByNode the bound value of each expression of {@code step}
   */
  static List<LintFinding> checkStep(
      MappingStep step,
      List<BoundMappingStatement> statements,
      Map<SqlNode, Expr> valuesByNode,
      ZoneId zone) {
    if (step.source().getDialect() == SourceDialect.ORACLE) {
      return List.of();
    }
    OracleSemanticsCheck checker = new OracleSemanticsCheck(step.source(), zone, valuesByNode);
    statements.forEach(
        statement -> statement.origins().keySet().forEach(checker::recordNotNullColumns));
    SqlNode statementNode =
        step.getCommand() instanceof Command.ForEach loop ? loop.list() : step.node();
    statementNode.accept(
        new SqlBasicVisitor<Void>() {
          @Override
          public Void visit(SqlCall call) {
            checker.checkEmptyString(call);
            checker.checkCall(call);
            return super.visit(call);
          }
        });
    return checker.findings;
  }

  private void recordNotNullColumns(Object element) {
    if (element instanceof Scan scan) {
      scan.getColumns().stream()
          .filter(column -> !scan.getSourceColumn(column).nullable())
          .forEach(notNullColumns::add);
    }
  }

  private void checkCall(SqlCall node) {
    String name = OracleCall.getName(node);
    List<SqlNode> operands = OracleCall.getOperands(node);
    if (name.equals("compare")) {
      // A comparison of CAST(x AS date) is meant to ignore the time.
      operands.stream()
          .filter(operand -> operand.getKind() == SqlKind.CAST)
          .forEach(comparedCasts::add);
    }
    if (!OracleDifferences.listsName(name)
        || comparedCasts.contains(node)
        || !valuesByNode.keySet().containsAll(operands)) {
      return;
    }
    List<Expr> args =
        operands.stream()
            .map(operand -> Objects.requireNonNull(valuesByNode.get(operand)))
            .toList();
    OracleCall call = new OracleCall(name, node, args, zone);
    OracleDifferences.Difference difference = OracleDifferences.findDifference(call);
    if (difference != null
        && difference.lintCondition().test(call)
        && (!NULL_SENSITIVE_CALLS.contains(name)
            || args.stream()
                .skip(name.equals("replace") ? 1 : 0)
                .anyMatch(arg -> isEvidentlyNullable(arg, !name.equals("||"))))) {
      String template = difference.template().apply(call);
      addFinding(
          node,
          difference.message(),
          SqlTemplates.expandPlaceholders(template, index -> formatOperand(operands.get(index))));
    }
  }

  /** Reports a comparison with an empty string, and a NULL test of a result that can be empty. */
  private void checkEmptyString(SqlCall node) {
    List<SqlNode> operands = node.getOperandList();
    String name = OracleCall.getName(node);
    boolean isNullTest = node.getKind() == SqlKind.IS_NULL || node.getKind() == SqlKind.IS_NOT_NULL;
    if ((node.getKind() == SqlKind.EQUALS || node.getKind() == SqlKind.NOT_EQUALS)
        && operands.stream().anyMatch(OracleSemanticsCheck::isEmptyString)) {
      addFinding(
          node,
          "'' is not NULL here, so this does not test for NULL",
          formatNullIf(operands.get(isEmptyString(operands.get(0)) ? 1 : 0))
              + (node.getKind() == SqlKind.EQUALS ? " IS NULL" : " IS NOT NULL"));
    } else if (name.equals("nvl") && operands.size() == 2 && isEmptyString(operands.get(1))) {
      addFinding(
          node, "'' is not NULL here, so this never gives NULL", formatNullIf(operands.get(0)));
    } else if ((isNullTest || List.of("nvl", "nvl2", "length").contains(name))
        && !operands.isEmpty()) {
      SqlNode operand = operands.getFirst();
      if (isEmptyString(operand)
          || (!name.equals("length")
              && operand instanceof SqlCall
              && EmptyStrings.canShortenToEmpty(OracleCall.getName(operand)))) {
        addFinding(
            operand, "an empty string is not NULL here, as it is in Oracle", formatNullIf(operand));
      }
    }
  }

  /** A chain of {@code ||} is reported at its nullable operand, so it does not follow calls. */
  private boolean isEvidentlyNullable(Expr value, boolean followsCalls) {
    if (value instanceof Call call) {
      return followsCalls
          && FunctionResolver.isStrict(call)
          && call.args().stream().anyMatch(arg -> isEvidentlyNullable(arg, true));
    }
    return (value instanceof Column column && !notNullColumns.contains(column))
        || (value instanceof Literal constant && constant.value() == null);
  }

  private static boolean isEmptyString(SqlNode node) {
    return node instanceof SqlCharStringLiteral text && text.getValueAs(String.class).isEmpty();
  }

  private String formatNullIf(SqlNode node) {
    return "NULLIF(" + source.getText(node.getParserPosition()) + ", '')";
  }

  private String formatOperand(SqlNode node) {
    String text = source.getText(node.getParserPosition());
    return node instanceof SqlCall call
            && call.getKind() != SqlKind.OTHER_FUNCTION
            && call.getKind() != SqlKind.CAST
            && !(node instanceof NamedParameter)
        ? "(" + text + ")"
        : text;
  }

  private void addFinding(SqlNode node, String message, String sql) {
    SourcePosition position = source.getPosition(node.getParserPosition());
    findings.add(
        new LintFinding(
            LintFinding.LintRule.ORACLE_HABIT, position, message, DIFFERENT_RESULTS_COST, sql));
  }
}
