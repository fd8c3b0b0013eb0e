package dev.setwise.planner.explain;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.BufferedValues;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.CteScan;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.KeyFilter;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.RecursiveScan;
import dev.setwise.core.algebra.RecursiveUnion;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.Sort;
import dev.setwise.core.algebra.TableFunctionScan;
import dev.setwise.core.algebra.Union;
import dev.setwise.core.algebra.Window;
import dev.setwise.core.algebra.WindowCall;
import dev.setwise.core.analysis.JoinKeys;
import dev.setwise.core.analysis.SiteCalls;
import dev.setwise.core.metadata.IndexProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.Dialect;
import dev.setwise.core.sql.SqlEmitter;
import dev.setwise.core.type.RowBatch;
import dev.setwise.planner.fragment.PlanFragmenter;
import dev.setwise.rules.cost.CardinalityEstimate;
import dev.setwise.rules.cost.CardinalityEstimator;
import dev.setwise.rules.cost.SelectivityEstimator;
import dev.setwise.rules.physical.InlineCte;
import dev.setwise.rules.physical.JoinDecisionNode;
import dev.setwise.rules.physical.KeyPushdownTarget;
import dev.setwise.rules.physical.KeyedJoin;
import dev.setwise.rules.physical.Transfer;
import dev.setwise.rules.plan.PhysicalPlan;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Builds the {@link PlanNode} tree for the operators of one plan. Filters and projections become
 * notes on their input.
 */
final class PlanNodeBuilder {
  private final PlanExplainer explainer;
  private final CardinalityEstimator estimator;

  /** Maps each scan that is accessed by a join key to that key. */
  private final Map<Rel, List<Column>> lookupKeys = new HashMap<>();

  /** The selectivity of the join keys for each of those scans. */
  private final Map<Rel, Double> lookupSelectivities = new HashMap<>();

  /** A CTE is described only once, because a chain of CTEs would have an exponential tree. */
  private final Set<Rel> describedBodies = new HashSet<>();

  PlanNodeBuilder(PlanExplainer explainer, PhysicalPlan plan) {
    this.explainer = explainer;
    this.estimator = new CardinalityEstimator(plan.columnStatistics());
  }

  /** Describes a fragment, which its site executes as one statement. */
  PlanNode describeFragment(
      Rel rel, String site, List<Column> outputs, PlanNode.@Nullable ActualStatistics actual) {
    PlanNode node = describeOperator(rel, site);
    if (site.equals(PhysicalPlan.MEMORY) || rel instanceof Transfer) {
      return node;
    }
    return describeStatement(node, rel, site).withSql(generateSql(rel, site, outputs), actual);
  }

  /**
   * Returns the root node of the statement that computes {@code rel} at {@code site}. A statement
   * that only projects transferred rows gets its own node, because {@code node} is their source.
   */
  private PlanNode describeStatement(PlanNode node, Rel rel, String site) {
    PlanNode statement =
        node.site().equals(site) && node.sql() == null
            ? node
            : createNode(PlanNode.Role.OPERATOR, "Project", site, rel, List.of(), List.of(node));
    Integer partitionCount = explainer.consumePartitionCount(site);
    return partitionCount == null
        ? statement
        : statement.withNote("ran in " + partitionCount + " parts at once");
  }

  /** Describes a transfer, or the lookup of a keyed join. */
  PlanNode describeTransfer(Rel step, PlanNode.@Nullable ActualStatistics actual) {
    if (step instanceof Transfer transfer) {
      PlanNode node =
          describeFragment(step.getChild(), transfer.getSourceSite(), step.getColumns(), actual);
      String reason = transfer.getRoute().reason();
      return reason == null
          ? node
          : node.withNote(
              "not pushed: " + transfer.getSourceSite() + " cannot run " + reason + " exactly");
    }
    KeyedJoin join = (KeyedJoin) step;
    KeyedJoin.Lookup lookup = join.getLookup();
    Rel lookupInput = join.getLookupInput();
    KeyPushdownTarget path = KeyPushdownTarget.of(lookupInput, lookup.key());
    double distinctKeyCount =
        estimator.getEstimate(join.getDrivingInput()).estimateDistinctCount(lookup.driverKey());
    recordKeyLookup(path, distinctKeyCount);
    List<Column> keys = path.key().stream().map(Column::createCopy).toList();
    boolean usesBatches = lookup.transferMethod() == KeyedJoin.KeyTransferMethod.BATCHES;
    Rel filteredInput =
        usesBatches
            ? path.replaceTarget(
                lookupInput,
                new KeyFilter(path.target(), path.key(), new RowBatch(Column.getTypes(keys))))
            : path.joinWithKeys(lookupInput, createPlaceholder("keys", keys), keys);
    long keyCount = Math.round(distinctKeyCount);
    long keysPerBatch = path.getMaxKeysPerBatch(explainer.getDialect(lookup.site()));
    long batchCount = (keyCount + keysPerBatch - 1) / Math.max(1, keysPerBatch);
    String transferMethod =
        usesBatches ? batchCount + (batchCount == 1 ? " batch" : " batches") : "a temp table";
    return describeStatement(
            describeOperator(lookupInput, lookup.site()), lookupInput, lookup.site())
        .withRows(lookup.estimatedRowCount())
        .withNote(
            String.format(
                Locale.ROOT,
                "about %,d %s in %s",
                keyCount,
                keyCount == 1 ? "key" : "keys",
                transferMethod))
        .withSql(generateSql(filteredInput, lookup.site(), lookupInput.getColumns()), actual);
  }

