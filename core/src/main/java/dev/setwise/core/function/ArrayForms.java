package dev.setwise.core.function;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.spi.SetwiseException;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The array functions whose typing rules a signature cannot express, and VARIADIC arguments. */
final class ArrayForms {
  /** The call that marks a VARIADIC argument. It never appears in a plan. */
  private static final String VARIADIC = "VARIADIC";

  private ArrayForms() {}

  /** Builds the call, or returns null if it is not one of these forms. */
  static @Nullable Expr buildForm(String name, List<Expr> args, ZoneId zone) {
    if (name.equals(VARIADIC) && args.size() == 1) {
      if (!ArrayTextCodec.isArray(args.getFirst().type())) {
        throw new SetwiseException(
            SqlState.DATATYPE_MISMATCH,
            "a VARIADIC argument must be an array, not type " + args.getFirst().type());
      }
      return new Call(VARIADIC, args, args.getFirst().type());
    }
    Expr variadicArray = findVariadicArray(args);
    if (variadicArray != null) {
      return name.startsWith("concat") && args.size() == (name.equals("concat") ? 1 : 2)
          ? FunctionResolver.resolveCall(
              "array_to_string",
              List.of(variadicArray, args.size() == 1 ? Literal.of("") : args.getFirst()),
              zone)
          : FunctionResolver.resolveCall(name, expandVariadic(name, args), zone);
    } else if (args.size() == 2 && (name.equals("array_append") || name.equals("array_prepend"))) {
      int elementIndex = name.equals("array_append") ? 1 : 0;
      if (args.get(elementIndex).type().kind() == TypeKind.CHAR) {
        // The array constructor adds the padding that a char value lacks outside its table.
        List<Expr> arrays =
            new ArrayList<>(SpecialForms.unifyElementTypes(coerceUntypedArray(name, args), zone));
        arrays.set(
            elementIndex,
            FunctionResolver.resolveCall("array", List.of(arrays.get(elementIndex)), zone));
        return FunctionResolver.resolveCall("array_cat", arrays, zone);
      }
    } else if (name.equals("array_position") && args.size() == 3) {
      List<Expr> coerced =
          new ArrayList<>(
              SpecialForms.unifyElementTypes(coerceUntypedArray(name, args.subList(0, 2)), zone));
      coerced.add(args.get(2));
      return FunctionResolver.resolveCall("array_position_from", coerced, zone);
    }
    return null;
  }

  /** Returns the array of the last argument if that is VARIADIC; otherwise null. */
  static @Nullable Expr findVariadicArray(List<Expr> args) {
    return !args.isEmpty() && args.getLast() instanceof Call call && call.hasName(VARIADIC)
        ? call.getArgument(0)
        : null;
  }

  /** Replaces a VARIADIC argument by its elements, which must be known while binding. */
  static List<Expr> expandVariadic(String name, List<Expr> args) {
    Expr array = findVariadicArray(args);
    if (array == null) {
      return args;
    }
    List<Expr> expanded = new ArrayList<>(args.subList(0, args.size() - 1));
    if (array instanceof Call call && call.hasName("array")) {
      expanded.addAll(call.args());
    } else if (array instanceof Literal constant && constant.value() instanceof String text) {
      DataType type = ArrayTextCodec.getElementType(array.type());
      ArrayTextCodec.parseArray(text, type).forEach(item -> expanded.add(new Literal(type, item)));
    } else {
      throw FunctionErrors.createUnsupportedError(
              name + " with a VARIADIC array that is NULL or not a constant")
          .withHint("Pass the elements as separate arguments.");
    }
    return expanded;
  }

  /** Gives an untyped array argument the array type of the function's element argument. */
  static List<Expr> coerceUntypedArray(String name, List<Expr> args) {
    int arrayIndex =
        switch (name) {
          case "array_append", "array_remove", "array_position", "array_positions" -> 0;
          case "array_prepend", "width_bucket" -> 1;
          default -> -1;
        };
    if (arrayIndex < 0
        || args.size() != 2
        || args.get(arrayIndex).type().kind() != TypeKind.UNKNOWN) {
      return args;
    }
    List<Expr> coerced = new ArrayList<>(args);
    DataType arrayType = ArrayTextCodec.getArrayType(args.get(1 - arrayIndex).type());
    coerced.set(
        arrayIndex, Coercions.castImplicitly(args.get(arrayIndex), arrayType, ZoneOffset.UTC));
    return coerced;
  }
}
