package dev.setwise.adapters.mariadb;

import dev.setwise.adapters.jdbc.CatalogProfiles;
import dev.setwise.adapters.jdbc.JdbcCatalog;
import dev.setwise.adapters.jdbc.JdbcStatements;
import dev.setwise.adapters.jdbc.MinMaxSampler;
import dev.setwise.adapters.jdbc.SchemaKeyReader;
import dev.setwise.adapters.jdbc.StatisticsSampler;
import dev.setwise.adapters.mariadb.MariaDbTypeMapping.StorageForm;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.IndexProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.type.DataType;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.ResultSetMetaData;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Reads table metadata from {@code information_schema}. Queries filter by exact table name, so that
 * the server opens only that table.
 */
final class MariaDbCatalog implements JdbcCatalog {
  private static final String DESCRIBE_TABLE_SQL =
      """
      SELECT table_name, table_rows, engine FROM information_schema.tables WHERE %1$s;
      SELECT column_name, data_type, column_type, is_nullable, extra, character_maximum_length,
        numeric_precision, numeric_scale, datetime_precision, character_set_name, collation_name
      FROM information_schema.columns WHERE %1$s ORDER BY ordinal_position;
      SELECT * FROM information_schema.statistics WHERE %1$s
      ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index\
      """;

  private static final DataType JSON = DataType.ofOther("json", "");

  /** The row count of a view until it is measured. It is fractional, so that no table has it. */
  private static final double UNKNOWN_ROW_COUNT = 1000.5;

  private final MariaDbSite site;
  private final boolean zeroDatesAreNull;
  private final Set<String> schemasInUse = ConcurrentHashMap.newKeySet();
  private final PersistentStatistics persistentStatistics = new PersistentStatistics();

  MariaDbCatalog(MariaDbSite site, boolean zeroDatesAreNull) {
    this.site = site;
    this.zeroDatesAreNull = zeroDatesAreNull;
  }

  Set<String> getSchemasInUse() {
    return schemasInUse;
  }

  @Override
  public @Nullable String getDefaultSchema(Connection connection) throws SQLException {
    return JdbcStatements.queryString(connection, "SELECT DATABASE()");
  }

  @Override
  public SchemaKeyReader getKeyReader() {
    return new SchemaKeyReader(
        """
        SELECT table_name, index_name, column_name, non_unique = 0, index_name = 'PRIMARY'
        FROM information_schema.statistics WHERE table_schema = ? AND index_type = 'BTREE'
        ORDER BY BINARY table_name, index_name <> 'PRIMARY', index_name, seq_in_index
        """,
        """
        SELECT k.table_name, k.constraint_name, k.column_name, k.ordinal_position,
          k.referenced_table_schema, k.referenced_table_name, k.referenced_column_name,
          field(r.update_rule, %1$s) - 1, field(r.delete_rule, %1$s) - 1, 7
        FROM information_schema.key_column_usage k JOIN information_schema.referential_constraints r
          USING (constraint_schema, table_name, constraint_name)
        WHERE k.table_schema = ? AND k.referenced_table_name IS NOT NULL
        """
            .formatted("'CASCADE', 'RESTRICT', 'SET NULL', 'NO ACTION', 'SET DEFAULT'"));
  }

  @Override
  public String getViewDefinitionQuery() {
    return "SELECT table_name, view_definition FROM information_schema.views WHERE table_schema = ?";
  }

  @Override
  public @Nullable List<String> listTableNames(
      Connection connection, String schema, @Nullable String similarName) throws SQLException {
    String name = MariaDbSqlFormatter.quoteString(schema);
    String sql = "SELECT table_name FROM information_schema.tables WHERE table_schema = " + name;
    if (similarName != null) {
      sql +=
          " AND CHAR_LENGTH(table_name) = " + similarName.codePointCount(0, similarName.length());
    }
    List<String> names = JdbcStatements.queryStrings(connection, sql);
    String schemaExistsSql =
        "SELECT 1 FROM information_schema.schemata WHERE schema_name = " + name;
    return names.isEmpty() && JdbcStatements.queryString(connection, schemaExistsSql) == null
        ? null
        : names;
  }

