package dev.setwise.core.function;

import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** The aggregates that staging computes in Java, over all values of a group. */
final class AggregateFunctions {
  private AggregateFunctions() {}

  static @Nullable Object evaluateAggregate(
      AggregateCall call, List<List<@Nullable Object>> columns) {
    List<@Nullable Object> inputValues = columns.get(0);
    if (call.name().startsWith("filtered_")) {
      List<@Nullable Object> filterFlags = columns.get(1);
      inputValues = new ArrayList<>();
      for (int i = 0; i < filterFlags.size(); i++) {
        if (Objects.equals(filterFlags.get(i), true)) {
          inputValues.add(columns.get(0).get(i));
        }
      }
    }
    DataType type = call.args().get(0).type();
    if (inputValues.isEmpty()) {
      return null;
    } else if (call.name().equals("string_agg")) {
      return joinStrings(inputValues, columns.get(1));
    }
    List<@Nullable Object> options = new ArrayList<>();
    columns.forEach(column -> options.add(column.get(0)));
    // The last argument is the descending flag; a sorted array has a nulls-first flag after it.
    boolean isSortedArray = call.name().endsWith("sorted_array_agg");
    boolean descending =
        options.size() > 1
            && Objects.equals(options.get(options.size() - (isSortedArray ? 2 : 1)), true);
    Comparator<Object> ascending = (a, b) -> ScalarValues.compareValues(a, b, type);
    Comparator<Object> valueOrder = descending ? ascending.reversed() : ascending;
    Comparator<Object> order =
        isSortedArray && Objects.equals(options.getLast(), true)
            ? Comparator.nullsFirst(valueOrder)
            : Comparator.nullsLast(valueOrder);
    if (call.name().equals("sorted_string_agg")) {
      return joinDistinctPairs(inputValues, columns.get(1), order);
    }
    if (call.distinct()) {
      TreeSet<Object> distinct = new TreeSet<>(order);
      distinct.addAll(inputValues);
      inputValues = new ArrayList<>(distinct);
    }
    List<Object> values = inputValues.stream().filter(Objects::nonNull).toList();
    if (call.name().endsWith("array_agg")) {
      return ArrayTextCodec.isArray(type)
          ? stackArrays(inputValues)
          : ArrayTextCodec.formatArray(inputValues, type);
    } else if (values.isEmpty()) {
      return null;
    }
    return switch (call.name()) {
      case "sum" -> computeSum(values, call.type());
      case "commonest" -> {
        Map<Object, Long> counts = new TreeMap<>(order);
        values.forEach(value -> counts.merge(value, 1L, Long::sum));
        yield Collections.max(counts.entrySet(), Map.Entry.comparingByValue()).getKey();
      }
      case "var_pop", "var_samp", "stddev_pop", "stddev_samp" ->
          FloatVariance.computeFromValues(call.name(), values);
      case "continuous_percentile", "discrete_percentile" ->
          computePercentile(
              call,
              values.stream().sorted(order).toList(),
              (Double) Objects.requireNonNull(options.get(1)));
      default ->
          throw FunctionErrors.createUnsupportedError(
              FunctionErrors.formatSignature(call.name(), call.args()) + " outside its site");
    };
  }

  private static String stackArrays(List<@Nullable Object> arrays) {
    if (arrays.contains(null)) {
      throw new SetwiseException(
          SqlState.NULL_VALUE_NOT_ALLOWED, "array_agg cannot accumulate a null array");
    } else if (arrays.contains("{}")) {
      throw ArrayValue.createSubscriptError("array_agg cannot accumulate an empty array");
    }
    return ArrayValue.stack(arrays.stream().map(String::valueOf).map(ArrayValue::parse).toList())
        .toString();
  }

  private static @Nullable Object computeSum(List<Object> values, DataType type) {
    Column operand = new Column("", type);
    ExprEvaluator.FunctionImplementation addition =
        ExprEvaluator.getImplementation(Call.of("+", type, operand, operand));
    Object total = values.get(0);
    for (Object value : values.subList(1, values.size())) {
      total = addition.invokeWith(new Object[] {total, value});
    }
    return total;
  }

  /** Precedes each value except the first with the separator of its own row. */
  private static @Nullable String joinStrings(
      List<@Nullable Object> values, List<@Nullable Object> separators) {
    StringBuilder text = null;
    for (int i = 0; i < values.size(); i++) {
      if (values.get(i) != null) {
        text =
            text == null
                ? new StringBuilder()
                : text.append(Objects.toString(separators.get(i), ""));
        text.append(values.get(i));
      }
    }
    return text == null ? null : text.toString();
  }

  /** DISTINCT applies to the (value, separator) pair, since the separator may vary by row. */
  private static @Nullable String joinDistinctPairs(
      List<@Nullable Object> values, List<@Nullable Object> separators, Comparator<Object> order) {
    Comparator<Object> separatorOrder =
        Comparator.nullsLast((a, b) -> ScalarValues.compareValues(a, b, DataType.TEXT));
    TreeSet<Integer> rowIndexes =
        new TreeSet<>(
            Comparator.<Integer, Object>comparing(values::get, order)
                .thenComparing(separators::get, separatorOrder));
    IntStream.range(0, values.size()).forEach(rowIndexes::add);
    return joinStrings(
        rowIndexes.stream().map(values::get).toList(),
        rowIndexes.stream().map(separators::get).toList());
  }

  private static Object computePercentile(
      AggregateCall call, List<Object> sorted, double fraction) {
    if (call.name().equals("discrete_percentile")) {
      return sorted.get(Math.max((int) Math.ceil(fraction * sorted.size()) - 1, 0));
    }
    double position = fraction * (sorted.size() - 1);
    double low = (Double) sorted.get((int) position);
    double high = (Double) sorted.get((int) Math.ceil(position));
    return position == Math.floor(position)
        ? low
        : low + (position - Math.floor(position)) * (high - low);
  }
}
