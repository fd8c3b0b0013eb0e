package dev.setwise.core.function;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.FunctionSignature;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Param;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.Interval;
import dev.setwise.core.type.TypeKind;
import dev.setwise.spi.SetwiseException;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Determines which calls may raise an error. Limits that real data does not reach are ignored,
 * because a fallible call cannot be moved: 38 digits, and dates that are infinite or millennia
 * away.
 */
final class FallibilityAnalyzer {
  /** The functions for which PostgreSQL has more zone names, specifiers or encodings. */
  private static final Set<String> PARTIALLY_IMPLEMENTED_FUNCTIONS =
      Set.of("timezone", "format", "encode", "decode", "convert_to");

  private FallibilityAnalyzer() {}

  static boolean canFail(Call call) {
    if (call.hasName(Call.CAST)) {
      return Casts.canFail(call.getArgument(0).type(), call.type());
    }
    FunctionSignature signature = OverloadResolver.findSignature(call);
    if (signature == null) {
      return false;
    } else if (call.name().endsWith("_build_object")) {
      // Only a NULL key is an error.
      return IntStream.range(0, call.args().size() / 2)
          .anyMatch(i -> !(call.getArgument(2 * i) instanceof Literal key && key.value() != null));
    } else if (call.hasName("like")) {
      return !(call.getArgument(1) instanceof Param)
          && !(call.getArgument(1) instanceof Literal pattern
              && !LikePatterns.endsInEscape(String.valueOf(pattern.value())));
    } else if (hasCheckedOptions(signature)) {
      Call sampleCall = buildSampleCall(call, signature);
      return sampleCall == null || !(ExprEvaluator.foldConstants(sampleCall) instanceof Literal);
    }
    return signature.hasTrait("fails") && !isSafeArithmetic(call);
  }

  static boolean hasCheckedOptions(FunctionSignature signature) {
    return signature.hasTrait("checks0") || signature.hasTrait("checks1");
  }

  private static boolean isSafeArithmetic(Call call) {
    TypeKind kind = call.type().kind();
    Object lastOperand =
        call.getArgument(call.args().size() - 1) instanceof Literal constant
            ? constant.value()
            : null;
    double number = lastOperand instanceof Number value ? value.doubleValue() : 0;
    boolean decimal = kind == TypeKind.DECIMAL || kind == TypeKind.NUMERIC;
    return switch (call.name()) {
      case "+", "-", "*" ->
          decimal
              || (kind == TypeKind.BIGINT
                  && call.args().stream().allMatch(FallibilityAnalyzer::fitsInteger))
              || (kind == TypeKind.DATE && lastOperand != null && Math.abs(number) < 1e6)
              || (kind == TypeKind.TIMESTAMP && isSmallInterval(lastOperand));
      case "date_add" ->
          call.getArgument(1) instanceof Literal interval && isSmallInterval(interval.value());
      case "/", "div" -> number != 0 && (decimal || (kind.isInteger() && number != -1));
      case "%" -> number != 0;
      default -> false;
    };
  }

  /** Returns whether the BIGINT {@code operand} is within the range of an integer. */
  private static boolean fitsInteger(Expr operand) {
    return operand instanceof Literal literal
        ? literal.value() instanceof Long value && value == value.intValue()
        : operand instanceof Call cast
            && cast.hasName(Call.CAST)
            && Set.of(TypeKind.SMALLINT, TypeKind.INT).contains(cast.getArgument(0).type().kind());
  }

  private static boolean isSmallInterval(@Nullable Object value) {
    return value instanceof Interval interval
        && Math.abs(interval.months() * 30.0)
                + Math.abs((double) interval.days())
                + Math.abs(interval.micros() / 864e8)
            < 1e6;
  }

  @SuppressWarnings("ReferenceEquality") // Identity finds an argument in constant time.
  static @Nullable SetwiseException findUnsupportedOption(Expr expr, List<Expr> excludedArgs) {
    if (!(expr instanceof Call call) || excludedArgs.stream().anyMatch(arg -> arg == expr)) {
      return null;
    }
    Call sampleCall = buildOptionSample(call);
    try {
      if (sampleCall != null && ExprEvaluator.canEvaluate(sampleCall)) {
        ExprEvaluator.evaluateExpr(sampleCall, _ -> null);
      }
    } catch (SetwiseException e) {
      boolean isUnknownOption =
          e.hasState(SqlState.INVALID_PARAMETER_VALUE)
              && PARTIALLY_IMPLEMENTED_FUNCTIONS.contains(call.name());
      return isUnknownOption || e.hasState(SqlState.FEATURE_NOT_SUPPORTED) ? e : null;
    }
    for (Expr arg : call.args()) {
      SetwiseException error = findUnsupportedOption(arg, excludedArgs);
      if (error != null) {
        return error;
      }
    }
    return null;
  }

  /**
   * Returns a constant call with the options of {@code call}, or null if they are not constants.
   */
  private static @Nullable Call buildOptionSample(Call call) {
    if (call.args().stream().allMatch(Literal.class::isInstance)) {
      return call;
    } else if (call.hasName("format") || call.hasName("decode")) {
      int optionIndex = call.hasName("format") ? 0 : 1;
      List<Expr> args = new ArrayList<>(Collections.nCopies(call.args().size(), Literal.of("")));
      args.set(optionIndex, call.getArgument(optionIndex));
      return args.get(optionIndex) instanceof Literal ? call.withArgs(args) : null;
    }
    FunctionSignature signature = OverloadResolver.findSignature(call);
    return signature != null && hasCheckedOptions(signature)
        ? buildSampleCall(call, signature)
        : null;
  }

  /**
   * Returns {@code call} with a sample value for the argument that its signature does not check, or
   * null if its options are not constants.
   */
  private static @Nullable Call buildSampleCall(Call call, FunctionSignature signature) {
    int subjectIndex = signature.hasTrait("checks0") ? 0 : 1;
    List<Expr> args = new ArrayList<>(call.args());
    DataType type = args.get(subjectIndex).type();
    TypeKind kind = type.kind();
    String sample = Casts.isDateOrTimestamp(kind) ? "epoch" : kind == TypeKind.TIME ? "0:00" : "0";
    args.set(
        subjectIndex, new Literal(type, ScalarValues.parseValue(sample, type, ZoneOffset.UTC)));
    for (Expr arg : args) {
      // A trial evaluation of repeat or lpad would allocate a string of that length.
      if (!(arg instanceof Literal option)
          || (arg.type().kind().isInteger()
              && option.value() instanceof Long count
              && count > 1_000_000)) {
        return null;
      }
    }
    return call.withArgs(args);
  }
}
