package dev.setwise.planning;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.setwise.planner.Session;
import dev.setwise.planner.explain.PlanNode;
import dev.setwise.planner.explain.TransferStatistics;
import dev.setwise.scripts.ExecutionMode;
import dev.setwise.scripts.ScriptEnvironment;
import dev.setwise.scripts.TestScript;
import dev.setwise.spi.algebra.Strategy;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests that the chosen plan depends on the data, by counting the rows that are transferred. */
class StrategyChoiceTest {
  private static final int BOOK_COUNT = 120_000;

  private static final String SHOP_DDL =
      """
      CREATE TABLE books AS SELECT (9780000000000 + i)::varchar(13) AS isbn, i % 100 AS price,
        i % 1000 AS shelf, repeat('t', 40) AS title FROM generate_series(1, 120000) i;
      CREATE TABLE heap AS SELECT * FROM books;
      ALTER TABLE books ADD PRIMARY KEY (isbn);
      CREATE TABLE orders AS SELECT i AS id, i % 2000 AS cust, i % 7 AS amount,
        timestamp '2025-01-01' + i * interval '5 minutes' AS at FROM generate_series(1, 100000) i;
      CREATE INDEX ON orders (cust);
      CREATE INDEX orders_at ON orders (at);
      CREATE TABLE overstated WITH (autovacuum_enabled = off) AS SELECT isbn, price FROM books;
      ALTER TABLE overstated ADD PRIMARY KEY (isbn);
      CREATE TABLE understated WITH (autovacuum_enabled = off) AS SELECT isbn, price FROM books;
      ANALYZE;
      UPDATE pg_class SET reltuples = reltuples * 1000 WHERE oid = 'overstated'::regclass;
      UPDATE pg_class SET reltuples = reltuples / 1000 WHERE oid = 'understated'::regclass;
      """;

  private static ScriptEnvironment sandbox;

  @BeforeAll
  static void createSandbox() throws Exception {
    String text =
        "setup shop postgresql\n"
            + SHOP_DDL
            + "\nsetup replica postgresql read_only\n"
            + SHOP_DDL
            + """

            setup crm mariadb
            CREATE TABLE customers (id int PRIMARY KEY, land int, name varchar(40));
            INSERT INTO customers SELECT seq, seq % 10, concat('name ', seq) FROM seq_0_to_1999;
            CREATE TABLE stock (isbn varchar(13) PRIMARY KEY, note varchar(40), n int);
            INSERT INTO stock SELECT 9780000000000 + seq, md5(seq), seq FROM seq_1_to_60000;
            CREATE TABLE moves (id int PRIMARY KEY, cust int, n int, day date, KEY (cust));
            INSERT INTO moves SELECT seq, seq % 2000, seq % 60000, DATE '2025-01-01' + INTERVAL seq % 365 DAY FROM seq_1_to_60000;
            CREATE TABLE sales (item int, ticket int, cust int, PRIMARY KEY (item, ticket));
            INSERT INTO sales SELECT seq % 50, seq, seq % 1999 FROM seq_1_to_60000;
            ANALYZE TABLE customers, stock, moves, sales;

            """
            + generateIsbnFile("few", 900, 100)
            + generateIsbnFile("some", 20_000, 5)
            + generateIsbnFile("many", 70_000, 1)
            + generateIsbnFile("most", 400_000, 1);
    sandbox = new ScriptEnvironment(TestScript.parseScript(text));
    sandbox.setRoundTripMillis(0.1);
  }

  private static String generateIsbnFile(String name, int keyCount, int step) {
    return IntStream.range(0, keyCount)
        .mapToObj(i -> Long.toString(9_780_000_000_001L + (long) i * step % BOOK_COUNT))
        .collect(Collectors.joining("\n", "file inbox/" + name + ".csv\nisbn\n", "\n\n"));
  }

  @AfterAll
  static void closeSandbox() throws Exception {
    sandbox.close();
  }

