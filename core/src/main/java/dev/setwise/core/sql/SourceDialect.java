package dev.setwise.core.sql;

import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.util.Locale;

/** The dialect in which a user's SQL is written. It determines the meaning where dialects clash. */
public enum SourceDialect {
  POSTGRESQL,
  ORACLE;

  /** Returns the dialect that the setting value {@code name} denotes, ignoring case. */
  public static SourceDialect fromName(String name) {
    for (SourceDialect dialect : values()) {
      if (dialect.name().equalsIgnoreCase(name)) {
        return dialect;
      }
    }
    throw new SetwiseException(
        SqlState.INVALID_PARAMETER_VALUE,
        "dialect must be postgresql or oracle, not \"" + name + "\"");
  }

  /** Returns the setting value that denotes this dialect. */
  public String getName() {
    return name().toLowerCase(Locale.ROOT);
  }
}
