package dev.setwise.planner.query;

import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Param;
import dev.setwise.core.error.NameSuggester;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.ScalarValues;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.spi.SetwiseException;
import dev.setwise.topology.Context;
import java.time.Instant;
import java.time.ZoneId;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The values supplied for a statement's parameters, overriding the context's defaults. */
public final class StatementArguments {
  private final Map<String, Literal> suppliedValues = new HashMap<>();
  private final ZoneId zone;

  public StatementArguments(Context context, Map<String, ? extends @Nullable Object> values) {
    this.zone = context.getZone();
    context
        .getParameters()
        .forEach((name, value) -> suppliedValues.put(name, ScalarValues.toLiteral(value)));
    values.forEach((name, value) ->
        suppliedValues.put(
            name,
            value instanceof Literal suppliedLiteral
                ? suppliedLiteral
                : ScalarValues.toLiteral(value)));
  }

  /**
   * Returns the types of the typed values. A string is untyped, and takes the type that the SQL
   * requires.
   */
  public Map<String, DataType> getDeclaredTypes() {
    Map<String, DataType> types = new HashMap<>();
    suppliedValues.forEach((name, literal) -> {
      if (literal.type().kind() != TypeKind.UNKNOWN) {
        types.put(name, literal.type());
      }
    });
    return types;
  }

  /**
   * Returns each parameter's value converted to its type, plus the statement timestamp {@code now}.
   *
   * @param required if false, a parameter without a value is bound to NULL, as EXPLAIN allows
   */
  public Map<String, @Nullable Object> bindValues(
      Map<String, DataType> parameters, Instant now, boolean required) {
    Map<String, @Nullable Object> values = new HashMap<>();
    values.put(Param.NOW.name(), now.truncatedTo(ChronoUnit.MICROS));
    parameters.forEach((name, type) -> {
      Literal literal = suppliedValues.get(name);
      if (literal == null && required) {
        throw new SetwiseException(
                SqlState.UNDEFINED_PARAMETER,
                "no value was given for parameter " + formatParameterName(name))
            .withHint(NameSuggester.suggestName(name, suppliedValues.keySet()));
      }
      values.put(name, literal == null ? null : convertValue(name, literal, type, zone));
    });
    return values;
  }

  /** Converts {@code literal} to the {@code type} of the parameter {@code name}. */
  public static @Nullable Object convertValue(
      String name, Literal literal, DataType type, ZoneId zone) {
    Object value = literal.value();
    if (value == null || literal.type().equals(type)) {
      return value;
    }
    try {
      return literal.type().kind() == TypeKind.UNKNOWN
          ? ScalarValues.parseValue((String) value, type, zone)
          : ScalarValues.castValue(value, literal.type(), type, zone);
    } catch (SetwiseException e) {
      throw new SetwiseException(
          e.sqlState(), "parameter " + formatParameterName(name) + ": " + e.getMessage(), e);
    }
  }

  private static String formatParameterName(String name) {
    return Character.isDigit(name.charAt(0)) ? name : ":" + name;
  }
}
