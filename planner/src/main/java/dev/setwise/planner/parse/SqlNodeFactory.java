package dev.setwise.planner.parse;

import dev.setwise.core.error.SqlState;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.apache.calcite.sql.JoinConditionType;
import org.apache.calcite.sql.JoinType;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlFunctionCategory;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlJoin;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlLiteral;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;
import org.apache.calcite.sql.SqlNumericLiteral;
import org.apache.calcite.sql.SqlOperator;
import org.apache.calcite.sql.SqlOrderBy;
import org.apache.calcite.sql.SqlPrefixOperator;
import org.apache.calcite.sql.SqlUnresolvedFunction;
import org.apache.calcite.sql.SqlWith;
import org.apache.calcite.sql.fun.SqlStdOperatorTable;
import org.apache.calcite.sql.parser.SqlParserPos;
import org.jspecify.annotations.Nullable;

/** Builds the parse tree nodes that are too complex to construct inline in the grammar. */
public final class SqlNodeFactory {
  private SqlNodeFactory() {}

  static SqlParserPos getTokenPosition(Token token) {
    return new SqlParserPos(token.beginLine, token.beginColumn, token.endLine, token.endColumn);
  }

  static SqlIdentifier createIdentifier(List<Token> parts) {
    List<String> names = new ArrayList<>();
    List<SqlParserPos> positions = new ArrayList<>();
    for (Token part : parts) {
      names.add(
          part.kind == SetwiseParserConstants.STAR ? "" : LiteralParser.parseIdentifier(part));
      positions.add(
          getTokenPosition(part)
              .withQuoting(part.kind == SetwiseParserConstants.QUOTED_IDENTIFIER));
    }
    return new SqlIdentifier(names, null, SqlParserPos.sum(positions), positions);
  }

  static SqlIdentifier createQualifiedStar(SqlIdentifier table, SqlParserPos star) {
    return table.plus("", star);
  }

  /** Removes the qualifier pg_catalog, which is the schema of built-in functions and types. */
  static SqlIdentifier stripPgCatalog(SqlIdentifier name) {
    return name.names.size() == 2 && name.names.get(0).equals("pg_catalog")
        ? name.getComponent(1)
        : name;
  }

  public static SqlNode createCall(SqlParserPos pos, String name, List<SqlNode> arguments) {
    return createCall(pos, new SqlIdentifier(name, pos), null, arguments);
  }

  static SqlNode createCall(
      SqlParserPos pos,
      SqlIdentifier name,
      @Nullable SqlLiteral distinct,
      List<SqlNode> arguments) {
    return new SqlUnresolvedFunction(
            stripPgCatalog(name), null, null, null, null, SqlFunctionCategory.USER_DEFINED_FUNCTION)
        .createCall(distinct, pos, arguments);
  }

  /**
   * Negates {@code value}. The sign is folded into a literal, so that the minimum integer has an
   * integer type.
   */
  static SqlNode createNegation(SqlParserPos pos, SqlNode value) {
    return value instanceof SqlNumericLiteral number
        ? SqlLiteral.createNegative(number, pos)
        : SqlStdOperatorTable.UNARY_MINUS.createCall(pos, value);
  }

  static SqlNode createPrefixCall(SqlParserPos pos, String symbol, SqlNode operand) {
    return new SqlPrefixOperator(symbol, SqlKind.OTHER, 34, null, null, null)
        .createCall(pos, operand);
  }

  /**
   * Creates {@code value IS [NOT] [form] NORMALIZED}. Without a form, both tokens are the keyword.
   */
  static SqlNode createNormalizationTest(
      SqlParserPos pos, SqlNode value, Token form, Token keyword, boolean negated) {
    if (!keyword.image.equalsIgnoreCase("normalized")) {
      throw new SyntaxError(getTokenPosition(form), "NORMALIZED is expected after " + form.image);
    }
    String formName =
        form.image.equalsIgnoreCase("normalized") ? "NFC" : form.image.toUpperCase(Locale.ROOT);
    SqlNode test =
        createCall(
            pos, "is_normalized", List.of(value, SqlLiteral.createCharString(formName, pos)));
    return negated ? SqlStdOperatorTable.NOT.createCall(pos, test) : test;
  }

  /** Returns whether {@code name} starts SQL/XML syntax, which has no function in any catalog. */
  static boolean isXmlConstructor(Token name) {
    return name.image.regionMatches(true, 0, "xml", 0, 3)
        && name.image.matches(
            "(?i)xml(concat|element|exists|forest|parse|pi|root|serialize|table)");
  }

  static SyntaxError createXmlConstructorError(Token name) {
    return new SyntaxError(
        SqlState.FEATURE_NOT_SUPPORTED,
        getTokenPosition(name),
        "the SQL/XML syntax "
            + name.image.toUpperCase(Locale.ROOT)
            + " is not supported: use a cast to xml or text, xpath, or a view in the database");
  }

