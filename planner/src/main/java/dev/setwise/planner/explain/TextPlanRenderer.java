package dev.setwise.planner.explain;

import dev.setwise.planner.text.DisplayFormatter;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** Renders a plan as a text tree: one line per node, followed by its details and SQL. */
public final class TextPlanRenderer {
  /** Whether the plan has measurements, from which its estimates must be distinguished. */
  private final boolean hasActualStatistics;

  private TextPlanRenderer(PlanNode plan) {
    hasActualStatistics =
        plan.actual() != null || plan.children().stream().anyMatch(child -> child.actual() != null);
  }

  public static String renderPlan(PlanNode plan) {
    StringBuilder text = new StringBuilder();
    new TextPlanRenderer(plan).appendNode(text, plan, null, "", "");
    return text.toString();
  }

  private void appendNode(
      StringBuilder text, PlanNode node, @Nullable PlanNode parent, String branch, String indent) {
    text.append(branch)
        .append(DisplayFormatter.escapeControlCharacters(formatHeadline(node, parent)))
        .append('\n');
    String margin = indent + (node.children().isEmpty() ? "" : "│  ");
    for (String detail : formatDetails(node)) {
      detail
          .lines()
          .forEach(line ->
              text.append(margin)
                  .append(DisplayFormatter.escapeControlCharacters(line))
                  .append('\n'));
    }
    for (int i = 0; i < node.children().size(); i++) {
      boolean isLastChild = i == node.children().size() - 1;
      appendNode(
          text,
          node.children().get(i),
          node,
          indent + (isLastChild ? "└─ " : "├─ "),
          indent + (isLastChild ? "   " : "│  "));
    }
  }

  private String formatHeadline(PlanNode node, @Nullable PlanNode parent) {
    String estimatePrefix = parent == null || hasActualStatistics ? ", about " : ", ";
    String estimatedRows =
        node.hasEstimate() || (node.actual() == null && !node.isWriteStep())
            ? estimatePrefix + DisplayFormatter.formatCount(node.rows(), "row")
            : "";
    if (parent == null) {
      return node.title() + estimatedRows;
    }
    boolean isTransferred = !node.site().equals(parent.site()) || node.sql() != null;
    if (node.strategy() != null) {
      return node.title()
          + " at "
          + node.site()
          + ": "
          + node.strategy()
          + estimatePrefix
          + DisplayFormatter.formatDuration(node.millis());
    }
    return node.title() + (isTransferred ? " at " + node.site() : "") + estimatedRows;
  }

  private static List<String> formatDetails(PlanNode node) {
    List<String> lines = new ArrayList<>();
    if (!node.rejected().isEmpty()) {
      lines.add("rejected: " + formatRejected(node));
    }
    lines.addAll(node.notes());
    if (node.actual() != null) {
      lines.add("actual: " + formatActual(node.actual()));
    }
    if (node.sql() != null) {
      lines.add(node.sql());
    }
    return lines;
  }

  /**
   * Formats the rejected strategies, cheapest first, with the row count that each would transfer.
   */
  public static String formatRejected(PlanNode node) {
    List<PlanNode.RejectedAlternative> alternatives = new ArrayList<>(node.rejected());
    alternatives.sort(Comparator.comparingDouble(PlanNode.RejectedAlternative::millis));
    StringJoiner text = new StringJoiner(", ");
    for (PlanNode.RejectedAlternative alternative : alternatives) {
      String formattedRowCount = DisplayFormatter.formatCount(alternative.transferredRows(), "row");
      text.add(
          alternative.strategy()
              + " "
              + DisplayFormatter.formatDuration(alternative.millis())
              + " ("
              + formattedRowCount
              + ")");
    }
    return text.toString();
  }

  public static String formatActual(PlanNode.ActualStatistics actual) {
    return DisplayFormatter.formatCount((double) actual.rows(), "row")
        + (actual.bytes() == 0 ? "" : ", " + DisplayFormatter.formatBytes(actual.bytes()))
        + ", "
        + DisplayFormatter.formatDuration(actual.millis());
  }
}
