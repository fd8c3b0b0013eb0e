package dev.setwise.core.function;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.FunctionCategory;
import dev.setwise.core.algebra.FunctionSignature;
import dev.setwise.core.algebra.Param;
import dev.setwise.core.error.NameSuggester;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.spi.SetwiseException;
import java.util.List;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** Selects the overload of a function whose parameters need the cheapest coercions. */
final class OverloadResolver {
  private static final int NO_MATCH = 100_000;

  /**
   * A conversion outweighs any difference between conversions, so that exact matches take
   * precedence.
   */
  private static final int CONVERSION_COST = 100;

  private OverloadResolver() {}

  /** Returns the overload that best matches {@code types}, or null. */
  private static @Nullable FunctionSignature findBestOverload(String name, List<DataType> types) {
    FunctionSignature best = null;
    int minCost = NO_MATCH;
    for (FunctionSignature overload : FunctionRegistry.getOverloads(name)) {
      int cost = computeCoercionCost(overload, types);
      if (cost < minCost) {
        best = overload;
        minCost = cost;
      }
    }
    return best;
  }

  /** Returns the overload that {@code call} invokes, or null for a cast or a special form. */
  static @Nullable FunctionSignature findSignature(Call call) {
    return call.getSignature(OverloadResolver::findBestOverload);
  }

  static FunctionSignature resolveSignature(String name, List<Expr> args) {
    List<DataType> types = Column.getTypes(args);
    FunctionSignature best = null;
    if (args.size() == 2 && !Character.isLetter(name.charAt(0))) {
      best = resolveUntypedOperand(name, args);
    }
    best = best == null ? findBestOverload(name, types) : best;
    if (best != null) {
      return best;
    }
    throw createUndefinedError(name, args);
  }

  static SetwiseException createUndefinedError(String name, List<Expr> args) {
    String call = FunctionErrors.formatSignature(name, args);
    return new SetwiseException(
            SqlState.UNDEFINED_FUNCTION,
            Character.isLetter(name.charAt(0))
                ? "function " + call + " does not exist"
                : "operator does not exist: " + call)
        .withHint(
            !FunctionRegistry.getOverloads(name).isEmpty()
                ? formatOverloadHint(name)
                : NameSuggester.suggestName(name, listPublicNames()));
  }

  /** An operator's untyped operand is first assumed to have the type of the other operand. */
  private static @Nullable FunctionSignature resolveUntypedOperand(String name, List<Expr> args) {
    DataType left = args.get(0).type();
    DataType right = args.get(1).type();
    if ((left.kind() == TypeKind.UNKNOWN) == (right.kind() == TypeKind.UNKNOWN)) {
      return null;
    } else if (args.get(1) instanceof Param
        && Casts.isDateOrTimestamp(left.kind())
        && Exprs.anyMatch(args.get(0), Param.NOW::equals)) {
      // In SYSDATE - :days the parameter is a number.
      return findBestOverload(name, List.of(left, DataType.INT));
    }
    DataType knownType = left.kind() == TypeKind.UNKNOWN ? right : left;
    FunctionSignature sameTypeOverload = findBestOverload(name, List.of(knownType, knownType));
    return sameTypeOverload != null
            && computeCoercionCost(sameTypeOverload, List.of(knownType, knownType)) == 0
        ? sameTypeOverload
        : null;
  }

  private static String formatOverloadHint(String name) {
    StringJoiner hint =
        new StringJoiner(", ", "Function " + name + " accepts ", ". Cast the arguments.");
    for (FunctionSignature overload : FunctionRegistry.getOverloads(name)) {
      if (!overload.hasTrait("internal")) {
        hint.add("(" + String.join(", ", overload.parameters()) + ")");
      }
    }
    return Character.isLetter(name.charAt(0)) ? hint.toString() : "Cast the operands.";
  }

  private static List<String> listPublicNames() {
    return FunctionRegistry.listSignatures().stream()
        .filter(signature -> !signature.hasTrait("internal"))
        .map(FunctionSignature::name)
        .toList();
  }

  /** Returns the type named {@code typeName}, or null for a polymorphic pseudo-type. */
  static @Nullable DataType findType(String typeName) {
    return TypeNames.findType(typeName.equals("char") ? "bpchar" : typeName, List.of());
  }

  /** Returns the cost of coercing {@code args} to the parameter types: 0 for an exact match. */
  private static int computeCoercionCost(FunctionSignature signature, List<DataType> args) {
    int parameterCount = signature.parameters().size();
    if (signature.variadic() ? args.size() < parameterCount : args.size() != parameterCount) {
      return NO_MATCH;
    }
    int total = 0;
    for (int i = 0; i < args.size() && total < NO_MATCH; i++) {
      total += computeCoercionCost(signature, args.get(i), signature.getParameter(i));
    }
    return Math.min(total, NO_MATCH);
  }

  private static int computeCoercionCost(
      FunctionSignature signature, DataType argumentType, String parameter) {
    DataType parameterType = findType(parameter);
    TypeKind kind = argumentType.kind();
    if (parameterType == null) {
      return switch (parameter) {
        case "array" -> ArrayTextCodec.isArray(argumentType) ? 0 : NO_MATCH;
        case "scalar" -> ArrayTextCodec.isArray(argumentType) ? NO_MATCH : 2 * CONVERSION_COST;
        default -> signature.variadic() ? 0 : 2 * CONVERSION_COST;
      };
    }
    TypeKind target = parameterType.kind();
    boolean preferred = Casts.getCategory(target) == target;
    if (Casts.isSameBaseType(argumentType, parameterType)
        || (kind == TypeKind.DECIMAL && target == TypeKind.NUMERIC)) {
      return 0;
    } else if (kind == TypeKind.UNKNOWN) {
      return CONVERSION_COST
          + (target == TypeKind.TEXT ? 0 : preferred && target.isNumber() ? 2 : 1);
    } else if (kind == TypeKind.BIGINT && target == TypeKind.INT) {
      // Java callers bind counts and positions as longs.
      return CONVERSION_COST + CONVERSION_COST / 2;
    } else if (kind == TypeKind.ENUM && target == TypeKind.TEXT) {
      return CONVERSION_COST;
    } else if (target == TypeKind.REAL
        || target == TypeKind.CHAR
        || !Casts.isCastAllowed(argumentType, parameterType, Casts.CastContext.IMPLICIT)) {
      return NO_MATCH;
    }
    // A date operand resolves to timestamp without time zone, and exact numbers stay exact in
    // aggregates.
    boolean prefersNearest =
        signature.parameters().size() > 1 || signature.category() == FunctionCategory.AGGREGATE;
    String name = signature.name();
    boolean operator = !Character.isLetter(name.charAt(0)) || name.equals("mod");
    boolean byPrecedence =
        kind.isNumber() ? prefersNearest && !name.startsWith("pow") && !name.equals("^") : operator;
    return CONVERSION_COST
        + (preferred && !byPrecedence
            ? 0
            : 1 + Math.abs(Casts.getPrecedence(target) - Casts.getPrecedence(kind)));
  }
}
