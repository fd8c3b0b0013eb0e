package dev.setwise.adapters.jdbc;

import dev.setwise.core.metadata.ForeignKey;
import dev.setwise.core.metadata.IndexProfile;
import dev.setwise.core.metadata.TableKeys;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * Reads the keys of every table of a schema in two queries, whose parameter is the schema. Each
 * returns a row for each column of a key, in key order.
 *
 * @param indexSql returns the table, index, column, and whether the index is unique and primary
 * @param foreignKeySql returns the table, key, column, position, the parent's schema, table and
 *     column, and JDBC's codes of the update rule, the delete rule and the deferrability
 */
public record SchemaKeyReader(String indexSql, String foreignKeySql) {
  Map<String, TableKeys> readKeys(Connection connection, String schema) throws SQLException {
    Map<String, TableKeys> keysByTable = new HashMap<>();
    try (PreparedStatement indexQuery = connection.prepareStatement(indexSql);
        PreparedStatement foreignKeyQuery = connection.prepareStatement(foreignKeySql)) {
      indexQuery.setString(1, schema);
      foreignKeyQuery.setString(1, schema);
      for (ResultSet row = indexQuery.executeQuery(); row.next(); ) {
        List<IndexProfile> indexes = getOrAddKeys(keysByTable, row.getString(1)).indexes();
        if (indexes.isEmpty() || !indexes.getLast().name().equals(row.getString(2))) {
          indexes.add(
              new IndexProfile(
                  row.getString(2), new ArrayList<>(), row.getBoolean(4), row.getBoolean(5)));
        }
        indexes.getLast().columns().add(row.getString(3));
      }
      for (ResultSet row = foreignKeyQuery.executeQuery(); row.next(); ) {
        getOrAddKeys(keysByTable, row.getString(1))
            .foreignKeys()
            .add(
                new ForeignKey(
                    row.getString(2),
                    new ForeignKey.ColumnReference(schema, row.getString(1), row.getString(3)),
                    new ForeignKey.ColumnReference(
                        row.getString(5), row.getString(6), row.getString(7)),
                    row.getInt(4),
                    row.getInt(8),
                    row.getInt(9),
                    row.getInt(10)));
      }
    }
    // An index with an expression has a column without a name.
    keysByTable
        .values()
        .forEach(keys -> keys.indexes().removeIf(index -> index.columns().contains(null)));
    return keysByTable;
  }

  private static TableKeys getOrAddKeys(Map<String, TableKeys> keysByTable, String table) {
    return keysByTable.computeIfAbsent(
        table, _ -> new TableKeys(new ArrayList<>(), new ArrayList<>()));
  }
}
