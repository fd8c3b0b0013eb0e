package dev.setwise.planner.runlog;

import dev.setwise.adapters.diagnostics.SqlRedactor;
import dev.setwise.core.error.SourcePosition;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.error.TransactionOutcome;
import dev.setwise.planner.explain.PlanNode;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Removes row values and passwords from errors, plans and other text before it is logged. */
public final class LogRedactor {
  private static final int MAX_TEXT_LENGTH = 20_000;

  /** Masking a shorter secret would also mask unrelated text. */
  private static final int MIN_SECRET_LENGTH = 3;

  /** Matches a password in SQL, a URL or a connection string. Each alternative has one group. */
  private static final Pattern PASSWORD =
      Pattern.compile(
          "(?:password|passwd|secret|identified\\s+(?:with\\s+\\w+\\s+)?by)[\\s=:(]*+'((?:[^']++|'')++)"
              + "|(?:password[\\s=:]++|identified\\s+by\\s++)\"([^\"]++)\"(?!:)"
              + "|identified\\s+by\\s++([\\w$#]++)"
              + "|(?:password|pwd|secret|token)=([^\\s&;'\":][^\\s&;'\"]*+)"
              + "|://[^\\s/:@]*+:([^\\s/]+)@",
          Pattern.CASE_INSENSITIVE);

  /** The SQLSTATEs whose messages quote only names and SQL text. */
  private static final Pattern STATE_WITHOUT_VALUES =
      Pattern.compile("(?!42804)(08|0A|25|28|2B|3D|3F|42|53|55|57|58|F0)...");

  /** The data exceptions whose messages may have a value as an unquoted number. */
  private static final Pattern STATE_WITH_NUMBERS = Pattern.compile("22(?!000|001|P04)...");

  /** The SQLSTATEs of RAISE and SIGNAL, whose messages have no known structure. */
  private static final Pattern USER_DEFINED_STATE = Pattern.compile("P0001|45...");

  /** Matches the values in {@code Key (id)=(1) already exists} and similar details. */
  private static final Pattern VALUE_LIST =
      Pattern.compile(
          "(?<=\\)=\\(|row contains \\(|key value is \\().*(?=\\))|(?<=^The value is ).*(?=\\. )",
          Pattern.DOTALL);

  /** Matches quoted text that is kept, as group 1, or else the opening quote of a value. */
  private static final Pattern QUOTE =
      Pattern.compile(
          "(\\b(?:column|table|relation|constraint|index|schema|domain|file|for key) (?:\"[^\"]*\"|'[^']*')"
              + "|(?<=\\w\\.)\"[^\"]*\"|(?<=: )(?:\"\"|'\\\\')(?=[ .]))|(?<![\\p{L}\\d])['\"]",
          Pattern.CASE_INSENSITIVE);

  private static final Pattern NAME_AFTER_VALUE =
      Pattern.compile("['\"] (?:for|in|of) (?:key|column) ");

  /** Matches a number or a date that is neither a position, a type modifier nor part of a name. */
  private static final Pattern NUMBER =
      Pattern.compile(
          "(?<=^|[\\s(\\[=])(?<!line |row |run |position |argument |[\\w]\\(|\\(\\d{1,4}, )"
              + "[-+]?\\d(?:[-+:./eE]*+\\d)*+(?![\\w/]|\\.\\w)");

  /** Matches the text from the first dollar quote. */
  private static final Pattern DOLLAR_QUOTE =
      Pattern.compile("(?<![\\w$])\\$\\w*+\\$.*", Pattern.DOTALL);

  private final List<String> secrets;

  /** Creates a redactor that also masks each occurrence of {@code secrets}. */
  public LogRedactor(List<String> secrets) {
    this.secrets = secrets;
  }

  /** Returns the passwords that {@code text} has in SQL, URLs and connection strings. */
  static List<String> findPasswords(String text) {
    List<String> passwords = new ArrayList<>();
    for (Matcher matcher = PASSWORD.matcher(text); matcher.find(); ) {
      passwords.add(matcher.group(findMatchedGroup(matcher)));
    }
    return passwords;
  }

  private static int findMatchedGroup(MatchResult match) {
    int group = 1;
    while (match.group(group) == null) {
      group++;
    }
    return group;
  }

  /** Masks the passwords in {@code text}. Its length is unchanged, so a caret stays aligned. */
  public String maskPasswords(String text) {
    StringBuilder masked = new StringBuilder(text);
    for (Matcher matcher = PASSWORD.matcher(text); matcher.find(); ) {
      int group = findMatchedGroup(matcher);
      masked.replace(
          matcher.start(group), matcher.end(group), "*".repeat(matcher.group(group).length()));
    }
    return maskSecrets(masked.toString(), secrets);
  }

  private static String maskSecrets(String text, List<String> secrets) {
    String masked = text;
    for (String secret :
        secrets.stream().sorted(Comparator.comparingInt(String::length).reversed()).toList()) {
      if (secret.length() >= MIN_SECRET_LENGTH) {
        masked = masked.replace(secret, "*".repeat(secret.length()));
      }
    }
    return masked;
  }