  /** The row count, transfers and plan nodes of an executed query. */
  private record QueryProfile(
      long rowCount, List<TransferStatistics> transfers, List<PlanNode> nodes) {
    long countRowsFrom(String site) {
      return transfers.stream()
          .filter(transfer -> transfer.sourceSite().equals(site))
          .mapToLong(TransferStatistics::rowCount)
          .sum();
    }

    long countRowsTo(String site) {
      return transfers.stream()
          .filter(transfer -> transfer.targetSite().equals(site))
          .mapToLong(TransferStatistics::rowCount)
          .sum();
    }

    List<Strategy> listStrategies() {
      return nodes.stream().map(PlanNode::strategy).filter(Objects::nonNull).toList();
    }

    List<String> listStatements() {
      return nodes.stream().map(PlanNode::sql).filter(Objects::nonNull).toList();
    }

    List<String> listNotes() {
      return nodes.stream().flatMap(node -> node.notes().stream()).toList();
    }
  }

  private static QueryProfile profileQuery(String sql) {
    return profileQuery(ExecutionMode.CHOICE, sql);
  }

  private static QueryProfile profileQuery(ExecutionMode mode, String sql) {
    Session session = sandbox.getSession(mode);
    List<PlanNode> nodes = new ArrayList<>(List.of(session.explainStatements(sql, Map.of(), true)));
    for (int i = 0; i < nodes.size(); i++) {
      nodes.addAll(nodes.get(i).children());
    }
    return new QueryProfile(nodes.get(0).actual().rows(), session.getLastTransfers(), nodes);
  }

  /** A search for an item reads 1,200 rows, whatever the other key column selects from them. */
  @Test
  void scansTableIfIndexServesOnlyUnselectiveKeyColumn() {
    String sql =
        "SELECT o.id, s.cust FROM shop.orders o JOIN crm.sales s ON s.item = o.amount AND s.%s = o.cust WHERE o.id <= 2000";

    assertThat(profileQuery(sql.formatted("ticket")).countRowsFrom("crm")).isLessThan(1000);
    assertThat(profileQuery(sql.formatted("cust")).listStrategies())
        .containsExactly(Strategy.LOAD_ONCE);
  }

  private static String buildPriceQuery(String file, String table) {
    return "SELECT w.isbn, b.price FROM inbox."
        + file
        + " w LEFT JOIN "
        + table
        + " b USING (isbn)";
  }

  @ParameterizedTest
  @ValueSource(strings = {"shop", "replica"})
  void choosesIndexLookupForFewKeys(String site) {
    QueryProfile profile = profileQuery(buildPriceQuery("few", site + ".books"));
    assertThat(profile.listStrategies()).containsExactly(Strategy.PER_ROW_LOOKUP);
    assertThat(profile.listNotes()).contains("by index books_pkey");
    assertThat(profile.countRowsTo(site)).isEqualTo(900);
    assertThat(profile.countRowsFrom(site)).isLessThanOrEqualTo(900);
    assertThat(profile.rowCount()).isEqualTo(900);
  }

  @Test
  void batchesLookupKeysForMariaDb() {
    QueryProfile profile =
        profileQuery(
            ExecutionMode.PER_ROW_LOOKUP,
            "SELECT w.isbn, s.note FROM inbox.few w JOIN crm.stock s USING (isbn)");
    assertThat(profile.listStrategies()).containsExactly(Strategy.PER_ROW_LOOKUP);
    assertThat(profile.countRowsTo("crm")).isEqualTo(900);
    assertThat(profile.countRowsFrom("crm")).isLessThanOrEqualTo(600);
    assertThat(profile.rowCount()).isEqualTo(600);
  }

  @Test
  void choosesLoadOnceWhenMostRowsMatch() {
    QueryProfile profile = profileQuery(buildPriceQuery("most", "shop.books"));
    assertThat(profile.listStrategies()).containsExactly(Strategy.LOAD_ONCE);
    assertThat(profile.countRowsFrom("shop")).isEqualTo(BOOK_COUNT);
    assertThat(profile.countRowsTo("shop")).isZero();
  }

