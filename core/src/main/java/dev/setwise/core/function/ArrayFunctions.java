package dev.setwise.core.function;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.spi.SetwiseException;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The array functions. Elements are parsed only where they are compared or returned. */
final class ArrayFunctions {
  /** The limit of {@code array_fill}, whose result is buffered in memory. */
  private static final int MAX_FILLED_ELEMENTS = 5_000_000;

  private ArrayFunctions() {}

  static @Nullable Object evaluateCall(CallArguments args) {
    Object result =
        switch (args.getFunctionName()) {
          case "array" ->
              ArrayValue.of(
                  IntStream.range(0, args.getCount())
                      .mapToObj(i -> formatArgument(args, i))
                      .toList());
          case "nested_array" ->
              ArrayValue.stack(
                  IntStream.range(0, args.getCount()).mapToObj(i -> getOrEmpty(args, i)).toList());
          case "string_to_array" -> args.getNullable(0) == null ? null : splitText(args);
          case "= any" ->
              args.getNullable(1) == null
                  ? null
                  : ExprEvaluator.evaluateIn(
                      args.getNullable(0), parseElements(args, 1), args.getArgumentType(0));
          case "array_cat" ->
              args.getNullable(0) == null && args.getNullable(1) == null
                  ? null
                  : getOrEmpty(args, 0).concatenate(getOrEmpty(args, 1));
          case "array_append" -> addElement(args, 0);
          case "array_prepend" -> addElement(args, 1);
          case "array_fill" -> fillArray(args);
          case "width_bucket" -> findBucket(args);
          case "record", "record_field" -> RecordFunctions.evaluateCall(args);
          case SortKeys.FUNCTION -> SortKeys.encodeKey(args.getNonNull(0), args.getArgumentType(0));
          default -> args.getNullable(0) == null ? null : evaluateOnArray(args, args.getArray(0));
        };
    return result instanceof ArrayValue array ? array.toString() : result;
  }

  private static @Nullable Object evaluateOnArray(CallArguments args, ArrayValue array) {
    return switch (args.getFunctionName()) {
      case "subscript" -> {
        String element = array.getElement(listSubscripts(args));
        yield element == null ? null : ScalarValues.readOutputText(element, args.getResultType());
      }
      case "slice" -> array.getSlice(listSubscripts(args));
      case "cardinality" -> (long) array.elements().size();
      case "array_ndims" -> array.elements().isEmpty() ? null : (long) array.countDimensions();
      case "array_dims" -> array.elements().isEmpty() ? null : array.formatDimensions();
      case "array_length", "array_lower", "array_upper" -> getBound(args, array);
      case "array_remove" -> {
        List<@Nullable String> remaining = new ArrayList<>(array.elements());
        remaining.removeIf(createMatcher(args));
        requireOneDimension(args, array);
        yield new ArrayValue(remaining, List.of(remaining.size()), array.lowerBounds());
      }
      case "array_replace" -> {
        Predicate<@Nullable String> matcher = createMatcher(args);
        List<@Nullable String> replaced = new ArrayList<>(array.elements());
        replaced.replaceAll(element -> matcher.test(element) ? formatArgument(args, 2) : element);
        yield new ArrayValue(replaced, array.lengths(), array.lowerBounds());
      }
      case "array_position", "array_position_from" -> findPosition(args, array);
      case "array_positions" ->
          ArrayValue.of(streamPositions(args, array).mapToObj(Long::toString).toList());
      case "trim_array" -> trimArray(array, args.getLong(1));
      case "cast_elements" -> castElements(args, array);
      case "array_to_string" -> args.getNullable(1) == null ? null : joinElements(args, array);
      case "@>", "&&" -> {
        DataType type = ArrayTextCodec.getElementType(args.getArgumentType(0));
        Set<Object> elements = new TreeSet<>((a, b) -> ScalarValues.compareValues(a, b, type));
        parseElements(args, 0).stream().filter(Objects::nonNull).forEach(elements::add);
        Predicate<@Nullable Object> isElement = item -> item != null && elements.contains(item);
        Stream<@Nullable Object> searchItems = parseElements(args, 1).stream();
        yield args.call.hasName("&&")
            ? searchItems.anyMatch(isElement)
            : searchItems.allMatch(isElement);
      }
      default -> throw FunctionErrors.createUnimplementedError(args.call);
    };
  }

