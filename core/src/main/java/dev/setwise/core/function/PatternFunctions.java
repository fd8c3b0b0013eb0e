package dev.setwise.core.function;

import dev.setwise.core.type.DataType;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.MatchResult;
import org.jspecify.annotations.Nullable;

/** LIKE and the regular expression functions. */
final class PatternFunctions {
  private PatternFunctions() {}

  static @Nullable Object evaluateCall(CallArguments args) {
    String text = args.getText(0);
    String pattern = args.getText(1);
    return switch (args.getFunctionName()) {
      case "like" -> LikePatterns.matchesLike(text, pattern);
      case "like_escape" -> LikePatterns.normalizeEscape(args.getText(0), args.getText(1));
      case "similar_to_escape" ->
          LikePatterns.convertSimilarToRegex(args.getText(0), args.getText(1));
      case "~" -> PostgresRegex.of(pattern, "").hasMatch(text);
      case "~*" -> PostgresRegex.of(pattern, "i").hasMatch(text);
      case "regexp_like" -> PostgresRegex.of(pattern, args.getText(2)).hasMatch(text);
      case "substring" -> {
        MatchResult match = findNthMatch(args, "", 1, 1);
        yield match == null ? null : match.group(Math.min(match.groupCount(), 1));
      }
      case "regexp_substr" -> {
        long group = requireAtLeast(0, args.getLong(5), "subexpr");
        MatchResult match = findNthMatch(args, args.getText(4), args.getLong(2), args.getLong(3));
        yield match == null || group > Math.max(match.groupCount(), 1)
            ? null
            : match.group((int) Math.min(group, match.groupCount()));
      }
      case "regexp_instr" -> findMatchPosition(args);
      case "regexp_count" ->
          (long) findMatches(args, args.getText(3), args.getLong(2), Long.MAX_VALUE).size();
      case "regexp_match" -> formatGroups(findNthMatch(args, args.getText(2), 1, 1));
      case "regexp_split_to_array" ->
          splitAtMatches(text, findMatches(args, "", 1, Long.MAX_VALUE));
      case "regexp_replace" -> replaceMatches(args);
      default -> throw FunctionErrors.createUnimplementedError(args.call);
    };
  }

  /** Returns the position of the start or, with endoption 1, the end of a match or group, or 0. */
  private static long findMatchPosition(CallArguments args) {
    long endOption = args.getLong(4);
    if (endOption != 0 && endOption != 1) {
      throw FunctionErrors.createInvalidArgumentError(
          "invalid value for parameter \"endoption\": " + endOption);
    }
    long group = requireAtLeast(0, args.getLong(6), "subexpr");
    MatchResult match = findNthMatch(args, args.getText(5), args.getLong(2), args.getLong(3));
    if (match == null || group > Math.max(match.groupCount(), 1)) {
      return 0;
    }
    int groupIndex = (int) Math.min(group, match.groupCount());
    return TextFunctions.toCharacterPosition(
        args.getText(0), endOption == 1 ? match.end(groupIndex) : match.start(groupIndex));
  }

  private static long requireAtLeast(long minimum, long value, String parameter) {
    if (value < minimum) {
      throw FunctionErrors.createInvalidArgumentError(
          "invalid value for parameter \"" + parameter + "\": " + value);
    }
    return value;
  }

  private static List<MatchResult> findMatches(
      CallArguments args, String flags, long start, long limit) {
    String text = args.getText(0);
    long skipped = requireAtLeast(1, start, "start") - 1;
    PostgresRegex regex = PostgresRegex.of(args.getText(1), flags);
    return skipped > CodePoints.countCodePoints(text)
        ? List.of()
        : regex.findMatches(text, text.offsetByCodePoints(0, (int) skipped), limit);
  }

  private static @Nullable MatchResult findNthMatch(
      CallArguments args, String flags, long start, long occurrence) {
    List<MatchResult> matches = findMatches(args, flags, start, requireAtLeast(1, occurrence, "n"));
    return matches.size() < occurrence ? null : matches.get(matches.size() - 1);
  }

  /** Returns the groups of the first match or, with the flag g, of every match. */
  static List<@Nullable Object> listMatchGroups(CallArguments args) {
    String flags = args.getText(2);
    List<@Nullable Object> rows = new ArrayList<>();
    findMatches(args, flags.replace("g", ""), 1, flags.contains("g") ? Long.MAX_VALUE : 1)
        .forEach(match -> rows.add(formatGroups(match)));
    return rows;
  }

  private static @Nullable String formatGroups(@Nullable MatchResult match) {
    if (match == null) {
      return null;
    }
    List<@Nullable Object> groups = new ArrayList<>();
    for (int i = Math.min(match.groupCount(), 1); i <= match.groupCount(); i++) {
      groups.add(match.group(i));
    }
    return ArrayTextCodec.formatArray(groups, DataType.TEXT);
  }

  /** An empty match at either end, or immediately after another match, is not a separator. */
  private static String splitAtMatches(String text, List<MatchResult> separators) {
    List<String> parts = new ArrayList<>();
    int offset = 0;
    for (MatchResult separator : separators) {
      if (separator.start() < text.length() && separator.end() > offset) {
        parts.add(text.substring(offset, separator.start()));
        offset = separator.end();
      }
    }
    parts.add(text.substring(offset));
    return ArrayTextCodec.formatArray(parts, DataType.TEXT);
  }

  private static String replaceMatches(CallArguments args) {
    String text = args.getText(0);
    String flags = args.getText(args.getCount() - 1);
    boolean hasStartAndOccurrence = args.getCount() == 6;
    long occurrence =
        hasStartAndOccurrence
            ? requireAtLeast(0, args.getLong(4), "n")
            : flags.contains("g") ? 0 : 1;
    List<MatchResult> matches =
        findMatches(
            args,
            flags.replace("g", ""),
            hasStartAndOccurrence ? args.getLong(3) : 1,
            occurrence == 0 ? Long.MAX_VALUE : occurrence);
    StringBuilder result = new StringBuilder();
    int offset = 0;
    for (long i = Math.max(occurrence - 1, 0); i < matches.size(); i++) {
      MatchResult match = matches.get((int) i);
      appendReplacement(result.append(text, offset, match.start()), args.getText(2), match);
      offset = match.end();
    }
    return result.append(text, offset, text.length()).toString();
  }

  private static void appendReplacement(StringBuilder result, String template, MatchResult match) {
    for (int i = 0; i < template.length(); i++) {
      boolean escape = template.charAt(i) == '\\' && i + 1 < template.length();
      int group = escape ? "&123456789".indexOf(template.charAt(i + 1)) : -1;
      if (group < 0) {
        result.append(template.charAt(i));
      } else if (group <= match.groupCount() && match.group(group) != null) {
        result.append(match.group(group));
      }
      i += group >= 0 || (escape && template.charAt(i + 1) == '\\') ? 1 : 0;
    }
  }
}
