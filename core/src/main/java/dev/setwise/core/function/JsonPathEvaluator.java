package dev.setwise.core.function;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.JsonPathParser.Node;
import dev.setwise.core.type.DataType;
import dev.setwise.spi.SetwiseException;
import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Evaluates a SQL/JSON path over a jsonb tree. In lax mode, an accessor unwraps or wraps arrays as
 * it needs, and a structural error yields no item.
 */
final class JsonPathEvaluator {
  private final Object root;
  private final Map<String, Object> variables;
  private final boolean isLax;
  private boolean ignoresStructuralErrors;
  private int lastIndex;

  private JsonPathEvaluator(Object root, Map<String, Object> variables, boolean isLax) {
    this.root = root;
    this.variables = variables;
    this.isLax = isLax;
    this.ignoresStructuralErrors = isLax;
  }

  static List<Object> evaluatePath(JsonPathParser.Path path, Object root, Object variables) {
    return new JsonPathEvaluator(root, JsonbValues.asObject(variables), path.isLax())
        .evaluateNode(path.root(), root);
  }

  /** Returns whether ON ERROR, or the unknown result of a predicate, absorbs {@code error}. */
  static boolean isDataError(SetwiseException error) {
    return error.sqlState().startsWith("22");
  }

  private List<Object> evaluateNode(Node node, Object current) {
    return switch (node.operator()) {
      case "$" -> List.of(root);
      case "@" -> List.of(current);
      case "last" -> List.of(BigDecimal.valueOf(lastIndex));
      case "literal" -> List.of(node.value());
      case "variable" -> List.of(getVariable((String) node.value()));
      case "+", "-", "*", "/", "%" -> List.of(computeArithmetic(node, current));
      case ".", ".*", "?", "abs", "floor", "ceiling", "unary -", "unary +" ->
          applyAccessor(node, evaluateUnwrapped(node.operands().getFirst(), current), current);
      case "[]", "[*]", ".**", "type", "size" ->
          applyAccessor(node, evaluateNode(node.operands().getFirst(), current), current);
      default ->
          List.of(Objects.requireNonNullElse(testPredicate(node, current), JsonbValues.NULL));
    };
  }

  private Object getVariable(String name) {
    Object value = variables.get(name);
    if (value == null) {
      throw new SetwiseException(
          SqlState.UNDEFINED_OBJECT, "the JSON path variable $" + name + " is not in PASSING");
    }
    return value;
  }

  private List<Object> evaluateUnwrapped(Node node, Object current) {
    List<Object> items = new ArrayList<>();
    for (Object item : evaluateNode(node, current)) {
      items.addAll(isLax && item instanceof List<?> elements ? elements : List.of(item));
    }
    return items;
  }

  private List<Object> applyAccessor(Node node, List<Object> inputs, Object current) {
    List<Object> items = new ArrayList<>();
    for (Object input : inputs) {
      switch (node.operator()) {
        case ".", ".*" -> addMembers(node, input, items);
        case "[]", "[*]", "size" -> addElements(node, input, current, items);
        case ".**" -> addDescendants(input, items);
        case "type" -> items.add(JsonFunctions.getJsonType(JsonbValues.formatTree(input)));
        case "?" -> {
          if (Objects.equals(testPredicate(node.operands().get(1), input), true)) {
            items.add(input);
          }
        }
        case "abs" -> items.add(requireNumber(List.of(input)).abs());
        case "floor" -> items.add(requireNumber(List.of(input)).setScale(0, RoundingMode.FLOOR));
        case "ceiling" ->
            items.add(requireNumber(List.of(input)).setScale(0, RoundingMode.CEILING));
        case "unary -" -> items.add(requireNumber(List.of(input)).negate());
        default -> items.add(requireNumber(List.of(input)));
      }
    }
    return items;
  }

  private void addMembers(Node node, Object input, List<Object> items) {
    Object member = input instanceof Map<?, ?> members ? members.get(node.value()) : null;
    if (input instanceof Map<?, ?> members && node.operator().equals(".*")) {
      items.addAll(members.values());
    } else if (member != null) {
      items.add(member);
    } else {
      reportStructuralError(
          SqlState.SQL_JSON_MEMBER_NOT_FOUND,
          "the JSON item is not an object with the key \"" + node.value() + "\"");
    }
  }

  private void addElements(Node node, Object input, Object current, List<Object> items) {
    if (!isLax && !(input instanceof List)) {
      reportStructuralError(SqlState.SQL_JSON_ARRAY_NOT_FOUND, "the JSON item is not an array");
      return;
    }
    List<?> elements = input instanceof List<?> list ? list : List.of(input);
    if (node.operator().equals("size")) {
      items.add(BigDecimal.valueOf(elements.size()));
    } else if (node.operator().equals("[*]")) {
      items.addAll(elements);
    }
    for (int i = 1; i < node.operands().size(); i += 2) {
      int first = evaluateIndex(node.operands().get(i), current, elements);
      int last = evaluateIndex(node.operands().get(i + 1), current, elements);
      if (first < 0 || first > last || last >= elements.size()) {
        reportStructuralError(
            SqlState.SQL_JSON_ITEM_ERROR, "the JSON path subscript " + last + " is out of bounds");
      }
      for (int index = Math.max(first, 0); index <= last && index < elements.size(); index++) {
        items.add(elements.get(index));
      }
    }
  }

