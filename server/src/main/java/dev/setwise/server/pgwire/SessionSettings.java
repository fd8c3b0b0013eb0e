package dev.setwise.server.pgwire;

import com.google.common.base.Splitter;
import com.google.common.collect.ImmutableSortedMap;
import dev.setwise.core.catalog.ServerSettings;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** A connection's settings. As in PostgreSQL, a change is part of its transaction. */
final class SessionSettings {
  /**
   * An immutable state of the settings.
   *
   * @param current the values in effect
   * @param afterCommit the values without those of SET LOCAL
   */
  record State(
      ImmutableSortedMap<String, String> current, ImmutableSortedMap<String, String> afterCommit) {}

  /** The settings whose every change the client is told of. */
  private static final List<String> REPORTED_NAMES =
      List.of(
          "application_name",
          "client_encoding",
          "DateStyle",
          "default_transaction_read_only",
          "in_hot_standby",
          "integer_datetimes",
          "IntervalStyle",
          "is_superuser",
          "server_encoding",
          "server_version",
          "session_authorization",
          "standard_conforming_strings",
          "TimeZone");

  private final ImmutableSortedMap<String, String> initialValues;
  private Map<String, String> reportedValues = Map.of();
  private State committedState;
  State state;

  /** Creates the settings from the server's {@code defaults} and a startup message's values. */
  SessionSettings(Map<String, String> defaults, Map<String, String> startupValues) {
    initialValues =
        ImmutableSortedMap.copyOf(
            mergeStartupValues(defaults, startupValues), String.CASE_INSENSITIVE_ORDER);
    state = new State(initialValues, initialValues);
    committedState = state;
  }

  private static Map<String, String> mergeStartupValues(
      Map<String, String> defaults, Map<String, String> startupValues) {
    Map<String, String> values = ServerSettings.copyDefaults();
    values.putAll(defaults);
    Map<String, String> requested =
        new LinkedHashMap<>(parseCommandLineOptions(startupValues.getOrDefault("options", "")));
    requested.putAll(startupValues);
    requested.remove("options");
    requested.forEach((name, value) ->
        values.put(name, SettingDefinitions.normalizeValue(name.toLowerCase(Locale.ROOT), value)));
    return values;
  }

  /** Parses {@code -c name=value} and {@code --name=value}. A backslash escapes a space. */
  private static Map<String, String> parseCommandLineOptions(String options) {
    Map<String, String> values = new LinkedHashMap<>();
    for (String word : Splitter.onPattern("(?<!\\\\)\\s+").omitEmptyStrings().split(options)) {
      List<String> pair = Splitter.on('=').limit(2).splitToList(word.replaceFirst("^-[c-]", ""));
      if (pair.size() == 2) {
        values.put(pair.get(0).replace('-', '_'), pair.get(1).replaceAll("\\\\(.)", "$1"));
      } else if (!word.equals("-c")) {
        throw new SetwiseException(
            SqlState.SYNTAX_ERROR, "invalid startup option \"" + word + "\"");
      }
    }
    return values;
  }

  String getValue(String name) {
    String value = state.current().get(name);
    if (value == null && name.startsWith("transaction_")) {
      value = state.current().get("default_" + name);
    }
    if (value == null) {
      throw ServerSettings.createUnknownSettingError(name);
    }
    return value;
  }

  /** Returns {@code name} in PostgreSQL's letter case. */
  String getCanonicalName(String name) {
    getValue(name);
    return state.current().containsKey(name)
        ? Objects.requireNonNull(state.current().floorKey(name))
        : name;
  }

  /** Returns the state with a setting changed. A null {@code value} is the initial one. */
  State computeState(String name, @Nullable String value, boolean isLocal) {
    String newValue =
        value == null
            ? initialValues.get(name)
            : SettingDefinitions.normalizeValue(name.toLowerCase(Locale.ROOT), value);
    if (newValue == null && !name.startsWith("transaction_")) {
      getValue(name);
    }
    return new State(
        replaceValue(state.current(), name, newValue),
        isLocal || name.startsWith("transaction_")
            ? state.afterCommit()
            : replaceValue(state.afterCommit(), name, newValue));
  }

  State getInitialState() {
    return new State(initialValues, initialValues);
  }

  private static ImmutableSortedMap<String, String> replaceValue(
      ImmutableSortedMap<String, String> values, String name, @Nullable String value) {
    TreeMap<String, String> copy = new TreeMap<>(values);
    copy.compute(name, (_, _) -> value);
    return ImmutableSortedMap.copyOfSorted(copy);
  }

  void endTransaction(boolean isCommit) {
    if (isCommit && !state.equals(committedState)) {
      committedState = new State(state.afterCommit(), state.afterCommit());
    }
    state = committedState;
  }

  /** Writes ParameterStatus for each reported setting that has changed. */
  void writeChanges(MessageWriter writer) {
    if (!state.current().equals(reportedValues)) {
      for (String name : REPORTED_NAMES) {
        if (!getValue(name).equals(reportedValues.get(name))) {
          writer.beginMessage('S').putString(name).putString(getValue(name)).endMessage();
        }
      }
    }
    // Comparing an instance with itself takes no time.
    reportedValues = state.current();
  }
}