  /** Adds the other argument to the array at {@code arrayIndex}, which keeps its lower bound. */
  private static ArrayValue addElement(CallArguments args, int arrayIndex) {
    ArrayValue array = getOrEmpty(args, arrayIndex);
    if (array.countDimensions() > 1) {
      throw new SetwiseException(
          SqlState.DATA_EXCEPTION,
          args.getFunctionName()
              + " needs an array of one dimension, not "
              + array.formatDimensions());
    }
    List<@Nullable String> elements = new ArrayList<>(array.elements());
    elements.add(arrayIndex == 0 ? elements.size() : 0, formatArgument(args, 1 - arrayIndex));
    return elements.size() == 1
        ? ArrayValue.of(elements)
        : new ArrayValue(elements, List.of(elements.size()), array.lowerBounds());
  }

  private static ArrayValue getOrEmpty(CallArguments args, int index) {
    return args.getNullable(index) == null ? ArrayValue.EMPTY : args.getArray(index);
  }

  private static @Nullable String formatArgument(CallArguments args, int index) {
    Object value = args.getNullable(index);
    return value == null
        ? null
        : ScalarValues.formatValue(value, args.getArgumentType(index), ZoneOffset.UTC);
  }

  private static List<@Nullable Object> parseElements(CallArguments args, int index) {
    return ArrayTextCodec.parseArray(
        args.getText(index), ArrayTextCodec.getElementType(args.getArgumentType(index)));
  }

  private static List<Long> listSubscripts(CallArguments args) {
    return IntStream.range(1, args.getCount()).mapToObj(args::getLong).toList();
  }

  private static @Nullable Long getBound(CallArguments args, ArrayValue array) {
    if (args.getLong(1) < 1 || args.getLong(1) > array.countDimensions()) {
      return null;
    }
    int dimension = (int) args.getLong(1) - 1;
    return switch (args.getFunctionName()) {
      case "array_length" -> array.lengths().get(dimension).longValue();
      case "array_lower" -> array.lowerBounds().get(dimension).longValue();
      default -> array.getUpperBound(dimension);
    };
  }

  /** Returns a test of whether an element is not distinct from argument 1. */
  private static Predicate<@Nullable String> createMatcher(CallArguments args) {
    DataType type = ArrayTextCodec.getElementType(args.getArgumentType(0));
    Object value = args.getNullable(1);
    return element ->
        (element == null || value == null)
            ? element == null && value == null
            : ScalarValues.compareValues(ScalarValues.readOutputText(element, type), value, type)
                == 0;
  }

  private static void requireOneDimension(CallArguments args, ArrayValue array) {
    if (array.countDimensions() > 1) {
      throw FunctionErrors.createUnsupportedError(
          args.getFunctionName() + " of a multidimensional array");
    }
  }

  private static LongStream streamPositions(CallArguments args, ArrayValue array) {
    requireOneDimension(args, array);
    Predicate<@Nullable String> matcher = createMatcher(args);
    return IntStream.range(0, array.elements().size())
        .filter(index -> matcher.test(array.elements().get(index)))
        .mapToLong(index -> (long) index + array.lowerBounds().getFirst());
  }

  private static @Nullable Long findPosition(CallArguments args, ArrayValue array) {
    if (args.getCount() > 2 && args.getNullable(2) == null && !array.elements().isEmpty()) {
      throw new SetwiseException(
          SqlState.NULL_VALUE_NOT_ALLOWED, "the start position of array_position must not be null");
    }
    return streamPositions(args, array)
        .filter(position -> args.getCount() == 2 || position >= args.getLong(2))
        .boxed()
        .findFirst()
        .orElse(null);
  }

  private static ArrayValue trimArray(ArrayValue array, long count) {
    int length = array.elements().isEmpty() ? 0 : array.lengths().getFirst();
    if (count < 0 || count > length) {
      throw new SetwiseException(
          SqlState.ARRAY_SUBSCRIPT_ERROR,
          "the number of elements to trim must be between 0 and " + length + ", not " + count);
    }
    return length == 0
        ? array
        : array.getSlice(List.of((long) Integer.MIN_VALUE, array.getUpperBound(0) - count));
  }

