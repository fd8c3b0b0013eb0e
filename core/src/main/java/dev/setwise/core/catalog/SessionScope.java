package dev.setwise.core.catalog;

import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.time.ZoneId;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * What distinguishes one user's view of a context from another's.
 *
 * @param grants the visible logical schemas, and views as {@code schema.view}; null for all
 * @param zone the session time zone; null for the context's
 * @param searchPath the schemas in which an unqualified table name is sought, in order; null if the
 *     name must be unique among all logical schemas
 */
public record SessionScope(
    String userName,
    boolean canWrite,
    @Nullable List<String> grants,
    @Nullable ZoneId zone,
    @Nullable List<String> searchPath) {
  /** The scope of the command line and the embedded interfaces. */
  public static final SessionScope UNRESTRICTED =
      new SessionScope("setwise", true, null, null, null);

  public boolean isGranted(String objectName) {
    return grants == null || grants.contains(objectName);
  }

  /** Fails for a user with grants, because {@code feature} can reveal or reach any object. */
  public void requireAllGrants(String feature) {
    if (grants != null) {
      throw new SetwiseException(
          SqlState.INSUFFICIENT_PRIVILEGE,
          "permission denied for "
              + feature
              + ", because user "
              + userName
              + " is limited by grants");
    }
  }

  /** Returns the scope of the query of a view, which has its author's access. */
  SessionScope toViewScope() {
    return new SessionScope(userName, canWrite, null, zone, null);
  }

  /** Returns those of {@code views} that are granted, by name or by schema. */
  ViewSource filterViews(ViewSource views) {
    return grants == null
        ? views
        : new ViewSource() {
          @Override
          public Map<String, List<String>> listViewNames() {
            Map<String, List<String>> names = new LinkedHashMap<>();
            views
                .listViewNames()
                .forEach((schema, viewNames) ->
                    names.put(
                        schema,
                        viewNames.stream()
                            .filter(view -> isGranted(schema) || isGranted(schema + "." + view))
                            .toList()));
            names.values().removeIf(List::isEmpty);
            return names;
          }

          @Override
          public @Nullable ViewDefinition readView(String schema, String name) {
            return views.readView(schema, name);
          }
        };
  }

  public SessionScope withSettings(ZoneId sessionZone, @Nullable List<String> schemaNames) {
    return new SessionScope(userName, canWrite, grants, sessionZone, schemaNames);
  }
}
