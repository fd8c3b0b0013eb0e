package dev.setwise.functions;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.DynamicTest.dynamicTest;

import dev.setwise.core.algebra.Expr;
import dev.setwise.core.function.Coercions;
import dev.setwise.core.function.FunctionRegistry;
import dev.setwise.core.function.FunctionResolver;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.testing.TestSampling;
import java.nio.file.Path;
import java.time.ZoneId;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Random;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;

/**
 * Tests that every scalar function, cast and comparison returns PostgreSQL's value or SQLSTATE in
 * Java and at every site.
 */
class ScalarFunctionsTest {
  private static final int MAX_ROWS = 25 * ArgumentGenerator.SAMPLE_FACTOR;

  private static final ZoneId UTC = ZoneId.of("UTC");
  private static FunctionTestSites sites;

  private final Set<String> differences = new LinkedHashSet<>();

  @BeforeAll
  static void openSites(@TempDir Path directory) throws Exception {
    sites = new FunctionTestSites(directory);
  }

  @AfterAll
  static void closeSites() throws Exception {
    sites.close();
  }

  private DynamicTest createTest(String name, Consumer<Random> body) {
    return dynamicTest(
        name,
        () -> {
          differences.clear();

          body.accept(new Random(ArgumentGenerator.SEED + name.hashCode()));
          assertThat(differences.stream().limit(10)).isEmpty();
        });
  }

  @TestFactory
  Stream<DynamicTest> evaluatesFunctionsLikePostgresql() {
    return TestSampling.sampleCases(2, List.copyOf(FunctionRegistry.listSignatures()))
        .filter(signature ->
            !FunctionResolver.isAggregate(signature.name())
                && !FunctionResolver.isWindowOnly(signature.name()))
        .filter(signature ->
            !signature.parameters().isEmpty() && !signature.expansion().matches(".*\\bnow\\b.*"))
        .filter(signature ->
            !signature.hasTrait("internal")
                || PostgresqlReference.findSqlTemplate(signature.name(), List.of(DataType.BIGINT))
                    != null
                || signature.name().equals("round_seconds"))
        // The scripts test the functions that return two columns.
        .filter(signature -> !signature.name().contains("_each"))
        .filter(signature -> ArgumentGenerator.isSelected(signature.name()))
        .map(signature ->
            createTest(
                signature.name() + signature.parameters(),
                random ->
                    ArgumentGenerator.sampleArgumentTypes(signature, random)
                        .forEach(types -> checkFunction(signature.name(), types, random))));
  }

  private void checkFunction(String name, List<DataType> types, Random random) {
    List<List<Object>> argumentSamples = ArgumentGenerator.listArgumentSamples(name, types);
    String sqlTemplate =
        Objects.requireNonNullElse(
            PostgresqlReference.findSqlTemplate(name, types),
            buildDefaultTemplate(name, types.size()));
    int columnIndex = ArgumentGenerator.getColumnArgumentIndex(name);
    boolean needsConstant =
        name.matches("extract|date_part") && types.get(1).kind() == TypeKind.TIMESTAMPTZ;
    for (ZoneId zone : listTimeZones(types, name.matches("to_timestamp|make_timestamptz"))) {
      try (ExpressionChecker checker =
          new ExpressionChecker(
              sites,
              differences,
              zone,
              types,
              ArgumentGenerator.generateRows(argumentSamples, MAX_ROWS, random))) {
        Function<List<Expr>, Expr> expressionBuilder =
            args -> FunctionResolver.resolveCall(name, args, zone);
        if (!needsConstant) {
          checker.checkExpression(expressionBuilder, sqlTemplate, Map.of());
        }
        // The sites' function tables have entries for specific constant arguments, so every unit,
        // pattern and format is tested.
        int optionIndex = 1 - columnIndex;
        boolean hasTextOption =
            types.size() > 1
                && types.get(optionIndex).kind() == TypeKind.TEXT
                && name.matches("extract|date_trunc|like|~|to_char|timezone");
        int iterationCount =
            types.size() < 2
                ? 0
                : hasTextOption
                    ? argumentSamples.get(optionIndex).size() - 1
                    : ArgumentGenerator.SAMPLE_FACTOR;
        for (int iteration = 0; iteration < iterationCount; iteration++) {
          Map<Integer, Object> constants = new HashMap<>();
          for (int i = 0; i < types.size(); i++) {
            if (i != columnIndex) {
              constants.put(
                  i,
                  argumentSamples
                      .get(i)
                      .get(
                          hasTextOption && i == optionIndex
                              ? iteration
                              : random.nextInt(argumentSamples.get(i).size() - 1)));
            }
          }
          checker.checkExpression(expressionBuilder, sqlTemplate, constants);
        }
      }
    }
  }