  /** Returns a copy of {@code error} with {@code ?} for each row value, and passwords masked. */
  public SetwiseException redactError(SetwiseException error) {
    String state = error.sqlState();
    SourcePosition position = error.position();
    // A syntax error quotes the token, which is recognizable as a password only in its line.
    List<String> linePasswords = position == null ? List.of() : findPasswords(position.lineText());
    String message = maskSecrets(redactMessage(error.getMessage(), state), linePasswords);
    String hint = error.getHint();
    if (USER_DEFINED_STATE.matcher(state).matches()) {
      message = "a function or trigger raised an error, whose message is not logged";
      hint = null;
    } else if (hint != null) {
      hint =
          error.hasState(SqlState.ASSERT_FAILURE)
              ? "The offending rows are not logged."
              : redactMessage(hint, state);
    }
    SetwiseException redacted = new SetwiseException(state, message).withHint(hint);
    if (position != null) {
      redacted.withPosition(
          new SourcePosition(
              position.file(),
              position.line(),
              position.column(),
              position.length(),
              maskPasswords(position.lineText())));
    }
    TransactionOutcome outcome = error.getTransactionOutcome();
    String cleanupError = outcome.cleanupError();
    if (cleanupError != null) {
      outcome = outcome.withCleanupError(redactMessage(cleanupError, ""));
    }
    return error.getOutcome() == null ? redacted : redacted.withOutcome(outcome);
  }

  /** Masks the passwords in {@code text}, which has no row value, and limits its length. */
  String redactText(String text) {
    return truncateText(maskPasswords(text));
  }

  /** Redacts a message or a hint of an error with the SQLSTATE {@code state}. */
  private String redactMessage(String message, String state) {
    String text = maskPasswords(message);
    if (!STATE_WITHOUT_VALUES.matcher(state).matches()) {
      text = redactQuotedValues(VALUE_LIST.matcher(text).replaceAll("?"));
    }
    return truncateText(
        STATE_WITH_NUMBERS.matcher(state).matches() ? NUMBER.matcher(text).replaceAll("?") : text);
  }

  /**
   * Messages do not escape the quotes in a value, so a value extends to the last quote of its kind,
   * unless the name of its column or key follows it.
   */
  private static String redactQuotedValues(String text) {
    StringBuilder redacted = new StringBuilder();
    Matcher quote = QUOTE.matcher(text);
    int index = 0;
    while (quote.find(index)) {
      redacted.append(text, index, quote.end());
      index = quote.end();
      if (quote.group(1) == null) {
        int closingIndex =
            NAME_AFTER_VALUE.matcher(text).results().mapToInt(MatchResult::start).max().orElse(-1);
        if (closingIndex < index) {
          closingIndex = text.lastIndexOf(quote.group());
        }
        redacted.append('?').append(quote.group());
        index = closingIndex < index ? text.length() : closingIndex + 1;
      }
    }
    return redacted.append(text, index, text.length()).toString();
  }

  /**
   * Returns {@code plan} with {@code ?} for each literal that is not in {@code sourceText}. Such a
   * literal may be a variable, a watermark or a join key.
   */
  PlanNode redactPlan(PlanNode plan, String sourceText) {
    String sql = plan.sql();
    boolean hasExpression =
        plan.role() == PlanNode.Role.JOIN || plan.role() == PlanNode.Role.OPERATOR;
    return new PlanNode(
        plan.role(),
        hasExpression ? redactSql(plan.title(), sourceText) : maskPasswords(plan.title()),
        plan.site(),
        plan.strategy(),
        sql == null ? null : redactSql(sql, sourceText),
        plan.rows(),
        plan.millis(),
        plan.rejected(),
        plan.notes().stream()
            .map(note ->
                note.startsWith("WHERE ") ? redactSql(note, sourceText) : maskPasswords(note))
            .toList(),
        plan.actual(),
        plan.children().stream().map(child -> redactPlan(child, sourceText)).toList());
  }

  /** Returns {@code sql} with {@code ?} for each literal that is not in {@code sourceText}. */
  public String redactSql(String sql, String sourceText) {
    String text = DOLLAR_QUOTE.matcher(truncateText(sql)).replaceFirst("...");
    if (text.contains("\\'")) {
      // Whether a backslash escapes the quote depends on the site, so no string is known to end.
      text = text.substring(0, text.indexOf('\'')) + "...";
    }
    return maskPasswords(
        SqlRedactor.redactLiterals(
            text,
            false,
            literal -> literal.matches("(?i)[01]|true|false") || sourceText.contains(literal)));
  }

  private static String truncateText(String text) {
    return text.length() <= MAX_TEXT_LENGTH ? text : text.substring(0, MAX_TEXT_LENGTH) + " ...";
  }
}