  @Override
  public @Nullable TableProfile describeTable(Connection connection, String schema, String name)
      throws SQLException {
    // Catalog names are utf8mb3, and comparing them with supplementary characters is an error.
    if (name.codePointCount(0, name.length()) != name.length()) {
      return null;
    }
    String filter =
        "table_schema = "
            + MariaDbSqlFormatter.quoteString(schema)
            + " AND table_name = "
            + MariaDbSqlFormatter.quoteString(name);
    try (Statement statement = JdbcStatements.createStatement(connection)) {
      ResultSet table =
          JdbcStatements.executeScript(statement, DESCRIBE_TABLE_SQL.formatted(filter));
      if (!table.next() || !table.getString(1).equals(name)) {
        return null;
      }
      double rowCount = table.getString(2) == null ? UNKNOWN_ROW_COUNT : table.getDouble(2);
      boolean isMemoryEngine = "MEMORY".equals(table.getString(3));
      Map<String, ColumnProfile> columns = new LinkedHashMap<>();
      for (ResultSet row = JdbcStatements.getNextResultSet(statement); row.next(); ) {
        ColumnProfile column =
            MariaDbTypeMapping.readColumn(row, zeroDatesAreNull, site.isInUtc(connection));
        columns.put(column.name(), column);
      }
      if (columns.isEmpty()) {
        // The catalog reports a lock or an invalid view only as a warning. Querying the table
        // raises the actual error.
        JdbcStatements.executeSql(
            connection,
            "SELECT * FROM "
                + MariaDbSqlFormatter.quoteIdentifier(schema)
                + "."
                + MariaDbSqlFormatter.quoteIdentifier(name)
                + " LIMIT 0");
        return null;
      }
      schemasInUse.add(schema);
      List<IndexProfile> indexes =
          readIndexes(JdbcStatements.getNextResultSet(statement), columns, isMemoryEngine);
      return refineColumns(
          statement,
          CatalogProfiles.createTableProfile(
              site,
              schema,
              name,
              MariaDbSqlFormatter::quoteIdentifier,
              columns.values(),
              rowCount,
              indexes));
    }
  }

  /**
   * Returns the columns of every table in {@code schema}, by table name, with one catalog query.
   */
  @Override
  public Map<String, List<ColumnProfile>> listColumns(
      Connection connection, String schema, List<String> names) throws SQLException {
    String sql =
        "SELECT * FROM information_schema.columns WHERE table_schema = %s ORDER BY ordinal_position";
    Map<String, List<ColumnProfile>> columnsByTable = new HashMap<>();
    try (Statement statement = JdbcStatements.createStatement(connection)) {
      for (ResultSet row =
              JdbcStatements.executeScript(
                  statement, sql.formatted(MariaDbSqlFormatter.quoteString(schema)));
          row.next(); ) {
        columnsByTable
            .computeIfAbsent(row.getString("table_name"), table -> new ArrayList<>())
            .add(MariaDbTypeMapping.readColumn(row, zeroDatesAreNull, site.isInUtc(connection)));
      }
    }
    return columnsByTable;
  }

  private List<IndexProfile> readIndexes(
      ResultSet rows, Map<String, ColumnProfile> columns, boolean isMemoryEngine)
      throws SQLException {
    boolean supportsIgnoredIndexes = rows.getMetaData().getColumnCount() > 16;
    Map<String, IndexProfile> indexes = new LinkedHashMap<>();
    Set<String> unusableIndexes = new HashSet<>();
    while (rows.next()) {
      String name = rows.getString("index_name");
      String indexType = rows.getString("index_type");
      ColumnProfile column = columns.get(rows.getString("column_name"));
      if (column == null
          || !(indexType.equals("BTREE") || isMemoryEngine)
          || (supportsIgnoredIndexes && isIgnored(rows))) {
        unusableIndexes.add(name);
        continue;
      }
      IndexProfile existingIndex = indexes.get(name);
      List<String> key =
          new ArrayList<>(existingIndex == null ? List.of() : existingIndex.columns());
      if (rows.getString("sub_part") != null) {
        columns.put(
            column.name(), CatalogProfiles.withTrait(column, ColumnProfile.PREFIX_INDEXED, ""));
      } else if (key.isEmpty()) {
        columns.put(column.name(), column.withDistinct(rows.getDouble("cardinality")));
      }
      key.add(column.name());
      boolean primary =
          (existingIndex == null ? name.equals("PRIMARY") : existingIndex.primary())
              && !column.nullable();
      indexes.put(name, new IndexProfile(name, key, rows.getInt("non_unique") == 0, primary));
    }
    indexes.keySet().removeAll(unusableIndexes);
    return List.copyOf(indexes.values());
  }

