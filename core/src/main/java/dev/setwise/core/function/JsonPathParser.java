package dev.setwise.core.function;

import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.function.Supplier;
import java.util.regex.Pattern;

/** Parses the SQL/JSON path language, except its date-time and conversion methods. */
final class JsonPathParser {
  private static final Pattern TOKEN =
      Pattern.compile(
          "\\s*+(\"(?:[^\"\\\\]++|\\\\.)*+\"|\\d+(?:\\.\\d+)?(?:[eE][+-]?\\d+)?|\\$?[\\p{L}_][\\p{L}\\p{N}_]*"
              + "|[=!<>]=|<>|&&|\\|\\||\\*\\*|\\S)",
          Pattern.DOTALL);

  private static final Set<String> COMPARISONS = Set.of("==", "!=", "<>", "<", "<=", ">", ">=");

  private static final Set<String> METHODS = Set.of("type", "size", "abs", "floor", "ceiling");

  /** Bounds the depth of the tree, and so the recursion of the parser and evaluator. */
  private static final int MAX_TOKENS = 500;

  /**
   * A node of the syntax tree.
   *
   * @param operator the symbol or keyword; an accessor applies to its first operand
   * @param value the literal, key, variable name or pattern, if the operator has one
   */
  record Node(String operator, List<Node> operands, Object value) {
    static Node of(String operator, Node... operands) {
      return new Node(operator, List.of(operands), "");
    }
  }

  record Path(Node root, boolean isLax) {}

  private final String text;
  private final List<String> tokens;
  private int index;

  JsonPathParser(String text) {
    this.text = text;
    this.tokens = TOKEN.matcher(text).results().map(match -> match.group(1)).toList();
  }

  Path parsePath() {
    if (tokens.size() > MAX_TOKENS) {
      throw new SetwiseException(
          SqlState.STATEMENT_TOO_COMPLEX, "a JSON path has more than " + MAX_TOKENS + " tokens");
    }
    boolean isLax = consumeToken("lax") || !consumeToken("strict");
    Node root = parseDisjunction();
    expectToken("");
    return new Path(root, isLax);
  }

  private Node parseDisjunction() {
    return parseChain(Set.of("||"), () -> parseChain(Set.of("&&"), this::parsePredicate));
  }

  private Node parseSum() {
    return parseChain(Set.of("+", "-"), () -> parseChain(Set.of("*", "/", "%"), this::parseUnary));
  }

  private Node parseChain(Set<String> operators, Supplier<Node> operandParser) {
    Node left = operandParser.get();
    while (operators.contains(peekToken())) {
      left = Node.of(nextToken(), left, operandParser.get());
    }
    return left;
  }

  private Node parsePredicate() {
    if (consumeToken("!")) {
      return Node.of("!", parsePrimary());
    }
    Node left = parseSum();
    if (COMPARISONS.contains(peekToken())) {
      return Node.of(nextToken(), left, parseSum());
    } else if (consumeToken("starts")) {
      expectToken("with");
      return Node.of("starts with", left, parsePrimary());
    } else if (consumeToken("like_regex")) {
      Node pattern = parsePrimary();
      return new Node(
          "like_regex", List.of(left, pattern), consumeToken("flag") ? parseName() : "");
    } else if (consumeToken("is")) {
      expectToken("unknown");
      return Node.of("is unknown", left);
    }
    return left;
  }

  private Node parseUnary() {
    if (peekToken().equals("-") || peekToken().equals("+")) {
      return Node.of("unary " + nextToken(), parseUnary());
    }
    Node node = parsePrimary();
    while (true) {
      if (consumeToken(".")) {
        node = parseMemberAccessor(node);
      } else if (consumeToken("[")) {
        node = consumeToken("*") ? Node.of("[*]", node) : parseSubscripts(node);
        expectToken("]");
      } else if (consumeToken("?")) {
        node = Node.of("?", node, parseParenthesized());
      } else {
        return node;
      }
    }
  }

  private Node parseMemberAccessor(Node input) {
    if (peekToken().startsWith("*")) {
      return Node.of("." + nextToken(), input);
    }
    String name = parseName();
    if (!consumeToken("(")) {
      return new Node(".", List.of(input), name);
    } else if (!METHODS.contains(name)) {
      throw FunctionErrors.createUnsupportedError("the JSON path method " + name + "()")
          .withHint("Extract the value, and convert it in SQL.");
    }
    expectToken(")");
    return Node.of(name, input);
  }

  /** The operands are the input, and then a first and a last index for each subscript. */
  private Node parseSubscripts(Node input) {
    List<Node> operands = new ArrayList<>(List.of(input));
    do {
      Node first = parseSum();
      Collections.addAll(operands, first, consumeToken("to") ? parseSum() : first);
    } while (consumeToken(","));
    return new Node("[]", operands, "");
  }

  private Node parseParenthesized() {
    expectToken("(");
    Node node = parseDisjunction();
    expectToken(")");
    return node;
  }

  private Node parsePrimary() {
    String token = peekToken();
    if (token.equals("(")) {
      return parseParenthesized();
    } else if (consumeToken("exists")) {
      return Node.of("exists", parseParenthesized());
    } else if (token.equals("$")
        && index + 1 < tokens.size()
        && tokens.get(index + 1).startsWith("\"")) {
      index++;
      return new Node("variable", List.of(), parseName());
    } else if (token.equals("$") || token.equals("@") || token.equals("last")) {
      return Node.of(nextToken());
    } else if (token.startsWith("$")) {
      return new Node("variable", List.of(), nextToken().substring(1));
    } else if (!JsonFunctions.isJson(token, "scalar", false)) {
      throw createSyntaxError();
    }
    return new Node("literal", List.of(), JsonScanner.parseTree(nextToken()));
  }

  private String parseName() {
    if (peekToken().startsWith("\"")) {
      return JsonScanner.decodeString(nextToken());
    } else if (!peekToken().matches("[\\p{L}_].*")) {
      throw createSyntaxError();
    }
    return nextToken();
  }

  private String peekToken() {
    return index < tokens.size() ? tokens.get(index) : "";
  }

  private String nextToken() {
    return tokens.get(index++);
  }

  private boolean consumeToken(String token) {
    boolean matches = peekToken().equalsIgnoreCase(token);
    index += matches ? 1 : 0;
    return matches;
  }

  private void expectToken(String token) {
    if (!consumeToken(token)) {
      throw createSyntaxError();
    }
  }

  private SetwiseException createSyntaxError() {
    return new SetwiseException(
        SqlState.SYNTAX_ERROR,
        "syntax error at %s in the JSON path %s"
            .formatted(
                peekToken().isEmpty() ? "the end" : FunctionErrors.quoteValue(peekToken()),
                FunctionErrors.quoteValue(text)));
  }
}
