package dev.setwise.server.cli;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Locale;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;

/**
 * Extracts into the launcher's cache directory the libraries that would otherwise slow every start:
 * the native libraries, which their drivers extract each time, and the classes, as one jar.
 */
public final class LibraryExtractor {
  private LibraryExtractor() {}

  /** The arguments are the directory of the jars and the cache directory. */
  public static void main(String[] args) throws IOException {
    Path libDirectory = Path.of(args[0]);
    Path cacheDirectory = Path.of(args[1]);
    boolean isMac = System.getProperty("os.name").toLowerCase(Locale.ROOT).contains("mac");
    boolean isArm = System.getProperty("os.arch").equals("aarch64");
    String duckdbPlatform = (isMac ? "macos" : "linux") + (isArm ? "_arm64" : "_amd64");
    extractNativeLibrary(
        libDirectory.resolve("native/duckdb.jar"),
        "libduckdb_java.so_" + duckdbPlatform,
        cacheDirectory.resolve(System.mapLibraryName("duckdb_java")));
    String sqlitePlatform = (isMac ? "Mac" : "Linux") + (isArm ? "/aarch64/" : "/x86_64/");
    String sqliteLibrary = System.mapLibraryName("sqlitejdbc");
    extractNativeLibrary(
        libDirectory.resolve("sqlite-jdbc.jar"),
        "org/sqlite/native/" + sqlitePlatform + sqliteLibrary,
        cacheDirectory.resolve(sqliteLibrary));
    Path mergedJar = cacheDirectory.resolve("classes.jar");
    Path temporaryFile = getTemporaryFile(mergedJar);
    JarMerger.mergeJars(libDirectory, temporaryFile);
    // The AOT cache records the jar's modification time. It is constant, so that concurrent
    // launchers do not invalidate each other's cache.
    Files.setLastModifiedTime(
        temporaryFile, Files.getLastModifiedTime(libDirectory.resolve("setwise-server.jar")));
    Files.move(temporaryFile, mergedJar, StandardCopyOption.ATOMIC_MOVE);
  }

  private static void extractNativeLibrary(Path jar, String name, Path target) throws IOException {
    try (ZipFile zip = new ZipFile(jar.toFile())) {
      ZipEntry entry = zip.getEntry(name);
      if (entry == null) {
        throw new IOException(jar + " has no " + name);
      }
      Path temporaryFile = getTemporaryFile(target);
      Files.copy(zip.getInputStream(entry), temporaryFile, StandardCopyOption.REPLACE_EXISTING);
      Files.move(temporaryFile, target, StandardCopyOption.ATOMIC_MOVE);
    }
  }

  private static Path getTemporaryFile(Path target) {
    return target.resolveSibling(target.getFileName() + "." + ProcessHandle.current().pid());
  }
}