  @Test
  void choosesTempTableWhenSiteWouldMisplanBoundRows() {
    QueryProfile profile = profileQuery(buildPriceQuery("some", "shop.heap"));
    assertThat(profile.listStrategies()).containsExactly(Strategy.TEMP_TABLE_JOIN);
  }

  @Test
  void sendsKeyOnlyInputAsList() {
    QueryProfile profile =
        profileQuery(
            "SELECT sum(o.amount) FROM crm.customers c JOIN shop.orders o ON o.cust = c.id WHERE c.land = 3");
    assertThat(profile.listStrategies()).containsExactly(Strategy.PER_ROW_LOOKUP);
    assertThat(profile.listStatements())
        .anyMatch(sql -> sql.contains("= ANY"))
        .noneMatch(sql -> sql.contains("unnest"));
    assertThat(profile.countRowsTo("shop")).isEqualTo(200);
  }

  @Test
  void prunesFilterOnlyColumnsFromLookup() {
    QueryProfile profile =
        profileQuery(
            ExecutionMode.PER_ROW_LOOKUP,
            "SELECT w.isbn, s.n FROM inbox.few w JOIN crm.stock s USING (isbn) WHERE s.note > '8'");
    assertThat(profile.listStatements())
        .filteredOn(sql -> sql.contains("stock"))
        .singleElement()
        .asString()
        .containsOnlyOnce("`note`");
  }

  @Test
  void avoidsPushedDownJoinOnLowCardinalityKey() {
    QueryProfile profile =
        profileQuery(
            ExecutionMode.LOAD_ONCE,
            "SELECT max(o.id) FROM shop.orders o JOIN crm.moves m ON m.id = o.id AND m.id < 2000"
                + " JOIN replica.orders r ON r.id = m.n AND r.amount = o.amount");
    assertThat(profile.listStatements()).anyMatch(sql -> sql.contains("IS TRUE"));
  }

  @Test
  void forcesJoinOrderOnlyForExpensiveMariaDbJoin() {
    String join =
        "SELECT sum(m.n) FROM crm.moves m JOIN crm.customers c ON c.id = m.cust WHERE c.land ";
    assertThat(profileQuery(join + "<> 4").listStatements())
        .singleElement()
        .asString()
        .contains("STRAIGHT_JOIN");
    assertThat(profileQuery(join + "= 4 AND c.id < 30").listStatements())
        .noneMatch(sql -> sql.contains("STRAIGHT_JOIN"));
  }

  @Test
  void comparesMariaDbDateBeforeZeroDateCheck() {
    QueryProfile profile =
        profileQuery(
            "SELECT id FROM crm.moves WHERE day >= DATE '2025-12-01' AND day < DATE '2025-12-02'");
    assertThat(profile.listStatements())
        .singleElement()
        .asString()
        .containsPattern("`day` < DATE.*`day` >= DATE.*TO_DAYS");
    assertThat(profile.rowCount()).isEqualTo(164);
  }

  @Test
  void omitsSortCostForIndexOrder() {
    String queryPrefix = "SELECT isbn, shelf FROM shop.books ORDER BY ";
    assertThat(profileQuery(queryPrefix + "isbn LIMIT 5").nodes().get(0).millis()).isLessThan(1);
    assertThat(profileQuery(queryPrefix + "shelf LIMIT 5").nodes().get(0).millis())
        .isGreaterThan(5);
  }

  @Test
  void ignoresRowCountInconsistentWithPageCount() {
    assertThat(profileQuery(buildPriceQuery("few", "shop.understated")).listStrategies())
        .containsExactly(Strategy.PER_ROW_LOOKUP);
    assertThat(profileQuery(buildPriceQuery("most", "shop.overstated")).listStrategies())
        .containsExactly(Strategy.LOAD_ONCE);
  }

  @Test
  void choosesLoadOnceWhenSiteOverestimatesTable() {
    QueryProfile profile = profileQuery(buildPriceQuery("some", "shop.overstated"));
    assertThat(profile.listStrategies()).containsExactly(Strategy.LOAD_ONCE);
  }

