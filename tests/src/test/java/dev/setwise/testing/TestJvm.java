package dev.setwise.testing;

import com.google.common.base.Suppliers;
import java.io.File;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.assertj.core.api.Assertions;

/**
 * Builds the command of a child JVM with the launcher's classes, AOT cache and native libraries. Of
 * the test libraries it has only AssertJ, because opening all jars doubles the startup time.
 */
public final class TestJvm {
  private static final Path PROJECT_ROOT = Path.of("..").toAbsolutePath().normalize();
  private static final Supplier<String> CACHE_DIRECTORY =
      Suppliers.memoize(TestJvm::prepareCacheDirectory);

  private TestJvm() {}

  /** Returns a mutable command, whose temporary files are in {@code tempDirectory}. */
  public static List<String> buildCommand(
      Path tempDirectory, List<String> jvmOptions, Class<?> mainClass, Object... arguments) {
    String cache = CACHE_DIRECTORY.get();
    List<String> command =
        new ArrayList<>(
            List.of(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-XX:AOTCache=" + cache + "/setwise.aot",
                "-Xlog:disable",
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "--enable-native-access=ALL-UNNAMED",
                "-Djava.library.path=" + cache,
                "-Dorg.sqlite.lib.path=" + cache,
                "-Dsetwise.lib=" + PROJECT_ROOT + "/server/target/lib",
                "-Djava.io.tmpdir=" + tempDirectory,
                "-cp",
                String.join(
                    File.pathSeparator,
                    cache + "/classes.jar",
                    findClassPathEntry(TestJvm.class),
                    findClassPathEntry(Assertions.class))));
    command.addAll(jvmOptions);
    command.add(mainClass.getName());
    for (Object argument : arguments) {
      command.add(argument.toString());
    }
    return command;
  }

  private static String findClassPathEntry(Class<?> type) {
    return Path.of(URI.create(type.getProtectionDomain().getCodeSource().getLocation().toString()))
        .toString();
  }

  /** Runs the launcher, which creates its cache if it is missing or stale. */
  private static String prepareCacheDirectory() {
    ProcessBuilder launcher =
        new ProcessBuilder(PROJECT_ROOT + "/bin/setwise", "--version").redirectErrorStream(true);
    launcher.environment().put("SETWISE_JAVA_OPTS", "-XshowSettings:properties");
    try {
      String output =
          new String(launcher.start().getInputStream().readAllBytes(), StandardCharsets.UTF_8);
      Matcher property = Pattern.compile("java\\.library\\.path = (.+)").matcher(output);
      if (!property.find()) {
        throw new IllegalStateException("the launcher printed no java.library.path: " + output);
      }
      return property.group(1);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
