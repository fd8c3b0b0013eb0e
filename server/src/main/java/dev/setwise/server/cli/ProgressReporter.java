package dev.setwise.server.cli;

import dev.setwise.planner.text.DisplayFormatter;

/** Prints the lines of a run and, on a terminal, the running statement's row count and rate. */
final class ProgressReporter {
  private static final long REFRESH_INTERVAL_NANOS = 200_000_000;

  private final CommandEnvironment terminal;

  private String statementPrefix = "";
  private long startNanos;
  private long lastRefreshNanos;
  private long rowCount;
  private int lineWidth;

  ProgressReporter(CommandEnvironment terminal) {
    this.terminal = terminal;
  }

  /**
   * Returns text such as " (120,000 rows/s)", or an empty string if {@code rowCount} is too small
   * for a meaningful rate.
   */
  static String formatRate(long rowCount, double millis) {
    return rowCount < 1000
        ? ""
        : " ("
            + DisplayFormatter.formatWithSeparators(Math.round(rowCount * 1000 / millis))
            + " rows/s)";
  }

  synchronized void startStatement(String title) {
    statementPrefix = "  " + DisplayFormatter.escapeControlCharacters(title) + ": ";
    startNanos = System.nanoTime();
    lastRefreshNanos = startNanos;
    rowCount = 0;
  }

  synchronized void addRows(long addedRowCount) {
    rowCount += addedRowCount;
    long now = System.nanoTime();
    if (terminal.stderrIsTerminal() && now - lastRefreshNanos >= REFRESH_INTERVAL_NANOS) {
      lastRefreshNanos = now;
      String line =
          statementPrefix
              + DisplayFormatter.formatCount((double) rowCount, "row")
              + formatRate(rowCount, (now - startNanos) / 1e6);
      terminal.err().print("\r" + line + " ".repeat(Math.max(lineWidth - line.length(), 0)));
      terminal.err().flush();
      lineWidth = Math.max(lineWidth, line.length());
    }
  }

  synchronized void printLine(String text) {
    clearLine();
    terminal.err().println(DisplayFormatter.escapeControlCharacters(text));
  }

  /** Clears the progress line. */
  synchronized void clearLine() {
    if (lineWidth > 0) {
      terminal.err().print("\r" + " ".repeat(lineWidth) + "\r");
      lineWidth = 0;
    }
  }
}
