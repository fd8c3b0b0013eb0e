package dev.setwise.loads;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.sun.net.httpserver.HttpServer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests the OpenLineage events of a run, against an HTTP listener on loopback. */
class OpenLineageTest extends WarehouseFixture {
  private final List<JsonNode> events = new CopyOnWriteArrayList<>();
  private final List<String> requests = new CopyOnWriteArrayList<>();
  private HttpServer listener;
  private volatile int responseStatus;

  @BeforeAll
  void startListener() throws IOException {
    listener = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    listener.createContext(
        "/",
        exchange -> {
          try (exchange) {
            events.add(new ObjectMapper().readTree(exchange.getRequestBody()));
            requests.add(
                exchange.getRequestURI()
                    + " "
                    + exchange.getRequestHeaders().getFirst("Authorization"));
            // Status 0 closes the connection without a response.
            if (responseStatus > 0) {
              exchange.sendResponseHeaders(responseStatus, -1);
            }
          }
        });
    listener.start();
    warehouse.executeDirectly(
        "maria",
        "CREATE TABLE orders (sku varchar(9), quantity int); INSERT INTO orders VALUES ('a', 2)");
    warehouse.executeDirectly("pg", "CREATE TABLE totals (sku text, total int)");
    warehouse.writeFile("inbox/prices.csv", "sku,price\na,31337\n");
  }

  @AfterAll
  void stopListener() {
    listener.stop(0);
  }

  @BeforeEach
  void resetListener() {
    events.clear();
    requests.clear();
    responseStatus = 201;
  }

  private TestWarehouse.CommandOutput runMapping(String sql, String... options) {
    String url = "http://127.0.0.1:" + listener.getAddress().getPort();
    return TestWarehouse.runCommandWithTopology(
        warehouse.getTopologyFile(),
        Map.of("OPENLINEAGE_URL", url, "OPENLINEAGE_API_KEY", "key"),
        "run",
        Stream.concat(
                Stream.of(options), Stream.of(warehouse.writeFile("totals.sql", sql).toString()))
            .toArray(String[]::new));
  }

  @Test
  void emitsColumnLineageThroughTempTable() {
    TestWarehouse.CommandOutput output =
        runMapping(
            """
            CREATE TEMP TABLE flow AS SELECT o.sku, quantity * price AS total FROM maria.orders o JOIN inbox."prices.csv" p ON p.sku = o.sku;
            LOAD pg.totals UPSERT KEY (sku) AS TABLE flow
            """);

    assertThat(output.err()).contains("Done").doesNotContain("warning");
    assertThat(requests).containsOnly("/api/v1/lineage Bearer key");
    assertThat(events)
        .extracting(event -> event.get("eventType").asText())
        .containsExactly("START", "COMPLETE");
    JsonNode event = events.getLast();
    assertThat(event.at("/run/runId")).isEqualTo(events.getFirst().at("/run/runId"));
    assertThat(event.at("/job/namespace").asText() + " " + event.at("/job/name").asText())
        .isEqualTo("main totals.sql");
    String orders = warehouse.mariadb.name() + ".orders";
    String prices = warehouse.homeDirectory.resolve("inbox/prices.csv").toString();
    assertThat(event.get("inputs").findValuesAsText("name")).containsExactly(prices, orders);
    assertThat(event.at("/inputs/1/namespace").asText()).matches("mysql://[^/@?]+:\\d+");
    assertThat(event.at("/outputs/0/namespace").asText()).matches("postgres://[^/@?]+:\\d+");
    assertThat(event.at("/outputs/0/name").asText())
        .isEqualTo(warehouse.postgresql.name() + ".public.totals");
    assertThat(event.at("/outputs/0/facets/columnLineage/fields/total/inputFields"))
        .extracting(field -> field.get("name").asText() + " " + field.get("field").asText())
        .containsExactly(prices + " price", orders + " quantity");
  }

  @Test
  void emitsFailureWithoutRowValues() {
    assertThat(runMapping("ASSERT empty NOT EXISTS (TABLE inbox.prices)").err())
        .contains("price = 31337");
    assertThat(events.getLast().get("eventType").asText()).isEqualTo("FAIL");
    assertThat(events.getLast().toString())
        .contains("assertion empty failed (P0004)")
        .doesNotContain("price = ");
  }

  @Test
  void emitsNothingInDryRun() {
    assertThat(runMapping("DELETE FROM pg.totals", "--dry-run").status()).isZero();
    assertThat(events).isEmpty();
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 500})
  void succeedsWhenDeliveryFails(int status) {
    responseStatus = status;
    TestWarehouse.CommandOutput output = runMapping("DELETE FROM pg.totals");
    assertThat(output.status()).isZero();
    assertThat(output.err()).containsOnlyOnce("warning: lineage events were not delivered");
  }
}
