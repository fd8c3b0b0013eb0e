package dev.setwise.interfaces;

import static dev.setwise.interfaces.InterfaceTestEnvironment.catchSqlException;
import static dev.setwise.interfaces.InterfaceTestEnvironment.readRows;
import static dev.setwise.interfaces.InterfaceTestEnvironment.startInBackground;
import static dev.setwise.interfaces.InterfaceTestEnvironment.waitUntil;
import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.server.service.ServerLimits;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.URLEncoder;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Future;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Tests the console and the plan page in Chromium. In context prod, one server never answers. */
class HtmlPagesTest extends InterfaceFixture {
  private static final String HOSTILE_TABLE = "<script>alert(1)</script>";
  private static final String HOSTILE_COLUMN = "<img src=x>";
  private static final String SECRET = "database-password";
  private static final String LONG_NAME =
      "customer_lifetime_value_by_acquisition_channel_and_month";

  private ServerSocket silentServer;
  private EmbeddedAvaticaServer server;
  private HeadlessBrowser browser;

  @BeforeAll
  void startServerAndBrowser() throws Exception {
    silentServer = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
    createRegionsDatabase("east.db", "(1, 'north'), (2, 'south')");
    createRegionsDatabase("west.db", "(3, 'coast'), (4, 'plain'), (5, 'hills')");
    environment.mariadb.executeScript(
        "CREATE TABLE prices (isbn varchar(13) PRIMARY KEY, price decimal(8, 2))");
    Files.writeString(
        environment.topologyFile,
        Files.readString(environment.topologyFile)
            .replace(
                "contexts:\n",
                """
                  east: {path: east.db}
                  west: {path: west.db}
                  silent: {url: "jdbc:mariadb://127.0.0.1:%d/legacy?password=%2$s", user: ana, password: %2$s, connect_timeout: 3600}
                contexts:
                """
                    .formatted(silentServer.getLocalPort(), SECRET))
            .replace("test: {", "test: {ref: east, everywhere: [east, west], ")
            .replace("prod: {shop", "prod: {crm: silent, shop"));
    server = new EmbeddedAvaticaServer(environment, ServerLimits.DEFAULT, null);
    browser = new HeadlessBrowser("ana", EmbeddedAvaticaServer.PASSWORD);
    waitUntil(
        "the first connection to each server",
        () ->
            !sendRequest("ana", "/?context=test").body().contains("no answer")
                && sendRequest("ana", "/?context=prod").body().split("no answer").length == 2);
  }

  @AfterAll
  void stopServerAndBrowser() throws IOException {
    silentServer.close();
    browser.close();
    server.close();
  }

  private void createRegionsDatabase(String fileName, String rows) throws Exception {
    try (Connection connection =
            DriverManager.getConnection("jdbc:sqlite:" + environment.directory.resolve(fileName));
        Statement statement = connection.createStatement()) {
      statement.execute("CREATE TABLE regions (id integer PRIMARY KEY, name text)");
      statement.execute("INSERT INTO regions VALUES " + rows);
    }
  }

  private HttpResponse<String> sendRequest(String user, String path) {
    return server.sendRequest(user + ":" + EmbeddedAvaticaServer.PASSWORD, path, null);
  }

  private String writeFile(String name, String text) throws IOException {
    Path file = environment.directory.resolve(name);
    Files.createDirectories(file.getParent());
    return Files.writeString(file, text).toString();
  }

  private String inspectPage(String name) {
    assertThat(browser.page.content()).doesNotContain(SECRET, "jdbc:");
    return browser.inspectPage(name);
  }

  private String openPage(String name, String path) {
    assertThat(browser.page.navigate(server.getBaseUrl() + path).status()).as(path).isEqualTo(200);
    return inspectPage(name);
  }

  private String followLink(String name, String selector) {
    String previousUrl = browser.page.url();
    browser.page.locator(selector).first().click();
    browser.page.waitForURL(url -> !url.equals(previousUrl));
    return inspectPage(name);
  }

  private String openPlan(String name, String... explainArguments) {
    Path file = environment.directory.resolve(name + ".html");
    List<String> arguments = new ArrayList<>(List.of("--format", "html", "-o", file.toString()));
    arguments.addAll(List.of(explainArguments));
    runCommand("explain", arguments.toArray(String[]::new)).assertSuccess();
    browser.page.navigate(file.toUri().toString());
    return inspectPage(name);
  }

