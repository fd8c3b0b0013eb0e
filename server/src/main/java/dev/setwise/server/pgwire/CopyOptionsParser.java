package dev.setwise.server.pgwire;

import com.google.common.base.Enums;
import com.google.common.collect.Sets;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/** Parses the options of COPY, with or without parentheses. */
final class CopyOptionsParser {
  private final TokenCursor tokens;
  private final Map<String, String> values = new HashMap<>();
  private final Map<String, List<String>> forcedColumns = new HashMap<>();

  private CopyOptionsParser(TokenCursor tokens) {
    this.tokens = tokens;
  }

  static CopyOptions parseOptions(TokenCursor tokens) {
    CopyOptionsParser parser = new CopyOptionsParser(tokens);
    tokens.acceptAny("with");
    if (tokens.acceptAny("(")) {
      do {
        parser.parseOption();
      } while (tokens.acceptAny(","));
      tokens.expectSequence(")");
    } else {
      while (!tokens.isAtEnd()) {
        parser.parseKeywordOption();
      }
    }
    return parser.buildOptions();
  }

  private void parseOption() {
    String name = tokens.readName();
    if (Set.of("force_quote", "force_not_null", "force_null").contains(name)) {
      parseColumnList(name);
    } else {
      boolean hasValue =
          !tokens.peekToken().matchesText(",") && !tokens.peekToken().matchesText(")");
      values.put(name, hasValue ? tokens.readToken().getValue() : "true");
    }
  }

  private void parseKeywordOption() {
    String name = tokens.readName();
    switch (name) {
      case "binary", "csv" -> values.put("format", name);
      case "header", "freeze" -> values.put(name, "true");
      case "force" -> {
        String option =
            tokens.acceptAny("quote")
                ? "force_quote"
                : tokens.acceptAny("not") ? "force_not_null" : "force_null";
        if (!option.equals("force_quote")) {
          tokens.expectSequence("null");
        }
        parseColumnList(option);
      }
      default -> {
        tokens.acceptAny("as");
        values.put(name, tokens.readToken().getValue());
      }
    }
  }

  private void parseColumnList(String option) {
    boolean isParenthesized = tokens.acceptAny("(");
    List<String> names = new ArrayList<>();
    if (tokens.acceptAny("*")) {
      names.add("*");
    } else {
      do {
        names.add(tokens.readName());
      } while (tokens.acceptAny(","));
    }
    if (isParenthesized) {
      tokens.expectSequence(")");
    }
    forcedColumns.put(option, names);
  }

  private CopyOptions buildOptions() {
    String formatName = takeValue("format", "text");
    CopyOptions.Format format =
        Enums.getIfPresent(CopyOptions.Format.class, formatName.toUpperCase(Locale.ROOT))
            .toJavaUtil()
            .orElseThrow(() -> createError("format \"" + formatName + "\" is not recognized"));
    boolean isCsv = format == CopyOptions.Format.CSV;
    SettingDefinitions.normalizeEncoding(takeValue("encoding", "UTF8"));
    // FREEZE affects only the speed of a load.
    values.remove("freeze");
    if (format == CopyOptions.Format.BINARY && !values.isEmpty()) {
      throw createError("in binary format does not accept " + values.keySet());
    }
    char quote = isCsv ? takeCharacter("quote", '"') : '"';
    String header = takeValue("header", "false");
    CopyOptions options =
        new CopyOptions(
            format,
            takeCharacter("delimiter", isCsv ? ',' : '\t'),
            takeValue("null", isCsv ? "" : "\\N"),
            header.equalsIgnoreCase("match")
                ? CopyOptions.Header.MATCH
                : SettingDefinitions.parseBoolean(header)
                    ? CopyOptions.Header.PRESENT
                    : CopyOptions.Header.ABSENT,
            quote,
            isCsv ? takeCharacter("escape", quote) : '\\',
            forcedColumns);
    if (!values.isEmpty() || (!isCsv && !forcedColumns.isEmpty())) {
      throw createError(
          "in "
              + formatName
              + " format does not accept "
              + Sets.union(values.keySet(), forcedColumns.keySet()));
    } else if ((isCsv ? Character.toString(quote) : "\\.abcdefghijklmnopqrstuvwxyz0123456789")
                .indexOf(options.delimiter())
            >= 0
        || options.nullText().indexOf(options.delimiter()) >= 0) {
      throw createError("delimiter cannot be \"" + options.delimiter() + "\" with these options");
    }
    return options;
  }

  private String takeValue(String name, String defaultValue) {
    return Objects.requireNonNullElse(values.remove(name), defaultValue);
  }

  private char takeCharacter(String name, char defaultValue) {
    String value = takeValue(name, Character.toString(defaultValue));
    if (!value.matches("[\\p{ASCII}&&[^\r\n]]")) {
      throw createError(name + " must be one ASCII character other than a line break");
    }
    return value.charAt(0);
  }

  private static SetwiseException createError(String problem) {
    return new SetwiseException(SqlState.INVALID_PARAMETER_VALUE, "COPY " + problem);
  }
}
