package dev.setwise.core.function;

import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** The functions that return a modified copy of a jsonb value. */
final class JsonbMutations {
  /** What happens at the last element of a path. */
  private enum Operation {
    REPLACE,
    REPLACE_OR_CREATE,
    INSERT_BEFORE,
    INSERT_AFTER,
    DELETE
  }

  private JsonbMutations() {}

  static String evaluateCall(CallArguments args) {
    Object document = JsonScanner.parseTree(args.getText(0));
    switch (args.getFunctionName()) {
      case "jsonb_concat" ->
          document = concatenateValues(document, JsonScanner.parseTree(args.getText(1)));
      case "jsonb_delete" -> deleteMembers(document, args);
      case "jsonb_delete_path" -> modifyPath(document, args, Operation.DELETE);
      case "jsonb_set" ->
          modifyPath(
              document,
              args,
              args.getNonNull(3).equals(true) ? Operation.REPLACE_OR_CREATE : Operation.REPLACE);
      case "jsonb_insert" ->
          modifyPath(
              document,
              args,
              args.getNonNull(3).equals(true) ? Operation.INSERT_AFTER : Operation.INSERT_BEFORE);
      default -> throw FunctionErrors.createUnimplementedError(args.call);
    }
    return JsonbValues.formatTree(document);
  }

  /**
   * Merges two objects, where the right operand's value wins for a duplicate key. Any other pair is
   * concatenated as arrays, where a non-array operand is an array of one element.
   */
  private static Object concatenateValues(Object left, Object right) {
    if (left instanceof Map && right instanceof Map) {
      JsonbValues.asObject(left).putAll(JsonbValues.asObject(right));
      return left;
    }
    List<Object> elements = new ArrayList<>();
    for (Object operand : List.of(left, right)) {
      elements.addAll(operand instanceof List<?> items ? items : List.of(operand));
    }
    return elements;
  }

  private static void deleteMembers(Object document, CallArguments args) {
    requireContainer(document, "delete from");
    if (args.getNonNull(1) instanceof Long position) {
      if (!(document instanceof List<?> elements)) {
        throw FunctionErrors.createInvalidArgumentError(
            "cannot delete from a JSON object by the integer index " + position);
      }
      long index = position < 0 ? position + elements.size() : position;
      if (index >= 0 && index < elements.size()) {
        elements.remove((int) index);
      }
      return;
    }
    Set<@Nullable Object> keys =
        new HashSet<>(
            args.getArgumentType(1).kind().isText() ? List.of(args.getText(1)) : parsePath(args));
    (document instanceof Map<?, ?> members ? members.keySet() : (List<?>) document)
        .removeIf(keys::contains);
  }

  private static List<@Nullable String> parsePath(CallArguments args) {
    ArrayValue path = ArrayValue.parse(args.getText(1));
    if (path.countDimensions() > 1) {
      throw ArrayValue.createSubscriptError(
          "the path or keys " + args.getText(1) + " must have one dimension");
    }
    return path.elements();
  }

  private static void requireContainer(Object document, String action) {
    if (JsonbValues.isScalar(document)) {
      throw FunctionErrors.createInvalidArgumentError("cannot " + action + " a JSON scalar");
    }
  }

  private static void modifyPath(Object document, CallArguments args, Operation operation) {
    List<@Nullable String> path = parsePath(args);
    boolean isDelete = operation == Operation.DELETE;
    requireContainer(document, isDelete ? "delete a path in" : "set a path in");
    boolean canCreate = !isDelete && operation != Operation.REPLACE;
    if (!canCreate && args.getText(0).length() == 2) {
      // PostgreSQL returns an empty container without validating the path.
      return;
    }
    Object newValue = isDelete ? JsonbValues.NULL : JsonScanner.parseTree(args.getText(2));
    Object parent = document;
    for (int level = 0; level < path.size() && parent != null; level++) {
      String step = path.get(level);
      if (step == null) {
        throw new SetwiseException(
            SqlState.NULL_VALUE_NOT_ALLOWED,
            "path element at position " + (level + 1) + " is null");
      }
      boolean isLast = level == path.size() - 1;
      if (parent instanceof Map) {
        Map<String, Object> members = JsonbValues.asObject(parent);
        parent = members.get(step);
        if (isLast && (parent != null || canCreate)) {
          modifyMember(members, step, operation, newValue);
        }
      } else if (parent instanceof List) {
        List<Object> elements = JsonbValues.asArray(parent);
        int index = parseIndex(step, level);
        index += index < 0 ? elements.size() : 0;
        parent = index >= 0 && index < elements.size() ? elements.get(index) : null;
        if (isLast && parent != null) {
          modifyElement(elements, index, operation, newValue);
        } else if (isLast && canCreate) {
          elements.add(index < 0 ? 0 : elements.size(), newValue);
        }
      } else {
        return;
      }
    }
  }

  private static int parseIndex(String step, int level) {
    Integer index = JsonFunctions.parseIndex(step);
    if (index == null) {
      throw new SetwiseException(
          SqlState.INVALID_TEXT_REPRESENTATION,
          "path element at position %d is not an integer: %s"
              .formatted(level + 1, FunctionErrors.quoteValue(step)));
    }
    return index;
  }

  private static void modifyMember(
      Map<String, Object> members, String key, Operation operation, Object newValue) {
    if (operation == Operation.DELETE) {
      members.remove(key);
    } else if (members.put(key, newValue) != null
        && (operation == Operation.INSERT_BEFORE || operation == Operation.INSERT_AFTER)) {
      throw FunctionErrors.createInvalidArgumentError(
          "jsonb_insert cannot replace the existing key " + FunctionErrors.quoteValue(key));
    }
  }

  private static void modifyElement(
      List<Object> elements, int index, Operation operation, Object newValue) {
    switch (operation) {
      case DELETE -> elements.remove(index);
      case INSERT_BEFORE -> elements.add(index, newValue);
      case INSERT_AFTER -> elements.add(index + 1, newValue);
      case REPLACE, REPLACE_OR_CREATE -> elements.set(index, newValue);
    }
  }
}