  private @Nullable String generateSql(Rel rel, String site, List<Column> outputs) {
    Dialect dialect = explainer.getDialect(site);
    if (dialect == null) {
      return null;
    }
    Rel executableRel =
        new PlanFragmenter(dialect, PlanNodeBuilder::createPlaceholder).buildFragment(rel);
    return new SqlEmitter(dialect, explainer::getParameterValue)
        .writeQuery(executableRel, outputs)
        .toSql();
  }

  private static Rel createPlaceholder(Rel rel) {
    if (!(rel instanceof Transfer transfer && transfer.getRoute().bound())
        || rel.getColumns().isEmpty()) {
      return createPlaceholder("moved_rows", rel.getColumns());
    }
    RowBatch nullRowBatch = new RowBatch(Column.getTypes(rel.getColumns()));
    nullRowBatch.appendRow(Collections.nCopies(rel.getColumns().size(), null));
    return new BufferedValues(rel.getColumns(), List.of(nullRowBatch));
  }

  private static Rel createPlaceholder(String name, List<Column> columns) {
    return Scan.of(
        TableProfile.ofWorkTable("", name, name, Column.getTypes(columns)), name, columns);
  }

  private PlanNode describeOperator(Rel rel, String site) {
    List<String> reasons =
        SiteCalls.listFunctions(rel).stream()
            .map(function -> function.describePinning(site))
            .distinct()
            .toList();
    PlanNode node = describeUnpinnedOperator(rel, site);
    // Without its own node, the projection's SQL would replace that of the pinned step below it.
    if ((!node.site().equals(site) || node.sql() != null)
        && rel instanceof Project
        && rel.anyMatch(operator -> !SiteCalls.listFunctions(operator).isEmpty())) {
      return createNode(PlanNode.Role.OPERATOR, "Project", site, rel, reasons, List.of(node));
    }
    for (String reason : reasons) {
      node = node.notes().contains(reason) ? node : node.withNote(reason);
    }
    return node;
  }

  private PlanNode describeUnpinnedOperator(Rel rel, String site) {
    PlanNode recordedNode = explainer.findRecordedTransfer(rel);
    if (recordedNode != null) {
      return recordedNode;
    }
    if (rel instanceof Transfer) {
      return describeTransfer(rel, null);
    } else if (rel instanceof JoinDecisionNode choice) {
      return describeChoice(choice, site);
    } else if (rel instanceof Project) {
      return describeOperator(rel.getChild(), site);
    } else if (rel instanceof Filter filter) {
      return describeFilter(filter, site);
    } else if (rel instanceof Scan scan) {
      return describeScan(scan, lookupKeys.getOrDefault(scan, List.of()));
    }
    List<PlanNode> children = new ArrayList<>();
    boolean isFirstReference = rel instanceof InlineCte with && describedBodies.add(with.getBody());
    for (Rel input : isFirstReference ? List.of(((InlineCte) rel).getBody()) : rel.getChildren()) {
      boolean isLookupInput =
          rel instanceof KeyedJoin join
              && KeyedJoin.sendsKeys(join)
              && input.equals(join.getLookupInput());
      children.add(isLookupInput ? describeTransfer(rel, null) : describeOperator(input, site));
    }
    Rel displayedRel = rel instanceof KeyedJoin join ? join.toPlainJoin() : rel;
    boolean isBlocking =
        rel instanceof Aggregate
            || rel instanceof Window
            || (rel instanceof Sort sort && !sort.getSortKeys().isEmpty());
    PlanNode.Role role = displayedRel instanceof Join ? PlanNode.Role.JOIN : PlanNode.Role.OPERATOR;
    List<String> notes = isBlocking ? List.of("blocks: needs all of its input first") : List.of();
    return createNode(role, formatTitle(displayedRel), site, rel, notes, children);
  }

