package dev.setwise.core.function;

import dev.setwise.core.error.SqlState;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.Deque;
import java.util.Objects;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.regex.PatternSyntaxException;
import org.jspecify.annotations.Nullable;

/** Translates one of PostgreSQL's regular expressions to Java's syntax. */
final class RegexTranslator {
  private static final String ALNUM = "\\p{IsAlphabetic}\\p{Nd}";
  private static final String WORD = "[" + ALNUM + "_]";
  private static final String SPACE = "[\\p{javaWhitespace}&&[^\\x1c-\\x1f]]";
  private static final String WORD_START = "(?<!" + WORD + ")(?=" + WORD + ")";
  private static final String WORD_END = "(?<=" + WORD + ")(?!" + WORD + ")";
  private static final Pattern QUANTIFIER =
      Pattern.compile("(?:[*+?]|\\{(\\d{1,9})(,\\d{0,9})?})(\\?)?");
  private static final Pattern GROUP = Pattern.compile("\\((?:\\?(?::|<?[=!]))?");
  private static final Pattern OPTIONS = Pattern.compile("\\(\\?([a-z]+)\\)");
  private static final Pattern CODE =
      Pattern.compile("x\\p{XDigit}{1,6}|u\\p{XDigit}{4}|U00\\p{XDigit}{6}");
  private static final int MAX_REPEATS = 255;

  private final String source;
  private final StringBuilder output = new StringBuilder();

  /** For each open parenthesis, the number of capturing groups before it. */
  private final Deque<Integer> groupCounts = new ArrayDeque<>();

  /** The capturing groups that a quantifier may skip. */
  private final BitSet optionalGroups = new BitSet();

  /** The capturing groups in the earlier branches of the open alternations. */
  private final BitSet earlierBranchGroups = new BitSet();

  private final BitSet referencedGroups = new BitSet();

  /** The number of capturing groups before the last atom, or -1 if that atom is no group. */
  private int groupsBeforeAtom = -1;

  private boolean isAfterBackreference;
  private boolean hasOptionalBackreference;
  private boolean hasAlternation;
  private boolean hasLazyQuantifier;
  private int offset;
  private int depth;
  private int groupCount;
  private boolean ignoreCase;
  private boolean stopAtLines;
  private boolean anchorAtLines;
  private boolean expanded;
  private boolean literal;
  private boolean repeatable;
  private boolean hasAlternatives;
  private @Nullable Boolean prefersShortest;

  private RegexTranslator(String source) {
    this.source = source;
  }

  static PostgresRegex compileRegex(String source, String flags) {
    RegexTranslator translator = new RegexTranslator(source);
    translator.setOptions(flags);
    Matcher options = OPTIONS.matcher(source);
    if (!translator.literal && options.lookingAt()) {
      translator.setOptions(options.group(1));
      translator.offset = options.end();
    }
    while (translator.offset < source.length()) {
      translator.translateNext();
    }
    // Java and PostgreSQL disagree on backreferences to a group that has not matched.
    if (translator.optionalGroups.intersects(translator.referencedGroups)
        || (translator.hasOptionalBackreference && translator.hasAlternation)) {
      throw FunctionErrors.createUnsupportedError(
          "a backreference to an optional group in regular expression "
              + FunctionErrors.quoteValue(source));
    }
    try {
      int mode =
          Pattern.DOTALL
              | (translator.ignoreCase ? Pattern.CASE_INSENSITIVE | Pattern.UNICODE_CASE : 0);
      return new PostgresRegex(
          Pattern.compile(translator.output.toString(), mode),
          translator.hasAlternatives,
          Objects.equals(translator.prefersShortest, true));
    } catch (PatternSyntaxException e) {
      throw translator.createSyntaxError(e.getDescription());
    }
  }

  private void setOptions(String flags) {
    for (int i = 0; i < flags.length(); i++) {
      char flag = flags.charAt(i);
      switch (flag) {
        case 'i', 'c' -> ignoreCase = flag == 'i';
        case 'x', 't' -> expanded = flag == 'x';
        case 'q' -> literal = true;
        case 'n', 'm', 'p', 'w', 's' -> {
          stopAtLines = flag != 'w' && flag != 's';
          anchorAtLines = flag != 'p' && flag != 's';
        }
        case 'b', 'e' ->
            throw FunctionErrors.createUnsupportedError("the regular expression option " + flag);
        default ->
            throw FunctionErrors.createInvalidArgumentError(
                "invalid regular expression option: " + flag);
      }
    }
  }

