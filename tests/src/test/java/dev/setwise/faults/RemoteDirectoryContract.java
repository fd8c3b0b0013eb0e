package dev.setwise.faults;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.setwise.Row;
import dev.setwise.Setwise;
import dev.setwise.server.cli.CommandEnvironment;
import dev.setwise.server.cli.Main;
import dev.setwise.server.cli.SignalHandler;
import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The behavior of a remote directory, on a real server behind a proxy that drops connections. The
 * schema {@code remote} is that directory, and {@code disk} is a local one. Each test uses its own
 * file names.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@Timeout(120)
abstract class RemoteDirectoryContract {
  private static final int LARGE_ROW_COUNT = 6000;

  FaultInjectingProxy proxy;
  Setwise setwise;
  Path directory;

  /** Starts the server, and returns its port. */
  abstract int startServer() throws Exception;

  abstract void stopServer() throws Exception;

  /** Returns the keys of a server entry that connects through the proxy. */
  abstract String formatServerKeys() throws IOException;

  /** Writes a file without Setwise, with a modification time that differs from any earlier one. */
  abstract void putFile(String name, byte[] content) throws IOException;

  abstract void putFiles(Map<String, String> textsByName) throws IOException;

  abstract byte[] getFile(String name) throws IOException;

  /** Lists the names under {@code prefix}, including hidden files and incomplete uploads. */
  abstract List<String> listFiles(String prefix) throws IOException;

  @BeforeAll
  void openDirectory(@TempDir Path temporaryDirectory) throws Exception {
    directory = temporaryDirectory;
    Files.createDirectory(directory.resolve("disk"));
    proxy = new FaultInjectingProxy(startServer());
    setwise = Setwise.open(writeTopology(formatServerKeys()));
  }

  @AfterEach
  void removeFault() {
    proxy.injectAfterBytes(0, null);
  }

  @AfterAll
  void closeDirectory() throws Exception {
    try (var _ = proxy;
        var _ = setwise) {
      stopServer();
    }
  }

  Path writeTopology(String serverKeys) throws IOException {
    return Files.writeString(
        Files.createTempFile(directory, "setwise", ".yaml"),
        """
        servers:
          partner: {%s, retries: 2, files: {"*.dat": {widths: {id: 4, name: 8}}}}
          local: {path: disk}
          warehouse: {path: warehouse.db}
        contexts:
          test: {remote: partner, disk: local, inbox: partner.inbox, archive: partner.archive, bad: partner.bad, dm: warehouse}
        """
            .formatted(serverKeys));
  }

  List<String> queryRows(String sql) {
    return setwise.query(sql).stream().map(Row::toString).toList();
  }

  long executeUpdate(String sql) {
    return setwise.update(sql, Map.of());
  }

  SetwiseException catchError(String sql) {
    return catchThrowableOfType(SetwiseException.class, () -> setwise.update(sql, Map.of()));
  }

  /** Returns the status and all output of a command line. */
  String runCommand(String serverKeys, String command, String... arguments) throws IOException {
    StringWriter output = new StringWriter();
    List<String> line =
        new ArrayList<>(List.of(command, "-t", writeTopology(serverKeys).toString()));
    line.addAll(List.of(arguments));
    int status =
        Main.run(
            new CommandEnvironment(
                InputStream.nullInputStream(),
                output,
                new PrintWriter(output),
                Map.of(),
                new SignalHandler()),
            line.toArray(String[]::new));
    return status + ": " + output;
  }

  String getText(String name) throws IOException {
    return new String(getFile(name), UTF_8);
  }

  /** Returns about 600 KB of CSV, whose column n is always {@code digit}. */
  private static byte[] createLargeCsv(int digit) {
    return IntStream.rangeClosed(1, LARGE_ROW_COUNT)
        .mapToObj(id -> id + "," + digit + "," + "x".repeat(92) + "\n")
        .collect(Collectors.joining("", "id,n,padding\n", ""))
        .getBytes(UTF_8);
  }

  /** Drops every connection from {@code byteCount} bytes on, until the fault is removed. */
  void failConnectionsAfter(long byteCount) {
    proxy.injectAfterBytes(
        byteCount,
        () -> {
          failConnectionsAfter(0);
          proxy.closeConnections();
        });
  }

