package dev.setwise.core.function;

import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * An array of any element type. An empty array has no dimensions.
 *
 * @param elements the output text of each element, in row-major order
 * @param lengths the length of each dimension, from the outermost
 * @param lowerBounds the first subscript of each dimension
 */
public record ArrayValue(
    List<@Nullable String> elements, List<Integer> lengths, List<Integer> lowerBounds) {
  public static final int MAX_DIMENSIONS = 6;

  static final ArrayValue EMPTY = new ArrayValue(List.of(), List.of(), List.of());

  public ArrayValue {
    if (lengths.size() > MAX_DIMENSIONS) {
      throw createDimensionLimitError();
    } else if (elements.isEmpty()) {
      lengths = List.of();
      lowerBounds = List.of();
    }
  }

  static ArrayValue of(List<@Nullable String> elements) {
    return new ArrayValue(elements, List.of(elements.size()), List.of(1));
  }

  public static ArrayValue parse(String text) {
    return new ArrayTextParser(text).parseArray();
  }

  /** Returns the array with one more dimension, whose items are {@code subarrays}. */
  static ArrayValue stack(List<ArrayValue> subarrays) {
    ArrayValue first = subarrays.getFirst();
    List<@Nullable String> elements = new ArrayList<>();
    for (ArrayValue subarray : subarrays) {
      if (!subarray.hasSameDimensions(first)) {
        throw createSubscriptError(
            "the subarrays of a multidimensional array must have the same dimensions, not %s and %s"
                .formatted(first.formatDimensions(), subarray.formatDimensions()));
      }
      elements.addAll(subarray.elements);
    }
    return new ArrayValue(
        elements, prepend(subarrays.size(), first.lengths), prepend(1, first.lowerBounds));
  }

  private static List<Integer> prepend(int first, List<Integer> rest) {
    List<Integer> values = new ArrayList<>(rest);
    values.addFirst(first);
    return values;
  }

  static SetwiseException createSubscriptError(String message) {
    return new SetwiseException(SqlState.ARRAY_SUBSCRIPT_ERROR, message);
  }

  static SetwiseException createDimensionLimitError() {
    return new SetwiseException(
        SqlState.PROGRAM_LIMIT_EXCEEDED,
        "an array has more than " + MAX_DIMENSIONS + " dimensions");
  }

  int countDimensions() {
    return lengths.size();
  }

  long getUpperBound(int dimension) {
    return (long) lowerBounds.get(dimension) + lengths.get(dimension) - 1;
  }

  boolean hasSameDimensions(ArrayValue other) {
    return lengths.equals(other.lengths) && lowerBounds.equals(other.lowerBounds);
  }

  /** Returns an array of the same dimensions, with each non-null element mapped. */
  ArrayValue mapElements(Function<String, @Nullable String> mapper) {
    List<@Nullable String> mapped = new ArrayList<>(elements.size());
    for (String element : elements) {
      mapped.add(element == null ? null : mapper.apply(element));
    }
    return new ArrayValue(mapped, lengths, lowerBounds);
  }

  /** Returns the element at {@code subscripts}, or null unless they address exactly one. */
  @Nullable String getElement(List<Long> subscripts) {
    if (subscripts.size() != countDimensions()) {
      return null;
    }
    long index = 0;
    for (int dimension = 0; dimension < subscripts.size(); dimension++) {
      long subscript = subscripts.get(dimension);
      if (subscript < lowerBounds.get(dimension) || subscript > getUpperBound(dimension)) {
        return null;
      }
      index = index * lengths.get(dimension) + subscript - lowerBounds.get(dimension);
    }
    return elements.get((int) index);
  }

  /** Returns the slice between {@code bounds}: a lower and an upper one per leading dimension. */
  ArrayValue getSlice(List<Long> bounds) {
    if (bounds.size() > 2 * countDimensions()) {
      return EMPTY;
    }
    List<@Nullable String> selected = elements;
    List<Integer> sliceLengths = new ArrayList<>(lengths);
    int itemSize = elements.size();
    for (int dimension = 0; 2 * dimension < bounds.size(); dimension++) {
      int length = lengths.get(dimension);
      long start = Math.max(bounds.get(2 * dimension) - lowerBounds.get(dimension), 0);
      long end = Math.min(bounds.get(2 * dimension + 1) - lowerBounds.get(dimension) + 1, length);
      if (start >= end) {
        return EMPTY;
      }
      itemSize /= length;
      List<@Nullable String> narrowed = new ArrayList<>();
      for (int offset = 0; offset < selected.size(); offset += length * itemSize) {
        narrowed.addAll(
            selected.subList(offset + (int) start * itemSize, offset + (int) end * itemSize));
      }
      selected = narrowed;
      sliceLengths.set(dimension, (int) (end - start));
    }
    return new ArrayValue(selected, sliceLengths, Collections.nCopies(countDimensions(), 1));
  }

  /** Concatenates along the first dimension. An operand with one dimension less is one item. */
  ArrayValue concatenate(ArrayValue other) {
    if (elements.isEmpty() || other.elements.isEmpty()) {
      return elements.isEmpty() ? other : this;
    }
    ArrayValue outer = other.countDimensions() > countDimensions() ? other : this;
    ArrayValue inner = other.countDimensions() > countDimensions() ? this : other;
    if (inner.countDimensions() < outer.countDimensions()) {
      inner = stack(List.of(inner));
    }
    int count = outer.countDimensions();
    if (inner.countDimensions() != count
        || !inner.lengths.subList(1, count).equals(outer.lengths.subList(1, count))
        || !inner.lowerBounds.subList(1, count).equals(outer.lowerBounds.subList(1, count))) {
      throw createSubscriptError(
          "cannot concatenate arrays with dimensions %s and %s"
              .formatted(formatDimensions(), other.formatDimensions()));
    }
    List<@Nullable String> combined = new ArrayList<>(elements);
    combined.addAll(other.elements);
    int length = outer.lengths.getFirst() + inner.lengths.getFirst();
    return new ArrayValue(
        combined, prepend(length, outer.lengths.subList(1, count)), outer.lowerBounds);
  }

  String formatDimensions() {
    StringBuilder text = new StringBuilder();
    for (int i = 0; i < countDimensions(); i++) {
      text.append('[').append(lowerBounds.get(i)).append(':').append(getUpperBound(i)).append(']');
    }
    return text.isEmpty() ? "[]" : text.toString();
  }

  /**
   * Nests {@code texts}, one per element, in brackets. Only the first dimension uses {@code
   * separator}; the others use a comma.
   */
  String joinElements(List<String> texts, String opening, String closing, String separator) {
    List<String> items = texts;
    for (int dimension = countDimensions() - 1; dimension > 0; dimension--) {
      List<String> groups = new ArrayList<>();
      int length = lengths.get(dimension);
      for (int start = 0; start < items.size(); start += length) {
        groups.add(opening + String.join(",", items.subList(start, start + length)) + closing);
      }
      items = groups;
    }
    return opening + String.join(separator, items) + closing;
  }

  /** Returns PostgreSQL's output text, which has bounds only if a lower bound is not 1. */
  @Override
  public String toString() {
    List<String> texts = new ArrayList<>(elements.size());
    for (String element : elements) {
      texts.add(element == null ? "NULL" : quoteElement(element));
    }
    String text = joinElements(texts, "{", "}", ",");
    return Collections.frequency(lowerBounds, 1) == countDimensions()
        ? text
        : formatDimensions() + "=" + text;
  }

  private static String quoteElement(String text) {
    boolean isUnquoted = !text.isEmpty() && !text.equalsIgnoreCase("null");
    for (int i = 0; isUnquoted && i < text.length(); i++) {
      isUnquoted = "{},\"\\ \t\n\r\f\u000b".indexOf(text.charAt(i)) < 0;
    }
    return isUnquoted ? text : '"' + text.replace("\\", "\\\\").replace("\"", "\\\"") + '"';
  }
}
