package dev.setwise.functions;

import dev.setwise.core.algebra.FunctionSignature;
import dev.setwise.core.function.Coercions;
import dev.setwise.core.type.DataType;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.stream.IntStream;

/** Generates concrete argument types and rows for the signatures in the function registry. */
final class ArgumentGenerator {
  /** The random seed. Set {@code -Dsetwise.seed=7} to generate different rows. */
  static final long SEED = Long.getLong("setwise.seed", 1);

  /** Names of the functions to check, as a regular expression. */
  private static final String NAME_PATTERN = System.getProperty("setwise.functions", ".*");

  /**
   * Scales the number of rows, types and constants tested. {@code -Dsetwise.samples=10} tests
   * nearly all of them.
   */
  static final int SAMPLE_FACTOR = Integer.getInteger("setwise.samples", 1);

  private ArgumentGenerator() {}

  static <T> List<T> sampleElements(Collection<T> choices, Random random) {
    List<T> shuffled = new ArrayList<>(choices);
    Collections.shuffle(shuffled, random);
    return shuffled.subList(0, Math.min(shuffled.size(), 3 * SAMPLE_FACTOR));
  }

  static boolean isSelected(String name) {
    return name.matches(NAME_PATTERN);
  }

  /**
   * Returns the argument type lists to test. All polymorphic parameters in one list have the same
   * type.
   */
  static Set<List<DataType>> listArgumentTypes(FunctionSignature signature, Random random) {
    List<String> parameters = new ArrayList<>(signature.parameters());
    if (signature.variadic() && parameters.size() < 3) {
      // An object takes key and value pairs, so an odd argument count would only test its error.
      int extraCount = signature.name().endsWith("_build_object") ? 2 : 1;
      parameters.addAll(Collections.nCopies(extraCount, parameters.getLast()));
    }
    Set<List<DataType>> typeLists = new LinkedHashSet<>();
    List<DataType> candidateTypes = SampleValues.listAllTypes();
    for (int iteration = 0; iteration < candidateTypes.size(); iteration++) {
      List<DataType> types = new ArrayList<>();
      for (String parameter : parameters) {
        boolean mixesNumericTypes =
            iteration >= SampleValues.NUMERIC_TYPES.size()
                && iteration < 2 * SampleValues.NUMERIC_TYPES.size()
                && !types.isEmpty();
        DataType elementType = iteration % 2 == 0 ? DataType.INT : DataType.TEXT;
        types.add(
            switch (parameter) {
              case "any", "scalar" ->
                  parameters.contains("array") ? elementType : candidateTypes.get(iteration);
              case "array" -> Coercions.resolveTypeName(elementType + "[]", List.of());
              case "numeric" ->
                  SampleValues.NUMERIC_TYPES.get(
                      mixesNumericTypes
                          ? random.nextInt(SampleValues.NUMERIC_TYPES.size())
                          : iteration % SampleValues.NUMERIC_TYPES.size());
              case "char" -> DataType.ofChar(4);
              default -> Coercions.resolveTypeName(parameter, List.of());
            });
      }
      boolean requiresScalars = parameters.contains("scalar") || signature.name().equals("array");
      if (!requiresScalars || types.stream().noneMatch(type -> type.name().endsWith("[]"))) {
        typeLists.add(types);
      }
    }
    return typeLists;
  }

  static List<List<DataType>> sampleArgumentTypes(FunctionSignature signature, Random random) {
    return sampleElements(listArgumentTypes(signature, random), random);
  }

  /** Returns the index of the argument of function {@code name} that is usually a column. */
  static int getColumnArgumentIndex(String name) {
    return name.matches("extract|date_part|date_trunc|timezone") ? 1 : 0;
  }

  /**
   * Returns every combination of {@code argumentSamples} if there are at most {@code maxRows}, and
   * otherwise {@code maxRows} random ones.
   */
  static List<List<Object>> generateRows(
      List<List<Object>> argumentSamples, int maxRows, Random random) {
    double combinationCount =
        argumentSamples.stream().mapToDouble(List::size).reduce(1, (a, b) -> a * b);
    List<List<Object>> rows = new ArrayList<>();
    for (int rowIndex = 0; rowIndex < Math.min(combinationCount, maxRows); rowIndex++) {
      List<Object> row = new ArrayList<>();
      int remainingIndex = rowIndex;
      for (List<Object> samples : argumentSamples) {
        row.add(
            samples.get(
                combinationCount <= maxRows
                    ? remainingIndex % samples.size()
                    : random.nextInt(samples.size())));
        remainingIndex /= samples.size();
      }
      rows.add(row);
    }
    return rows;
  }

  static List<List<Object>> listArgumentSamples(String name, List<DataType> types) {
    return IntStream.range(0, types.size())
        .mapToObj(i -> SampleValues.getArgumentSamples(name, i, types))
        .toList();
  }
}
