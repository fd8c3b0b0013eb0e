package dev.setwise.core.sql;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Sort;
import dev.setwise.core.algebra.SortKey;
import dev.setwise.core.algebra.Window;
import dev.setwise.core.algebra.WindowCall;
import dev.setwise.core.analysis.ExprProperties;
import dev.setwise.core.analysis.JoinKeys;
import dev.setwise.core.analysis.SiteCalls;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.sql.Dialect.Feature;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Adds a single-input operator to a SELECT, first wrapping that in a derived table if the clause
 * order requires it.
 */
final class ClauseWriter {
  /** A longer SQL fragment is aliased in a derived table instead of being inlined at each use. */
  private static final int MAX_INLINE_LENGTH = 600;

  private final Dialect dialect;
  private final ExprWriter exprWriter;
  private final DerivedTableScope derivedTables;

  ClauseWriter(Dialect dialect, ExprWriter exprWriter, DerivedTableScope derivedTables) {
    this.dialect = dialect;
    this.exprWriter = exprWriter;
    this.derivedTables = derivedTables;
  }

  SelectBuilder writeProject(Project project, SelectBuilder input) {
    boolean fallibleOrVolatile =
        project.getExpressions().stream().anyMatch(ExprProperties::isFallibleOrVolatile);
    boolean hasCalls = project.getExpressions().stream().anyMatch(value -> value instanceof Call);
    // Without GROUP BY, only an aggregate in the select list keeps the query an aggregate.
    boolean losesAggregate =
        input.aggregated
            && input.groupBy.isEmpty()
            && (project.getColumns().isEmpty()
                || project.getExpressions().stream()
                    .anyMatch(value ->
                        Collections.disjoint(
                            Exprs.getReferencedColumns(value), input.fragments.keySet())));
    boolean isExpensive =
        input.fallibleOrVolatile
            || input.fragments.values().stream()
                .anyMatch(term -> term.sql().length() > MAX_INLINE_LENGTH);
    SelectBuilder select =
        losesAggregate
                || (hasCalls && isExpensive && !input.mustStayFlat)
                // A site function may evaluate its arguments in a subquery.
                || (!input.isOpen() && !SiteCalls.listFunctions(project).isEmpty())
                || (!dialect.deduplicatesAggregates() && repeatsAggregate(project))
                || (fallibleOrVolatile && !input.limit.isEmpty())
            ? derivedTables.wrapInDerivedTable(input, "")
            : input;
    Function<Column, SqlFragment> scope = derivedTables.createColumnResolver(select);
    Map<Column, SqlFragment> terms = new LinkedHashMap<>();
    project
        .getAssignments()
        .forEach((column, value) -> {
          terms.put(column, exprWriter.writeExpr(value, scope));
          if (value instanceof Column source && select.plainColumns.contains(source)) {
            select.plainColumns.add(column);
          }
        });
    select.fragments = terms;
    select.fallibleOrVolatile |= fallibleOrVolatile;
    // Each reference to an inlined call would evaluate it again.
    return SiteCalls.hasSideEffects(project) ? derivedTables.addFence(select) : select;
  }

  private static boolean repeatsAggregate(Project project) {
    return project.getChild() instanceof Aggregate aggregate
        && aggregate.getCalls().keySet().stream()
            .anyMatch(call ->
                project.getExpressions().stream()
                        .filter(value -> Exprs.anyMatch(value, call::equals))
                        .count()
                    > 1);
  }

