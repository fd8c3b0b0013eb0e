package dev.setwise.planner.bind.oracle;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.parser.SqlParserPos;
import org.jspecify.annotations.Nullable;

/**
 * The table of calls whose meaning in Oracle differs from PostgreSQL's. The Oracle dialect binds a
 * row's template in place of the call. In the default dialect, the linter suggests it.
 */
public final class OracleDifferences {
  /**
   * One row of the table.
   *
   * @param condition whether Oracle's result can differ for a call
   * @param template returns the call's meaning in Oracle, as one of the {@link SqlTemplates}
   * @param lintCondition whether a call that is valid in both dialects is likely to expect Oracle's
   *     result
   * @param message the linter's message
   */
  public record Difference(
      Predicate<OracleCall> condition,
      Function<OracleCall, String> template,
      Predicate<OracleCall> lintCondition,
      String message) {}

  /** The rows by the name of the call. The first whose condition holds applies. */
  private static final Map<String, List<Difference>> ROWS = new HashMap<>();

  static {
    addNumberRows();
    addTextRows();
    addDateRows();
    addFunctionsOfOracleOnly();
  }

  private OracleDifferences() {}

  private static void addNumberRows() {
    addClash(
        "/",
        call -> call.getKind(0).isInteger() && call.getKind(1).isInteger(),
        _ -> "CAST($1 AS numeric) / $2",
        "dividing whole numbers drops the fraction here: 7 / 2 is 3");
    addClash(
        "mod",
        call ->
            call.countArgs() == 2
                && (call.findInteger(1) == null
                    || call.findInteger(1) == 0
                    || call.getKind(0).isFloat()),
        call ->
            "CASE WHEN $2 = 0 THEN $1 ELSE "
                + (call.getKind(0).isFloat() || call.getKind(1).isFloat()
                    ? "mod(CAST($1 AS numeric), CAST($2 AS numeric))"
                    : "mod($1, NULLIF($2, 0))")
                + " END",
        call -> Objects.equals(call.findInteger(1), 0L),
        "MOD by 0 is an error here, where Oracle returns the dividend");
    addClash(
        "greatest least",
        call ->
            call.countArgs() > 1
                && IntStream.range(0, call.countArgs()).anyMatch(i -> !call.isNonNullConstant(i)),
        OracleDifferences::buildStrictExtreme,
        "GREATEST and LEAST ignore NULL here, where Oracle returns NULL");
    addTranslation(
        "*",
        call -> call.getKind(0).isInteger() && call.getKind(1).isInteger(),
        _ -> "CAST($1 AS bigint) * $2");
    for (int index : List.of(0, 1)) {
      addTranslation(
          "*",
          call -> isQuotient(call.args().get(index)) && call.findInteger(1 - index) != null,
          call -> buildQuotientProduct(Objects.requireNonNull(call.findInteger(1 - index))));
    }
    addTranslation(
        "round trunc floor ceil",
        call -> call.countArgs() == 1 && call.getKind(0).isInteger(),
        _ -> "$1");
    addTranslation(
        "round trunc",
        call -> call.countArgs() > 0 && call.getKind(0).isFloat(),
        call -> call.name() + "(CAST($1 AS numeric), " + call.getPlaceholder(1, "0") + ")");
    addTranslation(
        "power",
        call -> call.countArgs() == 2 && call.getKind(0).isInteger(),
        _ -> "power(CAST($1 AS numeric), $2)");
  }

  private static boolean isQuotient(Expr value) {
    return value.type().scale() == DataType.QUOTIENT_SCALE
        || (value.type().kind() == TypeKind.NUMERIC
            && value instanceof Call call
            && call.hasName("/"));
  }

  /**
   * Drops the digits that the quotient's rounding error reaches. Oracle has 38 digits, so users
   * expect {@code (end_date - start_date) * 24} to be a whole number of hours.
   */
  private static String buildQuotientProduct(long factor) {
    int uncertainDigits = (int) Math.ceil(Math.log10(Math.max(1, Math.abs((double) factor))));
    return "round($1 * $2, " + Math.max(0, DataType.QUOTIENT_SCALE - uncertainDigits) + ")";
  }

