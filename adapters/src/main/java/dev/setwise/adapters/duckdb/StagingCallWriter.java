package dev.setwise.adapters.duckdb;

import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.function.ExprEvaluator;
import dev.setwise.core.function.FunctionResolver;
import dev.setwise.core.function.JsonExtractor;
import dev.setwise.core.function.JsonTypes;
import dev.setwise.core.function.SortKeys;
import dev.setwise.core.sql.FunctionTable;
import dev.setwise.core.sql.Inexact;
import dev.setwise.core.sql.SqlFragment;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Writes the SQL by which staging calls the Java implementations in {@link StagingFunctions}. */
final class StagingCallWriter {
  private static final String ATOM =
      "(?:[A-Za-z0-9 ,:;@/_%=<>!#'\"&~.-]|\\\\[d.+*?()|$^-]|\\[\\^?(?:a-z|A-Z|0-9|[A-Za-z0-9 ,.:@_%+])+-?])";

  /**
   * Matches regular expressions of anchors, groups, alternations and simple classes, with no
   * Unicode-dependent escape.
   */
  private static final String PORTABLE_REGEX =
      "(?:[|^$]|\\((?!\\?)|(?:" + ATOM + "|\\))(?:[*+?]|\\{\\d\\d?(?:,\\d?\\d?)?})?)*";

  /** Matches the SQL of a Java cast or extraction, and captures its key and arguments. */
  private static final Pattern JSON_UDF_CALL =
      Pattern.compile(
          "CAST\\(setwise\\('((?:cast|extract_json)\\([^']*)', (.*)\\) AS VARCHAR\\)",
          Pattern.DOTALL);

  private StagingCallWriter() {}

  /**
   * Writes {@code call} from the function table if that translation is exact, and otherwise as a
   * Java UDF call.
   */
  static String writeCall(
      Call call, List<SqlFragment> args, Function<List<SqlFragment>, String> templateWriter) {
    try {
      return templateWriter.apply(args);
    } catch (Inexact e) {
      if (!ExprEvaluator.isImplemented(call)) {
        throw e;
      }
      return ExprEvaluator.canEvaluate(call)
          ? writeJavaCall(call, args)
          : writeWithBoundArguments(args, templateWriter);
    }
  }

  /**
   * Evaluates each argument once, for a template that repeats its arguments and has no Java
   * implementation.
   */
  private static String writeWithBoundArguments(
      List<SqlFragment> args, Function<List<SqlFragment>, String> templateWriter) {
    List<SqlFragment> boundArguments = new ArrayList<>();
    for (SqlFragment arg : args) {
      boundArguments.add(
          new SqlFragment(
              "v[" + (boundArguments.size() + 1) + "]", new Column("v", arg.getType())));
    }
    return "list_transform([["
        + SqlFragment.joinWithCommas(args, SqlFragment::sql)
        + "]], lambda v: "
        + templateWriter.apply(boundArguments)
        + ")[1]";
  }

  static String expandPlaceholder(String name, Call call, List<SqlFragment> args) {
    return switch (name) {
      case "else" -> writeJavaCall(call, args);
      case "ordinary" -> writeRangeCheck(args);
      case "strftime" -> StrftimeTranslator.translateFormat(args.get(0).sql(), args.get(1).expr());
      case "quotient" -> writeQuotientArguments(args);
      case "re2" -> {
        if (args.get(1).expr() instanceof Literal constant
            && constant.value() instanceof String regex
            && regex.length() < 200
            && regex.matches(PORTABLE_REGEX)
            && !regex.matches(".*\\)\\{.*")
            && !FunctionResolver.canFail(call)) {
          yield args.get(1).sql();
        }
        throw new Inexact("this regular expression");
      }
      default -> throw new IllegalStateException("unknown template placeholder {" + name + "}");
    };
  }

  private static String writeRangeCheck(List<SqlFragment> args) {
    StringJoiner predicates = new StringJoiner(" AND ");
    for (SqlFragment arg : args) {
      String range =
          switch (arg.getKind()) {
            case DATE, TIMESTAMP ->
                "#'1000-01-01' AND #'9999-12-31'".replace("#", arg.getKind() + " ");
            case INT -> "-1000000 AND 1000000";
            case INTERVAL -> "INTERVAL '-1000 years' AND INTERVAL '1000 years'";
            default -> null;
          };
      if (range != null) {
        predicates.add(arg.sql() + " BETWEEN " + range);
      }
    }
    return predicates.toString();
  }

