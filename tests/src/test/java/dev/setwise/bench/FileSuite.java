package dev.setwise.bench;

import dev.setwise.testing.TestDatabase;
import java.io.IOException;
import java.io.Writer;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.sql.DriverManager;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.stream.IntStream;

/**
 * Compares queries over large text files with DuckDB, and loads of small files with psql and with
 * one file.
 */
final class FileSuite implements BenchmarkSuite {
  private static final String DUCKDB = "DuckDB";
  private static final String DUCKDB_URL = "jdbc:duckdb:";
  private static final String PSQL = "psql";
  private static final String CONTEXT = "files";
  private static final int LARGE_FILE_ROWS = 1_000_000;
  private static final int SMALL_FILE_COUNT = 200;
  private static final int SMALL_FILE_ROWS = 500;
  private static final int MANY_FILE_COUNT = 1_000;
  private static final int FIXED_WIDTH_ROWS = 500_000;
  private static final List<String> HEADER =
      List.of("id", "day", "region", "customer", "sku", "qty", "price", "note");
  private static final List<String> REGIONS = List.of("north", "south", "east", "west");
  private static final String JSON_TEMPLATE =
      """
      {"id":%s,"day":"%s","region":"%s","customer":%s,"sku":"%s","qty":%s,"price":%s,"note":"%s"}
      """;
  private static final String FIXED_WIDTH_TEMPLATE = "%6s%-10s%-5s%5s%-9s%2s%6s%-15s\n";
  private static final List<Integer> WIDTHS = List.of(6, 10, 5, 5, 9, 2, 6, 15);
  private static final String AGGREGATE_QUERY =
      "SELECT region, count(*), CAST(sum(qty * price) AS decimal(18, 2)) FROM %s GROUP BY region";
  private static final String FILTER_QUERY = "SELECT * FROM %s WHERE customer = 4711";
  private static final String LOOP_SQL =
      """
      FOR EACH f IN (SELECT name FROM files.file_list ORDER BY name) DO
        INSERT INTO dm.sales SELECT * FROM files.IDENTIFIER(:f.name);
      END FOR\
      """;

  private static final String NEW_FILES_SQL =
      """
      FOR EACH f IN NEW FILES files."%s" OLDER THAN interval '0' DO
        LOAD dm.sales APPEND AS SELECT * FROM files.IDENTIFIER(:f.name);
      END FOR\
      """;

  @Override
  public List<Workload> createWorkloads(BenchmarkEnvironment environment) {
    List<Workload> workloads = new ArrayList<>();
    for (String format : List.of("csv", "jsonl")) {
      workloads.add(createColdWorkload(environment, format, "aggregate", AGGREGATE_QUERY));
      workloads.add(createColdWorkload(environment, format, "filter", FILTER_QUERY));
      workloads.add(createWarmWorkload(environment, format));
    }
    workloads.add(createLoopWorkload(environment));
    workloads.add(
        createManyFilesWorkload(
            environment, "pattern", "INSERT INTO dm.sales SELECT * FROM files.\"%s\""));
    workloads.add(createManyFilesWorkload(environment, "new-files", NEW_FILES_SQL));
    workloads.add(createFixedWidthWorkload(environment));
    return workloads;
  }

  private static Workload createColdWorkload(
      BenchmarkEnvironment environment, String format, String queryName, String query) {
    BenchmarkContender duckdb =
        new BenchmarkContender(
            DUCKDB,
            () ->
                JdbcQueryProcess.createJob(
                    "duckdb", DUCKDB_URL, formatDuckDbQuery(environment, format, query), Map.of()));
    BenchmarkContender setwise =
        new BenchmarkContender(
            BenchmarkContender.SETWISE,
            () -> {
              String sql = formatSetwiseQuery(environment, format, query);
              return ProcessSuite.createCliJob(writeTopology(environment), CONTEXT, sql, "");
            });
    return new Workload(
        "files/" + format + "-cold-" + queryName,
        Duration.ofSeconds(4),
        List.of(duckdb, setwise),
        List.of(PerformanceTarget.ofMaxRatio(1.5, DUCKDB)));
  }

  private static Workload createWarmWorkload(BenchmarkEnvironment environment, String format) {
    BenchmarkContender duckdb =
        new BenchmarkContender(
            DUCKDB,
            () -> {
              String sql = formatDuckDbQuery(environment, format, FILTER_QUERY);
              return new QueryJob(DriverManager.getConnection(DUCKDB_URL), sql);
            });
    BenchmarkContender setwise =
        new BenchmarkContender(
            BenchmarkContender.SETWISE,
            () ->
                createSetwiseJob(
                    environment, formatSetwiseQuery(environment, format, FILTER_QUERY)));
    return new Workload(
        "files/" + format + "-warm-filter",
        Duration.ofSeconds(3),
        List.of(duckdb, setwise),
        List.of(PerformanceTarget.ofMaxRatio(1.2, DUCKDB)));
  }

