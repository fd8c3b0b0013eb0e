package dev.setwise.interfaces;

import static dev.setwise.interfaces.InterfaceTestEnvironment.catchSqlException;
import static dev.setwise.interfaces.InterfaceTestEnvironment.readRows;
import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.Setwise;
import dev.setwise.core.catalog.Catalog;
import dev.setwise.testing.TestDatabase;
import dev.setwise.testing.TestServers;
import dev.setwise.topology.Context;
import dev.setwise.topology.Topology;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Map;
import org.apache.calcite.rel.type.RelDataTypeSystem;
import org.apache.calcite.schema.Schema;
import org.apache.calcite.schema.Table;
import org.apache.calcite.schema.lookup.LikePattern;
import org.apache.calcite.sql.type.SqlTypeFactoryImpl;
import org.apache.calcite.util.ImmutableBitSet;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests the catalog, and compares {@code information_schema} with PostgreSQL's own. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class InformationSchemaTest {
  /** The DDL of the tables that every engine has. */
  private static final String COMMON_DDL =
      """
      CREATE TABLE parent (a int NOT NULL, b int NOT NULL, email varchar(40) UNIQUE,
        PRIMARY KEY (a, b));
      CREATE TABLE child (id int NOT NULL PRIMARY KEY, a int, b int, c int, d int,
        price numeric(8, 2) NOT NULL,
        CONSTRAINT first_parent FOREIGN KEY (a, b) REFERENCES parent (a, b) ON DELETE CASCADE
          ON UPDATE CASCADE,
        CONSTRAINT second_parent FOREIGN KEY (c, d) REFERENCES parent (a, b) ON DELETE SET NULL
          ON UPDATE RESTRICT);
      CREATE VIEW emails AS SELECT email FROM parent
      """;

  private static final String KEYS_QUERY =
      """
      SELECT t.table_name, t.constraint_name, constraint_type, column_name, ordinal_position,
        position_in_unique_constraint, unique_constraint_name, update_rule, delete_rule
      FROM information_schema.table_constraints t
        JOIN information_schema.key_column_usage k USING (constraint_schema, constraint_name)
        LEFT JOIN information_schema.referential_constraints r
          USING (constraint_schema, constraint_name)
      WHERE t.table_schema = '%s' AND t.table_name IN ('parent', 'child')
      """;

  private final TestDatabase postgresql = TestServers.getPostgresql().createDatabase();
  private final TestDatabase mariadb = TestServers.getMariadb().createDatabase();
  private Path directory;
  private Path topologyFile;
  private Connection connection;
  private Connection referenceConnection;

  @BeforeAll
  void createDatabases(@TempDir Path tempDirectory) throws IOException, SQLException {
    directory = tempDirectory;
    postgresql.executeScript(COMMON_DDL);
    postgresql.executeScript(
        """
        CREATE TYPE mood AS ENUM ('low', 'high');
        CREATE TABLE "All Types" (a boolean, b smallint, c bigint, d numeric, e real, f float8,
          g char(5), h text, i varchar, j date, k time, l timestamp(3), m timestamptz, n interval,
          o uuid, p bytea, q jsonb, r int[], s mood, t inet, u timetz[], v varchar(3)[]);
        CREATE TABLE deferred (b int, a int,
          FOREIGN KEY (b, a) REFERENCES parent (b, a) DEFERRABLE INITIALLY DEFERRED);
        CREATE SCHEMA scratch
        """);
    mariadb.executeScript(COMMON_DDL);
    try (Connection sqlite =
            DriverManager.getConnection("jdbc:sqlite:" + directory.resolve("lite.db"));
        Statement statement = sqlite.createStatement()) {
      statement.executeUpdate(COMMON_DDL);
    }
    Files.writeString(
        Files.createDirectory(directory.resolve("inbox")).resolve("names.csv"),
        "name,amount\nchild,1\nabsent,2\n");
    topologyFile =
        Files.writeString(
            directory.resolve("setwise.yaml"),
            """
            servers:
              pg: {url: "%s", user: %s, password: "%s"}
              my: {url: "%s", user: %s, password: "%s"}
              lite: {path: lite.db}
              files: {path: inbox}
              unset: {url: "${SETWISE_TEST_UNSET_URL}"}
            contexts:
              test: {down: unset, public: pg.public, my: my, lite: lite, inbox: files,
                     scratch: pg.scratch, both: [pg.public, my]}
              complete: {public: pg.public, lite: lite, inbox: files}
              shadowed: {information_schema: pg.information_schema}
            default_context: test
            """
                .formatted(
                    postgresql.getJdbcUrl(),
                    postgresql.getUser(),
                    postgresql.getPassword(),
                    mariadb.getJdbcUrl(),
                    mariadb.getUser(),
                    mariadb.getPassword()));
    connection = DriverManager.getConnection("jdbc:setwise:" + topologyFile);
    referenceConnection = postgresql.openConnection();
  }

  @AfterAll
  void dropDatabases() throws SQLException {
    connection.close();
    referenceConnection.close();
    postgresql.close();
    mariadb.close();
  }

  private void assertSameRows(String sql, String referenceSql) throws SQLException {
    assertThat(readRows(connection, sql))
        .isNotEmpty()
        .containsExactlyInAnyOrderElementsOf(readRows(referenceConnection, referenceSql));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT schema_name FROM information_schema.schemata"
            + " WHERE schema_name IN ('public', 'scratch', 'information_schema')",
        "SELECT table_schema, table_name, table_type, is_typed FROM information_schema.tables"
            + " WHERE table_schema = 'public'",
        """
        SELECT table_name, column_name, ordinal_position, is_nullable, data_type, udt_name,
          character_maximum_length, character_octet_length, numeric_precision, numeric_scale,
          numeric_precision_radix, datetime_precision, dtd_identifier
        FROM information_schema.columns WHERE table_schema LIKE 'pub%'
        """,
        """
        SELECT table_name, column_name, ordinal_position FROM information_schema.columns
        WHERE table_schema = 'information_schema' AND table_name IN ('schemata', 'tables',
          'columns', 'table_constraints', 'key_column_usage', 'referential_constraints')
        """,
        """
        SELECT constraint_schema, constraint_name, table_name, constraint_type, is_deferrable,
          initially_deferred, enforced
        FROM information_schema.table_constraints
        WHERE constraint_schema = 'public' AND constraint_type <> 'CHECK'
        """,
        """
        SELECT constraint_name, column_name, ordinal_position, position_in_unique_constraint
        FROM information_schema.key_column_usage WHERE lower(table_schema) = 'public'
        """,
        """
        SELECT constraint_name, unique_constraint_schema, unique_constraint_name, delete_rule
        FROM information_schema.referential_constraints WHERE constraint_schema = 'public'
        """,
        """
        SELECT t.table_name, (SELECT count(*) FROM information_schema.columns c
          WHERE c.table_schema = t.table_schema AND c.table_name = t.table_name)
        FROM INFORMATION_SCHEMA.TABLES t WHERE t.table_schema = 'public'
        """,
        """
        SELECT table_name, column_name FROM information_schema.tables t
          JOIN information_schema.columns USING (table_schema, table_name)
        WHERE t.table_schema LIKE '%ublic' AND t.table_schema NOT IN ('a', 'b')
        """,
        """
        SELECT count(*) FROM information_schema.columns
        WHERE (table_schema = 'public' AND table_name = 'child')
          OR (table_schema = 'scratch' AND ordinal_position > 1)
        """
      })
  void returnsSameRowsAsPostgresql(String sql) throws SQLException {
    assertSameRows(sql, sql);
  }

  @ParameterizedTest
  @ValueSource(strings = {"public", "my", "lite"})
  void describesEveryEngineWithPostgresqlValues(String schema) throws SQLException {
    for (String sql :
        List.of(
            KEYS_QUERY,
            "SELECT table_name, table_type FROM information_schema.tables"
                + " WHERE table_schema = '%s' AND table_name IN ('child', 'emails')",
            "SELECT column_name, is_nullable, data_type, numeric_precision, numeric_scale"
                + " FROM information_schema.columns"
                + " WHERE table_schema = '%s' AND column_name IN ('price', 'email')")) {
      assertSameRows(sql.formatted(schema), sql.formatted("public"));
    }
  }

  @Test
  void describesFilesAndUnionsWithoutConstraints() throws SQLException {
    assertThat(
            readRows(
                connection,
                "SELECT table_catalog, table_name, column_name, data_type"
                    + " FROM information_schema.columns WHERE table_schema = 'inbox'"
                    + " ORDER BY ordinal_position"))
        .containsExactly("test,names,name,text", "test,names,amount,bigint");
    assertThat(
            readRows(
                connection,
                "SELECT * FROM information_schema.table_constraints"
                    + " WHERE table_schema IN ('both', 'inbox')"))
        .isEmpty();
    assertThat(
            readRows(
                connection,
                "SELECT name, is_insertable_into FROM inbox.names"
                    + " LEFT JOIN information_schema.tables"
                    + " ON table_name = name AND table_schema = 'both' ORDER BY 1"))
        .containsExactly("absent,", "child,NO");
  }

  @Test
  void opensOnlyServersThatParameterSelects() throws SQLException {
    try (PreparedStatement statement =
        connection.prepareStatement(
            "SELECT count(*) FROM information_schema.tables WHERE table_schema = ?")) {
      statement.setString(1, "lite");
      assertThat(readRows(statement.executeQuery())).containsExactly("3");
      statement.setString(1, "down");
      assertThat(catchSqlException(() -> readRows(statement.executeQuery())).getMessage())
          .contains("SETWISE_TEST_UNSET_URL");
      statement.setString(1, null);
      assertThat(readRows(statement.executeQuery())).containsExactly("0");
    }
    assertThat(readRows(connection, "SELECT * FROM information_schema.schemata")).hasSize(9);
  }

  @Test
  void returnsCurrentRowsFromCachedPlan() throws SQLException {
    String sql =
        "SELECT column_name FROM information_schema.columns WHERE table_schema = 'scratch'";
    assertThat(readRows(connection, sql)).isEmpty();
    postgresql.executeScript("CREATE TABLE scratch.t (a int)");
    assertThat(readRows(connection, sql)).containsExactly("a");
    postgresql.executeScript("ALTER TABLE scratch.t ADD b int");
    assertThat(readRows(connection, sql)).containsExactly("a", "b");
    postgresql.executeScript("DROP TABLE scratch.t");
    assertThat(readRows(connection, sql)).isEmpty();
  }

  @Test
  void suppliesRowsToWritesInMapping() throws IOException {
    Path mapping =
        Files.writeString(
            directory.resolve("copy.sql"),
            """
            CREATE TEMP TABLE found AS
              SELECT table_name FROM information_schema.tables WHERE table_schema = :source;
            FOR EACH t IN (SELECT table_name FROM information_schema.tables
                WHERE table_schema = 'inbox') DO
              INSERT INTO public."All Types" (h) SELECT table_name || :t.table_name FROM found;
            END FOR;
            """);
    try (Setwise setwise = Setwise.open(topologyFile)) {
      setwise.run(mapping, Map.of("source", "lite"));
      assertThat(setwise.query("SELECT h FROM public.\"All Types\" ORDER BY 1"))
          .map(row -> row.get("h"))
          .containsExactly("childnames", "emailsnames", "parentnames");
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "DELETE FROM information_schema.tables",
        "INSERT INTO information_schema.tables (table_name) VALUES ('t')",
        "CREATE TABLE information_schema.t AS SELECT 1 AS a",
        "TRUNCATE information_schema.columns"
      })
  void rejectsWrites(String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      assertThat(catchSqlException(() -> statement.execute(sql)).getSQLState()).isEqualTo("25006");
    }
  }

  @Test
  void prefersLogicalSchemaWithSameName() {
    try (Setwise setwise = Setwise.open(topologyFile, "shadowed")) {
      assertThat(
              setwise.query(
                  "SELECT 1 FROM information_schema.schemata WHERE schema_name = 'pg_catalog'"))
          .hasSize(1);
    }
  }

  @Test
  void listsSystemTablesInJdbcMetadataOnlyOnRequest() throws SQLException {
    DatabaseMetaData metadata = connection.getMetaData();
    assertThat(readRows(metadata.getSchemas(), "TABLE_SCHEM")).doesNotContain("information_schema");
    assertThat(readRows(metadata.getTables(null, "in%", null, null), "TABLE_NAME"))
        .containsExactly("names");
    assertThat(
            readRows(
                metadata.getTables(null, null, "s%", new String[] {"SYSTEM TABLE"}),
                "TABLE_SCHEM",
                "TABLE_NAME",
                "TABLE_TYPE"))
        .containsExactly("information_schema,schemata,SYSTEM TABLE");
    assertThat(readRows(metadata.getColumns(null, "information_schema", "schemata", null)))
        .hasSize(7);
  }

  @Test
  void returnsSameRowsFromSnapshotAndCommandLine() throws SQLException {
    Path snapshot = directory.resolve("snapshot.json");
    String topology = topologyFile.toString();
    CommandResult.ofMain(
            "", "snapshot", "-t", topology, "-c", "complete", "-o", snapshot.toString())
        .assertSuccess();
    String viewsQuery =
        "SELECT table_schema, table_name FROM information_schema.tables"
            + " WHERE table_type = 'VIEW' AND table_schema <> 'information_schema' ORDER BY 1";
    assertThat(
            CommandResult.ofMain(
                    "", "query", "-t", topology, "-c", "complete", "--format", "csv", viewsQuery)
                .assertSuccess()
                .lines())
        .containsExactly("table_schema,table_name", "lite,emails", "public,emails");
    try (Setwise setwise = Setwise.fromSnapshot(snapshot);
        Connection snapshotConnection = setwise.connect()) {
      assertThat(readRows(snapshotConnection, viewsQuery))
          .containsExactly("lite,emails", "public,emails");
      assertThat(readRows(snapshotConnection, KEYS_QUERY.formatted("public")))
          .containsExactlyInAnyOrderElementsOf(
              readRows(referenceConnection, KEYS_QUERY.formatted("public")));
    }
  }

  @Test
  void exposesCalciteSchemasWithRowTypesAndStatistics() {
    try (Context context = Topology.loadFile(topologyFile, _ -> null).openContext("test")) {
      Catalog catalog = context.getCatalog();
      assertThat(catalog.subSchemas().getNames(LikePattern.any()))
          .contains("down", "both", "information_schema");
      Table parent = getTable(catalog, "my", "parent");
      assertThat(parent.getRowType(new SqlTypeFactoryImpl(RelDataTypeSystem.DEFAULT)))
          .extracting(rowType -> rowType.getFullTypeString())
          .isEqualTo(
              "RecordType(INTEGER NOT NULL a, INTEGER NOT NULL b, VARCHAR(40) email) NOT NULL");
      assertThat(parent.getStatistic().getKeys()).containsExactly(ImmutableBitSet.of(0, 1));
      assertThat(getTable(catalog, "both", "parent").getStatistic().getKeys()).isEmpty();
      assertThat(getTable(catalog, "inbox", "names").getStatistic().getRowCount()).isEqualTo(2);
      assertThat(getTable(catalog, "information_schema", "tables").getJdbcTableType())
          .isEqualTo(Schema.TableType.SYSTEM_TABLE);
    }
  }

  private static Table getTable(Catalog catalog, String schema, String table) {
    return catalog.subSchemas().get(schema).tables().get(table);
  }
}
