package dev.setwise.scripts;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.planner.Session;
import dev.setwise.planner.explain.PlanNode;
import dev.setwise.planner.explain.TransferStatistics;
import dev.setwise.scripts.TestScript.ScriptBlock;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.algebra.Strategy;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;
import java.util.TreeMap;
import java.util.stream.Stream;

/** One query of a script and its expected results. */
final class QueryCase {
  private static final Set<String> SECTIONS =
      Set.of("parameters", "columns", "strategy", "moved", "rows", "error");

  final String sql;
  final Map<String, Object> parameters = new HashMap<>();
  private final Map<String, String> sections = new HashMap<>();
  private final boolean ordered;

  QueryCase(ScriptBlock block) {
    String[] parts = block.body().split("\n---- ", -1);
    sql = parts[0];
    for (int i = 1; i < parts.length; i++) {
      String[] section = (parts[i] + "\n").split("[ \n]", 2);
      assertThat(section[0]).isIn(SECTIONS);
      sections.put(section[0], section[1].strip());
    }
    assertThat(sections.keySet()).as("the sections of %s", sql).containsAnyOf("rows", "error");
    for (String line : sections.getOrDefault("parameters", "").lines().toList()) {
      String[] nameAndValue = line.split(" = ", 2);
      parameters.put(
          nameAndValue[0],
          nameAndValue[1].equals(QueryOutcome.NULL)
              ? null
              : QueryOutcome.parseRows(nameAndValue[1]).rows().get(0).get(0));
    }
    ordered = block.words().contains("ordered") || stripNestedText(sql).contains("ORDER BY");
  }

  private static String stripNestedText(String sql) {
    String strippedSql = sql.replaceAll("'[^']*'|\\([^()']*\\)", "");
    return strippedSql.equals(sql) ? sql : stripNestedText(strippedSql);
  }

  void checkAllModes(ScriptEnvironment sandbox) {
    boolean needsForcedModes = true;
    for (ExecutionMode mode : ExecutionMode.values()) {
      if (mode.isForced() && !needsForcedModes) {
        continue;
      }
      QueryOutcome actual = sandbox.executeStatement(mode, sql, parameters);
      if (!isExpected(actual)) {
        String expected = sections.getOrDefault("error", sections.get("rows"));
        throw new AssertionError(
            "%s\n---- expected\n%s\nbut under %s:\n%s".formatted(sql, expected, mode, actual),
            actual.error());
      }
      if (mode == ExecutionMode.CHOICE) {
        // Each mode has its own session, which must see every statement that may define a view.
        needsForcedModes =
            actual.isError()
                || !sql.matches("(?s)(SELECT|WITH)\\b[^;]*")
                || !sandbox.getSession(mode).getLastTransfers().isEmpty();
        checkCostBasedPlan(sandbox.getSession(mode), actual);
        // The protocol has no named parameters, and pgjdbc cannot lex Oracle's quoted strings.
        if (parameters.isEmpty() && !sql.contains(" q'")) {
          sandbox.getWireChecker().checkQuery(sql, actual, ordered);
        }
      }
    }
  }

  private boolean isExpected(QueryOutcome actual) {
    if (!sections.containsKey("error")) {
      return actual.matchesExpected(QueryOutcome.parseRows(sections.get("rows")), ordered);
    }
    List<String> lines = sections.get("error").lines().toList();
    return actual.error() instanceof SetwiseException error
        && error.sqlState().equals(lines.get(0))
        && lines.stream().allMatch(error.render()::contains);
  }

  private void checkCostBasedPlan(Session session, QueryOutcome actual) {
    if (sections.containsKey("columns")) {
      assertThat(String.join(" | ", actual.names())).as(sql).isEqualTo(sections.get("columns"));
    }
    if (sections.containsKey("moved")) {
      Map<String, Long> rowCountsByRoute = new TreeMap<>();
      for (TransferStatistics movement : session.getLastTransfers()) {
        rowCountsByRoute.merge(
            movement.sourceSite() + " -> " + movement.targetSite(), movement.rowCount(), Long::sum);
      }
      StringJoiner transfers = new StringJoiner("\n");
      rowCountsByRoute.forEach(
          (route, count) -> transfers.add(route + ": " + count + (count == 1 ? " row" : " rows")));
      assertThat(transfers.toString()).as(sql).isEqualTo(sections.get("moved"));
    }
    if (sections.containsKey("strategy")) {
      Stream<PlanNode> planNodes =
          ExecutionMode.flattenPlan(session.explainStatements(sql, parameters, false));
      assertThat(planNodes.map(PlanNode::strategy).filter(Objects::nonNull).map(Strategy::name))
          .as(sql)
          .containsExactlyElementsOf(sections.get("strategy").lines().toList());
    }
  }
}
