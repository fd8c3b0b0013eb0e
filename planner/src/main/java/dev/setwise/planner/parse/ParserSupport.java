package dev.setwise.planner.parse;

import static dev.setwise.planner.parse.SetwiseParserConstants.ALL;
import static dev.setwise.planner.parse.SetwiseParserConstants.ARRAY;
import static dev.setwise.planner.parse.SetwiseParserConstants.AT;
import static dev.setwise.planner.parse.SetwiseParserConstants.BETWEEN;
import static dev.setwise.planner.parse.SetwiseParserConstants.BY;
import static dev.setwise.planner.parse.SetwiseParserConstants.CASE;
import static dev.setwise.planner.parse.SetwiseParserConstants.CAST;
import static dev.setwise.planner.parse.SetwiseParserConstants.COMMA;
import static dev.setwise.planner.parse.SetwiseParserConstants.CONCAT;
import static dev.setwise.planner.parse.SetwiseParserConstants.CONNECT;
import static dev.setwise.planner.parse.SetwiseParserConstants.CONNECT_BY_ROOT;
import static dev.setwise.planner.parse.SetwiseParserConstants.CREATE;
import static dev.setwise.planner.parse.SetwiseParserConstants.DATA;
import static dev.setwise.planner.parse.SetwiseParserConstants.DAY;
import static dev.setwise.planner.parse.SetwiseParserConstants.DISTINCT;
import static dev.setwise.planner.parse.SetwiseParserConstants.DOT;
import static dev.setwise.planner.parse.SetwiseParserConstants.EOF;
import static dev.setwise.planner.parse.SetwiseParserConstants.ESCAPE;
import static dev.setwise.planner.parse.SetwiseParserConstants.EXCEPT;
import static dev.setwise.planner.parse.SetwiseParserConstants.EXCLUDE;
import static dev.setwise.planner.parse.SetwiseParserConstants.FALSE;
import static dev.setwise.planner.parse.SetwiseParserConstants.FETCH;
import static dev.setwise.planner.parse.SetwiseParserConstants.FOLLOWING;
import static dev.setwise.planner.parse.SetwiseParserConstants.FOR;
import static dev.setwise.planner.parse.SetwiseParserConstants.FROM;
import static dev.setwise.planner.parse.SetwiseParserConstants.GRANT;
import static dev.setwise.planner.parse.SetwiseParserConstants.GROUP;
import static dev.setwise.planner.parse.SetwiseParserConstants.GROUPS;
import static dev.setwise.planner.parse.SetwiseParserConstants.HAVING;
import static dev.setwise.planner.parse.SetwiseParserConstants.HOOK;
import static dev.setwise.planner.parse.SetwiseParserConstants.HOUR;
import static dev.setwise.planner.parse.SetwiseParserConstants.INCLUDE;
import static dev.setwise.planner.parse.SetwiseParserConstants.INTERSECT;
import static dev.setwise.planner.parse.SetwiseParserConstants.INTO;
import static dev.setwise.planner.parse.SetwiseParserConstants.LIMIT;
import static dev.setwise.planner.parse.SetwiseParserConstants.LPAREN;
import static dev.setwise.planner.parse.SetwiseParserConstants.MINUS;
import static dev.setwise.planner.parse.SetwiseParserConstants.MINUTE;
import static dev.setwise.planner.parse.SetwiseParserConstants.MONTH;
import static dev.setwise.planner.parse.SetwiseParserConstants.NAMED_PARAMETER;
import static dev.setwise.planner.parse.SetwiseParserConstants.NO;
import static dev.setwise.planner.parse.SetwiseParserConstants.NOT;
import static dev.setwise.planner.parse.SetwiseParserConstants.NULLS;
import static dev.setwise.planner.parse.SetwiseParserConstants.OFFSET;
import static dev.setwise.planner.parse.SetwiseParserConstants.ON;
import static dev.setwise.planner.parse.SetwiseParserConstants.ORDER;
import static dev.setwise.planner.parse.SetwiseParserConstants.PARTITION;
import static dev.setwise.planner.parse.SetwiseParserConstants.PIVOT;
import static dev.setwise.planner.parse.SetwiseParserConstants.PLUS;
import static dev.setwise.planner.parse.SetwiseParserConstants.PRECEDING;
import static dev.setwise.planner.parse.SetwiseParserConstants.PRECISION;
import static dev.setwise.planner.parse.SetwiseParserConstants.PRIOR;
import static dev.setwise.planner.parse.SetwiseParserConstants.QUALIFY;
import static dev.setwise.planner.parse.SetwiseParserConstants.QUOTED_IDENTIFIER;
import static dev.setwise.planner.parse.SetwiseParserConstants.RANGE;
import static dev.setwise.planner.parse.SetwiseParserConstants.RETURNING;
import static dev.setwise.planner.parse.SetwiseParserConstants.ROWS;
import static dev.setwise.planner.parse.SetwiseParserConstants.RPAREN;
import static dev.setwise.planner.parse.SetwiseParserConstants.SECOND;
import static dev.setwise.planner.parse.SetwiseParserConstants.SELECT;
import static dev.setwise.planner.parse.SetwiseParserConstants.SEMICOLON;
import static dev.setwise.planner.parse.SetwiseParserConstants.SET;
import static dev.setwise.planner.parse.SetwiseParserConstants.SET_MINUS;
import static dev.setwise.planner.parse.SetwiseParserConstants.START;
import static dev.setwise.planner.parse.SetwiseParserConstants.TABLE;
import static dev.setwise.planner.parse.SetwiseParserConstants.TIME;
import static dev.setwise.planner.parse.SetwiseParserConstants.TO;
import static dev.setwise.planner.parse.SetwiseParserConstants.TRUE;
import static dev.setwise.planner.parse.SetwiseParserConstants.UNION;
import static dev.setwise.planner.parse.SetwiseParserConstants.UNPIVOT;
import static dev.setwise.planner.parse.SetwiseParserConstants.UNSIGNED_INTEGER_LITERAL;
import static dev.setwise.planner.parse.SetwiseParserConstants.VALUES;
import static dev.setwise.planner.parse.SetwiseParserConstants.VARYING;
import static dev.setwise.planner.parse.SetwiseParserConstants.WHERE;
import static dev.setwise.planner.parse.SetwiseParserConstants.WINDOW;
import static dev.setwise.planner.parse.SetwiseParserConstants.WITH;
import static dev.setwise.planner.parse.SetwiseParserConstants.WITHOUT;
import static dev.setwise.planner.parse.SetwiseParserConstants.YEAR;

