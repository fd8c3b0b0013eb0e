package dev.setwise.core.ddl;

import dev.setwise.core.type.DataType;
import java.util.List;
import java.util.stream.Collectors;

/**
 * A column's type as a statement declares it.
 *
 * @param name PostgreSQL's name of the type or, for an array, of its elements
 * @param modifiers a length, a precision and a scale, or a number of fractional second digits
 * @param isBuiltIn false for a type that only the target server knows
 */
public record ColumnType(
    DataType dataType, String name, List<Integer> modifiers, boolean isArray, boolean isBuiltIn) {
  /** Returns the modifiers in parentheses, or an empty string if there are none. */
  public String formatModifiers() {
    return modifiers.isEmpty()
        ? ""
        : modifiers.stream().map(String::valueOf).collect(Collectors.joining(",", "(", ")"));
  }
}