  private static Workload createLoopWorkload(BenchmarkEnvironment environment) {
    return new Workload(
        "files/for-each-" + SMALL_FILE_COUNT,
        Duration.ofSeconds(5),
        List.of(
            createLoadContender(environment, PSQL, () -> createPsqlJob(environment)),
            createLoadContender(
                environment,
                BenchmarkContender.SETWISE,
                () -> {
                  writeSmallFiles(environment);
                  return createSetwiseJob(environment, LOOP_SQL);
                })),
        List.of(PerformanceTarget.ofMaxRatio(1, PSQL)));
  }

  /** Compares {@code sql} over many files with the same over one file that has their rows. */
  private static Workload createManyFilesWorkload(
      BenchmarkEnvironment environment, String name, String sql) {
    String baseline = "one file";
    Callable<BenchmarkJob> oneFile =
        () -> {
          Path file =
              writeCsv(
                  getDirectory(environment).resolve("whole.csv"),
                  0,
                  MANY_FILE_COUNT * SMALL_FILE_ROWS);
          return createUncachedJob(environment, sql.formatted("whole.csv"), List.of(file));
        };
    Callable<BenchmarkJob> manyFiles =
        () ->
            createUncachedJob(
                environment,
                sql.formatted("many_*.csv"),
                writeSmallFiles(environment, "many", MANY_FILE_COUNT));
    return new Workload(
        "files/" + name + "-" + MANY_FILE_COUNT,
        Duration.ofSeconds(6),
        List.of(
            createLoadContender(environment, baseline, oneFile),
            createLoadContender(environment, BenchmarkContender.SETWISE, manyFiles)),
        List.of(PerformanceTarget.ofMaxRatio(2, baseline)));
  }

  private static Workload createFixedWidthWorkload(BenchmarkEnvironment environment) {
    String baseline = "the same CSV";
    return new Workload(
        "files/fixed-width",
        Duration.ofSeconds(4),
        List.of(
            new BenchmarkContender(
                baseline,
                () ->
                    createAggregateJob(
                        environment,
                        writeCsv(
                            getDirectory(environment).resolve("same.csv"), 0, FIXED_WIDTH_ROWS))),
            new BenchmarkContender(
                BenchmarkContender.SETWISE,
                () ->
                    createAggregateJob(
                        environment,
                        writeFormattedFile(
                            environment, "same.dat", FIXED_WIDTH_TEMPLATE, FIXED_WIDTH_ROWS)))),
        List.of(PerformanceTarget.ofMaxRatio(1, baseline)));
  }

  private static BenchmarkJob createAggregateJob(BenchmarkEnvironment environment, Path file)
      throws Exception {
    return createUncachedJob(
        environment,
        AGGREGATE_QUERY.formatted("files.\"" + file.getFileName() + "\""),
        List.of(file));
  }

  /**
   * Returns a job for which {@code files} are new in each iteration, so that it infers their types.
   */
  private static BenchmarkJob createUncachedJob(
      BenchmarkEnvironment environment, String sql, List<Path> files) throws Exception {
    return new QueryJob(
        environment.connectSetwise(writeTopology(environment), CONTEXT, null), sql) {
      @Override
      public void resetState() throws IOException {
        for (Path file : files) {
          Files.setLastModifiedTime(file, FileTime.from(Instant.now().minusSeconds(60)));
        }
      }
    };
  }

  private static BenchmarkContender createLoadContender(
      BenchmarkEnvironment environment, String name, Callable<BenchmarkJob> jobFactory) {
    return new BenchmarkContender(
        name,
        () -> {
          TestDatabase database = getDatabase(environment);
          database.executeScript(
              "CREATE TABLE IF NOT EXISTS sales (id integer, day date, region text, customer integer,"
                  + " sku text, qty integer, price numeric(8, 2), note text)");
          String checksumQuery = "SELECT count(*), sum(id), sum(qty * price), max(note) FROM sales";
          BenchmarkJob job = jobFactory.call();
          return new UntimedResultJob(job, database, checksumQuery) {
            @Override
            public void resetState() throws Exception {
              database.executeScript(
                  "TRUNCATE sales; DO $$ BEGIN TRUNCATE setwise_loaded_files; EXCEPTION WHEN undefined_table THEN NULL; END $$");
              job.resetState();
            }
          };
        });
  }

  private static BenchmarkJob createPsqlJob(BenchmarkEnvironment environment) throws IOException {
    List<String> commands =
        writeSmallFiles(environment).stream()
            .map(file -> "\\copy sales FROM '" + file + "' (FORMAT csv, HEADER)")
            .toList();
    Path script = Files.write(getDirectory(environment).resolve("load.psql"), commands);
    TestDatabase database = getDatabase(environment);
    return new ProcessJob(
        List.of(
            PSQL,
            "--no-psqlrc",
            "--quiet",
            "--single-transaction",
            "--set=ON_ERROR_STOP=1",
            "--file=" + script),
        Map.of(
            "PGHOST", database.server().getHost(),
            "PGPORT", Integer.toString(database.server().getPort()),
            "PGDATABASE", database.name(),
            "PGUSER", database.getUser(),
            "PGPASSWORD", database.getPassword()));
  }

