package dev.setwise.planner.lint;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Query;
import dev.setwise.planner.bind.BoundQuery;
import dev.setwise.planner.dml.WriteInput;
import dev.setwise.planner.mapping.BoundMappingStatement;
import dev.setwise.planner.mapping.BoundStatement;
import dev.setwise.planner.mapping.MappingStep;
import dev.setwise.planner.mapping.MappingValidator;
import dev.setwise.planner.mapping.ParsedMapping;
import dev.setwise.planner.parse.Command;
import dev.setwise.planner.query.Engine;
import dev.setwise.planner.query.SessionOptions;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import org.apache.calcite.sql.SqlNode;
import org.jspecify.annotations.Nullable;

/** Lints a mapping, which it binds in a context without executing it. */
public final class Linter {
  private Linter() {}

  /** Returns the findings in statement order, followed by those in subplans. */
  public static List<LintFinding> lintMapping(
      Engine engine, ParsedMapping mapping, Map<String, ? extends @Nullable Object> parameters) {
    Map<SqlNode, Expr> valuesByNode = new HashMap<>();
    ParsedMapping observed =
        new ParsedMapping(mapping.name(), addListener(mapping.steps(), valuesByNode::put));
    List<BoundMappingStatement> statements =
        MappingValidator.of(engine, SessionOptions.DEFAULT, observed, parameters).getStatements();
    ZoneId zone = engine.getContext().getZone();
    Map<List<Object>, LintFinding> findings = new LinkedHashMap<>();
    for (BoundMappingStatement statement : statements) {
      List<LintFinding> statementFindings = new ArrayList<>();
      for (Query query : listQueries(statement)) {
        BoundQuery boundQuery =
            new BoundQuery(query, statement.parameters(), statement.tables(), statement.origins());
        statementFindings.addAll(QueryPerformanceCheck.checkQuery(engine.getContext(), boundQuery));
      }
      statementFindings.addAll(
          OracleSemanticsCheck.checkStep(statement.step(), List.of(statement), valuesByNode, zone));
      ForEachLoopCheck.checkLoop(statement, statements).ifPresent(statementFindings::add);
      // A node that is bound twice, as a CTE may be, is reported once.
      statementFindings.forEach(finding ->
          findings.putIfAbsent(Arrays.asList(finding.position(), finding.message()), finding));
    }
    List<LintFinding> allFindings = new ArrayList<>(findings.values());
    for (MappingStep step : observed.getAllSteps()) {
      if (step.getCommand() instanceof Command.CreateSubplan) {
        allFindings.addAll(OracleSemanticsCheck.checkStep(step, statements, valuesByNode, zone));
      }
    }
    return List.copyOf(allFindings);
  }

  private static List<MappingStep> addListener(
      List<MappingStep> steps, BiConsumer<SqlNode, Expr> listener) {
    return steps.stream()
        .map(step ->
            new MappingStep(
                step.node(),
                step.source().withExpressionListener(listener),
                addListener(step.body(), listener)))
        .toList();
  }

  private static List<Query> listQueries(BoundMappingStatement statement) {
    return switch (statement.bound()) {
      case BoundStatement.Read read -> List.of(read.query());
      case BoundStatement.Write _ -> statement.writeInputs().stream().map(Linter::toQuery).toList();
    };
  }

  /** Returns the rows that a write sends to a target, as a query. */
  private static Query toQuery(WriteInput writeInput) {
    Map<Column, Expr> values = new LinkedHashMap<>();
    writeInput
        .columns()
        .forEach((name, value) -> values.put(new Column(name, value.type()), value));
    return new Query(
        new Project(writeInput.rows(), values),
        List.copyOf(values.keySet()),
        List.copyOf(writeInput.columns().keySet()));
  }
}
