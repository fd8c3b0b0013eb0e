package dev.setwise.bench;

import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.setwise.bench.TablePlacement.SiteKind;
import dev.setwise.testing.TestDatabase;
import java.io.BufferedWriter;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * The baseline of ClickHouse, embedded in a Node.js process through chDB. It reads the databases
 * through its PostgreSQL and MySQL engines, and keeps file data in memory.
 */
final class ClickHouseBaseline implements AutoCloseable {
  private static final String PACKAGE = "chdb@3.4.0";
  private static final Path INSTALL_DIRECTORY =
      BenchmarkEnvironment.PROJECT_ROOT.resolve("target/chdb");

  /** Reads one JSON string of SQL per line, and writes one {@link Response} per line. */
  private static final String SCRIPT =
      """
      const session = new (require('chdb').Session)();
      require('node:readline').createInterface({input: process.stdin}).on('line', line => {
        let response;
        try {
          response = {rows: session.query(JSON.parse(line), 'JSONCompactEachRow')};
        } catch (error) {
          response = {error: error.message};
        }
        console.log(JSON.stringify(response));
      }).on('close', () => session.close());
      """;

  /** The settings that give standard SQL's results. */
  private static final String SETTINGS =
      "SET join_use_nulls = 1, group_by_use_nulls = 1, union_default_mode = 'DISTINCT',"
          + " intersect_default_mode = 'DISTINCT', except_default_mode = 'DISTINCT',"
          + " aggregate_functions_null_for_empty = 1, cast_keep_nullable = 1,"
          + " joined_subquery_requires_alias = 0, max_memory_usage = '6G'";

  private record Response(String rows, String error) {}

  private final ObjectMapper mapper =
      new ObjectMapper().enable(DeserializationFeature.USE_BIG_DECIMAL_FOR_FLOATS);
  private final Set<String> executedSetupStatements = new HashSet<>();
  private volatile Process process;

  BenchmarkJob createTpcJob(TpcDatabases databases, TablePlacement placement, String queryName)
      throws IOException, SQLException, InterruptedException {
    databases.loadPlacement(placement);
    if (process == null) {
      startProcess();
    }
    String name = databases.getDataset().getName();
    attachDatabase(name + "_pg", "PostgreSQL", databases.getPostgresql());
    attachDatabase(name + "_maria", "MySQL", databases.getMariadb());
    for (String table : placement.getTables(SiteKind.FILES)) {
      executeSetup("CREATE DATABASE " + name);
      executeSetup(
          "CREATE TABLE %1$s.%2$s ENGINE = Memory AS SELECT * FROM %1$s_pg.%2$s"
              .formatted(name, table));
    }
    Map<String, String> databasesByTable =
        placement.buildContext(
            Map.of(
                SiteKind.POSTGRESQL,
                name + "_pg",
                SiteKind.MARIADB,
                name + "_maria",
                SiteKind.FILES,
                name));
    String sql =
        databases
            .getDataset()
            .readQuery(queryName, table -> databasesByTable.get(table) + "." + table);
    return new BenchmarkJob() {
      @Override
      public void runIteration(RowCollector rows) throws IOException {
        for (String line : executeSql(sql).lines().toList()) {
          rows.addRow(mapper.readValue(line, Object[].class));
        }
      }

      // chDB's synchronous query cannot be cancelled, so the next job starts a new process.
      @Override
      public void cancelIteration() {
        ClickHouseBaseline.this.close();
      }
    };
  }

  private void startProcess() throws IOException, InterruptedException {
    if (!Files.exists(INSTALL_DIRECTORY.resolve("node_modules/chdb"))) {
      TrinoBaseline.runCommand(
          "npm", "install", "--silent", "--prefix", INSTALL_DIRECTORY.toString(), PACKAGE);
    }
    process =
        new ProcessBuilder(List.of("node", "-e", SCRIPT))
            .directory(INSTALL_DIRECTORY.toFile())
            .redirectError(ProcessBuilder.Redirect.INHERIT)
            .start();
    executedSetupStatements.clear();
    executeSetup(SETTINGS);
  }

  private void attachDatabase(String name, String engine, TestDatabase database)
      throws IOException {
    executeSetup(
        "CREATE DATABASE %s ENGINE = %s('%s:%d', '%s', '%s', '%s')"
            .formatted(
                name,
                engine,
                database.server().getHost(),
                database.server().getPort(),
                database.name(),
                database.getUser(),
                database.getPassword()));
  }

  private void executeSetup(String sql) throws IOException {
    if (!executedSetupStatements.contains(sql)) {
      executeSql(sql);
      executedSetupStatements.add(sql);
    }
  }

  /** Returns the rows of {@code sql}, as one JSON array per line. */
  private String executeSql(String sql) throws IOException {
    BufferedWriter writer = process.outputWriter(StandardCharsets.UTF_8);
    writer.write(mapper.writeValueAsString(sql) + "\n");
    writer.flush();
    String line = process.inputReader(StandardCharsets.UTF_8).readLine();
    if (line == null) {
      close();
      throw new IOException("the ClickHouse process exited");
    }
    Response response = mapper.readValue(line, Response.class);
    if (response.error() != null) {
      throw new IOException(response.error());
    }
    return response.rows();
  }

  @Override
  public synchronized void close() {
    if (process != null) {
      process.destroyForcibly().onExit().join();
      process = null;
    }
  }
}
