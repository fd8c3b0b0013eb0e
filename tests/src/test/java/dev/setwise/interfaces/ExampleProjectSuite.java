package dev.setwise.interfaces;

import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Builds {@code examples/mapping-test} with Maven against the artifacts of this build. */
@org.junit.jupiter.api.Timeout(600)
class ExampleProjectSuite {
  @Test
  void passesAfterTheDocumentedInstallCommand(@TempDir Path directory) throws Exception {
    Path checkout = Files.createDirectory(directory.resolve("checkout"));
    String copySources = "tar -C \"$0\" --exclude=target --exclude=.git -c . | tar -C \"$1\" -x";
    CommandResult.ofProcess(
            "sh", "-c", copySources, CommandResult.PROJECT_ROOT.toString(), checkout.toString())
        .assertSuccess();
    Path repository = directory.resolve("repository");

    // Other tests cover the driver's jar, which takes longer to build than all the rest.
    assertThat(runMaven(checkout, repository, "install", "-DskipTests", "-Ddriver.skip=true"))
        .doesNotContain("[WARNING]");
    assertThat(runMaven(checkout.resolve("examples/mapping-test"), repository, "test"))
        .contains("Tests run: 2, Failures: 0, Errors: 0, Skipped: 0");
  }

  /** The user's own repository is only read, so nothing is downloaded twice or installed there. */
  private static String runMaven(Path project, Path repository, String... args) throws Exception {
    Path defaultRepository = Path.of(System.getProperty("user.home"), ".m2", "repository");
    ProcessBuilder maven =
        new ProcessBuilder(
            "mvn",
            "--batch-mode",
            "--no-snapshot-updates",
            "-Dmaven.repo.local=" + repository,
            "-Dmaven.repo.local.tail="
                + System.getProperty("localRepository", defaultRepository.toString()));
    maven.command().addAll(List.of(args));
    maven.environment().merge("MAVEN_OPTS", " -XX:TieredStopAtLevel=1", String::concat);
    return CommandResult.of(maven.directory(project.toFile()).start()).assertSuccess();
  }
}
