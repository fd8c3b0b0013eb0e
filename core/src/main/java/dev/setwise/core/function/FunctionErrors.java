package dev.setwise.core.function;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.error.RaisedError;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.spi.SetwiseException;
import java.util.List;
import java.util.StringJoiner;

/** The errors that values and functions raise, with PostgreSQL's SQLSTATEs. */
final class FunctionErrors {
  private FunctionErrors() {}

  static SetwiseException createOutOfRangeError(DataType type) {
    return new SetwiseException(
        SqlState.NUMERIC_VALUE_OUT_OF_RANGE, "value out of range for type " + type);
  }

  static SetwiseException createNotFiniteError(String value) {
    return new SetwiseException(
        SqlState.NUMERIC_VALUE_OUT_OF_RANGE, "a numeric cannot be " + value);
  }

  static SetwiseException createTimeOutOfRangeError(DataType type) {
    return new SetwiseException(SqlState.DATETIME_FIELD_OVERFLOW, type + " out of range");
  }

  static SetwiseException createFieldOverflowError(String text) {
    return new SetwiseException(
        SqlState.DATETIME_FIELD_OVERFLOW,
        "date/time field value out of range: " + quoteValue(text));
  }

  static SetwiseException createDivisionByZeroError() {
    return new SetwiseException(SqlState.DIVISION_BY_ZERO, "division by zero");
  }

  static SetwiseException createInvalidArgumentError(String message) {
    return new SetwiseException(SqlState.INVALID_PARAMETER_VALUE, message);
  }

  static SetwiseException createUnsupportedError(String feature) {
    return new SetwiseException(SqlState.FEATURE_NOT_SUPPORTED, feature + " is not supported");
  }

  static SetwiseException createInvalidSyntaxError(String text, DataType type) {
    return RaisedError.decodeError(
        createInvalidSyntaxError(SqlState.INVALID_TEXT_REPRESENTATION, text, type));
  }

  static SetwiseException createInvalidSyntaxError(SqlState sqlState, String text, DataType type) {
    return new SetwiseException(
        sqlState, "invalid input syntax for type " + type + ": " + quoteValue(text));
  }

  static SetwiseException createUnimplementedError(Call call) {
    return createUnsupportedError(
        "computing " + formatSignature(call.name(), call.args()) + " outside its site");
  }

  static String formatSignature(String name, List<Expr> args) {
    if (args.size() == 2 && !Character.isLetter(name.charAt(0))) {
      return args.get(0).type() + " " + name + " " + args.get(1).type();
    }
    StringJoiner text = new StringJoiner(", ", name + "(", ")");
    for (Expr arg : args) {
      text.add(arg.type().toString());
    }
    return text.toString();
  }

  static String quoteValue(String text) {
    return '"' + (text.length() > 80 ? text.substring(0, 77) + "..." : text) + '"';
  }
}
