package dev.setwise.interfaces;

import static org.assertj.core.api.Assertions.assertThat;

import dev.setwise.planner.text.ProductVersion;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import java.util.zip.ZipFile;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Tests the distribution archive, extracted outside the checkout into a path with spaces. */
@Timeout(300)
@Tag("extended")
class DistributionArchiveTest {

  private static ReadOnlyInstallation installation;

  @BeforeAll
  static void extractArchive(@TempDir Path directory) throws Exception {
    CommandResult.ofProcess(CommandResult.LAUNCHER_PATH, "driver-path").assertSuccess();
    Path installDirectory = Files.createDirectory(directory.resolve("my tools"));
    String name = "setwise-" + ProductVersion.TEXT;
    String archive =
        CommandResult.PROJECT_ROOT.resolve("server/target/" + name + ".zip").toString();
    CommandResult.ofProcess("unzip", "-q", archive, "-d", installDirectory.toString())
        .assertSuccess();
    installation =
        ReadOnlyInstallation.ofReadOnlyDirectory(installDirectory.resolve(name), directory);
  }

  @AfterAll
  static void closeInstallation() throws Exception {
    installation.close();
  }

  @ParameterizedTest
  @MethodSource("dev.setwise.interfaces.ReadOnlyInstallation#listJdks")
  void runsDemoAndMappingWithoutWarnings(Path jdk) throws Exception {
    installation.assertDemoAndMappingSucceed(jdk);
    assertThat(installation.workingDirectory().resolve(".cache/setwise"))
        .isDirectoryRecursivelyContaining("glob:**/setwise.aot");
  }

  @Test
  void runsWithoutWritableCacheDirectory() throws Exception {
    List<Path> jdks = ReadOnlyInstallation.listJdks();
    CommandResult result =
        installation.runShellScript(
            jdks.get(jdks.size() - 1),
            """
            HOME="$SETWISE" setwise query --format csv -s inbox="$SETWISE/examples/book-prices/inbox" \\
              "SELECT max(isbn) FROM inbox.wishes"
            """);
    assertThat(result.assertSuccess() + result.err()).isEqualTo("max\n9789999999999\n");
  }

  @Test
  void completesCommandsAndOptionsInBash() throws Exception {
    CommandResult result =
        installation.runShellScript(
            ReadOnlyInstallation.listJdks().get(0),
            """
            source <(setwise --completion); set +e
            offer() {
              COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); COMP_LINE="$*"
              _complete_setwise; echo "${COMPREPLY[*]}"
            }
            offer setwise exp; offer setwise run --dry
            """);
    assertThat(result.assertSuccess().lines().map(String::strip))
        .containsExactly("explain", "--dry-run");
  }

  @Test
  void containsRequiredFilesAndLibraryLicenses() throws Exception {
    Path installDirectory = installation.installDirectory();
    for (String relativePath :
        List.of("bin/setwise.cmd", "CHANGELOG.md", "LICENSE", "docs/setwise.schema.json")) {
      assertThat(installDirectory.resolve(relativePath)).isNotEmptyFile();
    }
    Path driver =
        Path.of(
            installation
                .runShellScript(ReadOnlyInstallation.listJdks().get(0), "setwise driver-path")
                .assertSuccess()
                .strip());
    try (ZipFile jar = new ZipFile(driver.toFile())) {
      assertThat(jar.getEntry("META-INF/licenses/LGPL-2.1.txt")).isNotNull();
    }
    String licenseIndex = Files.readString(installDirectory.resolve("licenses/README.md"));
    assertThat(listLibraries(installDirectory))
        .hasSizeGreaterThan(40)
        .allSatisfy(name -> assertThat(licenseIndex).contains("`" + name + "`"));
  }

  private static List<String> listLibraries(Path installDirectory) throws IOException {
    try (Stream<Path> files = Files.walk(installDirectory.resolve("lib"))) {
      return files
          .filter(Files::isRegularFile)
          .map(file -> file.getFileName().toString().replace(".jar", ""))
          .filter(name -> !name.startsWith("setwise-"))
          .toList();
    }
  }
}
