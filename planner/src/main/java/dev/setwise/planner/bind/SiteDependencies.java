package dev.setwise.planner.bind;

import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.SiteFunction;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;

/**
 * What a bound statement has resolved from the function catalogs of its sites.
 *
 * @param volatileFunctions the functions that may write at their sites
 * @param isCacheable false if a site's definition may change without a change to a table
 */
public record SiteDependencies(List<SiteFunction> volatileFunctions, boolean isCacheable) {
  /** A literal whose value depends on the current time or on a user-defined type. */
  record TransientLiteral(Literal literal) {}

  /** Collects the dependencies from the source spans of a bound statement. */
  public static SiteDependencies of(Map<Object, SourceSpan> sourceSpans) {
    List<SiteFunction> volatileFunctions = new ArrayList<>();
    boolean isCacheable = true;
    for (Object element : sourceSpans.keySet()) {
      if (element instanceof SiteFunction function && function.isVolatile()) {
        volatileFunctions.add(function);
      }
      isCacheable &=
          !(element instanceof TransientLiteral
              || (element instanceof SiteFunction function && !function.isBuiltIn()));
    }
    if (volatileFunctions.size() > 1) {
      volatileFunctions.sort(
          Comparator.comparing(SiteFunction::site).thenComparing(SiteFunction::name));
    }
    return new SiteDependencies(List.copyOf(volatileFunctions), isCacheable);
  }

  /** Returns the sites that the statement must open for writing, in name order. */
  public List<String> getWrittenSites() {
    return volatileFunctions.stream().map(SiteFunction::site).distinct().toList();
  }

  /** Throws 25006 if the statement may write. */
  public void requireReadOnly() {
    if (!volatileFunctions.isEmpty()) {
      throw new SetwiseException(
              SqlState.READ_ONLY_SQL_TRANSACTION,
              "cannot call the volatile function "
                  + volatileFunctions.getFirst().name()
                  + " in a read-only session")
          .withHint("If the function does not write, declare it STABLE or IMMUTABLE.");
    }
  }
}
