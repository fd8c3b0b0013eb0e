package dev.setwise.calcite;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import com.google.common.base.Throwables;
import dev.setwise.Row;
import dev.setwise.Setwise;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.algebra.Strategy;
import dev.setwise.testing.TestDatabase;
import dev.setwise.testing.TestSampling;
import dev.setwise.testing.TestServers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.spi.ToolProvider;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.MethodSource;

/** Tests a {@code calcite_model} server against a copy of its table in PostgreSQL. */
class CalciteModelServerTest {
  @TempDir static Path directory;
  private static TestDatabase shop;
  private static Setwise setwise;

  @BeforeAll
  static void createContext() throws IOException {
    shop = TestServers.getPostgresql().createDatabase();
    shop.executeScript(
        """
        CREATE TABLE books (id int PRIMARY KEY, title text, released date);
        INSERT INTO books SELECT i, 'title ' || i, date '2024-01-01' + i FROM generate_series(1, 300) i;
        CREATE TABLE wishes (book int, title text, price numeric(19, 2), day date, at timestamp);
        INSERT INTO wishes VALUES
          (1, 'title 1', 12345678901234567.45, '2024-01-02', '2024-03-31 02:30:00'),
          (1, 'Title 1', 0.50, '1600-01-01', '1969-12-31 23:59:59'),
          (2, 'Жанна 山田', NULL, NULL, NULL),
          (NULL, 'title 3 ', 3.00, '2024-01-04', NULL),
          (999, 'title 4', 4.00, '2024-01-05', NULL);
        """);
    Path sales = Files.createDirectory(directory.resolve("sales"));
    Files.writeString(
        sales.resolve("wishes.csv"),
        """
        book:int,title:string,price:"decimal(19,2)",day:date,at:timestamp
        1,title 1,12345678901234567.45,2024-01-02,2024-03-31 02:30:00
        1,Title 1,0.50,1600-01-01,1969-12-31 23:59:59
        2,Жанна 山田,,,
        ,"title 3 ",3.00,2024-01-04,
        999,title 4,4.00,2024-01-05,
        """);
    Files.writeString(sales.resolve("malformed.csv"), "id:int\n1\nseven\n");
    DocumentedModels.writeModel(directory, "FileSchemaFactory");
    setwise = openContext("model.json");
  }

  private static Setwise openContext(String modelName) throws IOException {
    return Setwise.open(
        Files.writeString(
            directory.resolve("setwise.yaml"),
            """
            servers:
              shop: {url: "%s", user: "%s", password: "%s"}
              legacy: {calcite_model: %s}
            contexts:
              test: {shop: shop, sales: legacy}
            """
                .formatted(shop.getJdbcUrl(), shop.getUser(), shop.getPassword(), modelName)));
  }

  @AfterAll
  static void dropDatabase() {
    setwise.close();
    shop.close();
  }

  private static void assertSameRowsAsPostgresql(Setwise session, String sql) {
    List<Row> expected = setwise.query(sql.replace("sales.", "shop."));
    assertThat(session.query(sql))
        .as(sql)
        .isNotEmpty()
        .containsExactlyInAnyOrderElementsOf(expected);
  }

  @ParameterizedTest
  @EnumSource(Strategy.class)
  void joinsPostgresql(Strategy strategy) {
    Setwise session = setwise.withStrategy(strategy);
    String sql =
        "SELECT w.*, b.title AS b FROM sales.wishes w LEFT JOIN shop.books b ON b.id = w.book";
    assertThat(session.plan(sql).strategies()).containsExactly(strategy);
    assertSameRowsAsPostgresql(session, sql);
    for (String condition :
        List.of("b.id = w.book", "b.title = w.title", "b.released = w.day AND b.id = w.book")) {
      assertSameRowsAsPostgresql(
          session,
          "SELECT b.id, w.price FROM shop.books b LEFT JOIN sales.wishes w ON "
              + condition
              + " WHERE b.id < 30");
    }
  }

