package dev.setwise.rules.rewrite;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Sort;
import dev.setwise.core.algebra.SortKey;
import dev.setwise.core.algebra.Union;
import dev.setwise.core.type.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Pushes a copy of a limit below a LEFT JOIN, a union or a projection.
 *
 * <pre>
 * Before                       After
 * Sort a.x LIMIT 5 OFFSET 2    Sort a.x LIMIT 5 OFFSET 2
 *   LEFT JOIN                    LEFT JOIN
 *     a                            Sort a.x LIMIT 7 (a)
 *     b                            b
 * </pre>
 *
 * <p>Sound because each of those input rows produces at least one output row. An inner join may
 * produce none.
 */
public final class PushLimit extends RewriteRule<Sort> {
  public PushLimit() {
    super(Sort.class);
  }

  @Override
  protected @Nullable Rel rewriteOperator(Sort sort) {
    Expr rowLimit = computeRowLimit(sort);
    Rel limitedInput =
        rowLimit == null ? null : pushLimitInto(sort.getChild(), sort.getSortKeys(), rowLimit);
    return limitedInput == null ? null : sort.withInputs(List.of(limitedInput));
  }

  /**
   * Returns {@code rel} with a limit below its top join or union, or null if the limit cannot be
   * pushed.
   */
  private static @Nullable Rel pushLimitInto(Rel rel, List<SortKey> keys, Expr rowLimit) {
    List<Rel> inputs = rel.getChildren();
    if (rel instanceof Project project) {
      List<SortKey> mappedKeys = mapSortKeys(keys, project.getAssignments());
      Rel limitedInput =
          mappedKeys == null ? null : pushLimitInto(rel.getChild(), mappedKeys, rowLimit);
      return limitedInput == null ? null : rel.withInputs(List.of(limitedInput));
    } else if (rel instanceof Join join
        && join.getJoinKind() == Join.JoinKind.LEFT
        && join.getLeft().getColumnSet().containsAll(SortKey.getColumns(keys))) {
      inputs.set(0, addLimit(join.getLeft(), keys, rowLimit));
    } else if (rel instanceof Union union) {
      for (int i = 0; i < inputs.size(); i++) {
        List<SortKey> mappedKeys = mapSortKeys(keys, union.getInputMapping(i));
        inputs.set(
            i, mappedKeys == null ? inputs.get(i) : addLimit(inputs.get(i), mappedKeys, rowLimit));
      }
    }
    return inputs.equals(rel.getChildren()) ? null : rel.withInputs(inputs);
  }

  private static Rel addLimit(Rel rel, List<SortKey> keys, Expr rowLimit) {
    return isLimited(rel) ? rel : new Sort(rel, keys, null, rowLimit);
  }

  /** Returns whether {@code rel} has a LIMIT or OFFSET, below any projections. */
  static boolean isLimited(Rel rel) {
    return rel instanceof Project
        ? isLimited(rel.getChild())
        : rel instanceof Sort sort && sort.hasLimitOrOffset();
  }

  /** Returns the number of input rows that {@code sort} needs, or null if it needs all. */
  public static @Nullable Expr computeRowLimit(Sort sort) {
    Expr limit = sort.getLimit();
    return limit == null || sort.getOffset() == null
        ? limit
        : ExpressionSimplifier.simplifyExpression(
            Call.of("+", DataType.BIGINT, limit, sort.getOffset()));
  }

  /** Returns {@code keys} on the columns that {@code values} copies, or null if one is computed. */
  public static @Nullable List<SortKey> mapSortKeys(List<SortKey> keys, Map<Column, Expr> values) {
    List<SortKey> mappedKeys = new ArrayList<>();
    for (SortKey key : keys) {
      if (!(values.get(key.column()) instanceof Column source)) {
        return null;
      }
      mappedKeys.add(new SortKey(source, key.descending(), key.nullsFirst()));
    }
    return mappedKeys;
  }
}