  /** Writes the unscaled operands and the difference between their scales. */
  private static String writeQuotientArguments(List<SqlFragment> args) {
    SqlFragment divisor = args.get(1);
    return SqlFragment.joinWithCommas(args, StagingCallWriter::writeUnscaledValue)
        + ", "
        + (args.get(0).getType().scale() - divisor.getType().scale());
  }

  /** Multiplying by one ulp moves the decimal point and preserves the digits. */
  private static String writeUnscaledValue(SqlFragment number) {
    int scale = number.getType().scale();
    int shift = DataType.MAX_DECIMAL_DIGITS - scale;
    return ("CAST(" + number.sql() + " AS DECIMAL(38," + scale + "))")
        + (" * CAST('"
            + BigDecimal.valueOf(1, shift).toPlainString()
            + "' AS DECIMAL(38,"
            + shift
            + "))");
  }

  private static String writeJavaCall(Call call, List<SqlFragment> args) {
    if (call.hasName("->") || call.hasName("->>")) {
      return writeExtraction(call, args);
    }
    return writeCastFromText(call.type(), writeUdfInvocation(call, args));
  }

  /**
   * Writes {@code ->} or {@code ->>}. If the operand is another extraction or a cast from text to
   * jsonb, both become one UDF call, which materializes no intermediate document.
   */
  private static String writeExtraction(Call call, List<SqlFragment> args) {
    List<Expr> operands = new ArrayList<>(call.args());
    String operandSql = args.getFirst().sql();
    Matcher innerUdf = JSON_UDF_CALL.matcher(operandSql);
    if (args.getFirst().expr() instanceof Call inner
        && (inner.hasName("->") || (inner.hasName(Call.CAST) && JsonTypes.isJsonb(inner.type())))
        && innerUdf.matches()
        && StagingFunctions.findCall(innerUdf.group(1)) instanceof Call innerCall
        && innerCall.type().equals(inner.type())
        && (innerCall.hasName(JsonExtractor.FUNCTION)
            || innerCall.getArgument(0).type().kind() == TypeKind.TEXT)) {
      operands.removeFirst();
      operands.addAll(0, innerCall.args());
      operandSql = innerUdf.group(2);
    }
    String key =
        StagingFunctions.registerCall(new Call(JsonExtractor.FUNCTION, operands, call.type()));
    return writeCastFromText(
        call.type(),
        "setwise(%s, %s, %s)"
            .formatted(
                DuckDbTypeMapping.quoteString(key), operandSql, writeCastToText(args.get(1))));
  }

  static String writeUdfInvocation(Call call, List<SqlFragment> args) {
    return "setwise("
        + DuckDbTypeMapping.quoteString(StagingFunctions.registerCall(call))
        + ", "
        + SqlFragment.joinWithCommas(args, StagingCallWriter::writeCastToText)
        + ")";
  }

  static String writeAggregate(
      AggregateCall call, List<SqlFragment> args, FunctionTable.Clauses clauses) {
    if (!SortKeys.isComparable(args.get(0).getType())
        && (call.distinct() || !call.name().endsWith("array_agg"))) {
      throw new Inexact(call.name() + "(" + args.get(0).getType() + ")");
    }
    String lists =
        SqlFragment.joinWithCommas(
            args,
            arg ->
                "CAST(to_json(list("
                    + writeCastToText(arg)
                    + clauses.order()
                    + ")"
                    + clauses.over()
                    + ") AS VARCHAR)");
    return writeCastFromText(
        call.type(),
        "setwise("
            + DuckDbTypeMapping.quoteString(StagingFunctions.registerCall(call))
            + ", "
            + lists
            + ")");
  }

  private static String writeCastToText(SqlFragment value) {
    if (value.getKind() == TypeKind.BYTES) {
      return "hex(" + value.sql() + ")";
    }
    return DuckDbTypeMapping.getTypeName(value.getType()).equals("VARCHAR")
        ? value.sql()
        : "CAST(" + value.sql() + " AS VARCHAR)";
  }

  static String writeCastFromText(DataType type, String sql) {
    return type.kind() == TypeKind.BYTES
        ? "from_hex(" + sql + ")"
        : "CAST(" + sql + " AS " + DuckDbTypeMapping.getTypeName(type) + ")";
  }
}
