package dev.setwise.sites;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.jar.JarOutputStream;
import java.util.zip.ZipEntry;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class GenericJoinsTest {
  @TempDir Path directory;

  private static void createBooksTable(String url) throws SQLException {
    try (Connection connection = DriverManager.getConnection(url);
        Statement statement = connection.createStatement()) {
      statement.execute(EngineJoins.BOOKS_DDL);
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"jdbc:h2:mem:joins;DB_CLOSE_DELAY=-1;IGNORECASE=TRUE", "jdbc:hsqldb:mem:joins"})
  @Tag("extended")
  void joinsAndModifiesKnownDatabase(String url) throws Exception {
    createBooksTable(url);
    EngineJoins joins = EngineJoins.of(directory, "url: '" + url + "'");
    joins.verifyInsertAndJoins();
    joins.verifyUpdateDeleteAndUpsert();
  }

  @Test
  @Tag("extended")
  void opensDuckDbFileAsSite() throws Exception {
    createBooksTable("jdbc:duckdb:" + directory.resolve("shop.duckdb"));
    EngineJoins joins = EngineJoins.of(directory, "path: shop.duckdb");
    joins.verifyInsertAndJoins();
    joins.verifyUpdateDeleteAndUpsert();
  }

  @Test
  void readsReadOnlyDatabase() throws Exception {
    String url = "jdbc:hsqldb:file:" + directory.resolve("shop");
    createBooksTable(url + ";shutdown=true");
    EngineJoins joins = EngineJoins.of(directory, "url: '" + url + ";readonly=true;shutdown=true'");
    assertThat(joins.executeSql("", "SELECT count(*) FROM shop.books")).containsExactly("0");
    assertThatThrownBy(joins::verifyInsertAndJoins).hasMessageContaining("server db is read-only");
  }

  /**
   * Uses Derby, which has no dedicated adapter. It pads text in comparisons, and its driver does
   * not support java.time.
   */
  @Test
  void supportsLookupAndInsertInUnknownDatabase() throws Exception {
    System.setProperty("derby.stream.error.file", "target/derby.log");
    createBooksTable("jdbc:derby:memory:joins;create=true");
    EngineJoins joins = EngineJoins.of(directory, "url: 'jdbc:derby:memory:joins'");
    joins.verifyInsertAndJoins();
    assertThat(
            joins.executeSql(
                "",
                "EXPLAIN SELECT /*+ PER_ROW_LOOKUP(b) */ id FROM inbox.wishes JOIN shop.books b USING (title)"))
        .anyMatch(line -> line.contains("\"TITLE\" IN (?)"));
  }

  /** The H2 driver under a custom URL scheme that no JAR on the class path registers. */
  public static final class UnregisteredDriver extends org.h2.Driver {
    @Override
    public boolean acceptsURL(String url) {
      return url.startsWith("jdbc:dropped:");
    }

    @Override
    public Connection connect(String url, java.util.Properties properties) throws SQLException {
      if (url.contains("password")) {
        throw new SQLException("cannot read " + url + " or " + url.substring(15));
      }
      return new org.h2.Driver().connect(url.replaceFirst("dropped", "h2"), properties);
    }
  }

  @Test
  void loadsDriverFromDriversDirectory() throws Exception {
    createBooksTable("jdbc:h2:mem:dropped;DB_CLOSE_DELAY=-1");
    EngineJoins joins = EngineJoins.of(directory, "url: 'jdbc:dropped:mem:dropped'");
    assertThatThrownBy(joins::verifyInsertAndJoins)
        .hasMessageContainingAll(
            "no JDBC driver accepts jdbc:dropped:", directory.resolve("drivers").toString());
    Path jar = Files.createDirectory(directory.resolve("drivers")).resolve("dropped.jar");
    try (JarOutputStream out = new JarOutputStream(Files.newOutputStream(jar))) {
      out.putNextEntry(new ZipEntry("META-INF/services/java.sql.Driver"));
      out.write(UnregisteredDriver.class.getName().getBytes(StandardCharsets.UTF_8));
    }
    assertThat(joins.executeSql("", "SELECT count(*) FROM shop.books")).containsExactly("0");
    EngineJoins joinsWithPassword =
        EngineJoins.of(directory, "url: 'jdbc:dropped:mem:x;password=s3cr3t'");
    assertThatThrownBy(joinsWithPassword::verifyInsertAndJoins)
        .hasMessageContaining("cannot connect")
        .satisfies(e ->
            assertThat(com.google.common.base.Throwables.getStackTraceAsString(e))
                .doesNotContain("s3cr3t"));
  }
}
