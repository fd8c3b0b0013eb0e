package dev.setwise.planner.bind;

import dev.setwise.core.catalog.ViewDefinition;
import dev.setwise.core.error.SourcePosition;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.parse.ParseTrees;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.calcite.sql.SqlDynamicParam;
import org.apache.calcite.sql.SqlNode;

/**
 * Replaces a reference to a view by its query, exactly as if the query were a derived table. Every
 * view that a statement reads is expanded here, and no later phase knows of views.
 */
public final class ViewExpander {
  private ViewExpander() {}

  /** Binds {@code view} on its own, to validate it or to determine its columns and sources. */
  public static BoundQuery bindView(
      View view, TableResolver resolver, Map<String, DataType> declaredTypes) {
    BoundQuery bound =
        resolver
            .getViewResolver()
            .callInView(
                view, () -> Binder.bindQuery(view.query(), resolver, declaredTypes, view.source()));
    List<BoundField> fields = new ArrayList<>();
    bound
        .query()
        .outputs()
        .forEach(
            column -> fields.add(BoundField.of(bound.query().names().get(fields.size()), column)));
    applyViewColumns(view, BoundRelation.of(bound.query().rel(), fields));
    return bound;
  }

  /** Binds the context's view {@code definition} on its own. */
  public static BoundQuery bindView(
      ViewDefinition definition, TableResolver resolver, Map<String, DataType> declaredTypes) {
    return bindView(
        View.of(definition, resolver.getContext().getDialect()), resolver, declaredTypes);
  }

  /** Returns the rows of {@code view}, which {@code reference} names. */
  static BoundRelation expandView(BindState state, View view, SqlNode reference) {
    ViewResolver views = state.tableResolver.getViewResolver();
    SqlSource callerSource = state.source;
    JoinHintScope callerHints = state.hints;
    state.source = view.source();
    state.hints = new JoinHintScope();
    try {
      return views.callInView(
          view,
          () ->
              applyViewColumns(
                  view,
                  new QueryBinder(state).bindQuery(view.query(), NameScope.createRoot(Map.of()))));
    } catch (SetwiseException e) {
      SourcePosition position = callerSource.getPosition(reference.getParserPosition());
      throw views.isExpanding() || position == null
          ? e
          : e.withHint(
              TableResolver.joinSentences(
                  e.getHint(),
                  "View " + view.getQualifiedName() + " is referenced at " + position + "."));
    } finally {
      state.source = callerSource;
      state.hints = callerHints;
    }
  }

  /** Returns the relation of the view's query with the view's columns, and validates them. */
  private static BoundRelation applyViewColumns(View view, BoundRelation relation) {
    try {
      requireNoPositionalParameter(view);
      List<BoundField> fields = new ArrayList<>();
      for (BoundField field : selectOriginalFields(view, relation.fields())) {
        // As in PostgreSQL, an untyped literal is text outside the view.
        fields.add(BoundField.of(field.name(), field.column(), field.rawText()));
      }
      BoundRelation renamed =
          new BoundRelation(relation.rel(), fields, relation.order())
              .renameFields(view.name(), view.columnAliases());
      Set<String> names = new HashSet<>();
      for (BoundField field : renamed.fields()) {
        if (!names.add(field.name())) {
          throw new SetwiseException(
                  SqlState.DUPLICATE_COLUMN,
                  "view " + view.getQualifiedName() + " has two columns \"" + field.name() + "\"")
              .withHint("Rename one of the columns with AS.");
        }
      }
      return renamed;
    } catch (SetwiseException e) {
      throw e.withPosition(view.source().getPosition(view.query().getParserPosition()));
    }
  }

  private static List<BoundField> selectOriginalFields(View view, List<BoundField> fields) {
    if (view.queryColumns().isEmpty()) {
      return fields;
    }
    Map<String, Deque<BoundField>> fieldsByName = new HashMap<>();
    fields.forEach(
        field -> fieldsByName.computeIfAbsent(field.name(), _ -> new ArrayDeque<>()).add(field));
    List<BoundField> originalFields = new ArrayList<>();
    for (String name : view.queryColumns()) {
      BoundField field = fieldsByName.getOrDefault(name, new ArrayDeque<>()).poll();
      if (field == null) {
        throw new SetwiseException(
            SqlState.UNDEFINED_COLUMN,
            "the query of view " + view.name() + " no longer has column \"" + name + "\"");
      }
      originalFields.add(field);
    }
    return originalFields;
  }

  /** Rejects {@code ?}, which would take the value of the reading statement's parameter. */
  private static void requireNoPositionalParameter(View view) {
    if (view.source().getText().indexOf('?') >= 0
        && ParseTrees.anyMatch(view.query(), SqlDynamicParam.class::isInstance)) {
      throw new SetwiseException(
              SqlState.FEATURE_NOT_SUPPORTED,
              "view " + view.getQualifiedName() + " has a ? parameter")
          .withHint("Use a named parameter such as :day, or a subplan.");
    }
  }
}
