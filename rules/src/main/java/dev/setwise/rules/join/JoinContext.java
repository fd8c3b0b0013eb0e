package dev.setwise.rules.join;

import dev.setwise.core.algebra.BufferedValues;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.analysis.JoinKeys;
import dev.setwise.core.sql.Dialect;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.rules.analysis.UniqueKeyAnalyzer;
import dev.setwise.rules.cost.CostModel;
import dev.setwise.rules.physical.JoinDecisionNode;
import dev.setwise.rules.physical.KeyPushdownTarget;
import dev.setwise.rules.physical.Transfer;
import dev.setwise.spi.SiteProfile;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** A join of two memo groups, with the keys and conditions that the join strategy rules share. */
final class JoinContext {
  /**
   * A key column has low cardinality if another key column has this many times its distinct values.
   */
  private static final double LOW_CARDINALITY_RATIO = 20;

  final CandidateSites sites;
  final Join.JoinKind joinKind;
  final List<Expr> conditions;
  final JoinKeys keys;
  final MemoGroup result;
  private final List<MemoGroup> inputGroups;
  private final Join join;

  JoinContext(
      CandidateSites sites,
      Join join,
      JoinKeys keys,
      List<MemoGroup> inputGroups,
      MemoGroup result) {
    this.sites = sites;
    this.join = join;
    this.joinKind = join.getJoinKind();
    this.conditions = join.getConditions();
    this.keys = keys;
    this.inputGroups = inputGroups;
    this.result = result;
  }

  MemoGroup getInput(int side) {
    return inputGroups.get(side);
  }

  List<Expr> getJoinKey(int side) {
    return side == 0 ? keys.left() : keys.right();
  }

  /**
   * Returns whether {@code side} can drive the join, so that the other input's unmatched rows need
   * not be read.
   */
  boolean canDrive(int side) {
    return joinKind == Join.JoinKind.INNER
        || joinKind == Join.JoinKind.SEMI
        || (side == 0 && joinKind != Join.JoinKind.FULL);
  }

  @Nullable String findUnsupportedReason(String site) {
    for (Expr condition : conditions) {
      String unsupportedReason = sites.findUnsupportedReason(site, condition);
      if (unsupportedReason != null) {
        return unsupportedReason;
      }
    }
    SiteProfile profile = sites.getProfile(site);
    String exceededLimit =
        profile.isFileSite()
            ? null
            : profile.requireDialect().getStatementLimits().findExceededLimit(join);
    if (exceededLimit != null) {
      return exceededLimit;
    }
    boolean lacksCte =
        !profile.isFileSite() && !profile.requireDialect().hasFeature(Dialect.Feature.WITH);
    return joinKind == Join.JoinKind.FULL || (lacksCte && joinKind != Join.JoinKind.INNER)
        ? sites.findUnsupportedReason(
            site,
            new Join(
                joinKind,
                getInput(0).getRepresentativeRel(),
                getInput(1).getRepresentativeRel(),
                conditions))
        : null;
  }

  /**
   * Returns the join conditions to send to {@code site}. The site chooses its own join order and,
   * without statistics, is as likely to start with a low-cardinality key, such as a country, as
   * with an id. So such a key, if it comes from another table than the most selective one, is
   * wrapped in IS TRUE, which no site uses as a join key.
   */
  List<Expr> getConditionsForSite(String site) {
    if (joinKind != Join.JoinKind.INNER
        || getJoinKey(0).size() < 2
        || !CostModel.supportsHashJoin(sites.getProfile(site))) {
      return conditions;
    }
    int mostSelectiveIndex =
        Collections.max(
            IntStream.range(0, getJoinKey(0).size()).boxed().toList(),
            Comparator.comparingDouble(this::getDomainSize));
    List<Expr> siteConditions = new ArrayList<>(keys.residualConditions());
    for (int i = 0; i < getJoinKey(0).size(); i++) {
      Expr equality = Call.ofPredicate("=", getJoinKey(0).get(i), getJoinKey(1).get(i));
      Expr opaqueEquality = Call.ofPredicate(Call.IS_TRUE, equality);
      boolean isLowCardinality =
          getDomainSize(i) * LOW_CARDINALITY_RATIO < getDomainSize(mostSelectiveIndex)
              && (isFromOtherTable(0, i, mostSelectiveIndex)
                  || isFromOtherTable(1, i, mostSelectiveIndex));
      siteConditions.add(
          i,
          isLowCardinality && sites.findUnsupportedReason(site, opaqueEquality) == null
              ? opaqueEquality
              : equality);
    }
    return siteConditions;
  }

  private double getDomainSize(int keyIndex) {
    return Math.max(
        getInput(0).estimate.getStatistics(getJoinKey(0).get(keyIndex)).domainSize(),
        getInput(1).estimate.getStatistics(getJoinKey(1).get(keyIndex)).domainSize());
  }

