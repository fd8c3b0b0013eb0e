package dev.setwise.testing;

import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;

/** Limits a slow parameterized test to a fixed sample of its cases, except in an extended run. */
public final class TestSampling {
  private static final boolean IS_EXTENDED = Boolean.getBoolean("setwise.extended");

  private TestSampling() {}

  /** Returns the cases whose index is a multiple of {@code stride}, or all in an extended run. */
  public static <T> Stream<T> sampleCases(int stride, List<T> cases) {
    return IntStream.range(0, cases.size())
        .filter(index -> IS_EXTENDED || index % stride == 0)
        .mapToObj(cases::get);
  }
}