  private boolean isIgnored(ResultSet index) throws SQLException {
    return site.variant == ServerVariant.MYSQL
        ? index.getString("is_visible").equals("NO")
        : index.getString("ignored").equals("YES");
  }

  /**
   * Queries the table for properties that the catalog omits, if it has candidate columns: which
   * text columns are JSON, which only result set metadata reports, and which indexed date columns
   * contain no zero date.
   */
  private TableProfile refineColumns(Statement statement, TableProfile table) throws SQLException {
    List<ColumnProfile> columns = new ArrayList<>(table.columns());
    List<Integer> textIndexes = new ArrayList<>();
    List<Integer> dateIndexes = new ArrayList<>();
    StringJoiner textProbe =
        new StringJoiner(", ", "SELECT ", " FROM " + table.reference() + " LIMIT 0");
    StringJoiner dateProbe = new StringJoiner(", ", "SELECT ", "");
    for (int i = 0; i < columns.size(); i++) {
      ColumnProfile column = columns.get(i);
      String name = MariaDbSqlFormatter.quoteIdentifier(column.name());
      if ("longtext".equals(column.traits().get(CatalogProfiles.DECLARED_TYPE))) {
        textProbe.add(name);
        textIndexes.add(i);
      } else if (StorageForm.of(column) == StorageForm.DATE
          && StatisticsSampler.leadsIndex(column, table)) {
        dateProbe.add(
            "EXISTS (SELECT 1 FROM %s WHERE %s)"
                .formatted(table.reference(), MariaDbDialect.buildZeroDatePredicate(name)));
        dateIndexes.add(i);
      }
    }
    try {
      if (!textIndexes.isEmpty()) {
        ResultSetMetaData metadata = statement.executeQuery(textProbe.toString()).getMetaData();
        for (int i = 0; i < textIndexes.size(); i++) {
          ColumnProfile column = columns.get(textIndexes.get(i));
          if (metadata.getColumnTypeName(i + 1).equalsIgnoreCase("json")) {
            columns.set(
                textIndexes.get(i),
                CatalogProfiles.createColumnProfile(
                    column.name(), JSON, column.nullable(), column.hidden(), column.traits()));
          }
        }
      }
      if (!dateIndexes.isEmpty()) {
        ResultSet hasZeroDates = statement.executeQuery(dateProbe.toString());
        hasZeroDates.next();
        for (int i = 0; i < dateIndexes.size(); i++) {
          if (!hasZeroDates.getBoolean(i + 1)) {
            columns.set(
                dateIndexes.get(i),
                CatalogProfiles.withTrait(
                    columns.get(dateIndexes.get(i)), MariaDbTypeMapping.NO_ZERO_DATES, ""));
          }
        }
      }
    } catch (SQLException e) {
      if (MariaDbErrors.translateException(e).hasState(SqlState.INSUFFICIENT_PRIVILEGE)) {
        // The user has write privileges on the table but no SELECT privilege.
        return table;
      }
      throw e;
    }
    return table.withContents(columns, table.rows());
  }

  @Override
  public TableProfile collectStatistics(Connection connection, TableProfile table)
      throws SQLException {
    double estimatedRowCount = 1;
    String timeoutPrefix =
        site.variant == ServerVariant.MARIADB ? "SET STATEMENT max_statement_time = 2 FOR " : "";
    try (Statement statement = JdbcStatements.createStatement(connection)) {
      // The optimizer's row estimate is current, while the catalog's is updated only when
      // statistics are gathered.
      ResultSet planRows =
          statement.executeQuery(
              timeoutPrefix + "EXPLAIN FORMAT=TRADITIONAL SELECT 1 FROM " + table.reference());
      while (planRows.next()) {
        estimatedRowCount = Math.max(estimatedRowCount, planRows.getDouble("rows"));
      }
    }
    TableProfile estimatedTable = table.withContents(table.columns(), estimatedRowCount);
    if (table.rows() == UNKNOWN_ROW_COUNT) {
      return estimatedTable;
    }
    TableProfile sampledTable =
        MinMaxSampler.sampleRanges(
            connection,
            MariaDbSqlFormatter::quoteIdentifier,
            StatisticsSampler.sampleStatistics(
                connection, MariaDbSqlFormatter::quoteIdentifier, estimatedTable, timeoutPrefix),
            timeoutPrefix);
    return site.variant == ServerVariant.MARIADB
        ? persistentStatistics.applyStatistics(connection, sampledTable, timeoutPrefix)
        : sampledTable;
  }
}
