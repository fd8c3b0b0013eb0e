package dev.setwise.planner.parse;

import dev.setwise.core.error.SqlState;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlLiteral;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.fun.SqlStdOperatorTable;
import org.apache.calcite.sql.parser.SqlParserPos;

/** Parses subscripts, field selection, ROWS FROM and column definition lists. */
final class StructureParser {
  private final SetwiseParser parser;
  private final TokenCursor tokens;

  StructureParser(SetwiseParser parser) {
    this.parser = parser;
    this.tokens = new TokenCursor(parser);
  }

  /**
   * Parses consecutive subscripts, of which the first bracket is consumed. If any is a slice, then
   * {@code [n]} means {@code [1:n]}. An omitted bound is the least or greatest integer.
   */
  SqlNode parseSubscripts(Token start, SqlNode value) throws ParseException {
    List<SqlNode> subscripts = new ArrayList<>(List.of(value));
    List<SqlNode> bounds = new ArrayList<>(List.of(value));
    boolean hasSlice = false;
    do {
      SqlNode first = tokens.isAt(":") ? createInteger(Integer.MIN_VALUE) : parser.Expr();
      subscripts.add(first);
      if (tokens.consumeColon()) {
        hasSlice = true;
        bounds.add(first);
        bounds.add(tokens.isAt("]") ? createInteger(Integer.MAX_VALUE) : parser.Expr());
      } else {
        Collections.addAll(bounds, createInteger(1), first);
      }
      tokens.expect("]");
    } while (tokens.consume("["));
    SqlParserPos position = parser.getSpanFrom(start);
    return parseFields(
        start,
        hasSlice
            ? StructureSyntax.SLICE.createCall(position, bounds)
            : StructureSyntax.SUBSCRIPT.createCall(position, subscripts));
  }

  private static SqlNode createInteger(int value) {
    return SqlLiteral.createExactNumeric(Integer.toString(value), SqlParserPos.ZERO);
  }

  /** Parses any field selections that follow {@code value}. */
  SqlNode parseFields(Token start, SqlNode value) throws ParseException {
    SqlNode result = value;
    while (tokens.consume(".")) {
      Token name = tokens.isAt("*") ? parser.getNextToken() : parser.LabelToken();
      result =
          StructureSyntax.FIELD.createCall(
              parser.getSpanFrom(start), result, SqlNodeFactory.createIdentifier(List.of(name)));
    }
    return result;
  }

  /** Throws if a subscript follows the target column of an assignment. */
  void rejectSubscriptedTarget() {
    if (tokens.consume("[")) {
      throw new SyntaxError(
          SqlState.FEATURE_NOT_SUPPORTED,
          parser.getSpanFrom(parser.token),
          "assignment to a subscript is not supported: assign the whole column, with jsonb_set or with slices and ||");
    }
  }

  boolean isAtRowsFrom() {
    return tokens.isAt("rows from (") || tokens.isAt("lateral rows from (");
  }

  SqlNode parseRowsFrom() throws ParseException {
    Token start = parser.getToken(1);
    tokens.consume("lateral");
    tokens.expect("rows from (");
    List<SqlNode> calls = new ArrayList<>();
    do {
      Token callStart = parser.getToken(1);
      calls.add(parser.Arguments(callStart, parser.CompoundIdentifier()));
    } while (tokens.consume(","));
    if (tokens.isAt("as")) {
      throw new SyntaxError(
          SqlState.FEATURE_NOT_SUPPORTED,
          parser.getSpanFrom(start),
          "a column definition list is not supported in ROWS FROM: call the function directly in FROM");
    }
    tokens.expect(")");
    SqlNode call = StructureSyntax.ROWS_FROM.createCall(parser.getSpanFrom(start), calls);
    if (tokens.consume("with ordinality")) {
      call = SyntaxExtensions.WITH_ORDINALITY.createCall(parser.getSpanFrom(start), call);
    }
    return SqlStdOperatorTable.COLLECTION_TABLE.createCall(parser.getSpanFrom(start), call);
  }

  /**
   * Returns whether {@code table} is a function call, and {@code [AS] [alias] (name type} follows.
   */
  boolean isAtColumnDefinitions(SqlNode table) {
    if (unwrapLateral(table).getKind() != SqlKind.COLLECTION_TABLE) {
      return false;
    }
    int index = tokens.isAt("as") ? 2 : 1;
    index += parser.isIdentifierToken(index) ? 1 : 0;
    return index > 1
        && parser.getToken(index).image.equals("(")
        && parser.isIdentifierToken(index + 1)
        && !List.of(",", ")").contains(parser.getToken(index + 2).image);
  }

  private static SqlNode unwrapLateral(SqlNode table) {
    return table.getKind() == SqlKind.LATERAL ? ((SqlCall) table).operand(0) : table;
  }

  /**
   * Parses an optional alias and a column definition list, which follow the function {@code table}.
   */
  SqlNode parseColumnDefinitions(Token start, SqlNode table) throws ParseException {
    tokens.consume("as");
    SqlNode alias = tokens.isAt("(") ? null : parser.SimpleIdentifier();
    List<SqlNode> operands = new ArrayList<>(((SqlCall) unwrapLateral(table)).getOperandList());
    tokens.expect("(");
    do {
      Collections.addAll(operands, parser.SimpleIdentifier(), parser.Type());
    } while (tokens.consume(","));
    tokens.expect(")");
    SqlParserPos position = parser.getSpanFrom(start);
    SqlNode function =
        SqlStdOperatorTable.COLLECTION_TABLE.createCall(
            position, StructureSyntax.COLUMN_DEFINITIONS.createCall(position, operands));
    return alias == null ? function : SqlStdOperatorTable.AS.createCall(position, function, alias);
  }
}
