package dev.setwise.rules.heuristic;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.CteDefinition;
import dev.setwise.core.algebra.CteScan;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.InitPlanRef;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.rules.rewrite.ExpressionSimplifier;
import dev.setwise.rules.rewrite.MergeProjects;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.SequencedMap;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.function.Predicate;

/**
 * Restricts each materialized CTE to the rows, columns and groups that its consumers need.
 *
 * <pre>
 * Before                   After
 * Filter year = 1 (w)      Filter year = 1 (w)
 * Filter year = 2 (w)      Filter year = 2 (w)
 * w = t                    w = Filter year = 1 OR year = 2 (t)
 * </pre>
 *
 * <p>A CTE with a volatile expression is not changed, because its evaluations may have effects.
 */
public final class CteSpecializer {

  /** The specialized query, and the replacement of each of its CTEs and init plans. */
  public record SpecializedQuery(Rel query, Map<CteDefinition, CteDefinition> definitions) {}

  /** A predicate could otherwise double in size at each CTE of a chain. */
  private static final int MAX_PREDICATE_SIZE = 1000;

  private final BiFunction<Rel, List<Column>, Rel> simplifier;
  private final boolean pushesAggregates;
  private final Map<CteDefinition, List<CteConsumer>> consumersByDefinition = new HashMap<>();
  private final Map<Rel, Rel> replacements = new HashMap<>();
  private final Map<CteDefinition, CteDefinition> newDefinitions = new HashMap<>();

  /**
   * Creates a specializer for one query.
   *
   * @param simplifier rewrites a changed definition, given the columns that it must produce
   */
  public CteSpecializer(BiFunction<Rel, List<Column>, Rel> simplifier, boolean pushesAggregates) {
    this.simplifier = simplifier;
    this.pushesAggregates = pushesAggregates;
  }

  /**
   * Specializes the CTEs that {@code selector} accepts. The filters of {@code query} must be pushed
   * down, and its columns pruned.
   */
  public SpecializedQuery specializeCtes(Rel query, Predicate<CteDefinition> selector) {
    SequencedMap<CteDefinition, Rel> bodies = new LinkedHashMap<>();
    collectDefinitions(query, bodies);
    collectConsumers(query);
    if (bodies.values().stream().noneMatch(body -> body.anyMatch(CteScan.class::isInstance))
        && consumersByDefinition.isEmpty()) {
      return new SpecializedQuery(query, Map.of());
    }
    // Specializing a definition changes what it requires of the definitions that it reads.
    for (Map.Entry<CteDefinition, Rel> entry : bodies.reversed().entrySet()) {
      List<CteConsumer> consumers = consumersByDefinition.get(entry.getKey());
      if (consumers != null && selector.test(entry.getKey())) {
        entry.setValue(specializeBody(entry.getValue(), consumers));
      }
      collectConsumers(entry.getValue());
    }
    bodies.forEach((definition, body) ->
        newDefinitions.put(definition, new CteDefinition(definition.getName(), relinkTree(body))));
    return new SpecializedQuery(relinkTree(query), newDefinitions);
  }

  /** Adds to {@code bodies} each definition that {@code tree} needs, after those that it needs. */
  private static void collectDefinitions(Rel tree, Map<CteDefinition, Rel> bodies) {
    List<CteDefinition> references = new ArrayList<>();
    tree.forEachNode(rel -> {
      if (rel instanceof CteScan scan) {
        references.add(scan.getDefinition());
      }
      for (Expr expr : rel.getExpressions()) {
        Exprs.forEachNode(
            expr,
            subexpression -> {
              if (subexpression instanceof InitPlanRef reference) {
                references.add(reference.definition());
              }
            });
      }
    });
    for (CteDefinition definition : references) {
      if (!bodies.containsKey(definition)) {
        collectDefinitions(definition.getRel(), bodies);
        bodies.put(definition, definition.getRel());
      }
    }
  }

  private void collectConsumers(Rel tree) {
    CteConsumer.forEachConsumer(
        tree,
        consumer ->
            consumersByDefinition
                .computeIfAbsent(consumer.scan().getDefinition(), _ -> new ArrayList<>())
                .add(consumer));
  }

  private Rel specializeBody(Rel body, List<CteConsumer> consumers) {
    if (body.anyMatch(rel -> rel.getExpressions().stream().anyMatch(ExprProperties::isVolatile))) {
      return body;
    }
    Expr predicate =
        Exprs.buildOr(consumers.stream().map(CteConsumer::getPushablePredicate).toList());
    List<Expr> conjuncts = ExpressionSimplifier.simplifyConjuncts(List.of(predicate));
    conjuncts.removeIf(conjunct -> MergeProjects.countNodes(conjunct) > MAX_PREDICATE_SIZE);
    Rel filtered = Filter.of(body, conjuncts);
    Rel aggregated =
        pushesAggregates
            ? PushAggregateIntoCte.pushAggregates(filtered, consumers, replacements)
            : null;
    if (aggregated != null) {
      return simplifier.apply(aggregated, aggregated.getColumns());
    }
    Set<Column> requiredColumns = new HashSet<>();
    consumers.forEach(
        consumer -> requiredColumns.addAll(consumer.scan().getSourceColumns().values()));
    List<Column> columns = body.getColumns().stream().filter(requiredColumns::contains).toList();
    if (pushesAggregates
        && PushAggregateIntoCte.shouldRemoveDuplicates(filtered, columns, consumers)) {
      return simplifier.apply(new Aggregate(filtered, columns, Map.of()), columns);
    }
    return filtered.equals(body) && columns.equals(body.getColumns())
        ? body
        : simplifier.apply(filtered, columns);
  }

  private Rel relinkTree(Rel original) {
    Rel rel = replacements.getOrDefault(original, original);
    return rel instanceof CteScan scan
        ? new CteScan(getNewDefinition(scan.getDefinition()), scan.getSourceColumns())
        : rel.mapChildren(this::relinkTree)
            .mapExpressions(expr -> InitPlanRef.replaceDefinitions(expr, this::getNewDefinition));
  }

  private CteDefinition getNewDefinition(CteDefinition definition) {
    return Objects.requireNonNull(newDefinitions.get(definition), definition::getName);
  }
}
