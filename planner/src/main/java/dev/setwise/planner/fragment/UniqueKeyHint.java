package dev.setwise.planner.fragment;

import java.util.HashSet;

/**
 * Decides whether to declare the key of bound rows as unique. A site has no statistics for them,
 * and would otherwise hash the large table instead.
 */
final class UniqueKeyHint {
  /** A site assumes this many distinct values in larger bound rows, and unique ones in smaller. */
  private static final int DEFAULT_DISTINCT_COUNT = 200;

  /** The hint makes the site estimate the default count of rows, which must remain plausible. */
  private static final int MAX_ROW_COUNT = 10 * DEFAULT_DISTINCT_COUNT;

  private UniqueKeyHint() {}

  /** Returns whether the key is unique, and each row of the table probes it. */
  static boolean isApplicable(BoundKeyProbe probe) {
    int rowCount = probe.boundRows().countRows();
    return rowCount >= DEFAULT_DISTINCT_COUNT
        && rowCount <= MAX_ROW_COUNT
        && probe.path().findIndex() == null
        && new HashSet<>(probe.boundRows().getColumnValues(probe.getKeyIndex())).size() == rowCount;
  }
}
