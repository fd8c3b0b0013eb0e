package dev.setwise.docs;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.testing.TestDatabase;
import dev.setwise.testing.TestServers;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;

/**
 * A project directory and databases that contain every file and table that a page's examples
 * reference.
 */
final class DocProjectFixture implements AutoCloseable {
  private static final Map<String, String> FILES =
      Map.of(
          "incoming/wishes.csv", "isbn\n9780000000001\n9780000000002\n",
          "incoming/file_list.csv", "name\nnorth\n",
          "incoming/north.csv", "cust_id,amount\n1,5.00\n",
          "incoming/sales_1.csv", "cust_id,amount\n2,7.50\n",
          "ref/countries.csv", "code\nTR\n",
          "lib/segments.sql", "CREATE SUBPLAN segments () AS SELECT segment FROM shop.customers",
          "prices.sql", "SELECT * FROM inbox.wishes JOIN shop.books USING (isbn)",
          "dimensions.sql",
              "LOAD dm.customers UPSERT KEY (cust_id) AS SELECT cust_id FROM shop.customers",
          "facts.sql",
              "INSERT INTO dm.sales SELECT cust_id, amount FROM shop.orders WHERE order_date = :day",
          "mappings/sales.sql", "INSERT INTO dm.sales SELECT cust_id, amount FROM shop.orders");

  final Path directory;
  private final TestDatabase shop = TestServers.getPostgresql().createDatabase();
  private final TestDatabase warehouse = TestServers.getMariadb().createDatabase();

  DocProjectFixture(Path directory) throws Exception {
    this.directory = directory;
    shop.executeScript(
        """
        CREATE TABLE books (isbn varchar(13) PRIMARY KEY, title text, price numeric(8, 2));
        INSERT INTO books SELECT 9780000000000 + i, 'Book', i FROM generate_series(1, 10000) i;
        CREATE TABLE orders AS SELECT 1 AS id, 1 AS cust_id, 1500::numeric(9, 2) AS amount,
          DATE '2026-03-01' AS order_date, TIMESTAMP '2026-03-01 08:00' AS updated_at;
        CREATE TABLE customers AS SELECT 1 AS cust_id, 'TR' AS country, 'trade' AS segment,
          5 AS amount, DATE '2026-03-01' AS updated_at, DATE '2026-03-01' AS changed_on;
        ANALYZE
        """);
    warehouse.executeScript(
        """
        CREATE TABLE totals (cust_id int PRIMARY KEY, total decimal(9, 2));
        CREATE TABLE vip LIKE totals;
        CREATE TABLE regular LIKE totals;
        CREATE TABLE orders (id int PRIMARY KEY, cust_id int, amount decimal(9, 2),
          order_date date, updated_at datetime(6));
        CREATE TABLE sales (cust_id int, amount decimal(9, 2));
        CREATE TABLE prices (isbn varchar(13) PRIMARY KEY, price decimal(10, 2), priced_on date);
        CREATE TABLE customers (cust_id int PRIMARY KEY, country text, amount int, updated_at date);
        CREATE TABLE customer_history (customer_key int PRIMARY KEY, cust_id int, segment text,
          valid_from date, valid_to date, is_current boolean)
        """);
    for (Map.Entry<String, String> file : FILES.entrySet()) {
      writeFile(file.getKey(), file.getValue());
    }
    writeFile(
        "setwise.yaml",
        """
        servers:
          shop: {url: "jdbc:postgresql://db/shop"}
          warehouse: {url: "jdbc:mariadb://dwh/"}
          drop: {path: incoming}
          out: {path: outgoing}
          ref: {path: ref}
        contexts:
          test: &all {shop: shop.public, dm: warehouse.dm, inbox: drop, outbox: out, ref: ref,
                      archive: drop.old, quarantine: drop.bad}
          prod: *all
        default_context: test
        """);
    Files.createSymbolicLink(directory.resolve("bin"), DocExample.REPOSITORY_ROOT.resolve("bin"));
    runCommands(
        "mkdir outgoing incoming/old incoming/bad; cp -R \"$CHECKOUT\"/examples/mapping-test/mappings \"$CHECKOUT\"/examples/mapping-test/src .");
  }

  Path writeFile(String name, String text) throws IOException {
    Path file = directory.resolve(name);
    Files.createDirectories(file.getParent());
    return Files.writeString(file, substituteTestServers(text));
  }

  /**
   * Replaces the placeholder URLs in {@code text} with those of the test databases, and binds any
   * server to a free loopback port.
   */
  private String substituteTestServers(String text) {
    return text.replaceAll("jdbc:postgresql://[^\"']*", buildJdbcUrl(shop))
        .replaceAll("jdbc:mariadb://[^\"']*", buildJdbcUrl(warehouse))
        .replace(", user: etl", "")
        .replaceAll("warehouse\\.dm\\w*", "warehouse." + warehouse.name())
        .replace("--host 0.0.0.0", "--host 127.0.0.1")
        .replaceAll("(bin/)?setwise serve", "exec $0 --port 0")
        .replaceAll("(\\w+=\\S+) exec", "exec env $1")
        .replace("setwise demo", "setwise demo --books 20000");
  }

  private static String buildJdbcUrl(TestDatabase database) {
    return database.getJdbcUrl()
        + "?user="
        + database.getUser()
        + "&password="
        + database.getPassword();
  }

  /** Runs {@code script} directly in the PostgreSQL database of the schema {@code shop}. */
  void executeShopScript(String script) {
    shop.executeScript(script);
  }

  String getPassword() {
    return shop.getPassword();
  }

  /**
   * Starts {@code commands} in a shell that exits on the first failure, with the launcher on its
   * PATH.
   */
  Process startShell(String commands) throws IOException {
    ProcessBuilder shell = new ProcessBuilder("sh", "-ec", substituteTestServers(commands));
    Map<String, String> environment = shell.directory(directory.toFile()).environment();
    environment.merge(
        "PATH",
        DocExample.REPOSITORY_ROOT.resolve("bin").toString(),
        (existingPath, binDirectory) -> binDirectory + ":" + existingPath);
    environment.put("SETWISE_JAVA_OPTS", "-XX:TieredStopAtLevel=1");
    environment.put("CHECKOUT", DocExample.REPOSITORY_ROOT.toString());
    environment.put("SHOP_PASSWORD", shop.getPassword());
    Process process = shell.redirectErrorStream(true).start();
    process.getOutputStream().close();
    return process;
  }

  /** Runs {@code commands}, asserts that they succeed, and returns their output. */
  String runCommands(String commands) throws Exception {
    Process process = startShell(commands);
    String output =
        new String(
            process.getInputStream().readAllBytes(), java.nio.charset.StandardCharsets.UTF_8);
    assertThat(process.waitFor()).as(commands + "\n" + output).isZero();
    return output;
  }

  @Override
  public void close() {
    // JUnit logs a warning if its temporary directory contains a symbolic link.
    directory.resolve("bin").toFile().delete();
    shop.close();
    warehouse.close();
  }
}
