package dev.setwise.rules.cost;

import dev.setwise.core.algebra.Scan;
import dev.setwise.core.metadata.ColumnProfile;

/** The stored column whose values a column has, and the scan that reads it. */
public record ColumnOrigin(Scan scan, ColumnProfile column) {}
