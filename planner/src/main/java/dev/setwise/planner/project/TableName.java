package dev.setwise.planner.project;

import com.google.common.base.CharMatcher;
import dev.setwise.planner.bind.Identifier;
import java.util.Locale;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The name of a table, a file or a file pattern, which need not exist.
 *
 * @param label the name as SQL has it, for messages
 * @param location null for an unqualified name, which may be in any schema
 */
record TableName(String label, @Nullable Location location, Identifier name) {
  /** A physical schema, which several logical schemas may be bound to. */
  record Location(String server, String schema) {}

  /** Returns a key that is equal for any two names that match, unless one is a pattern. */
  String getStem() {
    int endIndex = CharMatcher.anyOf("./").indexIn(name.text());
    return (endIndex < 0 ? name.text() : name.text().substring(0, endIndex))
        .toLowerCase(Locale.ROOT);
  }

  boolean isPattern() {
    return CharMatcher.anyOf("*?").matchesAnyOf(name.text());
  }

  boolean mayBeAt(@Nullable Location other) {
    return location == null || other == null || location.equals(other);
  }

  /** Returns whether reading this name reads what is written to {@code target}. */
  boolean matchesTarget(TableName target) {
    String text = name.text();
    String targetText = target.name.text();
    if (!mayBeAt(target.location)) {
      return false;
    } else if (isPattern()) {
      // A target without an extension gets one when the file is written.
      return matchesGlob(
          targetText.contains(".") ? text : text.replaceFirst("\\.[^/]*$", ""), targetText);
    }
    boolean ignoreCase = !(name.quoted() && target.name.quoted());
    return containsPath(text, targetText, ignoreCase) || containsPath(targetText, text, ignoreCase);
  }

  /** Returns whether {@code outer} equals {@code inner}, or is its stem or its directory. */
  private static boolean containsPath(String outer, String inner, boolean ignoreCase) {
    return inner.regionMatches(ignoreCase, 0, outer, 0, outer.length())
        && (inner.length() == outer.length()
            || outer.endsWith("/")
            || inner.charAt(outer.length()) == '/'
            || inner.charAt(outer.length()) == '.');
  }

  private static boolean matchesGlob(String glob, String text) {
    String regex =
        Pattern.quote(glob.replaceAll("\\*+", "*"))
            .replace("*", "\\E.*\\Q")
            .replace("?", "\\E.\\Q");
    return Pattern.compile(regex, Pattern.CASE_INSENSITIVE | Pattern.UNICODE_CASE)
        .matcher(text)
        .matches();
  }
}
