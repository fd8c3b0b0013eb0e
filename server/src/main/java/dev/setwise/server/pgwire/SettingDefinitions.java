package dev.setwise.server.pgwire;

import com.google.common.base.Ascii;
import dev.setwise.core.catalog.ServerSettings;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.ScalarValues;
import dev.setwise.core.function.TimeZones;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.query.StrategyOptions;
import dev.setwise.spi.SetwiseException;
import java.time.Duration;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * The settings that a client can set. One that would change results accepts only the values that
 * the server honours. Their names and defaults are those of {@link ServerSettings}.
 */
final class SettingDefinitions {
  private static final Pattern DURATION = Pattern.compile("(\\d{1,9}) *(ms|s|min|h|d|)");

  /** Matches PostgreSQL's tuning settings, which never change a result. */
  private static final Pattern TUNING_SETTING =
      Pattern.compile(
          "jit.*|enable_.*|.*work_mem|.*_cost|max_parallel_.*|synchronous_commit|plan_cache_mode|cursor_tuple_fraction|escape_string_warning|geqo");

  private SettingDefinitions() {}

  /** Returns the canonical text of {@code value} for the lower-case {@code name}, or throws. */
  static String normalizeValue(String name, String value) {
    String lowerValue = value.toLowerCase(Locale.ROOT);
    switch (name) {
      case "application_name" -> {
        return Ascii.truncate(value, 63, "");
      }
      case "client_encoding" -> {
        return normalizeEncoding(value);
      }
      case "timezone" -> parseZone(value);
      case "search_path" -> SearchPaths.parseNames(value);
      case "statement_timeout" -> parseDuration(value);
      case "setwise.strategy" -> StrategyOptions.parseOptions(value.isEmpty() ? null : value);
      case "transaction_read_only", "default_transaction_read_only" -> {
        return parseBoolean(value) ? "on" : "off";
      }
      case "transaction_isolation", "default_transaction_isolation" -> {
        return requireValue(name, lowerValue, "read committed|read uncommitted|repeatable read");
      }
      case "client_min_messages" -> {
        return requireValue(name, lowerValue, "error|warning|notice|info|log|debug[1-5]?");
      }
      case "extra_float_digits" -> requireValue(name, value, "1|2|3");
      default -> {
        return normalizeFixedValue(name, value);
      }
    }
    return value;
  }

  private static String normalizeFixedValue(String name, String value) {
    String fixedValue = ServerSettings.findDefault(name);
    if (fixedValue == null) {
      if (TUNING_SETTING.matcher(name).matches()) {
        return value;
      }
      throw ServerSettings.createUnknownSettingError(name);
    }
    boolean isEqual =
        switch (fixedValue) {
          case "on", "off" -> parseBoolean(value) == fixedValue.equals("on");
          case "ISO, MDY" -> value.matches("(?i)(?: *(?:iso|mdy|us) *,?)+");
          default -> value.equalsIgnoreCase(fixedValue);
        };
    if (!isEqual) {
      throw createUnsupportedError(name, value, fixedValue);
    }
    return fixedValue;
  }

  private static String requireValue(String name, String value, String regex) {
    if (!value.matches(regex)) {
      throw createUnsupportedError(name, value, regex.replace("|", ", "));
    }
    return value;
  }

  /** SQL_ASCII requests no conversion, so its client also receives UTF-8. */
  static String normalizeEncoding(String value) {
    return switch (value.replaceAll("[^\\p{Alnum}]", "").toLowerCase(Locale.ROOT)) {
      case "utf8", "unicode" -> "UTF8";
      case "sqlascii" -> "SQL_ASCII";
      default -> throw createUnsupportedError("client_encoding", value, "UTF8");
    };
  }

  /** Parses a time zone. A plain number is hours east of UTC. */
  static ZoneId parseZone(String value) {
    return value.matches("[-+]?(?:1[0-5]|0?\\d)")
        ? ZoneOffset.ofHours(Integer.parseInt(value))
        : TimeZones.resolveZone(value);
  }

  static boolean parseBoolean(String value) {
    return (Boolean) ScalarValues.parseValue(value, DataType.BOOLEAN, ZoneOffset.UTC);
  }

  static Duration parseDuration(String value) {
    Matcher matcher = DURATION.matcher(value);
    if (!matcher.matches()) {
      throw new SetwiseException(
              SqlState.INVALID_PARAMETER_VALUE, "invalid timeout \"" + value + "\"")
          .withHint("Write an integer, with one of the units ms, s, min, h and d.");
    }
    return Duration.of(
        Long.parseLong(matcher.group(1)),
        switch (matcher.group(2)) {
          case "s" -> ChronoUnit.SECONDS;
          case "min" -> ChronoUnit.MINUTES;
          case "h" -> ChronoUnit.HOURS;
          case "d" -> ChronoUnit.DAYS;
          default -> ChronoUnit.MILLIS;
        });
  }

  private static SetwiseException createUnsupportedError(
      String name, String value, String supportedValues) {
    return new SetwiseException(
            SqlState.FEATURE_NOT_SUPPORTED,
            "parameter \"" + name + "\" cannot be \"" + value + "\"")
        .withHint("Supported values: " + supportedValues + ".");
  }
}
