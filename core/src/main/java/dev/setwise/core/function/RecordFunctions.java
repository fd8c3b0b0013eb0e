package dev.setwise.core.function;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.type.DataType;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** Formats and parses the text of a record. */
final class RecordFunctions {
  private RecordFunctions() {}

  static @Nullable Object evaluateCall(CallArguments args) {
    if (args.call.hasName("record_field")) {
      String field = parseFields(args.getText(0)).get((int) args.getLong(1));
      return field == null ? null : ScalarValues.readOutputText(field, args.getResultType());
    }
    ZoneId zone = args.getZone(0);
    List<@Nullable String> fields = new ArrayList<>();
    for (int i = 1; i < args.getCount(); i++) {
      Object value = args.getNullable(i);
      fields.add(
          value == null ? null : ScalarValues.formatValue(value, args.getArgumentType(i), zone));
    }
    return formatFields(fields);
  }

  static String formatFields(List<@Nullable String> fields) {
    StringJoiner record = new StringJoiner(",", "(", ")");
    for (String field : fields) {
      record.add(field == null ? "" : quoteField(field));
    }
    return record.toString();
  }

  private static String quoteField(String value) {
    boolean isUnquoted =
        !value.isEmpty() && value.chars().noneMatch(c -> "(),\"\\ \t\n\r\f\u000b".indexOf(c) >= 0);
    return isUnquoted ? value : '"' + value.replace("\\", "\\\\").replace("\"", "\"\"") + '"';
  }

  /** Returns the output text for a record's input {@code text}. */
  static String normalizeText(String text, DataType type, ZoneId zone) {
    List<@Nullable String> values = parseFields(CodePoints.trimSpace(text));
    List<Column> fields = RecordTypes.listFields(type);
    if (values.size() != fields.size()) {
      throw FunctionErrors.createInvalidSyntaxError(text, type);
    }
    for (int i = 0; i < fields.size(); i++) {
      String value = values.get(i);
      if (value != null) {
        values.set(i, ScalarValues.normalizeText(value, fields.get(i).type(), zone, zone));
      }
    }
    return formatFields(values);
  }

  static List<@Nullable String> parseFields(String record) {
    if (!record.startsWith("(") || !record.endsWith(")")) {
      throw FunctionErrors.createInvalidSyntaxError(record, RecordTypes.of(List.of()));
    }
    List<@Nullable String> fields = new ArrayList<>();
    StringBuilder field = new StringBuilder();
    int fieldStart = 1;
    boolean isQuoted = false;
    for (int i = 1; i < record.length(); i++) {
      char character = record.charAt(i);
      if (i == record.length() - 1 || (character == ',' && !isQuoted)) {
        fields.add(i == fieldStart ? null : field.toString());
        field.setLength(0);
        fieldStart = i + 1;
      } else if (character == '\\' || (isQuoted && record.startsWith("\"\"", i))) {
        field.append(record.charAt(++i));
      } else if (character == '"') {
        isQuoted = !isQuoted;
      } else {
        field.append(character);
      }
    }
    return fields;
  }
}
