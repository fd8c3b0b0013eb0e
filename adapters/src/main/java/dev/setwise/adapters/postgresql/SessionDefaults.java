package dev.setwise.adapters.postgresql;

import dev.setwise.adapters.jdbc.JdbcStatements;
import dev.setwise.adapters.postgresql.FormatSettings.Setting;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * The default settings of the server, database and role, as far as the driver allows them.
 *
 * @param values the value of each {@link Setting}, in order
 * @param overrides the values that a connection must set, by name
 */
record SessionDefaults(List<String> values, Map<String, String> overrides) {
  /**
   * A setting's value, whether the startup packet set it, and its value from ALTER ROLE or ALTER
   * DATABASE, of which the most specific applies.
   */
  private static final String SETTINGS_SQL =
      """
      SELECT s.setting, s.source = 'client',
        (SELECT substr(entry, length(s.name) + 2)
          FROM pg_catalog.pg_db_role_setting, unnest(setconfig) entry
          WHERE lower(split_part(entry, '=', 1)) = lower(s.name)
            AND setdatabase IN (0, (SELECT oid FROM pg_catalog.pg_database
              WHERE datname = current_database()))
            AND setrole IN (0, (SELECT oid FROM pg_catalog.pg_roles WHERE rolname = session_user))
          ORDER BY setrole = 0, setdatabase = 0 LIMIT 1),
        current_setting('log_timezone')
      FROM unnest(ARRAY[%s]) WITH ORDINALITY requested(name, n)
        JOIN pg_catalog.pg_settings s USING (name)
      ORDER BY n\
      """;

  /** Reads the defaults. A setting that {@code url} makes in its {@code options} is kept. */
  static SessionDefaults readDefaults(Connection connection, String url) throws SQLException {
    List<Setting> settings = List.of(Setting.values());
    String names =
        String.join(
            ", ",
            settings.stream().map(s -> PostgresLiteralFormatter.quoteString(s.parameter)).toList());
    List<String> values = new ArrayList<>();
    Map<String, String> overrides = new LinkedHashMap<>();
    try (Statement statement = JdbcStatements.createStatement(connection)) {
      ResultSet rows = JdbcStatements.executeScript(statement, SETTINGS_SQL.formatted(names));
      for (Setting setting : settings) {
        rows.next();
        String currentValue = rows.getString(1);
        String value = currentValue;
        if (rows.getBoolean(2) && !url.matches("(?i).*" + setting.parameter + "(=|%3D).*")) {
          // The driver's time zone bypasses StartupPacketFilter only under GSSAPI encryption or a
          // user-supplied socket factory. initdb sets log_timezone to the same value as TimeZone.
          value =
              switch (setting) {
                case TIME_ZONE -> Objects.requireNonNullElse(rows.getString(3), rows.getString(4));
                case DATE_STYLE -> applyFieldOrder(currentValue, rows.getString(3));
                default -> currentValue;
              };
        }
        // The dialect is built for this zone, and a later connection may start with another.
        if (setting == Setting.TIME_ZONE || !value.equals(currentValue)) {
          overrides.put(setting.parameter, value);
        }
        values.add(value);
      }
    }
    return new SessionDefaults(List.copyOf(values), overrides);
  }

  /**
   * Applies only the field order of {@code configuredValue}, because the driver closes a connection
   * whose DateStyle is not ISO.
   */
  private static String applyFieldOrder(String currentValue, @Nullable String configuredValue) {
    String style = Objects.requireNonNullElse(configuredValue, "").toUpperCase(Locale.ROOT);
    if (style.contains("YMD")) {
      return "ISO, YMD";
    } else if (style.matches(".*(MDY|US|NONEURO).*")) {
      return "ISO, MDY";
    }
    return style.matches(".*(DMY|EURO|GERMAN).*") ? "ISO, DMY" : currentValue;
  }
}