import dev.setwise.core.error.SqlState;
import dev.setwise.core.sql.SourceDialect;
import dev.setwise.spi.SetwiseException;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import org.apache.calcite.sql.parser.SqlAbstractParserImpl;
import org.apache.calcite.sql.parser.SqlParserPos;
import org.jspecify.annotations.Nullable;

/**
 * The generated parser's superclass: its nesting limit, and the lookahead predicates that
 * distinguish a keyword from an identifier. Each lookahead is bounded, so parsing takes linear
 * time.
 */
abstract class ParserSupport extends SqlAbstractParserImpl {
  static final int MAX_NESTING = 500;

  private int nestingDepth;
  private @Nullable OracleTokenManager lexer;

  final void setLexer(OracleTokenManager tokenManager) {
    lexer = tokenManager;
  }

  final SourceDialect getDialect() {
    return Objects.requireNonNull(lexer).dialect;
  }

  final boolean isOracle() {
    return getDialect() == SourceDialect.ORACLE;
  }

  /**
   * Parses the following statements in the dialect that the string or identifier {@code name}
   * denotes.
   */
  final void selectDialect(Token name) {
    try {
      Objects.requireNonNull(lexer).dialect =
          SourceDialect.fromName(name.image.replaceAll("['\"]", ""));
    } catch (SetwiseException e) {
      throw new SyntaxError(
          e.getState(), SqlNodeFactory.getTokenPosition(name), String.valueOf(e.getMessage()));
    }
  }

  /** Returns the last consumed token for {@code index} 0, the next token for 1, and so on. */
  abstract Token getToken(int index);

  final int peekTokenKind(int index) {
    return getToken(index).kind;
  }

  /** Returns the source span from {@code start} to the last consumed token. */
  final SqlParserPos getSpanFrom(Token start) {
    Token end = getToken(0);
    return new SqlParserPos(start.beginLine, start.beginColumn, end.endLine, end.endColumn);
  }

  /** Increments and checks the nesting depth. Every recursive cycle of productions calls this. */
  final void enterNesting() {
    if (++nestingDepth > MAX_NESTING) {
      throw new SyntaxError(
          SqlState.STATEMENT_TOO_COMPLEX,
          SqlNodeFactory.getTokenPosition(getToken(0)),
          "the statement is nested more than " + MAX_NESTING + " levels deep");
    }
  }

  final void leaveNesting() {
    nestingDepth--;
  }

  /**
   * Throws an error for valid but unsupported SQL, at the last consumed token. The generic return
   * type lets it replace any expression.
   */
  @SuppressWarnings({"TypeParameterUnusedInFormals", "DoNotCallSuggester"})
  final <T> T throwUnsupported(String feature) {
    throw new SyntaxError(
        SqlState.FEATURE_NOT_SUPPORTED,
        SqlNodeFactory.getTokenPosition(getToken(0)),
        feature + " is not supported");
  }

