package dev.setwise.core.catalog;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The text of a view's file: an optional leading comment, and one query.
 *
 * @param file the name that source positions in {@code sql} report
 */
public record ViewDefinition(String schema, String name, String file, String sql) {
  private static final Pattern LEADING_COMMENT =
      Pattern.compile("[\\s\\uFEFF]*+(?:/\\*(?s:(.*?))\\*/|((?:[ \\t]*+--.*+\\R?+)++))?");

  /** Returns the qualified name, such as {@code sales.top_customers}. */
  public String getQualifiedName() {
    return schema + "." + name;
  }

  /** Returns the leading comment on one line, without its markers, or null if there is none. */
  public @Nullable String getDescription() {
    Matcher comment = LEADING_COMMENT.matcher(sql);
    if (!comment.lookingAt() || (comment.group(1) == null && comment.group(2) == null)) {
      return null;
    }
    boolean isBlock = comment.group(1) != null;
    return comment
        .group(isBlock ? 1 : 2)
        .lines()
        .map(line -> line.strip().replaceFirst(isBlock ? "^\\*+" : "^-+", "").strip())
        .filter(line -> !line.isEmpty())
        .collect(Collectors.joining(" "));
  }
}
