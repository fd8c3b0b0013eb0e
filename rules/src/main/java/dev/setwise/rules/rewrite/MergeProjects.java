package dev.setwise.rules.rewrite;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.analysis.ExprProperties;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Merges two adjacent projections, unless that would duplicate a large or volatile expression. */
public final class MergeProjects extends RewriteRule<Project> {
  private static final int MAX_DUPLICATED_EXPRESSION_SIZE = 40;

  public MergeProjects() {
    super(Project.class);
  }

  @Override
  protected @Nullable Rel rewriteOperator(Project topProject) {
    if (!(topProject.getChild() instanceof Project bottomProject)
        || !canInline(topProject.getExpressions(), bottomProject)) {
      return null;
    }
    Map<Column, Expr> values = new LinkedHashMap<>(topProject.getAssignments());
    values.replaceAll((_, value) ->
        ExpressionSimplifier.simplifyExpression(
            Exprs.substituteColumns(value, bottomProject.getAssignments())));
    return new Project(bottomProject.getChild(), values);
  }

  /** Returns whether the expressions of {@code project} can be inlined into {@code consumers}. */
  public static boolean canInline(List<Expr> consumers, Project project) {
    Map<Column, Integer> referenceCounts = new HashMap<>();
    for (Expr consumer : consumers) {
      Exprs.forEachNode(
          consumer,
          subexpression -> {
            if (subexpression instanceof Column column) {
              referenceCounts.merge(column, 1, Integer::sum);
            }
          });
    }
    for (Map.Entry<Column, Integer> reference : referenceCounts.entrySet()) {
      Expr value = project.getAssignments().get(reference.getKey());
      if (value instanceof Call
          && (ExprProperties.isVolatile(value)
              || (reference.getValue() > 1
                  && countNodes(value) > MAX_DUPLICATED_EXPRESSION_SIZE))) {
        return false;
      }
    }
    return true;
  }

  public static int countNodes(Expr expr) {
    return expr instanceof Call call
        ? 1 + call.args().stream().mapToInt(MergeProjects::countNodes).sum()
        : 1;
  }
}