  /**
   * Throws like {@link #throwUnsupported(String)}, with the sentence {@code alternative} as the
   * hint.
   */
  @SuppressWarnings({"TypeParameterUnusedInFormals", "DoNotCallSuggester"})
  final <T> T throwUnsupported(String feature, String alternative) {
    throw SyntaxError.ofUnsupported(getToken(0), feature, alternative);
  }

  private void rejectConstructs(List<UnsupportedSyntax.Construct> constructs) {
    UnsupportedSyntax.Construct construct = UnsupportedSyntax.findConstruct(constructs, this);
    if (construct != null) {
      throw SyntaxError.ofUnsupported(getToken(1), construct.name(), construct.alternative());
    }
  }

  final void rejectStatement() {
    rejectConstructs(UnsupportedSyntax.STATEMENTS);
  }

  /**
   * Throws if an unsupported clause follows a table. The first word excludes most input cheaply.
   */
  final void rejectTableClause() {
    switch (peekWord(1)) {
      case "model", "match_recognize", "tablesample", "sample", "versions", "@", "pivot" ->
          rejectConstructs(UnsupportedSyntax.TABLE_CLAUSES);
      case "partition", "subpartition" -> {
        // After a subquery, "partition (a)" is an alias with a column list.
        if (peekTokenKind(0) != RPAREN || peekTokenKind(2) == BY) {
          rejectConstructs(UnsupportedSyntax.TABLE_CLAUSES);
        }
      }
      case "as" -> {
        if (peekWord(2).equals("of")) {
          rejectConstructs(UnsupportedSyntax.TABLE_CLAUSES);
        }
      }
      default -> {}
    }
  }

  /** Throws if the name of a CTE was the start of WITH FUNCTION or WITH PROCEDURE. */
  final void rejectInlineProgram() {
    if (isIdentifierToken(1)
        && (peekWord(0).equals("function") || peekWord(0).equals("procedure"))) {
      throwUnsupported(
          "PL/SQL in a WITH clause",
          "Write the function's expression in the query, or use CREATE SUBPLAN.");
    }
  }

  private String peekWord(int index) {
    return getToken(index).image.toLowerCase(Locale.ROOT);
  }

  final boolean isAtSessionStatement() {
    return switch (peekWord(1)) {
      case "select", "insert", "update", "delete", "merge", "load", "with", "commit", ";", "" ->
          false;
      default -> UnsupportedSyntax.findConstruct(UnsupportedSyntax.STATEMENTS, this) != null;
    };
  }

  /** Returns whether a select list is empty. {@code previous} is the token before SELECT. */
  final boolean isAtEmptySelectList(Token previous) {
    return switch (peekTokenKind(1)) {
      case FROM, WHERE, UNION, INTERSECT, EXCEPT, RPAREN -> true;
      // A statement that is only SELECT is more likely to be incomplete.
      case EOF, SEMICOLON -> List.of(UNION, INTERSECT, EXCEPT, ALL).contains(previous.kind);
      default -> false;
    };
  }

  final boolean isAtHierarchy() {
    return (peekTokenKind(1) == START
            && peekTokenKind(2) == WITH
            && peekTokenKind(3) != NO
            && peekTokenKind(3) != DATA)
        || (peekTokenKind(1) == CONNECT && peekTokenKind(2) == BY);
  }

  /** Returns whether QUALIFY and a condition follow, rather than an alias of that name. */
  private boolean isAtQualify() {
    return peekTokenKind(1) == QUALIFY
        && switch (peekTokenKind(2)) {
          case NOT,
              CASE,
              CAST,
              UNSIGNED_INTEGER_LITERAL,
              TRUE,
              FALSE,
              MINUS,
              NAMED_PARAMETER,
              HOOK ->
              true;
          case LPAREN ->
              !isIdentifierToken(3) || (peekTokenKind(4) != COMMA && peekTokenKind(4) != RPAREN);
          default -> isIdentifierToken(2) && peekTokenKind(2) != SET && peekTokenKind(2) != QUALIFY;
        };
  }

  final boolean isAtOracleExpression() {
    if (peekTokenKind(2) == LPAREN
        && isAtQuery(3)
        && List.of("multiset", "cursor").contains(peekWord(1))) {
      throw SyntaxError.ofUnsupported(
          getToken(1),
          "a MULTISET or CURSOR expression",
          "Use ARRAY(SELECT ...), or a LATERAL join.");
    }
    if (peekTokenKind(1) != PRIOR && peekTokenKind(1) != CONNECT_BY_ROOT) {
      return isAtOuterJoinColumn();
    }
    // These keywords can follow a column named "prior".
    return switch (peekTokenKind(2)) {
      case NULLS, AT, BETWEEN, PRECEDING, FOLLOWING, ROWS, RANGE, GROUPS, ESCAPE, SET_MINUS ->
          false;
      case LPAREN, CAST, CASE -> true;
      default -> isIdentifierToken(2);
    };
  }

