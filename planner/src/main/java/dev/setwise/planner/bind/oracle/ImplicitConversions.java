package dev.setwise.planner.bind.oracle;

import static dev.setwise.planner.bind.oracle.ImplicitConversions.Target.ANY;
import static dev.setwise.planner.bind.oracle.ImplicitConversions.Target.CHARACTER;
import static dev.setwise.planner.bind.oracle.ImplicitConversions.Target.DATE;
import static dev.setwise.planner.bind.oracle.ImplicitConversions.Target.INTEGER;
import static dev.setwise.planner.bind.oracle.ImplicitConversions.Target.INTERVAL;
import static dev.setwise.planner.bind.oracle.ImplicitConversions.Target.NUMBER;
import static dev.setwise.planner.bind.oracle.ImplicitConversions.Target.TEXT;

import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.type.TypeKind;
import dev.setwise.planner.parse.TypeName;
import java.util.List;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlNode;
import org.jspecify.annotations.Nullable;

/** Oracle's implicit conversions, with its default NLS settings, as {@link SqlTemplates}. */
final class ImplicitConversions {
  /** The type to which an argument is converted. */
  enum Target {
    TEXT,
    /** Text that keeps the type char(n), and so its comparison without trailing spaces. */
    CHARACTER,
    INTEGER,
    NUMBER,
    /** A number that is compared with an integer. */
    BIGINT,
    DATE,
    TIMESTAMPTZ,
    INTERVAL,
    ANY
  }

  private static final String DEFAULT_DATE_PATTERN =
      "^ *[0-9]{1,2}[^0-9A-Za-z]?[A-Za-z]{3}[^0-9A-Za-z]?[0-9]{1,4} *$";

  private ImplicitConversions() {}

  /**
   * Returns the parameter types of {@code function}, or null if no argument is converted. The last
   * one repeats.
   */
  static @Nullable List<Target> findParameterTypes(String function) {
    return switch (function) {
      case "||",
          "concat",
          "length",
          "lengthb",
          "ltrim",
          "rtrim",
          "btrim",
          "replace",
          "translate",
          "ascii",
          "like",
          "regexp_like",
          "to_clob",
          "to_dsinterval",
          "to_yminterval" ->
          List.of(TEXT);
      case "upper", "lower", "initcap", "nls_upper", "nls_lower" -> List.of(CHARACTER);
      case "substr" -> List.of(TEXT, INTEGER);
      case "instr" -> List.of(TEXT, TEXT, INTEGER);
      case "lpad", "rpad" -> List.of(TEXT, INTEGER, TEXT);
      case "regexp_replace" -> List.of(TEXT, TEXT, TEXT, INTEGER, INTEGER, TEXT);
      case "regexp_substr" -> List.of(TEXT, TEXT, INTEGER, INTEGER, TEXT, INTEGER);
      case "regexp_instr" -> List.of(TEXT, TEXT, INTEGER, INTEGER, INTEGER, TEXT, INTEGER);
      case "regexp_count" -> List.of(TEXT, TEXT, INTEGER, TEXT);
      case "chr" -> List.of(INTEGER);
      case "*",
          "/",
          "abs",
          "sign",
          "floor",
          "ceil",
          "mod",
          "remainder",
          "power",
          "sqrt",
          "exp",
          "ln",
          "log",
          "bitand",
          "sum",
          "avg",
          "dbms_random.value" ->
          List.of(NUMBER);
      case "numtodsinterval", "numtoyminterval" -> List.of(NUMBER, TEXT);
      case "add_months" -> List.of(DATE, INTEGER);
      case "last_day", "months_between" -> List.of(DATE);
      case "next_day" -> List.of(DATE, TEXT);
      case "extract" -> List.of(ANY, INTERVAL);
      default -> null;
    };
  }

