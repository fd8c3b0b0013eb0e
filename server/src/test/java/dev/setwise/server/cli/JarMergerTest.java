package dev.setwise.server.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.InputStream;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class JarMergerTest {
  private static final String SERVICE_FILE = "META-INF/services/dev.setwise.spi.Adapter";

  private static void writeJar(Path jar, Map<String, String> contentByName) throws IOException {
    try (ZipOutputStream output = new ZipOutputStream(Files.newOutputStream(jar))) {
      for (Map.Entry<String, String> file : contentByName.entrySet()) {
        output.putNextEntry(new ZipEntry(file.getKey()));
        output.write(file.getValue().getBytes(UTF_8));
      }
    }
  }

  @Test
  void mergesServicesAndKeepsSignedJarOfUserSeparate(@TempDir Path directory) throws IOException {
    Path lib = Files.createDirectory(directory.resolve("my lib"));
    writeJar(lib.resolve("a.jar"), Map.of(SERVICE_FILE, "a.Adapter", "LICENSE", "a"));
    writeJar(lib.resolve("janino.jar"), Map.of(SERVICE_FILE, "b.Adapter", "META-INF/B.SF", ""));
    writeJar(lib.resolve("signed.jar"), Map.of("signed.txt", "", "META-INF/C.SF", ""));
    writeJar(lib.resolve("z.jar"), Map.of("LICENSE", "z"));
    Path mergedJar = directory.resolve("classes.jar");

    JarMerger.mergeJars(lib, mergedJar);

    try (URLClassLoader loader = new URLClassLoader(new URL[] {mergedJar.toUri().toURL()}, null);
        InputStream services = loader.getResourceAsStream(SERVICE_FILE)) {
      assertThat(services).hasContent("a.Adapter\nb.Adapter\n");
      assertThat(loader.getResource("META-INF/B.SF")).isNull();
      assertThat(loader.getResource("signed.txt").toString()).contains("my%20lib/signed.jar!");
    }
  }
}