  /** Returns whether a column name and {@code (+)} follow. */
  final boolean isAtOuterJoinColumn() {
    if (!isIdentifierToken(1)) {
      return false;
    }
    int index = 2;
    while (index < 6 && peekTokenKind(index) == DOT) {
      index += 2;
    }
    return peekTokenKind(index) == LPAREN
        && peekTokenKind(index + 1) == PLUS
        && peekTokenKind(index + 2) == RPAREN;
  }

  final int peekPrecedence() {
    if (peekTokenKind(1) == CONCAT && isOracle()) {
      return OperatorPrecedence.SUM;
    }
    return OperatorPrecedence.of(peekTokenKind(1), peekTokenKind(2));
  }

  /**
   * Token kinds are ordered: reserved words from ALL to WITH, then other keywords, then
   * identifiers.
   */
  final boolean isIdentifierToken(int index) {
    return peekTokenKind(index) > WITH && peekTokenKind(index) <= QUOTED_IDENTIFIER;
  }

  final boolean isAtQuery(int index) {
    return switch (peekTokenKind(index)) {
      case SELECT, WITH, TABLE -> true;
      case VALUES -> peekTokenKind(index + 1) == LPAREN;
      default -> false;
    };
  }

  /** Returns whether a column alias without AS follows. Most reserved words are valid as one. */
  final boolean isAtBareLabel() {
    return switch (peekTokenKind(1)) {
      case ARRAY,
          CREATE,
          EXCEPT,
          FETCH,
          FOR,
          FROM,
          GRANT,
          GROUP,
          HAVING,
          INTERSECT,
          INTO,
          LIMIT,
          OFFSET,
          ON,
          ORDER,
          RETURNING,
          TO,
          UNION,
          WHERE,
          WINDOW,
          WITH ->
          false;
      default ->
          isIdentifierToken(1)
              ? !isAtMinus() && !isAtHierarchy() && !isAtQualify()
              : peekTokenKind(1) >= ALL
                  && peekTokenKind(1) < WITH
                  && (peekTokenKind(2) == COMMA || peekTokenKind(2) == FROM);
    };
  }

  /**
   * Returns whether a table alias without AS follows. PostgreSQL allows Oracle's keywords as
   * aliases.
   */
  final boolean isAtBareTableAlias() {
    return switch (peekTokenKind(1)) {
      case PIVOT ->
          peekTokenKind(2) != LPAREN || peekTokenKind(4) == COMMA || peekTokenKind(4) == RPAREN;
      case UNPIVOT ->
          peekTokenKind(2) == LPAREN
              ? peekTokenKind(3) != LPAREN && peekTokenKind(4) != FOR
              : peekTokenKind(2) != INCLUDE && peekTokenKind(2) != EXCLUDE;
      default -> isIdentifierToken(1) && !isAtMinus() && !isAtHierarchy() && !isAtQualify();
    };
  }

  private boolean isAtMinus() {
    return peekTokenKind(1) == SET_MINUS
        && (peekTokenKind(2) == ALL
            || peekTokenKind(2) == DISTINCT
            || isAtQuery(2)
            || (peekTokenKind(2) == LPAREN && (peekTokenKind(3) == LPAREN || isAtQuery(3))));
  }

  final boolean isAtTimeZone(int index) {
    return (peekTokenKind(index) == WITH || peekTokenKind(index) == WITHOUT)
        && peekTokenKind(index + 1) == TIME;
  }

  final boolean isAtIntervalField() {
    return switch (peekTokenKind(1)) {
      case YEAR, MONTH, DAY, HOUR, MINUTE, SECOND -> true;
      default -> false;
    };
  }

  final boolean isAtWindowName() {
    return switch (peekTokenKind(1)) {
      case PARTITION, ROWS, RANGE, GROUPS -> false;
      default -> isIdentifierToken(1);
    };
  }

  /**
   * Returns whether a type name and a string follow, as in {@code timestamp(3) with time zone
   * '...'}.
   */
  final boolean isAtTypedLiteral() {
    int tokenIndex = 2;
    if (peekTokenKind(tokenIndex) == PRECISION || peekTokenKind(tokenIndex) == VARYING) {
      tokenIndex++;
    }
    if (peekTokenKind(tokenIndex) == LPAREN
        && peekTokenKind(tokenIndex + 1) == UNSIGNED_INTEGER_LITERAL) {
      tokenIndex += peekTokenKind(tokenIndex + 2) == COMMA ? 4 : 2;
      if (peekTokenKind(tokenIndex++) != RPAREN) {
        return false;
      }
    }
    if (isAtTimeZone(tokenIndex)) {
      tokenIndex += 3;
    }
    return isIdentifierToken(1) && LiteralParser.isString(peekTokenKind(tokenIndex));
  }
}