  private List<String> listTransfers() {
    return browser.listTexts(".transfers td:first-child");
  }

  @Test
  void showsMeasuredTransfersSqlAndRejectedStrategiesOfQuery() {
    assertThat(openPlan("plan", "--analyze", InterfaceTestEnvironment.PRICES_QUERY))
        .contains("PER_ROW_LOOKUP", "rejected: would transfer about 50,", "\"books\"");
    assertThat(listTransfers()).containsExactly("files → pg");
    assertThat(browser.listTexts(".edge.transfer")).containsExactly("900 rows");
  }

  @Test
  void showsOnlyRealTransfersOfMappingOverFourSites() throws IOException {
    String mapping =
        writeFile(
            "four-sites.sql",
            """
            LOAD crm.prices UPSERT AS
            SELECT b.isbn, max(b.price) AS price
            FROM inbox.wishes w JOIN shop.books b USING (isbn) JOIN ref.regions r ON r.name <> w.note
            GROUP BY 1;
            INSERT INTO shop.log SELECT regexp_count(name, 'a') FROM crm.customers;
            INSERT INTO shop.log
            WITH x AS MATERIALIZED (SELECT id FROM crm.customers)
            SELECT a.id + (SELECT count(*) FROM ref.regions) FROM x a JOIN x b USING (id)
            JOIN inbox.wishes w ON length(w.note) = b.id;
            SELECT count(*) FROM shop.books;
            """);
    openPlan("plan-four-sites", "--strategy", "load-once", mapping);
    assertThat(listTransfers())
        .containsExactlyInAnyOrder(
            "files → staging",
            "pg → staging",
            "east → staging",
            "staging → my",
            // MariaDB cannot run the function, so staging projects the rows.
            "my → staging",
            "staging → pg",
            // The CTE is transferred once, and the subquery is bound as a value.
            "my → staging",
            "files → staging",
            "staging → pg");
    assertThat(browser.listTexts(".edge.transfer"))
        .hasSize(9)
        .allMatch(label -> label.startsWith("estimated "));
  }

  @Test
  @Tag("extended")
  void showsTransferToEachTargetOfInsertAll() {
    String sql =
        "INSERT ALL INTO shop.a_b VALUES (id) INTO crm.customers (id) VALUES (id + 100)"
            + " SELECT id FROM ref.regions";
    for (String[] arguments : new String[][] {{sql}, {"--analyze", "-c", "test", sql}}) {
      openPlan("plan-insert-all", arguments);
      assertThat(listTransfers()).containsExactly("east → staging", "staging → pg", "staging → my");
    }
  }

  @Test
  @Tag("extended")
  void showsTransferToEachTargetOfWritesInWith() {
    openPlan(
        "plan-with",
        "WITH w AS (INSERT INTO shop.a_b SELECT id FROM ref.regions)"
            + " INSERT INTO crm.customers (id) SELECT id + 100 FROM ref.regions");
    assertThat(listTransfers()).containsExactlyInAnyOrder("east → pg", "east → my");
  }

  @Test
  @Tag("extended")
  void countsRowsOfRejectedLoadOnceWhoseInputsAreComputedAtStaging() {
    assertThat(
            runCommand(
                    "explain",
                    """
                    SELECT * FROM (SELECT DISTINCT isbn FROM inbox.wishes) w
                    JOIN (SELECT isbn, regexp_count(title, 'k') AS n FROM shop.books) b USING (isbn)
                    """)
                .assertSuccess())
        .containsPattern("LOAD_ONCE [^(]+\\(50,8\\d\\d rows\\)");
  }

  @Test
  void showsHostileTextAsText() throws IOException {
    String query = "SELECT \"%s\" FROM shop.\"%s\"".formatted(HOSTILE_COLUMN, HOSTILE_TABLE);
    assertThat(
            openPlan(
                "hostile-plan", query + " JOIN crm.customers ON id = \"" + HOSTILE_COLUMN + "\""))
        .contains(HOSTILE_TABLE, HOSTILE_COLUMN);
    assertThat(openPage("schema", "/schema?schema=shop")).contains(HOSTILE_TABLE, "books");
    assertThat(followLink("hostile-table", "a:has-text('alert')"))
        .contains(HOSTILE_TABLE, HOSTILE_COLUMN);
    writeFile(
        "mapping.sql",
        "INSERT INTO shop.log "
            + query
            + "; INSERT INTO shop.log TABLE shop.\"</svg><img src=x>\"");
    openPage("hostile-lineage", "/lineage");
    assertThat(followLink("hostile-lineage-table", ".node:has-text('alert')"))
        .contains("Lineage of shop." + HOSTILE_TABLE, "has no table \"</svg><img src=x>\"");
    String url =
        server.getBaseUrl()
            + "/?context="
            + URLEncoder.encode(HOSTILE_TABLE, StandardCharsets.UTF_8);
    assertThat(browser.page.navigate(url).status()).isEqualTo(403);
    assertThat(inspectPage("error")).contains(HOSTILE_TABLE);
  }

