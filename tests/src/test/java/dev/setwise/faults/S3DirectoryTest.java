package dev.setwise.faults;

import static dev.setwise.testing.MinioProcess.BUCKET;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.Row;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.algebra.Strategy;
import dev.setwise.testing.MinioProcess;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.commons.compress.archivers.tar.TarArchiveEntry;
import org.apache.commons.compress.archivers.tar.TarArchiveOutputStream;
import org.junit.jupiter.api.Test;
import software.amazon.awssdk.core.sync.RequestBody;
import software.amazon.awssdk.services.s3.model.S3Object;

/** Tests a directory in MinIO. */
class S3DirectoryTest extends RemoteDirectoryContract {
  private static final String PREFIX = "etl/";

  private MinioProcess server;

  @Override
  int startServer() throws Exception {
    server = new MinioProcess();
    return server.getPort();
  }

  @Override
  void stopServer() throws IOException {
    server.close();
  }

  @Override
  String formatServerKeys() {
    return "path: 's3://%s/etl', endpoint: 'http://127.0.0.1:%d', region: us-east-1, user: %s, password: %s"
        .formatted(BUCKET, proxy.getPort(), MinioProcess.ACCESS_KEY, server.secretKey);
  }

  @Override
  void putFile(String name, byte[] content) {
    server.client.putObject(
        request -> request.bucket(BUCKET).key(PREFIX + name), RequestBody.fromBytes(content));
  }

  /** MinIO extracts an uploaded tar archive, which saves a request for each object. */
  @Override
  void putFiles(Map<String, String> textsByName) throws IOException {
    ByteArrayOutputStream archive = new ByteArrayOutputStream();
    try (TarArchiveOutputStream tar = new TarArchiveOutputStream(archive)) {
      for (Map.Entry<String, String> file : textsByName.entrySet()) {
        byte[] content = file.getValue().getBytes(UTF_8);
        TarArchiveEntry entry = new TarArchiveEntry(PREFIX + file.getKey());
        entry.setSize(content.length);
        tar.putArchiveEntry(entry);
        tar.write(content);
        tar.closeArchiveEntry();
      }
    }
    server.client.putObject(
        request ->
            request
                .bucket(BUCKET)
                .key("files.tar")
                .metadata(Map.of("snowball-auto-extract", "true")),
        RequestBody.fromBytes(archive.toByteArray()));
  }

  @Override
  byte[] getFile(String name) {
    return server
        .client
        .getObjectAsBytes(request -> request.bucket(BUCKET).key(PREFIX + name))
        .asByteArray();
  }

  @Override
  List<String> listFiles(String prefix) {
    return Stream.concat(
            server
                .client
                .listObjectsV2Paginator(request -> request.bucket(BUCKET).prefix(PREFIX + prefix))
                .contents()
                .stream()
                .map(S3Object::key),
            server.client.listMultipartUploads(request -> request.bucket(BUCKET)).uploads().stream()
                .map(upload -> upload.key() + ".setwise-upload"))
        .filter(key -> key.startsWith(PREFIX + prefix))
        .map(key -> key.substring(PREFIX.length()))
        .toList();
  }

  /** Returns the bytes that {@code sql} transfers, after comparing its rows with a local file's. */
  private long countFetchedBytes(String sql, Map<String, ?> parameters) {
    long initialByteCount = proxy.getByteCount();
    List<Row> rows = setwise.query(sql.formatted("remote"), parameters);
    long byteCount = proxy.getByteCount() - initialByteCount;
    assertThat(rows).as(sql).isEqualTo(setwise.query(sql.formatted("disk"), parameters));
    return byteCount;
  }

  /** Writes the result of DuckDB's {@code query} to both directories, and returns the file size. */
  private long putParquetFile(String name, String query, int rowGroupSize) throws Exception {
    Path file = directory.resolve("disk").resolve(name);
    try (Connection connection = DriverManager.getConnection("jdbc:duckdb:");
        java.sql.Statement statement = connection.createStatement()) {
      statement.execute(
          "COPY (%s) TO '%s' (ROW_GROUP_SIZE %d)".formatted(query, file, rowGroupSize));
    }
    putFile(name, Files.readAllBytes(file));
    return Files.size(file);
  }

  @Test
  void fetchesOnlyUsedColumnOfParquetObject() throws Exception {
    String columns =
        IntStream.range(0, 20)
            .mapToObj(index -> "(hash(i, %d) >> 2)::BIGINT AS c%<d".formatted(index))
            .collect(Collectors.joining(", "));
    long size =
        putParquetFile("wide.parquet", "SELECT " + columns + " FROM range(16384) t(i)", 4096);
    assertThat(countFetchedBytes("SELECT sum(c7) FROM %s.\"wide.parquet\"", Map.of()))
        .isBetween(size / 25, size * 15 / 100);
    assertThat(countFetchedBytes("SELECT count(*) FROM %s.\"wide.parquet\"", Map.of()))
        .isLessThan(size / 100);
  }

