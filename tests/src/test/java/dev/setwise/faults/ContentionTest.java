package dev.setwise.faults;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.common.util.concurrent.Uninterruptibles;
import dev.setwise.adapters.jdbc.JdbcStatements;
import dev.setwise.loads.TestWarehouse;
import dev.setwise.planner.Session;
import dev.setwise.planner.query.StatementResult;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.algebra.Strategy;
import dev.setwise.testing.TestSampling;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.sql.Connection;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.concurrent.Future;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import java.util.zip.InflaterInputStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.sqlite.BusyHandler;

/** Tests contention for table locks, row locks and pooled connections. */
class ContentionTest extends FaultInjectionFixture {
  private static final String UPSERT =
      "LOAD %s.target UPSERT KEY (n) AS SELECT -1 AS n, 'new' AS note";

  @ParameterizedTest
  @ValueSource(strings = {"pg", "maria", "lite"})
  void rollsBackMappingOnLockTimeout(String schema) throws Exception {
    createWarehouse("lock_timeout: 1");
    createTargetTable(schema);
    createTargetTable(getOtherSchema(schema));
    try (Connection otherConnection =
        beginLockingTransaction(schema, "UPDATE target SET note = 'theirs'")) {
      SetwiseException error =
          warehouse.expectFailure(
              "DELETE FROM "
                  + getOtherSchema(schema)
                  + ".target; CREATE TABLE "
                  + getOtherSchema(schema)
                  + ".made AS SELECT 1 AS n; "
                  + UPSERT.formatted(schema));
      otherConnection.rollback();
      assertThat(error.render())
          .contains("server " + schema, "(55P03)", "lock_timeout", "Nothing was written.");
    }
    assertThat(queryDirectly(schema, "SELECT note FROM target")).containsExactly("old");
    assertUnchanged(getOtherSchema(schema));
    assertThat(warehouse.expectFailure("TABLE " + getOtherSchema(schema) + ".made").sqlState())
        .isEqualTo("42P01");
  }

  @ParameterizedTest
  @CsvSource({
    "pg, LOCK target",
    "maria, LOCK TABLES target WRITE",
    "lite, COMMIT; BEGIN EXCLUSIVE"
  })
  void cancelsLockWaitDuringPlanning(String schema, String lock) throws Exception {
    createWarehouse("lock_timeout: 600, connect_timeout: 2");
    createTargetTable(schema);
    try (Connection otherConnection = beginLockingTransaction(schema, lock.split("; ", -1))) {
      assertCancels("SELECT * FROM " + schema + ".target", () -> isWaitingForLock(schema));
      otherConnection.rollback();
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"pg", "maria", "lite"})
  void cancelsRowLockWait(String schema) throws Exception {
    createWarehouse("lock_timeout: 600");
    createTargetTable(schema);
    try (Connection otherConnection =
        beginLockingTransaction(schema, "UPDATE target SET note = 'theirs'")) {
      assertCancels("DELETE FROM " + schema + ".target", () -> isWaitingForLock(schema));
      otherConnection.rollback();
    }
    assertUnchanged(schema);
  }

  @Test
  void timesOutAndCancelsOnExhaustedPool() throws Exception {
    createWarehouse("pool_size: 1, pool_timeout: 2");
    createNumbersView("pg", 100_000_000);
    createTargetTable("maria");
    try (Session session = warehouse.openSession();
        StatementResult openResult =
            session.executeStatements("SELECT * FROM pg.numbers", Map.of())) {
      assertThat(openResult.readNextBatch()).isNotNull();
      String load =
          "DELETE FROM maria.target; INSERT INTO maria.target SELECT * FROM pg.numbers LIMIT 1";
      assertThat(warehouse.expectFailure(load).render())
          .contains("server pg", "(53300)", "pool_size", "Nothing was written.");
      assertCancels("SELECT * FROM pg.numbers", () -> hasStackFrameOf(Semaphore.class));
    }
    assertUnchanged("maria");
  }

