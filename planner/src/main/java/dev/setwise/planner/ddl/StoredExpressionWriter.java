package dev.setwise.planner.ddl;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Param;
import dev.setwise.core.ddl.DdlDialect;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.Coercions;
import dev.setwise.core.function.ExprEvaluator;
import dev.setwise.core.sql.Inexact;
import dev.setwise.core.sql.SqlEmitter;
import dev.setwise.core.sql.SqlFragment;
import dev.setwise.core.type.TypeKind;
import dev.setwise.spi.SetwiseException;
import java.time.Instant;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Writes an expression that a server stores in a definition: a default, a check or an index key.
 * Unlike a query's, its SQL has no bind parameter, reads the clock when it is evaluated, and is
 * valid on any client's connection. Throws {@link Inexact} if the engine has no equivalent.
 */
final class StoredExpressionWriter {
  private static final Set<String> ARITHMETIC_OPERATORS = Set.of("+", "-", "*");

  private final DdlDialect ddl;
  private final ZoneId zone;
  private final Map<Column, String> columnNames;

  StoredExpressionWriter(DdlDialect ddl, ZoneId zone, Map<Column, String> columnNames) {
    this.ddl = ddl;
    this.zone = zone;
    this.columnNames = columnNames;
  }

  String writeExpression(Expr expr) {
    String generator =
        expr instanceof Call call && call.hasName("gen_random_uuid")
            ? ddl.writeUuidGenerator()
            : writeClock(expr, false);
    if (generator != null) {
      return generator;
    }
    return switch (expr) {
      case Column column ->
          ddl.getDialect().quoteIdentifier(Objects.requireNonNull(columnNames.get(column)));
      case Literal literal -> ddl.writeLiteral(literal.type(), literal.value());
      case Call call
          when ExprEvaluator.isRowIndependent(call)
              && !Exprs.anyMatch(call, e -> !(e instanceof Call || e instanceof Literal)) ->
          ddl.writeLiteral(call.type(), ExprEvaluator.evaluateExpr(call, _ -> null));
      case Call call -> writeCall(call);
      default ->
          throw new SetwiseException(
                  SqlState.FEATURE_NOT_SUPPORTED,
                  "a table's definition cannot contain "
                      + (expr instanceof Param ? "the parameter " + expr : "a subquery"))
              .withHint("Write a constant, or compute the value in the INSERT or LOAD.");
    };
  }

  /**
   * Returns the SQL of {@code expr} if it is the current instant, local time or date; otherwise
   * null.
   */
  private @Nullable String writeClock(Expr expr, boolean wholeSeconds) {
    if (expr instanceof Call call
        && call.hasName("round_seconds")
        && call.getArgument(1) instanceof Literal digits
        && !ddl.hasUserTypes()) {
      return writeClock(
          call.getArgument(0), wholeSeconds || Long.valueOf(0).equals(digits.value()));
    } else if (expr instanceof Call call
        && call.hasName("date_trunc")
        && call.getArgument(0) instanceof Literal unit
        && "second".equals(unit.value())) {
      return writeClock(call.getArgument(1), true);
    }
    TypeKind kind = expr.type().kind();
    // A local time needs an offset that will not change.
    Instant now = Instant.now();
    boolean isClock =
        expr.equals(Param.NOW)
            || ((kind == TypeKind.TIMESTAMP || kind == TypeKind.DATE)
                && zone.getRules().nextTransition(now) == null
                && expr.equals(Coercions.castExplicitly(Param.NOW, expr.type(), zone)));
    return isClock
        ? ddl.writeClock(kind, zone.getRules().getOffset(now).getTotalSeconds(), wholeSeconds)
        : null;
  }

  /**
   * Writes the dialect's exact form of {@code call} or, if that cannot be stored, the plain
   * operator.
   */
  private String writeCall(Call call) {
    List<String> operands = call.args().stream().map(this::writeExpression).toList();
    Map<Column, SqlFragment> fragments = new HashMap<>();
    List<Expr> arguments = new ArrayList<>();
    for (int i = 0; i < operands.size(); i++) {
      Expr argument = call.getArgument(i);
      Column placeholder = new Column("argument", argument.type());
      fragments.put(placeholder, new SqlFragment(operands.get(i), placeholder));
      boolean isInstant = argument.type().kind() == TypeKind.TIMESTAMPTZ;
      // Outside PostgreSQL, a stored expression has instants in the time zone of the writing
      // session.
      if (isInstant
          && !ddl.hasUserTypes()
          && call.type().kind() != TypeKind.BOOLEAN
          && call.type().kind() != TypeKind.TIMESTAMPTZ) {
        throw new Inexact(
            "converting timestamptz to "
                + call.type()
                + " in time zone "
                + zone
                + " in a table's definition (declare the column as timestamptz)");
      }
      arguments.add(argument instanceof Literal && !isInstant ? argument : placeholder);
    }
    try {
      SqlEmitter emitter = new SqlEmitter(ddl.getDialect(), _ -> null);
      String sql =
          emitter
              .writeExpression(
                  call.withArgs(arguments), column -> Objects.requireNonNull(fragments.get(column)))
              .sql();
      sql =
          emitter
              .getBindParameters()
              .buildStatement(sql, List.of())
              .toSql(bind -> ddl.writeLiteral(bind.type(), bind.value()));
      if (ddl.isStorable(sql)) {
        return sql;
      }
    } catch (Inexact e) {
      // The plain form is tried next.
    }
    return writePlainCall(call, operands);
  }

  /** Writes an operator on numbers or times that differs from PostgreSQL's only on overflow. */
  private static String writePlainCall(Call call, List<String> operands) {
    boolean isNumeric =
        call.args().stream().allMatch(argument -> argument.type().kind().isNumber());
    boolean isOrdered =
        isNumeric
            || call.args().stream()
                .map(argument -> argument.type().kind())
                .allMatch(kind ->
                    kind == TypeKind.TIME
                        || kind == TypeKind.TIMESTAMP
                        || kind == TypeKind.TIMESTAMPTZ);
    TypeKind kind = call.type().kind();
    if (call.isComparison() && isOrdered) {
      return "(" + String.join(" " + call.name() + " ", operands) + ")";
    } else if (call.hasName(Call.IN) && isOrdered) {
      return "("
          + operands.getFirst()
          + " IN ("
          + String.join(", ", operands.subList(1, operands.size()))
          + "))";
    } else if (call.hasName(Call.IS_NULL)) {
      return "(" + operands.getFirst() + " IS NULL)";
    } else if (call.hasName(Call.COALESCE) || (call.hasName("abs") && isNumeric)) {
      return call.name() + "(" + String.join(", ", operands) + ")";
    } else if (isNumeric
        && kind.isNumber()
        && (call.hasName(Call.CAST)
            || (ARITHMETIC_OPERATORS.contains(call.name()) && operands.size() == 2))) {
      String sql = "(" + String.join(" " + call.name() + " ", operands) + ")";
      boolean needsRounding =
          kind == TypeKind.DECIMAL
              || (kind.isInteger() && !call.getArgument(0).type().kind().isInteger());
      return needsRounding ? "round(" + sql + ", " + call.type().scale() + ")" : sql;
    }
    throw new Inexact(
        call.name()
            + call.args().stream()
                .map(argument -> argument.type().toString())
                .collect(Collectors.joining(", ", "(", ")"))
            + " in a table's definition");
  }
}