  private int readCodePoint() {
    if (offset >= source.length()) {
      throw createSyntaxError("unexpected end of pattern");
    }
    int character = source.codePointAt(offset);
    offset += Character.charCount(character);
    return character;
  }

  private boolean tryConsume(String text) {
    boolean match = source.startsWith(text, offset);
    offset += match ? text.length() : 0;
    return match;
  }

  private @Nullable Matcher tryConsume(Pattern pattern) {
    Matcher match = pattern.matcher(source).region(offset, source.length());
    if (!match.lookingAt()) {
      return null;
    }
    offset = match.end();
    return match;
  }

  private void emitFragment(String text, boolean atom) {
    output.append(text);
    repeatable = atom;
    groupsBeforeAtom = -1;
    isAfterBackreference = false;
  }

  private void translateNext() {
    Matcher match;
    if (literal) {
      emitFragment(quoteCodePoint(readCodePoint()), true);
    } else if ((match = tryConsume(QUANTIFIER)) != null) {
      translateQuantifier(match);
    } else if ((match = tryConsume(GROUP)) != null) {
      depth++;
      groupCounts.push(groupCount);
      groupCount += match.group().length() == 1 ? 1 : 0;
      emitFragment(match.group(), false);
    } else if (tryConsume("[[:<:]]")) {
      emitFragment(WORD_START, false);
    } else if (tryConsume("[[:>:]]")) {
      emitFragment(WORD_END, false);
    } else {
      translateCharacter(readCodePoint());
    }
  }

  private void translateCharacter(int character) {
    if (expanded && character == '#') {
      int end = source.indexOf('\n', offset);
      offset = end < 0 ? source.length() : end;
    } else if (!expanded || !Character.isWhitespace(character)) {
      switch (character) {
        case '.' -> emitFragment(stopAtLines ? "[^\\n]" : ".", true);
        case '^' -> emitFragment(anchorAtLines ? "(?<![^\\n])" : "\\A", false);
        case '$' -> emitFragment(anchorAtLines ? "(?![^\\n])" : "\\z", false);
        case '[' -> emitFragment(translateBracketExpression(), true);
        case '\\' -> translateEscape();
        case ')' -> {
          depth--;
          emitFragment(")", true);
          groupsBeforeAtom = groupCounts.isEmpty() ? -1 : groupCounts.pop();
          earlierBranchGroups.clear(groupsBeforeAtom + 1, groupCount + 1);
        }
        case '|' -> {
          hasAlternatives = true;
          hasAlternation = true;
          earlierBranchGroups.set(
              Objects.requireNonNullElse(groupCounts.peek(), 0) + 1, groupCount + 1);
          prefersShortest =
              (prefersShortest == null || depth == 0) ? Boolean.FALSE : prefersShortest;
          emitFragment("|", false);
        }
        default -> {
          if (character == '{'
              && offset < source.length()
              && Character.isDigit(source.charAt(offset))) {
            throw createSyntaxError("invalid repetition count");
          }
          emitFragment(quoteCodePoint(character), true);
        }
      }
    }
  }

  /**
   * The first quantifier with a variable count determines whether the overall match is longest or
   * shortest.
   */
  private void translateQuantifier(Matcher quantifier) {
    if (!repeatable) {
      throw createSyntaxError("quantifier operand invalid");
    }
    for (int i = 1; i <= 2; i++) {
      String digits = quantifier.group(i) == null ? "" : quantifier.group(i).replace(",", "");
      if (!digits.isEmpty() && Integer.parseInt(digits) > MAX_REPEATS) {
        throw createSyntaxError("invalid repetition count");
      }
    }
    boolean lazy = quantifier.group(3) != null;
    if (groupsBeforeAtom >= 0
        && quantifier.group().startsWith("{1,1}")
        && (lazy || hasLazyQuantifier)) {
      throw FunctionErrors.createUnsupportedError(
          "setting a group's greediness with "
              + quantifier.group()
              + " in regular expression "
              + FunctionErrors.quoteValue(source));
    }
    hasLazyQuantifier |= lazy;
    boolean isOptional =
        quantifier.group(1) == null
            ? !quantifier.group().startsWith("+")
            : Integer.parseInt(quantifier.group(1)) == 0;
    if (isOptional && groupsBeforeAtom >= 0) {
      optionalGroups.set(groupsBeforeAtom + 1, groupCount + 1);
    }
    hasOptionalBackreference |= isOptional && isAfterBackreference;
    if (prefersShortest == null && (quantifier.group(1) == null || quantifier.group(2) != null)) {
      prefersShortest = lazy;
    }
    hasAlternatives |= lazy || output.charAt(output.length() - 1) == ')';
    emitFragment(quantifier.group(), false);
  }

