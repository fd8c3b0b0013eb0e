package dev.setwise.core.catalog;

import dev.setwise.core.error.NameSuggester;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.util.Map;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** PostgreSQL's settings that clients read, with the values that describe Setwise's behaviour. */
public final class ServerSettings {
  /** The PostgreSQL release whose system catalogs {@code pg_catalog} resembles. */
  public static final String SERVER_VERSION = "15.0";

  /** The settings that can differ between connections that share a {@link SessionScope}. */
  static final Set<String> CONNECTION_SETTINGS =
      Set.of(
          "application_name",
          "client_encoding",
          "client_min_messages",
          "default_transaction_read_only",
          "extra_float_digits",
          "setwise.strategy",
          "statement_timeout");

  /** The defaults by name, in PostgreSQL's letter case. */
  private static final Map<String, String> DEFAULTS = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);

  static {
    """
    application_name=
    block_size=8192
    bytea_output=hex
    client_encoding=UTF8
    client_min_messages=notice
    DateStyle=ISO, MDY
    default_transaction_isolation=read committed
    default_transaction_read_only=off
    extra_float_digits=1
    idle_in_transaction_session_timeout=0
    in_hot_standby=off
    integer_datetimes=on
    IntervalStyle=postgres
    is_superuser=off
    lc_collate=C
    lc_ctype=C.UTF-8
    lc_monetary=C
    lc_numeric=C
    lc_time=C
    lock_timeout=0
    max_identifier_length=63
    max_index_keys=32
    role=none
    search_path=
    server_encoding=UTF8
    server_version=%s
    server_version_num=150000
    session_authorization=
    setwise.strategy=
    standard_conforming_strings=on
    statement_timeout=0
    TimeZone=UTC
    """
        .formatted(SERVER_VERSION)
        .lines()
        .map(line -> line.split("=", 2))
        .forEach(pair -> DEFAULTS.put(pair[0], pair[1]));
  }

  private ServerSettings() {}

  /** Returns a mutable copy of the defaults, which ignores the letter case of a name. */
  public static SortedMap<String, String> copyDefaults() {
    SortedMap<String, String> defaults = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
    defaults.putAll(DEFAULTS);
    return defaults;
  }

  public static @Nullable String findDefault(String name) {
    return DEFAULTS.get(name);
  }

  public static SetwiseException createUnknownSettingError(String name) {
    return new SetwiseException(
            SqlState.UNDEFINED_OBJECT, "unrecognized configuration parameter \"" + name + "\"")
        .withHint(NameSuggester.suggestName(name, DEFAULTS.keySet()));
  }
}
