package dev.setwise.planner.parse;

import java.util.List;
import java.util.Locale;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Recognizes valid SQL that Setwise does not support, so that the error can name an alternative.
 */
final class UnsupportedSyntax {
  /**
   * @param pattern matches the start of the following tokens, separated by single spaces
   */
  record Construct(String pattern, String name, String alternative) {}

  private static final String USE_MAPPING =
      "Write its statements in a mapping, with LET and FOR EACH, or run it at its server with EXECUTE AT.";

  /** The constructs that start a statement. */
  static final List<Construct> STATEMENTS =
      List.of(
          new Construct(
              "declare|begin (?!work |transaction |isolation |read |not |deferrable |end |; )\\S+",
              "a PL/SQL block or a cursor declaration",
              USE_MAPPING),
          new Construct(
              "exec|execute immediate",
              "EXEC or EXECUTE IMMEDIATE",
              "Write the statement itself, or CALL schema.procedure(...)."),
          new Construct(
              "alter session",
              "ALTER SESSION",
              "Give TO_CHAR, TO_DATE and TO_NUMBER a format, and set timezone in the context's settings."),
          new Construct(
              "prompt|spool|whenever|exit|quit|define|set (serveroutput|define|echo|feedback|timing|verify|linesize|pagesize)",
              "a SQL*Plus command",
              "Remove it: a mapping stops and rolls back at its first error."),
          new Construct(
              "set",
              "SET of a parameter other than dialect",
              "Use the context's settings, or LET for a variable."));

  /** The constructs that follow a table in FROM. */
  static final List<Construct> TABLE_CLAUSES =
      List.of(
          new Construct(
              "model (dimension|partition|return|ignore|keep|unique|main|reference) (by|updated|all|nav|dimension|single|\\w+ (on|partition|dimension))",
              "MODEL",
              "Use window functions or WITH RECURSIVE."),
          new Construct(
              "match_recognize \\(",
              "MATCH_RECOGNIZE",
              "Use LAG, LEAD and a running sum to number the matches."),
          new Construct(
              "tablesample|sample (block \\(|\\( \\d\\S*)",
              "table sampling",
              "Filter with random(), as in WHERE random() < 0.1."),
          new Construct(
              "partition by \\(",
              "a partitioned outer join",
              "Cross join the distinct keys with the other table, then use LEFT JOIN."),
          new Construct(
              "(sub)?partition (for )?\\(", "a PARTITION clause", "Filter on the partition key."),
          new Construct(
              "as of (timestamp|scn)|versions between",
              "a flashback query",
              "Keep the history with LOAD ... SCD2."),
          new Construct(
              "@",
              "a database link",
              "Bind the other server to a logical schema, and write schema.table."),
          new Construct("pivot xml \\(", "PIVOT XML", "Use PIVOT with a list of values."));

  /** The constructs that start at the token at which parsing failed, besides the table clauses. */
  private static final List<Construct> FAILING_CLAUSES =
      List.of(
          new Construct(
              "default (\\S+ ){1,3}on conversion",
              "DEFAULT ... ON CONVERSION ERROR",
              "Test the value with CASE and REGEXP_LIKE, or use LOAD with REJECT INTO."),
          new Construct(
              "\\. \\w+ \\(",
              "a method call",
              "To concatenate values without XMLAGG, use LISTAGG, which has no maximum length."),
          new Construct("passing", "an XML query", "Compute the value at its server, in a view."),
          new Construct("bulk collect", "BULK COLLECT", "Write INSERT ... SELECT, or FOR EACH."),
          new Construct("with (check option|read only)", "a subquery restriction", "Remove it."));

  private UnsupportedSyntax() {}

  /** Returns the error for the unsupported construct at which {@code parser} failed, or null. */
  static @Nullable SyntaxError explainFailure(ParserSupport parser) {
    try {
      Construct construct =
          findConstruct(
              Stream.concat(TABLE_CLAUSES.stream(), FAILING_CLAUSES.stream()).toList(), parser);
      return construct == null
          ? null
          : SyntaxError.ofUnsupported(
              parser.getToken(1), construct.name(), construct.alternative());
    } catch (SyntaxError laterLexicalError) {
      return null;
    }
  }

  /** Returns the one of {@code constructs} that starts at the parser's next token, or null. */
  static @Nullable Construct findConstruct(List<Construct> constructs, ParserSupport parser) {
    StringBuilder words = new StringBuilder();
    for (int i = 1; i <= 6; i++) {
      Token token = parser.getToken(i);
      boolean endsStatement =
          token.kind == SetwiseParserConstants.EOF
              || token.kind == SetwiseParserConstants.SEMICOLON;
      words.append(endsStatement ? ";" : token.image.toLowerCase(Locale.ROOT)).append(' ');
      if (endsStatement) {
        break;
      }
    }
    for (Construct construct : constructs) {
      if (Pattern.compile("(" + construct.pattern() + ") ").matcher(words).lookingAt()) {
        return construct;
      }
    }
    return null;
  }
}