  private static String buildStrictExtreme(OracleCall call) {
    StringJoiner conditions = new StringJoiner(" AND ");
    StringJoiner args = new StringJoiner(", ");
    for (int i = 0; i < call.countArgs(); i++) {
      args.add("$" + (i + 1));
      if (!call.isNonNullConstant(i)) {
        conditions.add("$" + (i + 1) + " IS NOT NULL");
      }
    }
    return "CASE WHEN " + conditions + " THEN " + call.name() + "(" + args + ") END";
  }

  private static void addTextRows() {
    addClash(
        "||",
        call ->
            IntStream.range(0, 2)
                .allMatch(
                    i -> call.getKind(i) != TypeKind.OTHER && call.getKind(i) != TypeKind.BYTES),
        _ -> "concat($1, $2)",
        "|| with a NULL gives NULL here, where Oracle skips it");
    addClash(
        "substr",
        call ->
            call.countArgs() > 1
                && call.countArgs() < 4
                && (!isAtLeast(call.args().get(1), 1)
                    || (call.countArgs() == 3 && !isAtLeast(call.args().get(2), 0))),
        OracleDifferences::buildSubstring,
        call ->
            call.isIntegerBelow(1, 1)
                || OracleCall.getOperands(call.node()).get(1).getKind() == SqlKind.MINUS_PREFIX
                || call.isIntegerBelow(2, 0),
        "SUBSTR counts a position below 1 from before the start here, where Oracle reads 0 as 1 and counts a negative position from the end");
    addClash(
        "replace",
        call ->
            call.countArgs() == 2
                || (call.countArgs() == 3
                    && !(call.isNonNullConstant(1) && call.isNonNullConstant(2))),
        call ->
            "replace($1, "
                + call.getPlaceholderOrEmpty(1)
                + ", "
                + call.getPlaceholderOrEmpty(2)
                + ")",
        "REPLACE with a NULL search or replacement string gives NULL here, where Oracle reads it as an empty string");
    addClash(
        "like",
        call ->
            call.countArgs() == 2 && (call.findText(1) == null || call.findText(1).contains("\\")),
        call -> "$1 " + ((SqlCall) call.node()).getOperator().getName() + " $2 ESCAPE ''",
        call -> call.findText(1) != null,
        "a backslash is the escape character of LIKE here, where Oracle has none by default");
    addClash(
        "length",
        call ->
            call.countArgs() == 1
                && call.getKind(0) == TypeKind.CHAR
                && call.args().getFirst().type().precision() > 0,
        call -> "length(rpad($1, " + call.args().getFirst().type().precision() + "))",
        "LENGTH of a char(n) ignores its padding here, where Oracle counts it");
    addClash(
        "regexp_replace",
        call -> call.countArgs() > 1 && call.countArgs() < 7,
        RegexTranslations::buildReplace,
        call -> call.countArgs() == 3 || (call.countArgs() == 4 && call.getKind(3).isInteger()),
        "REGEXP_REPLACE replaces the first match here, where Oracle replaces every match");
    addClash(
        "regexp_like regexp_substr regexp_instr regexp_count",
        call -> call.countArgs() > 1,
        RegexTranslations::buildSearch,
        RegexTranslations::hasClashingFlag,
        "the flags n and m have other meanings here than in Oracle");
    addClash(
        "to_char",
        call -> call.countArgs() == 1,
        call ->
            Objects.requireNonNullElse(
                ImplicitConversions.findTemplate(
                    call.args().getFirst(),
                    OracleCall.getOperands(call.node()).getFirst(),
                    ImplicitConversions.Target.CHARACTER),
                "to_char($1)"),
        call -> call.isDateTime(0) || (call.getKind(0).isNumber() && !call.getKind(0).isInteger()),
        "TO_CHAR without a format gives 0.50 or 1980-12-17 here, where Oracle gives .5 or 17-DEC-80");
    addClash(
        "to_char",
        call -> call.countArgs() > 1 && call.countArgs() < 4 && call.getKind(0).isNumber(),
        NumberFormatModels::buildToChar,
        call -> call.matchesText(1, "(?i).*[$LX].*"),
        "$, L and X in a number format have other meanings here than in Oracle");
    addTranslation(
        "to_number",
        call -> call.countArgs() > 1 && call.countArgs() < 4,
        NumberFormatModels::buildToNumber);
  }

