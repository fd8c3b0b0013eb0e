package dev.setwise.spi;

import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.SiteFunction;
import dev.setwise.core.type.DataType;
import java.time.ZoneId;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Resolves functions, operators and types from a site's own catalog, without executing a function.
 * In each request, a null schema means the built-ins that read no server state.
 */
public interface FunctionCatalog {
  /** The syntax of a call. */
  sealed interface Syntax {}

  /**
   * A call in an expression.
   *
   * @param sortTypes the types of the WITHIN GROUP keys
   */
  record FunctionCall(
      @Nullable String schema, String name, Set<Clause> clauses, List<DataType> sortTypes)
      implements Syntax {}

  /** The optional parts of a {@link FunctionCall}. The condition of FILTER is a last argument. */
  enum Clause {
    STAR,
    DISTINCT,
    ORDER_BY,
    FILTER,
    OVER
  }

  /** A column of the definition list of a function that returns {@code record}. */
  record ColumnDefinition(String name, TypeReference type) {}

  /** A call in FROM. */
  record TableCall(
      @Nullable String schema,
      String name,
      boolean withOrdinality,
      List<ColumnDefinition> definitions)
      implements Syntax {}

  /** A prefix or infix operator. */
  record Operator(@Nullable String schema, String symbol) implements Syntax {}

  /** A cast of one argument or, if {@code isRow}, of the row of all arguments. */
  record Cast(TypeReference type, boolean isRow) implements Syntax {}

  /** The selection of a field from a value of a composite type. */
  record FieldAccess(String field) implements Syntax {}

  /** A type, by its name in the catalog. */
  record TypeReference(
      @Nullable String schema, String name, List<Integer> modifiers, boolean isArray) {}

  /** An argument, which has a {@code name} in named notation. */
  record Argument(DataType type, @Nullable String name, boolean variadic) {}

  /** How a resolved function consumes and produces rows. */
  enum ResultKind {
    SCALAR,
    SET,
    AGGREGATE,
    WINDOW
  }

  /** A result column. The name is empty if the function does not declare one. */
  record ResultColumn(String name, DataType type) {}

  /**
   * A resolved call. The template of a {@link ResultKind#SET} is a query with columns c0, c1 and so
   * on.
   *
   * @param argumentTypes the type of each argument, as inferred for an untyped one
   * @param emptyInputFunction computes an aggregate's result for no rows; null if that is NULL
   */
  record Resolution(
      SiteFunction function,
      ResultKind kind,
      List<DataType> argumentTypes,
      List<ResultColumn> columns,
      @Nullable SiteFunction emptyInputFunction) {
    public DataType getResultType() {
      return columns.getFirst().type();
    }
  }

  /**
   * Resolves a call. Returns null if the catalog has no object with its name, and throws if the
   * object does not accept {@code arguments} or is not allowed.
   *
   * @param displayName the name of the function in plans and errors
   * @param zone the time zone under which a built-in is evaluated
   */
  @Nullable Resolution resolveCall(
      String displayName, Syntax syntax, List<Argument> arguments, ZoneId zone);

  /**
   * Parses {@code text} with the input function of {@code type}, or returns null if none exists.
   */
  @Nullable Literal parseLiteral(String text, TypeReference type, ZoneId zone);

  /** Parses {@code text} as a {@code type} from a {@link Resolution}. */
  Literal parseLiteral(String text, DataType type, ZoneId zone);
}
