package dev.setwise.planner.bind.oracle;

import dev.setwise.core.algebra.Literal;
import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.util.StringJoiner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Oracle's regular expression functions. Its dot matches a newline only with the flag n, its
 * anchors match at a newline only with the flag m, and a backslash in brackets is an ordinary
 * character.
 */
final class RegexTranslations {
  /** An escape, a bracket expression or a dot. */
  private static final Pattern ELEMENT =
      Pattern.compile("(?s)\\\\.|\\[\\^?+\\]?+(?:\\[:\\w++:\\]|[^\\]])*+\\]|\\.");

  private RegexTranslations() {}

  private static int getFlagsIndex(OracleCall call) {
    return switch (call.name()) {
      case "regexp_like" -> 2;
      case "regexp_count" -> 3;
      case "regexp_substr" -> 4;
      default -> 5;
    };
  }

  static boolean hasClashingFlag(OracleCall call) {
    return call.matchesText(getFlagsIndex(call), "[icx]*[nm][icxnm]*");
  }

  static String buildReplace(OracleCall call) {
    String prefix =
        "regexp_replace($1, " + buildPattern(call) + ", " + call.getPlaceholderOrEmpty(2) + ", ";
    String flags = translateFlags(call);
    String replaced =
        call.countArgs() < 4
            ? prefix + "'g" + flags + "')"
            : prefix + "$4, " + call.getPlaceholder(4, "0") + ", '" + flags + "')";
    return call.isNonNullConstant(1)
        ? replaced
        : "CASE WHEN $2 IS NULL THEN $1 ELSE " + replaced + " END";
  }

  static String buildSearch(OracleCall call) {
    int flagsIndex = getFlagsIndex(call);
    String flags = translateFlags(call);
    StringJoiner args =
        new StringJoiner(", ", call.name() + "(", ")").add("$1").add(buildPattern(call));
    int count =
        flags.isEmpty() && call.countArgs() <= flagsIndex + 1
            ? Math.min(call.countArgs(), flagsIndex)
            : Math.max(call.countArgs(), flagsIndex + 1);
    for (int i = 2; i < count; i++) {
      // Only the fifth argument of REGEXP_INSTR, the return option, defaults to 0.
      args.add(i == flagsIndex ? "'" + flags + "'" : call.getPlaceholder(i, i == 4 ? "0" : "1"));
    }
    return args.toString();
  }

  private static String readFlags(OracleCall call) {
    int index = getFlagsIndex(call);
    if (index >= call.countArgs()
        || (call.args().get(index) instanceof Literal constant && constant.value() == null)) {
      return "";
    }
    String flags = call.requireText(index, "match parameter");
    if (!flags.matches("[icnmx]*")) {
      throw new SetwiseException(
          SqlState.INVALID_PARAMETER_VALUE,
          "the match parameter "
              + SqlTemplates.quoteString(flags)
              + " can have only the flags i, c, n, m and x");
    }
    return flags;
  }

  private static String translateFlags(OracleCall call) {
    String flags = readFlags(call);
    // The dots of a constant pattern are rewritten instead, because these flags also affect [^x].
    boolean restrictsDot = !flags.contains("n") && call.findText(1) == null;
    return flags.replaceAll("[nm]", "")
        + (flags.contains("m") ? restrictsDot ? "n" : "w" : restrictsDot ? "p" : "");
  }

  private static String buildPattern(OracleCall call) {
    String pattern = call.findText(1);
    if (pattern == null) {
      return "$2";
    }
    String dot = readFlags(call).contains("n") ? "." : "[^\\n]";
    return SqlTemplates.quoteString(
        ELEMENT
            .matcher(pattern)
            .replaceAll(match ->
                Matcher.quoteReplacement(
                    match.group().equals(".")
                        ? dot
                        : match.group().startsWith("[")
                            ? match.group().replace("\\", "\\\\")
                            : match.group())));
  }
}
