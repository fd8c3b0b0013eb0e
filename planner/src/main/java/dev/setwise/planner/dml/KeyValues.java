package dev.setwise.planner.dml;

import dev.setwise.core.type.ColumnVector;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import java.math.BigDecimal;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Converts key values to Java objects that are equal exactly if SQL's {@code =} is true. */
final class KeyValues {
  private KeyValues() {}

  static boolean supportsType(DataType type) {
    return type.kind() != TypeKind.OTHER && type.kind() != TypeKind.INTERVAL;
  }

  /**
   * Returns the key of {@code row} in {@code columns}, or null if it has a NULL and so equals none.
   */
  static @Nullable Object getKey(List<ColumnVector> columns, int row) {
    if (columns.size() == 1) {
      return getValue(columns.getFirst(), row);
    }
    List<@Nullable Object> key = new ArrayList<>(columns.size());
    columns.forEach(column -> key.add(getValue(column, row)));
    return key.contains(null) ? null : key;
  }

  static @Nullable Object getValue(ColumnVector column, int row) {
    return switch (column.getObject(row)) {
      case null -> null;
      case BigDecimal number -> number.stripTrailingZeros();
      // Adding zero converts -0.0 to 0.0.
      case Double number -> number + 0.0;
      case Float number -> number + 0.0;
      case byte[] bytes -> ByteBuffer.wrap(bytes);
      case String text when column.getType().kind() == TypeKind.CHAR -> text.stripTrailing();
      case Object value -> value;
    };
  }
}
