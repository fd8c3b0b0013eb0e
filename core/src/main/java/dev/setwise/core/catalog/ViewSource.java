package dev.setwise.core.catalog;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** The views of a context. Each call returns their current state. It is thread-safe. */
public interface ViewSource {
  ViewSource NONE = of(Map.of());

  /** Returns the sorted view names of each schema that has any. */
  Map<String, List<String>> listViewNames();

  /** Returns a view that {@link #listViewNames} has listed, or null if it no longer exists. */
  @Nullable ViewDefinition readView(String schema, String name);

  /** Returns the SQL files that define no view, because they are not in a schema's directory. */
  default List<String> listMisplacedFiles() {
    return List.of();
  }

  /** Returns every view, ordered by schema and name. */
  default List<ViewDefinition> readAllViews() {
    List<ViewDefinition> views = new ArrayList<>();
    for (Map.Entry<String, List<String>> schema : listViewNames().entrySet()) {
      for (String name : schema.getValue()) {
        ViewDefinition view = readView(schema.getKey(), name);
        if (view != null) {
          views.add(view);
        }
      }
    }
    return views;
  }

  /** Returns constant views, given the text of each by schema and name. */
  static ViewSource of(Map<String, Map<String, String>> sqlBySchema) {
    Map<String, List<String>> viewNames = new TreeMap<>();
    for (Map.Entry<String, Map<String, String>> schema : sqlBySchema.entrySet()) {
      viewNames.put(schema.getKey(), List.copyOf(new TreeSet<>(schema.getValue().keySet())));
    }
    return new ViewSource() {
      @Override
      public Map<String, List<String>> listViewNames() {
        return viewNames;
      }

      @Override
      public @Nullable ViewDefinition readView(String schema, String name) {
        String sql = sqlBySchema.getOrDefault(schema, Map.of()).get(name);
        return sql == null
            ? null
            : new ViewDefinition(schema, name, schema + "/" + name + ".sql", sql);
      }
    };
  }
}
