package dev.setwise.planner.parse;

import static dev.setwise.planner.parse.SetwiseParserConstants.AMPERSAND;
import static dev.setwise.planner.parse.SetwiseParserConstants.AT;
import static dev.setwise.planner.parse.SetwiseParserConstants.BETWEEN;
import static dev.setwise.planner.parse.SetwiseParserConstants.CARET;
import static dev.setwise.planner.parse.SetwiseParserConstants.CONCAT;
import static dev.setwise.planner.parse.SetwiseParserConstants.DOUBLE_COLON;
import static dev.setwise.planner.parse.SetwiseParserConstants.EQ;
import static dev.setwise.planner.parse.SetwiseParserConstants.GE;
import static dev.setwise.planner.parse.SetwiseParserConstants.GT;
import static dev.setwise.planner.parse.SetwiseParserConstants.HOOK;
import static dev.setwise.planner.parse.SetwiseParserConstants.ILIKE;
import static dev.setwise.planner.parse.SetwiseParserConstants.IN;
import static dev.setwise.planner.parse.SetwiseParserConstants.ISNULL;
import static dev.setwise.planner.parse.SetwiseParserConstants.LAMBDA;
import static dev.setwise.planner.parse.SetwiseParserConstants.LBRACKET;
import static dev.setwise.planner.parse.SetwiseParserConstants.LE;
import static dev.setwise.planner.parse.SetwiseParserConstants.LEFTSHIFT;
import static dev.setwise.planner.parse.SetwiseParserConstants.LIKE;
import static dev.setwise.planner.parse.SetwiseParserConstants.LT;
import static dev.setwise.planner.parse.SetwiseParserConstants.MINUS;
import static dev.setwise.planner.parse.SetwiseParserConstants.NE;
import static dev.setwise.planner.parse.SetwiseParserConstants.NE2;
import static dev.setwise.planner.parse.SetwiseParserConstants.NOTNULL;
import static dev.setwise.planner.parse.SetwiseParserConstants.OPERATOR;
import static dev.setwise.planner.parse.SetwiseParserConstants.OVERLAPS;
import static dev.setwise.planner.parse.SetwiseParserConstants.PERCENT_REMAINDER;
import static dev.setwise.planner.parse.SetwiseParserConstants.PLUS;
import static dev.setwise.planner.parse.SetwiseParserConstants.SIMILAR;
import static dev.setwise.planner.parse.SetwiseParserConstants.SLASH;
import static dev.setwise.planner.parse.SetwiseParserConstants.STAR;
import static dev.setwise.planner.parse.SetwiseParserConstants.TIME;
import static dev.setwise.planner.parse.SetwiseParserConstants.VERTICAL_BAR;

import org.apache.calcite.sql.SqlOperator;
import org.apache.calcite.sql.fun.SqlStdOperatorTable;

/**
 * The precedence levels of PostgreSQL's operators, lowest first, and the operator for each symbol.
 */
final class OperatorPrecedence {
  static final int NONE = 0;
  static final int OR = 1;
  static final int AND = 2;
  static final int NOT = 3;
  static final int IS = 4;
  static final int COMPARISON = 5;
  static final int PREDICATE = 6;
  static final int OTHER = 7;
  static final int SUM = 8;
  static final int PRODUCT = 9;
  static final int POWER = 10;
  static final int TIME_ZONE = 11;
  static final int COLLATE = 12;
  static final int SIGN = 13;
  static final int POSTFIX = 14;

  private OperatorPrecedence() {}

  /** Returns the precedence of the operator that starts with these two tokens after an operand. */
  static int of(int tokenKind, int nextTokenKind) {
    return switch (tokenKind) {
      case SetwiseParserConstants.OR -> OR;
      case SetwiseParserConstants.AND -> AND;
      case SetwiseParserConstants.IS, ISNULL, NOTNULL -> IS;
      case EQ, NE, NE2, LT, LE, GT, GE -> COMPARISON;
      case IN, BETWEEN, LIKE, ILIKE -> PREDICATE;
      case SIMILAR -> nextTokenKind == SetwiseParserConstants.TO ? PREDICATE : NONE;
      case SetwiseParserConstants.NOT ->
          of(nextTokenKind, SetwiseParserConstants.TO) == PREDICATE ? PREDICATE : NONE;
      case CONCAT, OPERATOR, HOOK, OVERLAPS, LAMBDA, VERTICAL_BAR, AMPERSAND, LEFTSHIFT -> OTHER;
      case PLUS, MINUS -> SUM;
      case STAR, SLASH, PERCENT_REMAINDER -> PRODUCT;
      case CARET -> POWER;
      case AT -> nextTokenKind == TIME ? TIME_ZONE : NONE;
      case SetwiseParserConstants.COLLATE -> COLLATE;
      case DOUBLE_COLON, LBRACKET -> POSTFIX;
      default -> NONE;
    };
  }

  static SqlOperator getOperator(Token symbol) {
    return switch (symbol.kind) {
      case SetwiseParserConstants.OR -> SqlStdOperatorTable.OR;
      case SetwiseParserConstants.AND -> SqlStdOperatorTable.AND;
      case EQ -> SqlStdOperatorTable.EQUALS;
      case NE, NE2 -> SqlStdOperatorTable.NOT_EQUALS;
      case LT -> SqlStdOperatorTable.LESS_THAN;
      case LE -> SqlStdOperatorTable.LESS_THAN_OR_EQUAL;
      case GT -> SqlStdOperatorTable.GREATER_THAN;
      case GE -> SqlStdOperatorTable.GREATER_THAN_OR_EQUAL;
      case CONCAT -> SqlStdOperatorTable.CONCAT;
      case OVERLAPS -> SqlStdOperatorTable.OVERLAPS;
      case PLUS -> SqlStdOperatorTable.PLUS;
      case MINUS -> SqlStdOperatorTable.MINUS;
      case STAR -> SqlStdOperatorTable.MULTIPLY;
      case SLASH -> SqlStdOperatorTable.DIVIDE;
      case PERCENT_REMAINDER -> SqlStdOperatorTable.PERCENT_REMAINDER;
      default -> SyntaxExtensions.createBinaryOperator(symbol.image.replace("??", "?"));
    };
  }
}
