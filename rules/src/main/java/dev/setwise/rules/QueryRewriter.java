package dev.setwise.rules;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.CteDefinition;
import dev.setwise.core.algebra.CteScan;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.InitPlanRef;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.catalog.ScanPredicate;
import dev.setwise.rules.analysis.PlanCopier;
import dev.setwise.rules.decorrelate.ArraySearchToJoin;
import dev.setwise.rules.decorrelate.InitPlanToJoin;
import dev.setwise.rules.decorrelate.SubqueryRewriter;
import dev.setwise.rules.heuristic.AggregateSemiJoinInput;
import dev.setwise.rules.heuristic.CteSpecializer;
import dev.setwise.rules.heuristic.DeduplicateJoinInputs;
import dev.setwise.rules.heuristic.FuseScalarAggregates;
import dev.setwise.rules.heuristic.MarkTraversals;
import dev.setwise.rules.heuristic.PreAggregateByCaseColumns;
import dev.setwise.rules.heuristic.PreAggregateByDistinctColumns;
import dev.setwise.rules.heuristic.PushJoinIntoUnion;
import dev.setwise.rules.heuristic.RangeJoinBounds;
import dev.setwise.rules.plan.FallbackPlanner;
import dev.setwise.rules.rewrite.ComputePerGroup;
import dev.setwise.rules.rewrite.ConvertOuterJoinToAntiJoin;
import dev.setwise.rules.rewrite.HoistConstantSiteCalls;
import dev.setwise.rules.rewrite.InferFormattedDateRange;
import dev.setwise.rules.rewrite.LimitRowNumberInput;
import dev.setwise.rules.rewrite.MergeProjects;
import dev.setwise.rules.rewrite.PostponeVolatileCalls;
import dev.setwise.rules.rewrite.PruneColumns;
import dev.setwise.rules.rewrite.PruneFiles;
import dev.setwise.rules.rewrite.PullProjectAboveJoin;
import dev.setwise.rules.rewrite.PushAggregateIntoUnion;
import dev.setwise.rules.rewrite.PushFilters;
import dev.setwise.rules.rewrite.PushLimit;
import dev.setwise.rules.rewrite.RemoveAggregateOnKey;
import dev.setwise.rules.rewrite.RemoveEmptyInputs;
import dev.setwise.rules.rewrite.RewriteRule;
import dev.setwise.rules.rewrite.SimplifyAggregateCalls;
import dev.setwise.rules.rewrite.UnwrapColumnConversion;
import dev.setwise.rules.rewrite.UnwrapDateTruncation;
import dev.setwise.rules.rewrite.UnwrapPrefixComparison;
import dev.setwise.spi.SiteProfile;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.UnaryOperator;

/**
 * Runs the logical rewrite phases that turn a bound query into a set-based one. An instance
 * rewrites one query.
 */
public final class QueryRewriter {
  private static final List<RewriteRule<?>> SARGABLE_RANGE_RULES =
      List.of(
          new UnwrapColumnConversion(),
          new UnwrapDateTruncation(),
          new InferFormattedDateRange(),
          new UnwrapPrefixComparison());

  private static final List<RewriteRule<?>> SIMPLIFICATION_RULES =
      List.of(
          new MergeProjects(),
          new PullProjectAboveJoin(),
          new RemoveAggregateOnKey(),
          new RemoveEmptyInputs(),
          new ConvertOuterJoinToAntiJoin(),
          new PruneFiles(),
          new LimitRowNumberInput(),
          new PushLimit());

  private static final List<RewriteRule<?>> UNION_RULES = List.of(new PushAggregateIntoUnion());
  private static final List<RewriteRule<?>> UNION_JOIN_RULES = List.of(new PushJoinIntoUnion());

  private static final List<RewriteRule<?>> AGGREGATE_RULES =
      List.of(
          new ComputePerGroup(),
          new PreAggregateByCaseColumns(),
          new PreAggregateByDistinctColumns(),
          new SimplifyAggregateCalls(),
          new DeduplicateJoinInputs(),
          new AggregateSemiJoinInput());

