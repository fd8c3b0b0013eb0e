package dev.setwise.functions;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.FunctionSignature;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.SortKey;
import dev.setwise.core.algebra.Window;
import dev.setwise.core.algebra.WindowCall;
import dev.setwise.core.function.FunctionRegistry;
import dev.setwise.core.function.FunctionResolver;
import dev.setwise.core.function.ScalarValues;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.Site;
import java.nio.file.Path;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;

/**
 * Tests that every aggregate and window function returns PostgreSQL's values at each site that
 * supports it.
 */
class AggregateFunctionsTest {
  private static final ZoneId UTC = ZoneId.of("UTC");
  private static final Column ID = new Column("id", DataType.INT);
  private static final Column GROUP = new Column("g", DataType.INT);
  private static FunctionTestSites sites;

  private enum CallMode {
    PLAIN,
    DISTINCT,
    EMPTY,
    WINDOW
  }

  @BeforeAll
  static void openSites(@TempDir Path directory) throws Exception {
    sites = new FunctionTestSites(directory);
  }

  @AfterAll
  static void closeSites() throws Exception {
    sites.close();
  }

  @TestFactory
  Stream<DynamicTest> evaluatesAggregateAndWindowFunctionsLikePostgresql() {
    return FunctionRegistry.listSignatures().stream()
        .filter(signature ->
            FunctionResolver.isAggregate(signature.name())
                || FunctionResolver.isWindowOnly(signature.name()))
        .filter(signature ->
            !signature.hasTrait("internal") && ArgumentGenerator.isSelected(signature.name()))
        .map(signature ->
            dynamicTest(
                signature.name() + signature.parameters(),
                () -> assertThat(findDifferences(signature)).isEmpty()));
  }

  private static List<String> findDifferences(FunctionSignature signature) {
    Random random = new Random(ArgumentGenerator.SEED + signature.name().hashCode());
    List<String> differences = new ArrayList<>();
    for (List<DataType> types : ArgumentGenerator.sampleArgumentTypes(signature, random)) {
      if (types.stream().noneMatch(type -> type.kind() == TypeKind.OTHER)) {
        for (Site site : sites.listSites()) {
          differences.addAll(
              new AggregateCase(signature.name(), types, site, random).findDifferences());
        }
      }
    }
    return differences;
  }

  /** One aggregate call over three groups of rows, the last of which contains only NULL. */
  private static final class AggregateCase {
    private final String name;
    private final List<DataType> types;
    private final Site site;
    private final Column valueColumn;
    private final List<Expr> args = new ArrayList<>();
    private final List<List<Object>> rows = new ArrayList<>();

    AggregateCase(String name, List<DataType> types, Site site, Random random) {
      this.name = name;
      this.types = types;
      this.site = site;
      boolean takesValueColumn = !types.isEmpty() && !name.matches("ntile|percentile.*");
      valueColumn = new Column("x", takesValueColumn ? types.get(0) : DataType.INT);
      for (int i = 0; i < types.size(); i++) {
        List<Object> samples = SampleValues.getArgumentSamples(name, i, types);
        args.add(
            i == 0 && takesValueColumn
                ? valueColumn
                : isBivariate()
                    ? Call.of("sqrt", DataType.DOUBLE, Exprs.buildCast(ID, DataType.DOUBLE))
                    : new Literal(types.get(i), samples.get(random.nextInt(samples.size() - 1))));
      }
      List<Object> samples =
          SampleValues.getArgumentSamples(
              takesValueColumn ? name : "", 0, List.of(valueColumn.type()));
      // PostgreSQL may return either of two equal values with different text, so only one of them
      // is used.
      Map<Object, Object> distinctValues =
          new TreeMap<>(
              Comparator.nullsLast((a, b) -> ScalarValues.compareValues(a, b, valueColumn.type())));
      samples.forEach(item -> distinctValues.putIfAbsent(item, item));
      // Extreme values would make the rounding errors of a covariance depend on the row order.
      List<Object> choices =
          isBivariate()
              ? Arrays.asList(-2.5, 0.1, 7.0, 1e3, null)
              : new ArrayList<>(distinctValues.values());
      for (long id = 0; id < 16; id++) {
        List<Object> row =
            Arrays.asList(
                id,
                id < 15 ? id % 2 : 2,
                id < 15 ? choices.get(random.nextInt(choices.size())) : null);
        if (FunctionTestSites.canStoreValues(
            site, row, List.of(DataType.INT, DataType.INT, valueColumn.type()))) {
          rows.add(row);
        }
      }
    }

