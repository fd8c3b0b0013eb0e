package dev.setwise.planner.batch;

import dev.setwise.core.algebra.Literal;
import dev.setwise.core.function.ScalarValues;
import dev.setwise.core.type.ColumnVector;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.planner.dml.RowStreams;
import dev.setwise.planner.query.StatementArguments;
import dev.setwise.spi.SetwiseException;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The types in which consecutive entries can share one bound statement. NULL fits any type, and
 * decimals of any size share one.
 */
final class ParameterTypes {
  /** A type is null while all its values are NULL. */
  private final @Nullable DataType[] types;

  private final List<Literal[]> entries = new ArrayList<>();

  /** Collects the longest prefix of {@code candidates} whose values have common types. */
  ParameterTypes(List<? extends List<? extends @Nullable Object>> candidates) {
    types = new DataType[candidates.getFirst().size()];
    for (List<? extends @Nullable Object> entry : candidates) {
      if (!addEntry(entry)) {
        break;
      }
    }
  }

  private boolean addEntry(List<? extends @Nullable Object> entry) {
    Literal[] literals = new Literal[types.length];
    for (int i = 0; i < types.length; i++) {
      try {
        literals[i] =
            entry.get(i) instanceof Literal typedNull
                ? typedNull
                : ScalarValues.toLiteral(entry.get(i));
      } catch (SetwiseException invalidValue) {
        // The entry reports this error when it is executed.
        return false;
      }
      DataType type = types[i];
      DataType next = literals[i].type();
      if (type != null
          && literals[i].value() != null
          && !type.equals(next)
          && !(isDecimal(type) && isDecimal(next))) {
        return false;
      }
    }
    for (int i = 0; i < types.length; i++) {
      if (literals[i].value() != null) {
        types[i] = widenType(types[i], literals[i].type());
      }
    }
    entries.add(literals);
    return true;
  }

  private static boolean isDecimal(DataType type) {
    return type.kind() == TypeKind.DECIMAL || type.kind() == TypeKind.NUMERIC;
  }

  /** Only an unconstrained numeric keeps the scale of each value. */
  private static DataType widenType(@Nullable DataType type, DataType next) {
    if (type == null || type.equals(next)) {
      return next;
    } else if (type.kind() != next.kind() || type.scale() != next.scale()) {
      return DataType.NUMERIC;
    }
    return type.precision() > next.precision() ? type : next;
  }

  int getEntryCount() {
    return entries.size();
  }

  /** Returns a NULL of each parameter's type, with which the statement is bound. */
  Map<String, Literal> getPlaceholders() {
    Map<String, Literal> placeholders = new HashMap<>();
    for (int i = 0; i < types.length; i++) {
      DataType nullType = entries.getFirst()[i].type();
      placeholders.put(
          Integer.toString(i + 1), Literal.ofNull(Objects.requireNonNullElse(types[i], nullType)));
    }
    return placeholders;
  }

  /** Converts the values of the entries from {@code start} to {@code end} to {@code boundTypes}. */
  Map<String, ColumnVector> convertValues(
      int start, int end, Map<String, DataType> boundTypes, ZoneId zone) {
    Map<String, ColumnVector> columns = new HashMap<>();
    for (int i = 0; i < types.length; i++) {
      String name = Integer.toString(i + 1);
      DataType type = boundTypes.get(name);
      if (type != null) {
        ColumnVector values = RowStreams.allocateBatch(List.of(type), end - start).getColumn(0);
        for (int entry = start; entry < end; entry++) {
          values.setObject(
              entry - start,
              StatementArguments.convertValue(name, entries.get(entry)[i], type, zone));
        }
        columns.put(name, values);
      }
    }
    return columns;
  }
}