  static Stream<String> listQueries() {
    return TestSampling.sampleCases(
        3,
        List.of(
            "SELECT * FROM sales.wishes WHERE book = 1 AND day > date '1400-01-01'",
            "SELECT title FROM sales.wishes WHERE book <> 1 OR day IS NULL",
            "SELECT book FROM sales.wishes WHERE book < 3000000000 AND book > 1.5",
            "SELECT book FROM sales.wishes WHERE title > 'title 3' OR price > 12345678901234567.44",
            "SELECT count(*), count(DISTINCT book), min(day), max(book) FROM sales.wishes",
            "SELECT count(*), max(book) FROM sales.wishes WHERE book = 5",
            "SELECT count(*) FROM shop.books b JOIN sales.wishes w ON b.id = w.book",
            "SELECT book, avg(book), sum(price) FROM sales.wishes GROUP BY book"));
  }

  @ParameterizedTest
  @MethodSource("listQueries")
  void returnsSameRowsAsPostgresql(String sql) {
    assertSameRowsAsPostgresql(setwise, sql);
  }

  /** Calcite converts an IN list of 20 or more values to a join. */
  @Test
  void excludesNullsFromLongNotInList() {
    String values =
        IntStream.range(2, 30).mapToObj(Integer::toString).collect(Collectors.joining(", "));
    assertSameRowsAsPostgresql(
        setwise, "SELECT title FROM sales.wishes WHERE book NOT IN (" + values + ")");
  }

  @Test
  void pushesDownOnlyExactFilters() {
    assertThat(
            setwise
                .plan("SELECT day FROM sales.wishes WHERE book = 1 AND title = 'x' AND price > 1")
                .sqlAt("legacy"))
        .singleElement()
        .asString()
        .containsPattern("WHERE .*\"book\" = ")
        .doesNotContain("'x'", ">");
  }

  @Test
  void readsEveryTypeOfView() throws IOException {
    Files.writeString(
        directory.resolve("view.yaml"),
        """
        version: 1.0
        defaultSchema: s
        schemas:
        - name: s
          tables:
          - name: v
            type: view
            sql: >
              SELECT ARRAY[1, 2] AS "list", MAP['k', 1] AS "map", INTERVAL '2' DAY AS "span",
              TIME '08:30:00.5' AS "opens", TRUE AS "flag", CAST(1.5 AS DOUBLE) AS "ratio",
              CAST(x'01ff' AS VARBINARY) AS "payload", CAST('Ж' AS VARCHAR) AS "word",
              TIMESTAMP WITH LOCAL TIME ZONE '2024-01-01 10:00:00' AS "at",
              CAST(3 AS TINYINT) AS "tiny", UUID '00000000-0000-0000-0000-000000000001' AS "token"
        """);
    try (Setwise views = openContext("view.yaml")) {
      String columns = "list, map, span, opens, flag, ratio, payload, word, at, tiny, token";
      assertThat(views.query("SELECT * FROM sales.v").getFirst().names()).hasSize(11);
      assertThat(
              views
                  .query("SELECT " + columns.replace(",", "::text,") + "::text FROM sales.v")
                  .getFirst()
                  .values())
          .containsExactly(
              "[1, 2]",
              "{k=1}",
              "+2",
              "08:30:00.5",
              "true",
              "1.5",
              "\\x01ff",
              "Ж",
              "2024-01-01 10:00:00+00",
              "3",
              "00000000-0000-0000-0000-000000000001");
    }
  }