    List<String> findDifferences() {
      List<String> differences = new ArrayList<>();
      try (FunctionTestSites.TempTableFixture table =
          new FunctionTestSites.TempTableFixture(site, List.of(ID, GROUP, valueColumn), rows)) {
        for (CallMode mode : CallMode.values()) {
          if (supportsMode(mode) && table.supportsQuery(scan -> buildPlan(scan, mode))) {
            String query = buildReferenceQuery(mode);
            String expected = sites.reference.executeQueries(List.of(query), UTC).get(0);
            String actual = executeAtSite(table, mode);
            if (!areEquivalent(expected, actual)) {
              differences.add(
                  FunctionTestSites.getEngineName(site)
                      + ": "
                      + query
                      + ": expected <"
                      + expected
                      + "> but was <"
                      + actual
                      + ">");
            }
          }
        }
      }
      return differences;
    }

    /**
     * Compares two results, allowing for the rounding errors of a floating-point variance, which
     * depend on evaluation order.
     */
    private boolean areEquivalent(String expected, String actual) {
      if (name.equals("avg")
          && valueColumn.type().kind() == TypeKind.DECIMAL
          && expected.matches(".*\\d{23}\\..*")) {
        return actual.equals(PostgresqlReference.ERROR_PREFIX + "22003");
      }
      boolean isApproximate =
          isBivariate() || (name.matches("(var|stddev).*") && valueColumn.type().kind().isFloat());
      return isApproximate
          ? roundToFloat(expected).equals(roundToFloat(actual))
          : actual.equals(expected);
    }

    private static String roundToFloat(String result) {
      return Pattern.compile("[\\d.]+")
          .matcher(result)
          .replaceAll(match -> "" + Float.parseFloat(match.group()));
    }

    private boolean supportsMode(CallMode mode) {
      if (FunctionResolver.isWindowOnly(name)) {
        return mode == CallMode.WINDOW;
      }
      boolean orderedSet = name.matches("median|mode|percentile.*");
      return mode == CallMode.PLAIN
          || mode == CallMode.EMPTY
          || (!orderedSet && (mode == CallMode.WINDOW || !(args.isEmpty() || isBivariate())));
    }

    private boolean isBivariate() {
      return name.matches("corr|covar_.*|regr_.*");
    }

    private boolean isOrdered(CallMode mode) {
      return name.matches(".*agg") && mode != CallMode.WINDOW && mode != CallMode.DISTINCT;
    }

    private Rel buildPlan(Rel scan, CallMode mode) {
      List<SortKey> order =
          name.matches("mode|percentile.*")
              ? List.of(new SortKey(valueColumn, isDescending(), false))
              : isOrdered(mode) ? List.of(new SortKey(ID, true, true)) : List.of();
      Map<Column, AggregateCall> calls = new LinkedHashMap<>();
      Expr expr =
          FunctionResolver.resolveAggregate(
              name,
              args,
              mode == CallMode.DISTINCT,
              order,
              UTC,
              call -> {
                Column column = new Column("r", call.type());
                calls.put(column, call);
                return column;
              });
      Map<Column, WindowCall> windows = new LinkedHashMap<>();
      List<SortKey> windowOrder =
          List.of(new SortKey(isRanking() ? valueColumn : ID, false, false));
      calls.forEach((column, call) ->
          windows.put(column, new WindowCall(call, List.of(GROUP), windowOrder, null)));
      Rel aggregation =
          switch (mode) {
            case WINDOW -> new Window(scan, windows);
            case EMPTY ->
                new Aggregate(new Filter(scan, List.of(Exprs.buildIsNull(ID))), List.of(), calls);
            default -> new Aggregate(scan, List.of(GROUP), calls);
          };
      Map<Column, Expr> outputs = new LinkedHashMap<>();
      outputs.put(
          new Column("k", DataType.INT),
          mode == CallMode.WINDOW
              ? ID
              : mode == CallMode.EMPTY ? new Literal(DataType.INT, 0L) : GROUP);
      outputs.put(new Column("v", expr.type()), expr);
      return Project.of(aggregation, outputs);
    }

