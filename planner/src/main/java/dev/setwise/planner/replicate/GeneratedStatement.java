package dev.setwise.planner.replicate;

import com.google.common.base.Ascii;
import java.util.List;

/**
 * A statement in Setwise's SQL that implements a part of REPLICATE or EVOLVE.
 *
 * @param changes the schema changes to report after it has executed
 * @param commitsImplicitly whether it changes an existing table at a server where DDL commits
 */
public record GeneratedStatement(String sql, List<String> changes, boolean commitsImplicitly) {
  private static final int MAX_QUOTED_LENGTH = 120;

  static GeneratedStatement of(String sql) {
    return new GeneratedStatement(sql, List.of(), false);
  }

  /** Returns the hint for an error, whose position is that of the original statement. */
  public String describeFailure() {
    return "The failed step was: " + Ascii.truncate(sql, MAX_QUOTED_LENGTH, "...");
  }
}
