package dev.setwise.interfaces;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.BufferedReader;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tests {@code bin/setwise} and the driver JAR in child processes. */
class LauncherTest extends InterfaceFixture {
  private ProcessBuilder createLauncherProcess(String... args) {
    List<String> command = new ArrayList<>(List.of(CommandResult.LAUNCHER_PATH));
    command.addAll(List.of(args));
    return new ProcessBuilder(command).directory(environment.directory.toFile());
  }

  private static void sendSignal(Process process, String signalName) throws Exception {
    CommandResult.ofProcess("sh", "-c", "kill -" + signalName + " " + process.pid())
        .assertSuccess();
  }

  @BeforeAll
  void buildLauncher() throws Exception {
    CommandResult.of(createLauncherProcess("driver-path").start()).assertSuccess();
  }

  @Test
  void runsThroughSymlinkInCLocaleWithAotCache(@TempDir Path directory) throws Exception {
    Path link = Files.createDirectory(directory.resolve("a b")).resolve("link");
    Files.createSymbolicLink(
        link, link.getParent().relativize(Path.of(CommandResult.LAUNCHER_PATH)));
    // The shell's printf produces the argument's bytes, independently of this JVM's locale.
    String script =
        "\"$0\" query --format csv \"$(printf \"SELECT words, length('\\303\\266') AS n FROM shop.kinds WHERE id = 1\")\"";
    ProcessBuilder command = createLauncherProcess().command("sh", "-c", script, link.toString());
    command.environment().put("LC_ALL", "C");
    command.environment().put("SETWISE_JAVA_OPTS", "-XX:AOTMode=on");
    CommandResult result = CommandResult.of(command.start());
    assertThat(result.assertSuccess()).isEqualTo("words,n\ngröße 🌲,1\n");
    assertThat(result.err()).isEmpty();
  }

  @Test
  void exitsWithoutErrorOutputOnClosedPipe() throws Exception {
    Process process =
        createLauncherProcess("query", "--format", "csv", "SELECT * FROM shop.endless").start();
    try (BufferedReader out = process.inputReader()) {
      assertThat(out.readLine()).isEqualTo("i");
    }
    assertThat(process.waitFor()).isEqualTo(141);
    assertThat(process.getErrorStream()).isEmpty();
    InterfaceTestEnvironment.waitUntil(
        "the backend to stop", () -> environment.countActiveBackends() == 0);
  }

  @Test
  void cancelsQueryAndDeletesOutputOnSignal(@TempDir Path directory) throws Exception {
    Process process =
        createLauncherProcess(
                "query",
                "-o",
                directory.resolve("out.csv").toString(),
                "SELECT * FROM shop.endless")
            .start();
    InterfaceTestEnvironment.waitUntil(
        "the partial file", () -> directory.toFile().list().length > 0);
    sendSignal(process, "TERM");
    CommandResult result = CommandResult.of(process);
    assertThat(result.status()).isEqualTo(143);
    assertThat(result.err()).contains("(57014)", "Nothing was written.").doesNotContain("\tat ");
    assertThat(directory).isEmptyDirectory();
    InterfaceTestEnvironment.waitUntil(
        "the backend to stop", () -> environment.countActiveBackends() == 0);
  }

  @Test
  @Tag("extended")
  void generatesPasswordAndDrainsResultsOnSigterm() throws Exception {
    ProcessBuilder command = createLauncherProcess("serve", "--port", "0");
    command.environment().remove("SETWISE_PASSWORD");
    Process process = command.start();
    try {
      List<String> banner = process.inputReader().lines().limit(4).toList();
      assertThat(banner.get(0)).startsWith("Listening on http://127.0.0.1:");
      String password = banner.get(3).replace("  Password: ", "");
      String url = banner.get(1).strip().replace("USER", "setwise").replace("PASSWORD", password);
      Connection connection = DriverManager.getConnection(url);
      ResultSet resultSet = connection.createStatement().executeQuery("SELECT * FROM shop.books");
      // After these rows the server has prefetched the whole result, and only has buffered rows to
      // send.
      for (int row = 0; row < 35_000; row++) {
        assertThat(resultSet.next()).isTrue();
      }
      sendSignal(process, "TERM");
      assertThat(process.waitFor(300, TimeUnit.MILLISECONDS)).isFalse();
      assertThat(InterfaceTestEnvironment.readRows(resultSet)).hasSize(15_000);
      CommandResult result = CommandResult.of(process);
      assertThat(result.status()).isZero();
      assertThat(result.err()).isEqualTo("Stopped.\n");
    } finally {
      process.destroyForcibly();
    }
  }

  @Test
  void runsStandaloneDriverJarInSqlLine(@TempDir Path directory) throws Exception {
    String jar =
        CommandResult.of(createLauncherProcess("driver-path").start()).assertSuccess().strip();
    Files.createFile(environment.directory.resolve("local.db"));
    runCommand(
            "query",
            "-o",
            environment.directory.resolve("inbox/sheet.xlsx").toString(),
            "SELECT 5 AS n")
        .assertSuccess();
    String script =
        """
        !tables
        !primarykeys books
        SELECT sum(price) AS total FROM inbox.wishes JOIN shop.books USING (isbn);
        SELECT name, n FROM crm.customers, inbox.sheet WHERE id = 1;
        SELECT prise FROM shop.books;
        """;
    CommandResult result =
        CommandResult.ofSqlLine(jar, environment.getJdbcUrl("?context=test"), directory, script);
    BigDecimal expectedTotal =
        InterfaceTestEnvironment.computeExpectedPrices().stream()
            .filter(line -> !line.endsWith(","))
            .map(line -> new BigDecimal(line.substring(14)))
            .reduce(BigDecimal.ZERO, BigDecimal::add);
    assertThat(result.out())
        .as(result.err())
        .contains(
            "'crm','customers','TABLE'", "'books_pkey'", "'" + expectedTotal + "'", "'Ana','5'");
    assertThat(result.err())
        .contains("state=42703")
        .doesNotContain("SLF4J", "Unsafe", "restricted method");

    try (ZipFile zip = new ZipFile(jar)) {
      assertThat(zip.stream().map(ZipEntry::getName).filter(name -> name.endsWith(".class")))
          .allMatch(
              name -> name.matches("(dev/setwise|org/duckdb|org/sqlite|com/github/luben/zstd)/.*"));
      assertThat(zip.getInputStream(zip.getEntry("META-INF/services/java.sql.Driver")))
          .hasContent("dev.setwise.jdbc.Driver\n");
    }
  }
}