  /**
   * Returns whether the site sees two key columns of {@code side} as columns of different tables.
   */
  private boolean isFromOtherTable(int side, int keyIndex, int otherIndex) {
    Set<Column> columns =
        Exprs.getReferencedColumns(
            List.of(getJoinKey(side).get(keyIndex), getJoinKey(side).get(otherIndex)));
    return getTableRowCount(side, keyIndex) != getTableRowCount(side, otherIndex)
        && !getInput(side)
            .getRepresentativeRel()
            .anyMatch(rel -> rel.getColumnSet().containsAll(columns) && isOneTable(rel));
  }

  /** Returns whether {@code rel} has no join that a site can reorder with the joins above it. */
  private static boolean isOneTable(Rel rel) {
    return (rel instanceof Filter || rel instanceof Project)
        ? isOneTable(rel.getChild())
        : !(rel instanceof Join || rel instanceof JoinDecisionNode);
  }

  private double getTableRowCount(int side, int keyIndex) {
    return getInput(side).estimate.getStatistics(getJoinKey(side).get(keyIndex)).tableRowCount();
  }

  /**
   * Returns the key indexes at which {@code side} has a plain column, under a widening cast if
   * {@code throughCasts} is true.
   */
  List<Integer> findSearchableKeyIndexes(int side, boolean throughCasts) {
    List<Integer> keyIndexes = new ArrayList<>();
    for (int i = 0; i < getJoinKey(side).size(); i++) {
      Expr expr = getJoinKey(side).get(i);
      TypeKind kind = expr.type().kind();
      boolean hasExactEquality =
          !kind.isFloat() && kind != TypeKind.OTHER && kind != TypeKind.INTERVAL;
      if (hasExactEquality && (throughCasts ? unwrapWideningCast(expr) : expr) instanceof Column) {
        keyIndexes.add(i);
      }
    }
    return keyIndexes;
  }

  /**
   * Returns whether {@code side} can be sent to the site of {@code otherPlan} as a filter on a
   * table that is scanned anyway. Such a site may accept many more keys in a list than it can bind
   * as rows.
   */
  boolean isScanFilter(int side, PlanAlternative otherPlan) {
    MemoGroup input = getInput(side);
    SiteProfile site = sites.getProfile(otherPlan.site());
    if (!sites.isDatabase(otherPlan.site())
        || CostModel.supportsHashJoin(site)
        || conditions.size() != 1
        || input.liveColumns.size() != 1
        || !input.liveColumns.equals(getJoinKey(side))
        || !(getJoinKey(1 - side).getFirst() instanceof Column column)
        || !column.type().kind().isInteger()
        || !input.liveColumns.getFirst().type().kind().isInteger()
        || ExprProperties.mayFail(Exprs.buildCast(column, input.liveColumns.getFirst().type()))) {
      return false;
    }
    KeyPushdownTarget path = KeyPushdownTarget.of(otherPlan.rel(), List.of(column));
    return path.target() instanceof Scan
        && path.findIndex() == null
        && !path.blockedByAggregate()
        && input.getRowCount() <= site.requireDialect().getMaxKeysPerScan()
        && (joinKind == Join.JoinKind.INNER
            ? hasDistinctValues(input.getRepresentativeRel(), input.liveColumns.getFirst())
            : joinKind == Join.JoinKind.SEMI && side == 1);
  }

  private static boolean hasDistinctValues(Rel rel, Column column) {
    return switch (rel) {
      case Scan scan ->
          UniqueKeyAnalyzer.coversUniqueIndex(
              scan.getTableProfile(), Set.of(scan.getSourceColumn(column).name()));
      case BufferedValues rows ->
          new HashSet<>(rows.getColumnValues(rows.getColumns().indexOf(column))).size()
              == rows.countRows();
      case Filter _, Transfer _ -> hasDistinctValues(rel.getChild(), column);
      default -> false;
    };
  }

  /** Returns the operand of an injective cast, or else {@code expr}. */
  static Expr unwrapWideningCast(Expr expr) {
    if (expr instanceof Call call && call.hasName(Call.CAST)) {
      DataType sourceType = call.getArgument(0).type();
      DataType targetType = call.type();
      boolean widens =
          (sourceType.kind().isFixedPoint() && targetType.kind() == TypeKind.NUMERIC)
              || (sourceType.kind().isInteger() && targetType.kind().isFixedPoint())
              || (sourceType.kind().isText() && targetType.isUnlimitedText())
              || (sourceType.kind() == TypeKind.DATE && targetType.kind() == TypeKind.TIMESTAMP);
      return widens ? call.getArgument(0) : expr;
    }
    return expr;
  }

  List<Column> getKeyColumns(int side, List<Integer> keyIndexes) {
    return keyIndexes.stream()
        .map(i -> (Column) unwrapWideningCast(getJoinKey(side).get(i)))
        .toList();
  }
}
