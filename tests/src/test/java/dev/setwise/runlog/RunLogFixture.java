package dev.setwise.runlog;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.loads.TestWarehouse;
import dev.setwise.loads.TestWarehouse.CommandOutput;
import dev.setwise.server.auth.User;
import dev.setwise.server.console.WebConsole;
import dev.setwise.server.http.HttpResponse;
import dev.setwise.server.service.EngineRegistry;
import dev.setwise.topology.Topology;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.io.TempDir;

/** A project over two SQLite files and a directory, with an empty run log for each test. */
abstract class RunLogFixture {
  static final User OPERATOR = new User("ana", List.of("main"), List.of(), null);

  @TempDir Path home;
  EngineRegistry engines;

  @BeforeEach
  void createProject() throws SQLException {
    writeFile(
        "setwise.yaml",
        """
        servers:
          dm: {path: dm.db}
          mart: {path: mart.db}
          inbox: {path: inbox}
        contexts:
          main: {dm: dm, mart: mart, inbox: inbox, quarantine: inbox.quarantine}
          other: {dm: dm, mart: mart, inbox: inbox}
        """);
    writeFile("inbox/people.csv", "id,name,age\n1,ana,30\n2,,40\n3,cem,-1\n4,,50\n5,eva,60\n");
    executeDirectly("dm.db", "CREATE TABLE numbers (n int PRIMARY KEY)");
    executeDirectly(
        "dm.db", "CREATE TABLE people (id int PRIMARY KEY, name text NOT NULL, age int)");
    executeDirectly("mart.db", "CREATE TABLE divisors (n int)");
    engines = new EngineRegistry(Topology.loadFile(getTopologyFile(), _ -> null));
  }

  @AfterEach
  void closeEngines() {
    engines.close();
  }

  Path getTopologyFile() {
    return home.resolve("setwise.yaml");
  }

  /** Writes a file of the project, and returns its absolute path. */
  String writeFile(String relativePath, String text) {
    try {
      Files.createDirectories(home.resolve(relativePath).getParent());
      return Files.writeString(home.resolve(relativePath), text).toString();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  void executeDirectly(String databaseFile, String sql) throws SQLException {
    try (Connection connection =
            DriverManager.getConnection("jdbc:sqlite:" + home.resolve(databaseFile));
        Statement statement = connection.createStatement()) {
      statement.execute(sql);
    }
  }

  CommandOutput runCommand(String name, String... args) {
    return TestWarehouse.runCommandWithTopology(getTopologyFile(), Map.of(), name, args);
  }

  /** Runs {@code setwise run} in the context main, and returns its standard error. */
  String runMappings(int expectedStatus, String... args) {
    CommandOutput output =
        runCommand(
            "run", Stream.concat(Stream.of("-c", "main"), Stream.of(args)).toArray(String[]::new));
    assertThat(output.status()).as(output.err()).isEqualTo(expectedStatus);
    return output.err();
  }

  /** Returns the standard output of {@code setwise log}. */
  String readLog(String... args) {
    CommandOutput output = runCommand("log", args);
    assertThat(output.status()).as(output.err()).isZero();
    return output.out();
  }

  /** Returns "id mapping status" for each run that {@code setwise log} lists. */
  List<String> listRuns(String... args) {
    return readLog(
            Stream.concat(Stream.of("--format", "csv"), Stream.of(args)).toArray(String[]::new))
        .lines()
        .skip(1)
        .map(line -> line.split(",", -1))
        .map(values -> values[0] + " " + values[1] + " " + values[3])
        .toList();
  }

  HttpResponse requestPage(User user, String uri) {
    return new WebConsole(engines, home.resolve(".setwise"), List.of())
        .apply(user, URI.create(uri));
  }

  String readMarkup(String uri) {
    HttpResponse response = requestPage(OPERATOR, uri);
    String markup = new String(response.body(), StandardCharsets.UTF_8);
    assertThat(response.status()).as(markup).isEqualTo(200);
    return markup;
  }

  /** Returns the text of a page's content, with each sequence of whitespace as one space. */
  String readPage(String uri) {
    String markup = readMarkup(uri);
    return normalizeSpaces(
        markup
            .substring(markup.indexOf("<main>"))
            .replaceAll("<[^>]*>", " ")
            .replace("&quot;", "\"")
            .replace("&#39;", "'")
            .replace("&lt;", "<")
            .replace("&gt;", ">")
            .replace("&amp;", "&"));
  }

  static String normalizeSpaces(String text) {
    return text.replaceAll("\\s+", " ").strip();
  }

  /** Asserts that both {@code setwise log} and the run's page have each of {@code texts}. */
  void assertRunShows(int runId, String... texts) {
    assertThat(normalizeSpaces(readLog("" + runId))).contains(texts);
    assertThat(readPage("/run?id=" + runId)).contains(texts);
  }

  /** Returns the bytes of the run log as text. */
  static String readLogBytes(Path stateDirectory) throws IOException {
    assertThat(stateDirectory.resolve("runs.db-wal")).doesNotExist();
    return Files.readString(stateDirectory.resolve("runs.db"), StandardCharsets.ISO_8859_1);
  }
}
