package dev.setwise.faults;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.Setwise;
import dev.setwise.adapters.jdbc.JdbcStatements;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Tests that data stored in a newer format version is rejected and left unmodified. */
class StoredFormatVersionTest extends FaultInjectionFixture {
  private static final String VERSION_ERROR = "format 2, but the supported format is 1";

  @BeforeEach
  void openWarehouse() throws IOException {
    createWarehouse("");
    createTargetTable("pg");
  }

  @Test
  void rejectsNewerRunLogFormat() throws SQLException {
    String file = warehouse.writeFile("load.sql", "UPDATE pg.target SET n = -n").toString();
    assertThat(warehouse.runCommand("run", "--dry-run", file).status()).isZero();
    try (Connection runLog =
        DriverManager.getConnection("jdbc:sqlite:" + homeDirectory.resolve(".setwise/runs.db"))) {
      assertThat(JdbcStatements.queryString(runLog, "PRAGMA user_version")).isEqualTo("2");
      JdbcStatements.executeSql(runLog, "PRAGMA user_version = 3");
      String versionError = "format 3, but the supported formats are 1 to 2";

      assertThat(warehouse.runCommand("run", file).err())
          .contains("runs.db", versionError, "Nothing was written.");
      assertThat(warehouse.runCommand("log").err()).contains("runs.db", versionError);
      assertThat(JdbcStatements.queryString(runLog, "SELECT count(*) FROM runs")).isEqualTo("1");
    }
    assertUnchanged("pg");
  }

  @Test
  void rejectsNewerRedoLogFormat() throws IOException {
    createTargetTable("lite");
    String file =
        warehouse
            .writeFile("load.sql", "DELETE FROM lite.target; DELETE FROM pg.target")
            .toString();
    getProxy("pg").injectBeforeCommit(getProxy("pg")::closeConnections);
    assertThat(warehouse.runCommand("run", file).err()).contains("Committed: lite.");
    Path redoFile = listFiles(homeDirectory.resolve(".setwise/resume/1"), "redo-*").get(0);
    writeFormatVersion(redoFile, 2);

    assertThat(warehouse.runCommand("run", "--resume", file).err())
        .contains(VERSION_ERROR, "Committed: lite.");
    assertUnchanged("pg");

    writeFormatVersion(redoFile, 1);
    assertThat(warehouse.runCommand("run", "--resume", file).status()).isZero();
    assertThat(queryDirectly("pg", "SELECT n FROM target")).isEmpty();
  }

  private static void writeFormatVersion(Path redoFile, int formatVersion) throws IOException {
    try (RandomAccessFile file = new RandomAccessFile(redoFile.toFile(), "rw")) {
      file.writeInt(formatVersion);
    }
  }

  @Test
  void rejectsNewerRejectTableFormat() {
    String load =
        "LOAD pg.target APPEND CHECK small (n < %d) REJECT INTO pg.bad LIMIT 1 ROWS RECYCLE AS SELECT 5 AS n";
    warehouse.executeUpdate(load.formatted(0));
    assertThat(queryDirectly("pg", "SELECT reject_format FROM bad")).containsExactly("1");
    warehouse.executeDirectly("pg", "UPDATE bad SET reject_format = 2");

    assertThat(warehouse.expectFailure(load.formatted(9)).render())
        .contains("pg.bad", VERSION_ERROR, "Nothing was written.");
    assertUnchanged("pg");
    assertThat(queryDirectly("pg", "SELECT reject_format FROM bad")).containsExactly("2");
  }

  @Test
  void rejectsNewerSnapshotFormat() throws IOException {
    Path snapshot = homeDirectory.resolve("main.json");
    assertThat(warehouse.runCommand("snapshot", "-o", snapshot.toString()).status()).isZero();
    Files.writeString(
        snapshot, Files.readString(snapshot).replace("\"format\" : 1", "\"format\" : 3"));

    assertThat(catchSetwiseException(() -> Setwise.fromSnapshot(snapshot)).render())
        .contains("main.json", "format 3, but the supported formats are 1 to 2");
  }
}
