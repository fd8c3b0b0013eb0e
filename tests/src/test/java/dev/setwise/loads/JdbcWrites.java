package dev.setwise.loads;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;

/** Connections and table fixtures for the tests of batches, ON CONFLICT and RETURNING. */
final class JdbcWrites {
  private JdbcWrites() {}

  static Connection connectSetwise(TestWarehouse warehouse) throws SQLException {
    return DriverManager.getConnection("jdbc:setwise:" + warehouse.getTopologyFile());
  }

  /** Returns the definition of a generated integer primary key at the engine of {@code schema}. */
  static String getSerialKey(String schema) {
    return switch (schema) {
      case "pg" -> "serial PRIMARY KEY";
      case "maria" -> "integer AUTO_INCREMENT PRIMARY KEY";
      default -> "integer PRIMARY KEY";
    };
  }

  /** Reads and closes {@code rows}, and returns each as its values separated by "|". */
  static List<String> readRows(ResultSet rows) throws SQLException {
    try (rows) {
      List<String> lines = new ArrayList<>();
      while (rows.next()) {
        StringJoiner line = new StringJoiner("|");
        for (int i = 1; i <= rows.getMetaData().getColumnCount(); i++) {
          line.add(String.valueOf(rows.getObject(i)));
        }
        lines.add(line.toString());
      }
      return lines;
    }
  }

  static List<String> queryRows(Connection connection, String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      return readRows(statement.executeQuery(sql));
    }
  }

  /** Executes {@code sql}, and returns its sorted rows, its update count or its SQLSTATE. */
  static String describeOutcome(Connection connection, String sql) {
    try (Statement statement = connection.createStatement()) {
      return statement.execute(sql)
          ? readRows(statement.getResultSet()).stream().sorted().toList().toString()
          : "count " + statement.getUpdateCount();
    } catch (SQLException e) {

      return "error " + e.getSQLState();
    }
  }
}
