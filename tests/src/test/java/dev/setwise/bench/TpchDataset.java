package dev.setwise.bench;

import com.google.common.base.Suppliers;
import com.google.common.collect.Streams;
import com.google.common.io.Resources;
import dev.setwise.testing.TestDatabase;
import io.trino.tpch.CustomerGenerator;
import io.trino.tpch.Distributions;
import io.trino.tpch.LineItemGenerator;
import io.trino.tpch.NationGenerator;
import io.trino.tpch.OrderGenerator;
import io.trino.tpch.PartGenerator;
import io.trino.tpch.PartSupplierGenerator;
import io.trino.tpch.RegionGenerator;
import io.trino.tpch.SupplierGenerator;
import io.trino.tpch.TextPool;
import io.trino.tpch.TpchColumn;
import io.trino.tpch.TpchColumnType;
import io.trino.tpch.TpchEntity;
import io.trino.tpch.TpchTable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.math.BigDecimal;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.sql.SQLException;
import java.time.LocalDate;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** TPC-H's tables and queries, from the {@code io.trino.tpch} library. */
final class TpchDataset implements TpcDataset {
  private static final int QUERY_COUNT = 22;
  private static final List<String> TABLE_NAMES =
      TpchTable.getTables().stream().map(TpchTable::getTableName).toList();
  private static final Map<String, String> COMPOSITE_KEYS =
      Map.of("lineitem", "l_orderkey, l_linenumber", "partsupp", "ps_partkey, ps_suppkey");
  private static final Map<String, List<String>> INDEXES =
      Map.of("lineitem", List.of("l_partkey, l_suppkey"), "orders", List.of("o_custkey"));
  private static final Pattern VIEW_PATTERN =
      Pattern.compile("(?s)CREATE OR REPLACE VIEW (\\w+) AS(.*?);");

  private final double scaleFactor;
  private final Path directory;
  private final Supplier<TextPool> textPool;

  TpchDataset(double scaleFactor, Path directory) {
    this.scaleFactor = scaleFactor;
    this.directory = directory;
    // The specification's 300 MB text pool takes seconds to generate, so small scale factors use a
    // smaller one.
    int textPoolBytes = (int) (300 * Math.min(1, scaleFactor)) << 20;
    textPool =
        Suppliers.memoize(
            () -> new TextPool(textPoolBytes, Distributions.getDefaultDistributions()));
  }

  @Override
  public String getName() {
    return "tpch";
  }

  @Override
  public List<String> getTableNames() {
    return TABLE_NAMES;
  }

  @Override
  public List<String> getQueryNames() {
    return IntStream.rangeClosed(1, QUERY_COUNT).mapToObj(i -> "q" + i).toList();
  }

  @Override
  public TablePlacement createStandardPlacement() {
    return TablePlacement.createStandard(
        TABLE_NAMES,
        Set.of("lineitem", "orders"),
        Set.of("customer", "part", "partsupp", "supplier"));
  }

  @Override
  public TablePlacement createRandomPlacement(long seed) {
    return TablePlacement.createRandom(seed, TABLE_NAMES, Set.of("lineitem", "orders", "partsupp"));
  }

  @Override
  public String readQuery(String queryName, UnaryOperator<String> tableNameMapper) {
    String sql;
    try {
      String name = "queries/" + queryName + ".sql";
      sql =
          Resources.toString(Resources.getResource(TpchTable.class, name), StandardCharsets.UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    sql =
        VIEW_PATTERN
            .matcher(sql.replaceAll("--.*\n", ""))
            .replaceFirst("WITH $1 AS ($2)")
            .replace(";", "");
    return TableNameRewriter.rewriteTableNames(sql, TABLE_NAMES, tableNameMapper);
  }

  @Override
  public String getColumnDefinitions(String table) {
    return TpchTable.getTable(table).getColumns().stream()
        .map(column -> column.getColumnName() + " " + toSqlType(column.getType()) + " NOT NULL")
        .collect(Collectors.joining(", "));
  }

  @Override
  public void loadTable(TestDatabase database, String table) throws SQLException, IOException {
    String key =
        COMPOSITE_KEYS.getOrDefault(
            table, TpchTable.getTable(table).getColumns().getFirst().getColumnName());
    CsvTableLoader.loadTable(
        database,
        table,
        getColumnDefinitions(table),
        key,
        INDEXES.getOrDefault(table, List.of()),
        writeTableFile(table));
  }

  @Override
  public Path writeTableFile(String table) throws IOException {
    Distributions distributions = Distributions.getDefaultDistributions();
    return switch (table) {
      case "customer" ->
          writeTableFile(
              TpchTable.CUSTOMER,
              pool -> new CustomerGenerator(scaleFactor, 1, 1, distributions, pool));
      case "orders" ->
          writeTableFile(
              TpchTable.ORDERS, pool -> new OrderGenerator(scaleFactor, 1, 1, distributions, pool));
      case "lineitem" ->
          writeTableFile(
              TpchTable.LINE_ITEM,
              pool -> new LineItemGenerator(scaleFactor, 1, 1, distributions, pool));
      case "part" ->
          writeTableFile(
              TpchTable.PART, pool -> new PartGenerator(scaleFactor, 1, 1, distributions, pool));
      case "partsupp" ->
          writeTableFile(
              TpchTable.PART_SUPPLIER, pool -> new PartSupplierGenerator(scaleFactor, 1, 1, pool));
      case "supplier" ->
          writeTableFile(
              TpchTable.SUPPLIER,
              pool -> new SupplierGenerator(scaleFactor, 1, 1, distributions, pool));
      case "nation" ->
          writeTableFile(TpchTable.NATION, pool -> new NationGenerator(distributions, pool));
      case "region" ->
          writeTableFile(TpchTable.REGION, pool -> new RegionGenerator(distributions, pool));
      default -> throw new IllegalArgumentException("unknown TPC-H table: " + table);
    };
  }

  private <E extends TpchEntity> Path writeTableFile(
      TpchTable<E> table, Function<Supplier<TextPool>, Iterable<E>> generator) throws IOException {
    List<TpchColumn<E>> columns = table.getColumns();
    return CsvTableLoader.writeCsv(
        directory.resolve(table.getTableName() + ".csv"),
        columns.stream().map(TpchColumn::getColumnName).toList(),
        () ->
            Streams.stream(generator.apply(textPool))
                .map(row -> columns.stream().map(column -> formatValue(column, row)).toList()));
  }

  private static String toSqlType(TpchColumnType type) {
    return switch (type.getBase()) {
      case IDENTIFIER, INTEGER -> "integer";
      case DATE -> "date";
      case DOUBLE -> "decimal(12, 2)";
      case VARCHAR -> "varchar(" + type.getPrecision().orElseThrow() + ")";
    };
  }

  private static <E extends TpchEntity> String formatValue(TpchColumn<E> column, E row) {
    return switch (column.getType().getBase()) {
      case IDENTIFIER -> Long.toString(column.getIdentifier(row));
      case INTEGER -> Integer.toString(column.getInteger(row));
      case DATE -> LocalDate.ofEpochDay(column.getDate(row)).toString();
      case DOUBLE -> BigDecimal.valueOf(Math.round(column.getDouble(row) * 100), 2).toString();
      case VARCHAR -> column.getString(row);
    };
  }
}
