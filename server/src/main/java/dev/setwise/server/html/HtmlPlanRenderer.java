package dev.setwise.server.html;

import dev.setwise.planner.explain.PlanNode;
import java.util.List;
import java.util.Map;

/** Renders a plan as a self-contained page, with a diagram for each statement. */
public final class HtmlPlanRenderer {
  private HtmlPlanRenderer() {}

  public static String renderPage(String sql, String context, PlanNode plan) {
    // The root that combines the statements of a mapping has no site.
    List<PlanNode> statements = plan.site().isEmpty() ? plan.children() : List.of(plan);
    List<PlanDiagram> diagrams = statements.stream().map(PlanDiagram::of).toList();
    return PageRenderer.renderPage(
        "Plan",
        "html/explain.ftlh",
        Map.of("sql", sql.strip(), "context", context, "diagrams", diagrams));
  }
}