  static SyntaxError createEmptyRowError(SqlParserPos pos) {
    return new SyntaxError(
        SqlState.FEATURE_NOT_SUPPORTED,
        pos,
        "ROW() without fields is not supported: use ROW(NULL), or '{}'::json for an empty object");
  }

  static SqlNode createNormalizeCall(SqlParserPos pos, List<SqlNode> arguments) {
    if (arguments.getLast() instanceof SqlIdentifier form
        && arguments.size() == 2
        && form.toString().matches("nfk?[cd]")) {
      arguments.set(1, SqlLiteral.createCharString(form.toString().toUpperCase(Locale.ROOT), pos));
    }
    return createCall(pos, "normalize", arguments);
  }

  /** Combines {@code terms} with AND or OR, in order, into a tree of logarithmic depth. */
  static SqlNode createBalancedTree(SqlParserPos pos, SqlOperator operator, List<SqlNode> terms) {
    if (terms.size() == 1) {
      return terms.get(0);
    }
    List<SqlNode> left = terms.subList(0, (terms.size() + 1) / 2);
    List<SqlNode> right = terms.subList(left.size(), terms.size());
    return operator.createCall(
        pos,
        createBalancedTree(left.get(0).getParserPosition(), operator, left),
        createBalancedTree(right.get(0).getParserPosition(), operator, right));
  }

  /** Calcite quantifies only comparisons, so another operator is applied to each element. */
  static SqlNode createQuantifiedComparison(
      SqlParserPos pos, SqlOperator operator, boolean isAll, SqlNode left, SqlNodeList list) {
    // Oracle writes ANY (1, 2) for ANY (ARRAY[1, 2]).
    SqlNode right =
        list.size() == 1
            ? list.get(0)
            : SqlStdOperatorTable.ARRAY_VALUE_CONSTRUCTOR.createCall(
                list.getParserPosition(), list.getList());
    SqlKind kind = operator.getKind();
    if (kind.belongsTo(SqlKind.BINARY_COMPARISON)) {
      return (isAll ? SqlStdOperatorTable.all(kind) : SqlStdOperatorTable.some(kind))
          .createCall(pos, left, right);
    }
    if (right.getKind() != SqlKind.ARRAY_VALUE_CONSTRUCTOR
        || ((SqlCall) right).operandCount() == 0) {
      return QuantifiedOperator.of(operator, isAll, pos).createCall(pos, left, right);
    }
    return createBalancedTree(
        pos,
        isAll ? SqlStdOperatorTable.AND : SqlStdOperatorTable.OR,
        ((SqlCall) right)
            .getOperandList().stream()
                .<SqlNode>map(element -> operator.createCall(pos, left, element))
                .toList());
  }

  /** Creates a join. {@code condition} is an expression for ON, and a list of names for USING. */
  static SqlNode createJoin(
      SqlParserPos pos,
      SqlNode left,
      SqlLiteral natural,
      SqlLiteral type,
      SqlNode right,
      @Nullable SqlNode condition) {
    if (natural.booleanValue() && type.getValue() == JoinType.CROSS) {
      throw new SyntaxError(natural.getParserPosition(), "a CROSS JOIN cannot be NATURAL");
    }
    JoinConditionType conditionType =
        condition == null
            ? JoinConditionType.NONE
            : condition instanceof SqlNodeList ? JoinConditionType.USING : JoinConditionType.ON;
    return new SqlJoin(pos, left, natural, type, right, conditionType.symbol(pos), condition);
  }

  /**
   * As in PostgreSQL, the clauses after a parenthesized query are merged with those inside the
   * parentheses.
   */
  static SqlNode createOrderBy(
      SqlParserPos pos,
      SqlNode query,
      SqlNodeList order,
      @Nullable SqlNode offset,
      @Nullable SqlNode fetch) {
    if (order.isEmpty() && offset == null && fetch == null) {
      return query;
    }
    if (query instanceof SqlWith with) {
      return new SqlWith(pos, with.withList, createOrderBy(pos, with.body, order, offset, fetch));
    }
    if (query instanceof SqlOrderBy inner) {
      mergeClause(
          "ORDER BY",
          inner.orderList.isEmpty() ? null : inner.orderList,
          order.isEmpty() ? null : order);
      return new SqlOrderBy(
          pos,
          inner.query,
          order.isEmpty() ? inner.orderList : order,
          mergeClause("OFFSET", inner.offset, offset),
          mergeClause("LIMIT", inner.fetch, fetch));
    }
    return new SqlOrderBy(pos, query, order, offset, fetch);
  }

  private static @Nullable SqlNode mergeClause(
      String clause, @Nullable SqlNode inner, @Nullable SqlNode outer) {
    if (inner != null && outer != null) {
      throw new SyntaxError(outer.getParserPosition(), "a query can have only one " + clause);
    }
    return inner == null ? outer : inner;
  }
}