  private void translateEscape() {
    String constraint =
        switch (offset < source.length() ? source.charAt(offset) : ' ') {
          case 'A' -> "\\A";
          case 'Z' -> "\\z";
          case 'm' -> WORD_START;
          case 'M' -> WORD_END;
          case 'y' -> "(?:" + WORD_START + "|" + WORD_END + ")";
          case 'Y' -> "(?!" + WORD_START + "|" + WORD_END + ")";
          default -> null;
        };
    int group = offset < source.length() ? source.charAt(offset) - '0' : 0;
    if (constraint != null) {
      offset++;
      emitFragment(constraint, false);
    } else if (group > 0 && group <= Math.min(groupCount, 9)) {
      offset++;
      emitFragment("(?:\\" + group + ")", true);
      referencedGroups.set(group);
      if (earlierBranchGroups.get(group)) {
        optionalGroups.set(group);
      }
      isAfterBackreference = true;
    } else {
      emitFragment(translateCharacterEscape(), true);
    }
  }

  private String translateCharacterEscape() {
    Matcher code = tryConsume(CODE);
    if (code != null) {
      return quoteCodePoint(Integer.parseInt(code.group().substring(1), 16));
    }
    int character = readCodePoint();
    int control = "abBefnrtv0".indexOf(character);
    return switch (character) {
      case 'd' -> "[0-9]";
      case 'D' -> "[^0-9]";
      case 's' -> SPACE;
      case 'S' -> "[^" + SPACE + "]";
      case 'w' -> WORD;
      case 'W' -> "[^" + WORD + "]";
      default -> {
        if (control < 0 && character < 128 && Character.isLetterOrDigit(character)) {
          throw createSyntaxError("invalid escape \\ sequence");
        }
        yield quoteCodePoint(
            control < 0 ? character : "\007\b\\\033\f\n\r\t\013\0".charAt(control));
      }
    };
  }

  private String translateBracketExpression() {
    boolean negated = tryConsume("^");
    StringBuilder characterClass =
        new StringBuilder(negated ? (stopAtLines ? "[^\\n" : "[^") : "[");
    for (boolean first = true; first || !tryConsume("]"); first = false) {
      if (tryConsume("[:")) {
        int end = source.indexOf(":]", offset);
        characterClass.append(translateNamedClass(end < 0 ? "" : source.substring(offset, end)));
        offset = end + 2;
      } else if (tryConsume("[.") || tryConsume("[=")) {
        throw FunctionErrors.createUnsupportedError("a collating element in a regular expression");
      } else if (!first && !source.startsWith("-]", offset) && tryConsume("-")) {
        characterClass.append('-');
      } else {
        characterClass.append(
            tryConsume("\\") ? translateCharacterEscape() : quoteCodePoint(readCodePoint()));
      }
    }
    return characterClass.append(']').toString();
  }

  private String translateNamedClass(String name) {
    String letters = "[" + ALNUM + "&&[^0-9]]";
    return switch (name) {
      case "alpha" -> letters;
      case "alnum" -> ALNUM;
      case "digit" -> "0-9";
      case "xdigit" -> "0-9a-fA-F";
      case "upper" -> ignoreCase ? letters : "\\p{IsUppercase}";
      case "lower" -> ignoreCase ? letters : "\\p{IsLowercase}";
      case "word" -> WORD;
      case "space" -> SPACE;
      case "blank" -> " \\t";
      case "ascii" -> "\\x00-\\x7f";
      case "cntrl" -> "\\p{Cc}";
      case "print" -> "[^\\p{Cc}\\p{Cn}\\p{Zl}\\p{Zp}]";
      case "graph" -> "[^\\p{Cc}\\p{Cn}" + SPACE + "]";
      case "punct" -> "[^\\p{Cc}\\p{Cn}" + SPACE + ALNUM + "]";
      default -> throw createSyntaxError("invalid character class");
    };
  }

  private static String quoteCodePoint(int character) {
    return "\\x{" + Integer.toHexString(character) + "}";
  }

  private SetwiseException createSyntaxError(String reason) {
    return new SetwiseException(
        SqlState.INVALID_REGULAR_EXPRESSION,
        "invalid regular expression " + FunctionErrors.quoteValue(source) + ": " + reason);
  }
}
