package dev.setwise.scripts;

import dev.setwise.adapters.jdbc.JdbcSite;
import dev.setwise.planner.Session;
import dev.setwise.planner.query.Engine;
import dev.setwise.planner.query.StatementResult;
import dev.setwise.scripts.TestScript.ScriptBlock;
import dev.setwise.spi.SiteCosts;
import dev.setwise.spi.SiteProfile;
import dev.setwise.testing.TestDatabase;
import dev.setwise.testing.TestServer;
import dev.setwise.testing.TestServers;
import dev.setwise.topology.Topology;
import java.io.IOException;
import java.lang.reflect.Field;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Function;
import java.util.stream.Stream;

/** The databases and files that a script sets up, and an engine connected to them. */
public final class ScriptEnvironment implements AutoCloseable {
  private static final int TIMEOUT_SECONDS = Integer.getInteger("setwise.timeout", 60);
  private static final ExecutorService EXECUTOR =
      Executors.newCachedThreadPool(task -> {
        Thread thread = new Thread(task, "script");
        thread.setDaemon(true);
        return thread;
      });

  private final Path directory = Files.createTempDirectory("setwise-script");
  private final List<TestDatabase> databases = new ArrayList<>();
  private final Map<String, String> servers = new LinkedHashMap<>();
  private final Map<String, Set<String>> schemas = new LinkedHashMap<>();
  private final Map<ExecutionMode, Session> sessions = new EnumMap<>(ExecutionMode.class);
  private final ZoneId zone;
  private Engine engine;
  private WireProtocolChecker wireChecker;

  public ScriptEnvironment(TestScript script) throws IOException, SQLException {
    zone = script.getTimeZone();
    try {
      for (ScriptBlock block : script.findBlocks("setup")) {
        setUpDatabase(block);
      }
      for (ScriptBlock block : script.findBlocks("file")) {
        writeFile(block.words().get(1), block.body() + "\n");
      }
      for (ScriptBlock block : script.findBlocks("files")) {
        servers.merge(block.words().get(1), "\nfiles:\n" + block.body().indent(2), String::concat);
      }
      Path topology = Files.writeString(directory.resolve("setwise.yaml"), buildTopologyYaml());
      engine = new Engine(Topology.loadFile(topology, variable -> null).openContext(null));
    } catch (IOException | SQLException | RuntimeException e) {
      close();
      throw e;
    }
  }

  /**
   * Replaces the measured round-trip time of each database, which depends on the machine's load and
   * affects plans. A site keeps its first value, so call this before the first statement.
   */
  public void setRoundTripMillis(double roundTripMillis) throws ReflectiveOperationException {
    Field profileField = JdbcSite.class.getDeclaredField("profile");
    profileField.setAccessible(true);
    for (String server : servers.keySet()) {
      if (engine.getContext().getSite(server) instanceof JdbcSite site) {
        SiteProfile profile = site.getProfile();
        SiteCosts costs = profile.costs();
        SiteCosts fixedCosts =
            new SiteCosts(
                roundTripMillis,
                costs.scanRow(),
                costs.hashRow(),
                costs.probe(),
                costs.readValue(),
                costs.loadValue(),
                costs.tempTable());
        profileField.set(
            site,
            new SiteProfile(
                profile.name(),
                profile.dialect(),
                profile.readOnly(),
                profile.tempTables(),
                fixedCosts));
      }
    }
  }