  /** Casts each element to the type whose name is argument 1 and whose modifiers are argument 2. */
  private static ArrayValue castElements(CallArguments args, ArrayValue array) {
    DataType type = ArrayTextCodec.getElementType(args.getArgumentType(0));
    Expr cast =
        Coercions.castExplicitly(
            new Column("element", type), args.getText(1), parseIntegers(args, 2), ZoneOffset.UTC);
    return array.mapElements(element -> {
      Object value =
          ExprEvaluator.evaluateExpr(cast, _ -> ScalarValues.readOutputText(element, type));
      return value == null ? null : ScalarValues.formatValue(value, cast.type(), ZoneOffset.UTC);
    });
  }

  private static List<Integer> parseIntegers(CallArguments args, int index) {
    if (args.getNullable(index) == null || parseElements(args, index).contains(null)) {
      throw new SetwiseException(
          SqlState.NULL_VALUE_NOT_ALLOWED,
          "argument " + (index + 1) + " of " + args.getFunctionName() + " must have no null");
    }
    return args.getArray(index).elements().stream().map(Integer::valueOf).toList();
  }

  private static ArrayValue fillArray(CallArguments args) {
    List<Integer> lengths = parseIntegers(args, 1);
    List<Integer> lowerBounds =
        args.getCount() > 2 ? parseIntegers(args, 2) : Collections.nCopies(lengths.size(), 1);
    if (lowerBounds.size() != lengths.size() || args.getArray(1).countDimensions() > 1) {
      throw ArrayValue.createSubscriptError(
          "array_fill needs one length and one lower bound for each dimension");
    }
    long count = lengths.isEmpty() ? 0 : 1;
    for (int i = 0; i < lengths.size(); i++) {
      count *= lengths.get(i);
      if (lengths.get(i) < 0
          || count > MAX_FILLED_ELEMENTS
          || (long) lowerBounds.get(i) + lengths.get(i) > Integer.MAX_VALUE) {
        throw new SetwiseException(
            SqlState.PROGRAM_LIMIT_EXCEEDED,
            "array_fill needs 0 to %d elements with integer subscripts, but the lengths are %s"
                .formatted(MAX_FILLED_ELEMENTS, lengths));
      }
    }
    return new ArrayValue(
        Collections.nCopies((int) count, formatArgument(args, 0)), lengths, lowerBounds);
  }

  /** Counts the sorted thresholds that do not exceed the operand, by binary search. */
  private static long findBucket(CallArguments args) {
    if (args.getArray(1).countDimensions() > 1) {
      throw ArrayValue.createSubscriptError(
          "the thresholds of width_bucket must have one dimension");
    }
    List<@Nullable Object> thresholds = parseElements(args, 1);
    if (thresholds.contains(null)) {
      throw new SetwiseException(
          SqlState.NULL_VALUE_NOT_ALLOWED, "the thresholds of width_bucket must have no null");
    }
    int low = 0;
    int high = thresholds.size();
    while (low < high) {
      int middle = (low + high) >>> 1;
      Object threshold = Objects.requireNonNull(thresholds.get(middle));
      if (ScalarValues.compareValues(args.getNonNull(0), threshold, args.getArgumentType(0)) < 0) {
        high = middle;
      } else {
        low = middle + 1;
      }
    }
    return low;
  }

  private static String joinElements(CallArguments args, ArrayValue array) {
    String nullText = args.getCount() > 2 ? (String) args.getNullable(2) : null;
    return array.elements().stream()
        .map(element -> element == null ? nullText : element)
        .filter(Objects::nonNull)
        .collect(Collectors.joining(args.getText(1)));
  }

  private static ArrayValue splitText(CallArguments args) {
    String text = args.getText(0);
    List<@Nullable String> parts =
        new ArrayList<>(
            args.getNullable(1) == null || text.isEmpty()
                ? text.codePoints().mapToObj(Character::toString).toList()
                : TextFunctions.splitText(text, args.getText(1)));
    if (args.getCount() > 2) {
      parts.replaceAll(part -> Objects.equals(part, args.getNullable(2)) ? null : part);
    }
    return ArrayValue.of(parts);
  }
}
