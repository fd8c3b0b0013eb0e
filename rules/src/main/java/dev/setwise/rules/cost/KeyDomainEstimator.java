package dev.setwise.rules.cost;

import dev.setwise.core.analysis.JoinKeys;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.rules.analysis.UniqueKeyAnalyzer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/**
 * Estimates the size of the domain that both inputs of a join draw their keys from. Its reciprocal
 * is the join's selectivity.
 */
public final class KeyDomainEstimator {
  /** The minimum average row count per key of a table that references a dimension. */
  private static final double MIN_ROWS_PER_FOREIGN_KEY = 2;

  /** The estimation error that is tolerated when keys are tested for fitting in a key range. */
  private static final double RANGE_TOLERANCE = 1.5;

  /** The maximum ratio between the domain sizes of a foreign key column and its parent. */
  private static final double MAX_FOREIGN_KEY_DOMAIN_RATIO = 3;

  private KeyDomainEstimator() {}

  public static double estimateKeyDomain(
      JoinKeys keys, CardinalityEstimate left, CardinalityEstimate right) {
    List<ColumnStatistics> leftKey = new ArrayList<>();
    List<ColumnStatistics> rightKey = new ArrayList<>();
    for (int i = 0; i < keys.left().size(); i++) {
      ColumnStatistics leftColumn = left.getStatistics(keys.left().get(i));
      ColumnStatistics rightColumn = right.getStatistics(keys.right().get(i));
      if (leftColumn.sentKeyCount() > 0
          && leftColumn.sentKeyCount() == rightColumn.sentKeyCount()) {
        return leftColumn.sentKeyCount();
      }
      leftKey.add(restrictToReferencedRange(leftColumn, rightColumn));
      rightKey.add(restrictToReferencedRange(rightColumn, leftColumn));
    }
    double leftDomain = CardinalityEstimate.estimateDomainSize(leftKey.stream());
    double rightDomain = CardinalityEstimate.estimateDomainSize(rightKey.stream());
    return leftKey.size() > 1 && isFromOneTable(leftKey) && isFromOneTable(rightKey)
        ? estimateCompositeDomain(leftKey, rightKey, leftDomain, rightDomain)
        : Math.max(leftDomain, rightDomain);
  }

  private static ColumnStatistics restrictToReferencedRange(
      ColumnStatistics key, ColumnStatistics foreignKey) {
    double fraction = estimateReferencedFraction(key, foreignKey);
    return fraction < 1
        ? key.restrictDomain(Math.max(key.tableRowCount() * fraction, key.distinctCount()))
        : key;
  }

  /**
   * Returns the fraction of the range of a dimension's {@code key} that {@code foreignKey} covers,
   * if the filtered keys fit in that part, and otherwise 1. A calendar may cover centuries while
   * its facts cover years, and a query selects a period that has facts. A filter that accepts more
   * keys than that part has, such as one on the weekday, is independent of the key.
   */
  public static double estimateReferencedFraction(
      ColumnStatistics key, ColumnStatistics foreignKey) {
    double fraction =
        (Math.min(key.getMaxValue(), foreignKey.getMaxValue())
                - Math.max(key.getMinValue(), foreignKey.getMinValue()))
            / (key.getMaxValue() - key.getMinValue());
    boolean fitsInRange =
        fraction > 0
            && key.origin() != null
            && key.origin().column().distinct() > 0.9 * key.tableRowCount()
            && foreignKey.tableRowCount() >= MIN_ROWS_PER_FOREIGN_KEY * foreignKey.domainSize()
            && key.distinctCount() <= RANGE_TOLERANCE * key.tableRowCount() * fraction;
    return fitsInRange ? fraction : 1;
  }

  /** Estimates the domain of a multi-column key whose columns come from one table in each input. */
  private static double estimateCompositeDomain(
      List<ColumnStatistics> leftKey,
      List<ColumnStatistics> rightKey,
      double leftDomain,
      double rightDomain) {
    boolean isLeftUnique = coversUniqueIndex(leftKey);
    boolean isRightUnique = coversUniqueIndex(rightKey);
    double[] columnDomains = new double[leftKey.size()];
    boolean hasSimilarDomains = true;
    for (int i = 0; i < columnDomains.length; i++) {
      double leftSize = leftKey.get(i).domainSize();
      double rightSize = rightKey.get(i).domainSize();
      columnDomains[i] = Math.max(leftSize, rightSize);
      hasSimilarDomains &=
          columnDomains[i] <= MAX_FOREIGN_KEY_DOMAIN_RATIO * Math.min(leftSize, rightSize);
    }
    Arrays.sort(columnDomains);
    double maxColumnDomain = columnDomains[columnDomains.length - 1];
    if (isLeftUnique && isRightUnique) {
      return Math.max(leftDomain, rightDomain);
    } else if (isLeftUnique || isRightUnique) {
      return Math.max(isLeftUnique ? leftDomain : rightDomain, maxColumnDomain);
    } else if (hasCompositeUniqueIndex(leftKey) && hasCompositeUniqueIndex(rightKey)) {
      // Both tables declare other natural keys, so the join is many-to-many. The columns are
      // assumed to be partly correlated: each has half the exponent of the next larger one.
      double domain = 1;
      for (double columnDomain : columnDomains) {
        domain = Math.sqrt(domain) * columnDomain;
      }
      return Math.max(domain, Math.max(leftDomain, rightDomain));
    }
    // Similar domains indicate an undeclared foreign key to the smaller table.
    return hasSimilarDomains
        ? Math.min(leftDomain, rightDomain)
        : Math.max(leftDomain, rightDomain);
  }

  private static boolean isFromOneTable(List<ColumnStatistics> key) {
    Object table = key.getFirst().getTableIdentity();
    return key.stream().allMatch(column -> column.getTableIdentity().equals(table));
  }

  private static boolean coversUniqueIndex(List<ColumnStatistics> key) {
    Set<String> names = new HashSet<>();
    TableProfile table = null;
    for (ColumnStatistics column : key) {
      if (column.origin() != null) {
        names.add(column.origin().column().name());
        table = column.origin().scan().getTableProfile();
      }
    }
    return table != null && UniqueKeyAnalyzer.coversUniqueIndex(table, names);
  }

  private static boolean hasCompositeUniqueIndex(List<ColumnStatistics> key) {
    ColumnOrigin origin = key.getFirst().origin();
    return origin != null
        && origin.scan().getTableProfile().indexes().stream()
            .anyMatch(index -> index.unique() && index.columns().size() > 1);
  }
}
