package dev.setwise.loads;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;

import dev.setwise.testing.TestSampling;
import java.io.IOException;
import java.math.BigDecimal;
import java.sql.BatchUpdateException;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Types;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Compares JDBC batches with the same entries executed one by one, and tests generated keys. */
class BatchTest extends WarehouseFixture {
  /**
   * The statements, each after the kinds of its parameters: key, code, quantity, price or group.
   */
  private static final List<String> TEMPLATES =
      List.of(
          "kcqp INSERT INTO $ (id, code, qty, price) VALUES (?, ?, ?, ?)",
          "kq INSERT INTO $ (id, qty) SELECT ? + 1000, ? * n FROM pg.factors WHERE n = 2",
          "qpk UPDATE $ SET qty = ?, price = ? WHERE id = ?",
          "qk UPDATE $ SET qty = qty + ? WHERE id = ? AND qty < 50",
          "pg UPDATE $ SET price = ? WHERE grp = ?",
          "ck UPDATE $ SET code = ? WHERE id = ?",
          "kk UPDATE $ SET id = ? WHERE id = ?",
          "gk UPDATE $ SET qty = (SELECT max(n) FROM pg.factors WHERE n <= ?) WHERE id = ?",
          "k DELETE FROM $ WHERE id = ?",
          "gq DELETE FROM $ WHERE grp = ? AND qty > ?",
          "kq MERGE INTO $ t USING (VALUES (?, ?)) s (id, n) ON t.id = s.id WHEN MATCHED THEN UPDATE SET qty = qty + n WHEN NOT MATCHED THEN INSERT (id, qty) VALUES (s.id, n)",
          "kq MERGE INTO $ t USING (SELECT ? AS id, ? AS n) s ON t.id = s.id WHEN MATCHED AND n > 20 THEN DELETE WHEN MATCHED THEN UPDATE SET qty = n WHEN NOT MATCHED AND n > 5 THEN INSERT (id, qty) VALUES (s.id, n)",
          "kc INSERT INTO $ (id, code) VALUES (?, ?) ON CONFLICT DO NOTHING",
          "kq INSERT INTO $ AS t (id, qty) VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET qty = t.qty + excluded.qty",
          "kqp INSERT INTO $ AS t (id, qty) VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET price = ? WHERE t.qty < excluded.qty");

  private static final int ENTRY_COUNT = 20;

  static Stream<String> sampleSchemas() {
    return TestSampling.sampleCases(2, JdbcWrites.listSchemas());
  }

  /**
   * Runs each template once. {@code -Dsetwise.seed} and {@code -Dsetwise.rounds} select other
   * entries.
   */
  @ParameterizedTest
  @MethodSource("sampleSchemas")
  void matchesSeparateExecution(String schema) throws IOException, SQLException {
    warehouse.recreateTable("pg", "factors", "n integer PRIMARY KEY");
    warehouse.executeDirectly("pg", "INSERT INTO factors VALUES (2), (5), (9)");
    for (String table : List.of("batched", "separate")) {
      JdbcWrites.recreateTable(
          warehouse,
          schema,
          table,
          "id integer PRIMARY KEY, code varchar(4) UNIQUE, grp integer, qty integer CHECK (qty >= 0), price numeric(6, 2)");
    }
    long firstSeed =
        Long.getLong("setwise.seed", 1) + JdbcWrites.listSchemas().indexOf(schema) * 1000L;
    try (Connection connection = JdbcWrites.connectSetwise(warehouse, schema)) {
      for (int round = 0;
          round < Integer.getInteger("setwise.rounds", 1) * TEMPLATES.size();
          round++) {
        Random random = new Random((firstSeed + round) * 0x9E3779B97F4A7C15L);
        String[] template = TEMPLATES.get(round % TEMPLATES.size()).split(" ", 2);
        boolean isPlainInsert = template[0].equals("kcqp");
        int keyRange = isPlainInsert ? 2000 : random.nextBoolean() ? 60 : 25;
        boolean hasInvalidValues = random.nextInt(3) == 0;
        List<List<Object>> entries = new ArrayList<>();
        for (int entry = 0; entry < ENTRY_COUNT; entry++) {
          entries.add(
              template[0]
                  .chars()
                  .mapToObj(kind -> generateValue(random, kind, keyRange, hasInvalidValues))
                  .toList());
        }
        connection.setAutoCommit(random.nextBoolean());
        assertThat(executeEntries(connection, schema, "batched", template[1], entries))
            .as("%s, auto-commit %s, entries %s", template[1], connection.getAutoCommit(), entries)
            .isEqualTo(executeEntries(connection, schema, "separate", template[1], entries));
      }
    }
  }

