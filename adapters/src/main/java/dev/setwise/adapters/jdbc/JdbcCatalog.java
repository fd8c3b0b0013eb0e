package dev.setwise.adapters.jdbc;

import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.TableProfile;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Reads one engine's catalog. Results are not cached. */
public interface JdbcCatalog {
  /** Returns the physical schema that the URL selects, or null if there is none. */
  @Nullable String getDefaultSchema(Connection connection) throws SQLException;

  /**
   * Returns the names of the tables and views in {@code schema}, or null if the schema does not
   * exist.
   *
   * @param nameFilter null for all names; otherwise names that are not a case-insensitive match may
   *     be omitted
   */
  @Nullable List<String> listTableNames(
      Connection connection, String schema, @Nullable String nameFilter) throws SQLException;

  /** Returns the names of the views and materialized views in {@code schema}. */
  default List<String> listViewNames(Connection connection, String schema) throws SQLException {
    DatabaseMetaData metadata = connection.getMetaData();
    // MariaDB's databases are JDBC's catalogs.
    boolean supportsSchemas = metadata.supportsSchemasInTableDefinitions();
    List<String> names = new ArrayList<>();
    try (ResultSet rows =
        metadata.getTables(
            supportsSchemas ? null : schema,
            supportsSchemas ? schema.replace('\\', '_') : null,
            "%",
            new String[] {"VIEW", "MATERIALIZED VIEW"})) {
      while (rows.next()) {
        if (!supportsSchemas || schema.equals(rows.getString("TABLE_SCHEM"))) {
          names.add(rows.getString("TABLE_NAME"));
        }
      }
    }
    return names;
  }

  /**
   * Returns a query of each view's name and definition, with the schema as its parameter, or null.
   */
  default @Nullable String getViewDefinitionQuery() {
    return null;
  }

  /** Returns the reader of a whole schema's keys, or null if they are read table by table. */
  default @Nullable SchemaKeyReader getKeyReader() {
    return null;
  }

  /** Returns a reader of the keys of only {@code tableNames}, or null to use JDBC metadata. */
  default @Nullable SchemaKeyReader getKeyReader(List<String> tableNames) {
    return null;
  }

  default Map<String, String> readViewDefinitions(Connection connection, String schema)
      throws SQLException {
    Map<String, String> definitions = new HashMap<>();
    String sql = getViewDefinitionQuery();
    if (sql != null) {
      try (PreparedStatement statement = connection.prepareStatement(sql)) {
        statement.setString(1, schema);
        try (ResultSet rows = statement.executeQuery()) {
          while (rows.next()) {
            definitions.put(rows.getString(1), Objects.requireNonNullElse(rows.getString(2), ""));
          }
        }
      }
    }
    return definitions;
  }

  /**
   * Returns the catalog metadata of table {@code name}, or null. It is called often, so it should
   * take about one round trip.
   */
  @Nullable TableProfile describeTable(Connection connection, String schema, String name)
      throws SQLException;

  /**
   * Adds the statistics that require reading the data. On failure the caller keeps the profile
   * without them.
   */
  TableProfile collectStatistics(Connection connection, TableProfile table) throws SQLException;

  /**
   * Returns the columns of at least the tables in {@code names}, without statistics. An engine may
   * read them in one query.
   */
  default Map<String, List<ColumnProfile>> listColumns(
      Connection connection, String schema, List<String> names) throws SQLException {
    Map<String, List<ColumnProfile>> columnsByTable = new HashMap<>();
    for (String name : names) {
      TableProfile table = describeTable(connection, schema, name);
      if (table != null) {
        columnsByTable.put(name, table.columns());
      }
    }
    return columnsByTable;
  }

  /**
   * Returns the current column names of {@code table}, by a cheaper query than {@link
   * #describeTable}.
   */
  default List<String> listColumnNames(Connection connection, TableProfile table)
      throws SQLException {
    return List.copyOf(SchemaChangeDetector.readColumnTypes(connection, table).keySet());
  }
}
