package dev.setwise.planner.runlog;

import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.time.LocalDate;
import java.time.format.DateTimeParseException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A selection of runs. A null component selects every run.
 *
 * @param mapping whole components of the mapping's path, such as {@code facts/sales.sql}, {@code
 *     sales} or {@code facts}
 * @param since the first day on which a run may have started, in UTC
 * @param until the last such day
 */
public record RunFilter(
    @Nullable String context,
    @Nullable String mapping,
    @Nullable String status,
    @Nullable LocalDate since,
    @Nullable LocalDate until) {
  public static final RunFilter ALL = new RunFilter(null, null, null, null, null);

  public static final List<String> STATUSES =
      List.of(
          "succeeded", "failed", "partial", "killed", "running", "waiting", "skipped", "abandoned");

  /** Parses the components from user input. Null or an empty string selects every run. */
  public static RunFilter parseFilter(
      @Nullable String context,
      @Nullable String mapping,
      @Nullable String status,
      @Nullable String since,
      @Nullable String until) {
    if (status != null && !status.isEmpty() && !STATUSES.contains(status)) {
      throw new SetwiseException(
          SqlState.INVALID_PARAMETER_VALUE,
          "status must be one of " + String.join(", ", STATUSES) + ", but is \"" + status + "\"");
    }
    return new RunFilter(
        context,
        mapping == null || mapping.isBlank() ? null : mapping.strip(),
        status == null || status.isEmpty() ? null : status,
        parseDate("since", since),
        parseDate("until", until));
  }

  private static @Nullable LocalDate parseDate(String name, @Nullable String text) {
    try {
      return text == null || text.isEmpty() ? null : LocalDate.parse(text);
    } catch (DateTimeParseException e) {
      throw new SetwiseException(
          SqlState.INVALID_PARAMETER_VALUE,
          name + " must be a date such as 2026-03-01, but is \"" + text + "\"",
          e);
    }
  }

  /**
   * Returns a condition on the table {@code runs}, and appends its bind values to {@code values}.
   */
  String buildCondition(List<Object> values) {
    List<String> conditions = new ArrayList<>(List.of("1"));
    if (context != null) {
      conditions.add("context = ?");
      values.add(context);
    }
    if (mapping != null) {
      String components = "/" + mapping.replaceAll("^\\.?/|/$", "");
      conditions.add("(instr('/' || mapping || '/', ?) OR instr('/' || mapping || '/', ?))");
      values.addAll(List.of(components + "/", components + ".sql/"));
    }
    if (status != null) {
      conditions.add("status = ?");
      values.add(status);
    }
    if (since != null) {
      conditions.add("started >= ?");
      values.add(since.toString());
    }
    if (until != null) {
      conditions.add("substr(started, 1, 10) <= ?");
      values.add(until.toString());
    }
    return String.join(" AND ", conditions);
  }
}