  /** Returns whether the integer {@code value} is known to be NULL or at least {@code minimum}. */
  private static boolean isAtLeast(Expr value, long minimum) {
    if (!(value instanceof Call call)) {
      return value instanceof Literal constant
          && constant.value() instanceof Long number
          && number >= minimum;
    } else if (call.hasName("+")
        && call.getArgument(1) instanceof Literal constant
        && constant.value() instanceof Long addend) {
      return isAtLeast(call.getArgument(0), minimum - addend);
    }
    return minimum <= 0
        && List.of("strpos", "instr", "length", "regexp_instr").contains(call.name());
  }

  private static String buildSubstring(OracleCall call) {
    String length =
        call.countArgs() == 2
            ? ""
            : isAtLeast(call.args().get(2), 0) ? ", $3" : ", greatest($3, 0)";
    Long constant = call.findInteger(1);
    if (constant != null && constant < 0) {
      String suffix = "right($1, " + -constant + ")";
      return "CASE WHEN length($1) >= "
          + -constant
          + " THEN "
          + (length.isEmpty() ? suffix : "substr(" + suffix + ", 1" + length + ")")
          + " END";
    }
    String start =
        isAtLeast(call.args().get(1), 1)
            ? "$2"
            : constant != null
                ? "1"
                : "CASE WHEN $2 >= 0 THEN greatest($2, 1) WHEN length($1) + $2 >= 0 THEN length($1) + $2 + 1 END";
    return "substr($1, " + start + length + ")";
  }

  private static void addDateRows() {
    addTranslation(
        "sysdate current_date",
        call -> call.countArgs() == 0,
        _ -> "date_trunc('second', localtimestamp)");

    addClash(
        "cast",
        call ->
            call.isCastTo("date")
                && (call.getKind(0) == TypeKind.TIMESTAMP
                    || call.getKind(0) == TypeKind.TIMESTAMPTZ),
        _ -> "date_trunc('second', CAST($1 AS timestamp))",
        OracleDifferences::hasCastKeyword,
        "a cast to DATE drops the time here, where Oracle keeps it");
    addClash(
        "-",
        call ->
            call.isDateTime(0)
                && call.isDateTime(1)
                && (call.getKind(0) != TypeKind.DATE || call.getKind(1) != TypeKind.DATE)
                && !call.isOracleTimestamp(0)
                && !call.isOracleTimestamp(1),
        _ -> "EXTRACT(EPOCH FROM $1 - $2) / 86400",
        "the difference of two times is an interval here, not a number of days");
    addTranslation(
        "+ -",
        call -> call.isDateTime(0) && call.getKind(1).isNumber() && !call.getKind(1).isInteger(),
        call -> "$1 " + call.name() + " round($2 * 86400) * interval '1 second'");
    addTranslation(
        "+",
        call -> call.isDateTime(1) && call.getKind(0).isNumber(),
        call ->
            call.getKind(0).isInteger()
                ? "$2 + $1"
                : "$2 + round($1 * 86400) * interval '1 second'");
    addTranslation(
        "trunc",
        call -> call.countArgs() == 2 && call.isDateTime(0) && call.findText(1) != null,
        call -> DateRounding.buildTruncation("$1", call.requireText(1, "format")));
    addTranslation(
        "round",
        call -> call.countArgs() > 0 && call.countArgs() < 3 && call.isDateTime(0),
        call ->
            DateRounding.buildRounding(
                call.countArgs() == 1 ? "DD" : call.requireText(1, "format")));
    addClash(
        "to_char",
        call -> call.countArgs() > 1 && call.countArgs() < 4 && call.isDateTime(0),
        DateFormatModels::buildToChar,
        DateFormatModels::hasFormatClash,
        "FM applies to one field here and to all that follow it in Oracle, and only Oracle reads a field in mixed case");
    addTranslation(
        "to_date",
        call -> call.countArgs() == 1,
        call ->
            call.getKind(0) == TypeKind.DATE
                ? "$1"
                : "date_trunc('second', CAST($1 AS timestamp))");
    addTranslation(
        "to_timestamp",
        call -> call.countArgs() == 1 && call.isDateTime(0),
        _ -> "CAST($1 AS timestamp)");
    addClash(
        "to_date to_timestamp to_timestamp_tz",
        call -> call.countArgs() > 1 && call.countArgs() < 4,
        DateFormatModels::buildToDate,
        DateFormatModels::hasParseClash,
        "TO_DATE drops the time here, where Oracle keeps it; and only Oracle takes a missing year, month or century from the current date");
  }

