package dev.setwise.planner.diff;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.setwise.core.function.ScalarValues;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Classifies the rows that two sides have in different numbers. A key with exactly one such row on
 * each side is changed. Any other row is missing from the right side, or extra in it.
 */
public final class DifferenceStream implements RowStream {
  /** The kinds of difference. */
  public enum Kind {
    MISSING,
    EXTRA,
    CHANGED
  }

  /** A row, and its number of copies on the left side minus that on the right side. */
  private static final class UnbalancedRow {
    final List<@Nullable Object> values;
    long balance;

    UnbalancedRow(List<@Nullable Object> values) {
      this.values = values;
      this.balance = (Long) Objects.requireNonNull(values.getLast());
    }
  }

  /** The number of rows that show whether the first row's key has exactly two. */
  private static final int LOOKAHEAD_ROW_COUNT = 3;

  private final RowStream input;
  private final List<ComparedColumn> columns;
  private final int keyCount;
  private final ZoneId zone;
  private final Map<Kind, Long> counts = new EnumMap<>(Kind.class);
  private final List<UnbalancedRow> lookahead = new ArrayList<>();
  private @Nullable UnbalancedRow previousRow;
  private @Nullable RowBatch inputBatch;
  private int inputIndex;
  private boolean isExhausted;

  /** {@code input} has the values of {@code columns} and then the balance, in key order. */
  DifferenceStream(RowStream input, List<ComparedColumn> columns, int keyCount, ZoneId zone) {
    this.input = input;
    this.columns = columns;
    this.keyCount = keyCount;
    this.zone = zone;
  }

  public List<String> getColumnNames() {
    return listOutputs("difference", ComparedColumn::name, List.of("columns", "left", "right"));
  }

  public List<DataType> getColumnTypes() {
    return listOutputs(
        DataType.TEXT, ComparedColumn::getType, Collections.nCopies(3, DataType.TEXT));
  }

  private <T> List<T> listOutputs(
      T kind, Function<ComparedColumn, T> describeKey, List<T> details) {
    return Stream.of(
            Stream.of(kind), columns.stream().limit(keyCount).map(describeKey), details.stream())
        .flatMap(outputs -> outputs)
        .toList();
  }

  /** Returns the number of differences of {@code kind} that have been read. */
  public long getCount(Kind kind) {
    return counts.getOrDefault(kind, 0L);
  }

  @Override
  public @Nullable RowBatch readNextBatch() {
    RowBatch batch = new RowBatch(getColumnTypes());
    while (!batch.isFull() && fillLookahead()) {
      UnbalancedRow row = lookahead.getFirst();
      if (isChangedPair()) {
        UnbalancedRow other = lookahead.get(1);
        batch.appendRow(row.balance > 0 ? describeRows(row, other) : describeRows(other, row));
        lookahead.subList(0, 2).clear();
      } else {
        batch.appendRow(row.balance > 0 ? describeRows(row, null) : describeRows(null, row));
        row.balance -= Long.signum(row.balance);
        if (row.balance == 0) {
          lookahead.removeFirst();
        }
      }
      previousRow = row;
    }
    return batch.getRowCount() == 0 ? null : batch;
  }

  /** Returns whether any row remains. */
  private boolean fillLookahead() {
    while (lookahead.size() < LOOKAHEAD_ROW_COUNT && !isExhausted) {
      if (inputBatch != null && inputIndex < inputBatch.getRowCount()) {
        lookahead.add(new UnbalancedRow(inputBatch.getRow(inputIndex++)));
      } else {
        inputBatch = input.readNextBatch();
        inputIndex = 0;
        isExhausted = inputBatch == null;
      }
    }
    return !lookahead.isEmpty();
  }

  private boolean isChangedPair() {
    UnbalancedRow row = lookahead.getFirst();
    return keyCount > 0
        && (previousRow == null || !hasSameKey(previousRow, row))
        && lookahead.stream().filter(other -> hasSameKey(row, other)).count() == 2
        && Math.abs(row.balance) == 1
        && lookahead.get(1).balance == -row.balance;
  }

  private boolean hasSameKey(UnbalancedRow first, UnbalancedRow second) {
    return IntStream.range(0, keyCount).allMatch(index -> hasSameValue(first, second, index));
  }

  private boolean hasSameValue(UnbalancedRow first, UnbalancedRow second, int index) {
    Object firstValue = first.values.get(index);
    Object secondValue = second.values.get(index);
    return (firstValue == null || secondValue == null)
        ? firstValue == null && secondValue == null
        : ScalarValues.compareValues(firstValue, secondValue, columns.get(index).getType()) == 0;
  }

  /** Counts a difference, and returns its output row. At least one side is not null. */
  private List<@Nullable Object> describeRows(
      @Nullable UnbalancedRow left, @Nullable UnbalancedRow right) {
    Kind kind = left == null ? Kind.EXTRA : right == null ? Kind.MISSING : Kind.CHANGED;
    counts.merge(kind, 1L, Long::sum);
    List<Integer> indexes =
        IntStream.range(keyCount, columns.size())
            .filter(index -> left == null || right == null || !hasSameValue(left, right, index))
            .boxed()
            .toList();
    List<@Nullable Object> output = new ArrayList<>();
    output.add(kind.name().toLowerCase(Locale.ROOT));
    output.addAll(Objects.requireNonNull(left != null ? left : right).values.subList(0, keyCount));
    output.add(
        kind == Kind.CHANGED
            ? indexes.stream()
                .map(index -> columns.get(index).name())
                .collect(Collectors.joining(", "))
            : null);
    output.add(left == null ? null : formatValues(left, indexes));
    output.add(right == null ? null : formatValues(right, indexes));
    return output;
  }

  /** Returns a JSON object with the text of the values at {@code indexes}. */
  private String formatValues(UnbalancedRow row, List<Integer> indexes) {
    ObjectNode values = JsonNodeFactory.instance.objectNode();
    for (int index : indexes) {
      Object value = row.values.get(index);
      ComparedColumn column = columns.get(index);
      values.put(
          column.name(),
          value == null ? null : ScalarValues.formatValue(value, column.getType(), zone));
    }
    return values.toString();
  }

  @Override
  public void close() {
    input.close();
  }
}
