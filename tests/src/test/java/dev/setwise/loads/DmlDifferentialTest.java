package dev.setwise.loads;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.spi.SetwiseException;
import dev.setwise.testing.TestSampling;
import java.io.IOException;
import java.io.InputStream;
import java.nio.charset.StandardCharsets;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * Tests that each statement in writes.txt has the same effect and update count as in PostgreSQL,
 * for each placement of its tables.
 */
class DmlDifferentialTest extends WarehouseFixture {
  private static final String TARGET_COLUMNS =
      "id int %s, name varchar(8), qty int DEFAULT 7, price numeric(8, 2), seen date";
  private static final String TARGET_ROWS =
      "INSERT INTO %s VALUES (1, 'oak', 10, 1.50, '2026-01-01'), (2, 'OAK', 20, 2.50, NULL), (3, 'elm', NULL, NULL, '2026-01-03'), (4, NULL, 0, 4.00, '2026-01-04')";
  private static final String SOURCE_COLUMNS =
      "id int, name varchar(20), qty int, price numeric(10, 3)";
  private static final String SOURCE_ROWS =
      "INSERT INTO %s VALUES (1, 'oak', 11, 1.555), (3, 'Elm', NULL, 3.000), (5, 'ash', 50, 5.125), (6, 'ash', 60, NULL), (NULL, 'yew', 70, 7.000)";

  static Stream<Arguments> listPlacements() {
    return TestSampling.sampleCases(
        3,
        List.of(
            Arguments.of("pg", "pg", "PRIMARY KEY"),
            Arguments.of("pg", "maria", "PRIMARY KEY"),
            Arguments.of("pg", "lite", "NOT NULL"),
            Arguments.of("pg", "pg", "NULL"),
            Arguments.of("maria", "maria", "PRIMARY KEY"),
            Arguments.of("maria", "lite", "NULL"),
            Arguments.of("maria", "pg", "PRIMARY KEY"),
            Arguments.of("maria", "maria", "NULL"),
            Arguments.of("lite", "lite", "PRIMARY KEY"),
            Arguments.of("lite", "pg", "NULL")));
  }

  @ParameterizedTest(name = "{0} from {1}, {2}")
  @MethodSource("listPlacements")
  void matchesPostgresqlForEachStatement(String target, String source, String keyConstraint)
      throws Exception {
    warehouse.recreateTable(target, "t", TARGET_COLUMNS.formatted(keyConstraint));
    warehouse.recreateTable(source, "s", SOURCE_COLUMNS);
    warehouse.executeDirectly(source, SOURCE_ROWS.formatted("s"));
    warehouse.recreateTable("pg", "expected_t", TARGET_COLUMNS.formatted(keyConstraint));
    warehouse.recreateTable("pg", "expected_s", SOURCE_COLUMNS);
    warehouse.executeDirectly("pg", SOURCE_ROWS.formatted("expected_s"));
    SoftAssertions softly = new SoftAssertions();
    try (Connection referenceConnection = warehouse.openConnection("pg");
        Connection targetConnection = warehouse.openConnection(target);
        Statement referenceStatement = referenceConnection.createStatement();
        Statement resetStatement = targetConnection.createStatement()) {
      for (String line : readTestCases()) {
        if (line.contains("-- keyed") && !keyConstraint.equals("PRIMARY KEY")) {
          continue;
        }
        referenceStatement.execute(
            "DELETE FROM expected_t; " + TARGET_ROWS.formatted("expected_t"));
        resetStatement.execute("DELETE FROM t");
        resetStatement.execute(TARGET_ROWS.formatted("t"));
        String[] variants = line.split(" <=> ", 2);
        String expectedOutcome =
            describeOutcome(() ->
                executeAndCountRows(
                    referenceStatement,
                    variants[variants.length - 1]
                        .replace("$t", "expected_t")
                        .replace("$s", "expected_s")));
        String actualOutcome =
            describeOutcome(() ->
                warehouse.executeUpdate(
                    variants[0].replace("$t", target + ".t").replace("$s", source + ".s")));
        softly
            .assertThat(actualOutcome.replaceFirst(" .*", ""))
            .as("%s: %s", line, actualOutcome)
            .isEqualTo(expectedOutcome.replaceFirst(" .*", ""));
        softly
            .assertThat(warehouse.queryRows("SELECT * FROM " + target + ".t"))
            .as(line)
            .containsExactlyInAnyOrderElementsOf(
                warehouse.queryRows("SELECT * FROM pg.expected_t"));
      }
    }
    softly.assertAll();
  }

  private static long executeAndCountRows(Statement statement, String script) throws SQLException {
    long updateCount = 0;
    for (String sql : script.split(";", -1)) {
      updateCount += statement.executeUpdate(sql);
    }
    return updateCount;
  }

  private static String describeOutcome(Callable<Long> statement) throws Exception {
    try {
      return statement.call().toString();
    } catch (SQLException e) {
      return e.getSQLState() + " " + e.getMessage().replace('\n', ' ');
    } catch (SetwiseException e) {
      return e.sqlState() + " " + e.getMessage().replace('\n', ' ');
    }
  }

  private static List<String> readTestCases() throws IOException {
    try (InputStream in = DmlDifferentialTest.class.getResourceAsStream("writes.txt")) {
      List<String> lines =
          new String(in.readAllBytes(), StandardCharsets.UTF_8)
              .lines()
              .filter(line -> !line.isBlank() && !line.startsWith("#"))
              .toList();
      assertThat(lines).hasSizeGreaterThan(40);
      return lines;
    }
  }
}
