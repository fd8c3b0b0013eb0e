package dev.setwise.core.analysis;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.SiteFunction;
import dev.setwise.core.algebra.Window;
import dev.setwise.core.algebra.WindowCall;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Finds the calls of {@link SiteFunction}s in expressions and operators. */
public final class SiteCalls {
  private SiteCalls() {}

  public static boolean containsSiteCall(Expr expr) {
    return Exprs.anyMatch(expr, node -> findFunction(node) != null);
  }

  /** Returns whether evaluating {@code expr} may write at a site. */
  public static boolean hasSideEffects(Expr expr) {
    return Exprs.anyMatch(expr, SiteCalls::isVolatileSiteCall);
  }

  /** Returns whether {@code operator}, excluding its inputs, may write at a site. */
  public static boolean hasSideEffects(Rel operator) {
    for (Expr expr : operator.getExpressions()) {
      if (hasSideEffects(expr)) {
        return true;
      }
    }
    return false;
  }

  /** Returns the site function that {@code expr} itself calls, or null. */
  public static @Nullable SiteFunction findFunction(Expr expr) {
    return expr instanceof Call call ? call.getSiteFunction() : null;
  }

  public static boolean isVolatileSiteCall(Expr expr) {
    SiteFunction function = findFunction(expr);
    return function != null && function.isVolatile();
  }

  /** Returns the site functions that {@code operator}, excluding its inputs, calls. */
  public static List<SiteFunction> listFunctions(Rel operator) {
    List<SiteFunction> functions = new ArrayList<>();
    for (Expr expr : operator.getExpressions()) {
      collectFunctions(expr, functions);
    }
    if (operator instanceof Aggregate aggregate) {
      for (AggregateCall call : aggregate.getCalls().values()) {
        addIfPresent(call.siteFunction(), functions);
      }
    } else if (operator instanceof Window window) {
      for (WindowCall call : window.getCalls().values()) {
        addIfPresent(call.function().siteFunction(), functions);
      }
    }
    return functions;
  }

  private static void collectFunctions(Expr expr, List<SiteFunction> functions) {
    if (expr instanceof Call call) {
      addIfPresent(call.getSiteFunction(), functions);
      for (Expr arg : call.args()) {
        collectFunctions(arg, functions);
      }
    }
  }

  private static void addIfPresent(@Nullable SiteFunction function, List<SiteFunction> functions) {
    if (function != null) {
      functions.add(function);
    }
  }
}
