package dev.setwise.adapters.postgresql;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.function.Coercions;
import dev.setwise.core.sql.Inexact;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import java.util.EnumMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.function.IntFunction;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/**
 * A database's settings for parsing and formatting values, where they differ from those that define
 * Setwise's functions. Sessions keep them, because views, defaults and triggers compute with them.
 * A call whose result they would change is not sent to the database.
 */
final class FormatSettings {
  /** A setting, with patterns for the names of the types whose text it affects. */
  enum Setting {
    TIME_ZONE(
        "TimeZone",
        "UTC",
        "(Etc/)?(UTC|GMT)",
        "timestamp(tz| with time zone)",
        "timestamp(tz| with time zone)|tstz\\w+"),
    DATE_STYLE("DateStyle", "ISO, MDY", "ISO, MDY", "date|timestamp.*", ""),
    INTERVAL_STYLE("IntervalStyle", "postgres", "postgres", "interval", "interval|" + USER_TYPE),
    FLOAT_DIGITS(
        "extra_float_digits",
        "1",
        "[1-3]",
        "",
        "real|double precision|float\\d|point|line|lseg|box|path|polygon|circle|" + USER_TYPE),
    BYTEA_OUTPUT("bytea_output", "hex", "hex", "", "bytea");

    final String parameter;
    private final String standardValue;
    private final Pattern equivalentValues;
    private final Pattern parsedTypes;
    private final Pattern formattedTypes;

    Setting(
        String parameter,
        String standardValue,
        String equivalentValues,
        String parsedTypes,
        String formattedTypes) {
      this.parameter = parameter;
      this.standardValue = standardValue;
      this.equivalentValues = Pattern.compile(equivalentValues);
      this.parsedTypes = Pattern.compile(parsedTypes);
      this.formattedTypes = Pattern.compile(formattedTypes);
    }

    private boolean affectsParsing(DataType type) {
      return parsedTypes.matcher(getElementName(type)).matches();
    }

    private boolean affectsFormatting(DataType type) {
      return formattedTypes.matcher(getElementName(type)).matches();
    }
  }

  /** The placeholder name for any user-defined type, which may contain values of any other type. */
  private static final String USER_TYPE = "user-defined";

  private static final Set<String> FORMATTING_FUNCTIONS =
      Set.of(
          "shown",
          "||",
          "concat",
          "concat_ws",
          "format",
          "quote_literal",
          "row_text",
          "array_to_string");

  private final Map<Setting, String> values = new EnumMap<>(Setting.class);

  /**
   * Creates the settings from {@code databaseValues}, in the order of {@link Setting}. Missing
   * values default to the standard ones.
   */
  FormatSettings(List<String> databaseValues) {
    Iterator<String> remaining = databaseValues.iterator();
    for (Setting setting : Setting.values()) {
      if (remaining.hasNext()) {
        String value = remaining.next();
        if (!setting.equivalentValues.matcher(value).matches()) {
          values.put(setting, value);
        }
      }
    }
  }

  private static String getElementName(DataType type) {
    return type.kind() == TypeKind.OTHER && !type.site().isEmpty()
        ? USER_TYPE
        : type.toString().replace("[]", "");
  }

  /** Throws {@link Inexact} if a setting changes the result of {@code call}. */
  void requireIndependent(Call call) {
    requireIndependent(call.name(), setting -> dependsOn(call, setting));
  }

  /** Throws {@link Inexact} if a setting changes the text of a value of {@code type}. */
  void requireIndependentText(String function, DataType type) {
    requireIndependent(function, setting -> setting.affectsFormatting(type));
  }

  private void requireIndependent(String function, Predicate<Setting> dependency) {
    values.forEach((setting, value) -> {
      if (dependency.test(setting)) {
        throw new Inexact(function + " under " + setting.parameter + " = '" + value + "'");
      }
    });
  }

  private static boolean dependsOn(Call call, Setting setting) {
    List<DataType> arguments = call.args().stream().map(Expr::type).toList();
    if (FORMATTING_FUNCTIONS.contains(call.name())
        || call.name().matches("encode_jsonb?|jsonb?_build_.*")
        || (call.hasName("checksum_text") && setting == Setting.FLOAT_DIGITS)) {
      return arguments.stream().anyMatch(setting::affectsFormatting);
    } else if (call.hasName(Call.CAST) || call.hasName(Coercions.CAST_IN_ZONE)) {
      return castDependsOn(arguments.getFirst(), call.type(), setting);
    }
    return setting == Setting.TIME_ZONE
        && call.type().kind() == TypeKind.TIMESTAMPTZ
        && switch (call.name()) {
          case "+", "-", "generate_series" -> true;
          case "to_timestamp" -> arguments.size() > 1;
          default -> false;
        };
  }

