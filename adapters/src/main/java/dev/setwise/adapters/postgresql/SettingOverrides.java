package dev.setwise.adapters.postgresql;

import java.util.Map;

/**
 * The server settings that Setwise's statements run with, as scripts.
 *
 * @param localSql applies them to one transaction
 * @param sessionSql applies them to a connection
 * @param resetSql undoes {@code sessionSql}
 */
record SettingOverrides(String localSql, String sessionSql, String resetSql) {
  static SettingOverrides of(Map<String, String> valuesByName) {
    StringBuilder localSql = new StringBuilder();
    StringBuilder sessionSql = new StringBuilder();
    StringBuilder resetSql = new StringBuilder();
    valuesByName.forEach((name, value) -> {
      String assignment = name + " = " + PostgresLiteralFormatter.quoteString(value) + ";";
      localSql.append("SET LOCAL ").append(assignment);
      sessionSql.append("SET ").append(assignment);
      resetSql.append("RESET ").append(name).append(';');
    });
    return new SettingOverrides(localSql.toString(), sessionSql.toString(), resetSql.toString());
  }
}
