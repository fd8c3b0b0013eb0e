package dev.setwise.rules.join;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.Sort;
import dev.setwise.core.algebra.Values;
import dev.setwise.core.analysis.RowFilter;
import dev.setwise.core.sql.SqlEmitter;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.rules.cost.CostModel;
import dev.setwise.rules.physical.Transfer;
import dev.setwise.rules.plan.PhysicalPlan;
import dev.setwise.spi.SiteCosts;
import dev.setwise.spi.SiteProfile;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The sites that a query may use, with their capabilities and the cost of transferring rows between
 * them.
 */
final class CandidateSites {
  /** The maximum number of bytes bound as parameters of one statement. */
  private static final double MAX_BOUND_BYTES = 4 << 20;

  private static final SiteProfile MEMORY_PROFILE =
      new SiteProfile(PhysicalPlan.MEMORY, null, true, false, new SiteCosts(0, 0, 0, 0, 0, 0, 0));

  private final Function<String, SiteProfile> profileProvider;
  private final Map<String, SiteProfile> profiles = new HashMap<>();
  private final List<String> sqlSites = new ArrayList<>();
  private final Map<String, Map<Expr, Optional<String>>> unsupportedReasonCache = new HashMap<>();

  private final Map<DataType, Column> keyPlaceholders = new HashMap<>();
  private final Map<List<Rel>, Double> fullyScannedRowCounts = new HashMap<>();

  CandidateSites(Function<String, SiteProfile> profileProvider, Collection<String> names) {
    this.profileProvider = profileProvider;
    for (String name : names) {
      if (!getProfile(name).isFileSite()) {
        sqlSites.add(name);
      }
    }
  }

  SiteProfile getProfile(String site) {
    return site.equals(PhysicalPlan.MEMORY)
        ? MEMORY_PROFILE
        : profiles.computeIfAbsent(site, profileProvider);
  }

  /** Returns the sites that execute SQL. */
  List<String> getSqlSites() {
    return sqlSites;
  }

  boolean hasStaging() {
    return sqlSites.contains(SiteProfile.STAGING);
  }

  boolean isDatabase(String site) {
    return !site.equals(SiteProfile.STAGING) && !getProfile(site).isFileSite();
  }

  /**
   * Returns the reason why {@code site} cannot execute {@code operator} with exact semantics, or
   * null if it can.
   */
  @Nullable String findUnsupportedReason(String site, Rel operator) {
    SiteProfile profile = getProfile(site);
    if (!profile.isFileSite()) {
      return SqlEmitter.findUnsupportedConstruct(profile.requireDialect(), operator);
    }
    boolean isColumnSelection = operator instanceof Project project && project.isColumnSelection();
    boolean isPlainLimit =
        operator instanceof Sort sort && sort.getSortKeys().isEmpty() && sort.getOffset() == null;
    return isColumnSelection || isPlainLimit || RowFilter.canEvaluate(operator) ? null : "SQL";
  }

  @Nullable String findUnsupportedReason(String site, Expr expr) {
    return unsupportedReasonCache
        .computeIfAbsent(site, _ -> new HashMap<>())
        .computeIfAbsent(
            expr,
            e -> {
              // Some engines accept a predicate in WHERE but not in the select list.
              Rel probeOperator =
                  e.type().kind() == TypeKind.BOOLEAN
                      ? new Filter(Values.createSingleRow(), List.of(e))
                      : new Project(Values.createSingleRow(), Map.of(new Column("c", e.type()), e));
              return Optional.ofNullable(findUnsupportedReason(site, probeOperator));
            })
        .orElse(null);
  }

  /** Returns whether {@code site} can compare {@code value} with a key that is sent to it. */
  boolean canCompareWithKey(String site, Expr value) {
    Column sentKey = keyPlaceholders.computeIfAbsent(value.type(), type -> new Column("key", type));
    return supportsTypes(site, List.of(value))
        && findUnsupportedReason(site, Call.ofPredicate("=", value, sentKey)) == null;
  }

  /**
   * Returns the total row count of the tables of {@code tree} that keys on {@code keyedScan} do not
   * restrict.
   */
  double countFullyScannedRows(Rel tree, Scan keyedScan) {
    return fullyScannedRowCounts.computeIfAbsent(
        List.of(tree, keyedScan),
        _ ->
            KeyPropagation.findFullyScannedTables(tree, keyedScan).stream()
                .mapToDouble(scan -> scan.getTableProfile().rows())
                .sum());
  }

