package dev.setwise.bench;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.testing.TestDatabase;
import dev.setwise.testing.TestServers;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;
import org.junit.jupiter.api.io.TempDir;

/**
 * Tests that the 22 queries return the same rows, in the same order, as one PostgreSQL database
 * that contains all tables.
 */
class TpchTest {
  /** Approximately the smallest scale factor at which every query returns rows. */
  private static final double SCALE_FACTOR = 0.02;

  private static final Map<String, Connection> CONNECTIONS_BY_PLACEMENT = new TreeMap<>();

  private static TpchDataset tpch;
  private static TestDatabase postgresql;
  private static TestDatabase mariadb;

  private static TablePlacement createLineitemFilePlacement() {
    Map<String, TablePlacement.SiteKind> sites =
        new HashMap<>(tpch.createRandomPlacement(2).sites());
    sites.put("lineitem", TablePlacement.SiteKind.FILES);
    return new TablePlacement("lines_in_a_file", sites);
  }

  @BeforeAll
  static void loadTables(@TempDir Path directory) throws IOException, SQLException {
    postgresql = TestServers.getPostgresql().createDatabase();
    mariadb = TestServers.getMariadb().createDatabase();
    tpch = new TpchDataset(SCALE_FACTOR, directory);
    for (String table : tpch.getTableNames()) {
      tpch.loadTable(postgresql, table);
      tpch.loadTable(mariadb, table);
    }
    List<TablePlacement> placements =
        List.of(
            tpch.createStandardPlacement(),
            tpch.createRandomPlacement(1),
            createLineitemFilePlacement());
    Path topology =
        TopologyFileWriter.writeTpcTopology(
            directory.resolve("setwise.yaml"), postgresql, mariadb, directory, placements);
    for (TablePlacement placement : placements) {
      String url = "jdbc:setwise:" + topology + "?context=" + placement.name();
      CONNECTIONS_BY_PLACEMENT.put(placement.name(), DriverManager.getConnection(url));
    }
  }

  @AfterAll
  static void dropDatabases() throws SQLException {
    for (Connection connection : CONNECTIONS_BY_PLACEMENT.values()) {
      connection.close();
    }
    postgresql.close();
    mariadb.close();
  }

  @TestFactory
  List<DynamicTest> matchesPostgresqlForEveryPlacement() throws SQLException {
    List<DynamicTest> tests = new ArrayList<>();
    try (Connection reference = postgresql.openConnection()) {
      for (String queryName : tpch.getQueryNames()) {
        RowCollector expected =
            RowCollector.of(reference, tpch.readQuery(queryName, table -> table));
        assertThat(expected.getRowCount()).as("row count of " + queryName).isPositive();
        String sql = tpch.readQuery(queryName);
        CONNECTIONS_BY_PLACEMENT.forEach((placement, setwise) ->
            tests.add(
                DynamicTest.dynamicTest(
                    queryName + " in " + placement,
                    () ->
                        assertThat(RowCollector.of(setwise, sql).findDifference(expected, true))
                            .isEmpty())));
      }
    }
    return tests;
  }
}
