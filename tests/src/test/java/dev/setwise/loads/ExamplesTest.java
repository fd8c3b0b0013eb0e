package dev.setwise.loads;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.setwise.testing.TestDatabase;
import dev.setwise.testing.TestServers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs the commands of examples/README.md on a copy of each example. */
class ExamplesTest {
  private static final Path EXAMPLES_DIRECTORY = Path.of("..", "examples");

  @TempDir Path workingDirectory;
  private final Map<String, String> environment = new HashMap<>();

  /** Runs the commands of {@code example}, and returns their standard output. */
  private String runExample(String example) throws IOException {
    Path exampleDirectory = EXAMPLES_DIRECTORY.resolve(example);
    try (Stream<Path> files = Files.walk(exampleDirectory)) {
      for (Path file :
          files
              .filter(path ->
                  path.toString().matches(".*\\.(sql|csv|yaml)")
                      && !path.toString().contains("outbox"))
              .toList()) {
        Path destination = workingDirectory.resolve(exampleDirectory.relativize(file));
        Files.createDirectories(destination.getParent());
        Files.copy(file, destination);
      }
    }
    String readme = Files.readString(EXAMPLES_DIRECTORY.resolve("README.md"));
    String commandBlock = readme.substring(readme.indexOf("cd examples/" + example + "\n"));
    StringBuilder out = new StringBuilder();
    for (String line :
        commandBlock.substring(0, commandBlock.indexOf("```")).lines().skip(1).toList()) {
      List<String> tokens = List.of(line.split(" "));
      if (tokens.get(0).equals("touch")) {
        for (String name : tokens.subList(1, tokens.size())) {
          Files.createFile(workingDirectory.resolve(name));
        }
      } else {
        out.append(
            runCommand(
                tokens.get(1),
                tokens.stream()
                    .skip(2)
                    .map(token ->
                        token.endsWith(".sql") || token.equals("mappings")
                            ? workingDirectory.resolve(token).toString()
                            : token)
                    .toArray(String[]::new)));
      }
    }
    return out.toString();
  }

  private String runCommand(String command, String... args) {
    TestWarehouse.CommandOutput output =
        TestWarehouse.runCommandWithTopology(
            workingDirectory.resolve("setwise.yaml"), environment, command, args);
    assertThat(output.status()).as(output.out() + output.err()).isZero();
    return output.out();
  }

  private Stream<String> queryRows(String context, String sql) {
    return runCommand("query", "-c", context, "--format", "csv", sql).lines().skip(1);
  }

  private List<String> readLines(String file) throws IOException {
    return Files.readAllLines(workingDirectory.resolve(file));
  }

  @Test
  void runsOracleJobExample() throws IOException {
    runExample("oracle-job");

    assertThat(queryRows("local", "SELECT * FROM dwh.dim_employee ORDER BY 1"))
        .containsExactly(
            "1,\"KING, Ada\",Management,0101,/King,1,Y",
            "2,\"YILMAZ, Deniz Can\",Research,0102,/King/Yilmaz,2,Y",
            "3,\"FORD, Mia\",Research,none,/King/Yilmaz/Ford,3,N",
            "4,\"BLAKE, Omar\",Unassigned,0104,/King/Blake,2,N");
    assertThat(queryRows("local", "SELECT * FROM dwh.fact_hours ORDER BY 1, 2"))
        .containsExactly(
            "202602,4,1,4.00,125.00,P-2,\"Friday 27 February, 08:00\"",
            "202603,2,2,10.50,426.56,P-3,\"Monday 2 March, 08:00\"",
            "202603,3,1,8.00,215.00,P-1,\"Monday 2 March, 22:00\"");
    assertThat(queryRows("local", "SELECT * FROM dwh.top_earners ORDER BY 1"))
        .containsExactly("1,\"King ($9,000)\"", "2,\"Yilmaz ($6,500)\"");
  }

