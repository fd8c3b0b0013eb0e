package dev.setwise.bench;

import de.siegmar.fastcsv.writer.CsvWriter;
import de.siegmar.fastcsv.writer.LineDelimiter;
import dev.setwise.testing.TestDatabase;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.Reader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.postgresql.PGConnection;

/** Writes generated rows as CSV, and loads the files with each server's bulk load command. */
final class CsvTableLoader {
  private CsvTableLoader() {}

  /**
   * Writes {@code rows} to {@code file} unless it exists. A temporary file is renamed once
   * complete, so an existing file is never partial.
   */
  static Path writeCsv(Path file, List<String> header, Supplier<Stream<List<String>>> rows)
      throws IOException {
    if (!Files.exists(file)) {
      Path tempFile = Files.createDirectories(file.getParent()).resolve(".partial");
      try (CsvWriter csv = CsvWriter.builder().lineDelimiter(LineDelimiter.LF).build(tempFile)) {
        csv.writeRecord(header);
        rows.get().forEach(csv::writeRecord);
      }
      Files.move(tempFile, file);
    }
    return file;
  }

  /**
   * Creates, loads, indexes and analyzes {@code table}, unless an earlier run completed these
   * steps.
   *
   * @param primaryKey the primary key columns, or empty
   * @param indexes the columns of each secondary index
   */
  static void loadTable(
      TestDatabase database,
      String table,
      String columns,
      String primaryKey,
      List<String> indexes,
      Path csv)
      throws SQLException, IOException {
    database.executeScript("CREATE TABLE IF NOT EXISTS loaded (name varchar(99))");
    try (Connection connection = database.openConnection();
        Statement statement = connection.createStatement()) {
      if (statement.executeQuery("SELECT 1 FROM loaded WHERE name = '" + table + "'").next()) {
        return;
      }
      boolean isPostgresql = connection.isWrapperFor(PGConnection.class);
      String addPrimaryKeySql = "ALTER TABLE " + table + " ADD PRIMARY KEY (" + primaryKey + ")";
      statement.execute("DROP TABLE IF EXISTS " + table);
      statement.execute("CREATE TABLE " + table + " (" + columns + ")");
      if (isPostgresql) {
        try (Reader reader = Files.newBufferedReader(csv)) {
          String copySql = "COPY " + table + " FROM STDIN (FORMAT csv, HEADER)";
          connection.unwrap(PGConnection.class).getCopyAPI().copyIn(copySql, reader);
        }
      }
      if (!primaryKey.isEmpty()) {
        statement.execute(addPrimaryKeySql);
      }
      if (!isPostgresql) {
        statement.execute(buildLoadDataSql(table, csv));
      }
      for (String index : indexes) {
        String indexName = table.replace('.', '_') + "_" + index.replace(", ", "_");
        statement.execute("CREATE INDEX " + indexName + " ON " + table + " (" + index + ")");
      }
      // Trino orders joins by MariaDB's column statistics, which only PERSISTENT FOR ALL collects.
      statement.execute(
          isPostgresql
              ? "VACUUM (FREEZE, ANALYZE) " + table
              : "SET STATEMENT analyze_sample_percentage = 0 FOR ANALYZE TABLE "
                  + table
                  + " PERSISTENT FOR ALL");
      statement.execute("INSERT INTO loaded VALUES ('" + table + "')");
    }
  }

  /** Returns a LOAD DATA statement that reads an empty field as NULL, as PostgreSQL's COPY does. */
  private static String buildLoadDataSql(String table, Path csv) throws IOException {
    List<String> columns;
    try (BufferedReader reader = Files.newBufferedReader(csv)) {
      columns = List.of(reader.readLine().split(",", -1));
    }
    return ("LOAD DATA LOCAL INFILE '%s' INTO TABLE %s FIELDS TERMINATED BY ','"
            + " OPTIONALLY ENCLOSED BY '\"' IGNORE 1 LINES (@%s) SET %s")
        .formatted(
            csv,
            table,
            String.join(", @", columns),
            columns.stream()
                .map(column -> column + " = NULLIF(@" + column + ", '')")
                .collect(Collectors.joining(", ")));
  }

  /** Creates a file_fdw foreign table through which PostgreSQL reads {@code csv} directly. */
  static void createForeignTable(TestDatabase postgresql, String table, String columns, Path csv) {
    postgresql.executeScript(
        """
        CREATE EXTENSION IF NOT EXISTS file_fdw;
        CREATE SERVER IF NOT EXISTS files FOREIGN DATA WRAPPER file_fdw;
        DROP FOREIGN TABLE IF EXISTS %1$s;
        CREATE FOREIGN TABLE %1$s (%2$s) SERVER files
          OPTIONS (filename '%3$s', format 'csv', header 'true');
        ANALYZE %1$s
        """
            .formatted(table, columns, csv));
  }
}
