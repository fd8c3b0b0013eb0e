package dev.setwise.core.function;

import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.FunctionCategory;
import dev.setwise.core.algebra.FunctionSignature;
import dev.setwise.core.algebra.SiteFunction;
import dev.setwise.core.algebra.SortKey;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.spi.SetwiseException;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Resolves calls against the function registry, and reports the properties of a resolved call. */
public final class FunctionResolver {
  private FunctionResolver() {}

  /**
   * Resolves a scalar or set-returning function, or an operator, and coerces its arguments. Besides
   * the SQL names, {@code name} may be "like" or "ilike" (with the escape as an optional third
   * argument), "array" for the constructor, "subscript" or "= any".
   */
  public static Expr resolveCall(String name, List<Expr> args, ZoneId zone) {
    if (isAggregate(name) || isWindowOnly(name)) {
      throw new SetwiseException(
          SqlState.GROUPING_ERROR, "aggregate or window function " + name + " is not allowed here");
    }
    Expr special = SpecialForms.buildSpecialForm(name, args, zone);
    if (special != null) {
      return special;
    }
    List<Expr> canonicalArgs = SpecialForms.canonicalizeArguments(name, args);
    FunctionSignature signature = OverloadResolver.resolveSignature(name, canonicalArgs);
    List<Expr> coerced =
        signature.hasTrait("alike")
            ? SpecialForms.unifyElementTypes(canonicalArgs, zone)
            : coerceArguments(signature, canonicalArgs, zone);
    Expr simplified = CallSimplifier.simplifyCall(name, coerced, zone);
    if (simplified != null) {
      return simplified;
    } else if (!signature.expansion().isEmpty()) {
      return new FunctionInliner(
              signature.expansion(),
              coerced,
              zone,
              (functionName, operands) -> resolveCall(functionName, operands, zone))
          .parseExpression();
    }
    return ExprEvaluator.foldConstants(
        new Call(name, coerced, deriveResultType(signature, coerced)));
  }

  /**
   * Resolves an aggregate or window function to an expression over the primitive calls that it
   * passes to {@code register}. {@code order} is that of ORDER BY or WITHIN GROUP; with DISTINCT,
   * it must be on the argument itself.
   */
  public static Expr resolveAggregate(
      String name,
      List<Expr> args,
      boolean distinct,
      List<SortKey> order,
      ZoneId zone,
      Function<AggregateCall, Column> register) {
    if (distinct && name.matches("corr|covar_\\w+|regr_\\w+")) {
      throw FunctionErrors.createUnsupportedError(name + " with DISTINCT")
          .withHint("Select the distinct pairs in a subquery.");
    }
    DataType type = args.size() == 1 ? args.getFirst().type() : DataType.UNKNOWN;
    if ((name.equals("min") || name.equals("max"))
        && type.kind() == TypeKind.OTHER
        && !ArrayTextCodec.isArray(type)
        && !type.site().startsWith("(")) {
      throw FunctionErrors.createUnsupportedError(name + " of type " + type)
          .withHint("Cast the value to text.");
    }
    return new AggregateCallBuilder(distinct, order, zone, register).buildAggregate(name, args);
  }

  static List<Expr> coerceArguments(FunctionSignature signature, List<Expr> args, ZoneId zone) {
    List<Expr> coerced = new ArrayList<>();
    for (Expr arg : args) {
      DataType expectedType = OverloadResolver.findType(signature.getParameter(coerced.size()));
      TypeKind kind = arg.type().kind();
      if (expectedType == null) {
        coerced.add(
            kind == TypeKind.UNKNOWN ? Coercions.castImplicitly(arg, DataType.TEXT, zone) : arg);
      } else if (expectedType.kind() == TypeKind.NUMERIC) {
        coerced.add(
            DecimalTypes.castToNarrowestDecimal(
                kind == TypeKind.UNKNOWN
                    ? Coercions.castImplicitly(arg, expectedType, zone)
                    : arg));
      } else {
        coerced.add(
            Casts.isSameBaseType(arg.type(), expectedType)
                ? arg
                : Coercions.castExplicitly(arg, expectedType, zone));
      }
    }
    return coerced;
  }

  static DataType deriveResultType(FunctionSignature signature, List<Expr> args) {
    return switch (signature.result()) {
      case "numeric" -> DecimalTypes.deriveResultType(signature.name(), args);
      case "first" -> args.get(signature.name().equals(Call.SINGLE_VALUE) ? 1 : 0).type();
      case "extreme" -> args.get(0).type().isVarchar() ? DataType.TEXT : args.get(0).type();
      case "array" -> ArrayTextCodec.getArrayType(args.get(0).type());
      case "element" -> ArrayTextCodec.getElementType(args.get(0).type());
      default -> Objects.requireNonNull(OverloadResolver.findType(signature.result()));
    };
  }

  /** Returns whether {@code name} is a registered function, or a type that a call casts to. */
  public static boolean isRegistered(String name) {
    return !FunctionRegistry.getOverloads(name).isEmpty()
        || TypeNames.findType(name, List.of()) != null;
  }

  public static SetwiseException createUndefinedError(String name, List<Expr> args) {
    return OverloadResolver.createUndefinedError(name, args);
  }

  /**
   * Returns the error that the resolved {@code call} raises because of a constant option, such as a
   * format pattern, or null. The subexpressions {@code args} are not examined.
   */
  public static @Nullable SetwiseException findUnsupportedOption(Expr call, List<Expr> args) {
    return FallibilityAnalyzer.findUnsupportedOption(call, args);
  }

  /**
   * Returns whether {@code call} can fail only for some values of its options, such as a pattern.
   */
  public static boolean hasCheckedOptions(Call call) {
    FunctionSignature signature = OverloadResolver.findSignature(call);
    return signature != null && FallibilityAnalyzer.hasCheckedOptions(signature);
  }

  public static boolean isAggregate(String name) {
    return FunctionRegistry.isInCategory(FunctionCategory.AGGREGATE, name);
  }

  public static boolean isWindowOnly(String name) {
    return FunctionRegistry.isInCategory(FunctionCategory.WINDOW, name);
  }

  public static boolean isSetReturning(String name) {
    return FunctionRegistry.isInCategory(FunctionCategory.SET_RETURNING, name);
  }

  /** Returns whether {@code call}, ignoring its arguments' own errors, may fail for some row. */
  public static boolean canFail(Call call) {
    SiteFunction function = call.getSiteFunction();
    return function == null ? FallibilityAnalyzer.canFail(call) : function.canFail();
  }

  /** Returns whether {@code call} may return different values for the same arguments. */
  public static boolean isVolatile(Call call) {
    FunctionSignature signature =
        call.args().isEmpty() ? OverloadResolver.findSignature(call) : null;
    SiteFunction function = call.getSiteFunction();
    return function != null
        ? function.isVolatile()
        : signature != null && signature.hasTrait("volatile");
  }

  /** Returns whether {@code call} returns NULL if any argument is NULL. */
  public static boolean isStrict(Call call) {
    if (call.isComparison() || call.hasName(Call.NOT) || call.hasName(Call.CAST)) {
      return true;
    }
    FunctionSignature signature = OverloadResolver.findSignature(call);
    return signature != null && signature.isPrimitive() && !signature.hasTrait("lax");
  }
}
