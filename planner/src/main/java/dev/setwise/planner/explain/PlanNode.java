package dev.setwise.planner.explain;

import dev.setwise.spi.algebra.Strategy;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One node of an explained plan.
 *
 * @param title the operation, such as "LEFT JOIN w.isbn = m.isbn" or "inbox.books (books.csv)"
 * @param site the executing site; the rows are transferred if the parent is at another site
 * @param strategy the chosen strategy of a cross-site join
 * @param sql the statement sent to the site, on the root node of a fragment
 * @param rows the estimated row count
 * @param millis the estimated time, including the inputs
 * @param notes annotations such as the index used, a blocking operator, or why pushdown was
 *     declined
 * @param actual the statistics measured by ANALYZE, on the root node of a fragment
 */
public record PlanNode(
    Role role,
    String title,
    String site,
    @Nullable Strategy strategy,
    @Nullable String sql,
    double rows,
    double millis,
    List<RejectedAlternative> rejected,
    List<String> notes,
    @Nullable ActualStatistics actual,
    List<PlanNode> children) {

  static final String DEFINITION_SUFFIX = ", computed once";
  static final String DEFINITION_SCAN_PREFIX = "Rows of ";

  /** The kind of a node. The title of a scan starts with the table name. */
  public enum Role {
    RESULT,
    JOIN,
    OPERATOR,
    /** A scan that uses no index. */
    FULL_SCAN,
    INDEX_SCAN,
    WRITE
  }

  /** A rejected strategy, with its estimated time and transferred row count. */
  public record RejectedAlternative(Strategy strategy, double millis, double transferredRows) {}

  /** The measured row count, byte count (0 if it is not measured) and elapsed time. */
  public record ActualStatistics(long rows, long bytes, double millis) {}

  public static PlanNode ofOperator(
      String title, String site, double rowCount, List<PlanNode> inputs) {
    return new PlanNode(
        Role.OPERATOR, title, site, null, null, rowCount, 0, List.of(), List.of(), null, inputs);
  }

  /** Returns one of the consecutive steps of a write, which has no estimate. */
  public static PlanNode ofWriteStep(String title, String site, List<PlanNode> inputs) {
    return ofOperator(title, site, 0, inputs);
  }

  boolean isWriteStep() {
    return role == Role.OPERATOR && !hasEstimate() && !isDefinition();
  }

  /** Returns whether the planner has estimated this node's row count. */
  public boolean hasEstimate() {
    return rows > 0;
  }

  /** Returns the note on the keys that are sent to this lookup's site, or null. */
  public @Nullable String findKeyTransferNote() {
    return notes.stream()
        .filter(note -> note.matches("about [\\d,]+ keys? in .*"))
        .findFirst()
        .orElse(null);
  }

  /** Returns whether this is a materialized CTE or an init plan, which precedes the query. */
  boolean isDefinition() {
    return role == Role.OPERATOR && title.endsWith(DEFINITION_SUFFIX) && children.size() == 1;
  }

  boolean isScanOf(PlanNode definition) {
    return children.isEmpty()
        && (title + DEFINITION_SUFFIX).equals(DEFINITION_SCAN_PREFIX + definition.title);
  }

  public PlanNode withSql(@Nullable String statement, @Nullable ActualStatistics actualStatistics) {
    return new PlanNode(
        role,
        title,
        site,
        strategy,
        statement,
        rows,
        millis,
        rejected,
        notes,
        actualStatistics,
        children);
  }

  PlanNode withStrategy(
      @Nullable Strategy chosenStrategy,
      double estimatedMillis,
      List<RejectedAlternative> rejectedAlternatives) {
    return new PlanNode(
        role,
        title,
        site,
        chosenStrategy,
        sql,
        rows,
        estimatedMillis,
        rejectedAlternatives,
        notes,
        actual,
        children);
  }

  PlanNode withRows(double estimatedRows) {
    return new PlanNode(
        role, title, site, strategy, sql, estimatedRows, millis, rejected, notes, actual, children);
  }

  PlanNode withNote(String note) {
    List<String> extendedNotes = new ArrayList<>(notes);
    extendedNotes.add(note);
    return new PlanNode(
        role, title, site, strategy, sql, rows, millis, rejected, extendedNotes, actual, children);
  }
}
