package dev.setwise.adapters.postgresql;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.Objects;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Decides which objects of {@code pg_catalog} a query may use: those that read no server state. */
final class BuiltInPolicy {
  /** The types whose input and output functions look up objects or roles, and their arrays. */
  private static final Pattern DENIED_TYPES =
      Pattern.compile("_?(reg(?!config|dictionary)\\w+|aclitem|pg_(?!lsn|snapshot)\\w+)(\\[])?");

  private static final String RESOURCE_TEXT = readResource();
  private static final Pattern ALLOWED_STABLE_FUNCTIONS = compileSection("allowed");
  private static final Pattern DENIED_IMMUTABLE_FUNCTIONS = compileSection("denied");

  private BuiltInPolicy() {}

  private static String readResource() {
    try (InputStream input = BuiltInPolicy.class.getResourceAsStream("built-ins.txt")) {
      return new String(Objects.requireNonNull(input).readAllBytes(), StandardCharsets.UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  private static Pattern compileSection(String section) {
    return Pattern.compile(
        RESOURCE_TEXT
            .lines()
            .dropWhile(line -> !line.equals("[" + section + "]"))
            .skip(1)
            .takeWhile(line -> !line.isBlank())
            .map(line -> line.replace(' ', '|'))
            .collect(Collectors.joining("|")));
  }

  /** Returns whether the function {@code name}, with this {@code provolatile}, is allowed. */
  static boolean allowsFunction(String name, char volatility) {
    return switch (volatility) {
      case 'i' -> !DENIED_IMMUTABLE_FUNCTIONS.matcher(name).matches();
      case 's' -> ALLOWED_STABLE_FUNCTIONS.matcher(name).matches();
      default -> false;
    };
  }

  static boolean allowsType(String name) {
    return !DENIED_TYPES.matcher(name).matches();
  }
}
