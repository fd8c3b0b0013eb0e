package dev.setwise.interfaces;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tests the lineage of loops, files, SCD2 loads, and statements that cannot be bound. */
class LineageCommandTest {
  @TempDir Path directory;

  @BeforeEach
  void createFiles() throws IOException {
    writeFile(
        "setwise.yaml",
        """
        servers:
          db: {path: dm.db}
          in: {path: inbox}
          out: {path: outbox}
          unset: {url: "${SETWISE_UNSET_URL}"}
        contexts:
          test: {dm: db, inbox: in, outbox: out, legacy: unset}
        views: views
        """);
    writeFile("dm.db", "");
    Files.createDirectories(directory.resolve("views/reports"));
    Files.createDirectories(directory.resolve("outbox"));
    writeFile("inbox/jan.csv", "id,segment,changed_on\n1,retail,2026-01-01\n");
    writeFile("inbox/feb.csv", "id,segment,changed_on\n1,wholesale,2026-02-01\n");
    writeFile("inbox/file_list.csv", "name,priority\njan,1\nfeb,2\n");
  }

  private String writeFile(String name, String text) throws IOException {
    Files.createDirectories(directory.resolve(name).getParent());
    return Files.writeString(directory.resolve(name), text).toString();
  }

  private CommandResult runLineage(String mapping, String... extraArguments) throws IOException {
    List<String> arguments =
        new ArrayList<>(List.of("lineage", "-t", directory.resolve("setwise.yaml").toString()));
    arguments.add(writeFile("mapping.sql", mapping));
    arguments.addAll(List.of(extraArguments));
    return CommandResult.ofMain("", arguments.toArray(String[]::new));
  }

  private static List<String> listNodes(CommandResult result) {
    return result.out().lines().filter(line -> !line.startsWith(" ")).toList();
  }

  @Test
  void tracesEveryIterationOfLoopOverIdentifier() throws IOException {
    CommandResult result =
        runLineage(
            """
            COPY (SELECT 1 AS n) TO outbox.started;
            COMMIT;
            FOR EACH f IN (SELECT name FROM inbox.file_list) DO
              INSERT INTO dm.sales SELECT id FROM inbox.IDENTIFIER(:f.name);
            END FOR
            """);
    assertThat(result.assertSuccess())
        .containsOnlyOnce("written by INSERT")
        .contains(
            "from inbox.feb, inbox.file_list, inbox.jan\n", "id <- inbox.feb.id, inbox.jan.id\n");
    assertThat(result.err()).isEmpty();
  }

  @Test
  void marksMissingFileOfOneIteration() throws IOException {
    CommandResult result =
        runLineage(
            """
            FOR EACH f IN (VALUES ('jan'), ('march')) DO
              INSERT INTO dm.sales SELECT id FROM inbox.IDENTIFIER(:f);
            END FOR
            """);
    assertThat(result.status()).isEqualTo(1);
    assertThat(result.out())
        .contains(
            "from inbox.jan, inbox.march\n", "id <- inbox.jan.id\n", "inbox.march\n  unresolved");
  }

  @Test
  void marksTableWhoseNameIsKnownOnlyAtRunTime() throws IOException {
    CommandResult result =
        runLineage(
            """
            CREATE TEMP TABLE names AS SELECT name FROM inbox.file_list;
            FOR EACH f IN (TABLE names) DO
              INSERT INTO dm.sales SELECT id FROM inbox.IDENTIFIER(:f) JOIN inbox.jan USING (id);
            END FOR
            """);
    assertThat(result.assertSuccess())
        .contains(
            "from inbox.IDENTIFIER(:f), inbox.file_list, inbox.jan\n",
            "inbox.IDENTIFIER(:f)\n  unresolved: a table name is known only at run time\n");
    assertThat(result.err()).contains("warning: ", "mapping.sql:3 is not fully traced");
  }

  @Test
  void mergesFileNameWithItsStem() throws IOException {
    String mapping =
        """
        COPY (SELECT id FROM inbox.jan) TO outbox."x.csv";
        COPY (SELECT id FROM inbox."jan.csv") TO outbox.y;
        COPY (SELECT id FROM inbox.feb) TO outbox."y.parquet";
        """;
    String reader = writeFile("reader.sql", "INSERT INTO dm.sales TABLE outbox.x");
    CommandResult result = runLineage(mapping, reader);
    assertThat(result.assertSuccess()).doesNotContain("unresolved", "jan.csv");
    assertThat(listNodes(result))
        .containsExactly(
            "dm.sales", "inbox.feb", "inbox.jan", "outbox.x", "outbox.y", "outbox.y.parquet");

    writeFile("outbox/x.csv", "id\n1\n");
    result = runLineage(mapping, reader, "--table", "outbox.\"x.csv\"");
    assertThat(result.assertSuccess()).contains("id <- outbox.x.id");
    assertThat(listNodes(result)).containsExactly("dm.sales", "inbox.jan", "outbox.x");
  }

  @Test
  void listsGeneratedColumnsOfScd2Load() throws IOException {
    CommandResult result =
        runLineage(
            """
            CREATE TABLE dm.history (
              version_key bigint, id int, segment text, valid_from date, valid_to date, is_current boolean);
            LOAD dm.history SCD2 KEY (id) TRACK (segment) VALID (valid_from, valid_to)
              CURRENT is_current EFFECTIVE (changed_on) SURROGATE version_key
            AS TABLE inbox.jan
            """);
    assertThat(
            result.assertSuccess().lines().filter(line -> line.contains("<-")).map(String::strip))
        .containsExactlyInAnyOrder(
            "version_key <- (no column)",
            "id <- inbox.jan.id",
            "segment <- inbox.jan.segment",
            "valid_from <- inbox.jan.changed_on",
            "valid_to <- inbox.jan.changed_on",
            "is_current <- (no column)");
  }

  @Test
  void printsRestOfGraphAndFailsIfPartCannotBeBound() throws IOException {
    writeFile("views/reports/old.sql", "SELECT * FROM legacy.orders");
    CommandResult result =
        runLineage(
            """
            CREATE TEMP TABLE t AS SELECT id FROM inbox.missing, generate_series(1, 2);
            CREATE TEMP VIEW v AS SELECT id FROM legacy.orders;
            INSERT INTO dm.a SELECT id FROM t JOIN v USING (id);
            INSERT INTO dm.b SELECT id FROM inbox.jan;
            """,
            writeFile("invalid.sql", "SELEC 1"),
            directory.resolve("absent.sql").toString());
    assertThat(result.status()).isEqualTo(1);
    assertThat(result.out())
        .contains(
            "mapping.sql:3) from inbox.missing, legacy.orders\n    not fully traced: ",
            "id <- inbox.jan.id",
            "inbox.missing\n  unresolved: inbox has no table \"missing\"",
            "SETWISE_UNSET_URL is not set\n  feeds dm.a, reports.old");
    assertThat(result.err())
        .contains("mapping.sql:1 is not", "invalid.sql:1 is not", "absent.sql is not");
  }
}
