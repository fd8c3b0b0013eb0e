package dev.setwise.planner.mapping;

import dev.setwise.planner.dml.SpillBuffer;
import java.util.List;

/** The rows that a FOR EACH iterates over. */
record LoopRows(List<String> names, SpillBuffer rows) {}
