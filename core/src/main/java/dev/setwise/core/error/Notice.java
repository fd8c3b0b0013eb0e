package dev.setwise.core.error;

import java.util.List;

/**
 * A warning about a statement that succeeds, such as a title row that is skipped in a file.
 *
 * @param sqlState a code of class 01
 * @param message never contains a row value, so that it can be logged
 * @param details further lines for the user, which may contain row values and must not be logged
 */
public record Notice(SqlState sqlState, String message, List<String> details) {
  public Notice(SqlState sqlState, String message) {
    this(sqlState, message, List.of());
  }

  /** Returns a notice with the generic SQLSTATE for warnings, 01000. */
  public static Notice of(String message) {
    return new Notice(SqlState.WARNING, message);
  }

  /** Returns the first line that a terminal shows. */
  public String formatWarning() {
    return "warning: " + message;
  }

  /** Returns the details, each on a new, indented line. */
  public String formatDetails() {
    return details.isEmpty() ? "" : "\n  " + String.join("\n  ", details);
  }
}
