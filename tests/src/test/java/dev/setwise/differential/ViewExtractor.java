package dev.setwise.differential;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Moves half of the uncorrelated derived tables of a generated query into temp views, which nest as
 * the derived tables did. The reference database runs the original query.
 */
final class ViewExtractor {
  private static final Pattern STRING_OR_PARENTHESIS =
      Pattern.compile("'[^']*+'|\\(|\\)(?: (r\\d*[13579])\\b)?");
  private static final Pattern REFERENCE = Pattern.compile("\\b(r\\d+)\\.|\\b(wr\\d+)\\b");

  private ViewExtractor() {}

  /** Returns a script that creates the views and then runs the query, or {@code sql} itself. */
  static String extractViews(String sql) {
    StringBuilder definitions = new StringBuilder();
    StringBuilder query = new StringBuilder();
    Deque<Integer> openOffsets = new ArrayDeque<>();
    Matcher token = STRING_OR_PARENTHESIS.matcher(sql);
    while (token.find()) {
      token.appendReplacement(query, "");
      String text = token.group();
      if (text.equals("(")) {
        openOffsets.push(query.length());
      } else if (text.startsWith(")")) {
        int openOffset = openOffsets.pop();
        String alias = token.group(1);
        String body = query.substring(openOffset + 1);
        if (alias != null && isDerivedTable(query, openOffset) && isUncorrelated(body)) {
          definitions.append("CREATE OR REPLACE TEMP VIEW v" + alias + " AS " + body + "; ");
          query.setLength(openOffset);
          text = "v" + alias + " " + alias;
        }
      }
      query.append(text);
    }
    return definitions + token.appendTail(query).toString();
  }

  private static boolean isDerivedTable(CharSequence query, int openOffset) {
    return query
        .subSequence(Math.max(0, openOffset - 8), openOffset)
        .toString()
        .matches(".*(FROM|JOIN) \\(*");
  }

  private static boolean isUncorrelated(String body) {
    return REFERENCE
        .matcher(body)
        .results()
        .allMatch(reference -> {
          String definition =
              reference.group(1) != null
                  ? " " + reference.group(1) + "\\b(?!\\.)"
                  : "(WITH|RECURSIVE) " + reference.group(2) + " ";
          return Pattern.compile(definition).matcher(body).find();
        });
  }
}