  @Test
  void fetchesOnlyMatchingRowGroups() throws Exception {
    long size =
        putParquetFile(
            "sorted.parquet",
            """
            SELECT {'a': i, 'b': [i, NULL]} AS nested, i AS id, (i / 100 - 50)::DECIMAL(9, 2) AS price,
              DATE '2000-01-01' + i::INT AS day, TIMESTAMP '2025-01-01' + to_milliseconds(i) AS seen,
              (TIMESTAMP '2025-01-01' + to_milliseconds(i))::TIMESTAMP_MS AS seen_ms, 'é' || (100000 + i) AS code,
              CASE WHEN i = 5 THEN 'NaN'::DOUBLE ELSE i END AS ratio, CASE WHEN i > 9 THEN i END AS sparse,
              sha256(i::VARCHAR) AS padding
            FROM range(16384) t(i)\
            """,
            2048);
    String query = "SELECT count(*), sum(id), max(padding) FROM %s.\"sorted.parquet\" WHERE ";
    for (String condition :
        List.of(
            "id = 2048",
            "2047 >= id",
            "id IN (1, 16383)",
            "id = :id",
            "id < 0 OR price > 113.82",
            "price BETWEEN -29.53 AND -29.52",
            "day >= DATE '2044-11-01'",
            "seen <= TIMESTAMP '2025-01-01 00:00:02.048'",
            "seen_ms = TIMESTAMP '2025-01-01 00:00:04.095'",
            "code > 'é116380' AND nested IS NOT NULL")) {
      Map<String, ?> parameters = condition.contains(":id") ? Map.of("id", 9000) : Map.of();
      assertThat(countFetchedBytes(query + condition, parameters))
          .as(condition)
          .isLessThan(size / 3);
    }
    for (String condition :
        List.of("ratio > 16000", "NOT id < 3000 OR sparse IS NULL", "id <> 7", "id >= sparse")) {
      assertThat(countFetchedBytes(query + condition, Map.of()))
          .as(condition)
          .isGreaterThan(size / 3);
    }
    countFetchedBytes("SELECT * FROM %s.\"sorted.parquet\" WHERE id = 4100", Map.of());
  }

  @Test
  void joinsParquetObjectUnderEveryStrategy() throws Exception {
    putParquetFile("joined.parquet", "SELECT i AS id, i % 5 AS n FROM range(4096) t(i)", 2048);
    String sql =
        """
        SELECT a.id, b.n FROM remote.joined a LEFT JOIN remote.joined b ON b.id = a.id + 4090 AND b.id > 4092
        WHERE a.id IN (2, 3) ORDER BY 1 LIMIT 5\
        """;
    for (Strategy strategy : Strategy.values()) {
      assertThat(setwise.withStrategy(strategy).query(sql))
          .map(Row::toString)
          .containsExactly("2 | NULL", "3 | 3");
    }
  }

  @Test
  void reportsFilesOfPartialCommit() {
    String copy =
        "COPY (SELECT i AS part, i AS id FROM generate_series(1, 2) i) TO remote.\"%s/{part}.csv\"";
    long initialByteCount = proxy.getByteCount();
    executeUpdate(copy.formatted("whole"));
    // The failure follows the last request that publishes a file.
    failConnectionsAfter(proxy.getByteCount() - initialByteCount - 200);
    SetwiseException error = catchError(copy.formatted("split"));
    assertThat(error.sqlState()).isEqualTo("08007");
    assertThat(error.render())
        .contains("1 of 2 files were written")
        .doesNotContain("Nothing was written");
    assertThat(listFiles("split/")).contains("split/1.csv");
  }

  @Test
  void readsParquetColumnsWithReservedNames() throws Exception {
    putParquetFile(
        "reserved.parquet",
        "SELECT i AS id, -i AS file_row_number, 'own' AS _file FROM range(4096) t(i)",
        2048);
    countFetchedBytes("SELECT * FROM %s.\"reserved.parquet\" WHERE id = 3000", Map.of());
  }

  @Test
  void namesMalformedParquetObject() {
    putFile("malformed.parquet", "id\n1\n".repeat(9).getBytes(UTF_8));
    assertThat(catchError("SELECT * FROM remote.malformed"))
        .hasMessageContaining("s3://lake/etl/malformed.parquet")
        .hasMessageNotContaining("sparse")
        .matches(error -> ((SetwiseException) error).hasState(SqlState.BAD_COPY_FILE_FORMAT));
  }

  @Test
  void uploadsLargeObjectInParts() {
    proxy.injectAfterBytes(3 << 20, proxy::closeConnections);
    executeUpdate(
        "COPY (SELECT repeat('x', 999) AS v FROM generate_series(1, 9000)) TO remote.\"parts/large.csv\"");
    assertThat(
            Arrays.mismatch(
                getFile("parts/large.csv"),
                ("v\n" + ("x".repeat(999) + "\n").repeat(9000)).getBytes(UTF_8)))
        .isEqualTo(-1);
    assertThat(listFiles("parts/")).containsExactly("parts/large.csv");
  }

  @Test
  void skipsDirectoryMarkersAndRejectsLongKey() {
    putFile("marked/", new byte[0]);
    putFile("marked/empty/", new byte[0]);
    putFile("marked/a.csv", "id\n1\n".getBytes(UTF_8));
    assertThat(queryRows("SELECT _file, id FROM remote.marked")).containsExactly("a.csv | 1");
    assertThat(
            catchError("COPY (SELECT 1 AS id) TO remote.\"" + "abc/".repeat(256) + "x.csv\"")
                .sqlState())
        .isEqualTo("42622");
  }

  @Test
  void reportsWrongCredentialsWithoutShowingThem() throws IOException {
    String keys = formatServerKeys().replace(server.secretKey, "wrong-secret");
    assertThat(runCommand(keys, "query", "--debug", "SELECT * FROM remote.\"a.csv\""))
        .contains("SignatureDoesNotMatch", "28000")
        .doesNotContain("wrong-secret", MinioProcess.ACCESS_KEY);
    assertThat(
            runCommand(
                formatServerKeys().replace("s3://lake", "s3://absent"), "query", "TABLE remote.a"))
        .contains("NoSuchBucket")
        .doesNotContain(server.secretKey);
  }
}