  @Test
  void drawsLineageOfThirtyTablesWithWholeLabels() throws IOException {
    StringBuilder mapping = new StringBuilder();
    for (int i = 0; i < 27; i++) {
      String firstSource = i < 6 ? "shop.log" : "ref." + LONG_NAME + (i - 6);
      String secondSource =
          i < 9
              ? List.of("crm.customers", "ref.regions").get(i % 2)
              : "ref." + LONG_NAME + (i * 5 % (i - 3));
      mapping.append(
          "CREATE TABLE ref.%s%d AS SELECT n FROM %s WHERE EXISTS (TABLE %s);\n"
              .formatted(LONG_NAME, i, firstSource, secondSource));
    }
    writeFile("mapping.sql", mapping.toString());
    assertThat(openPage("lineage", "/lineage")).doesNotContain("not fully traced");
    assertThat(browser.listTexts(".node"))
        .map(label -> label.replace(" ", ""))
        .hasSize(30)
        .contains("ref." + LONG_NAME + "26");
  }

  @Test
  void marksMissingFileAndUnreachableServerInLineage() throws IOException {
    writeFile(
        "mapping.sql",
        """
        INSERT INTO shop.log SELECT id FROM inbox.missing;
        INSERT INTO shop.a_b SELECT id FROM crm.customers JOIN shop.log ON n = id;
        INSERT INTO shop.axb SELECT x FROM shop.a_b;
        """);
    assertThat(openPage("lineage-unresolved", "/lineage?context=prod"))
        .contains("inbox has no table \"missing\"", "server silent has not answered", "shop.a_b.x");
    assertThat(browser.listTexts(".node"))
        .containsExactly(
            "crm.customers unresolved",
            "inbox.missing unresolved",
            "shop.a_b",
            "shop.axb",
            "shop.log");
    assertThat(
            List.of(
                "/lineage?table=shop.unknown",
                "/table?schema=shop&table=unknown",
                "/schema?schema=unknown"))
        .allSatisfy(path -> assertThat(sendRequest("ana", path).statusCode()).isEqualTo(404));
  }

  @Test
  void showsLocationOfEachServerAndUnionAsReadOnly() {
    openPage("topology", "/");
    String postgresqlLocation = environment.postgresql.getJdbcUrl().replaceAll(".*//|\\?.*", "");
    assertThat(browser.listTexts("td[data-label=Location]"))
        .contains(
            postgresqlLocation,
            environment.directory.resolve("inbox").toString(),
            environment.directory.resolve("west.db").toString());
    assertThat(browser.listTexts("tr:has-text('everywhere') td[data-label=Access]"))
        .containsExactly("read-only", "read-only");
    assertThat(openPage("union-table", "/table?schema=everywhere&table=regions"))
        .contains(
            "A read-only union of about 5 rows", "About 2 rows at east", "About 3 rows at west")
        .doesNotContain("primary key");
    assertThat(openPage("table", "/table?schema=shop&table=books"))
        .contains("by_title", "primary key");
  }

  /** The connect timeout is an hour, so no page that waits for it can pass. */
  @Test
  void marksUnreachableServerWithoutWaitingForIt() {
    assertThat(openPage("topology-unreachable", "/?context=prod"))
        .contains("127.0.0.1:" + silentServer.getLocalPort() + "/legacy");
    assertThat(browser.listTexts("td[data-label=Status] .badge"))
        .containsExactly("no answer", "available", "available");
    assertThat(List.of("/schema?schema=crm", "/table?schema=crm&table=customers"))
        .allSatisfy(path ->
            assertThat(sendRequest("bob", path).body()).contains("server silent has not answered"));
  }

