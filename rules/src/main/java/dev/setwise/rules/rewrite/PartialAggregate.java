package dev.setwise.rules.rewrite;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A two-phase aggregate: partial aggregation over partitions of the input, followed by a final
 * aggregation.
 *
 * @param partialCalls the calls of the partial phase
 * @param finalCalls the calls of the final phase, over the partial phase's columns
 * @param results the original output columns, as expressions over the final phase's columns
 */
public record PartialAggregate(
    Map<Column, AggregateCall> partialCalls,
    Map<Column, AggregateCall> finalCalls,
    Map<Column, Expr> results) {

  private static final Set<String> SELF_COMBINING_FUNCTIONS =
      Set.of("min", "max", "bool_and", "bool_or");

  /** Splits {@code aggregate} into two phases. Returns null if a call is not decomposable. */
  public static @Nullable PartialAggregate of(Aggregate aggregate) {
    PartialAggregate split =
        new PartialAggregate(new LinkedHashMap<>(), new LinkedHashMap<>(), new LinkedHashMap<>());
    Map<AggregateCall, Column> partialColumns = new HashMap<>();
    for (Map.Entry<Column, AggregateCall> entry : aggregate.getCalls().entrySet()) {
      AggregateCall call = entry.getValue();
      boolean isCount = call.name().equals("count");
      // Floating-point addition is not associative, so such a sum is not split.
      boolean isSum = isCount || (call.name().equals("sum") && !call.type().kind().isFloat());
      if (call.distinct() || !(isSum || SELF_COMBINING_FUNCTIONS.contains(call.name()))) {
        return null;
      }
      Column partialColumn = partialColumns.computeIfAbsent(call, _ -> entry.getKey().createCopy());
      boolean needsWiderType = isSum && call.type().kind() == TypeKind.BIGINT;
      DataType type =
          needsWiderType ? DataType.ofDecimal(DataType.MAX_DECIMAL_DIGITS, 0) : call.type();
      Column finalColumn = new Column(partialColumn.getName(), type);
      Expr result = Exprs.buildCast(finalColumn, call.type());
      split.partialCalls.put(partialColumn, call);
      split.finalCalls.put(
          finalColumn, AggregateCall.of(isSum ? "sum" : call.name(), type, partialColumn));
      split.results.put(
          entry.getKey(),
          isCount ? Call.of(Call.COALESCE, DataType.BIGINT, result, Literal.of(0)) : result);
    }
    return split;
  }

  /** Returns whether repeating an input row leaves the result of {@code call} unchanged. */
  public static boolean ignoresDuplicates(AggregateCall call) {
    return call.siteFunction() == null
        && (call.distinct() || SELF_COMBINING_FUNCTIONS.contains(call.name()));
  }

  /** Returns whether equal values of {@code key} are indistinguishable, unlike 1.0 and 1.00. */
  public static boolean hasIdentityEquality(Column key) {
    TypeKind kind = key.type().kind();
    return kind != TypeKind.OTHER
        && kind != TypeKind.NUMERIC
        && kind != TypeKind.INTERVAL
        && !kind.isFloat();
  }

  /** Builds the final phase over {@code partials}, which has the partial phase's columns. */
  public Rel buildFinalAggregate(Rel partials, List<Column> groups) {
    Map<Column, Expr> values = Project.createIdentityAssignments(groups);
    values.putAll(results);
    return Project.of(new Aggregate(partials, groups, finalCalls), values);
  }
}
