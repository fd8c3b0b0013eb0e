package dev.setwise.core.algebra;

import dev.setwise.core.type.DataType;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/**
 * A call of an operator or function, with arguments already coerced to the parameter types. The
 * constants name the operators that every site supports; other names come from the function
 * registry.
 *
 * <p>The operands of a comparison, and the items of IN, have the same kind, except that integers
 * and fixed-scale decimals may be mixed. The results of CASE and the arguments of COALESCE have the
 * call's type.
 */
public final class Call implements Expr {
  /** Takes two or more arguments, as does {@link #OR}. */
  public static final String AND = "and";

  public static final String OR = "or";
  public static final String NOT = "not";
  public static final String IS_NULL = "is null";
  public static final String IS_TRUE = "is true";

  /** Equality under which NULL equals NULL. */
  public static final String IS_NOT_DISTINCT_FROM = "is not distinct from";

  /** The operand, then the items. */
  public static final String IN = "in";

  /** Pairs of condition and result, then the ELSE result. */
  public static final String CASE = "case";

  public static final String COALESCE = "coalesce";

  /** An explicit cast of its one argument to the call's type. */
  public static final String CAST = "cast";

  /**
   * Takes a row count, which may be NULL, and a value. Returns the value, or raises 21000 if the
   * count exceeds 1.
   */
  public static final String SINGLE_VALUE = "single_value";

  public static final Set<String> COMPARISONS = Set.of("=", "<>", "<", "<=", ">", ">=");

  private final String name;
  private final List<Expr> args;
  private final DataType type;
  private final @Nullable SiteFunction siteFunction;

  /** Null until resolved. A data race is benign, because all threads compute the same value. */
  private @Nullable Resolution resolution;

  private record Resolution(@Nullable FunctionSignature signature) {}

  public Call(String name, List<Expr> args, DataType type) {
    this(name, args, type, null);
  }

  private Call(String name, List<Expr> args, DataType type, @Nullable SiteFunction siteFunction) {
    this.siteFunction = siteFunction;
    this.name = name;
    this.args = List.copyOf(args);
    this.type = type;
  }

  public static Call of(String name, DataType type, Expr... args) {
    return new Call(name, List.of(args), type);
  }

  public static Call of(SiteFunction function, List<Expr> args, DataType type) {
    return new Call(function.name(), args, type, function);
  }

  public static Call ofPredicate(String name, Expr... args) {
    return of(name, DataType.BOOLEAN, args);
  }

  public String name() {
    return name;
  }

  public List<Expr> args() {
    return args;
  }

  @Override
  public DataType type() {
    return type;
  }

  /**
   * Returns the overload that this call invokes, or null if the function registry has none. The
   * first request applies {@code resolver} to the name and argument types, and the call keeps the
   * result.
   */
  public @Nullable FunctionSignature getSignature(
      BiFunction<String, List<DataType>, @Nullable FunctionSignature> resolver) {
    Resolution current = resolution;
    if (current == null) {
      current = new Resolution(resolver.apply(name, Column.getTypes(args)));
      resolution = current;
    }
    return current.signature();
  }

  /** Returns the site function that this call invokes, or null if Setwise implements it. */
  public @Nullable SiteFunction getSiteFunction() {
    return siteFunction;
  }

  public Expr getArgument(int index) {
    return args.get(index);
  }

  public boolean hasName(String operator) {
    return name.equals(operator);
  }

  public boolean isComparison() {
    return COMPARISONS.contains(name);
  }

  public Call withArgs(List<Expr> newArgs) {
    return new Call(name, newArgs, type, siteFunction);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return this == other
        || (other instanceof Call that
            && name.equals(that.name)
            && type.equals(that.type)
            && Objects.equals(siteFunction, that.siteFunction)
            && args.equals(that.args));
  }

  @Override
  public int hashCode() {
    return name.hashCode() * 31 + args.hashCode();
  }

  /** Returns SQL-like text for EXPLAIN output. */
  @Override
  public String toString() {
    String keyword = name.toUpperCase(Locale.ROOT);
    if (hasName(CAST)) {
      return "CAST(" + getArgument(0) + " AS " + type + ")";
    }
    if (hasName(IS_NULL) || hasName(IS_TRUE)) {
      return getArgument(0) + " " + keyword;
    }
    boolean infix =
        hasName(AND)
            || hasName(OR)
            || hasName(IS_NOT_DISTINCT_FROM)
            || (siteFunction == null
                ? !Character.isLetter(name.charAt(0))
                : name.startsWith("OPERATOR("));
    StringJoiner text =
        infix && args.size() > 1
            ? new StringJoiner(" " + keyword + " ", hasName(OR) ? "(" : "", hasName(OR) ? ")" : "")
            : new StringJoiner(", ", hasName(IN) ? getArgument(0) + " IN (" : name + "(", ")");
    args.stream()
        .skip(hasName(IN) ? 1 : 0)
        .limit(12)
        .forEach(arg -> text.add(infix ? formatOperand(arg) : arg.toString()));
    return (args.size() > 13 ? text.add("...") : text).toString();
  }

  /** Parenthesizes a binary operation that is an operand of an arithmetic operator. */
  private String formatOperand(Expr operand) {
    boolean isNested =
        isBinaryOperator()
            && !isComparison()
            && operand instanceof Call call
            && call.isBinaryOperator();
    return isNested ? "(" + operand + ")" : operand.toString();
  }

  private boolean isBinaryOperator() {
    return args.size() == 2 && !Character.isLetter(name.charAt(0));
  }
}