  @Test
  @Timeout(120)
  void countsUnderestimatedDrivingTableOnceBeforeTransfer() {
    String sql =
        "SELECT w.isbn, b.price FROM replica.books w LEFT JOIN shop.books b USING (isbn)"
            + " WHERE w.isbn LIKE '%9%' AND w.isbn LIKE '%8%'";
    QueryProfile forcedProfile = profileQuery(ExecutionMode.TEMP_TABLE_JOIN, sql);
    assertThat(forcedProfile.listStrategies()).containsExactly(Strategy.TEMP_TABLE_JOIN);
    assertThat(forcedProfile.countRowsTo("staging")).isLessThanOrEqualTo(BOOK_COUNT);
    assertThat(forcedProfile.countRowsFrom("replica")).isLessThan(2 * BOOK_COUNT);
    QueryProfile profile = profileQuery(sql);
    assertThat(profile.rowCount()).isEqualTo(BOOK_COUNT);
    // Replanning chooses LOAD_ONCE, which the plan omits because one input is already at staging.
    // With some of the server's random samples, it first abandons a lookup that fills the buffer.
    assertThat(profile.countRowsFrom("shop")).isBetween((long) BOOK_COUNT, BOOK_COUNT * 3L / 2);
    assertThat(profile.countRowsFrom("staging")).isZero();
    assertThat(profile.countRowsTo("shop")).isLessThan(BOOK_COUNT / 2);
  }

  @Test
  void scansUnindexedTableOnceAndTransfersOnlyMatches() {
    QueryProfile profile = profileQuery(buildPriceQuery("few", "shop.heap"));
    assertThat(profile.listStrategies()).containsExactly(Strategy.PER_ROW_LOOKUP);
    assertThat(profile.listStatements()).filteredOn(sql -> sql.contains("heap")).hasSize(1);
    assertThat(profile.listNotes())
        .noneMatch(note -> note.contains("by index") || note.contains("batches"));
    assertThat(profile.countRowsFrom("shop")).isLessThanOrEqualTo(900);
  }

  private static final String WIDE_AGGREGATE =
      "SELECT b.shelf, max(b.title), max(b.title || b.isbn), sum(b.price)"
          + " FROM inbox.many w JOIN %s.books b USING (isbn) GROUP BY 1";

  @Test
  void joinsInTempTableUnderAggregate() {
    QueryProfile profile =
        profileQuery(ExecutionMode.TEMP_TABLE_JOIN, WIDE_AGGREGATE.formatted("shop"));
    assertThat(profile.listStrategies()).containsExactly(Strategy.TEMP_TABLE_JOIN);
    assertThat(profile.countRowsTo("shop")).isEqualTo(70_000);
    assertThat(profile.countRowsFrom("shop")).isZero();
    assertThat(profile.rowCount()).isEqualTo(1000);
  }

  @Test
  void avoidsTempTableOnReadOnlyServer() {
    QueryProfile profile =
        profileQuery(ExecutionMode.TEMP_TABLE_JOIN, WIDE_AGGREGATE.formatted("replica"));
    assertThat(profile.listStrategies()).containsExactly(Strategy.LOAD_ONCE);
    assertThat(profile.rowCount()).isEqualTo(1000);
    String hintedQuery =
        buildPriceQuery("few", "replica.books")
            .replace("SELECT", "SELECT /*+ TEMP_TABLE_JOIN(b) */");
    assertThatThrownBy(() -> profileQuery(hintedQuery))
        .hasMessage("TEMP_TABLE_JOIN is not possible for b");
  }

  @Test
  void splitsLookupKeysIntoBatches() {
    QueryProfile profile =
        profileQuery(ExecutionMode.PER_ROW_LOOKUP, buildPriceQuery("most", "replica.books"));
    assertThat(profile.countRowsTo("replica")).isEqualTo(BOOK_COUNT);
    assertThat(profile.countRowsFrom("replica")).isEqualTo(BOOK_COUNT);
    assertThat(profile.rowCount()).isEqualTo(400_000);
  }