  /** Returns whether a cast is spelled CAST, rather than with PostgreSQL's {@code ::}. */
  private static boolean hasCastKeyword(OracleCall call) {
    SqlParserPos type = ((SqlCall) call.node()).operand(1).getParserPosition();
    SqlParserPos cast = call.node().getParserPosition();
    return type.getEndLineNum() != cast.getEndLineNum()
        || type.getEndColumnNum() != cast.getEndColumnNum();
  }

  private static void addFunctionsOfOracleOnly() {
    addFunction("lnnvl", 1, "$1 IS NOT TRUE");
    addFunction("nanvl", 2, "CASE WHEN CAST($1 AS float8) = 'NaN' THEN $2 ELSE $1 END");
    addFunction(
        "bitand",
        2,
        "CAST(trunc(CAST($1 AS numeric)) AS bigint) & CAST(trunc(CAST($2 AS numeric)) AS bigint)");
    addFunction(
        "remainder",
        2,
        "mod($1, $2) - CASE WHEN 2 * abs(mod($1, $2)) > abs($2) OR (2 * abs(mod($1, $2)) = abs($2) AND abs(mod($1, 2 * $2)) > abs($2)) THEN sign(CAST($1 AS numeric)) * abs($2) ELSE 0 END");
    addFunction("lengthb", 1, "octet_length($1)");
    addFunction("to_clob", 1, "$1");
    addFunction("empty_clob", 0, "CAST('' AS text)");
    addFunction("nls_upper", 1, "upper($1)");
    addFunction("nls_lower", 1, "lower($1)");
    addFunction("to_binary_double", 1, "CAST($1 AS float8)");
    addFunction("to_binary_float", 1, "CAST($1 AS float4)");
    addFunction(
        "to_dsinterval",
        1,
        "CASE WHEN $1 LIKE '-%' THEN -CAST(substr($1, 2) AS interval) ELSE CAST($1 AS interval) END");
    addFunction("to_yminterval", 1, "CAST($1 AS interval)");
    addFunction("sys_extract_utc", 1, "$1 AT TIME ZONE 'UTC'");
    addFunction("sys_guid", 0, "upper(replace(CAST(gen_random_uuid() AS text), '-', ''))");
    addFunction("dbms_random.value", 0, "random()");
    addFunction("dbms_random.value", 2, "$1 + random() * ($2 - $1)");
    addTranslation(
        "sessiontimezone dbtimezone",
        _ -> true,
        call -> "CAST(" + SqlTemplates.quoteString(call.zone().getId()) + " AS text)");
    addFunction("hextoraw", 1, "decode($1, 'hex')");
    addTranslation(
        "rawtohex",
        call -> call.countArgs() == 1,
        call ->
            call.getKind(0) == TypeKind.BYTES
                ? "upper(encode($1, 'hex'))"
                : isGuid(call) ? "$1" : "upper(encode(convert_to($1, 'UTF8'), 'hex'))");
    addTranslation(
        "standard_hash",
        call -> call.countArgs() > 0 && call.countArgs() < 3,
        OracleDifferences::buildHash);
    addTranslation(
        "next_day",
        call -> call.countArgs() == 2,
        call -> DateRounding.buildNextDay(call.requireText(1, "weekday")));
    addTranslation(
        "numtodsinterval numtoyminterval",
        call -> call.countArgs() == 2,
        OracleDifferences::buildInterval);
    addTranslation(
        "from_tz",
        call -> call.countArgs() == 2,
        call ->
            call.matchesText(1, "[-+]?\\d+:\\d+")
                ? "($1 - CAST($2 AS interval)) AT TIME ZONE 'UTC'"
                : "$1 AT TIME ZONE $2");
    addUnsupported(
        "user sys_context userenv", "Pass the value as a parameter, such as :user_name.");
    addUnsupported("stats_mode", "Use mode() WITHIN GROUP (ORDER BY x).");
    addUnsupported("soundex dump vsize", "Compute the value at its server, in a view.");
    addUnsupported("ora_hash", "Use STANDARD_HASH(x, 'MD5').");
    addUnsupported(
        "xmlagg xmlelement wm_concat",
        "To concatenate values, use LISTAGG, which has no maximum length.");
    addUnsupported("substrb instrb", "Use SUBSTR or INSTR, which count characters.");
  }

