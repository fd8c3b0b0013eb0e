package dev.setwise.planner.parse;

import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.JsonbValues;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlLiteral;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;
import org.apache.calcite.sql.SqlOperator;
import org.apache.calcite.sql.fun.SqlStdOperatorTable;
import org.apache.calcite.sql.parser.SqlParserPos;

/**
 * Parses the SQL/JSON functions and predicate. Each clause becomes a call that is named for it, as
 * the binder expects: PASSING, RETURNING, ON_EMPTY, ON_ERROR, COLUMN, ORDINALITY, NESTED, and the
 * options, which have no operands.
 */
final class SqlJsonParser {
  private static final Map<String, SqlOperator> QUERY_FUNCTIONS =
      Map.of(
          "json_value", StructureSyntax.JSON_VALUE,
          "json_query", StructureSyntax.JSON_QUERY,
          "json_exists", StructureSyntax.JSON_EXISTS,
          "json_table", StructureSyntax.JSON_TABLE);

  private static final Set<String> CONSTRUCTORS =
      Set.of(
          "json",
          "json_object",
          "json_array",
          "json_objectagg",
          "json_arrayagg",
          "json_scalar",
          "json_serialize");

  private final SetwiseParser parser;
  private final TokenCursor tokens;
  private final Token start;

  SqlJsonParser(SetwiseParser parser, Token start) {
    this.parser = parser;
    this.tokens = new TokenCursor(parser);
    this.start = start;
  }

  static boolean hasSpecialSyntax(SqlIdentifier name) {
    return name.isSimple()
        && (QUERY_FUNCTIONS.containsKey(name.getSimple())
            || CONSTRUCTORS.contains(name.getSimple()));
  }

  /** Parses the arguments of the function {@code name}, after the opening parenthesis. */
  SqlNode parseArguments(String name) throws ParseException {
    SqlOperator operator = QUERY_FUNCTIONS.get(name);
    if (operator == null) {
      return name.equals("json") ? parseDocument() : parseConstructor(name);
    }
    List<SqlNode> operands = new ArrayList<>(List.of(parser.Expr()));
    skipFormatClause();
    tokens.expect(",");
    operands.add(parser.Expr());
    skipPathName();
    for (boolean hasNext = tokens.consume("passing"); hasNext; hasNext = tokens.consume(",")) {
      SqlNode value = parser.Expr();
      tokens.expect("as");
      addClause(operands, "PASSING", value, parser.SimpleIdentifier());
    }
    if (operator.equals(StructureSyntax.JSON_TABLE)) {
      parseColumns(operands);
    } else if (tokens.consume("returning")) {
      addClause(operands, "RETURNING", parser.Type());
      skipFormatClause();
    }
    parseOptions(operands);
    tokens.expect(")");
    return operator.createCall(parser.getSpanFrom(start), operands);
  }

  /** Parses the argument of JSON, which converts text to json. */
  private SqlNode parseDocument() throws ParseException {
    SqlNode document = parser.Expr();
    skipFormatClause();
    skipUniqueKeysClause("json");
    tokens.expect(")");
    return SqlNodeFactory.createCall(parser.getSpanFrom(start), "json", List.of(document));
  }

  private void skipFormatClause() {
    if (tokens.consume("format json") && tokens.isAt("encoding")) {
      throw createUnsupportedError("FORMAT JSON ENCODING", "pass the document as text");
    }
  }

  /** Skips WITHOUT UNIQUE KEYS, the default of the function {@code name}, and rejects WITH. */
  private void skipUniqueKeysClause(String name) {
    if (tokens.isAt("with unique")) {
      throw createUnsupportedError(
          name + " WITH UNIQUE KEYS", "test the result with IS JSON WITH UNIQUE KEYS");
    } else if (tokens.consume("without unique")) {
      tokens.consume("keys");
    }
  }

  /**
   * Parses JSON_ARRAY or JSON_OBJECT. Without pairs, json_object is the function of text arrays.
   */
  private SqlNode parseConstructor(String name) throws ParseException {
    boolean isObject = name.equals("json_object");
    if (!isObject && !name.equals("json_array")) {
      throw createUnsupportedError(name, "use json_agg, json_object_agg, to_json or a cast");
    } else if (parser.isAtQuery(1)) {
      throw createUnsupportedError(name + " of a query", "use json_agg");
    }
    List<SqlNode> arguments = new ArrayList<>();
    boolean hasPairs = tokens.isAt(")") || tokens.isAt("returning");
    for (boolean hasNext = !hasPairs; hasNext; hasNext = tokens.consume(",")) {
      boolean isFirst = arguments.isEmpty();
      arguments.add(parser.Expr());
      if (isObject && (hasPairs || isFirst) && (tokens.consume("value") || tokens.consumeColon())) {
        hasPairs = true;
        arguments.add(parser.Expr());
      } else if (hasPairs) {
        throw new ParseException();
      }
      if (tokens.consume("format json")) {
        SqlNode value = arguments.removeLast();
        arguments.add(StructureSyntax.createFunctionCall(value, "format_json", value));
      }
    }
    if (isObject && !hasPairs) {
      tokens.expect(")");
      return SqlNodeFactory.createCall(parser.getSpanFrom(start), name, arguments);
    }
    boolean omitsNulls =
        tokens.consume("absent on null") || (!tokens.consume("null on null") && !isObject);
    skipUniqueKeysClause(name);
    SqlParserPos position = parser.getSpanFrom(start);
    List<SqlNode> operands =
        new ArrayList<>(
            List.of(
                new SqlNodeList(arguments, position),
                SqlLiteral.createBoolean(omitsNulls, position)));
    if (tokens.consume("returning")) {
      operands.add(parser.Type());
      skipFormatClause();
    }
    tokens.expect(")");
    return (isObject ? StructureSyntax.JSON_OBJECT : StructureSyntax.JSON_ARRAY)
        .createCall(parser.getSpanFrom(start), operands);
  }

