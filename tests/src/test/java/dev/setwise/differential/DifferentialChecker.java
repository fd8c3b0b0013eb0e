package dev.setwise.differential;

import dev.setwise.differential.QueryGenerator.GeneratedQuery;
import dev.setwise.planner.explain.PlanNode;
import dev.setwise.scripts.ExecutionMode;
import dev.setwise.scripts.QueryOutcome;
import dev.setwise.scripts.ScriptEnvironment;
import dev.setwise.scripts.TestScript.ScriptBlock;
import dev.setwise.testing.TestDatabase;
import dev.setwise.testing.TestServers;
import java.io.IOException;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeoutException;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Compares queries on one random data set, which is loaded both into its sites and into the
 * reference PostgreSQL database.
 */
final class DifferentialChecker implements AutoCloseable {
  /**
   * The SQLSTATEs with which PostgreSQL reports a timeout or an unsupported feature, and so
   * provides no expected result.
   */
  private static final Set<String> INCONCLUSIVE_SQL_STATES = Set.of("57014", "0A000");

  private static final int MAX_SQL_LENGTH = 1500;
  private static final int MAX_ROWS = 20_000;
  private static final int MAX_SHRINKING_STEPS = 400;

  /** A query whose outcome under a mode is not the expected one. */
  record Difference(
      GeneratedQuery query, ExecutionMode mode, QueryOutcome expected, QueryOutcome actual) {}

  /** The number of queries per outcome category, such as rows, no rows or error. */
  final Map<String, Integer> outcomeCounts = new TreeMap<>();

  private final RandomDataset dataset;
  private final ScriptEnvironment sandbox;
  private final TestDatabase database;
  private final Connection referenceConnection;
  private GeneratedQuery lastQuery;
  private QueryOutcome lastReferenceOutcome;

  DifferentialChecker(long seed) throws IOException, SQLException {
    dataset = new RandomDataset(seed);
    database = TestServers.getPostgresql().createDatabase();
    try {
      database.executeScript(dataset.buildReferenceSql());
      referenceConnection = database.openConnection();
      sandbox = new ScriptEnvironment(dataset.buildSetupScript(table -> true));
    } catch (IOException | SQLException | RuntimeException e) {
      database.close();
      throw e;
    }
    try (java.sql.Statement statement = referenceConnection.createStatement()) {
      statement.execute(
          "SET jit = off; SET statement_timeout = '3s'; SET TIME ZONE '" + dataset.zone + "'");
    }
  }

  /**
   * Returns null if the query generated from {@code seed} matches PostgreSQL, and otherwise a
   * script that reproduces the shrunk difference.
   */
  String checkQuery(long seed) {
    for (int i = 0;
        !shouldRunQuery(
            QueryGenerator.generateQuery(new ShrinkableRandom(seed, Set.of()), dataset), i);
        i++) {
      seed += 1L << 40;
    }
    Set<Long> suppressedIds = new HashSet<>();
    ShrinkableRandom random = new ShrinkableRandom(seed, suppressedIds);
    Difference difference =
        findDifference(
            QueryGenerator.generateQuery(random, dataset), List.of(ExecutionMode.values()));
    if (difference == null) {
      return null;
    }
    Map<String, Integer> savedCounts = Map.copyOf(outcomeCounts);
    Set<Long> triedIds = new HashSet<>();
    List<Long> candidates = random.getShrinkCandidates();
    boolean timedOut = difference.actual().error() instanceof TimeoutException;
    for (int stepCount = 0; stepCount < MAX_SHRINKING_STEPS && !timedOut; ) {
      Long candidateId = candidates.stream().filter(triedIds::add).findFirst().orElse(null);
      if (candidateId == null) {
        break;
      }
      suppressedIds.add(candidateId);
      ShrinkableRandom shrunkRandom = new ShrinkableRandom(seed, suppressedIds);
      GeneratedQuery query = QueryGenerator.generateQuery(shrunkRandom, dataset);
      Difference shrunkDifference = null;
      if (query.sql().length() < difference.query().sql().length()) {
        stepCount++;
        shrunkDifference = findDifference(query, List.of(ExecutionMode.CHOICE, difference.mode()));
      }
      if (shrunkDifference != null
          && Objects.equals(shrunkDifference.actual().sqlState(), difference.actual().sqlState())) {
        difference = shrunkDifference;
        candidates = shrunkRandom.getShrinkCandidates();
      } else {
        suppressedIds.remove(candidateId);
      }
    }
    outcomeCounts.clear();
    outcomeCounts.putAll(savedCounts);
    return formatReproductionScript(difference);
  }

  /**
   * Returns whether to run {@code query}. Half of all random queries return no rows and so test
   * little; most of those are regenerated.
   */
  private boolean shouldRunQuery(GeneratedQuery query, int attempt) {
    return query.sql().length() <= MAX_SQL_LENGTH
        && (attempt >= 2 || !getReferenceOutcome(query).isEmpty());
  }

