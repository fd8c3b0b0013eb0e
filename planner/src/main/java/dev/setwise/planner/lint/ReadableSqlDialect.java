package dev.setwise.planner.lint;

import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.SiteFunction;
import dev.setwise.core.function.ScalarValues;
import dev.setwise.core.sql.Dialect;
import dev.setwise.core.sql.Dialect.Feature;
import dev.setwise.core.sql.FunctionTable;
import dev.setwise.core.sql.Inexact;
import dev.setwise.core.sql.SqlFragment;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import java.math.BigDecimal;
import java.time.ZoneId;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A PostgreSQL dialect that generates human-readable SQL, for pasting into another tool. */
final class ReadableSqlDialect extends Dialect {
  /** The name of a pseudo-function whose single argument is SQL text to emit verbatim. */
  static final String VERBATIM = "verbatim";

  private static final FunctionTable FUNCTIONS =
      FunctionTable.loadResource(ReadableSqlDialect.class, "functions.txt");
  private static final Pattern UNQUOTED_IDENTIFIER = Pattern.compile("[a-z_][a-z0-9_]*");

  /** The keywords that PostgreSQL does not accept as unquoted column names. */
  private static final Set<String> RESERVED_WORDS =
      Set.of(
          ("all analyse analyze and any array as asc asymmetric both case cast check collate column"
                  + " constraint create cross current_date current_role current_time current_timestamp"
                  + " current_user default deferrable desc distinct do else end except false fetch for"
                  + " foreign from full grant group having ilike in initially inner intersect into is"
                  + " join lateral leading left like limit localtime localtimestamp natural not null"
                  + " offset on only or order outer placing primary references returning right select"
                  + " session_user similar some symmetric table then to trailing true union unique user"
                  + " using variadic when where window with")
              .split(" ", -1));

  private final ZoneId zone;

  ReadableSqlDialect(ZoneId zone) {
    super(FUNCTIONS, EnumSet.allOf(Feature.class));
    this.zone = zone;
  }

  @Override
  public String getEngineName() {
    return "plain SQL";
  }

  @Override
  public String getTypeName(DataType type) {
    return type.toString();
  }

  @Override
  public String quoteIdentifier(String name) {
    return UNQUOTED_IDENTIFIER.matcher(name).matches() && !RESERVED_WORDS.contains(name)
        ? name
        : super.quoteIdentifier(name);
  }

  @Override
  public String getColumnAlias(List<Column> columns, int position) {
    String name = getUnqualifiedName(columns.get(position));
    boolean isUnique =
        columns.stream().filter(column -> getUnqualifiedName(column).equals(name)).count() == 1;
    return quoteIdentifier(isUnique ? name : name + "_" + (position + 1));
  }

  /** Returns the column name without its table alias. */
  static String getUnqualifiedName(Column column) {
    return column.getName().substring(column.getName().indexOf('.') + 1);
  }

  @Override
  public String writeLiteral(DataType type, @Nullable Object value) {
    if (value == null) {
      return "CAST(NULL AS " + type + ")";
    }
    TypeKind kind = type.kind();
    if (kind == TypeKind.BOOLEAN || kind.isFixedPoint() || kind == TypeKind.NUMERIC) {
      String text = value instanceof BigDecimal number ? number.toPlainString() : value.toString();
      boolean needsFraction = !kind.isInteger() && kind != TypeKind.BOOLEAN && !text.contains(".");
      return text.startsWith("-")
          ? "(" + text + (needsFraction ? ".0)" : ")")
          : text + (needsFraction ? ".0" : "");
    }
    String quoted = "'" + ScalarValues.formatValue(value, type, zone).replace("'", "''") + "'";
    return switch (kind) {
      case TEXT, CHAR -> quoted;
      case DATE, TIME, TIMESTAMP, TIMESTAMPTZ, INTERVAL -> kind + " " + quoted;
      default -> "CAST(" + quoted + " AS " + type + ")";
    };
  }

  /** Writes the site's SQL, with the logical schema in place of the physical one. */
  @Override
  public String writeSiteCall(
      SiteFunction function, List<SqlFragment> args, FunctionTable.Clauses clauses) {
    return clauses.expandTemplate(function.withLogicalSchema(), index -> args.get(index).sql());
  }

  @Override
  public String writeEqualityKey(SqlFragment value) {
    return value.sql();
  }

  @Override
  public String writeSortKey(SqlFragment value, boolean descending, boolean nullsFirst) {
    return descending == nullsFirst
        ? value.sql() + (descending ? " DESC" : "")
        : super.writeSortKey(value, descending, nullsFirst);
  }

  @Override
  public String writeOptimizationFence() {
    return " OFFSET 0";
  }

  @Override
  public String writeCall(Call call, List<SqlFragment> args) {
    if (call.hasName(VERBATIM)) {
      return String.valueOf(((Literal) call.getArgument(0)).value());
    }
    if (call.hasName("extract") && call.getArgument(0) instanceof Literal field) {
      return "EXTRACT(" + field.value() + " FROM " + args.get(1).sql() + ")";
    }
    if (call.hasName("average") && args.get(0).getKind().isInteger()) {
      SqlFragment sum =
          new SqlFragment("CAST(" + args.get(0).sql() + " AS numeric)", call.getArgument(0));
      return super.writeCall(call, List.of(sum, args.get(1)));
    }
    try {
      return super.writeCall(call, args);
    } catch (Inexact e) {
      return call.name() + "(" + SqlFragment.joinWithCommas(args, SqlFragment::sql) + ")";
    }
  }

  @Override
  public String writeAggregate(
      AggregateCall call, List<SqlFragment> args, FunctionTable.Clauses clauses) {
    try {
      return super.writeAggregate(call, args, clauses);
    } catch (Inexact e) {
      String argumentList =
          clauses.distinct() + SqlFragment.joinWithCommas(args, SqlFragment::sql) + clauses.order();
      return call.name() + "(" + argumentList + ")" + clauses.over();
    }
  }
}