  /** Calcite's generated code names the adapter's classes, which are not on the class path. */
  @Test
  @Tag("extended")
  void loadsAdapterFromDriversDirectory(@TempDir Path project) throws IOException {
    Path source =
        Files.writeString(
            project.resolve("Stock.java"),
            """
            package org.apache.calcite.adapter.stock;
            import org.apache.calcite.schema.*;
            public class Stock implements SchemaFactory {
              public static class Item { public int id = 7; public String name = "bolt"; }
              public Item[] items = {new Item()};
              public Schema create(SchemaPlus parent, String name, java.util.Map<String, Object> operand) {
                return new org.apache.calcite.adapter.java.ReflectiveSchema(this);
              }
            }\
            """);
    Path classes = project.resolve("classes");
    Path jar = Files.createDirectory(project.resolve("drivers")).resolve("stock.jar");
    runTool("javac", "-proc:none", "-d", classes.toString(), source.toString());
    runTool("jar", "cf", jar.toString(), "-C", classes.toString(), ".");
    Files.writeString(
        project.resolve("model.json"),
        """
        {"version": "1.0", "schemas": [
          {"name": "s", "type": "custom", "factory": "org.apache.calcite.adapter.stock.Stock"}]}\
        """);
    Path topology =
        Files.writeString(
            project.resolve("setwise.yaml"),
            "servers: {m: {calcite_model: model.json}}\ncontexts: {c: {stock: m.s}}");
    try (Setwise stock = Setwise.open(topology)) {
      assertThat(stock.query("SELECT name FROM stock.items WHERE id = 7").getFirst().values())
          .containsExactly("bolt");
    }
  }

  private static void runTool(String name, String... arguments) {
    assertThat(ToolProvider.findFirst(name).orElseThrow().run(System.out, System.err, arguments))
        .isZero();
  }

  @Test
  void rejectsWrites() {
    assertThatThrownBy(() -> setwise.update("DELETE FROM sales.wishes", Map.of()))
        .hasMessageContaining("read-only");
  }

  @Test
  void reportsAdapterFailureDuringScan() {
    assertThatThrownBy(() -> setwise.query("SELECT * FROM sales.malformed"))
        .isInstanceOf(SetwiseException.class)
        .hasMessageContainingAll("server legacy", "seven");
  }

  private static String catchModelError(String fileName, String model) throws IOException {
    if (model != null) {
      Files.writeString(directory.resolve(fileName), model);
    }
    try (Setwise invalid = openContext(fileName)) {
      SetwiseException error =
          catchThrowableOfType(SetwiseException.class, () -> invalid.query("TABLE sales.t"));
      assertThat(Throwables.getStackTraceAsString(error)).doesNotContain("hunter");
      return error.render();
    }
  }

  @Test
  void namesCauseOfInvalidModelWithoutPassword() throws IOException {
    String template =
        """
        {"version": "1.0", "schemas": [{"name": "s", "type": "custom", "factory": "%s",
          "operand": {"password": %s}}]}\
        """;
    assertThat(catchModelError("absent.json", null)).contains("server legacy", "absent.json");
    assertThat(
            catchModelError(
                "jar.json", template.formatted("org.apache.calcite.adapter.Absent", "\"hunter2\"")))
        .contains("org.apache.calcite.adapter.Absent", "drivers");
    assertThat(catchModelError("denied.json", template.formatted("com.example.F", "\"hunter2\"")))
        .contains("com.example.F", "calcite.model.classes.allowed");
    assertThat(catchModelError("token.json", template.formatted("F", "hunter-2")))
        .contains("Unrecognized token", "line 2");
    assertThat(catchModelError("quote.yaml", "schemas:\n- jdbcPassword: \"hunter2\n  name: s"))
        .contains("quote.yaml");
    assertThat(
            catchModelError(
                "type.json", "{\"version\": \"1.0\", \"schemas\": \"x://u:hunter2@h\"}"))
        .contains("type.json");
  }

  @Test
  void rejectsConflictingServerKeys() {
    assertThatThrownBy(() -> openContext("model.json, path: sales"))
        .hasMessageContaining("needs either");
    assertThatThrownBy(
            () -> {
              try (Setwise invalid = openContext("model.json, user: etl")) {
                invalid.query("TABLE sales.wishes");
              }
            })
        .hasMessageContaining("\"user\" must be set in the Calcite model");
  }
}
