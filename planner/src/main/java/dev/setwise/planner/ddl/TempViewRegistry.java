package dev.setwise.planner.ddl;

import dev.setwise.core.error.SqlState;
import dev.setwise.planner.bind.Identifier;
import dev.setwise.planner.bind.SqlSource;
import dev.setwise.planner.bind.View;
import dev.setwise.planner.parse.Command;
import dev.setwise.planner.parse.DdlCommand;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.apache.calcite.sql.SqlIdentifier;
import org.jspecify.annotations.Nullable;

/** A session's temp views. As in PostgreSQL, a rollback undoes their creation and removal. */
public final class TempViewRegistry {
  private Map<String, View> committedViews = Map.of();
  private Map<String, View> currentViews = Map.of();

  /** Returns the views by name. The map is immutable, so that it can be part of a cache key. */
  public Map<String, View> getViews() {
    return currentViews;
  }

  public void copyFrom(TempViewRegistry other) {
    committedViews = other.committedViews;
    currentViews = other.currentViews;
  }

  /** Returns the name of the temp view that {@code name} resolves to, or null. */
  public @Nullable String findViewName(SqlIdentifier name) {
    List<String> matches =
        name.isSimple()
            ? Identifier.fromLastPart(name).findMatches(currentViews.keySet())
            : List.of();
    return matches.size() == 1 ? matches.getFirst() : null;
  }

  public void putView(View view) {
    currentViews = withView(view);
  }

  Map<String, View> withView(View view) {
    Map<String, View> views = new HashMap<>(currentViews);
    views.put(view.name(), view);
    return Map.copyOf(views);
  }

  public void dropViews(Collection<String> names) {
    Map<String, View> views = new HashMap<>(currentViews);
    names.forEach(views::remove);
    currentViews = Map.copyOf(views);
  }

  /**
   * Returns the other views that read any of the temp tables or views {@code names}, at any depth.
   * Unless {@code cascade} is true, fails with 2BP01 if there is one.
   */
  List<String> findDependentViews(List<String> names, boolean cascade) {
    List<String> droppedNames = new ArrayList<>(names);
    for (int i = 0; i < droppedNames.size(); i++) {
      for (View view : new TreeMap<>(currentViews).values()) {
        if (view.dependsOn(droppedNames.get(i)) && !droppedNames.contains(view.name())) {
          if (!cascade) {
            throw new SetwiseException(
                    SqlState.DEPENDENT_OBJECTS_STILL_EXIST,
                    "cannot drop "
                        + droppedNames.get(i)
                        + ", because view "
                        + view.name()
                        + " depends on it")
                .withHint("Add CASCADE to drop the dependent views too.");
          }
          droppedNames.add(view.name());
        }
      }
    }
    return droppedNames.subList(names.size(), droppedNames.size());
  }

  /**
   * Applies {@code command} without binding it, if it creates or drops a view. This is for a
   * statement whose tables are unknown: one that a resumed run skips, or that validation defers.
   */
  public void applyUnbound(@Nullable Command command, SqlSource source) {
    if (command instanceof DdlCommand.CreateTempView create) {
      String name = Identifier.fromLastPart(create.name()).text();
      putView(
          View.ofTemp(
              name,
              create.query(),
              source,
              create.columns(),
              List.of(),
              table -> !table.equalsIgnoreCase(name)));
    } else if (command instanceof DdlCommand.DropView drop) {
      List<String> names =
          drop.names().stream().map(this::findViewName).filter(Objects::nonNull).toList();
      dropViews(findDependentViews(names, true));
      dropViews(names);
    }
  }

  public void commitChanges() {
    committedViews = currentViews;
  }

  public void rollbackChanges() {
    currentViews = committedViews;
  }

  public void removeAll() {
    committedViews = Map.of();
    currentViews = Map.of();
  }
}
