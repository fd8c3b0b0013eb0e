package dev.setwise.server.html;

import dev.setwise.planner.explain.PlanNode;
import dev.setwise.planner.explain.PlanSteps;
import dev.setwise.planner.explain.PlanSteps.Input;
import dev.setwise.planner.explain.PlanSteps.Step;
import dev.setwise.planner.explain.TextPlanRenderer;
import dev.setwise.planner.text.DisplayFormatter;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.eclipse.elk.core.options.Direction;
import org.jspecify.annotations.Nullable;

/**
 * One statement's plan, for the macro in {@code plans.ftlh}. Its graph runs from the sources down
 * to the result, with a color for each site and a labelled edge for each transfer.
 *
 * @param graph null if the plan is too large to draw
 */
public record PlanDiagram(
    GraphBuilder.@Nullable Graph graph, List<Step> steps, List<Input> transfers) {
  private static final int SITE_COLOR_COUNT = 6;
  private static final int MAX_LINE_LENGTH = 32;
  private static final int MAX_TITLE_LINES = 4;

  public static PlanDiagram of(PlanNode plan) {
    PlanSteps planSteps = PlanSteps.of(plan);
    List<String> sites =
        planSteps.steps().stream()
            .map(Step::site)
            .filter(site -> !site.isEmpty())
            .distinct()
            .toList();
    GraphBuilder graph = new GraphBuilder(Direction.DOWN);
    for (Step step : planSteps.steps()) {
      String colorClass =
          step.site().isEmpty() ? "" : " color" + sites.indexOf(step.site()) % SITE_COLOR_COUNT;
      graph.addNode(
          getId(step),
          step.node().role().name().toLowerCase(Locale.ROOT) + colorClass,
          describeStep(step));
    }
    for (Input input : planSteps.inputs()) {
      graph.addEdge(
          getId(input.source()),
          getId(input.target()),
          input.kind().name().toLowerCase(Locale.ROOT),
          input.isTransfer() ? describeTransfer(input) : List.of());
    }
    return new PlanDiagram(
        graph.layOutGraph(),
        planSteps.steps(),
        planSteps.inputs().stream().filter(Input::isTransfer).toList());
  }

  private static String getId(Step step) {
    return Integer.toString(step.number());
  }

  private static List<TextLine> describeStep(Step step) {
    PlanNode node = step.node();
    List<TextLine> lines = new ArrayList<>(TextLine.wrapText(step.site(), MAX_LINE_LENGTH, "site"));
    List<TextLine> titleLines =
        TextLine.wrapText(step.number() + ". " + node.title(), MAX_LINE_LENGTH, "title");
    lines.addAll(titleLines.subList(0, Math.min(titleLines.size(), MAX_TITLE_LINES)));
    if (titleLines.size() > MAX_TITLE_LINES) {
      lines.add(new TextLine("…", "title"));
    }
    if (node.strategy() != null) {
      lines.add(new TextLine(node.strategy().name(), "strategy"));
    } else if (node.role() == PlanNode.Role.FULL_SCAN) {
      lines.add(new TextLine("full scan", "warn"));
    } else if (node.role() == PlanNode.Role.INDEX_SCAN) {
      lines.add(new TextLine("index scan", "soft"));
    }
    if (node.actual() != null) {
      lines.add(new TextLine(TextPlanRenderer.formatActual(node.actual()), "actual"));
    }
    if (node.hasEstimate()) {
      lines.add(new TextLine(formatEstimate(node), "estimate"));
    }
    return lines;
  }

  private static List<TextLine> describeTransfer(Input transfer) {
    PlanNode source = transfer.source().node();
    List<TextLine> lines = new ArrayList<>();
    lines.add(
        source.actual() == null
            ? new TextLine(formatEstimate(source), "estimate")
            : new TextLine(
                DisplayFormatter.formatCount((double) source.actual().rows(), "row"), "actual"));
    String keyTransfer = source.findKeyTransferNote();
    if (keyTransfer != null) {
      lines.addAll(TextLine.wrapText("for " + keyTransfer, MAX_LINE_LENGTH, "estimate"));
    }
    return lines;
  }

  private static String formatEstimate(PlanNode node) {
    return "estimated " + DisplayFormatter.formatCount(node.rows(), "row");
  }
}
