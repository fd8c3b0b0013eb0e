package dev.setwise.planner.bind.oracle;

import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.type.TypeKind;
import dev.setwise.planner.parse.TypeName;
import java.time.ZoneId;
import java.util.List;
import java.util.Locale;
import org.apache.calcite.sql.SqlBinaryOperator;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;
import org.jspecify.annotations.Nullable;

/**
 * A function call, operator, cast or SYSDATE, with its bound arguments.
 *
 * @param name the name by which {@link OracleDifferences} lists it
 */
public record OracleCall(String name, SqlNode node, List<Expr> args, ZoneId zone) {
  /** Returns the name of {@code node}, such as "substr", "/" or "cast", or an empty string. */
  public static String getName(SqlNode node) {
    if (node instanceof SqlIdentifier identifier) {
      return identifier.isStar() ? "" : String.join(".", identifier.names);
    }
    if (!(node instanceof SqlCall call)) {
      return "";
    }
    return switch (call.getKind()) {
      case OTHER_FUNCTION -> String.join(".", call.getOperator().getNameAsId().names);
      case CAST -> "cast";
      case LIKE -> "like";
      case EQUALS,
          NOT_EQUALS,
          LESS_THAN,
          LESS_THAN_OR_EQUAL,
          GREATER_THAN,
          GREATER_THAN_OR_EQUAL,
          BETWEEN ->
          "compare";
      default ->
          call.getOperator() instanceof SqlBinaryOperator ? call.getOperator().getName() : "";
    };
  }

  /** Returns the operands of {@code node} that are values. */
  public static List<SqlNode> getOperands(SqlNode node) {
    return node instanceof SqlCall call
        ? call.getKind() == SqlKind.CAST ? List.of(call.<SqlNode>operand(0)) : call.getOperandList()
        : List.of();
  }

  int countArgs() {
    return args.size();
  }

  TypeKind getKind(int index) {
    return args.get(index).type().kind();
  }

  boolean isDateTime(int index) {
    return ImplicitConversions.isDateTime(getKind(index));
  }

  /** Returns the value of a text argument if it is a constant; otherwise null. */
  @Nullable String findText(int index) {
    return index < args.size()
            && args.get(index) instanceof Literal constant
            && constant.value() instanceof String text
        ? text
        : null;
  }

  /** Returns whether an argument is constant text that matches {@code regex}. */
  boolean matchesText(int index, String regex) {
    String text = findText(index);
    return text != null && text.matches(regex);
  }

  /** Returns whether an argument is an integer constant below {@code bound}. */
  boolean isIntegerBelow(int index, long bound) {
    Long number = findInteger(index);
    return number != null && number < bound;
  }

  /** Returns the value of an integer argument if it is a constant; otherwise null. */
  @Nullable Long findInteger(int index) {
    return index < args.size()
            && args.get(index) instanceof Literal constant
            && constant.value() instanceof Long number
        ? number
        : null;
  }

  /** Returns the constant text of an argument, or throws an error that names {@code parameter}. */
  String requireText(int index, String parameter) {
    String text = findText(index);
    if (text == null) {
      throw SqlTemplates.createUnsupportedError(
          name.toUpperCase(Locale.ROOT) + " with a " + parameter + " that is not a constant",
          "Use CASE with a call for each " + parameter + ".");
    }
    return text;
  }

  boolean isNonNullConstant(int index) {
    return args.get(index) instanceof Literal constant && constant.value() != null;
  }

  /**
   * Returns the placeholder of an argument, or {@code defaultSql} if the call has no such argument.
   */
  String getPlaceholder(int index, String defaultSql) {
    return index < args.size() ? "$" + (index + 1) : defaultSql;
  }

  /** Returns the placeholder of a text argument, with NULL replaced by an empty string. */
  String getPlaceholderOrEmpty(int index) {
    return index >= args.size()
        ? "''"
        : isNonNullConstant(index) ? "$" + (index + 1) : "coalesce($" + (index + 1) + ", '')";
  }

  boolean isCastTo(String typeName) {
    TypeName type = ((SqlCall) node).operand(1);
    return type.getCanonicalName().equals(typeName) && type.getDimensions() == 0;
  }

  /**
   * Returns whether an argument is evidently of Oracle's type TIMESTAMP. Any other timestamp, such
   * as a column, stands for Oracle's DATE.
   */
  boolean isOracleTimestamp(int index) {
    return ImplicitConversions.isOracleTimestamp(args.get(index), getOperands(node).get(index));
  }
}