  private final boolean optimize;
  private final boolean allowInitPlans;
  private final UnaryOperator<Rel> siteDependentRewrite;
  private final Map<CteDefinition, CteDefinition> rewrittenDefinitions = new HashMap<>();
  private final Map<Expr, Literal> knownValues = new HashMap<>();

  /** The trees after aggregate fusion, kept so that replanning finds the same init plans. */
  private final Map<Rel, Rel> fusedTrees = new HashMap<>();

  private final Set<Call> fallibleConstantCalls = new LinkedHashSet<>();

  /**
   * Creates a rewriter. If {@code optimize} is false, it applies only the rewrites that execution
   * requires.
   */
  public QueryRewriter(boolean optimize) {
    this(optimize, true);
  }

  /**
   * Creates a rewriter. If {@code allowInitPlans} is false, a subquery stays in its statement and
   * is never bound as a parameter.
   */
  public QueryRewriter(boolean optimize, boolean allowInitPlans) {
    this(optimize, allowInitPlans, UnaryOperator.identity());
  }

  private QueryRewriter(
      boolean optimize, boolean allowInitPlans, UnaryOperator<Rel> siteDependentRewrite) {
    this.siteDependentRewrite = siteDependentRewrite;
    this.optimize = optimize;
    this.allowInitPlans = allowInitPlans;
  }

  /** Returns a rewriter that also reduces the rows that leave the sites of {@code profiles}. */
  static QueryRewriter ofSites(Function<String, SiteProfile> profiles) {
    return new QueryRewriter(
        true,
        true,
        tree -> RangeJoinBounds.addBounds(new ArraySearchToJoin(profiles).convertSearches(tree)));
  }

  /**
   * Returns a tree equivalent to {@code query} that has at least {@code outputs} and contains no
   * subquery expression.
   */
  public Rel rewriteQuery(Rel query, List<Column> outputs) {
    return rewriteJoinTree(SubqueryRewriter.toJoins(query, optimize), outputs);
  }

  /**
   * Rewrites, like {@link #rewriteQuery}, a tree that {@link SubqueryRewriter#toJoins} has
   * produced.
   */
  public Rel rewriteJoinTree(Rel joinTree, List<Column> outputs) {
    // This phase is required, so that a CTE's fallible expressions see the same rows in every plan.
    CteSpecializer.SpecializedQuery specialized =
        new CteSpecializer(this::rewriteSpecializedBody, optimize)
            .specializeCtes(rewriteTree(joinTree, outputs), _ -> true);
    UnaryOperator<CteDefinition> relink =
        definition -> specialized.definitions().getOrDefault(definition, definition);
    rewrittenDefinitions.replaceAll((_, definition) -> relink.apply(definition));
    List<Call> calls = getFallibleConstantCalls();
    fallibleConstantCalls.clear();
    calls.forEach(
        call -> fallibleConstantCalls.add((Call) InitPlanRef.replaceDefinitions(call, relink)));
    return specialized.query();
  }

  private Rel rewriteTree(Rel joinTree, List<Column> outputs) {
    Set<Column> requiredColumns = new HashSet<>(outputs);
    Rel rel = joinTree;
    if (optimize && allowInitPlans) {
      rel =
          fusedTrees.computeIfAbsent(
              joinTree,
              _ ->
                  FuseScalarAggregates.fuseAggregates(
                      PruneColumns.pruneColumns(joinTree, requiredColumns)));
    }
    rel = HoistConstantSiteCalls.hoistCalls(PostponeVolatileCalls.postponeCalls(rel));
    rel = knownValues.isEmpty() ? rel : PlanCopier.rewriteBottomUp(rel, this::substituteConstants);
    rel =
        PruneColumns.pruneColumns(
            allowInitPlans ? rel : InitPlanToJoin.convertInitPlans(rel), requiredColumns);
    rel = PruneColumns.pruneColumns(PushFilters.pushDownFilters(rel), requiredColumns);
    rel = SubqueryRewriter.decorrelateJoins(siteDependentRewrite.apply(rel), optimize);
    return PlanCopier.rewriteBottomUp(
        simplifyTree(rel, requiredColumns),
        operator -> ScanPredicate.pushIntoScan(relinkDefinitions(operator)));
  }

