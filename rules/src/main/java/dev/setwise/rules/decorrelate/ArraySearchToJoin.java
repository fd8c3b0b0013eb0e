package dev.setwise.rules.decorrelate;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.CteScan;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.Subquery;
import dev.setwise.core.algebra.TableFunctionScan;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.function.FunctionResolver;
import dev.setwise.core.sql.SqlEmitter;
import dev.setwise.core.type.TypeKind;
import dev.setwise.rules.analysis.PlanCopier;
import dev.setwise.spi.SiteProfile;
import java.time.ZoneOffset;
import java.util.List;
import java.util.function.Function;

/**
 * Converts {@code x = ANY (array)}, where the array is a parameter or the value of a subquery, to a
 * join with the array's elements. They can then be sent to a site without arrays as lookup keys.
 * Otherwise staging would read the whole table, and search the array for each row.
 */
public final class ArraySearchToJoin {
  /** Fewer rows are searched in less time than a join takes to plan. */
  private static final double MIN_ROW_COUNT = 1000;

  private final Function<String, SiteProfile> profiles;

  public ArraySearchToJoin(Function<String, SiteProfile> profiles) {
    this.profiles = profiles;
  }

  /** Converts the searches in {@code tree}, whose filters are already pushed down. */
  public Rel convertSearches(Rel tree) {
    return tree.anyMatch(ArraySearchToJoin::hasSearch)
        ? PlanCopier.rewriteBottomUp(tree, this::convertOperator)
        : tree;
  }

  private static boolean hasSearch(Rel operator) {
    return (operator instanceof Filter
            || operator instanceof Project
            || operator instanceof Aggregate)
        && operator.getExpressions().stream()
            .anyMatch(expr -> Exprs.anyMatch(expr, ArraySearchToJoin::isSearch));
  }

  private static boolean isSearch(Expr expr) {
    return expr instanceof Call call
        && call.hasName("= any")
        && call.getArgument(0).type().kind() != TypeKind.OTHER
        && !Exprs.getReferencedColumns(call.getArgument(0)).isEmpty()
        && Exprs.getReferencedColumns(call.getArgument(1)).isEmpty()
        && !ExprProperties.isFallibleOrVolatile(call.getArgument(1))
        && !ExprProperties.isVolatile(call.getArgument(0));
  }

  private Rel convertOperator(Rel operator) {
    if (!hasSearch(operator) || !operator.anyMatch(input -> needsJoin(input, operator))) {
      return operator;
    }
    Rel withSubqueries =
        operator.mapExpressions(expr ->
            operator instanceof Filter && isSearch(expr)
                ? buildSubquery((Call) expr)
                : Exprs.rewriteBottomUp(expr, ArraySearchToJoin::convertNestedSearch));
    return SubqueryToLateralJoin.rewriteOperator(withSubqueries, true);
  }

  /** Returns whether {@code input} may be large, at a site that cannot run {@code operator}. */
  private boolean needsJoin(Rel input, Rel operator) {
    if (!(input instanceof Scan scan)) {
      return input instanceof CteScan;
    }
    if (scan.getTableProfile().rows() < MIN_ROW_COUNT) {
      return false;
    }
    SiteProfile site = profiles.apply(scan.getTableProfile().site());
    return site.isFileSite()
        || site.name().equals(SiteProfile.STAGING)
        || SqlEmitter.findUnsupportedConstruct(site.requireDialect(), operator) != null;
  }

  /** A search of a NULL array is NULL, whereas that of an empty subquery is false. */
  private static Expr convertNestedSearch(Expr expr) {
    return isSearch(expr) && expr instanceof Call search
        ? Exprs.buildCaseWhen(Exprs.buildIsNotNull(search.getArgument(1)), buildSubquery(search))
        : expr;
  }

  private static Expr buildSubquery(Call search) {
    Call unnest =
        (Call)
            FunctionResolver.resolveCall("unnest", List.of(search.getArgument(1)), ZoneOffset.UTC);
    Column element = new Column("element", unnest.type());
    return new Subquery(
        Subquery.SubqueryType.ANY,
        new TableFunctionScan(element, unnest),
        Call.ofPredicate("=", search.getArgument(0), element));
  }
}
