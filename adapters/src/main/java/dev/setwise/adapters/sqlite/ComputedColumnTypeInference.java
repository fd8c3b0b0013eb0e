package dev.setwise.adapters.sqlite;

import dev.setwise.adapters.jdbc.JdbcStatements;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.Identifiers;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;
import org.sqlite.SQLiteErrorCode;

/**
 * Infers the types of computed columns, for which SQLite declares none, from the storage classes of
 * their values. Each value is still checked against that type when it is read.
 */
final class ComputedColumnTypeInference {
  /** The row limits of a scan. The next lower limit is tried if a row raises an error. */
  private static final List<Integer> ROW_LIMITS = List.of(1_000_000, 1000, 1);

  /** A scan is reused for this many times its duration, which bounds the load on the file. */
  private static final int REUSE_FACTOR = 20;

  private static final int INTEGER = 1;

  /** The bit for an integer that a double cannot represent exactly. */
  private static final int LARGE_INTEGER = 2;

  private static final int REAL = 4;
  private static final int TEXT = 8;
  private static final int BLOB = 16;

  /**
   * Computes the bit set of a column's storage classes: the sum of distinct bits is their union.
   */
  private static final String STORAGE_CLASSES_SQL =
      ("sum(DISTINCT CASE typeof(%%1$s) WHEN 'integer' THEN"
              + " iif(%%1$s BETWEEN -(1 << 53) AND 1 << 53, %d, %d)"
              + " WHEN 'real' THEN %d WHEN 'text' THEN %d WHEN 'blob' THEN %d END)")
          .formatted(INTEGER, LARGE_INTEGER, REAL, TEXT, BLOB);

  private record ScanResult(String schemaVersion, Map<String, Integer> classes, long expiryNanos) {}

  private final Map<String, ScanResult> scansByTable = new ConcurrentHashMap<>();

  /** Infers the types of {@code columns}. A column whose type cannot be inferred is omitted. */
  Map<String, DataType> inferTypes(Connection connection, String table, List<String> columns)
      throws SQLException {
    if (columns.isEmpty()) {
      return Map.of();
    }
    String version =
        String.valueOf(JdbcStatements.queryString(connection, "PRAGMA main.schema_version"));
    ScanResult scan = scansByTable.get(table);
    if (scan == null || !scan.schemaVersion().equals(version)) {
      scan = scanTable(connection, table, columns, version, Map.of());
    } else if (System.nanoTime() - scan.expiryNanos() > 0) {
      scan = scanTable(connection, table, columns, version, scan.classes());
    }
    scansByTable.put(table, scan);
    Map<String, DataType> types = new HashMap<>();
    for (String column : columns) {
      int classes = scan.classes().getOrDefault(column, 0);
      DataType type =
          classes == 0
              ? ViewColumnTypeInference.findType(connection, table, column)
              : toType(classes);
      if (type != null) {
        types.put(column, type);
      }
    }
    return Map.copyOf(types);
  }

  /**
   * Scans {@code table} and merges the result with {@code knownClasses}, so that a type only widens
   * while the schema is unchanged.
   */
  private static ScanResult scanTable(
      Connection connection,
      String table,
      List<String> columns,
      String schemaVersion,
      Map<String, Integer> knownClasses)
      throws SQLException {
    long startNanos = System.nanoTime();
    List<String> quotedColumns = columns.stream().map(Identifiers::quoteName).toList();
    String query =
        "SELECT %s FROM (SELECT %s FROM main.%s LIMIT "
            .formatted(
                quotedColumns.stream()
                    .map(STORAGE_CLASSES_SQL::formatted)
                    .collect(Collectors.joining(", ")),
                String.join(", ", quotedColumns),
                Identifiers.quoteName(table));
    Map<String, Integer> classes = new HashMap<>(knownClasses);
    for (int rowLimit : ROW_LIMITS) {
      try (Statement statement = JdbcStatements.createStatement(connection);
          ResultSet row = statement.executeQuery(query + rowLimit + ")")) {
        row.next();
        for (int i = 0; i < columns.size(); i++) {
          classes.merge(columns.get(i), row.getInt(i + 1), (a, b) -> a | b);
        }
        break;
      } catch (SQLException e) {
        // A statement that reads the failing row reports the error itself.
        if (e.getErrorCode() != SQLiteErrorCode.SQLITE_ERROR.code) {
          throw e;
        }
      }
    }
    long endNanos = System.nanoTime();
    return new ScanResult(
        schemaVersion, classes, endNanos + REUSE_FACTOR * (endNanos - startNanos));
  }

  private static @Nullable DataType toType(int classes) {
    if ((classes & BLOB) != 0) {
      return classes == BLOB ? DataType.BYTES : null;
    } else if ((classes & TEXT) != 0) {
      return DataType.TEXT;
    } else if ((classes & REAL) == 0) {
      return DataType.BIGINT;
    }
    return (classes & LARGE_INTEGER) == 0 ? DataType.DOUBLE : DataType.NUMERIC;
  }
}
