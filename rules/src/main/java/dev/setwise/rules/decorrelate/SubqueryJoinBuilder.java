package dev.setwise.rules.decorrelate;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.CteDefinition;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.InitPlanRef;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Sort;
import dev.setwise.core.algebra.Subquery;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.analysis.JoinKeys;
import dev.setwise.core.type.DataType;
import dev.setwise.rules.analysis.PlanCopier;
import dev.setwise.rules.analysis.UniqueKeyAnalyzer;
import dev.setwise.rules.rewrite.MinMaxComparison;
import dev.setwise.rules.rewrite.PruneColumns;
import dev.setwise.rules.rewrite.PushFilters;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Computes the values of subqueries through LEFT JOINs of at most one row to an input.
 *
 * <p>A fallible subquery is joined only to the rows whose CASE branch evaluates it. An uncorrelated
 * one is computed once, as an init plan.
 */
final class SubqueryJoinBuilder {
  private record SubqueryJoin(Rel subqueryPlan, List<Expr> guards) {}

  private final Rel input;
  private final boolean optimize;
  private final List<SubqueryJoin> subqueryJoins = new ArrayList<>();
  private final Map<Subquery, Expr> rewrittenSubqueries = new HashMap<>();

  SubqueryJoinBuilder(Rel input, boolean optimize) {
    this.input = input;
    this.optimize = optimize;
  }

  /**
   * Returns {@code expr} with each subquery replaced by an expression over {@link
   * #buildJoinedInput}.
   */
  Expr replaceSubqueries(Expr expr) {
    return replaceSubqueries(expr, List.of());
  }

  Rel buildJoinedInput() {
    Rel rel = input;
    for (SubqueryJoin subqueryJoin : subqueryJoins) {
      rel = new Join(Join.JoinKind.LEFT, rel, subqueryJoin.subqueryPlan(), subqueryJoin.guards());
    }
    return rel;
  }

  private Expr replaceSubqueries(Expr expr, List<Expr> guards) {
    if (expr instanceof Subquery subquery) {
      Expr value = rewrittenSubqueries.get(subquery);
      return value != null ? value : rewriteSubquery(subquery, guards);
    }
    if (!(expr instanceof Call call) || !SubqueryToLateralJoin.hasSubquery(call)) {
      return expr;
    }
    List<Expr> args = new ArrayList<>();
    List<Expr> pathConditions = new ArrayList<>(guards);
    for (int i = 0; i < call.args().size(); i++) {
      List<Expr> argumentGuards = new ArrayList<>(pathConditions);
      if (call.hasName(Call.CASE) && i % 2 == 1) {
        argumentGuards.add(args.get(i - 1));
        pathConditions.add(Exprs.buildIsNotTrue(args.get(i - 1)));
      }
      Expr arg = replaceSubqueries(call.getArgument(i), argumentGuards);
      args.add(arg);
      switch (call.name()) {
        case Call.COALESCE -> pathConditions.add(Exprs.buildIsNull(arg));
        case Call.OR -> pathConditions.add(Exprs.buildIsNotTrue(arg));
        case Call.AND -> pathConditions.add(Exprs.buildIsNotTrue(Exprs.buildNot(arg)));
        default -> {}
      }
    }
    return call.withArgs(args);
  }

  private Expr rewriteSubquery(Subquery subquery, List<Expr> pathConditions) {
    Rel subqueryPlan =
        PushFilters.pushDownFilters(SubqueryRewriter.toJoins(subquery.rel(), optimize));
    Expr expr = replaceSubqueries(subquery.expr(), pathConditions);
    subqueryPlan = PruneColumns.pruneColumns(subqueryPlan, Exprs.getReferencedColumns(expr));
    boolean isFallible =
        subqueryPlan.anyMatch(ExprProperties::isFallibleOrVolatile) || ExprProperties.mayFail(expr);
    List<Expr> guards = isFallible ? pathConditions : List.of();
    Expr value =
        switch (subquery.subqueryType()) {
          case SCALAR -> rewriteScalar(subqueryPlan, expr, guards);
          case EXISTS -> rewriteExists(subqueryPlan, guards);
          case ANY -> rewriteAny(subqueryPlan, expr, guards);
        };
    if (guards.isEmpty()) {
      rewrittenSubqueries.put(subquery, value);
    }
    return value;
  }

  private Expr rewriteScalar(Rel subqueryPlan, Expr value, List<Expr> guards) {
    if (subqueryPlan instanceof Project project
        && project.getChild() instanceof Aggregate aggregate) {
      if (aggregate.getGroupColumns().isEmpty()
          && !ExprProperties.isVolatile(Exprs.substituteColumns(value, project.getAssignments()))) {
        return rewriteScalar(
            aggregate, Exprs.substituteColumns(value, project.getAssignments()), guards);
      }
    }
    if (subqueryPlan instanceof Aggregate aggregate && aggregate.getGroupColumns().isEmpty()) {
      return joinSingleRow(aggregate, value, guards);
    }
    boolean hasAtMostOneRow = UniqueKeyAnalyzer.hasAtMostOneRow(subqueryPlan);
    if (hasAtMostOneRow && !CorrelatedAggregateMerger.readsOneTable(subqueryPlan)) {
      return joinSingleRow(subqueryPlan, value, guards);
    }
    Map<Column, AggregateCall> calls = new LinkedHashMap<>();
    Expr resultValue = addAggregateCall(calls, AggregateCall.of("any_value", value.type(), value));
    if (!hasAtMostOneRow) {
      resultValue =
          Call.of(
              Call.SINGLE_VALUE,
              value.type(),
              addAggregateCall(calls, AggregateCall.COUNT_ROWS),
              resultValue);
    }
    return joinSingleRow(
        new Aggregate(limitIfUncorrelated(subqueryPlan, 2), List.of(), calls), resultValue, guards);
  }

