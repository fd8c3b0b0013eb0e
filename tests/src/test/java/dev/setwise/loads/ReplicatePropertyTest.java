package dev.setwise.loads;

import static org.assertj.core.api.Assertions.assertThat;

import java.math.BigDecimal;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Applies seeded random row and schema changes to a source, and compares all rows of the source and
 * the replica through plain JDBC after each REPLICATE. {@code -Dreplicate.seed} selects other
 * changes.
 */
class ReplicatePropertyTest extends ReplicaFixture {
  private static final long SEED = Long.getLong("replicate.seed", 1);
  private static final int ROUND_COUNT = 6;
  private static final int CHANGES_PER_ROUND = 10;

  /** The value families. A column's size is its number of characters, digits or decimals. */
  private enum Family {
    TEXT,
    INTEGER,
    DECIMAL
  }

  private record SourceColumn(Family family, int size) {
    String getTypeName() {
      return switch (family) {
        case TEXT -> "varchar(" + size + ")";
        case INTEGER -> size == 1 ? "smallint" : size == 2 ? "int" : "bigint";
        case DECIMAL -> "numeric(" + 2 * size + ", " + size + ")";
      };
    }

    String generateLiteral(Random random) {
      if (random.nextInt(5) == 0) {
        return "NULL";
      }
      return switch (family) {
        case TEXT ->
            "'"
                + List.of("a", "A", "é", " ")
                    .get(random.nextInt(4))
                    .repeat(random.nextInt(size + 1))
                + "'";
        case INTEGER -> Long.toString(random.nextLong() >> (size == 1 ? 49 : size == 2 ? 33 : 1));
        case DECIMAL ->
            BigDecimal.valueOf(random.nextLong(Math.powExact(10L, 2 * size)), size).toPlainString();
      };
    }
  }

  /** The columns of each table, other than id. A table with an even index has a primary key. */
  private final List<Map<String, SourceColumn>> tables = new ArrayList<>();

  private final Random random = new Random(SEED);
  private int columnCount;

  @ParameterizedTest
  @CsvSource({"maria, pg", "pg, maria", "pg, lite"})
  void replicaEqualsSource(String source, String target) throws SQLException {
    String replicate = "REPLICATE " + source + " INTO " + target;
    List<String> history = new ArrayList<>();
    for (int round = 0; round < ROUND_COUNT; round++) {
      List<String> changes = new ArrayList<>();
      for (int i = 0; i < CHANGES_PER_ROUND; i++) {
        changes.add(generateChange(source));
      }
      warehouse.executeDirectly(source, String.join(";", changes));
      history.addAll(changes);
      warehouse.executeUpdate(replicate);
      for (int index = 0; index < tables.size(); index++) {
        assertThat(readRows(target, index))
            .as("table t%d with seed %d after %s", index, SEED, history)
            .containsExactlyInAnyOrderElementsOf(readRows(source, index));
      }
    }
    assertThat(warehouse.executeUpdate(replicate)).isZero();
  }

  private String generateChange(String engine) {
    if (tables.size() < 2 || random.nextInt(40) == 0) {
      tables.add(new LinkedHashMap<>());
      return "CREATE TABLE t%d (id int%s)"
          .formatted(tables.size() - 1, tables.size() % 2 == 1 ? " PRIMARY KEY" : "");
    }
    int index = random.nextInt(tables.size());
    String table = "t" + index;
    Map<String, SourceColumn> columns = tables.get(index);
    int choice = columns.isEmpty() ? 0 : random.nextInt(14);
    if (choice < 2) {
      SourceColumn added = new SourceColumn(Family.values()[random.nextInt(3)], 1);
      columns.put("c" + ++columnCount, added);
      return "ALTER TABLE %s ADD c%d %s DEFAULT %s"
          .formatted(table, columnCount, added.getTypeName(), added.generateLiteral(random));
    }
    String name = List.copyOf(columns.keySet()).get(random.nextInt(columns.size()));
    SourceColumn column = columns.get(name);
    int id = random.nextInt(8);
    return switch (choice) {
      case 2 -> {
        columns.remove(name);
        yield "ALTER TABLE %s DROP %s".formatted(table, name);
      }
      case 3, 4, 5 -> {
        SourceColumn widened = new SourceColumn(column.family(), Math.min(column.size() + 1, 6));
        columns.put(name, widened);
        yield "ALTER TABLE %s %s; UPDATE %1$s SET %s = %s WHERE id <= %d"
            .formatted(
                table,
                (engine.equals("pg") ? "ALTER %s TYPE %s" : "MODIFY %s %s")
                    .formatted(name, widened.getTypeName()),
                name,
                widened.generateLiteral(random),
                id);
      }
      case 6 -> "DELETE FROM %s WHERE id %% 3 = %d".formatted(table, id % 3);
      case 7, 8 ->
          "UPDATE %s SET %s = %s WHERE id >= %d"
              .formatted(table, name, column.generateLiteral(random), id);
      default -> {
        String row = "(" + id + ", " + column.generateLiteral(random) + ")";
        yield "DELETE FROM %s WHERE id = %d; INSERT INTO %1$s (id, %s) VALUES %s"
            .formatted(table, id, name, index % 2 == 0 ? row : row + ", " + row);
      }
    };
  }

  /** Reads the source's current columns of a table, without Setwise. */
  private List<List<Object>> readRows(String engine, int index) throws SQLException {
    Map<String, SourceColumn> columns = new LinkedHashMap<>(tables.get(index));
    columns.put("id", new SourceColumn(Family.INTEGER, 2));
    List<List<Object>> rows = new ArrayList<>();
    try (var connection = warehouse.openConnection(engine);
        var statement = connection.createStatement();
        var result = statement.executeQuery("SELECT * FROM t" + index)) {
      while (result.next()) {
        List<Object> row = new ArrayList<>();
        for (Map.Entry<String, SourceColumn> column : columns.entrySet()) {
          String text = result.getString(column.getKey());
          row.add(
              text == null || column.getValue().family() == Family.TEXT
                  ? text
                  : new BigDecimal(text).stripTrailingZeros());
        }
        rows.add(row);
      }
    }
    return rows;
  }
}