  @Test
  void usesLookupForOverestimatedDrivingSide() {
    QueryProfile profile =
        profileQuery(
            "SELECT b.title FROM crm.stock s JOIN shop.books b USING (isbn) WHERE s.n % 1000 <= 0 OR s.n % 1000 > 999");
    assertThat(profile.listStrategies()).containsExactly(Strategy.PER_ROW_LOOKUP);
    assertThat(profile.rowCount()).isEqualTo(60);
    assertThat(profile.countRowsFrom("shop")).isLessThan(BOOK_COUNT / 2);
  }

  @Test
  void estimatesThatLookupRowsMatchTheirKeys() {
    QueryProfile profile =
        profileQuery(
            ExecutionMode.PER_ROW_LOOKUP,
            "SELECT w.isbn, s.note FROM inbox.few w JOIN crm.stock s USING (isbn)");
    assertThat(profile.nodes())
        .filteredOn(node -> node.title().startsWith("JOIN"))
        .singleElement()
        .satisfies(join -> assertThat(join.rows()).isBetween(500.0, 700.0));
  }

  @Test
  void pushesAggregateBelowExpensiveSingleSiteJoin() {
    QueryProfile profile =
        profileQuery(
            "SELECT b.price, sum(o.amount) FROM shop.books b JOIN shop.orders o ON o.cust = b.shelf GROUP BY 1");
    assertThat(profile.nodes())
        .filteredOn(node -> node.title().startsWith("Aggregate"))
        .hasSizeGreaterThan(1);
    assertThat(profile.rowCount()).isEqualTo(100);
  }

  @Test
  void returnsAllRowsForUnderestimatedDrivingSide() {
    QueryProfile profile =
        profileQuery(
            "SELECT b.title FROM crm.stock s JOIN replica.books b USING (isbn) WHERE s.note LIKE '%_%' AND s.isbn LIKE '%9%' AND s.isbn LIKE '%8%'");
    assertThat(profile.rowCount()).isEqualTo(60_000);
  }

  @Test
  void readsOnlyCorrelatedKeysForCountSubquery() {
    QueryProfile profile =
        profileQuery(
            "SELECT c.name, (SELECT count(*) FROM shop.orders o WHERE o.cust = c.id) FROM crm.customers c WHERE c.id < 20");
    assertThat(profile.listStrategies()).containsExactly(Strategy.PER_ROW_LOOKUP);
    assertThat(profile.countRowsTo("shop")).isEqualTo(20);
    assertThat(profile.countRowsFrom("shop")).isLessThanOrEqualTo(20);
    assertThat(profile.listNotes()).contains("by index orders_cust_idx");
  }

  @Test
  void sharesScanBetweenSubqueriesOnSameKey() {
    QueryProfile profile =
        profileQuery(
            "SELECT (SELECT count(*) FROM shop.orders o WHERE o.cust = c.id),"
                + " (SELECT max(at) FROM shop.orders o WHERE o.cust = c.id AND amount = 3) FROM crm.customers c");
    assertThat(profile.nodes())
        .filteredOn(node -> node.title().startsWith("shop.orders"))
        .hasSize(1);
  }

  @Test
  void decorrelatesSingleSiteSubqueryIntoJoin() {
    QueryProfile profile =
        profileQuery(
            "SELECT id, CASE WHEN amount > (SELECT avg(amount) FROM shop.orders x WHERE x.cust = o.cust) THEN 1 END FROM shop.orders o");
    assertThat(profile.transfers()).isEmpty();
    assertThat(profile.listStatements())
        .singleElement()
        .asString()
        .contains("GROUP BY")
        .doesNotContain("LATERAL");
  }

