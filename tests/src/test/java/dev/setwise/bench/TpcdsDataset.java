package dev.setwise.bench;

import com.google.common.collect.Streams;
import com.google.common.io.Resources;
import dev.setwise.testing.TestDatabase;
import io.trino.tpcds.Results;
import io.trino.tpcds.Session;
import io.trino.tpcds.Table;
import io.trino.tpcds.column.Column;
import io.trino.tpcds.column.ColumnType;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/**
 * TPC-DS at scale factor 1, with data from {@code io.trino.tpcds} and query texts from the tests
 * jar of Apache Spark SQL.
 */
final class TpcdsDataset implements TpcDataset {
  private static final List<String> TABLE_NAMES =
      Table.getBaseTables().stream()
          .filter(table -> table != Table.DBGEN_VERSION)
          .map(Table::getName)
          .toList();

  /** The primary keys of the fact tables. A dimension's key is its first column. */
  private static final Map<String, String> COMPOSITE_KEYS =
      Map.of(
          "store_sales", "ss_item_sk, ss_ticket_number",
          "store_returns", "sr_item_sk, sr_ticket_number",
          "catalog_sales", "cs_item_sk, cs_order_number",
          "catalog_returns", "cr_item_sk, cr_order_number",
          "web_sales", "ws_item_sk, ws_order_number",
          "web_returns", "wr_item_sk, wr_order_number",
          "inventory", "inv_date_sk, inv_item_sk, inv_warehouse_sk");

  private static final Set<String> POSTGRESQL_TABLES =
      Set.of(
          "store_sales",
          "store_returns",
          "catalog_sales",
          "catalog_returns",
          "inventory",
          "item",
          "date_dim",
          "time_dim");
  private static final Set<String> MARIADB_TABLES =
      Set.of(
          "web_sales",
          "web_returns",
          "customer",
          "customer_address",
          "customer_demographics",
          "household_demographics");
  private static final Set<Integer> TWO_PART_QUERIES = Set.of(14, 23, 24, 39);

  private final Path directory;

  TpcdsDataset(Path directory) {
    this.directory = directory;
  }

  @Override
  public String getName() {
    return "tpcds";
  }

  @Override
  public List<String> getTableNames() {
    return TABLE_NAMES;
  }

  @Override
  public List<String> getQueryNames() {
    return IntStream.rangeClosed(1, 99)
        .boxed()
        .flatMap(i -> TWO_PART_QUERIES.contains(i) ? Stream.of(i + "a", i + "b") : Stream.of(i))
        .map(suffix -> "q" + suffix)
        .toList();
  }

  @Override
  public TablePlacement createStandardPlacement() {
    return TablePlacement.createStandard(TABLE_NAMES, POSTGRESQL_TABLES, MARIADB_TABLES);
  }

  @Override
  public TablePlacement createRandomPlacement(long seed) {
    return TablePlacement.createRandom(seed, TABLE_NAMES, COMPOSITE_KEYS.keySet());
  }

  /** Converts Spark's spellings to standard SQL, and its column names to the generator's. */
  @Override
  public String readQuery(String queryName, UnaryOperator<String> tableNameMapper) {
    String sql;
    try {
      sql =
          Resources.toString(
              Resources.getResource("tpcds/" + queryName + ".sql"), StandardCharsets.UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return TableNameRewriter.rewriteTableNames(
        sql.replaceAll("--.*\n", "\n")
            .replace('`', '"')
            .replaceAll("\\) at,", ") \"at\",")
            .replaceAll("(?i)INTERVAL (\\d+) days?", "INTERVAL '$1' DAY")
            .replaceAll("(?i)(?<!cast\\()('\\d{4}-\\d\\d-\\d\\d')", "DATE $1")
            .replaceAll("c_last_review_date\\b", "c_last_review_date_sk"),
        TABLE_NAMES,
        tableNameMapper);
  }

  @Override
  public String getColumnDefinitions(String table) {
    return Arrays.stream(Table.getTable(table).getColumns())
        .map(column -> column.getName() + " " + toSqlType(column.getType()))
        .collect(Collectors.joining(", "));
  }

  @Override
  public Path writeTableFile(String tableName) throws IOException {
    Table table = Table.getTable(tableName);
    return CsvTableLoader.writeCsv(
        directory.resolve(tableName + ".csv"),
        Arrays.stream(table.getColumns()).map(Column::getName).toList(),
        () ->
            Streams.stream(
                    Results.constructResults(table, Session.getDefaultSession().withTable(table)))
                .map(List::getFirst));
  }

  @Override
  public void loadTable(TestDatabase database, String table) throws SQLException, IOException {
    CsvTableLoader.loadTable(
        database,
        table,
        getColumnDefinitions(table),
        COMPOSITE_KEYS.getOrDefault(table, Table.getTable(table).getColumns()[0].getName()),
        List.of(),
        writeTableFile(table));
  }

  /** CHAR becomes varchar, so that a value is the same in a database and in a file. */
  private static String toSqlType(ColumnType type) {
    return switch (type.getBase()) {
      case IDENTIFIER, INTEGER -> "integer";
      case DATE -> "date";
      case TIME -> "time";
      case DECIMAL ->
          "decimal(%d, %d)"
              .formatted(type.getPrecision().orElseThrow(), type.getScale().orElseThrow());
      case CHAR, VARCHAR -> "varchar(" + type.getPrecision().orElseThrow() + ")";
    };
  }
}