  private static Object generateValue(Random random, int kind, int keyRange, boolean mayBeInvalid) {
    boolean isInvalid = mayBeInvalid && random.nextInt(25) == 0;
    if (kind != 'k' && random.nextInt(12) == 0) {
      return null;
    }
    return switch (kind) {
      case 'k' -> isInvalid ? null : random.nextInt(keyRange);
      case 'c' ->
          isInvalid
              ? "too long"
              : (random.nextBoolean() ? "c" : "C") + random.nextInt(mayBeInvalid ? 60 : 999);
      case 'q' -> isInvalid ? -1000 : random.nextInt(30);
      case 'g' -> random.nextInt(12);
      default ->
          isInvalid
              ? new BigDecimal("1e9")
              : BigDecimal.valueOf(random.nextInt(9000), random.nextInt(4));
    };
  }

  /**
   * Resets {@code table} and executes the entries. Returns the counts, the SQLSTATE and the rows.
   */
  private static List<Object> executeEntries(
      Connection connection,
      String schema,
      String table,
      String template,
      List<List<Object>> entries)
      throws SQLException {
    String name = schema + "." + table;
    String rows =
        IntStream.range(0, 30)
            .mapToObj(id -> "(%d, 'c%1$d', %d, %d)".formatted(id, id % 10, id * 2))
            .collect(Collectors.joining(", "));
    try (Statement statement = connection.createStatement()) {
      statement.execute("DELETE FROM %1$s; INSERT INTO %1$s VALUES %2$s".formatted(name, rows));
    }
    List<Object> outcome = new ArrayList<>();
    try (PreparedStatement statement = connection.prepareStatement(template.replace("$", name))) {
      for (List<Object> entry : entries) {
        for (int i = 0; i < entry.size(); i++) {
          if (entry.get(i) == null) {
            statement.setNull(i + 1, Types.INTEGER);
          } else {
            statement.setObject(i + 1, entry.get(i));
          }
        }
        if (table.equals("batched")) {
          statement.addBatch();
        } else {
          outcome.add(statement.executeUpdate());
        }
      }
      Arrays.stream(statement.executeBatch()).forEach(outcome::add);
    } catch (SQLException e) {
      if (e instanceof BatchUpdateException batchError) {
        Arrays.stream(batchError.getUpdateCounts()).forEach(outcome::add);
      }
      assertThat(e.getSQLState()).as("%s", e).matches("2[23]...");
      outcome.add(e.getSQLState());
    }
    outcome.add(
        JdbcWrites.describeOutcome(connection, connection.getAutoCommit() ? "SELECT 1" : "COMMIT"));
    outcome.add(JdbcWrites.describeOutcome(connection, "SELECT * FROM " + name));
    return outcome;
  }

  @ParameterizedTest
  @MethodSource("listEngines")
  void rejectsAReferenceToALaterEntry(String schema) throws IOException, SQLException {
    warehouse.recreateTable(
        schema,
        "tree",
        "id integer PRIMARY KEY, parent integer, FOREIGN KEY (parent) REFERENCES tree (id)");
    try (Connection connection = JdbcWrites.connectSetwise(warehouse, schema);
        PreparedStatement insert =
            connection.prepareStatement("INSERT INTO " + schema + ".tree VALUES (?, ?)")) {
      for (int id = 0; id < 20; id++) {
        insert.setInt(1, id);
        insert.setInt(2, id == 16 ? 18 : id / 2);
        insert.addBatch();
        if (id == 9) {
          assertThat(insert.executeBatch()).hasSize(10).containsOnly(1);
        }
      }
      BatchUpdateException error =
          catchThrowableOfType(BatchUpdateException.class, insert::executeBatch);
      assertThat(error.getSQLState()).isEqualTo("23503");
      assertThat(error.getUpdateCounts()).hasSize(6);
    }
    assertThat(warehouse.queryRows("SELECT count(*) FROM " + schema + ".tree"))
        .containsExactly("16");
  }

