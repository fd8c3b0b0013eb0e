package dev.setwise.server.cli;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.setwise.core.error.Notice;
import dev.setwise.planner.dml.RowCounts;
import dev.setwise.planner.query.StatementResult;
import dev.setwise.server.output.OutputFormat;
import dev.setwise.spi.SetwiseException;
import java.io.IOException;
import java.io.Writer;
import java.time.ZoneId;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * Writes the one JSON object of {@code run --format json}. Query results are streamed as they
 * arrive, so they precede the summary.
 */
final class JsonSummaryWriter {
  private static final int FORMAT_VERSION = 1;

  private final Writer out;
  private final ObjectMapper mapper = new ObjectMapper();
  private int resultCount;

  JsonSummaryWriter(Writer out) throws IOException {
    this.out = out;
    out.write("{\"format_version\":" + FORMAT_VERSION + ",\"results\":[");
  }

  void writeResult(String mapping, StatementResult result, ZoneId zone) throws IOException {
    out.write(
        (resultCount++ == 0 ? "" : ",")
            + "{\"mapping\":"
            + mapper.writeValueAsString(mapping)
            + ",\"rows\":");
    OutputFormat.JSON.printResult(result, zone, out);
    out.write("}");
  }

  /** Ends the object. {@code error} is one that ended the run, or null. */
  void writeSummary(RunMonitor run, boolean dryRun, @Nullable SetwiseException error)
      throws IOException {
    ObjectNode root =
        mapper
            .createObjectNode()
            .put(
                "status",
                error == null && run.countMappings(MappingReport.Status.FAILED) == 0
                    ? "succeeded"
                    : "failed")
            .put("dry_run", dryRun);
    putCounts(root, run.getTotalCounts(), run.getElapsedMillis());
    putDiagnostics(root, run.getRunWarnings(), error);
    ArrayNode mappings = root.putArray("mappings");
    for (MappingReport report : run.getReports()) {
      ObjectNode mapping =
          mappings
              .addObject()
              .put("mapping", report.name)
              .put("status", report.status.name().toLowerCase(Locale.ROOT))
              .put("run_id", report.runId)
              .put("skipped_because", report.failedMapping);
      report.predecessors.forEach(mapping.putArray("after")::add);
      putCounts(mapping, report.counts, report.millis);
      putDiagnostics(mapping, report.warnings, report.error);
      ArrayNode statements = mapping.putArray("statements");
      report.statements.forEach(statement ->
          putCounts(
              statements.addObject().put("title", statement.title()),
              statement.counts(),
              statement.millis()));
    }
    out.write("]," + root.toString().substring(1) + "\n");
    out.flush();
  }

  private static void putCounts(ObjectNode node, RowCounts counts, double millis) {
    node.put("millis", Math.round(millis))
        .putObject("counts")
        .put("read", counts.read())
        .put("inserted", counts.inserted())
        .put("updated", counts.updated())
        .put("deleted", counts.deleted())
        .put("rejected", counts.rejected());
  }

  private static void putDiagnostics(
      ObjectNode node, List<Notice> warnings, @Nullable SetwiseException error) {
    ArrayNode warningNodes = node.putArray("warnings");
    for (Notice warning : warnings) {
      warning
          .details()
          .forEach(
              warningNodes.addObject().put("message", warning.message()).putArray("details")::add);
    }
    if (error == null) {
      node.putNull("error");
    } else {
      node.putObject("error")
          .put("sqlstate", error.sqlState())
          .put("message", error.getMessage())
          .put("position", error.position() == null ? null : error.position().toString())
          .put("hint", error.getHint())
          .put("outcome", error.getOutcome());
    }
  }
}