  private void setUpDatabase(ScriptBlock block) throws SQLException {
    List<String> words = block.words();
    String name = words.get(1);
    for (String word : words) {
      name = word.startsWith("server=") ? word.substring("server=".length()) : name;
    }
    String serverYaml;
    String physicalSchema = name;
    if (words.get(2).equals("sqlite")) {
      String url = "jdbc:sqlite:" + directory.resolve(name + ".db");
      try (Connection connection = DriverManager.getConnection(url);
          java.sql.Statement statement = connection.createStatement()) {
        statement.executeUpdate("PRAGMA synchronous = OFF; " + block.body());
      }
      serverYaml = "url: '" + url + "'";
    } else {
      TestServer server =
          switch (words.get(2)) {
            case "postgresql" -> TestServers.getPostgresql();
            case "mariadb" ->
                Boolean.getBoolean("setwise.mysql")
                    ? TestServers.getMysql()
                    : TestServers.getMariadb();
            default ->
                throw new IllegalArgumentException(
                    "unknown engine \""
                        + words.get(2)
                        + "\" in setup block at line "
                        + block.line());
          };
      TestDatabase database = server.createDatabase();
      databases.add(database);
      database.executeScript(block.body());
      physicalSchema += "." + (words.get(2).equals("mariadb") ? database.name() : "public");
      serverYaml =
          "url: '%s'\nuser: '%s'\npassword: '%s'"
              .formatted(database.getJdbcUrl(), database.getUser(), database.getPassword());
    }
    servers.put(name, serverYaml + "\nread_only: " + words.contains("read_only"));
    schemas.computeIfAbsent(words.get(1), schema -> new LinkedHashSet<>()).add(physicalSchema);
  }

  private void writeFile(String name, String text) throws IOException {
    Path file = directory.resolve(name);
    Files.createDirectories(file.getParent());
    Files.writeString(file, text);
    String schema = name.substring(0, name.indexOf('/'));
    servers.put(schema, "path: " + schema);
    schemas.put(schema, Set.of(schema));
  }

  private String buildTopologyYaml() {
    StringBuilder yaml = new StringBuilder("servers:\n");
    servers.forEach((name, serverYaml) -> yaml.append("  " + name + ":\n" + serverYaml.indent(4)));
    yaml.append("contexts:\n  test:\n");
    schemas.forEach((name, physicalSchemas) ->
        yaml.append(
                "    "
                    + name
                    + ": "
                    + (physicalSchemas.size() == 1
                        ? physicalSchemas.iterator().next()
                        : physicalSchemas))
            .append('\n'));
    return yaml.append("settings:\n  test: {timezone: '" + zone + "'}\n").toString();
  }

  WireProtocolChecker getWireChecker() {
    try {
      if (wireChecker == null) {
        wireChecker = new WireProtocolChecker(directory.resolve("setwise.yaml"), zone);
      }
      return wireChecker;
    } catch (IOException | SQLException e) {
      throw new IllegalStateException("cannot start the server", e);
    }
  }

  public Session getSession(ExecutionMode mode) {
    return sessions.computeIfAbsent(mode, this::openSession);
  }

  /** Returns a new session, which the caller closes. */
  public Session openSession(ExecutionMode mode) {
    return new Session(engine, mode.toOptions());
  }

  /**
   * Executes {@code sql} under {@code mode}. Any exception, including an internal error, is
   * returned as an outcome.
   */
  public QueryOutcome executeStatement(
      ExecutionMode mode, String sql, Map<String, Object> parameters) {
    try {
      return callWithTimeout(
          mode,
          session -> {
            try (StatementResult result = session.executeStatements(sql, parameters)) {
              return QueryOutcome.of(result, zone);
            }
          });
    } catch (ExecutionException e) {
      return QueryOutcome.ofError(e.getCause());
    }
  }

  /**
   * Applies {@code task} to the session of {@code mode}. On timeout it fails with the worker
   * thread's stack trace.
   */
  public <T> T callWithTimeout(ExecutionMode mode, Function<Session, T> task)
      throws ExecutionException {
    Session session = getSession(mode);
    AtomicReference<Thread> workerThread = new AtomicReference<>(Thread.currentThread());
    Future<T> result =
        EXECUTOR.submit(() -> {
          workerThread.set(Thread.currentThread());
          return task.apply(session);
        });
    try {
      return result.get(TIMEOUT_SECONDS, TimeUnit.SECONDS);
    } catch (TimeoutException | InterruptedException e) {
      e.setStackTrace(workerThread.get().getStackTrace());
      sessions.remove(mode).cancelStatements();
      throw new ExecutionException(e);
    }
  }

  @Override
  public void close() throws IOException {
    sessions.values().forEach(Session::close);
    if (wireChecker != null) {
      wireChecker.close();
    }
    if (engine != null) {
      engine.close();
    }
    databases.forEach(TestDatabase::close);
    try (Stream<Path> files = Files.walk(directory)) {
      for (Path file : files.sorted(Comparator.reverseOrder()).toList()) {
        Files.delete(file);
      }
    }
  }
}
