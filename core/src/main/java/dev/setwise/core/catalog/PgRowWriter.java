package dev.setwise.core.catalog;

import java.util.HashMap;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Completes the rows of a {@code pg_catalog} table with its defaults, and emits them. */
record PgRowWriter(
    Map<String, Object> defaults, Consumer<Function<String, @Nullable Object>> output) {
  /** Emits a row, given as alternating names and values. A name that the table lacks is ignored. */
  void writeRow(@Nullable Object... namesAndValues) {
    Map<String, @Nullable Object> row = HashMap.newHashMap(namesAndValues.length / 2);
    for (int i = 0; i < namesAndValues.length; i += 2) {
      row.put((String) Objects.requireNonNull(namesAndValues[i]), namesAndValues[i + 1]);
    }
    output.accept(name -> row.getOrDefault(name, defaults.get(name)));
  }
}