  private Rel rewriteSpecializedBody(Rel body, List<Column> columns) {
    Rel rel = simplifyTree(PushFilters.pushDownFilters(body), new HashSet<>(columns));
    return Project.selectColumns(
        PlanCopier.rewriteBottomUp(rel, ScanPredicate::pushIntoScan), columns);
  }

  private Rel simplifyTree(Rel tree, Set<Column> requiredColumns) {
    Rel rel = tree;
    if (optimize) {
      rel = RewriteRule.applyRules(PushFilters.pushDownFilters(rel), SARGABLE_RANGE_RULES);
      rel = PruneColumns.pruneColumns(PushFilters.pushDownFilters(rel), requiredColumns);
      rel = RewriteRule.applyRules(rel, SIMPLIFICATION_RULES);
      Rel distributed = RewriteRule.applyRules(rel, UNION_JOIN_RULES);
      if (!distributed.equals(rel)) {
        rel =
            RewriteRule.applyRules(
                PruneColumns.pruneColumns(distributed, requiredColumns), SIMPLIFICATION_RULES);
      }
      rel = PushFilters.pushDownFilters(RewriteRule.applyRules(rel, UNION_RULES));
      rel =
          RewriteRule.applyRules(PruneColumns.pruneColumns(rel, requiredColumns), AGGREGATE_RULES);
      rel = MarkTraversals.markTraversals(rel);
    }
    return PruneColumns.pruneColumns(rel, requiredColumns);
  }

  /**
   * Returns the fallible calls of the rewritten trees that depend only on parameters and init
   * plans, innermost first.
   */
  public List<Call> getFallibleConstantCalls() {
    return List.copyOf(fallibleConstantCalls);
  }

  /**
   * Returns a rewriter for the same tree that substitutes {@code constants} for values of the
   * rewritten tree.
   */
  public QueryRewriter withKnownValues(Map<Expr, Literal> constants) {
    QueryRewriter copy = new QueryRewriter(optimize, allowInitPlans, siteDependentRewrite);
    copy.fusedTrees.putAll(fusedTrees);
    copy.knownValues.putAll(knownValues);
    copy.knownValues.putAll(FallbackPlanner.restoreDefinitions(constants, rewrittenDefinitions));
    return copy;
  }

  private Rel substituteConstants(Rel rel) {
    return rel.mapExpressions(expr ->
        Exprs.rewriteBottomUp(
            expr,
            subexpression ->
                knownValues.containsKey(subexpression)
                    ? knownValues.get(subexpression)
                    : subexpression));
  }

  /** Replaces each definition that {@code rel} references by its rewritten form. */
  private Rel relinkDefinitions(Rel rel) {
    if (rel instanceof CteScan cteScan) {
      return new CteScan(rewriteDefinition(cteScan.getDefinition()), cteScan.getSourceColumns());
    }
    Rel relinked =
        rel.mapExpressions(expr -> InitPlanRef.replaceDefinitions(expr, this::rewriteDefinition));
    relinked
        .getExpressions()
        .forEach(expr -> ExprProperties.collectParameterOnlyCalls(expr, fallibleConstantCalls));
    return relinked;
  }

  private CteDefinition rewriteDefinition(CteDefinition definition) {
    CteDefinition rewrittenDefinition = rewrittenDefinitions.get(definition);
    if (rewrittenDefinition == null) {
      List<Column> columns = definition.getRel().getColumns();
      rewrittenDefinition =
          new CteDefinition(
              definition.getName(),
              Project.selectColumns(
                  rewriteTree(SubqueryRewriter.toJoins(definition.getRel(), optimize), columns),
                  columns));
      rewrittenDefinitions.put(definition, rewrittenDefinition);
    }
    return rewrittenDefinition;
  }
}