  /** Returns the type to which a value is converted when it meets a value of {@code kind}. */
  static Target getTarget(TypeKind kind) {
    if (kind == TypeKind.TIMESTAMPTZ) {
      return Target.TIMESTAMPTZ;
    }
    return kind.isText()
        ? CHARACTER
        : kind.isNumber()
            ? NUMBER
            : isDateTime(kind) ? DATE : kind == TypeKind.INTERVAL ? INTERVAL : ANY;
  }

  static boolean isDateTime(TypeKind kind) {
    return kind == TypeKind.DATE || kind == TypeKind.TIMESTAMP || kind == TypeKind.TIMESTAMPTZ;
  }

  static boolean isOracleTimestamp(Expr value, SqlNode node) {
    return value.type().kind() == TypeKind.TIMESTAMPTZ
        || switch (OracleCall.getName(node)) {
          case "to_timestamp", "localtimestamp" -> true;
          case "cast" ->
              ((SqlCall) node).<TypeName>operand(1).getCanonicalName().equals("timestamp");
          default -> false;
        };
  }

  /** Returns the template that converts {@code value}, or null if it needs no conversion. */
  static @Nullable String findTemplate(Expr value, SqlNode node, Target target) {
    TypeKind kind = value.type().kind();
    boolean isString = kind.isText() || kind == TypeKind.UNKNOWN;
    return switch (target) {
      case TEXT ->
          kind == TypeKind.CHAR && value.type().precision() > 0
              ? "rpad($1, " + value.type().precision() + ")"
              : findTextTemplate(value, node);
      case CHARACTER -> findTextTemplate(value, node);
      case INTEGER ->
          kind == TypeKind.UNKNOWN
              ? "CAST($1 AS int)"
              : isString || (kind.isNumber() && !kind.isInteger())
                  ? "CAST(trunc(CAST($1 AS numeric)) AS int)"
                  : null;
      case NUMBER -> isString ? "CAST($1 AS numeric)" : null;
      case BIGINT -> isString ? "CAST($1 AS bigint)" : null;
      case DATE -> isString ? findDateTemplate(value, "timestamp") : null;
      case TIMESTAMPTZ -> isString ? findDateTemplate(value, "timestamptz") : null;
      // The difference of two TIMESTAMP columns was bound as a number of days.
      case INTERVAL ->
          kind.isNumber()
              ? "justify_hours(round(CAST($1 AS numeric) * 86400, 6) * interval '1 second')"
              : null;
      case ANY -> null;
    };
  }

  private static @Nullable String findTextTemplate(Expr value, SqlNode node) {
    TypeKind kind = value.type().kind();
    if (kind.isFixedPoint() && value.type().scale() == 0) {
      return "CAST($1 AS text)";
    } else if (kind.isNumber()) {
      return "regexp_replace(CAST(trim_scale(CAST($1 AS numeric)) AS text), '^(-?)0[.]', '\\1.')";
    } else if (!isDateTime(kind)) {
      return null;
    }
    return "to_char($1, 'DD-MON-YY"
        + (isOracleTimestamp(value, node) ? " HH.MI.SS.US AM" : "")
        + (kind == TypeKind.TIMESTAMPTZ ? " TZH:TZM')" : "')");
  }

  /** Accepts Oracle's default format DD-MON-RR, and what PostgreSQL accepts. */
  private static String findDateTemplate(Expr value, String typeName) {
    String defaultFormat = "to_date($1, 'DD-MON-RR')";
    String cast = "CAST($1 AS " + typeName + ")";
    if (value instanceof Literal constant) {
      return String.valueOf(constant.value()).matches(DEFAULT_DATE_PATTERN) ? defaultFormat : cast;
    }
    return value.type().kind() == TypeKind.UNKNOWN
        ? cast
        : "CASE WHEN $1 ~ '"
            + DEFAULT_DATE_PATTERN
            + "' THEN "
            + defaultFormat
            + " ELSE "
            + cast
            + " END";
  }
}