    private boolean isDescending() {
      return rows.hashCode() % 2 == 0;
    }

    private boolean isRanking() {
      return name.matches(".*rank|cume_dist");
    }

    private String executeAtSite(FunctionTestSites.TempTableFixture table, CallMode mode) {
      DataType[] resultType = new DataType[1];
      try {
        List<List<Object>> result =
            table.executeQuery(scan -> {
              Rel rel = buildPlan(scan, mode);
              resultType[0] = rel.getColumns().get(1).type();
              return rel;
            });
        return result.stream()
            .sorted(Comparator.comparing(row -> (Long) row.get(0)))
            .map(row ->
                name.equals("any_value") && row.get(1) != null
                    ? "any"
                    : FunctionTestSites.formatValue(row.get(1), resultType[0], UTC))
            .collect(Collectors.joining(" | "));
      } catch (SetwiseException e) {
        return PostgresqlReference.ERROR_PREFIX
            + e.sqlState()
            + (e.sqlState().startsWith("22") ? "" : e.getMessage());
      }
    }

    private String buildReferenceQuery(CallMode mode) {
      String sqlTemplate = PostgresqlReference.findSqlTemplate(name, types);
      TypeKind kind = valueColumn.type().kind();
      if (name.equals("any_value")) {
        sqlTemplate = "CASE WHEN count($0)$o > 0 THEN 'any' END";
      } else if (name.matches("min|max")
          && (kind == TypeKind.BOOLEAN || kind == TypeKind.UUID || kind == TypeKind.BYTES)) {
        sqlTemplate = "CAST(" + name + "($0::text)$o AS " + valueColumn.type() + ")";
      } else if (name.matches("mode|percentile.*")) {
        sqlTemplate = name + "($*) WITHIN GROUP (ORDER BY x" + (isDescending() ? " DESC)" : ")");
      } else if (sqlTemplate == null) {
        sqlTemplate = name + (name.equals("count") && args.isEmpty() ? "(*)$o" : "($d$*$s)$o");
      }
      String call =
          PostgresqlReference.expandTemplate(
              sqlTemplate
                  .replace("$d", mode == CallMode.DISTINCT ? "DISTINCT " : "")
                  .replace("$s", isOrdered(mode) ? " ORDER BY id DESC" : "")
                  .replace(
                      "$o",
                      mode == CallMode.WINDOW
                          ? " OVER (PARTITION BY g ORDER BY " + (isRanking() ? "x)" : "id)")
                          : ""),
              args.stream()
                  .map(arg ->
                      arg instanceof Literal literal
                          ? PostgresqlReference.formatLiteral(literal.value(), literal.type())
                          : arg.equals(valueColumn) ? "x" : "sqrt(id)")
                  .toList());
      String values =
          rows.stream()
              .map(row ->
                  "("
                      + row.get(0)
                      + ","
                      + row.get(1)
                      + ","
                      + PostgresqlReference.formatLiteral(row.get(2), valueColumn.type())
                      + ")")
              .collect(Collectors.joining(","));
      String trailingClauses =
          mode == CallMode.WINDOW
              ? "ORDER BY id"
              : mode == CallMode.EMPTY ? "WHERE false" : "GROUP BY g ORDER BY g";
      return "SELECT " + call + " FROM (VALUES " + values + ") t(id, g, x) " + trailingClauses;
    }
  }
}