  private Difference findDifference(GeneratedQuery query, List<ExecutionMode> modes) {
    QueryOutcome expected = getReferenceOutcome(query);
    String sqlState = String.valueOf(expected.sqlState());
    if (INCONCLUSIVE_SQL_STATES.contains(sqlState) || expected.rows().size() >= MAX_ROWS) {
      outcomeCounts.merge("too large or unsupported for PostgreSQL", 1, Integer::sum);
      return null;
    }
    outcomeCounts.merge(
        expected.isError() ? "error" : expected.rows().isEmpty() ? "no rows" : "rows",
        1,
        Integer::sum);
    boolean mayBeEarlyEvaluationError =
        !query.strictErrors() && (sqlState.startsWith("22") || sqlState.equals("21000"));
    Map<String, Object> parameters = new HashMap<>(query.parameters());
    String sql = ViewExtractor.extractViews(query.sql());
    Set<String> planFingerprints = new HashSet<>();
    boolean hasCrossSiteJoin = true;
    for (ExecutionMode mode : modes) {
      if (mode.isForced() && !hasCrossSiteJoin) {
        continue;
      }
      List<PlanNode> planNodes =
          mode == ExecutionMode.REWRITES_OFF ? null : explainQuery(mode, sql, parameters);
      if (planNodes != null) {
        hasCrossSiteJoin &=
            mode != ExecutionMode.CHOICE
                || planNodes.stream().anyMatch(node -> node.strategy() != null);
        if (!planFingerprints.add(fingerprintPlan(planNodes))) {
          continue;
        }
      }
      outcomeCounts.merge("runs", 1, Integer::sum);
      QueryOutcome actual = sandbox.executeStatement(mode, sql, parameters);
      if (mayBeEarlyEvaluationError && mode == ExecutionMode.CHOICE && !actual.isError()) {
        expected = actual;
      } else if (!actual.matchesExpected(expected, query.ordered())) {
        return new Difference(query, mode, expected, actual);
      }
    }
    return null;
  }

  /**
   * Returns the plan's nodes, or null if planning fails, in which case executing the query reports
   * the error.
   */
  private List<PlanNode> explainQuery(
      ExecutionMode mode, String sql, Map<String, Object> parameters) {
    try {
      return ExecutionMode.flattenPlan(
              sandbox.callWithTimeout(
                  mode, session -> session.explainStatements(sql, parameters, false)))
          .toList();
    } catch (ExecutionException e) {
      return null;
    }
  }

  private static String fingerprintPlan(List<PlanNode> planNodes) {
    StringBuilder text = new StringBuilder();
    for (PlanNode node : planNodes) {
      text.append(node.title()).append(node.site()).append(node.strategy()).append(node.sql());
    }
    return text.toString();
  }

  private QueryOutcome getReferenceOutcome(GeneratedQuery query) {
    if (!query.equals(lastQuery)) {
      lastQuery = query;
      lastReferenceOutcome = executeOnReference(query);
    }
    return lastReferenceOutcome;
  }

  private QueryOutcome executeOnReference(GeneratedQuery query) {
    String sql =
        Pattern.compile(":(p\\d+)")
            .matcher(query.sql())
            .replaceAll(name ->
                Matcher.quoteReplacement(
                    ColumnStorageType.quoteLiteral(query.parameters().get(name.group(1)))));
    try (java.sql.Statement statement = referenceConnection.createStatement()) {
      statement.setEscapeProcessing(false);
      statement.setMaxRows(MAX_ROWS);
      ResultSet resultSet = statement.executeQuery(sql);
      List<List<String>> rows = new ArrayList<>();
      while (resultSet.next()) {
        List<String> row = new ArrayList<>();
        while (row.size() < resultSet.getMetaData().getColumnCount()) {
          row.add(
              Objects.requireNonNullElse(resultSet.getString(row.size() + 1), QueryOutcome.NULL));
        }
        rows.add(row);
      }
      return QueryOutcome.of(List.of(), rows);
    } catch (SQLException e) {
      return QueryOutcome.ofError(e);
    }
  }

  private String formatReproductionScript(Difference difference) {
    GeneratedQuery query = difference.query();
    StringBuilder body = new StringBuilder(ViewExtractor.extractViews(query.sql()));
    String heading = "\n---- parameters";
    for (Map.Entry<String, String> parameter : query.parameters().entrySet()) {
      if (query.sql().contains(":" + parameter.getKey())) {
        body.append(heading)
            .append("\n" + parameter.getKey() + " = \"" + parameter.getValue() + "\"");
        heading = "";
      }
    }
    String actual = "Under " + difference.mode() + ":\n" + difference.actual();
    if (difference.actual().isError()) {
      Throwable error = difference.actual().error();
      Throwable cause = error.getCause() == null ? error : error.getCause();
      actual +=
          "\n"
              + cause
              + "\n"
              + Stream.of(cause.getStackTrace())
                  .filter(frame -> frame.getClassName().startsWith("dev."))
                  .map(frame -> frame.getFileName() + ":" + frame.getLineNumber())
                  .limit(12)
                  .toList();
    }
    return dataset.buildSetupScript(table -> query.sql().contains(table.getQualifiedName()))
        + "\n"
        + ScriptBlock.of("query", body + "\n" + difference.expected())
        + "\n"
        + actual.replaceAll("(?m)^", "# ")
        + "\n";
  }

  @Override
  public void close() throws IOException, SQLException {
    referenceConnection.close();
    database.close();
    sandbox.close();
  }
}
