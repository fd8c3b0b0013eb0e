package dev.setwise.core.type;

import java.util.Collection;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Writes names as standard SQL identifiers, which Setwise, PostgreSQL and SQLite all read. */
public final class Identifiers {
  private static final Pattern LOWER_CASE_IDENTIFIER = Pattern.compile("[a-z_][a-z0-9_]*");

  private Identifiers() {}

  public static String quoteName(String name) {
    return '"' + name.replace("\"", "\"\"") + '"';
  }

  public static String quoteQualifiedName(String qualifier, String name) {
    return quoteName(qualifier) + "." + quoteName(name);
  }

  /** Returns the quoted {@code names}, separated by commas. */
  public static String quoteNames(Collection<String> names) {
    return names.stream().map(Identifiers::quoteName).collect(Collectors.joining(", "));
  }

  /** Quotes {@code name} unless it is a lower-case identifier. It does not detect keywords. */
  public static String quoteUnlessLowerCase(String name) {
    return LOWER_CASE_IDENTIFIER.matcher(name).matches() ? name : quoteName(name);
  }
}