  /**
   * Verifies that a catalog query needs no pooled connection, because each transaction holds its
   * connection during the query.
   */
  @ParameterizedTest
  @ValueSource(strings = {"pg", "maria"})
  void queriesCatalogWhilePoolIsExhausted(String schema) throws IOException {
    createWarehouse("pool_size: 1, pool_timeout: 5");
    createTargetTable(schema);
    warehouse.recreateTable(schema, "later", "n int");
    try (Session session = warehouse.openSession()) {
      session.setAutoCommit(false);
      session.executeStatements("DELETE FROM " + schema + ".target", Map.of()).close();
      session.executeStatements("INSERT INTO " + schema + ".later VALUES (1)", Map.of()).close();
      session.commitTransaction();
    }
    assertThat(queryDirectly(schema, "SELECT n FROM later")).containsExactly("1");
  }

  /** Runs two loads that both read the target before either commits. */
  @ParameterizedTest
  @ValueSource(strings = {"pg", "maria", "lite"})
  void preventsDuplicateKeysInConcurrentLoads(String schema) throws Exception {
    createWarehouse("");
    warehouse.recreateTable(schema, "target", "n int PRIMARY KEY, note varchar(9)");
    String load =
        "LOAD "
            + schema
            + ".target UPSERT KEY (n) AS SELECT n, '%s' AS note FROM generate_series(1, 500) n";
    try (Session firstSession = warehouse.openSession()) {
      firstSession.setAutoCommit(false);
      firstSession.executeStatements(load.formatted("first"), Map.of()).close();
      Future<String> secondLoad =
          startInBackground(() -> {
            try {
              warehouse.executeUpdate(load.formatted("second"));
              return "second";
            } catch (SetwiseException e) {
              assertThat(e.sqlState()).as(e.render()).isIn("23505", "40001");
              return "first";
            }
          });
      waitUntil("the second load to block on a lock", () -> isWaitingForLock(schema));
      firstSession.commitTransaction();
      String winner = secondLoad.get();
      assertThat(warehouse.queryRows("SELECT note, count(*) FROM " + schema + ".target GROUP BY 1"))
          .containsExactly(winner + "|500");
    }
  }

  @Test
  void preservesAllRowsOfConcurrentFileAppends() throws Exception {
    createWarehouse("");
    warehouse.writeFile("outbox/rows.csv", "n\n0\n");
    Callable<Long> writer =
        () -> {
          long insertedCount = 0;
          while (insertedCount < 25) {
            try {
              insertedCount += warehouse.executeUpdate("INSERT INTO outbox.rows VALUES (1)");
            } catch (SetwiseException e) {
              assertThat(e.render()).contains("(40001)", "Nothing was written.");
            }
          }
          return insertedCount;
        };
    for (Future<Long> writerFuture :
        Stream.generate(() -> startInBackground(writer)).limit(4).toList()) {
      writerFuture.get();
    }
    assertThat(warehouse.queryRows("SELECT sum(n) FROM outbox.rows")).containsExactly("100");
  }

  static Stream<Arguments> listAccountTables() {
    return TestSampling.sampleCases(
        2,
        List.of(
            Arguments.of("maria", 8000), Arguments.of("pg", 120000), Arguments.of("lite", 8000)));
  }

