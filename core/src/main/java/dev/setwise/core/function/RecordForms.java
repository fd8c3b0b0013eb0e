package dev.setwise.core.function;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Builds the expressions over row values. An operation on a row constructor is lowered to its
 * fields, so that any site can run it and unused fields are not read.
 */
public final class RecordForms {
  private static final String CONSTRUCTOR = "record";

  private RecordForms() {}

  /** Builds a row of {@code values}, whose fields have {@code names}. */
  public static Expr buildRecord(List<String> names, List<Expr> values, ZoneId zone) {
    List<Column> fields = new ArrayList<>();
    List<Expr> args = new ArrayList<>(List.of(TimeZones.toLiteral(zone)));
    for (Expr value : values) {
      Expr typedValue = SpecialForms.coerceUntypedToText(value, zone);
      // An untyped NULL field matches a field of any type in another row.
      boolean isNull = value instanceof Literal constant && constant.value() == null;
      fields.add(new Column(names.get(fields.size()), (isNull ? value : typedValue).type()));
      args.add(typedValue);
    }
    return new Call(CONSTRUCTOR, args, RecordTypes.of(fields));
  }

  /** Returns the constructor that {@code row} is, or is unless it is NULL; otherwise null. */
  private static @Nullable Call findConstructor(Expr row) {
    if (!(row instanceof Call call)) {
      return null;
    }
    boolean isConditional =
        call.hasName(Call.CASE)
            && call.args().size() == 3
            && call.getArgument(2) instanceof Literal otherwise
            && otherwise.value() == null;
    return (isConditional ? call.getArgument(1) : call) instanceof Call constructor
            && constructor.hasName(CONSTRUCTOR)
        ? constructor
        : null;
  }

  static boolean isConstructor(Expr row) {
    return findConstructor(row) != null;
  }

  /** Builds the test that {@code row} is not the null value; a row of NULL fields passes it. */
  public static Expr buildPresenceTest(Expr row) {
    if (!(row instanceof Call call && isConstructor(row))) {
      return Exprs.buildIsNotNull(row);
    }
    return call.hasName(CONSTRUCTOR)
        ? Literal.TRUE
        : Call.ofPredicate(Call.IS_TRUE, call.getArgument(0));
  }

  /** Applies {@code builder} to the fields of {@code row}. The result is NULL if the row is. */
  public static Expr mapFields(Expr row, Function<List<Expr>, Expr> builder) {
    Call constructor = findConstructor(row);
    return applyCondition(
        buildPresenceTest(row),
        builder.apply(
            constructor == null
                ? listFields(row)
                : constructor.args().subList(1, constructor.args().size())));
  }

  private static Expr applyCondition(Expr condition, Expr value) {
    return condition.equals(Literal.TRUE) ? value : Exprs.buildCaseWhen(condition, value);
  }

  /** Returns an expression for each field of {@code row}. */
  public static List<Expr> listFields(Expr row) {
    Call constructor = findConstructor(row);
    List<Expr> values = new ArrayList<>();
    for (Column field : RecordTypes.listFields(row.type())) {
      DataType type = field.type().kind() == TypeKind.UNKNOWN ? DataType.TEXT : field.type();
      values.add(
          constructor == null
              ? Call.of("record_field", type, row, Literal.of(values.size()))
              : applyCondition(buildPresenceTest(row), constructor.getArgument(values.size() + 1)));
    }
    return values;
  }

  /** Builds IS NULL or IS NOT NULL. For a row, it is true if it is true of every field. */
  public static Expr buildNullTest(Expr value, boolean isNegated) {
    List<Expr> operands = RecordTypes.isRecord(value.type()) ? listFields(value) : List.of(value);
    return Exprs.buildAnd(
        Exprs.mapAll(operands, isNegated ? Exprs::buildIsNotNull : Exprs::buildIsNull));
  }

  /**
   * Builds a comparison of any two values. Between row values, unlike between two row constructors
   * in the query text, NULL fields are equal.
   */
  public static Expr buildComparison(String operator, Expr left, Expr right, ZoneId zone) {
    boolean isEquality = List.of("=", "<>", Call.IS_NOT_DISTINCT_FROM).contains(operator);
    if (!isEquality
        || !isConstructor(left)
        || !isConstructor(right)
        || listFields(left).size() != listFields(right).size()) {
      return Coercions.buildComparison(operator, left, right, zone);
    }
    List<Expr> leftArgs = Objects.requireNonNull(findConstructor(left)).args();
    List<Expr> rightArgs = Objects.requireNonNull(findConstructor(right)).args();
    List<Expr> pairs = new ArrayList<>();
    for (int i = 1; i < leftArgs.size(); i++) {
      pairs.add(
          buildComparison(Call.IS_NOT_DISTINCT_FROM, leftArgs.get(i), rightArgs.get(i), zone));
    }
    Expr areEqual = Exprs.buildAnd(pairs);
    List<Expr> presenceTests = List.of(buildPresenceTest(left), buildPresenceTest(right));
    Expr result =
        applyCondition(
            Exprs.buildAnd(presenceTests),
            operator.equals("<>") ? Exprs.buildNot(areEqual) : areEqual);
    return operator.equals(Call.IS_NOT_DISTINCT_FROM)
            && !presenceTests.stream().allMatch(Literal.TRUE::equals)
        ? Call.ofPredicate(Call.COALESCE, result, Exprs.buildNot(Exprs.buildOr(presenceTests)))
        : result;
  }
}
