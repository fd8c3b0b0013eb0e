package dev.setwise.rules.join;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.TableFunctionScan;
import dev.setwise.core.algebra.Union;
import dev.setwise.core.algebra.Values;
import dev.setwise.core.algebra.Window;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.analysis.SiteCalls;
import dev.setwise.rules.analysis.PlanCopier;
import dev.setwise.rules.rewrite.PushFilters;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Splits an operator whose site functions no single site can run, so that each call has its own
 * projection.
 *
 * <pre>
 * Before                                After
 * Project shop.tax(x) + crm.score(y)    Project t + s
 *   orders                                Project s = crm.score(y)
 *                                           Project t = shop.tax(x)
 *                                             orders
 * </pre>
 *
 * <p>A call that is moved out of a CASE, COALESCE, AND or OR keeps its guard, so it is evaluated
 * for the same rows.
 */
final class SiteCallSplitter {
  private final CandidateSites sites;

  /** The input, with the columns that have been computed so far. */
  private Rel input;

  private SiteCallSplitter(CandidateSites sites, Rel input) {
    this.sites = sites;
    this.input = input;
  }

  static Rel splitOperators(Rel tree, CandidateSites sites) {
    return sites.hasStaging()
        ? PlanCopier.rewriteBottomUp(tree, rel -> splitOperator(rel, sites))
        : tree;
  }

  private static Rel splitOperator(Rel rel, CandidateSites sites) {
    if (SiteCalls.listFunctions(rel).isEmpty()
        || sites.getSqlSites().stream()
            .anyMatch(site -> sites.findUnsupportedReason(site, rel) == null)) {
      return rel;
    }
    return switch (rel) {
      case Filter filter -> splitFilter(filter.getChild(), filter.getConditions(), sites);
      case Join join when join.getJoinKind() == Join.JoinKind.INNER -> {
        List<Expr> conditions = new ArrayList<>(join.getConditions());
        List<Expr> separateConditions =
            PushFilters.extractMatching(conditions, SiteCallSplitter::needsOwnFilter);
        yield splitFilter(
            new Join(join.getJoinKind(), join.getLeft(), join.getRight(), conditions),
            separateConditions,
            sites);
      }
      case Values values -> splitValues(values, sites);
      case TableFunctionScan _ -> {
        SiteCallSplitter splitter = new SiteCallSplitter(sites, Values.createSingleRow());
        Rel scan = splitter.computeExpressions(rel);
        yield new Join(Join.JoinKind.INNER, splitter.input, scan, List.of());
      }
      case Project _, Aggregate _, Window _ -> {
        SiteCallSplitter splitter = new SiteCallSplitter(sites, rel.getChild());
        Rel operator = splitter.computeExpressions(rel);
        yield operator.withInputs(List.of(splitter.input));
      }
      default -> rel;
    };
  }

  /** Applies the infallible conditions first, and then each fallible one in order. */
  private static Rel splitFilter(Rel input, List<Expr> conditions, CandidateSites sites) {
    List<Expr> nativeConditions = new ArrayList<>(conditions);
    List<Expr> separateConditions =
        PushFilters.extractMatching(nativeConditions, SiteCallSplitter::needsOwnFilter);
    separateConditions.sort(Comparator.comparing(ExprProperties::isFallibleOrVolatile));
    Rel rel = Filter.of(input, nativeConditions);
    for (Expr condition : separateConditions) {
      SiteCallSplitter splitter = new SiteCallSplitter(sites, rel);
      Expr value =
          splitter.isSupported(condition)
              ? condition
              : splitter.computeColumn(condition, Literal.TRUE);
      rel = new Filter(splitter.input, List.of(value));
    }
    return rel;
  }

  private static boolean needsOwnFilter(Expr condition) {
    return ExprProperties.isFallibleOrVolatile(condition) || SiteCalls.containsSiteCall(condition);
  }

  private static Rel splitValues(Values values, CandidateSites sites) {
    List<Rel> branches = new ArrayList<>();
    for (List<Expr> tuple : values.getTuples()) {
      Map<Column, Expr> assignments = new LinkedHashMap<>();
      for (Column column : values.getColumns()) {
        assignments.put(column.createCopy(), tuple.get(assignments.size()));
      }
      branches.add(splitOperator(new Project(Values.createSingleRow(), assignments), sites));
    }
    return new Union(
        values.getColumns(), branches, branches.stream().map(Rel::getColumns).toList());
  }

  private Rel computeExpressions(Rel operator) {
    return operator.mapExpressions(expr -> computeColumn(expr, Literal.TRUE));
  }

  private boolean isSupported(Expr expr) {
    return sites.getSqlSites().stream()
        .anyMatch(site -> sites.findUnsupportedReason(site, expr) == null);
  }

  /** Returns a column that has the value of {@code expr} in the rows that satisfy {@code guard}. */
  private Expr computeColumn(Expr expr, Expr guard) {
    if (!(expr instanceof Call call)) {
      return expr;
    }
    Expr value = isSupported(call) ? call : call.withArgs(computeArguments(call, guard));
    Column column = new Column(call.name(), call.type());
    input =
        Project.appendColumns(
            input,
            Map.of(column, guard.equals(Literal.TRUE) ? value : Exprs.buildCaseWhen(guard, value)));
    return column;
  }

  private List<Expr> computeArguments(Call call, Expr guard) {
    List<Expr> args = new ArrayList<>();
    List<Expr> guardTerms = new ArrayList<>(Exprs.splitConjuncts(guard));
    for (int i = 0; i < call.args().size(); i++) {
      boolean isThenResult = call.hasName(Call.CASE) && i % 2 == 1;
      if (isThenResult) {
        guardTerms.add(args.getLast());
      }
      Expr arg = computeColumn(call.getArgument(i), Exprs.buildAnd(guardTerms));
      if (isThenResult) {
        guardTerms.add(Exprs.buildIsNotTrue(guardTerms.removeLast()));
      } else if (call.hasName(Call.COALESCE)) {
        guardTerms.add(Exprs.buildIsNull(arg));
      } else if (call.hasName(Call.AND) || call.hasName(Call.OR)) {
        guardTerms.add(Exprs.buildIsNotTrue(call.hasName(Call.OR) ? arg : Exprs.buildNot(arg)));
      }
      args.add(arg);
    }
    return args;
  }
}