  @ParameterizedTest
  @ValueSource(strings = {"csv", "tsv.gz", "jsonl.zst", "csv.zip", "dat", "xlsx", "parquet"})
  void writesAndReadsFormat(String extension) throws IOException {
    String name = "formats/a+b %20é." + extension;
    executeUpdate(
        "COPY (SELECT * FROM (VALUES (1, 'Ayşe'), (2, NULL)) t(id, name)) TO remote.\""
            + name
            + "\"");
    assertThat(queryRows("SELECT * FROM remote.\"" + name + "\" ORDER BY 1"))
        .containsExactly("1 | Ayşe", "2 | NULL");
    assertThat(listFiles("formats/")).contains(name).noneMatch(file -> file.contains(".setwise"));
  }

  @Test
  void readsXmlAndListsTables() throws IOException {
    putFile("orders.xml", "<orders><order id='1'/><order id='2'/></orders>".getBytes(UTF_8));
    putFile("books.csv", "isbn\n7\n".getBytes(UTF_8));
    assertThat(queryRows("SELECT sum(id), max(isbn) FROM remote.\"orders.xml\", remote.BOOKS"))
        .containsExactly("3 | 7");
    assertThat(
            queryRows(
                "SELECT table_name FROM information_schema.tables WHERE table_schema = 'remote'"))
        .contains("books");
    assertThat(catchError("SELECT * FROM remote.absent").sqlState()).isEqualTo("42P01");
    assertThat(catchError("SELECT * FROM remote.\"../x.csv\"").sqlState()).isEqualTo("42501");
  }

  @ParameterizedTest
  @ValueSource(strings = {"xlsx", "parquet"})
  void changesFile(String extension) {
    String table = "remote.\"changed." + extension + "\"";
    executeUpdate("COPY (SELECT i AS id, i * 10 AS n FROM generate_series(1, 3) i) TO " + table);
    assertThat(executeUpdate("UPDATE " + table + " SET n = 21 WHERE id = 2")).isOne();
    assertThat(queryRows("SELECT * FROM " + table)).containsExactly("1 | 10", "2 | 21", "3 | 30");
    assertThat(catchError("COPY (SELECT 1 AS id) TO " + table).sqlState()).isEqualTo("58P02");
    executeUpdate("COPY (SELECT 1 AS id) TO " + table + " OVERWRITE");
    assertThat(queryRows("SELECT * FROM " + table)).containsExactly("1");
  }

  @ParameterizedTest
  @ValueSource(strings = {"csv", "parquet"})
  void readsPartitionedTable(String extension) {
    String table = "remote.sales_" + extension;
    executeUpdate(
        "COPY (SELECT 2023 + i %% 3 AS yr, i AS id FROM generate_series(1, 9) i) TO remote.\"sales_%s/yr={yr}/part.%<s\""
            .formatted(extension));
    assertThat(queryRows("SELECT yr, count(*), sum(id) FROM " + table + " GROUP BY 1 ORDER BY 1"))
        .containsExactly("2023 | 3 | 18", "2024 | 3 | 12", "2025 | 3 | 15");
    assertThat(queryRows("SELECT _file, id FROM " + table + " WHERE yr = 2024 AND id > 4"))
        .containsExactly("yr=2024/part." + extension + " | 7");
    assertThat(queryRows("SELECT count(*) FROM " + table)).containsExactly("9");
  }

  @Test
  @Tag("extended")
  void listsThousandsOfFiles() throws IOException {
    putFiles(
        IntStream.rangeClosed(1, 2500)
            .boxed()
            .collect(Collectors.toMap(id -> "many/part_" + id + ".csv", id -> "id\n" + id + "\n")));
    // Every page of the listing has some of these files.
    assertThat(queryRows("SELECT count(*), sum(id) FROM remote.\"many/part_*99.csv\""))
        .containsExactly("25 | 32475");
  }

  @Test
  void resumesTruncatedTransfer() throws IOException {
    byte[] content = createLargeCsv(1);
    putFile("resumed.csv", content);
    AtomicInteger dropCount = new AtomicInteger();
    proxy.injectAfterBytes(
        content.length / 2,
        () -> {
          dropCount.incrementAndGet();
          proxy.closeConnections();
        });
    assertThat(queryRows("SELECT count(*), count(DISTINCT id), sum(n) FROM remote.\"resumed.csv\""))
        .containsExactly("6000 | 6000 | 6000");
    assertThat(dropCount).hasValue(1);
  }

