package dev.setwise.planner.load;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.error.SqlState;
import dev.setwise.planner.dml.ExecutionContext;
import dev.setwise.spi.MalformedLine;
import dev.setwise.spi.SetwiseException;
import java.util.List;
import java.util.Set;

/** Turns the lines that a load's scans have skipped as malformed into rejects. */
final class MalformedLineRejects {
  static final String CHECK_NAME = "malformed_line";

  private final ExecutionContext executionContext;
  private final BoundLoad load;

  /** Starts collecting, before the load reads its flow. */
  MalformedLineRejects(ExecutionContext executionContext, BoundLoad load) {
    this.executionContext = executionContext;
    this.load = load;
    // An earlier statement of the transaction may have failed after its scan.
    executionContext.getTransaction().takeMalformedLines();
  }

  /** Adds a reject for each skipped line, and returns their number. */
  long addRejects(RejectTable rejectTable, RejectBuffer rejects) {
    List<MalformedLine> lines = executionContext.getTransaction().takeMalformedLines();
    if (lines.isEmpty()) {
      return 0;
    } else if (load.removesRows() && !load.keys().isEmpty()) {
      throw createError(
          lines.getFirst(),
          "A malformed line has no key, so " + load.mode() + " would treat its row as missing.");
    } else if (!rejectTable.hasRawColumn()) {
      throw createError(
          lines.getFirst(),
          "To reject the line, add the text column reject_raw to the reject table.");
    }
    // An incremental load reads the same file on every run.
    Set<Object> recordedLines =
        load.incrementalBy() == null ? Set.of() : rejectTable.readMalformedLines(executionContext);
    long rejectCount = 0;
    for (MalformedLine line : lines) {
      String rawJson =
          JsonNodeFactory.instance
              .objectNode()
              .put("_file", line.file())
              .put("_line", line.line())
              .put("_text", line.text())
              .toString();
      if (!recordedLines.contains(rawJson)) {
        // The check's reason is logged, so it omits the error, which may quote the line.
        String position = line.file() + ", line " + line.line();
        rejects.addRawRow(
            rawJson,
            line.reason().replace("\0", "\\0"),
            new BoundLoad.RowCheck(
                CHECK_NAME,
                position + " cannot be parsed",
                SqlState.BAD_COPY_FILE_FORMAT,
                Literal.TRUE));
        rejectCount++;
      }
    }
    return rejectCount;
  }

  private static SetwiseException createError(MalformedLine line, String hint) {
    return new SetwiseException(SqlState.BAD_COPY_FILE_FORMAT, line.reason()).withHint(hint);
  }
}