  private int evaluateIndex(Node subscript, Object current, List<?> elements) {
    int outerLastIndex = lastIndex;
    lastIndex = elements.size() - 1;
    BigDecimal index = requireNumber(evaluateNode(subscript, current));
    lastIndex = outerLastIndex;
    return (int) index.doubleValue();
  }

  private void addDescendants(Object input, List<Object> items) {
    // The accessors that follow apply to values of every type.
    ignoresStructuralErrors = true;
    items.add(input);
    if (!JsonbValues.isScalar(input)) {
      (input instanceof Map<?, ?> members ? members.values() : (List<?>) input)
          .forEach(child -> addDescendants(child, items));
    }
  }

  private void reportStructuralError(SqlState sqlState, String message) {
    if (!ignoresStructuralErrors) {
      throw new SetwiseException(sqlState, message + ", as a strict JSON path requires");
    }
  }

  private static BigDecimal requireNumber(List<Object> items) {
    if (items.size() == 1 && items.getFirst() instanceof BigDecimal number) {
      return number;
    }
    throw new SetwiseException(
        SqlState.SQL_JSON_ITEM_ERROR, "an operand in a JSON path is not a single number");
  }

  private Object computeArithmetic(Node node, Object current) {
    List<Expr> operands = new ArrayList<>();
    for (Node operand : node.operands()) {
      operands.add(
          new Literal(DataType.NUMERIC, requireNumber(evaluateUnwrapped(operand, current))));
    }
    return evaluateSqlCall(new Call(node.operator(), operands, DataType.NUMERIC));
  }

  private static Object evaluateSqlCall(Call call) {
    return Objects.requireNonNull(ExprEvaluator.evaluateExpr(call, _ -> null));
  }

  /** Returns the truth value of {@code node}, where null is unknown. */
  private @Nullable Boolean testPredicate(Node node, Object current) {
    List<Node> operands = node.operands();
    switch (node.operator()) {
      case "&&", "||" -> {
        Boolean decisive = node.operator().equals("||");
        Boolean left = testPredicate(operands.get(0), current);
        Boolean right = testPredicate(operands.get(1), current);
        return (decisive.equals(left) || decisive.equals(right))
            ? decisive
            : left == null ? null : right;
      }
      case "!" -> {
        Boolean operand = testPredicate(operands.getFirst(), current);
        return operand == null ? null : Boolean.valueOf(!operand);
      }
      case "is unknown" -> {
        return testPredicate(operands.getFirst(), current) == null;
      }
      case "exists", "==", "!=", "<>", "<", "<=", ">", ">=", "starts with", "like_regex" -> {
        try {
          return node.operator().equals("exists")
              ? Boolean.valueOf(!evaluateNode(operands.getFirst(), current).isEmpty())
              : testAnyPair(node, current);
        } catch (SetwiseException error) {
          if (!isDataError(error)) {
            throw error;
          }
          return null;
        }
      }
      default ->
          throw new SetwiseException(
              SqlState.SYNTAX_ERROR, "a JSON path filter needs a predicate, such as @.a == true");
    }
  }

  /** In strict mode an unknown pair decides the result, and in lax mode a true pair does. */
  private @Nullable Boolean testAnyPair(Node node, Object current) {
    List<Object> rightItems = evaluateUnwrapped(node.operands().get(1), current);
    boolean hasMatch = false;
    boolean hasUnknown = false;
    for (Object left : evaluateUnwrapped(node.operands().get(0), current)) {
      for (Object right : rightItems) {
        Boolean matches = testPair(node, left, right);
        hasUnknown |= matches == null;
        hasMatch |= Objects.equals(matches, true);
      }
    }
    return (hasUnknown && !(isLax && hasMatch)) ? null : Boolean.valueOf(hasMatch);
  }

  private static @Nullable Boolean testPair(Node node, Object left, Object right) {
    String operator = node.operator().replace("==", "=").replace("!=", "<>");
    if (!Call.COMPARISONS.contains(operator)) {
      if (!(left instanceof String text && right instanceof String pattern)) {
        return null;
      }
      return operator.equals("starts with")
          ? text.startsWith(pattern)
          : matchesRegex(text, pattern, (String) node.value());
    } else if (left.equals(JsonbValues.NULL) || right.equals(JsonbValues.NULL)) {
      return left.equals(right) ? operator.contains("=") : operator.equals("<>");
    } else if (!JsonbValues.isScalar(left) || !left.getClass().equals(right.getClass())) {
      return null;
    }
    return (Boolean)
        evaluateSqlCall(
            Call.ofPredicate(
                operator, ScalarValues.toLiteral(left), ScalarValues.toLiteral(right)));
  }

  /** Translates XQuery's flags, under which a dot matches a newline only with s. */
  private static boolean matchesRegex(String text, String pattern, String flags) {
    String newlineFlag =
        flags.contains("s") ? (flags.contains("m") ? "w" : "s") : flags.contains("m") ? "n" : "p";
    Literal regexFlags = Literal.of(flags.replaceAll("[sm]", "") + newlineFlag);
    return (Boolean)
        evaluateSqlCall(
            Call.ofPredicate("regexp_like", Literal.of(text), Literal.of(pattern), regexFlags));
  }
}
