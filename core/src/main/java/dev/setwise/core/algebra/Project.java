package dev.setwise.core.algebra;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/** The projection operator. An input column passes through by an identity assignment. */
public final class Project extends Rel {
  private final Map<Column, Expr> assignments;

  public Project(Rel input, Map<Column, Expr> assignments) {
    super(List.of(input));
    this.assignments = Collections.unmodifiableMap(assignments);
  }

  /** Returns a projection of {@code input} onto {@code columns}. */
  public static Rel selectColumns(Rel input, Collection<Column> columns) {
    return of(input, createIdentityAssignments(columns));
  }

  /** Returns a projection of all columns of {@code input}, followed by {@code extraAssignments}. */
  public static Rel appendColumns(Rel input, Map<Column, ? extends Expr> extraAssignments) {
    Map<Column, Expr> assignments = createIdentityAssignments(input.getColumns());
    assignments.putAll(extraAssignments);
    return of(input, assignments);
  }

  /** Returns {@code input} with each of {@code columns} as an additional column that is NULL. */
  public static Rel appendNullColumns(Rel input, List<Column> columns) {
    Map<Column, Expr> nullValues = new LinkedHashMap<>();
    columns.forEach(column -> nullValues.put(column, Literal.ofNull(column.type())));
    return appendColumns(input, nullValues);
  }

  /** Returns a projection, or {@code input} itself if the projection is the identity. */
  public static Rel of(Rel input, Map<Column, Expr> assignments) {
    Project project = new Project(input, assignments);
    return project.isColumnSelection() && project.getColumns().equals(input.getColumns())
        ? input
        : project;
  }

  public static Map<Column, Expr> createIdentityAssignments(Collection<Column> columns) {
    Map<Column, Expr> assignments = new LinkedHashMap<>();
    for (Column column : columns) {
      assignments.put(column, column);
    }
    return assignments;
  }

  public Map<Column, Expr> getAssignments() {
    return assignments;
  }

  /** Returns whether every assignment is an identity assignment. */
  public boolean isColumnSelection() {
    for (Map.Entry<Column, Expr> assignment : assignments.entrySet()) {
      if (assignment.getKey() != assignment.getValue()) {
        return false;
      }
    }
    return true;
  }

  @Override
  protected List<Column> deriveColumns() {
    return new ArrayList<>(assignments.keySet());
  }

  @Override
  public List<Expr> getExpressions() {
    return List.copyOf(assignments.values());
  }

  @Override
  public Rel withInputs(List<Rel> newInputs) {
    return new Project(newInputs.get(0), assignments);
  }

  @Override
  public Rel mapExpressions(UnaryOperator<Expr> mapper) {
    return new Project(getChild(), mapColumns(assignments, mapper, mapper));
  }
}
