package dev.setwise.core.function;

import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Converts text to the JSON or array type that a function needs. Any text is accepted where only
 * JSON would be. Where text has a meaning of its own, as for {@code ||}, only a file's {@linkplain
 * JsonTypes#ofNestedText nested values} are converted.
 */
final class NestedTextCoercions {
  private static final Set<String> JSON_OPERATORS =
      Set.of("->", "->>", "#>", "#>>", "?", "?|", "?&", "#-");

  private static final Set<String> CONTAINMENT_OPERATORS = Set.of("@>", "<@");

  private NestedTextCoercions() {}

  /** Resolves the call with converted arguments, or returns null if none needs conversion. */
  static @Nullable Expr buildCall(String name, List<Expr> args, ZoneId zone) {
    for (int i = 0; i < args.size(); i++) {
      Expr arg = args.get(i);
      DataType type = arg.type().kind() == TypeKind.TEXT ? findRequiredType(name, args, i) : null;
      if (type != null) {
        List<Expr> converted = new ArrayList<>(args);
        converted.set(i, convertText(arg, type, zone));
        return FunctionResolver.resolveCall(name, converted, zone);
      }
    }
    return null;
  }

  private static Expr convertText(Expr text, DataType type, ZoneId zone) {
    return ArrayTextCodec.isArray(type)
        ? new JsonForms(zone)
            .buildArrayConversion(Coercions.castExplicitly(text, JsonTypes.JSONB, zone), type)
        : Coercions.castExplicitly(text, type, zone);
  }

  private static @Nullable DataType findRequiredType(String name, List<Expr> args, int index) {
    DataType type = args.get(index).type();
    boolean isNested = JsonTypes.isNestedText(type);
    if (JSON_OPERATORS.contains(name)) {
      return index == 0 ? JsonTypes.JSONB : null;
    } else if (name.startsWith("json")) {
      DataType jsonType = JsonTypes.getTypeOfFunction(name);
      return (isNested || index == 0) && hasParameter(name, index, jsonType.name())
          ? jsonType
          : null;
    } else if (!isNested) {
      return null;
    }
    DataType structure = getStructure(type);
    Expr other = args.get(args.size() == 2 ? 1 - index : index);
    if (CONTAINMENT_OPERATORS.contains(name) || name.equals("||")) {
      return isArrayOperand(other, structure)
          ? findArrayType(structure, other.type())
          : !name.equals("||") || isJsonOperand(other) ? JsonTypes.JSONB : null;
    } else if (name.equals("-") || name.equals("subscript")) {
      return index > 0 ? null : name.equals("-") ? JsonTypes.JSONB : structure;
    }
    boolean matchesOther = name.equals("= any") || name.equals("&&");
    return hasParameter(name, index, "array")
        ? findArrayType(structure, matchesOther ? other.type() : DataType.TEXT)
        : null;
  }

  private static boolean hasParameter(String name, int index, String parameter) {
    return FunctionRegistry.getOverloads(name).stream()
        .anyMatch(overload ->
            index < overload.parameters().size() && overload.getParameter(index).equals(parameter));
  }

  /** A JSON array has no declared element type, so it takes that of the other operand. */
  private static DataType findArrayType(DataType structure, DataType otherType) {
    return ArrayTextCodec.isArray(structure) ? structure : ArrayTextCodec.getArrayType(otherType);
  }

  private static DataType getStructure(DataType nestedType) {
    return Coercions.resolveTypeName(nestedType.labels().getFirst(), List.of());
  }

  /** Beside a list, an untyped literal in braces is an array rather than a JSON object. */
  private static boolean isArrayOperand(Expr operand, DataType structure) {
    return ArrayTextCodec.isArray(operand.type())
        || (ArrayTextCodec.isArray(structure)
            && operand.type().kind() == TypeKind.UNKNOWN
            && operand instanceof Literal constant
            && constant.value() instanceof String text
            && text.startsWith("{"));
  }

  private static boolean isJsonOperand(Expr operand) {
    if (operand instanceof Literal constant && constant.type().kind() == TypeKind.UNKNOWN) {
      return constant.value() instanceof String text
          && !JsonFunctions.isScalar(text)
          && JsonFunctions.isJson(text, "value", false);
    }
    return JsonTypes.isNestedText(operand.type()) || JsonTypes.isJsonb(operand.type());
  }

  /** Converts the nested operands of a comparison, unless the other operand is ordinary text. */
  static List<Expr> coerceComparedOperands(Expr left, Expr right, ZoneId zone) {
    return List.of(
        coerceComparedOperand(left, right, zone), coerceComparedOperand(right, left, zone));
  }

  private static Expr coerceComparedOperand(Expr operand, Expr other, ZoneId zone) {
    if (!JsonTypes.isNestedText(operand.type())) {
      return operand;
    }
    DataType structure = getStructure(operand.type());
    if (isArrayOperand(other, structure)) {
      return convertText(operand, findArrayType(structure, other.type()), zone);
    }
    return isJsonOperand(other) ? convertText(operand, JsonTypes.JSONB, zone) : operand;
  }
}
