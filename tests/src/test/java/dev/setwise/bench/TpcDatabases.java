package dev.setwise.bench;

import dev.setwise.bench.TablePlacement.SiteKind;
import dev.setwise.testing.TestDatabase;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** The databases and files that store one {@link TpcDataset}, loaded on first use. */
final class TpcDatabases {
  private final BenchmarkEnvironment environment;
  private final TpcDataset dataset;
  private final Set<TablePlacement> loadedPlacements = new HashSet<>();
  private Connection duckDb;

  TpcDatabases(BenchmarkEnvironment environment, TpcDataset dataset) {
    this.environment = environment;
    this.dataset = dataset;
  }

  TpcDataset getDataset() {
    return dataset;
  }

  /** Returns the standard placement, followed by one for each seed. */
  List<TablePlacement> getPlacements() {
    return Stream.concat(
            Stream.of(dataset.createStandardPlacement()),
            environment.getSeeds().stream().map(dataset::createRandomPlacement))
        .toList();
  }

  TestDatabase getPostgresql() {
    return environment.getPostgresqlDatabase(dataset.getDatabaseName());
  }

  TestDatabase getMariadb() {
    return environment.getMariadbDatabase(dataset.getDatabaseName());
  }

  /**
   * Loads the tables of {@code placement}, and returns the topology file. PostgreSQL also stores
   * the tables that are files, because the peers copy them from there into memory.
   */
  Path loadPlacement(TablePlacement placement) throws IOException, SQLException {
    Path topologyFile = resolvePath(".yaml");
    if (loadedPlacements.contains(placement)) {
      return topologyFile;
    }
    System.err.println(dataset.getName() + "/" + placement.name() + " is " + placement.sites());
    for (String table : dataset.getTableNames()) {
      dataset.loadTable(
          placement.sites().get(table) == SiteKind.MARIADB ? getMariadb() : getPostgresql(), table);
    }
    Path queryDirectory = Files.createDirectories(resolvePath("-queries"));
    for (String queryName : dataset.getQueryNames()) {
      Files.writeString(queryDirectory.resolve(queryName + ".sql"), dataset.readQuery(queryName));
    }
    TopologyFileWriter.writeTpcTopology(
        topologyFile, getPostgresql(), getMariadb(), resolvePath(""), getPlacements());
    loadedPlacements.add(placement);
    return topologyFile;
  }

  Connection connectSetwise(TablePlacement placement) throws IOException, SQLException {
    return environment.connectSetwise(loadPlacement(placement), placement.name(), null);
  }

  /** Opens a connection to a PostgreSQL database that stores every table. */
  Connection connectPostgresql() throws IOException, SQLException {
    for (String table : dataset.getTableNames()) {
      dataset.loadTable(getPostgresql(), table);
    }
    return getPostgresql().openConnection();
  }

  /**
   * Opens a connection to a DuckDB file that stores every table, with PostgreSQL's integer division
   * and NULL order.
   */
  Connection connectDuckDb() throws IOException, SQLException {
    String url = "jdbc:duckdb:" + resolvePath(".duckdb");
    if (duckDb == null) {
      // This connection keeps the database open, and its pages cached, between queries.
      duckDb = environment.keepOpen(url);
      try (Statement statement = duckDb.createStatement()) {
        statement.execute(
            "SET GLOBAL integer_division = true; SET GLOBAL default_null_order = 'postgres'");
        for (String table : dataset.getTableNames()) {
          if (!duckDb.getMetaData().getTables(null, null, table, null).next()) {
            statement.execute(
                "BEGIN; CREATE TABLE %1$s (%2$s); COPY %1$s FROM '%3$s' (HEADER, AUTO_DETECT false); COMMIT"
                    .formatted(
                        table, dataset.getColumnDefinitions(table), dataset.writeTableFile(table)));
          }
        }
      }
    }
    return DriverManager.getConnection(url);
  }

  private Path resolvePath(String suffix) {
    return environment.getDataDirectory().resolve(dataset.getName() + suffix);
  }
}