  SelectBuilder writeFilter(Filter filter, SelectBuilder input) {
    if (!dialect.pushesFiltersIntoGroups()
        && filtersOnAggregates(filter)
        && !input.groupBy.isEmpty()) {
      // Outside the subquery, the predicate would be evaluated only after every group is
      // materialized.
      List<String> predicates =
          exprWriter.writeConditions(
              filter.getConditions(), derivedTables.createColumnResolver(input));
      input.groupBy += " HAVING " + String.join(" AND ", predicates);
      return input;
    }
    List<Expr> unsafeConditions = new ArrayList<>();
    List<String> prefilteredPredicates = new ArrayList<>();
    SelectBuilder select = derivedTables.ensureOpen(input);
    for (Expr condition : filter.getConditions()) {
      if (ExprProperties.isFallibleOrVolatile(condition)) {
        unsafeConditions.add(condition);
      } else {
        String prefilter = writePrefilter(condition, select);
        String predicate =
            exprWriter.writeExpr(condition, derivedTables.createColumnResolver(select)).sql();
        if (prefilter == null) {
          select.where.add(predicate);
        } else {
          select.where.add(0, prefilter);
          prefilteredPredicates.add(predicate);
        }
      }
    }
    select.where.addAll(prefilteredPredicates);
    if (!unsafeConditions.isEmpty()) {
      select = derivedTables.addFenceIfNeeded(select);
      select.where.addAll(
          exprWriter.writeConditions(unsafeConditions, derivedTables.createColumnResolver(select)));
      select.fallibleOrVolatile = true;
    }
    return select;
  }

  private static boolean filtersOnAggregates(Filter filter) {
    return filter.getChild() instanceof Aggregate aggregate
        && !ExprProperties.isFallibleOrVolatile(filter)
        && filter.getConditions().stream()
            .allMatch(
                predicate -> JoinKeys.referencesOnly(predicate, aggregate.getCalls().keySet()));
  }

  private @Nullable String writePrefilter(Expr condition, SelectBuilder select) {
    if (condition instanceof Call call
        && call.isComparison()
        && call.getArgument(0) instanceof Column
        && Exprs.getReferencedColumns(call.getArgument(1)).isEmpty()) {
      List<SqlFragment> args =
          exprWriter.writeAll(call.args(), derivedTables.createColumnResolver(select));
      return dialect.writePrefilter(call.name(), args.get(0), args.get(1));
    }
    return null;
  }

  SelectBuilder writeAggregate(Aggregate aggregate, SelectBuilder input) {
    if (aggregate.getColumns().isEmpty()) {
      return new SelectBuilder("");
    }
    Map<Column, AggregateCall> calls = new LinkedHashMap<>(aggregate.getCalls());
    SelectBuilder select = input;
    // SQL would assign an aggregate over only outer columns to the outer query.
    if (!aggregate.getOuterColumns().isEmpty()
        || calls.values().stream().anyMatch(dialect::repeatsArgument)) {
      Map<Column, Expr> arguments =
          Project.createIdentityAssignments(aggregate.getChild().getColumns());
      calls.replaceAll(
          (column, call) -> call.mapExpressions(arg -> projectArgument(arg, arguments)));
      select =
          derivedTables.wrapInDerivedTable(
              writeProject(new Project(aggregate.getChild(), arguments), input), "");
    } else if (!input.isOpen() || !input.plainColumns.containsAll(getGroupAndSortKeys(aggregate))) {
      select = derivedTables.wrapInDerivedTable(input, "");
    }
    Function<Column, SqlFragment> scope = derivedTables.createColumnResolver(select);
    Map<Column, SqlFragment> terms = new LinkedHashMap<>();
    StringJoiner groupBy = new StringJoiner(", ", " GROUP BY ", "").setEmptyValue("");
    for (Column group : aggregate.getGroupColumns()) {
      SqlFragment term = select.getFragment(group);
      String key = dialect.writeEqualityKey(term);
      groupBy.add(dialect.writeGroupKeys(term));
      AggregateCall anyValue = AggregateCall.of("any_value", group.type(), group);
      terms.put(
          group,
          key.equals(term.sql()) ? term : exprWriter.writeAggregate(group, anyValue, "", scope));
    }
    calls.forEach(
        (column, call) -> terms.put(column, exprWriter.writeAggregate(column, call, "", scope)));
    select.fragments = terms;
    select.plainColumns.addAll(terms.keySet());
    select.groupBy = groupBy.toString();
    select.orderBy = "";
    select.aggregated = true;
    select.fallibleOrVolatile = ExprProperties.isFallibleOrVolatile(aggregate);
    return select;
  }