  @Test
  void showsRunsWithTimelineErrorsHistoryAndMeasuredPlan() throws IOException {
    writeFile(
        "project/prices.sql",
        """
        LOAD crm.prices UPSERT CHECK cheap (price < 490) REJECT INTO ref.price_rejects LIMIT 5 PERCENT AS
        SELECT DISTINCT b.isbn, b.price
        FROM inbox.wishes w JOIN shop.books b USING (isbn) JOIN ref.regions r ON r.id = length(w.note);
        ASSERT has_prices EXISTS (TABLE crm.prices);
        """);
    writeFile(
        "project/%s.sql".formatted(LONG_NAME),
        """
        INSERT INTO shop."%s" SELECT count(*) FROM crm.prices;
        ASSERT "%s" NOT EXISTS (TABLE crm.prices);
        """
            .formatted(HOSTILE_TABLE, HOSTILE_COLUMN));
    String project = environment.directory.resolve("project").toString();
    assertThat(
            runCommand("run", "-c", "test", "--create", "-p", "note=" + HOSTILE_COLUMN, project)
                .status())
        .isEqualTo(1);

    assertThat(openPage("runs", "/runs")).contains("prices.sql", LONG_NAME, "note=");
    browser.page.selectOption("select[name=status]", "succeeded");
    assertThat(followLink("runs-filtered", "button"))
        .contains("prices.sql")
        .doesNotContain(LONG_NAME);
    browser.page.goBack();
    assertThat(followLink("run-project", "a:text-matches('project/$')"))
        .contains("has_prices passed", HOSTILE_COLUMN + " failed");
    assertThat(followLink("run-failed", "a:has-text('" + LONG_NAME + "')"))
        .contains("P0004", HOSTILE_TABLE, HOSTILE_COLUMN, "--resume");
    browser.page.goBack();
    assertThat(followLink("run", "a:has-text('prices.sql')")).contains("cheap", "price_rejects");
    String runPath = browser.page.url().replaceAll(".*(/run\\?)context=test&", "$1");
    assertThat(followLink("run-plan", "a:has-text('LOAD crm.prices')"))
        .contains("estimated 900 rows")
        .doesNotContainPattern("\\b0 bytes|estimated 0 rows|about 0 rows");
    String planPath = browser.page.url().replaceAll(".*(/runs/statement\\?)context=test&", "$1");
    assertThat(browser.listTexts(".node:has(.actual) .site")).contains("files", "east", "pg", "my");
    assertThat(browser.listTexts(".edge.transfer")).contains("900 rows", "833 rows");
    browser.page.goBack();
    assertThat(followLink("run-history", "a:has-text('recent runs')")).contains("833");

    assertThat(sendRequest("bob", "/runs").body()).doesNotContain("prices.sql");
    assertThat(List.of(runPath, planPath))
        .allSatisfy(path -> assertThat(sendRequest("bob", path).statusCode()).isEqualTo(404));
  }

  @Test
  void showsRunningStatementsOfMappingsAndClients() throws Exception {
    String mapping = writeFile("blocked.sql", InterfaceTestEnvironment.BLOCKING_QUERY);
    try (Connection connection = server.openConnection("bob", "")) {
      Future<CommandResult> run = startInBackground(() -> runCommand("run", "-c", "prod", mapping));
      Future<?> query =
          startInBackground(() ->
              catchSqlException(() ->
                  readRows(connection, "SELECT n AS \"" + HOSTILE_COLUMN + "\" FROM shop.stuck")));
      try {
        waitUntil("both statements", () -> environment.countSleepingBackends() == 2);
        assertThat(openPage("runs-running", "/runs?context=prod"))
            .contains("Running now", "blocked.sql:1", HOSTILE_COLUMN, "bob");
      } finally {
        environment.postgresql.executeScript(
            "SELECT pg_cancel_backend(pid) FROM pg_stat_activity"
                + " WHERE datname = current_database() AND wait_event = 'PgSleep'");
        run.get();
        query.get();
      }
    }
  }

  @Test
  void showsOnlyGrantedContexts() {
    assertThat(sendRequest("bob", "/").body())
        .contains("Context prod")
        .doesNotContain("context=test");
    assertThat(List.of("/", "/lineage", "/runs", "/schema"))
        .allSatisfy(path ->
            assertThat(sendRequest("bob", path + "?context=test").statusCode()).isEqualTo(403));
  }
}