  @Test
  void runsStarSchemaExample() throws IOException {
    try (TestDatabase shop = TestServers.getMariadb().createDatabase();
        TestDatabase warehouse = TestServers.getPostgresql().createDatabase()) {
      Map.of("SHOP", shop, "WAREHOUSE", warehouse)
          .forEach((prefix, database) ->
              environment.putAll(
                  Map.of(
                      prefix + "_URL",
                      database.getJdbcUrl(),
                      prefix + "_USER",
                      database.getUser(),
                      prefix + "_PASSWORD",
                      database.getPassword())));
      runExample("star-schema");
      assertThat(queryRows("dev", "SELECT * FROM dm.monthly_sales ORDER BY 1, 2, 3"))
          .containsExactly(
              "2026-01-01,retail,furniture,99.80",
              "2026-02-01,trade,furniture,120.00",
              "2026-02-01,trade,lighting,35.50",
              "2026-02-01,unknown,furniture,49.90");
      String mappings = workingDirectory.resolve("mappings").toString();
      JsonNode secondRun =
          new ObjectMapper().readTree(runCommand("run", "--format", "json", mappings));
      assertThat(secondRun.get("counts").toString())
          .contains("\"inserted\":0,\"updated\":0,\"deleted\":0");

      // The late customer arrives with two changes. Its inferred member keeps the surrogate key 4.
      shop.executeScript(
          "INSERT INTO customer_changes VALUES (3, '2026-02-25', 'Mill', 'retail'), (3, '2026-03-01', 'Mill', 'trade')");
      runCommand("run", mappings);
      assertThat(
              queryRows(
                  "dev",
                  "SELECT customer_key, name, segment, valid_to, order_id FROM dm.dim_customer LEFT JOIN dm.fact_sales USING (customer_key) WHERE cust_id = 3 ORDER BY 1"))
          .containsExactly("4,Mill,retail,2026-03-01,104", "5,Mill,trade,,");
    }
  }

  @Test
  void runsDropDirectoryExample() throws IOException {
    runExample("drop-directory");
    assertThat(queryRows("local", "SELECT source_file, sum(amount) FROM dm.sales GROUP BY 1"))
        .containsExactlyInAnyOrder("sales_north.csv,111.50", "sales_west.csv,40.00");
    assertThat(workingDirectory.resolve("incoming/quarantine/sales_south.csv.error")).exists();
  }

  @Test
  void runsBookPricesExample() throws IOException {
    runExample("book-prices");
    assertThat(readLines("outbox/prices.csv"))
        .containsExactly(
            "isbn,title,price", "9780000000011,Oak and Ash,12.50", "9780000000035,Yew Trees,21.90");
    assertThat(readLines("outbox/missing.csv")).containsExactly("isbn", "9789999999999");
  }

  @Test
  void runsVipCustomersExample() throws IOException {
    runExample("vip-customers");
    assertThat(queryRows("local", "SELECT * FROM dm.vip")).containsExactly("1,5,1500.00");
  }

  @Test
  void runsTestAndProdExample() throws IOException {
    runExample("test-and-prod");
    assertThat(queryRows("test", "SELECT sku FROM dm.products")).containsExactly("T-1");
    assertThat(queryRows("prod", "SELECT sku, price FROM dm.products ORDER BY 1"))
        .containsExactly("C-1,49.9", "T-9,120");
  }

  @Test
  void runsFilesByYearExample() throws IOException {
    runExample("files-by-year");
    assertThat(workingDirectory.resolve("outbox").toFile().list())
        .containsExactlyInAnyOrder("sales_2024.csv", "sales_2025.csv", "sales_2026.csv");
    assertThat(readLines("outbox/sales_2025.csv"))
        .containsExactly(
            "region,id,sold,amount", "north,2,2025-01-02,20.50", "south,3,2025-06-01,7.25");
  }

  @Test
  void runsWarehouseExample() throws IOException {
    assertThat(runExample("warehouse"))
        .contains(
            "customer_key <- dm.customers.customer_key",
            "segment <- inbox.customers.segment",
            "succeeded");
    assertThat(
            queryRows(
                "local",
                "SELECT customer_key, name, segment, valid_from, valid_to, is_current FROM dm.customers ORDER BY 1"))
        .containsExactly(
            "1,Corner Store,retail,2026-03-01,2026-03-02,false",
            "2,Timber Yard,trade,2026-03-01,,true",
            "3,Corner Store,trade,2026-03-02,,true");
    assertThat(queryRows("local", "SELECT sale_id, customer_key, sku FROM dm.sales ORDER BY 1"))
        .containsExactly("1,1,C-1", "2,2,T-9", "3,3,T-9");
    assertThat(queryRows("local", "SELECT * FROM dm.sales_rejects")).isEmpty();
  }
}
