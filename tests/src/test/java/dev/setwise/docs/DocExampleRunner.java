package dev.setwise.docs;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.assertj.core.api.Assertions.fail;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.setwise.Setwise;
import dev.setwise.server.auth.ScramVerifier;
import dev.setwise.spi.SetwiseException;
import dev.setwise.topology.Topology;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Runs the examples of one page in order. An unrecognized example fails the test. */
final class DocExampleRunner implements AutoCloseable {
  private final Path directory;
  private final List<Process> servers = new ArrayList<>();
  private DocProjectFixture project;
  private String serverUrl;
  private String pgAddress;

  DocExampleRunner(Path directory) {
    this.directory = directory;
  }

  private DocProjectFixture getProject() throws Exception {
    if (project == null) {
      project = new DocProjectFixture(directory);
    }
    return project;
  }

  void runExample(DocExample example) throws Exception {
    switch (example.language()) {
      case "sh" -> runShellExample(example.text());
      case "sql" -> runSqlExample(example);
      case "yaml" -> checkYamlExample(example);
      case "java" ->
          JavaExampleRunner.runExample(
              example.text(),
              example.text().startsWith("public") ? directory : getProject().directory);
      case "xml" ->
          assertThat(
                  readRepositoryFile("examples/mapping-test/pom.xml")
                      .replace("<scope>test</scope>", ""))
              .containsIgnoringWhitespaces(example.text());
      case "json" ->
          assertThat(new ObjectMapper().readTree(example.text()).has("schemas"))
              .as("Calcite model has the key \"schemas\"")
              .isTrue();
      case "text" -> checkTextExample(example.text());
      case "mermaid" -> assertThat(example.text()).as("Mermaid diagram").startsWith("flowchart");
      default -> fail("unsupported code block language \"%s\"", example.language());
    }
  }

  private static String readRepositoryFile(String file) throws IOException {
    return Files.readString(DocExample.REPOSITORY_ROOT.resolve(file));
  }

  private void runShellExample(String text) throws Exception {
    if (text.startsWith("cd examples/")) {
      String name = text.lines().findFirst().orElseThrow().substring("cd examples/".length());
      assertThat(readRepositoryFile("tests/src/test/java/dev/setwise/loads/ExamplesTest.java"))
          .as("the test that runs this block and checks its tables")
          .contains("runExample(\"" + name + "\")");
    } else if (Pattern.compile("\\bmvn |bin/(?!setwise)").matcher(text).find()) {
      checkBuildCommands(text);
    } else if (text.contains("setwise serve")) {
      startServer(text);
    } else {
      assertThat(
              getProject()
                  .runCommands(
                      text.startsWith("psql ")
                          ? text.replace("127.0.0.1:6543", Objects.requireNonNull(pgAddress))
                          : text))
          .doesNotContain("WARNING", "Exception");
    }
  }

  /**
   * Checks only that the scripts, options, tests and profiles in {@code text} exist, because a
   * build cannot run inside itself.
   */
  private static void checkBuildCommands(String text) throws IOException {
    StringBuilder sources =
        new StringBuilder(readRepositoryFile("pom.xml") + readRepositoryFile("tests/pom.xml"));
    for (String sourceDirectory : List.of("bin", "planner/src/test/java", "tests/src/test/java")) {
      try (Stream<Path> files = Files.walk(DocExample.REPOSITORY_ROOT.resolve(sourceDirectory))) {
        for (Path file : files.filter(Files::isRegularFile).toList()) {
          sources.append(Files.readString(file));
        }
      }
    }
    for (String token :
        Pattern.compile("bin/[\\w-]+|--[\\w-]+|-D(setwise\\.\\w+|test=\\w+)|-P[\\w-]+")
            .matcher(text)
            .results()
            .map(MatchResult::group)
            .toList()) {
      String searchText =
          token.replaceFirst("-Dtest=", "class ").replaceFirst("-P", "<id>").replaceFirst("-D", "");
      assertThat(
              token.startsWith("bin/")
                  ? Files.isExecutable(DocExample.REPOSITORY_ROOT.resolve(token))
                  : sources.indexOf(searchText) >= 0)
          .as(token)
          .isTrue();
    }
  }

  private void startServer(String command) throws Exception {
    if (command.contains("--keystore")) {
      Path keytool = Path.of(System.getProperty("java.home"), "bin", "keytool");
      getProject()
          .runCommands(
              "'"
                  + keytool
                  + "' -genkeypair -keyalg EC -dname CN=a -keystore server.p12 -storepass changeit");
    }
    Process server = getProject().startShell(command.replace("--pg-port 6543", "--pg-port 0"));
    servers.add(server);
    String banner =
        server
            .inputReader()
            .lines()
            .filter(line -> !line.startsWith("Building"))
            .findFirst()
            .orElse("");
    assertThat(banner).startsWith("Listening on ");
    serverUrl = banner.substring("Listening on ".length());
    if (command.contains("--pg-port")) {
      pgAddress =
          server
              .inputReader()
              .lines()
              .filter(line -> line.contains("psql "))
              .findFirst()
              .orElseThrow()
              .replaceAll(".*@|/CONTEXT", "");
    }
  }