  /** Uses more keys than fit in one batch, so that a lookup executes several statements. */
  @ParameterizedTest
  @MethodSource("listAccountTables")
  void readsConsistentTotalDuringConcurrentTransfers(String schema, int accountCount)
      throws Exception {
    createWarehouse("");
    warehouse.executeDirectly("lite", "PRAGMA journal_mode = WAL");
    warehouse.recreateTable(schema, "accounts", "id int PRIMARY KEY, balance bigint");
    String idSource = " FROM generate_series(1, " + accountCount + ") id";
    warehouse.executeUpdate(
        "INSERT INTO "
            + schema
            + ".accounts SELECT id, 100"
            + idSource
            + "; COPY (SELECT id"
            + idSource
            + ") TO inbox.ids");
    AtomicLong transferCount = new AtomicLong();
    AtomicBoolean stopRequested = new AtomicBoolean();
    Future<Long> writer =
        startInBackground(() -> {
          try (Connection connection = warehouse.openConnection(schema)) {
            for (Random random = new Random(1);
                !stopRequested.get();
                transferCount.incrementAndGet()) {
              JdbcStatements.executeSql(
                  connection,
                  "UPDATE accounts SET balance = balance + CASE id WHEN %1$d THEN -7 ELSE 7 END WHERE id IN (%1$d, %2$d)"
                      .formatted(
                          1 + random.nextInt(accountCount / 2),
                          accountCount - random.nextInt(accountCount / 2)));
              Thread.sleep(1);
            }
            return transferCount.get();
          }
        });
    try {
      for (Strategy strategy : Strategy.values()) {
        String totalQuery =
            "SELECT /*+ %s(a) */ sum(a.balance) FROM inbox.ids i JOIN %s.accounts a USING (id)"
                .formatted(strategy, schema);
        long initialTransferCount = transferCount.get();
        for (int iteration = 0;
            iteration < 2 || (transferCount.get() < initialTransferCount + 20 && !writer.isDone());
            iteration++) {
          assertThat(warehouse.queryRows(totalQuery))
              .as(totalQuery)
              .containsExactly(Long.toString(100L * accountCount));
        }
      }
    } finally {
      stopRequested.set(true);
    }
    assertThat(writer.get()).isPositive();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT count(*) FROM inbox.huge",
        "INSERT INTO pg.target SELECT * FROM inbox.huge"
      })
  @Tag("extended")
  void cancelsFileTypeInference(String sql) throws Exception {
    createWarehouse("");
    createTargetTable("pg");
    ByteArrayOutputStream gzipMember = new ByteArrayOutputStream();
    try (OutputStream out = new GZIPOutputStream(gzipMember)) {
      out.write("1,a\n".repeat(1 << 20).getBytes(StandardCharsets.UTF_8));
    }
    // Concatenated gzip members are one valid file, here with two billion rows.
    try (OutputStream out = Files.newOutputStream(homeDirectory.resolve("inbox/huge.csv.gz"))) {
      ByteArrayOutputStream header = new ByteArrayOutputStream();
      try (OutputStream gzip = new GZIPOutputStream(header)) {
        gzip.write("n,note\n".getBytes(StandardCharsets.UTF_8));
      }
      header.writeTo(out);
      for (int i = 0; i < 2000; i++) {
        gzipMember.writeTo(out);
      }
    }
    try (Session firstSession = warehouse.openSession()) {
      Future<SetwiseException> error =
          startInBackground(
              () -> catchSetwiseException(() -> TestWarehouse.queryRows(firstSession, sql)));
      waitUntil("type inference to start", () -> hasStackFrameOf(InflaterInputStream.class));
      // A second statement waits for the type inference scan of the first.
      assertCancels(sql, () -> hasStackFrameOf(Uninterruptibles.class, ReentrantLock.class));
      firstSession.cancelStatements();
      assertThat(error.get().sqlState()).isEqualTo("57014");
    }
    assertUnchanged("pg");
  }

  /** Whether a statement is blocked by a lock in the database of {@code schema}. */
  private boolean isWaitingForLock(String schema) {
    return switch (schema) {
      case "pg" -> !queryDirectly(schema, POSTGRESQL_LOCK_WAITERS_QUERY).isEmpty();
      // The process list has no state for a row lock wait, so the elapsed seconds identify it.
      case "maria" ->
          !queryDirectly(
                  schema,
                  MARIADB_CONNECTION_COUNT_QUERY
                      + " AND command <> 'Sleep' AND (state LIKE 'Waiting for%lock' OR time >= 1)")
              .getFirst()
              .equals("0");
      default -> hasStackFrameOf(BusyHandler.class);
    };
  }

  /** Whether one thread's stack has a frame of each of {@code types}, or of a subclass of it. */
  private static boolean hasStackFrameOf(Class<?>... types) {
    return Thread.getAllStackTraces().values().stream()
        .anyMatch(stack ->
            Stream.of(types)
                .allMatch(type -> Stream.of(stack).anyMatch(frame -> isFrameOf(frame, type))));
  }

  private static boolean isFrameOf(StackTraceElement frame, Class<?> type) {
    try {
      return type.isAssignableFrom(
          Class.forName(frame.getClassName(), false, ContentionTest.class.getClassLoader()));
    } catch (ClassNotFoundException _) {
      // Hidden classes, such as those of lambdas, cannot be loaded by name.
      return false;
    }
  }
}
