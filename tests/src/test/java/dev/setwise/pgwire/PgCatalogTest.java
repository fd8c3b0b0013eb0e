package dev.setwise.pgwire;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.server.service.ServerLimits;
import dev.setwise.testing.TestDatabase;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvFileSource;

/** Tests pg_catalog through pgjdbc's metadata, psql, and the query patterns of BI tools. */
class PgCatalogTest extends PgWireFixture {
  private final Map<String, Connection> connectionsByClient = new HashMap<>();

  @Test
  void answersJdbcMetadata() throws SQLException {
    try (Connection connection = server.openConnection("bob", "")) {
      DatabaseMetaData metadata = connection.getMetaData();
      assertThat(readRows(metadata.getCatalogs())).containsExactly("test");
      assertThat(readRows(metadata.getSchemas(), "TABLE_SCHEM"))
          .containsExactly("crm", "inbox", "information_schema", "pg_catalog", "sales", "shop");
      assertThat(
              readRows(
                  metadata.getTables(null, null, "%s", new String[] {"TABLE", "VIEW"}),
                  "TABLE_SCHEM",
                  "TABLE_NAME",
                  "TABLE_TYPE",
                  "REMARKS"))
          .contains(
              "crm|customers|TABLE|null",
              "inbox|wishes|TABLE|null",
              "shop|books|TABLE|null",
              "sales|prices|VIEW|Book prices");
      assertThat(
              readRows(
                  metadata.getColumns(null, "shop", "books", null),
                  "COLUMN_NAME",
                  "TYPE_NAME",
                  "COLUMN_SIZE",
                  "DECIMAL_DIGITS",
                  "IS_NULLABLE"))
          .containsExactly(
              "isbn|varchar|13|0|NO", "title|text|2147483647|0|NO", "price|numeric|8|2|YES");
      assertThat(
              readRows(metadata.getPrimaryKeys(null, "shop", "orders"), "COLUMN_NAME", "KEY_SEQ"))
          .containsExactly("line|1", "id|2");
      assertThat(
              readRows(metadata.getPrimaryKeys(null, "crm", "customers"), "COLUMN_NAME", "PK_NAME"))
          .containsExactly("id|customers_pkey");
      assertThat(
              readRows(
                  metadata.getImportedKeys(null, "shop", "orders"),
                  "FKCOLUMN_NAME",
                  "PKTABLE_NAME",
                  "DELETE_RULE",
                  "PK_NAME"))
          .containsExactly("isbn|books|0|books_pkey");
      assertThat(readRows(metadata.getExportedKeys(null, "shop", "books"), "FKTABLE_NAME"))
          .containsExactly("orders");
      assertThat(
              readRows(
                  metadata.getIndexInfo(null, "shop", "orders", false, true),
                  "INDEX_NAME",
                  "COLUMN_NAME"))
          .containsExactly("orders_pkey|line", "orders_pkey|id", "orders_day|day");
      assertThat(
              readRows(
                  metadata.getBestRowIdentifier(null, "shop", "books", 0, true), "COLUMN_NAME"))
          .containsExactly("isbn");
      assertThat(readRows(metadata.getTypeInfo(), "TYPE_NAME")).contains("int4", "jsonb", "_text");
      assertThat(readRows(metadata.getTablePrivileges(null, "shop", "books"), "PRIVILEGE"))
          .contains("SELECT");
      assertThat(readRows(metadata.getProcedures(null, "shop", null))).isEmpty();
      assertThat(readRows(metadata.getFunctions(null, "shop", null))).isEmpty();
      assertThat(readRows(metadata.getUDTs(null, "shop", null, null))).isEmpty();
      assertThat(metadata.getSQLKeywords()).isNotNull();
      assertThat(metadata.getMaxColumnNameLength()).isEqualTo(63);
      assertThat(metadata.getDefaultTransactionIsolation())
          .isEqualTo(Connection.TRANSACTION_READ_COMMITTED);
    }
  }

