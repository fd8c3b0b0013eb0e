package dev.setwise.server.cli;

import dev.setwise.core.error.Notice;
import dev.setwise.planner.dml.RowCounts;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The outcome of one mapping in a run. Only the thread that runs the mapping changes it. */
final class MappingReport {
  enum Status {
    SUCCEEDED,
    FAILED,
    SKIPPED
  }

  record StatementReport(String title, RowCounts counts, double millis) {}

  final String name;
  final List<StatementReport> statements = new ArrayList<>();
  final List<Notice> warnings = new ArrayList<>();
  List<String> predecessors = List.of();
  Status status = Status.SKIPPED;
  RowCounts counts = RowCounts.NONE;
  double millis;
  @Nullable Long runId;
  @Nullable SetwiseException error;

  /** The mapping whose failure is the reason for skipping this one. */
  @Nullable String failedMapping;

  MappingReport(String name) {
    this.name = name;
  }
}