  private static boolean isGuid(OracleCall call) {
    return OracleCall.getName(OracleCall.getOperands(call.node()).getFirst()).equals("sys_guid");
  }

  private static String buildHash(OracleCall call) {
    String method =
        call.countArgs() == 1 ? "SHA1" : call.requireText(1, "method").toUpperCase(Locale.ROOT);
    if (!call.getKind(0).isText() && call.getKind(0) != TypeKind.UNKNOWN) {
      throw SqlTemplates.createUnsupportedError(
          "STANDARD_HASH of type " + call.args().getFirst().type(),
          "Convert the value with TO_CHAR.");
    }
    return switch (method) {
      case "MD5" -> "decode(md5(concat($1)), 'hex')";
      case "SHA256" -> "sha256(convert_to(concat($1), 'UTF8'))";
      default ->
          throw SqlTemplates.createUnsupportedError(
              "STANDARD_HASH with the method " + method, "Use 'MD5' or 'SHA256'.");
    };
  }

  private static String buildInterval(OracleCall call) {
    String unit = call.requireText(1, "unit").strip().toLowerCase(Locale.ROOT);
    if (call.name().equals("numtoyminterval") && (unit.equals("year") || unit.equals("month"))) {
      return "round(CAST($1 AS numeric) * "
          + (unit.equals("year") ? 12 : 1)
          + ") * interval '1 month'";
    } else if (call.name().equals("numtodsinterval")
        && List.of("day", "hour", "minute", "second").contains(unit)) {
      return "justify_hours($1 * interval '1 " + unit + "')";
    }
    throw new SetwiseException(
        SqlState.INVALID_PARAMETER_VALUE,
        call.name() + " does not accept the unit " + SqlTemplates.quoteString(unit));
  }

  private static void addClash(
      String names,
      Predicate<OracleCall> condition,
      Function<OracleCall, String> template,
      Predicate<OracleCall> lintCondition,
      String message) {
    for (String name : names.split(" ", -1)) {
      ROWS.computeIfAbsent(name, _ -> new ArrayList<>())
          .add(new Difference(condition, template, lintCondition, message));
    }
  }

  private static void addClash(
      String names,
      Predicate<OracleCall> condition,
      Function<OracleCall, String> template,
      String message) {
    addClash(names, condition, template, _ -> true, message);
  }

  /**
   * Adds a row that the linter does not report: the default dialect gives an error or nearly the
   * same value.
   */
  private static void addTranslation(
      String names, Predicate<OracleCall> condition, Function<OracleCall, String> template) {
    addClash(names, condition, template, _ -> false, "");
  }

  private static void addFunction(String name, int argumentCount, String template) {
    addTranslation(name, call -> call.countArgs() == argumentCount, _ -> template);
  }

  private static void addUnsupported(String names, String alternative) {
    addTranslation(
        names,
        _ -> true,
        call -> {
          throw SqlTemplates.createUnsupportedError(
              call.name().toUpperCase(Locale.ROOT), alternative);
        });
  }

  public static boolean listsName(String name) {
    return ROWS.containsKey(name);
  }

  /** Returns the row for {@code call}, or null if both dialects agree on it. */
  public static @Nullable Difference findDifference(OracleCall call) {
    return ROWS.getOrDefault(call.name(), List.of()).stream()
        .filter(row -> row.condition.test(call))
        .findFirst()
        .orElse(null);
  }
}
