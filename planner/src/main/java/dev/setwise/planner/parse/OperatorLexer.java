package dev.setwise.planner.parse;

import com.google.common.base.Ascii;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Splits a sequence of operator characters into tokens, by PostgreSQL's rules. */
final class OperatorLexer {
  /** PostgreSQL's limit on the length of a name. */
  private static final int MAX_OPERATOR_LENGTH = 63;

  /** The operators after which a sign starts the next operand, as in {@code a<-1}. */
  private static final Pattern SIGNED_OPERAND =
      Pattern.compile("([-+*/<>=]+?|[%^&|]|\\|\\||[!^]=)[-+]+");

  private OperatorLexer() {}

  /**
   * Shortens {@code token} to its first operator, and returns the other characters to the input.
   */
  static void finishOperator(SimpleCharStream input, Token token) {
    String text = token.image;
    if (text.length() > MAX_OPERATOR_LENGTH && !text.contains("--") && !text.contains("/*")) {
      throw new SyntaxError(
          SqlNodeFactory.getTokenPosition(token),
          "this operator has more than " + MAX_OPERATOR_LENGTH + " characters");
    }
    String symbol = findFirstOperator(text);
    input.backup(text.length() - symbol.length());
    token.image = symbol;
    token.endColumn = token.beginColumn + symbol.length() - 1;
    if (symbol.equals("^=")) {
      token.kind = SetwiseParserConstants.NE;
    } else {
      int kind = List.of(SetwiseParserConstants.tokenImage).indexOf('"' + symbol + '"');
      token.kind = kind < 0 ? SetwiseParserConstants.OPERATOR : kind;
    }
  }

  /**
   * A question mark is a token of its own, because it may be a parameter. The exceptions are
   * {@code @?} and JDBC's escape {@code ??}.
   */
  private static String findFirstOperator(String text) {
    if (text.startsWith("@?") || text.startsWith("??")) {
      return text.substring(0, text.matches("(\\?\\?[|&]|@\\?\\?).*") ? 3 : 2);
    }
    int length = text.length();
    for (String terminator : List.of("?", "--", "/*")) {
      int index = text.indexOf(terminator);
      length = index < 0 ? length : Math.min(length, Math.max(index, 1));
    }
    Matcher signedOperand = SIGNED_OPERAND.matcher(text).region(0, length);
    return signedOperand.matches() ? signedOperand.group(1) : text.substring(0, length);
  }

  /** Converts {@code OPERATOR(schema.op)} to an operator token whose image is {@code schema.op}. */
  static void finishQualifiedOperator(Token token) {
    String name =
        token.image.substring(token.image.indexOf('(') + 1, token.image.length() - 1).strip();
    name = name.startsWith("\"") ? name.replaceAll("\"(\"?)", "$1") : Ascii.toLowerCase(name);
    token.kind = SetwiseParserConstants.OPERATOR;
    token.image = name.replaceFirst("^pg_catalog\\.", "");
  }

  /** Returns whether {@code next} continues an operator that starts with {@code questionMark}. */
  static boolean continuesOperator(Token questionMark, Token next) {
    return next.beginLine == questionMark.endLine
        && next.beginColumn == questionMark.endColumn + 1
        && next.image.matches("[-&#]|-?\\||\\|\\|");
  }
}