  private static String buildDefaultTemplate(String name, int argumentCount) {
    if (Character.isLetter(name.charAt(0))) {
      return (name.matches("coalesce|nullif|greatest|least") ? "" : "pg_catalog.") + name + "($*)";
    }
    return argumentCount == 1 ? name + " $0" : "$0 " + name + " $1";
  }

  private static List<ZoneId> listTimeZones(List<DataType> types, boolean usesTimeZone) {
    return usesTimeZone || types.contains(DataType.TIMESTAMPTZ)
        ? List.of(UTC, ZoneId.of("Europe/Berlin"))
        : List.of(UTC);
  }

  private Stream<DynamicTest> createTypePairTests(String name, TypePairCheck body) {
    return SampleValues.listAllTypes().stream()
        .filter(type -> ArgumentGenerator.isSelected(name))
        .map(firstType ->
            createTest(
                name + " " + firstType,
                random ->
                    sampleSecondTypes(firstType, random)
                        .forEach(secondType ->
                            listTimeZones(List.of(firstType, secondType), false)
                                .forEach(
                                    zone -> body.checkPair(firstType, secondType, zone, random)))));
  }

  /** Returns text, {@code type} itself, and a random sample of the other types. */
  private static Set<DataType> sampleSecondTypes(DataType type, Random random) {
    Set<DataType> secondTypes = new LinkedHashSet<>(List.of(DataType.TEXT, type));
    secondTypes.addAll(
        type.equals(DataType.TEXT)
            ? SampleValues.listAllTypes()
            : ArgumentGenerator.sampleElements(SampleValues.listAllTypes(), random));
    secondTypes.addAll(
        ArgumentGenerator.sampleElements(
            SampleValues.listAllTypes().stream()
                .filter(other ->
                    SampleValues.getTypeFamily(other).equals(SampleValues.getTypeFamily(type)))
                .toList(),
            random));
    return secondTypes;
  }

  private interface TypePairCheck {
    void checkPair(DataType firstType, DataType secondType, ZoneId zone, Random random);
  }

  @TestFactory
  Stream<DynamicTest> castsValuesLikePostgresql() {
    return createTypePairTests(
        "cast",
        (sourceType, targetType, zone, random) -> {
          List<Object> values =
              sourceType.equals(DataType.TEXT)
                  ? SampleValues.getCastInputs(targetType)
                  : SampleValues.getArgumentSamples("", 0, List.of(sourceType));
          try (ExpressionChecker checker =
              new ExpressionChecker(
                  sites,
                  differences,
                  zone,
                  List.of(sourceType),
                  ArgumentGenerator.generateRows(List.of(values), 100, random))) {
            checker.checkExpression(
                args -> Coercions.castExplicitly(args.get(0), targetType, zone),
                "CAST($0 AS " + targetType + ")",
                Map.of());
            if (sourceType.kind().isText()
                && targetType.kind().isText()
                && targetType.precision() > 0) {
              String lengthCoercionPrefix =
                  targetType.kind() == TypeKind.CHAR
                      ? "bpchar($0::text::bpchar, "
                      : "\"varchar\"($0::text::varchar, ";
              checker.checkExpression(
                  args -> Coercions.castForAssignment(args.get(0), targetType, zone),
                  lengthCoercionPrefix + targetType.precision() + " + 4, false)",
                  Map.of());
            }
          }
        });
  }

  @TestFactory
  Stream<DynamicTest> comparesValuesLikePostgresql() {
    return createTypePairTests(
        "compare",
        (left, right, zone, random) -> {
          List<DataType> types = List.of(left, right);
          List<List<Object>> argumentSamples = ArgumentGenerator.listArgumentSamples("", types);
          try (ExpressionChecker checker =
              new ExpressionChecker(
                  sites,
                  differences,
                  zone,
                  types,
                  ArgumentGenerator.generateRows(argumentSamples, MAX_ROWS, random))) {
            for (String operator : List.of("=", "<")) {
              Object constant =
                  argumentSamples.get(1).get(random.nextInt(argumentSamples.get(1).size()));
              checker.checkExpression(
                  args -> Coercions.buildComparison(operator, args.get(0), args.get(1), zone),
                  "$0 " + operator + " $1",
                  random.nextBoolean() ? Map.of() : Collections.singletonMap(1, constant));
            }
          }
        });
  }
}