  boolean supportsTypes(String site, Collection<? extends Expr> values) {
    SiteProfile profile = getProfile(site);
    return !profile.isFileSite()
        && values.stream().allMatch(value -> profile.requireDialect().acceptsType(value.type()));
  }

  boolean canLoad(String site, Collection<? extends Expr> columns) {
    SiteProfile profile = getProfile(site);
    return !isDatabase(site)
        || (profile.tempTables()
            && !profile.readOnly()
            && supportsTypes(site, columns)
            && columns.size()
                <= profile.requireDialect().getStatementLimits().maxTempTableColumns());
  }

  boolean canBind(String site, MemoGroup group) {
    return isDatabase(site)
        && !group.liveColumns.isEmpty()
        && group.getRowCount() <= getProfile(site).requireDialect().getMaxBoundRows()
        && group.getRowCount() * group.rowWidth <= MAX_BOUND_BYTES
        && supportsTypes(site, group.liveColumns);
  }

  double estimateReadCost(MemoGroup group, String site) {
    return CostModel.estimateReadCost(
        getProfile(site), group.getRowCount(), group.liveColumns.size(), group.rowWidth);
  }

  /**
   * Returns the cheapest plan to fetch the rows of {@code group} from, at any site but {@code
   * excludedSite}.
   */
  @Nullable PlanAlternative findCheapestSource(MemoGroup group, @Nullable String excludedSite) {
    PlanAlternative bestPlan = null;
    double minCost = 0;
    for (PlanAlternative alternative : group.bestBySite.values()) {
      double cost = alternative.cost() + estimateReadCost(group, alternative.site());
      if (!alternative.site().equals(excludedSite)
          && (bestPlan == null
              || alternative.penalty() < bestPlan.penalty()
              || (alternative.penalty() == bestPlan.penalty() && cost < minCost))) {
        bestPlan = alternative;
        minCost = cost;
      }
    }
    return bestPlan;
  }

  /**
   * Returns {@code sourcePlan} costed at {@code targetSite}. The transfer operator is added later,
   * with {@link #buildRoute}.
   */
  PlanAlternative addTransferCost(
      MemoGroup group, PlanAlternative sourcePlan, String targetSite, boolean isBound) {
    SiteProfile site = getProfile(targetSite);
    double cost =
        sourcePlan.cost()
            + (isBound
                ? estimateReadCost(group, sourcePlan.site())
                    + CostModel.estimateBindCost(
                        site, group.getRowCount(), group.liveColumns.size(), group.rowWidth)
                : CostModel.estimateTransferCost(
                    getProfile(sourcePlan.site()),
                    site,
                    group.getRowCount(),
                    group.liveColumns.size(),
                    group.rowWidth));
    return new PlanAlternative(
        sourcePlan.rel(),
        targetSite,
        cost + CostModel.estimateScanCost(site, group.getRowCount()),
        cost,
        sourcePlan.penalty());
  }

  /**
   * Returns the complete plan, including the transfer operator, that produces the rows at {@code
   * targetSite}.
   */
  PlanAlternative planTransfer(
      MemoGroup group,
      PlanAlternative sourcePlan,
      String targetSite,
      boolean isBound,
      @Nullable String reason) {
    PlanAlternative costedPlan = addTransferCost(group, sourcePlan, targetSite, isBound);
    Rel transfer =
        new Transfer(
            sourcePlan.rel(),
            buildRoute(group, sourcePlan, targetSite, isBound, List.of(), reason));
    return new PlanAlternative(
        transfer, targetSite, costedPlan.cost(), costedPlan.transferCost(), costedPlan.penalty());
  }

  Transfer.Route buildRoute(
      MemoGroup group,
      PlanAlternative sourcePlan,
      String targetSite,
      boolean isBound,
      List<Expr> key,
      @Nullable String reason) {
    List<Column> columns = new ArrayList<>(Exprs.getReferencedColumns(key));
    double millis = (sourcePlan.cost() + estimateReadCost(group, sourcePlan.site())) / 1000;
    return new Transfer.Route(
        sourcePlan.site(), targetSite, isBound, columns, group.getRowCount(), millis, reason);
  }
}
