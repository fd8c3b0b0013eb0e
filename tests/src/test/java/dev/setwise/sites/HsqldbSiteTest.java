package dev.setwise.sites;

import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.SiteSql;
import dev.setwise.core.type.DataType;
import dev.setwise.spi.ServerConfig;
import dev.setwise.spi.Site;
import dev.setwise.spi.SiteSession;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.LocalDate;
import java.time.ZoneOffset;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("extended")
class HsqldbSiteTest extends GenericSiteContract {
  private static final String SEQUENCE_FROM_CLAUSE = " FROM UNNEST(SEQUENCE_ARRAY(1, %d, 1)) %s";

  @Override
  String getJdbcUrl() {
    return "jdbc:hsqldb:mem:contract;hsqldb.tx=mvcc";
  }

  @Override
  protected void executeScript(String script) {
    super.executeScript(quoteLowerCaseNames(script));
  }

  /** Returns a serialization failure, because under MVCC a second writer does not block. */
  @Override
  protected Map.Entry<String, String> getLockConflictError() {
    return Map.entry("40001", "");
  }

  @Override
  protected List<String> getTextTypes() {
    return List.of(
        "varchar(20)", "varchar(20) COLLATE SQL_TEXT_UCC", "varchar(20) COLLATE \"German 0\"");
  }

  @Override
  protected String getUnboundedQuery() {
    return "SELECT x" + SEQUENCE_FROM_CLAUSE.formatted(50_000, "a(x)");
  }

  @Override
  protected String getSlowQuery() {
    return "SELECT sum(MOD(x + y, 7))"
        + SEQUENCE_FROM_CLAUSE.formatted(
            100_000, "a(x), UNNEST(SEQUENCE_ARRAY(1, 100000, 1)) b(y)");
  }

  /**
   * Returns a query that fails during fetching, because HSQLDB materializes the whole result before
   * it returns the first row.
   */
  @Override
  protected String getMidStreamFailureQuery() {
    return "SELECT CASE WHEN x < 50000 THEN x ELSE 99999999999999999999 END"
        + SEQUENCE_FROM_CLAUSE.formatted(60_000, "a(x)");
  }

  @Override
  protected void analyzeTable(TableProfile table) {}

  @Override
  protected boolean usesIndex(SiteSession session, SiteSql sql, TableProfile table) {
    String plan =
        queryValues(session, buildRawSql("EXPLAIN PLAN FOR " + sql.toSql(), DataType.TEXT))
            .toString();
    return !plan.matches("(?s).*table=" + table.name() + "\\b[^\\]]*?access=FULL SCAN.*");
  }

  /** Uses HSQLDB's default two-phase locking, under which a writer blocks a reader. */
  @Test
  void endsLockWaitAtReadTimeout() throws SQLException {
    String url = "jdbc:hsqldb:mem:locks";
    ServerConfig server =
        new ServerConfig(
            "shop", url, null, "sa", "", false, Map.of("read_timeout", 1), ZoneOffset.UTC);
    try (Connection lockHolder = DriverManager.getConnection(url, "sa", "");
        Statement statement = lockHolder.createStatement();
        Site lockingSite = createSite(server);
        SiteSession blockedSession = lockingSite.openSession(false)) {
      statement.execute("CREATE TABLE t (a int)");
      lockHolder.setAutoCommit(false);
      statement.execute("INSERT INTO t VALUES (1)");
      assertFails(
          "57014",
          "read_timeout",
          () -> queryValues(blockedSession, buildRawSql("SELECT a FROM t", DataType.INT)));
      lockHolder.rollback();
    }
  }

  @Override
  protected List<Object> getEdgeCaseValues(DataType type) {
    List<Object> values = super.getEdgeCaseValues(type);
    values.remove(LocalDate.of(1582, 10, 10));
    return values;
  }

  @Test
  void rejectsDateInGregorianCutoverGap() {
    assertValueRejected("date", LocalDate.of(1582, 10, 10));
  }
}
