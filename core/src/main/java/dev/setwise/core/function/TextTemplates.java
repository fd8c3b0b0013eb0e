package dev.setwise.core.function;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Implements {@code format} and the text output of a row value. */
final class TextTemplates {
  private static final Pattern SPECIFIER =
      Pattern.compile("%(?:(%)|(?:([1-9]\\d{0,8})\\$)?(-?)([1-9]\\d{0,5})?([sL]))?");

  private TextTemplates() {}

  static String formatTemplate(CallArguments args) {
    StringBuilder text = new StringBuilder();
    Matcher specifier = SPECIFIER.matcher(args.getText(0));
    int argumentIndex = 0;
    while (specifier.find()) {
      specifier.appendReplacement(text, "");
      if (specifier.group(1) != null) {
        text.append('%');
        continue;
      } else if (specifier.group(5) == null) {
        throw FunctionErrors.createInvalidArgumentError(
            "format supports only the specifiers %s, %L and %%, with an optional position and width");
      }
      argumentIndex =
          specifier.group(2) == null ? argumentIndex + 1 : Integer.parseInt(specifier.group(2));
      if (argumentIndex >= args.getCount()) {
        throw FunctionErrors.createInvalidArgumentError("too few arguments for format");
      }
      String value =
          formatArgument((String) args.getNullable(argumentIndex), specifier.group(5).equals("L"));
      int width = specifier.group(4) == null ? 0 : Integer.parseInt(specifier.group(4));
      String padding = " ".repeat(Math.max(0, width - (int) CodePoints.countCodePoints(value)));
      text.append(specifier.group(3).isEmpty() ? padding + value : value + padding);
    }
    return specifier.appendTail(text).toString();
  }

  private static String formatArgument(@Nullable String value, boolean literal) {
    if (value == null) {
      return literal ? "NULL" : "";
    }
    return literal ? TextFunctions.quoteLiteral(value) : value;
  }

  static String formatRow(CallArguments args) {
    return RecordFunctions.formatFields(
        IntStream.range(0, args.getCount()).mapToObj(i -> (String) args.getNullable(i)).toList());
  }
}