  private void runSqlExample(DocExample example) throws Exception {
    Path file = getProject().writeFile(example.getFileName("example.sql"), example.text());
    try (Setwise setwise =
        Setwise.open(
            directory.resolve("setwise.yaml"),
            "test",
            Map.of("SHOP_PASSWORD", project.getPassword()))) {
      assertThat(setwise.run(file, Map.of()))
          .as("written row count, or -1 for a query")
          .isNotZero();
    }
  }

  private void checkYamlExample(DocExample example) throws Exception {
    if (example.isTopology()) {
      Topology topology =
          Topology.loadFile(
              Files.writeString(directory.resolve("example.yaml"), example.text()), name -> "x");
      topology.listContextNames().forEach(name -> topology.openContext(name).close());
    } else {
      assertThat(example.getFileName(""))
          .as("file name on the first line of the YAML block")
          .isNotEmpty();
    }
    if (!example.getFileName("").isEmpty()) {
      getProject()
          .writeFile(
              example.getFileName(""),
              example
                  .text()
                  .replace("SCRAM-SHA-256$50000:...", ScramVerifier.of("secret").toString()));
    }
  }

  private void checkTextExample(String text) throws Exception {
    if (text.startsWith("jdbc:avatica:")) {
      String url = text.strip().replace("http://127.0.0.1:8765", Objects.requireNonNull(serverUrl));
      try (Connection connection = DriverManager.getConnection(url);
          Statement statement = connection.createStatement();
          ResultSet rows = statement.executeQuery("SELECT * FROM shop.orders")) {
        assertThat(rows.next()).isTrue();
      }
    } else if (text.startsWith("error: orders.csv")) {
      Files.writeString(directory.resolve("orders.csv"), "day\n01/02/2025\n");
      try (Setwise setwise = Setwise.open(Map.of("inbox", directory.toString()))) {
        SetwiseException error =
            catchThrowableOfType(SetwiseException.class, () -> setwise.query("TABLE inbox.orders"));
        assertThat("error: " + error.render()).startsWith(text.strip());
      }
    } else if (text.startsWith("warning: sales.csv")) {
      getProject()
          .writeFile("incoming/sales.csv", "id,amount\n1,10\n2,20\n3,30\n4,45\nTotal,105\n");
      assertThat(getProject().runCommands("setwise query 'TABLE inbox.sales'")).contains(text);
    } else if (text.contains("Retrying")) {
      assertThat(runMappingWithOneConflict()).contains(text);
    } else if (text.contains("into the narrower")) {
      assertThat(checkNarrowingLoad()).contains(text);
    } else if (text.startsWith("fixtures/")) {
      Path fixtures =
          DocExample.REPOSITORY_ROOT.resolve("examples/mapping-test/src/test/resources/fixtures");
      text.lines()
          .skip(1)
          .forEach(line -> assertThat(fixtures.resolve(line.strip().split(" ", -1)[0])).exists());
    } else if (text.startsWith("setup ")) {
      assertThat(readRepositoryFile("tests/src/test/resources/scripts/documented.test"))
          .as("content of documented.test, which ScriptTest runs")
          .isEqualTo(text);
    } else if (text.contains(" => ")) {
      assertThat(
              readRepositoryFile(
                      "adapters/src/main/resources/dev/setwise/adapters/mariadb/functions.txt")
                  .lines())
          .containsAll(text.lines().toList());
    } else {
      fail("unrecognized text block; add a case to checkTextExample for:%n%s", text);
    }
  }

  /** Returns the output of a mapping whose first attempt fails with a serialization failure. */
  private String runMappingWithOneConflict() throws Exception {
    getProject()
        .executeShopScript(
            """
            CREATE SEQUENCE attempts;
            CREATE FUNCTION fail_first_attempt() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
              IF nextval('attempts') = 1 THEN
                RAISE 'could not serialize access due to concurrent update' USING ERRCODE = '40001';
              END IF;
              RETURN NULL;
            END $$;
            CREATE TRIGGER conflict AFTER UPDATE ON customers EXECUTE FUNCTION fail_first_attempt()
            """);
    project.writeFile("conflict.sql", "UPDATE shop.customers SET amount = 6");
    return project.runCommands("setwise run -c prod conflict.sql");
  }

  /** Returns the output of {@code check} for a LOAD into a column of a smaller scale. */
  private String checkNarrowingLoad() throws Exception {
    getProject().executeShopScript("CREATE TABLE quotes (isbn varchar(13), price numeric(12, 4))");
    project.writeFile("prices.sql", "LOAD dm.prices APPEND AS SELECT isbn, price FROM shop.quotes");
    return project.runCommands("! setwise check -c prod prices.sql");
  }

  @Override
  public void close() {
    servers.forEach(server -> server.destroyForcibly().onExit().join());
    if (project != null) {
      project.close();
    }
  }
}
