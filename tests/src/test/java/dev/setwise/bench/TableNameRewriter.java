package dev.setwise.bench;

import java.util.ArrayDeque;
import java.util.Collection;
import java.util.Deque;
import java.util.List;
import java.util.Locale;
import java.util.function.UnaryOperator;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Renames the table references of a TPC query, whose table names are also columns and aliases. */
final class TableNameRewriter {
  private static final Pattern TOKEN_PATTERN = Pattern.compile("'[^']*'|\\w+|[(),]");

  private TableNameRewriter() {}

  static String rewriteTableNames(
      String sql, Collection<String> tables, UnaryOperator<String> tableNameMapper) {
    // For each open parenthesis, whether its current clause is FROM.
    Deque<Boolean> inFromStack = new ArrayDeque<>(List.of(false));
    StringBuilder rewritten = new StringBuilder();
    String previousToken = "";
    Matcher matcher = TOKEN_PATTERN.matcher(sql);
    while (matcher.find()) {
      String token = matcher.group().toLowerCase(Locale.ROOT);
      switch (token) {
        case "(" -> inFromStack.push(false);
        case ")" -> inFromStack.pop();
        case "from", "select", "where", "group", "order" -> {
          inFromStack.pop();
          inFromStack.push(token.equals("from"));
        }
        default -> {
          if (tables.contains(token)
              && inFromStack.element()
              && List.of("from", "join", ",").contains(previousToken)) {
            matcher.appendReplacement(rewritten, tableNameMapper.apply(token));
          }
        }
      }
      previousToken = token;
    }
    return matcher.appendTail(rewritten).toString();
  }
}
