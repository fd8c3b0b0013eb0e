package dev.setwise.bench;

import dev.setwise.testing.TestDatabase;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.List;
import java.util.function.UnaryOperator;

/** The tables and queries of a TPC benchmark. */
interface TpcDataset {
  /** Returns the name of the workload group, such as {@code tpch}. */
  String getName();

  List<String> getTableNames();

  List<String> getQueryNames();

  TablePlacement createStandardPlacement();

  TablePlacement createRandomPlacement(long seed);

  /** Returns the query as one statement, with each table name mapped by {@code tableNameMapper}. */
  String readQuery(String queryName, UnaryOperator<String> tableNameMapper);

  /** Returns the query for a context of {@link TablePlacement#buildContext}. */
  default String readQuery(String queryName) {
    return readQuery(queryName, table -> table + "." + table);
  }

  /** Returns the column definitions of {@code table}, as in CREATE TABLE. */
  String getColumnDefinitions(String table);

  /** Generates the CSV file of {@code table} unless it exists, and returns its path. */
  Path writeTableFile(String table) throws IOException;

  void loadTable(TestDatabase database, String table) throws SQLException, IOException;

  default String getDatabaseName() {
    return "bench_" + getName();
  }
}
