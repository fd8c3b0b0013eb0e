package dev.setwise.adapters.file;

import dev.setwise.core.error.NameSuggester;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.Coercions;
import dev.setwise.core.type.DataType;
import dev.setwise.spi.SetwiseException;
import java.nio.charset.Charset;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Resolves a file's options from a server's {@code files} setting, which maps glob patterns to
 * options. A later pattern overrides an earlier one.
 */
final class FileOptionResolver {
  private static final List<String> KEYS =
      List.of(
          "separator",
          "quote",
          "escape",
          "encoding",
          "decimal",
          "thousands",
          "date_format",
          "header",
          "skip",
          "footer",
          "null",
          "sheet",
          "widths",
          "row_element",
          "columns");

  private final String serverName;
  private final Map<List<String>, FileOptions> mergedOptionsCache = new ConcurrentHashMap<>();
  private final Map<String, Map<?, ?>> optionsByPattern = new LinkedHashMap<>();

  FileOptionResolver(String serverName, @Nullable Object files) {
    this.serverName = serverName;
    if (files != null) {
      requireMap(files, "\"files\"")
          .forEach(
              (key, value) -> optionsByPattern.put("" + key, requireMap(value, "\"" + key + "\"")));
    }
    // Invalid options are reported when the server is opened, regardless of which files they apply
    // to.
    optionsByPattern.keySet().forEach(pattern -> mergeOptions(List.of(pattern)));
  }

  /** Returns the options of {@code file}, a path relative to the server's directory. */
  FileOptions resolveOptions(String file) {
    List<String> matchingPatterns = new ArrayList<>();
    for (String pattern : optionsByPattern.keySet()) {
      if (matchesPattern(pattern, file)) {
        matchingPatterns.add(pattern);
      }
    }
    return mergedOptionsCache.computeIfAbsent(matchingPatterns, this::mergeOptions);
  }

  private static boolean matchesPattern(String pattern, String file) {
    String baseName = file.substring(file.lastIndexOf('/') + 1);
    return GlobPattern.matchesName(pattern, file)
        || GlobPattern.matchesName(pattern, baseName)
        || GlobPattern.matchesName(pattern, FileFormat.getStem(baseName))
        || GlobPattern.matchesName(pattern + (pattern.endsWith("/") ? "*" : "/*"), file);
  }

  private FileOptions mergeOptions(List<String> patterns) {
    Map<String, Object> rawOptions = new HashMap<>();
    Map<String, DataType> columns = new LinkedHashMap<>();
    Set<String> required = new LinkedHashSet<>();
    try {
      for (String pattern : patterns) {
        Objects.requireNonNull(optionsByPattern.get(pattern))
            .forEach((key, value) -> rawOptions.put(requireKnownKey(String.valueOf(key)), value));
        Object declaredColumns = rawOptions.remove("columns");
        for (Map.Entry<?, ?> column :
            (declaredColumns == null ? Map.of() : requireMap(declaredColumns, "columns"))
                .entrySet()) {
          columns.put("" + column.getKey(), parseType("" + column.getValue()));
          // A pattern such as *.csv matches files with different schemas, so its columns are
          // optional.
          if (!pattern.startsWith("*")) {
            required.add("" + column.getKey());
          }
        }
      }
      return parseOptions(rawOptions, columns, required);
    } catch (SetwiseException e) {
      String location = "server " + serverName + ", files \"" + String.join("\" and \"", patterns);
      throw new SetwiseException(SqlState.CONFIG_FILE_ERROR, location + "\": " + e.getMessage(), e)
          .withHint(e.getHint());
    }
  }

