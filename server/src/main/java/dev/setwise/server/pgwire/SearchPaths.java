package dev.setwise.server.pgwire;

import java.util.ArrayList;
import java.util.List;

/** Parses the setting {@code search_path}. */
final class SearchPaths {
  private SearchPaths() {}

  static List<String> parseNames(String text) {
    List<String> names = new ArrayList<>();
    if (!text.isBlank() && !text.equals("\"\"")) {
      TokenCursor tokens =
          new TokenCursor(text.replaceAll("(?<![\\w\"])\\$user\\b", "\"\\$user\""));
      do {
        names.add(tokens.readName());
      } while (tokens.acceptAny(","));
      if (!tokens.isAtEnd()) {
        throw tokens.createSyntaxError();
      }
    }
    return names;
  }
}