  @Test
  void readsCommonSubplanOnce() {
    String fromClause =
        " FROM crm.moves m JOIN shop.orders o ON o.id = m.n WHERE m.day = DATE '2025-03-01' AND o.amount ";
    String sql =
        "SELECT o.amount, sum(m.id)"
            + fromClause
            + "< 5 GROUP BY 1 HAVING sum(m.id) * 5 > (SELECT sum(m.n)"
            + fromClause;
    assertThat(profileQuery(sql + "< 5)").listStatements())
        .filteredOn(text -> text.contains("moves"))
        .hasSize(1);
    assertThat(profileQuery(sql + "< 6)").listStatements())
        .filteredOn(text -> text.contains("moves"))
        .hasSize(2);
    assertThat(sandbox.executeStatement(ExecutionMode.CHOICE, sql + "< 5)", Map.of()).rows())
        .isNotEmpty()
        .containsExactlyInAnyOrderElementsOf(
            sandbox.executeStatement(ExecutionMode.CHOICE, sql + "<= 4)", Map.of()).rows());
  }

  @Test
  void estimatesUnindexedMariaDbRangeFromMinMaxSample() {
    QueryProfile profile = profileQuery("SELECT id FROM crm.moves WHERE n > 54000");
    assertThat(profile.nodes().get(0).rows()).isBetween(3000.0, 9000.0);
  }

  @Test
  void computesRepeatedAggregateOnceInMariaDb() {
    QueryProfile profile = profileQuery("SELECT sum(n), avg(n) FROM crm.moves GROUP BY cust");
    assertThat(profile.listStatements()).singleElement().asString().containsOnlyOnce("SUM(");
  }

  @Test
  void pushesHavingClauseToMariaDb() {
    QueryProfile profile =
        profileQuery("SELECT cust FROM crm.moves GROUP BY cust HAVING min(id) < 8");
    assertThat(profile.listStatements()).singleElement().asString().contains("HAVING");
    assertThat(profile.rowCount()).isEqualTo(7);
  }

  @Test
  void aggregatesBeforeTransfer() {
    QueryProfile profile =
        profileQuery(
            ExecutionMode.LOAD_ONCE,
            "SELECT c.land, sum(o.amount) FROM shop.orders o JOIN crm.customers c ON c.id = o.cust GROUP BY 1");
    assertThat(profile.countRowsFrom("shop")).isEqualTo(2000);
    assertThat(profile.rowCount()).isEqualTo(10);
  }

  @Test
  void pushesLimitToDrivingSideOfLookup() {
    QueryProfile profile = profileQuery(buildPriceQuery("most", "shop.books") + " LIMIT 100");
    assertThat(profile.listStrategies()).containsExactly(Strategy.PER_ROW_LOOKUP);
    assertThat(profile.countRowsFrom("inbox")).isEqualTo(100);
    assertThat(profile.countRowsFrom("shop")).isLessThanOrEqualTo(100);
  }

  @Test
  void probesPrefixOfLargestTableForLimitOverInnerJoin() {
    String join = "SELECT b.title FROM inbox.most w JOIN shop.books b USING (isbn) ";
    QueryProfile profile = profileQuery(join + "LIMIT 100");
    assertThat(profile.listStrategies()).containsExactly(Strategy.PER_ROW_LOOKUP);
    assertThat(profile.rowCount()).isEqualTo(100);
    assertThat(profile.countRowsFrom("inbox") + profile.countRowsFrom("shop")).isLessThan(3000);
    String lateMatchQuery = join + "WHERE w.isbn - b.price > 9780000110000 LIMIT 100";
    assertThat(sandbox.executeStatement(ExecutionMode.CHOICE, lateMatchQuery, Map.of()).rows())
        .hasSize(100);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "trunc(at) = DATE '2025-02-01'",
        "CAST(at AS date) = DATE '2025-02-01'",
        "date_trunc('month', at) = TIMESTAMP '2025-02-01'",
        "extract(year FROM at) = 2024",
        "trunc(at) = trunc(sysdate) - 1",
        "at::date BETWEEN DATE '2025-02-01' AND DATE '2025-02-02'",
        "at = (SELECT max(at) FROM replica.orders)"
      })
  void usesIndexForFilterOnTruncatedColumn(String predicate) {
    QueryProfile profile = profileQuery("SELECT id FROM shop.orders WHERE " + predicate);
    assertThat(profile.listNotes()).contains("by index orders_at");
    assertThat(profile.listStatements())
        .noneMatch(sql -> sql.contains("trunc") || sql.contains("extract"));
  }
}