  private static FileOptions parseOptions(
      Map<String, Object> rawOptions, Map<String, DataType> columns, Set<String> required) {
    String separator =
        getValidatedString(rawOptions, "separator", "[^\"\r\n]|tab|\\\\t", "one character, or tab");
    String quote =
        getValidatedString(
            rawOptions,
            "quote",
            "[^\\s\\p{Alnum}]?",
            "one punctuation character, or \"\" for none");
    String escape =
        getValidatedString(
            rawOptions,
            "escape",
            "[^\\s\\p{Alnum}]?",
            "one punctuation character, or \"\" for none");
    quote = Objects.requireNonNullElse(quote, "\"");
    if (separator != null && (separator.equals(quote) || separator.equals(escape))) {
      throw createConfigError(
          "separator must differ from quote and escape, but is "
              + FileErrors.quoteValue(separator));
    }
    String encoding = getValidatedString(rawOptions, "encoding", ".+", "the name of an encoding");
    String decimal = getValidatedString(rawOptions, "decimal", "[.,]", "\".\" or \",\"");
    String thousands =
        getValidatedString(rawOptions, "thousands", "[^-+0-9]?", "one character, or \"\" for none");
    String dateFormat =
        getValidatedString(rawOptions, "date_format", ".+", "a pattern such as DD.MM.YYYY");
    String header = getValidatedString(rawOptions, "header", "true|false", "true or false");
    String skip = getValidatedString(rawOptions, "skip", "[0-9]{1,6}", "a number of lines");
    String footer = getValidatedString(rawOptions, "footer", "[0-9]{1,6}", "a number of rows");
    String sheet = getValidatedString(rawOptions, "sheet", ".+", "a sheet's name or number");
    if (decimal != null && decimal.equals(thousands)) {
      throw createConfigError(
          "decimal and thousands must differ, but both are " + FileErrors.quoteValue(decimal));
    }
    String rowElement =
        getValidatedString(
            rawOptions,
            "row_element",
            "(/[^\\s/:*@\\[]+)+",
            "an absolute path without prefixes, such as /orders/order");
    Map<String, Integer> widths = parseWidths(rawOptions.get("widths"));
    Object nulls = rawOptions.getOrDefault("null", List.of());
    if (nulls instanceof Map) {
      throw createConfigError("null must be a string or a list of strings");
    }
    return new FileOptions(
        separator == null
            ? null
            : separator.length() > 1 ? (Character) '\t' : getFirstCharacter(separator),
        getFirstCharacter(quote),
        quote.equals(escape) ? null : getFirstCharacter(escape),
        encoding == null ? StandardCharsets.UTF_8 : parseCharset(encoding),
        getFirstCharacter(decimal),
        thousands,
        dateFormat == null ? null : new DatePattern(dateFormat),
        header == null ? widths.isEmpty() : header.equals("true"),
        skip == null ? null : Integer.valueOf(skip),
        footer == null ? null : Integer.valueOf(footer),
        (nulls instanceof List<?> list ? list : List.of(nulls))
            .stream().map(Object::toString).toList(),
        rawOptions.get("sheet") instanceof Number number ? number : sheet,
        columns,
        required,
        widths,
        rowElement == null ? List.of() : List.of(rowElement.substring(1).split("/", -1)));
  }

  private static Map<String, Integer> parseWidths(@Nullable Object option) {
    Map<String, Integer> widths = new LinkedHashMap<>();
    (option == null ? Map.of() : requireMap(option, "widths"))
        .forEach((name, width) -> {
          if (!String.valueOf(width).matches("[1-9][0-9]{0,4}")) {
            throw createConfigError(
                "the width of \""
                    + name
                    + "\" must be from 1 to 99999, not "
                    + FileErrors.quoteValue("" + width));
          }
          widths.put("" + name, Integer.valueOf("" + width));
        });
    return widths;
  }

  private static @Nullable Character getFirstCharacter(@Nullable String text) {
    return text == null || text.isEmpty() ? null : text.charAt(0);
  }

  private static String requireKnownKey(String key) {
    if (KEYS.contains(key)) {
      return key;
    }
    String suggestion = NameSuggester.suggestName(key, KEYS);
    throw createConfigError("there is no option \"" + key + "\"")
        .withHint(
            suggestion != null ? suggestion : "The options are: " + String.join(", ", KEYS) + ".");
  }

  private static @Nullable String getValidatedString(
      Map<String, Object> rawOptions, String key, String regex, String expected) {
    Object value = rawOptions.get(key);
    if (value instanceof Map || value instanceof List) {
      throw createConfigError(key + " must be " + expected);
    }
    if (value != null && !value.toString().matches(regex)) {
      throw createConfigError(
          key + " must be " + expected + ", not " + FileErrors.quoteValue("" + value));
    }
    return value == null ? null : value.toString();
  }

  private static Charset parseCharset(String name) {
    try {
      return Charset.forName(name);
    } catch (IllegalArgumentException e) {
      throw createConfigError("there is no encoding \"" + name + "\"")
          .withHint("Common encodings are utf-8, utf-16, windows-1252 and iso-8859-1.");
    }
  }

  private static DataType parseType(String typeName) {
    Matcher parts =
        Pattern.compile("([a-z0-9 ]+?) *(?:\\( *(\\d{1,9}) *(?:, *(\\d{1,9}) *)?\\))?")
            .matcher(typeName.strip().toLowerCase(Locale.ROOT));
    if (!parts.matches()) {
      throw createConfigError("\"" + typeName + "\" is not a type")
          .withHint("Between braces, YAML needs quotes around a type such as \"numeric(8,2)\".");
    }
    List<Integer> modifiers =
        Stream.of(parts.group(2), parts.group(3))
            .filter(Objects::nonNull)
            .map(Integer::valueOf)
            .toList();
    return Coercions.resolveTypeName(parts.group(1), modifiers);
  }

  private static Map<?, ?> requireMap(@Nullable Object value, String optionName) {
    if (value instanceof Map<?, ?> map) {
      return map;
    }
    throw createConfigError(optionName + " must be a mapping of names to values");
  }

  private static SetwiseException createConfigError(String problem) {
    return new SetwiseException(SqlState.CONFIG_FILE_ERROR, problem);
  }
}