  @Test
  void answersPsql() throws Exception {
    String output =
        runClient(
            """
            \\dt
            \\dv
            \\l
            \\d shop.orders
            \\d books
            \\copy shop.notes FROM STDIN CSV
            7,"a, b"
            \\.
            \\copy (SELECT * FROM shop.notes) TO 'notes.csv' CSV HEADER
            SELECT w.isbn, b.price FROM inbox.wishes w JOIN shop.books b USING (isbn);
            """,
            "psql",
            "-X",
            "-A",
            "-v",
            "ON_ERROR_STOP=1");
    assertThat(output.lines())
        .contains(
            "crm|customers|table|ana",
            "inbox|wishes|table|ana",
            "sales|prices|view|ana",
            "isbn|character varying(13)|||",
            "price|numeric(8,2)|||",
            "b1|12.50",
            "COPY 1");
    assertThat(output)
        .contains(
            "test|ana|UTF8",
            "\"orders_pkey\" PRIMARY KEY, btree (line, id)",
            "\"orders_day\" btree (day)",
            "TABLE \"shop.orders\" CONSTRAINT \"orders_isbn_fkey\" FOREIGN KEY (isbn) REFERENCES shop.books(isbn) ON DELETE CASCADE");
    assertThat(directory.resolve("notes.csv")).hasContent("id,note\n7,\"a, b\"");
  }

  @Test
  void readsKeysOfManyTablesAsOfOne() throws Exception {
    for (TestDatabase database : List.of(shop, crm)) {
      database.executeScript("CREATE TABLE bulk_0 (a int, b int, PRIMARY KEY (b, a))");
      for (int i = 1; i < 10; i++) {
        database.executeScript(
            "CREATE TABLE bulk_%1$d (x int UNIQUE, y int, CONSTRAINT fk_%1$d FOREIGN KEY (y, x) REFERENCES bulk_0 (b, a) ON DELETE CASCADE)"
                .formatted(i));
      }
    }
    // Another server has not cached the table names.
    try (EmbeddedPgWireServer other =
            new EmbeddedPgWireServer(topologyFile, ServerLimits.DEFAULT, null);
        Connection connection = other.openConnection("bob", "")) {
      for (String table : List.of("shop.bulk_0", "shop.bulk_1", "crm.bulk_0", "crm.bulk_1")) {
        for (String sql :
            List.of(
                "SELECT *, _definition FROM pg_constraint WHERE conrelid = ",
                "SELECT *, _definition FROM pg_index WHERE indrelid = ")) {
          // The subquery keeps the condition from selecting one table in the scan.
          assertThat(
                  readRows(
                      connection,
                      sql + "(SELECT oid FROM pg_class WHERE _qualified_name = '" + table + "')"))
              .isNotEmpty()
              .containsExactlyInAnyOrderElementsOf(
                  readRows(connection, sql + "'" + table + "'::regclass"));
        }
      }
    } finally {
      for (TestDatabase database : List.of(shop, crm)) {
        database.executeScript(
            "DROP TABLE bulk_9, bulk_8, bulk_7, bulk_6, bulk_5, bulk_4, bulk_3, bulk_2, bulk_1, bulk_0");
      }
    }
  }

  @Test
  void keepsOidsInAnotherProcessAndScope() throws Exception {
    String sql = "SELECT 'sales.prices'::regclass::oid";
    try (Connection remote = server.openConnection("bi", "");
        Connection embedded = DriverManager.getConnection("jdbc:setwise:" + topologyFile)) {
      assertThat(readRows(remote, sql)).isEqualTo(readRows(embedded, sql));
    }
  }

  /** Each step uses the statements, joins and functions by which its client syncs a schema. */
  @ParameterizedTest(name = "{0}")
  @CsvFileSource(resources = "schema-sync.csv", delimiter = ';', quoteCharacter = '`')
  void answersSchemaSync(String step, String sql, String expectedRows) throws SQLException {
    String client = step.substring(0, step.indexOf(' '));
    if (!connectionsByClient.containsKey(client)) {
      connectionsByClient.put(client, server.openConnection("bob", ""));
    }
    List<String> rows = new ArrayList<>();
    try (Statement statement = connectionsByClient.get(client).createStatement()) {
      for (boolean hasRows = statement.execute(sql);
          hasRows || statement.getUpdateCount() >= 0;
          hasRows = statement.getMoreResults()) {
        rows.addAll(hasRows ? readRows(statement.getResultSet()) : List.of());
      }
    }
    assertThat(String.join(" ", rows)).as(step).isEqualTo(Objects.toString(expectedRows, ""));
  }

  @AfterAll
  void closeConnections() throws SQLException {
    for (Connection connection : connectionsByClient.values()) {
      connection.close();
    }
  }
}