  /**
   * Returns the grouping and sort keys of {@code aggregate}, for which engines reject a constant.
   */
  private static List<Column> getGroupAndSortKeys(Aggregate aggregate) {
    List<Column> keys = new ArrayList<>(aggregate.getGroupColumns());
    aggregate.getCalls().values().forEach(call -> keys.addAll(SortKey.getColumns(call.order())));
    return keys;
  }

  private static Expr projectArgument(Expr argument, Map<Column, Expr> arguments) {
    if (argument instanceof Literal) {
      return argument;
    }
    Column column = new Column("argument", argument.type());
    arguments.put(column, argument);
    return column;
  }

  SelectBuilder writeWindow(Window window, SelectBuilder input) {
    derivedTables.requireFeature(Feature.WINDOW, "a window function");
    SelectBuilder source =
        !dialect.mergesSubqueriesUnderWindows()
            ? derivedTables.addFence(input)
            : input.isOpen() ? input : derivedTables.wrapInDerivedTable(input, "");
    Map<List<?>, Map<Column, WindowCall>> callsByWindow = new LinkedHashMap<>();
    window
        .getCalls()
        .forEach((column, call) -> {
          List<?> pass =
              dialect.supportsMixedWindows() ? List.of() : List.of(call.partition(), call.order());
          callsByWindow
              .computeIfAbsent(pass, key -> new LinkedHashMap<>())
              .put(column, convertRangeKey(call, source));
        });
    SelectBuilder select = source;
    for (Map<Column, WindowCall> calls : callsByWindow.values()) {
      SelectBuilder pass =
          select.isOpen() && select.hasOnlyPlainColumns()
              ? select
              : derivedTables.wrapInDerivedTable(select, "");
      Function<Column, SqlFragment> scope = derivedTables.createColumnResolver(pass);
      calls.forEach((column, call) ->
          pass.addPlainColumn(column, exprWriter.writeWindowCall(column, call, scope)));
      pass.windowed = true;
      select = pass;
    }
    return select;
  }

  /**
   * Returns {@code call}, with a converted sort key added to {@code source} if the frame's offsets
   * require one.
   */
  private WindowCall convertRangeKey(WindowCall call, SelectBuilder source) {
    WindowCall.Frame frame = call.frame();
    if (frame == null
        || !frame.unit().equals("RANGE")
        || (frame.start().offset() == null && frame.end().offset() == null)) {
      return call;
    }
    SortKey key = call.order().get(0);
    SqlFragment term = dialect.convertRangeKey(source.getFragment(key.column()));
    if (term.equals(source.getFragment(key.column()))) {
      return call;
    }
    Column column = new Column("key", term.getType());
    source.fragments.put(column, term);
    List<SortKey> order = List.of(new SortKey(column, key.descending(), key.nullsFirst()));
    return new WindowCall(call.function(), call.partition(), order, frame);
  }

  SelectBuilder writeSort(Sort sort, SelectBuilder input) {
    // A constant in ORDER BY would be interpreted as a column position.
    boolean hasPlainKeys = input.plainColumns.containsAll(SortKey.getColumns(sort.getSortKeys()));
    SelectBuilder select =
        input.limit.isEmpty() && hasPlainKeys ? input : derivedTables.wrapInDerivedTable(input, "");
    select.orderBy =
        exprWriter.writeOrderBy(sort.getSortKeys(), derivedTables.createColumnResolver(select));
    Long limit =
        exprWriter.evaluateRowCount(
            sort.getLimit(), "LIMIT", SqlState.INVALID_ROW_COUNT_IN_LIMIT_CLAUSE);
    Long offset =
        exprWriter.evaluateRowCount(
            sort.getOffset(), "OFFSET", SqlState.INVALID_ROW_COUNT_IN_RESULT_OFFSET_CLAUSE);
    if (limit != null || (offset != null && offset > 0)) {
      select.limit = dialect.writeLimit(limit, offset == null ? 0 : offset);
    }
    return select;
  }
}