  private static boolean castDependsOn(DataType source, DataType target, Setting setting) {
    if (getElementName(source).equals(getElementName(target))) {
      return false;
    } else if (source.kind().isText()
        || getElementName(source).matches("text|character.*|bpchar")) {
      return setting.affectsParsing(target);
    } else if (target.kind().isText()
        || getElementName(target).matches("text|character.*|bpchar")) {
      return setting.affectsFormatting(source);
    }
    return setting == Setting.TIME_ZONE
        && (setting.affectsParsing(source) || setting.affectsParsing(target));
  }

  /** Returns whether a setting changes the text in which a value of {@code type} is transferred. */
  boolean affectsTransfer(DataType type) {
    return type.kind() == TypeKind.OTHER
        && values.keySet().stream().anyMatch(setting -> setting.affectsFormatting(type));
  }

  /**
   * Formats {@code column} as text under the standard settings. Array elements are evaluated in
   * order, so the settings apply only to this cast.
   */
  String formatStandardText(String column, DataType type) {
    StringJoiner before = new StringJoiner(", ");
    StringJoiner after = new StringJoiner(", ");
    int settingCount = 0;
    for (Map.Entry<Setting, String> entry : values.entrySet()) {
      Setting setting = entry.getKey();
      if (setting.affectsFormatting(type)) {
        before.add(callSetConfig(setting, setting.standardValue));
        after.add(callSetConfig(setting, entry.getValue()));
        settingCount++;
      }
    }
    return "(ARRAY["
        + before
        + ", "
        + column
        + "::text, "
        + after
        + "])["
        + (settingCount + 1)
        + "]";
  }

  /** Builds the script that applies every standard setting to the current transaction. */
  static String buildStandardScript() {
    StringBuilder script = new StringBuilder();
    for (Setting setting : Setting.values()) {
      script.append("SET LOCAL %s = '%s';".formatted(setting.parameter, setting.standardValue));
    }
    return script.toString();
  }

  /**
   * Returns the settings that a stable built-in over {@code types} needs changed, with their
   * required values. {@code zone} is the context's time zone.
   */
  Map<Setting, String> findOverrides(List<DataType> types, String zone) {
    Map<Setting, String> overrides = new EnumMap<>(Setting.class);
    for (Setting setting : Setting.values()) {
      boolean isZone = setting == Setting.TIME_ZONE;
      String requiredValue = isZone ? zone : setting.standardValue;
      if (!requiredValue.equals(getValue(setting))
          && types.stream()
              .anyMatch(type ->
                  setting.affectsParsing(type)
                      || setting.affectsFormatting(type)
                      || (isZone && getElementName(type).equals("time with time zone")))) {
        overrides.put(setting, requiredValue);
      }
    }
    return overrides;
  }

  private String getValue(Setting setting) {
    return values.getOrDefault(setting, setting.standardValue);
  }

  /**
   * Writes a call that runs under {@code overrides}. A select list is evaluated in order, and the
   * operands are computed in a subquery, so the settings apply to nothing else.
   */
  String wrapInSettings(
      Map<Setting, String> overrides,
      int operandCount,
      IntFunction<String> operandWriter,
      Function<IntFunction<String>, String> callWriter) {
    StringJoiner operands = new StringJoiner(", ");
    for (int i = 0; i < operandCount; i++) {
      operands.add(operandWriter.apply(i) + " AS a" + i);
    }
    StringJoiner selectList = new StringJoiner(", ");
    overrides.forEach((setting, value) -> selectList.add(callSetConfig(setting, value)));
    selectList.add(callWriter.apply(i -> "a.a" + i) + " AS result");
    overrides
        .keySet()
        .forEach(setting -> selectList.add(callSetConfig(setting, getValue(setting))));
    return "(SELECT s.result FROM (SELECT %s FROM (SELECT %s OFFSET 0) a OFFSET 0) s)"
        .formatted(selectList, operands);
  }

  private static String callSetConfig(Setting setting, String value) {
    return "pg_catalog.set_config('%s', %s, true)"
        .formatted(setting.parameter, PostgresLiteralFormatter.quoteString(value));
  }
}
