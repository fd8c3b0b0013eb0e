package dev.setwise.topology;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A context as declared in the topology: the bindings of each logical schema, and the settings. */
record ContextEntry(String name, Map<String, List<Target>> schemas, ContextSettings settings) {
  /** A server and a physical schema, which is null for the server's default schema. */
  record Target(String server, @Nullable String schema) {}
}