  @Test
  void failsIfTruncatedTransferCannotResume() throws IOException {
    putFile("truncated.csv", createLargeCsv(1));
    failConnectionsAfter(200_000);
    SetwiseException error = catchError("SELECT count(*) FROM remote.\"truncated.csv\"");
    assertThat(error.sqlState()).isEqualTo("08006");
    assertThat(error).hasMessageContainingAll("truncated.csv", "3 attempts");
    removeFault();
    assertThat(queryRows("SELECT count(*) FROM remote.\"truncated.csv\"")).containsExactly("6000");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void failsIfFileChangesDuringRead(boolean dropsConnection) throws IOException {
    String name = "replaced_" + dropsConnection + ".csv";
    putFile(name, createLargeCsv(1));
    proxy.injectAfterBytes(
        100_000,
        () -> {
          putFile(name, createLargeCsv(2));
          if (dropsConnection) {
            proxy.closeConnections();
          }
        });
    String sql = "SELECT sum(n) FROM remote.\"" + name + "\"";
    assertThatThrownBy(() -> queryRows(sql))
        .hasMessageContaining(name + " changed while the statement was running");
    assertThat(queryRows(sql)).containsExactly("12000");
  }

  @Test
  void appendsOnceWhereverConnectionDrops() throws IOException {
    putFile("append/log.csv", "id\n10\n".getBytes(UTF_8));
    String insert = "INSERT INTO remote.\"append/log.csv\" VALUES (%d)";
    executeUpdate(insert.formatted(11));
    long initialByteCount = proxy.getByteCount();
    executeUpdate(insert.formatted(12));
    long byteCount = proxy.getByteCount() - initialByteCount;
    // The last bytes are the response to the request that publishes the file.
    List<Long> offsets = List.of(byteCount / 3, byteCount - 300, byteCount - 30);
    for (long offset : offsets) {
      proxy.injectAfterBytes(offset, proxy::closeConnections);
      executeUpdate(insert.formatted(13 + offsets.indexOf(offset)));
    }
    assertThat(getText("append/log.csv")).isEqualTo("id\n10\n11\n12\n13\n14\n15\n");
    assertThat(listFiles("append/")).containsExactly("append/log.csv");
  }

  @Test
  void leavesNothingAfterFailedStatement() throws IOException {
    putFile("failed/kept.csv", "id\n1\n".getBytes(UTF_8));
    String query = "COPY (SELECT 1 / (9000 - i) AS id FROM generate_series(1, 9000) i) TO ";
    assertThat(catchError(query + "remote.\"failed/new.csv\"").sqlState()).isEqualTo("22012");
    assertThat(catchError(query + "remote.\"failed/kept.csv\" OVERWRITE").sqlState())
        .isEqualTo("22012");
    assertThat(listFiles("failed/")).containsExactly("failed/kept.csv");
    assertThat(getText("failed/kept.csv")).isEqualTo("id\n1\n");
  }

  private static String formatLargeCopy(String subdirectory) {
    return "COPY (SELECT i % 2 AS part, repeat('x', 100) AS padding FROM generate_series(1, 6000) i) TO remote.\""
        + (subdirectory + "/{part}.csv\"");
  }

  @Test
  void publishesNoFileAfterFailedUpload() throws IOException {
    failConnectionsAfter(450_000);
    assertThat(catchError(formatLargeCopy("lost")).sqlState()).isEqualTo("08006");
    assertThat(listFiles("lost/")).allMatch(name -> name.contains(".setwise-"));
    removeFault();
    assertThat(executeUpdate(formatLargeCopy("lost"))).isEqualTo(LARGE_ROW_COUNT);
    assertThat(queryRows("SELECT count(*) FROM remote.lost")).containsExactly("6000");
  }

  @Test
  void publishesNoFileIfOneIsCreatedConcurrently() throws IOException {
    proxy.injectAfterBytes(200_000, () -> putFile("race/1.csv", "other\n".getBytes(UTF_8)));
    assertThat(catchError(formatLargeCopy("race")).sqlState()).isEqualTo("58P02");
    assertThat(listFiles("race/")).containsExactly("race/1.csv");
    assertThat(getText("race/1.csv")).isEqualTo("other\n");
  }

  @Test
  void keepsConcurrentChangeToRewrittenFile() throws Exception {
    putFile("conflict/stock.csv", "id,n\n1,1\n".getBytes(UTF_8));
    try (Connection connection = setwise.connect();
        java.sql.Statement statement = connection.createStatement()) {
      connection.setAutoCommit(false);
      statement.execute("UPDATE remote.\"conflict/stock.csv\" SET n = 2");
      putFile("conflict/stock.csv", "id,n\n1,7\n".getBytes(UTF_8));
      assertThat(catchThrowableOfType(SQLException.class, connection::commit).getSQLState())
          .isEqualTo("40001");
    }
    assertThat(getText("conflict/stock.csv")).isEqualTo("id,n\n1,7\n");
    assertThat(listFiles("conflict/")).hasSize(1);
  }

  @Test
  void writesNothingInDryRun() throws IOException {
    putFile("dry/old.csv", "id\n1\n".getBytes(UTF_8));
    Path mapping =
        Files.writeString(
            directory.resolve("dry.sql"),
            """
            INSERT INTO remote."dry/old.csv" VALUES (2);
            COPY (SELECT 3 AS id) TO remote."dry/sub/new.csv";
            COPY (SELECT 4 AS id) TO remote."dry.parquet";
            COMMIT;
            COPY (SELECT 5 AS id) TO disk."dry.csv";
            ASSERT all_rows (SELECT sum(id) FROM remote."dry/") + (SELECT id FROM remote."dry.parquet") = 10;
            """);
    assertThat(runCommand(formatServerKeys(), "run", "--dry-run", mapping.toString()))
        .startsWith("0: ");
    assertThat(listFiles("dry")).containsExactly("dry/old.csv");
    assertThat(getText("dry/old.csv")).isEqualTo("id\n1\n");
  }

  @Test
  void loadsNewFilesOnce() throws IOException {
    Files.createFile(directory.resolve("warehouse.db"));
    executeUpdate("CREATE TABLE dm.sales (id integer)");
    putFiles(
        Map.of("inbox/a.csv", "id\n1\n", "inbox/b.csv", "id\n\"2\n", "archive/a.csv", "id\n0\n"));
    String loop =
        """
        FOR EACH f IN NEW FILES inbox."*.csv" OLDER THAN interval '0' ARCHIVE TO archive REJECT TO bad DO
          LOAD dm.sales APPEND AS SELECT * FROM inbox.IDENTIFIER(:f.name);
        END FOR\
        """;
    executeUpdate(loop);
    executeUpdate(loop);
    assertThat(queryRows("TABLE dm.sales")).containsExactly("1");
    assertThat(listFiles("inbox/")).isEmpty();
    assertThat(listFiles("bad/")).containsExactly("bad/b.csv", "bad/b.csv.error");
    assertThat(listFiles("archive/")).hasSize(2);
    assertThat(queryRows("SELECT id FROM archive.\"*.csv\" ORDER BY 1")).containsExactly("0", "1");

    // Without an archive, the ledger detects a replacement of the same size.
    for (int id : List.of(3, 3, 4)) {
      putFile("inbox/c.csv", ("id\n" + id + "\n").getBytes(UTF_8));
      executeUpdate(loop.replace(" ARCHIVE TO archive REJECT TO bad", ""));
    }
    assertThat(queryRows("SELECT id FROM dm.sales ORDER BY 1")).containsExactly("1", "3", "4");
  }

  @Test
  void reportsLostConnectionInsteadOfMalformedParquetFile() {
    executeUpdate("COPY (SELECT 1 AS id) TO remote.\"footer.parquet\"");
    long initialByteCount = proxy.getByteCount();
    assertThat(catchError("SELECT absent FROM remote.\"footer.parquet\"").sqlState())
        .isEqualTo("42703");
    long byteCount = proxy.getByteCount() - initialByteCount;
    executeUpdate("COPY (SELECT 2 AS id) TO remote.\"footer2.parquet\"");
    failConnectionsAfter(byteCount * 3 / 4);
    assertThat(catchError("SELECT id FROM remote.\"footer2.parquet\"").sqlState())
        .isEqualTo("08006");
  }

  @Test
  void cancelsStalledRead() throws Exception {
    putFile("stalled.csv", createLargeCsv(1));
    try (Connection connection = setwise.connect();
        java.sql.Statement statement = connection.createStatement()) {
      proxy.injectAfterBytes(
          100_000,
          () -> {
            proxy.stallConnections();
            Thread.ofPlatform()
                .start(
                    new FutureTask<>(() -> {
                      statement.cancel();
                      return null;
                    }));
          });
      SQLException error =
          catchThrowableOfType(
              SQLException.class, () -> statement.execute("SELECT * FROM remote.\"stalled.csv\""));
      assertThat(error.getSQLState()).isEqualTo("57014");
    } finally {
      proxy.closeConnections();
    }
  }
}
