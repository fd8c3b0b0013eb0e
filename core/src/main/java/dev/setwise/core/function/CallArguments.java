package dev.setwise.core.function;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.Interval;
import java.math.BigDecimal;
import java.time.ZoneId;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The argument values of one function call. */
final class CallArguments {
  final Call call;
  private final @Nullable Object[] values;

  CallArguments(Call call, @Nullable Object[] values) {
    this.call = call;
    this.values = values;
  }

  String getFunctionName() {
    return call.name();
  }

  DataType getResultType() {
    return call.type();
  }

  DataType getArgumentType(int index) {
    return call.getArgument(index).type();
  }

  int getCount() {
    return values.length;
  }

  @Nullable Object getNullable(int index) {
    return values[index];
  }

  Object getNonNull(int index) {
    return Objects.requireNonNull(values[index]);
  }

  String getText(int index) {
    return (String) getNonNull(index);
  }

  long getLong(int index) {
    return (Long) getNonNull(index);
  }

  double getDouble(int index) {
    return ((Number) getNonNull(index)).doubleValue();
  }

  BigDecimal getDecimal(int index) {
    return Casts.toBigDecimal(getNonNull(index));
  }

  Interval getInterval(int index) {
    return (Interval) getNonNull(index);
  }

  ArrayValue getArray(int index) {
    return ArrayValue.parse(getText(index));
  }

  ZoneId getZone(int index) {
    return TimeZones.resolveZone(getText(index));
  }
}
