package dev.setwise.rules.rewrite;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.metadata.ColumnProfile;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Fuses trees of scans and inner joins that differ only in their filters and columns into one tree.
 * Each original tree is the fused tree, filtered by its mask.
 *
 * <pre>
 * Tree 1                 Tree 2                 Fused, with masks x = 1 and x = 2
 * Filter y AND x = 1     Filter y AND x = 2     Filter y AND (x = 1 OR x = 2)
 *   t                      t                      t
 * </pre>
 *
 * <p>No expression may be fallible or volatile, because it is evaluated for the other trees' rows.
 */
public final class PlanFuser {

  /**
   * The result of fusion.
   *
   * @param consumers how each original tree, in order, reads {@code rel}
   * @param maskedInputs the subtrees of {@code rel} over which the original filters differ
   */
  public record FusedPlan(Rel rel, List<FusedConsumer> consumers, List<Rel> maskedInputs) {}

  /**
   * One original tree in terms of the fused tree.
   *
   * @param values the value of each of its columns
   * @param mask the predicates that select its rows
   */
  public record FusedConsumer(Map<Column, Expr> values, List<Expr> mask) {

    public Expr mapToFused(Expr original) {
      return Exprs.substituteColumns(original, values);
    }

    /** Returns {@code call} restricted to this tree's rows. A mask requires {@link #canMask}. */
    public AggregateCall maskCall(AggregateCall call) {
      AggregateCall mapped = call.mapExpressions(this::mapToFused);
      if (mask.isEmpty()) {
        return mapped;
      }
      Expr value = mapped.args().isEmpty() ? Literal.of(1) : mapped.args().getFirst();
      return new AggregateCall(
          call.name(),
          List.of(Exprs.buildCaseWhen(Exprs.buildAnd(mask), value)),
          call.distinct(),
          List.of(),
          call.type());
    }
  }

  private static final Set<String> NULL_IGNORING_FUNCTIONS =
      Set.of("count", "sum", "min", "max", "bool_and", "bool_or");

  private final List<FusedConsumer> consumers = new ArrayList<>();
  private final List<Rel> maskedInputs = new ArrayList<>();

  private PlanFuser() {}

  /** Returns the fusion of {@code trees}, or null if they differ in more than filters. */
  public static @Nullable FusedPlan fusePlans(List<Rel> trees) {
    PlanFuser fuser = new PlanFuser();
    trees.forEach(_ -> fuser.consumers.add(new FusedConsumer(new HashMap<>(), new ArrayList<>())));
    Rel rel = fuser.fuseOperators(trees);
    return rel == null ? null : new FusedPlan(rel, fuser.consumers, fuser.maskedInputs);
  }

  /** Returns whether {@link FusedConsumer#maskCall} supports every call of {@code aggregate}. */
  public static boolean canMask(Aggregate aggregate) {
    return aggregate.getCalls().values().stream()
        .allMatch(call -> NULL_IGNORING_FUNCTIONS.contains(call.name()));
  }

  private @Nullable Rel fuseOperators(List<Rel> trees) {
    if (trees.stream().anyMatch(ExprProperties::isFallibleOrVolatile)) {
      return null;
    } else if (trees.stream().anyMatch(Project.class::isInstance)) {
      return fuseProjects(trees);
    } else if (trees.stream().anyMatch(Filter.class::isInstance)) {
      return fuseFilters(trees);
    }
    return switch (trees.getFirst()) {
      case Scan scan when trees.stream().allMatch(tree -> readsSameTable(scan, tree)) ->
          new Scan(scan.getTableProfile(), scan.getLabel(), fuseColumns(trees), scan.getJoinHint());
      case Join _ when trees.stream().allMatch(PlanFuser::isInnerJoin) -> fuseJoins(trees);
      default -> null;
    };
  }

  private static boolean readsSameTable(Scan scan, Rel tree) {
    return tree instanceof Scan other
        && scan.getTableProfile().equals(other.getTableProfile())
        && Objects.equals(scan.getJoinHint(), other.getJoinHint());
  }

