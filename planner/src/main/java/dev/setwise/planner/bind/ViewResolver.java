package dev.setwise.planner.bind;

import dev.setwise.core.catalog.CatalogSchema;
import dev.setwise.core.catalog.ViewDefinition;
import dev.setwise.core.catalog.ViewSource;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.sql.SourceDialect;
import dev.setwise.spi.SetwiseException;
import dev.setwise.topology.Context;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The views that one statement can reference, and those that it is expanding. Each file is read
 * once, so that the statement sees one version of it.
 */
public final class ViewResolver {
  private final ViewSource source;
  private final SourceDialect dialect;
  private final Map<String, View> tempViews;
  private final Map<List<String>, View> readViews = new LinkedHashMap<>();
  private final List<View> expansionStack = new ArrayList<>();
  private @Nullable Map<String, List<String>> viewNames;

  ViewResolver(Context context, Map<String, View> tempViews) {
    this.source = context.getCatalog().getViewCatalog().getViews();
    this.dialect = context.getDialect();
    this.tempViews = tempViews;
  }

  private Map<String, List<String>> getViewNames() {
    if (viewNames == null) {
      viewNames = source.listViewNames();
    }
    return viewNames;
  }

  Set<String> getTempViewNames() {
    return tempViews.keySet();
  }

  /** Returns whether a session's temp table, temp view or subplan {@code name} is in scope. */
  boolean isSessionNameVisible(Identifier name) {
    return expansionStack.isEmpty() || expansionStack.getLast().canReference(name.text());
  }

  @Nullable View findTempView(Identifier name) {
    List<String> matches = name.findMatches(tempViews.keySet());
    return matches.size() == 1 && isSessionNameVisible(name)
        ? tempViews.get(matches.getFirst())
        : null;
  }

  /**
   * Returns the context's view {@code name} in {@code schema}, or null if there is none or it is
   * not granted.
   */
  @Nullable View findView(CatalogSchema schema, Identifier name) {
    String exactSchema = schema.getName();
    List<String> matches =
        name.findMatches(getViewNames().getOrDefault(exactSchema, List.of())).stream()
            .filter(schema::hasContextView)
            .toList();
    if (matches.size() > 1) {
      throw new SetwiseException(
              SqlState.AMBIGUOUS_ALIAS, "view " + name + " is ambiguous in " + exactSchema)
          .withHint("Quote one of \"" + String.join("\", \"", matches) + "\".");
    }
    return matches.isEmpty()
        ? null
        : readViews.computeIfAbsent(
            List.of(exactSchema, matches.getFirst()),
            _ ->
                Optional.ofNullable(source.readView(exactSchema, matches.getFirst()))
                    .map(definition -> View.of(definition, dialect))
                    .orElse(null));
  }

  /** Calls {@code bindAction} in the scope of the query of {@code view}. Fails on a cycle. */
  <T> T callInView(View view, Supplier<T> bindAction) {
    List<String> path = new ArrayList<>();
    for (View enclosingView : expansionStack) {
      if (!path.isEmpty()
          || (enclosingView.schema().equals(view.schema())
              && enclosingView.name().equals(view.name()))) {
        path.add(enclosingView.getQualifiedName());
      }
    }
    if (!path.isEmpty()) {
      throw new SetwiseException(
          SqlState.INVALID_OBJECT_DEFINITION,
          "view %1$s depends on itself: %2$s -> %1$s"
              .formatted(view.getQualifiedName(), String.join(" -> ", path)));
    }
    expansionStack.add(view);
    try {
      return bindAction.get();
    } finally {
      expansionStack.removeLast();
    }
  }

  boolean isInContextView() {
    return isExpanding() && !expansionStack.getLast().isTemporary();
  }

  boolean isExpanding() {
    return !expansionStack.isEmpty();
  }

  /** Returns the qualified names of the context's views that the statement reads, at any depth. */
  public List<String> listReadViewNames() {
    return readViews.values().stream().map(View::getQualifiedName).toList();
  }

  /** Returns whether binding the statement again would resolve to the same views and texts. */
  public boolean isCurrent() {
    if (viewNames != null && !viewNames.equals(source.listViewNames())) {
      return false;
    }
    for (View view : readViews.values()) {
      ViewDefinition definition = source.readView(view.schema(), view.name());
      if (definition == null || !definition.sql().equals(view.source().getText())) {
        return false;
      }
    }
    return true;
  }
}
