package dev.setwise.planner.mapping;

import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Query;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Sort;
import dev.setwise.core.error.Notice;
import dev.setwise.core.error.SqlState;
import dev.setwise.planner.dml.SpillBuffer;
import dev.setwise.planner.text.DisplayFormatter;
import dev.setwise.spi.SetwiseException;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * Evaluates an ASSERT. Sample rows appear only in an error's hint and a notice's details, which are
 * never logged.
 */
final class AssertionChecker {
  private static final int MAX_SAMPLE_ROWS = 5;
  private static final int MAX_TEXT_LENGTH = 80;

  private final Function<Query, SpillBuffer> rowReader;
  private final ZoneId zone;

  AssertionChecker(Function<Query, SpillBuffer> rowReader, ZoneId zone) {
    this.rowReader = rowReader;
    this.zone = zone;
  }

  /** Unless the condition is true, throws P0004 or, with WARN, calls {@code warningListener}. */
  void checkAssertion(BoundStatement.Assertion assertion, Consumer<Notice> warningListener) {
    Object value = readRows(assertion.query()).getFirst().getFirst();
    if (Boolean.TRUE.equals(value)) {
      return;
    }
    String message =
        "assertion "
            + assertion.name()
            + " failed"
            + (value == null ? ": its condition is NULL" : "");
    if (assertion.warnsOnly()) {
      warningListener.accept(new Notice(SqlState.WARNING, message, formatSample(assertion)));
      return;
    }
    List<String> sampleLines;
    try {
      sampleLines = formatSample(assertion);
    } catch (SetwiseException sampleError) {
      sampleLines = List.of("The offending rows cannot be read: " + sampleError.getMessage());
    }
    throw new SetwiseException(SqlState.ASSERT_FAILURE, message)
        .withHint(sampleLines.isEmpty() ? null : String.join("\n  ", sampleLines));
  }

  /** Formats the rows of the first sample query that has any. */
  private List<String> formatSample(BoundStatement.Assertion assertion) {
    for (Query sample : assertion.samples()) {
      Rel firstRows = new Sort(sample.rel(), List.of(), null, Literal.of(MAX_SAMPLE_ROWS + 1));
      List<List<Object>> rows = readRows(new Query(firstRows, sample.outputs(), sample.names()));
      if (!rows.isEmpty() && !sample.outputs().isEmpty()) {
        List<String> lines = new ArrayList<>();
        lines.add(
            rows.size() > MAX_SAMPLE_ROWS
                ? "Offending rows (" + MAX_SAMPLE_ROWS + " shown, and there are more):"
                : "Offending rows:");
        rows.stream().limit(MAX_SAMPLE_ROWS).forEach(row -> lines.add(formatRow(sample, row)));
        return List.copyOf(lines);
      }
    }
    return List.of();
  }

  private String formatRow(Query sample, List<Object> row) {
    StringJoiner line = new StringJoiner(", ", "  ", "");
    for (int i = 0; i < row.size(); i++) {
      String value =
          row.get(i) == null
              ? "NULL"
              : DisplayFormatter.formatValue(row.get(i), sample.outputs().get(i).type(), zone);
      line.add(
          abbreviateText(sample.names().get(i).replaceAll("\\s+", " "))
              + " = "
              + abbreviateText(value));
    }
    return DisplayFormatter.escapeControlCharacters(line.toString());
  }

  private static String abbreviateText(String text) {
    return text.codePointCount(0, text.length()) <= MAX_TEXT_LENGTH
        ? text
        : text.substring(0, text.offsetByCodePoints(0, MAX_TEXT_LENGTH)) + "...";
  }

  private List<List<Object>> readRows(Query query) {
    return rowReader.apply(query).drainRows().toList();
  }
}