  /** PostgreSQL's {@code cmin} numbers the statements of a transaction that wrote its rows. */
  @Test
  void writesEachBatchWithOneStatement() throws IOException, SQLException {
    warehouse.recreateTable("pg", "counted", "id integer PRIMARY KEY, n integer");
    try (Connection connection = JdbcWrites.connectSetwise(warehouse, "pg");
        Connection direct = warehouse.openConnection("pg")) {
      for (String sql :
          List.of(
              "INSERT INTO pg.counted VALUES (?, 0)",
              "UPDATE pg.counted SET n = n + 1 WHERE id = ?",
              "INSERT INTO pg.counted AS c VALUES (?, 0) ON CONFLICT (id) DO UPDATE SET n = c.n + 1",
              "MERGE INTO pg.counted c USING (SELECT ? AS id) s ON c.id = s.id WHEN MATCHED THEN UPDATE SET n = n + 1")) {
        try (PreparedStatement statement = connection.prepareStatement(sql)) {
          for (int id = 0; id < 100; id++) {
            statement.setInt(1, id);
            statement.addBatch();
          }
          assertThat(statement.executeBatch()).hasSize(100).containsOnly(1);
        }
        assertThat(
                JdbcWrites.queryRows(direct, "SELECT DISTINCT xmin::text, cmin::text FROM counted"))
            .as(sql)
            .hasSize(1);
      }
    }
  }

  @ParameterizedTest
  @MethodSource("dev.setwise.loads.JdbcWrites#listSchemas")
  void returnsGeneratedKeys(String schema) throws IOException, SQLException {
    JdbcWrites.recreateTable(
        warehouse,
        schema,
        "keyed",
        "id " + JdbcWrites.getSerialKey(schema) + ", name varchar(9) UNIQUE, n integer DEFAULT 4");
    String insert = "INSERT INTO " + schema + ".keyed (name) VALUES ";
    try (Connection connection = JdbcWrites.connectSetwise(warehouse, schema);
        Statement statement = connection.createStatement();
        PreparedStatement batch =
            connection.prepareStatement(insert + "(?)", new String[] {"NAME", "id"})) {
      assertThat(statement.executeUpdate(insert + "('a'), ('b')", Statement.RETURN_GENERATED_KEYS))
          .isEqualTo(2);
      assertThat(JdbcWrites.readRows(statement.getGeneratedKeys())).containsExactly("1", "2");
      assertThat(
              statement.executeUpdate(
                  "UPDATE " + schema + ".keyed SET n = 5 WHERE id = 2", new int[] {3, 1}))
          .isEqualTo(1);
      assertThat(JdbcWrites.readRows(statement.getGeneratedKeys())).containsExactly("5|2");
      assertThat(statement.execute("SELECT 1", Statement.RETURN_GENERATED_KEYS)).isTrue();
      assertThat(JdbcWrites.readRows(statement.getGeneratedKeys())).isEmpty();
      for (int i = 0; i < 40; i++) {
        batch.setString(1, "n" + (99 - i));
        batch.addBatch();
      }
      assertThat(batch.executeBatch()).hasSize(40).containsOnly(1);
      assertThat(JdbcWrites.readRows(batch.getGeneratedKeys()))
          .startsWith(
              JdbcWrites.queryRows(
                      connection, "SELECT 'n99', min(id) FROM " + schema + ".keyed WHERE id > 2")
                  .getFirst())
          .isEqualTo(
              JdbcWrites.queryRows(
                  connection,
                  "SELECT name, id FROM " + schema + ".keyed WHERE id > 2 ORDER BY name DESC"));
      for (int i = 0; i < 20; i++) {
        batch.setString(1, i == 13 ? "a" : "m" + i);
        batch.addBatch();
      }
      BatchUpdateException error =
          catchThrowableOfType(BatchUpdateException.class, batch::executeBatch);
      assertThat(error.getUpdateCounts()).hasSize(13);
      assertThat(error.getSQLState()).isEqualTo("23505");
      assertThat(JdbcWrites.readRows(batch.getGeneratedKeys()))
          .isEqualTo(
              JdbcWrites.queryRows(
                  connection,
                  "SELECT name, id FROM " + schema + ".keyed WHERE name LIKE 'm%' ORDER BY id"));
    }
  }
}
