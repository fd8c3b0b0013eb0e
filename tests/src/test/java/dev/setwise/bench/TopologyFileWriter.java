package dev.setwise.bench;

import dev.setwise.bench.TablePlacement.SiteKind;
import dev.setwise.testing.TestDatabase;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.yaml.snakeyaml.Yaml;

/** Writes {@code setwise.yaml} files. */
public final class TopologyFileWriter {
  private TopologyFileWriter() {}

  public static Map<String, String> buildServerEntry(TestDatabase database) {
    return buildServerEntry(database, database.server().getPort());
  }

  /**
   * Returns a server entry that connects to {@code database} through {@code port} on the same host.
   */
  static Map<String, String> buildServerEntry(TestDatabase database, int port) {
    String url =
        database.getJdbcUrl().replace(":" + database.server().getPort() + "/", ":" + port + "/");
    return Map.of("url", url, "user", database.getUser(), "password", database.getPassword());
  }

  public static Map<String, String> buildDirectoryEntry(Path path) {
    return Map.of("path", path.toString());
  }

  /** Writes a topology with one context per placement, named after it. */
  static Path writeTpcTopology(
      Path file,
      TestDatabase postgresql,
      TestDatabase mariadb,
      Path filesDirectory,
      List<TablePlacement> placements)
      throws IOException {
    Map<SiteKind, String> bindings =
        Map.of(
            SiteKind.POSTGRESQL,
            "pg.public",
            SiteKind.MARIADB,
            "maria." + mariadb.name(),
            SiteKind.FILES,
            "files");
    Map<String, Map<String, String>> contexts = new TreeMap<>();
    placements.forEach(
        placement -> contexts.put(placement.name(), placement.buildContext(bindings)));
    return writeTopology(
        file,
        Map.of(
            "pg",
            buildServerEntry(postgresql),
            "maria",
            buildServerEntry(mariadb),
            "files",
            buildDirectoryEntry(filesDirectory)),
        contexts);
  }

  /**
   * Writes a topology to {@code file} with owner-only permissions, because it contains passwords.
   */
  public static Path writeTopology(
      Path file,
      Map<String, ? extends Map<String, ?>> servers,
      Map<String, Map<String, String>> contexts)
      throws IOException {
    Files.deleteIfExists(file);
    Files.createFile(
        file, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rw-------")));
    return Files.writeString(
        file, new Yaml().dumpAsMap(Map.of("servers", servers, "contexts", contexts)));
  }
}