  private PlanNode describeChoice(JoinDecisionNode choice, String site) {
    JoinDecisionNode.Decision decision = choice.getDecision();
    Rel join =
        choice.getChild() instanceof Project ? choice.getChild().getChild() : choice.getChild();
    if (decision.indexedInput() >= 0) {
      JoinKeys keys =
          JoinKeys.of(join instanceof KeyedJoin keyed ? keyed.toPlainJoin() : (Join) join);
      List<Column> key =
          new ArrayList<>(
              Exprs.getReferencedColumns(
                  decision.indexedInput() == 0 ? keys.left() : keys.right()));
      KeyPushdownTarget path = KeyPushdownTarget.of(join.getChild(decision.indexedInput()), key);
      CardinalityEstimate driver =
          estimator.getEstimate(join.getChild(1 - decision.indexedInput()));
      recordKeyLookup(
          path,
          driver.estimateDistinctCount(decision.indexedInput() == 0 ? keys.right() : keys.left()));
    }
    List<PlanNode.RejectedAlternative> rejected =
        decision.rejected().stream()
            .map(alternative ->
                new PlanNode.RejectedAlternative(
                    alternative.strategy(), alternative.millis(), alternative.transferredRows()))
            .toList();
    return describeOperator(join, site)
        .withStrategy(decision.strategy(), decision.millis(), rejected);
  }

  private void recordKeyLookup(KeyPushdownTarget path, double keyCount) {
    lookupKeys.put(path.target(), path.key());
    lookupSelectivities.put(
        path.target(),
        Math.min(
            1, keyCount / estimator.getEstimate(path.target()).estimateDomainSize(path.key())));
  }

  private double estimateRows(Rel rel) {
    double selectivity =
        lookupSelectivities.getOrDefault(rel instanceof Filter ? rel.getChild() : rel, 1.0);
    return Math.max(1, estimator.getEstimate(rel).rowCount() * selectivity);
  }

  private PlanNode describeFilter(Filter filter, String site) {
    if (filter.getChild() instanceof Scan scan && !lookupKeys.containsKey(scan)) {
      lookupKeys.put(
          scan,
          List.copyOf(
              SelectivityEstimator.findSargablePredicates(filter.getConditions(), scan).keySet()));
    }
    String text = "WHERE " + Exprs.buildAnd(filter.getConditions());
    PlanNode input = describeOperator(filter.getChild(), site);
    return input.site().equals(site) && input.sql() == null
        ? input.withRows(estimateRows(filter)).withNote(text)
        : createNode(PlanNode.Role.OPERATOR, text, site, filter, List.of(), List.of(input));
  }

  private PlanNode describeScan(Scan scan, List<Column> key) {
    TableProfile table = scan.getTableProfile();
    IndexProfile index = KeyPushdownTarget.findIndex(scan, key);
    List<String> files = table.parts();
    String title =
        scan.getLabel()
            + (files.isEmpty()
                ? ""
                : " (" + (files.size() == 1 ? files.get(0) : files.size() + " files") + ")");
    return index == null
        ? createNode(PlanNode.Role.FULL_SCAN, title, table.site(), scan, List.of(), List.of())
        : createNode(
            PlanNode.Role.INDEX_SCAN,
            title,
            table.site(),
            scan,
            List.of("by index " + index.name()),
            List.of());
  }

  private PlanNode createNode(
      PlanNode.Role role,
      String title,
      String site,
      Rel rel,
      List<String> notes,
      List<PlanNode> children) {
    return new PlanNode(
        role, title, site, null, null, estimateRows(rel), 0, List.of(), notes, null, children);
  }

  private static String formatTitle(Rel rel) {
    return switch (rel) {
      case Join join -> {
        String form =
            join.getJoinKind() == Join.JoinKind.INNER ? "JOIN" : join.getJoinKind() + " JOIN";
        yield form
            + (join.isLateral() ? " LATERAL" : "")
            + (join.getConditions().isEmpty() ? "" : " " + Exprs.buildAnd(join.getConditions()));
      }
      case Aggregate aggregate -> {
        String groups =
            aggregate.getGroupColumns().isEmpty()
                ? ""
                : " by " + formatList(aggregate.getGroupColumns());
        yield "Aggregate"
            + groups
            + (aggregate.getCalls().isEmpty()
                ? ""
                : ": " + formatList(aggregate.getCalls().values()));
      }
      case Window window ->
          "Window "
              + formatList(window.getCalls().values().stream().map(WindowCall::function).toList());
      case Sort sort -> {
        String order =
            sort.getSortKeys().isEmpty() ? "" : "ORDER BY " + formatList(sort.getSortKeys());
        String limit = sort.getLimit() == null ? "" : " LIMIT " + sort.getLimit();
        yield (order + limit + (sort.getOffset() == null ? "" : " OFFSET " + sort.getOffset()))
            .strip();
      }
      case CteScan _, InlineCte _ ->
          PlanNode.DEFINITION_SCAN_PREFIX
              + (rel instanceof InlineCte with ? with.getCteScan() : (CteScan) rel)
                  .getDefinition()
                  .getName();
      case TableFunctionScan generate -> generate.getCall().toString();
      case RecursiveUnion _, RecursiveScan _ ->
          rel instanceof RecursiveScan ? "Rows of the last round" : "Recursion";
      default -> rel instanceof Union ? "UNION ALL" : "VALUES";
    };
  }

  private static String formatList(Collection<?> items) {
    return items.stream().map(String::valueOf).collect(Collectors.joining(", "));
  }
}