  private SyntaxError createUnsupportedError(String construct, String alternative) {
    return new SyntaxError(
        SqlState.FEATURE_NOT_SUPPORTED,
        parser.getSpanFrom(start),
        construct + " is not supported: " + alternative);
  }

  private void addClause(List<SqlNode> clauses, String name, SqlNode... operands) {
    clauses.add(
        StructureSyntax.createOperator(name).createCall(parser.getSpanFrom(start), operands));
  }

  private void skipPathName() throws ParseException {
    if (tokens.consume("as")) {
      parser.SimpleIdentifier();
    }
  }

  private void parseColumns(List<SqlNode> clauses) throws ParseException {
    parser.enterNesting();
    tokens.expect("columns (");
    do {
      List<SqlNode> operands = new ArrayList<>();
      String kind = "NESTED";
      if (tokens.consume("nested path")
          || (parser.getToken(2).image.startsWith("'") && tokens.consume("nested"))) {
        operands.add(parser.StringLiteral());
        skipPathName();
        parseColumns(operands);
      } else {
        operands.add(parser.SimpleIdentifier());
        kind = tokens.consume("for ordinality") ? "ORDINALITY" : "COLUMN";
      }
      if (kind.equals("COLUMN")) {
        parseColumnClauses(operands);
      }
      addClause(clauses, kind, operands.toArray(SqlNode[]::new));
    } while (tokens.consume(","));
    tokens.expect(")");
    parser.leaveNesting();
  }

  /** Adds the path, which defaults to the member with the column's name, and the clauses. */
  private void parseColumnClauses(List<SqlNode> operands) throws ParseException {
    StringBuilder defaultPath = new StringBuilder("$.");
    JsonbValues.appendString(defaultPath, ((SqlIdentifier) operands.getFirst()).getSimple());
    operands.add(SqlLiteral.createCharString(defaultPath.toString(), parser.getSpanFrom(start)));
    addClause(operands, "RETURNING", parser.Type());
    if (tokens.consume("format json")) {
      addClause(operands, "QUERY");
    } else if (tokens.consume("exists")) {
      addClause(operands, "EXISTS");
    }
    if (tokens.consume("path")) {
      operands.set(1, parser.StringLiteral());
    }
    parseOptions(operands);
  }

  private void parseOptions(List<SqlNode> clauses) throws ParseException {
    boolean hasWrapper = tokens.consume("with");
    if (hasWrapper || tokens.consume("without")) {
      if (tokens.consume("conditional")) {
        addClause(clauses, "CONDITIONAL");
      }
      tokens.consume("unconditional");
      tokens.consume("array");
      tokens.expect("wrapper");
      addClause(clauses, "QUERY");
      if (hasWrapper) {
        addClause(clauses, "WRAPPER");
      }
    }
    if (tokens.isAt("omit quotes")) {
      addClause(clauses, "OMIT_QUOTES");
    }
    if (tokens.consume("omit quotes") || tokens.consume("keep quotes")) {
      tokens.consume("on scalar string");
      addClause(clauses, "QUERY");
    }
    while (!tokens.isAt(")") && !tokens.isAt(",")) {
      SqlNode result = tokens.consume("error") ? null : parseBehaviorResult();
      String event = tokens.consume("on empty") ? "ON_EMPTY" : "ON_ERROR";
      if (event.equals("ON_ERROR")) {
        tokens.expect("on error");
      }
      if (result == null) {
        addClause(clauses, "ERROR_" + event);
      } else {
        addClause(clauses, event, result);
      }
    }
  }

  private SqlNode parseBehaviorResult() throws ParseException {
    SqlParserPos position = parser.getSpanFrom(start);
    if (tokens.consume("empty object")) {
      return SqlLiteral.createCharString("{}", position);
    } else if (tokens.consume("empty array") || tokens.consume("empty")) {
      return SqlLiteral.createCharString("[]", position);
    } else if (tokens.consume("unknown")) {
      return SqlLiteral.createNull(position);
    } else if (List.of("null", "true", "false").stream().noneMatch(tokens::isAt)) {
      tokens.expect("default");
    }
    return parser.Expr();
  }

  /** Parses the rest of {@code value IS [NOT] JSON}. */
  SqlNode parsePredicate(SqlNode value, boolean isNegated) {
    String itemType = "value";
    for (String candidate : List.of("value", "scalar", "array", "object")) {
      if (tokens.consume(candidate)) {
        itemType = candidate;
        break;
      }
    }
    boolean requiresUniqueKeys = tokens.consume("with unique");
    if (requiresUniqueKeys || tokens.consume("without unique")) {
      tokens.consume("keys");
    }
    SqlParserPos position = parser.getSpanFrom(start);
    SqlNode predicate =
        StructureSyntax.IS_JSON.createCall(
            position,
            value,
            SqlLiteral.createCharString(itemType, position),
            SqlLiteral.createBoolean(requiresUniqueKeys, position));
    return isNegated ? SqlStdOperatorTable.NOT.createCall(position, predicate) : predicate;
  }
}