  private static BenchmarkJob createSetwiseJob(BenchmarkEnvironment environment, String sql)
      throws Exception {
    return new QueryJob(environment.connectSetwise(writeTopology(environment), CONTEXT, null), sql);
  }

  private static TestDatabase getDatabase(BenchmarkEnvironment environment) {
    return environment.getPostgresqlDatabase("bench_files");
  }

  private static Path getDirectory(BenchmarkEnvironment environment) throws IOException {
    return Files.createDirectories(environment.getDataDirectory().resolve("files"));
  }

  private static Path writeTopology(BenchmarkEnvironment environment) throws IOException {
    Map<String, Integer> widths = new LinkedHashMap<>();
    HEADER.forEach(name -> widths.put(name, WIDTHS.get(widths.size())));
    return TopologyFileWriter.writeTopology(
        environment.getDataDirectory().resolve("files.yaml"),
        Map.of(
            "files",
                Map.of(
                    "path",
                    getDirectory(environment).toString(),
                    "files",
                    Map.of("*.dat", Map.of("widths", widths))),
            "pg", TopologyFileWriter.buildServerEntry(getDatabase(environment))),
        Map.of(CONTEXT, Map.of("files", "files", "dm", "pg.public")));
  }

  private static String formatDuckDbQuery(
      BenchmarkEnvironment environment, String format, String query) throws IOException {
    return query.formatted("'" + writeLargeFile(environment, format) + "'");
  }

  private static String formatSetwiseQuery(
      BenchmarkEnvironment environment, String format, String query) throws IOException {
    return query.formatted("files.\"" + writeLargeFile(environment, format).getFileName() + "\"");
  }

  /** Returns the large file in {@code format}, writing it if it does not exist. */
  private static Path writeLargeFile(BenchmarkEnvironment environment, String format)
      throws IOException {
    return format.equals("csv")
        ? writeCsv(getDirectory(environment).resolve("sales.csv"), 0, LARGE_FILE_ROWS)
        : writeFormattedFile(environment, "sales." + format, JSON_TEMPLATE, LARGE_FILE_ROWS);
  }

  private static Path writeFormattedFile(
      BenchmarkEnvironment environment, String name, String template, int rowCount)
      throws IOException {
    Path file = getDirectory(environment).resolve(name);
    if (!Files.exists(file)) {
      Path tempFile = file.resolveSibling(".partial");
      try (Writer writer = Files.newBufferedWriter(tempFile)) {
        for (int id = 0; id < rowCount; id++) {
          writer.write(template.formatted(createRow(id).toArray()));
        }
      }
      Files.move(tempFile, file);
    }
    return file;
  }

  /** Returns the small files, writing them and their list if they do not exist. */
  private static List<Path> writeSmallFiles(BenchmarkEnvironment environment) throws IOException {
    Path directory = getDirectory(environment);
    List<Path> files = writeSmallFiles(environment, "part", SMALL_FILE_COUNT);
    CsvTableLoader.writeCsv(
        directory.resolve("file_list.csv"),
        List.of("name"),
        () -> files.stream().map(file -> List.of(file.getFileName().toString())));
    return files;
  }

  private static List<Path> writeSmallFiles(
      BenchmarkEnvironment environment, String prefix, int fileCount) throws IOException {
    List<Path> files = new ArrayList<>();
    for (int i = 0; i < fileCount; i++) {
      Path file = getDirectory(environment).resolve("%s_%03d.csv".formatted(prefix, i));
      files.add(writeCsv(file, i * SMALL_FILE_ROWS, SMALL_FILE_ROWS));
    }
    return files;
  }

  private static Path writeCsv(Path file, int firstId, int rowCount) throws IOException {
    return CsvTableLoader.writeCsv(
        file,
        HEADER,
        () -> IntStream.range(firstId, firstId + rowCount).mapToObj(FileSuite::createRow));
  }

  private static List<String> createRow(int id) {
    SplittableRandom random = new SplittableRandom(id);
    return List.of(
        Integer.toString(id),
        LocalDate.of(2024, 1, 1).plusDays(random.nextInt(730)).toString(),
        REGIONS.get(random.nextInt(REGIONS.size())),
        Integer.toString(random.nextInt(100_000)),
        "SKU-" + random.nextInt(10_000, 30_000),
        Integer.toString(random.nextInt(1, 21)),
        BigDecimal.valueOf(random.nextInt(50_000), 2).toString(),
        "order note " + random.nextInt(10_000));
  }
}