  private static boolean isInnerJoin(Rel tree) {
    return tree instanceof Join join
        && join.getJoinKind() == Join.JoinKind.INNER
        && !join.isLateral();
  }

  private Map<Column, ColumnProfile> fuseColumns(List<Rel> scans) {
    Map<List<?>, Column> columnsBySource = new HashMap<>();
    Map<Column, ColumnProfile> fusedSources = new LinkedHashMap<>();
    for (int i = 0; i < scans.size(); i++) {
      Map<Column, Expr> values = consumers.get(i).values();
      ((Scan) scans.get(i))
          .getSourceColumns()
          .forEach((column, source) -> {
            Column fusedColumn =
                columnsBySource.computeIfAbsent(
                    List.of(source, column.type()), _ -> column.createCopy());
            values.put(column, fusedColumn);
            fusedSources.put(fusedColumn, source);
          });
    }
    return fusedSources;
  }

  /** Inlines each projection into its consumer's values. */
  private @Nullable Rel fuseProjects(List<Rel> trees) {
    Rel input = fuseOperators(skipOperators(trees, Project.class));
    for (int i = 0; input != null && i < trees.size(); i++) {
      FusedConsumer consumer = consumers.get(i);
      if (trees.get(i) instanceof Project project) {
        for (Map.Entry<Column, Expr> assignment : project.getAssignments().entrySet()) {
          // Inlining calls into calls could grow an expression exponentially.
          if (assignment.getValue() instanceof Call call
              && Exprs.anyMatch(
                  call,
                  operand ->
                      operand instanceof Column column
                          && consumer.values().get(column) instanceof Call)) {
            return null;
          }
          consumer.values().put(assignment.getKey(), consumer.mapToFused(assignment.getValue()));
        }
      }
    }
    return input;
  }

  private @Nullable Rel fuseFilters(List<Rel> trees) {
    Rel input = fuseOperators(skipOperators(trees, Filter.class));
    if (input == null) {
      return null;
    }
    List<List<Expr>> predicates = mapPredicates(trees, Filter.class);
    List<Expr> commonPredicates = new ArrayList<>(predicates.getFirst());
    predicates.forEach(commonPredicates::retainAll);
    predicates.forEach(conjuncts -> conjuncts.removeAll(commonPredicates));
    if (!predicates.stream().allMatch(List::isEmpty)) {
      maskedInputs.add(input);
      for (int i = 0; i < trees.size(); i++) {
        consumers.get(i).mask().addAll(predicates.get(i));
      }
      commonPredicates.add(Exprs.buildOr(predicates.stream().map(Exprs::buildAnd).toList()));
    }
    return Filter.of(input, ExpressionSimplifier.simplifyConjuncts(commonPredicates));
  }

  private @Nullable Rel fuseJoins(List<Rel> joins) {
    Rel left = fuseOperators(joins.stream().map(join -> join.getChild(0)).toList());
    Rel right =
        left == null ? null : fuseOperators(joins.stream().map(join -> join.getChild(1)).toList());
    List<List<Expr>> conditions = mapPredicates(joins, Join.class);
    return left != null
            && right != null
            && conditions.stream().map(Set::copyOf).distinct().count() == 1
        ? new Join(Join.JoinKind.INNER, left, right, conditions.getFirst())
        : null;
  }

  private static List<Rel> skipOperators(List<Rel> trees, Class<? extends Rel> operatorClass) {
    return trees.stream()
        .map(tree -> operatorClass.isInstance(tree) ? tree.getChild() : tree)
        .toList();
  }

  /** Returns the predicates of each root operator of {@code operatorClass}, over fused columns. */
  private List<List<Expr>> mapPredicates(List<Rel> trees, Class<? extends Rel> operatorClass) {
    List<List<Expr>> predicates = new ArrayList<>();
    for (int i = 0; i < trees.size(); i++) {
      Rel tree = trees.get(i);
      predicates.add(
          Exprs.mapAll(
              operatorClass.isInstance(tree) ? tree.getExpressions() : List.of(),
              consumers.get(i)::mapToFused));
    }
    return predicates;
  }
}