  private Expr rewriteExists(Rel subqueryPlan, List<Expr> guards) {
    Map<Column, AggregateCall> calls = new LinkedHashMap<>();
    Expr hasRows =
        Call.ofPredicate(">", addAggregateCall(calls, AggregateCall.COUNT_ROWS), Literal.of(0));
    Rel prunedPlan = PruneColumns.pruneColumns(subqueryPlan, Set.of());
    return joinSingleRow(
        new Aggregate(limitIfUncorrelated(prunedPlan, 1), List.of(), calls), hasRows, guards);
  }

  private static Rel limitIfUncorrelated(Rel subqueryPlan, long rowLimit) {
    return PlanCopier.isSelfContained(subqueryPlan)
        ? new Sort(subqueryPlan, List.of(), null, Literal.of(rowLimit))
        : subqueryPlan;
  }

  /**
   * Rewrites an ANY subquery: true if {@code predicate} is true for a row, else NULL if it is NULL
   * for a row, else false.
   */
  private Expr rewriteAny(Rel original, Expr predicate, List<Expr> guards) {
    Rel subqueryPlan = original;
    if (PlanCopier.isSelfContained(subqueryPlan)
        && !ExprProperties.isRepeatable(subqueryPlan)
        && guards.isEmpty()) {
      PlanCopier.CopiedPlan materializedCopy = PlanCopier.copyPlan(subqueryPlan);
      subqueryPlan =
          PlanCopier.createCteScan(
              new CteDefinition("subquery", materializedCopy.rel()),
              subqueryPlan.getColumns(),
              materializedCopy.rel().getColumns());
    }
    PlanCopier.CopiedPlan planCopy = PlanCopier.copyPlan(subqueryPlan);
    Rel matchingRows = new Filter(planCopy.rel(), List.of(planCopy.mapToCopy(predicate)));
    Expr hasMatch;
    Expr isUnknown;
    if (predicate instanceof Call call
        && call.isComparison()
        && Collections.disjoint(
            Exprs.getReferencedColumns(call.getArgument(0)), subqueryPlan.getColumnSet())
        && JoinKeys.referencesOnly(call.getArgument(1), subqueryPlan.getColumnSet())) {
      Map<Column, AggregateCall> calls = new LinkedHashMap<>();
      Expr rowCount = addAggregateCall(calls, AggregateCall.COUNT_ROWS);
      Expr nonNullCount =
          addAggregateCall(calls, AggregateCall.of("count", DataType.BIGINT, call.getArgument(1)));
      Expr hasNullOperand =
          Exprs.buildOr(
              List.of(
                  Exprs.buildIsNull(call.getArgument(0)),
                  Call.ofPredicate("<", nonNullCount, rowCount)));
      Expr minMaxComparison = MinMaxComparison.buildPredicate(call, calls);
      Expr combinedPredicate =
          Call.ofPredicate(
              Call.AND,
              Exprs.buildAnd(
                  List.of(Call.ofPredicate(">", rowCount, Literal.of(0)), hasNullOperand)),
              minMaxComparison == null ? Literal.TRUE : minMaxComparison);
      Call joinedPredicate =
          (Call)
              joinSingleRow(
                  new Aggregate(subqueryPlan, List.of(), calls), combinedPredicate, guards);
      isUnknown = joinedPredicate.getArgument(0);
      hasMatch =
          minMaxComparison == null
              ? rewriteExists(matchingRows, guards)
              : joinedPredicate.getArgument(1);
    } else {
      hasMatch = rewriteExists(matchingRows, guards);
      isUnknown =
          rewriteExists(new Filter(subqueryPlan, List.of(Exprs.buildIsNull(predicate))), guards);
    }
    Literal nullLiteral = Literal.ofNull(DataType.BOOLEAN);
    return Call.of(
        Call.CASE, DataType.BOOLEAN, hasMatch, Literal.TRUE, isUnknown, nullLiteral, Literal.FALSE);
  }

  private static Column addAggregateCall(Map<Column, AggregateCall> calls, AggregateCall call) {
    Column column = new Column(call.name(), call.type());
    calls.put(column, call);
    return column;
  }

  /**
   * Makes the columns of {@code singleRowPlan} available, and returns {@code value} in terms of
   * them.
   */
  private Expr joinSingleRow(Rel singleRowPlan, Expr value, List<Expr> guards) {
    if (PlanCopier.isSelfContained(singleRowPlan)) {
      if (!guards.isEmpty()) {
        subqueryJoins.add(
            new SubqueryJoin(JoinWithOuterValues.applyGuards(singleRowPlan, guards), guards));
        return value;
      }
      if (optimize) {
        CteDefinition definition = new CteDefinition("subquery", singleRowPlan);
        Map<Column, Expr> values = new HashMap<>();
        singleRowPlan
            .getColumns()
            .forEach(column -> values.put(column, new InitPlanRef(definition, column)));
        return Exprs.substituteColumns(value, values);
      }
    }
    for (int i = 0; optimize && guards.isEmpty() && i < subqueryJoins.size(); i++) {
      SubqueryJoin existingJoin = subqueryJoins.get(i);
      Rel mergedAggregate =
          existingJoin.guards().isEmpty()
              ? CorrelatedAggregateMerger.mergeAggregates(
                  existingJoin.subqueryPlan(), singleRowPlan)
              : null;
      if (mergedAggregate != null) {
        subqueryJoins.set(i, new SubqueryJoin(mergedAggregate, List.of()));
        return value;
      }
    }
    subqueryJoins.add(new SubqueryJoin(singleRowPlan, guards));
    return value;
  }
}
