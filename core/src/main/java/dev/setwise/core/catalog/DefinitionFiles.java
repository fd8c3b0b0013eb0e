package dev.setwise.core.catalog;

import com.google.common.io.Resources;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.List;

/** Reads the resources that define {@code pg_catalog}. */
public final class DefinitionFiles {
  private DefinitionFiles() {}

  /**
   * Returns each entry on one line. An indented line continues an entry, and # starts a comment.
   */
  public static List<String> readEntries(Class<?> owner, String resourceName) {
    try {
      return Resources.toString(Resources.getResource(owner, resourceName), StandardCharsets.UTF_8)
          .replaceAll("\\R +", " ")
          .lines()
          .filter(line -> !line.isEmpty() && !line.startsWith("#"))
          .toList();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
