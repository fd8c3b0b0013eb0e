package dev.setwise.planner.runlog;

import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.setwise.planner.explain.PlanNode;
import dev.setwise.planner.explain.TextPlanRenderer;
import dev.setwise.spi.algebra.Strategy;
import java.io.UncheckedIOException;
import org.jspecify.annotations.Nullable;

/**
 * The plan of a logged statement.
 *
 * @param tree null for a statement logged in format 1, which has only the text
 */
public record StoredPlan(@Nullable PlanNode tree, String text) {
  private static final ObjectMapper JSON = new ObjectMapper();

  /** Parses the output of {@link dev.setwise.planner.explain.JsonPlanRenderer}. */
  static StoredPlan fromJson(String json) {
    try {
      PlanNode tree = parseNode(JSON.readTree(json));
      return new StoredPlan(tree, TextPlanRenderer.renderPlan(tree));
    } catch (JsonProcessingException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static PlanNode parseNode(JsonNode node) {
    JsonNode actual = node.path("actual");
    return new PlanNode(
        PlanNode.Role.valueOf(node.path("role").asText()),
        node.path("title").asText(),
        node.path("site").asText(),
        node.has("strategy") ? Strategy.valueOf(node.path("strategy").asText()) : null,
        node.path("sql").textValue(),
        node.path("rows").asDouble(),
        node.path("millis").asDouble(),
        node.path("rejected")
            .valueStream()
            .map(alternative ->
                new PlanNode.RejectedAlternative(
                    Strategy.valueOf(alternative.path("name").asText()),
                    alternative.path("millis").asDouble(),
                    alternative.path("rows").asDouble()))
            .toList(),
        node.path("notes").valueStream().map(JsonNode::asText).toList(),
        actual.isMissingNode()
            ? null
            : new PlanNode.ActualStatistics(
                actual.path("rows").asLong(),
                actual.path("bytes").asLong(),
                actual.path("millis").asDouble()),
        node.path("children").valueStream().map(StoredPlan::parseNode).toList());
  }
}
