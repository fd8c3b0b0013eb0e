package dev.setwise.planner.bind;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.FunctionResolver;
import dev.setwise.core.function.RecordTypes;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.planner.bind.SiteCallResolver.CallArguments;
import dev.setwise.planner.bind.SiteCallResolver.ResolvedCall;
import dev.setwise.planner.parse.TypeName;
import dev.setwise.spi.FunctionCatalog;
import dev.setwise.spi.FunctionCatalog.Argument;
import dev.setwise.spi.FunctionCatalog.Clause;
import dev.setwise.spi.FunctionCatalog.ColumnDefinition;
import dev.setwise.spi.FunctionCatalog.ResultColumn;
import dev.setwise.spi.FunctionCatalog.Syntax;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Function;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;
import org.jspecify.annotations.Nullable;

/** Binds the name and arguments of one function call, and resolves it at a site. */
final class SiteFunctionBinder {
  private final BindState state;
  private final SqlCall call;
  private final SqlIdentifier name;

  SiteFunctionBinder(BindState state, SqlCall call) {
    this.state = state;
    this.call = call;
    this.name = call.getOperator().getNameAsId();
  }

  /**
   * Returns whether {@code call} has a schema, or an argument notation that only a site accepts.
   */
  static boolean requiresSite(SqlCall call) {
    return !call.getOperator().getNameAsId().isSimple()
        || call.getOperandList().stream()
            .anyMatch(operand -> isNamed(operand) || isVariadic(operand));
  }

  /** Returns whether {@code call} is a plain function call that only a site can resolve. */
  static boolean isUnregistered(SqlCall call) {
    return call.getKind() == SqlKind.OTHER_FUNCTION
        && (requiresSite(call) || !FunctionResolver.isRegistered(call.getOperator().getName()));
  }

  /**
   * Returns whether only a site knows the columns that the set-returning {@code function} has in
   * FROM.
   */
  static boolean hasSiteColumns(Call function) {
    DataType type = function.type();
    return function.getSiteFunction() != null
        || (type.kind() == TypeKind.OTHER && !type.site().isEmpty() && !RecordTypes.isRecord(type));
  }

  private static boolean isNamed(SqlNode operand) {
    return operand.getKind() == SqlKind.ARGUMENT_ASSIGNMENT;
  }

  private static boolean isVariadic(SqlNode operand) {
    return operand instanceof SqlCall marker && marker.getOperator().getName().equals("VARIADIC");
  }

  /** Binds the arguments in any notation. */
  CallArguments bindArguments(ExprBinder exprBinder) {
    List<Expr> values = new ArrayList<>();
    List<Argument> declarations = new ArrayList<>();
    for (SqlNode operand : call.getOperandList()) {
      SqlNode node = operand;
      String parameterName = null;
      boolean variadic = false;
      while (isNamed(node) || isVariadic(node)) {
        SqlCall marker = (SqlCall) node;
        variadic |= isVariadic(node);
        parameterName =
            isNamed(node) ? marker.<SqlIdentifier>operand(1).getSimple() : parameterName;
        node = marker.operand(0);
      }
      values.add(exprBinder.bindExpression(node));
      declarations.add(new Argument(values.getLast().type(), parameterName, variadic));
    }
    return new CallArguments(values, declarations);
  }

  /** Creates the error for a call that {@link #requiresSite} and that no site accepts. */
  SetwiseException createUndefinedError(CallArguments arguments) {
    StringJoiner types = new StringJoiner(", ", "(", ")");
    for (Argument argument : arguments.declarations()) {
      types.add(
          (argument.variadic() ? "VARIADIC " : "")
              + (argument.name() == null ? "" : argument.name() + " => ")
              + argument.type());
    }
    return new SetwiseException(
            SqlState.UNDEFINED_FUNCTION,
            "function " + TableResolver.formatIdentifier(name) + types + " does not exist")
        .withHint(
            name.isSimple()
                ? "Only a PostgreSQL server resolves named and VARIADIC arguments. Use positional notation."
                : null);
  }

  ResolvedCall resolveFunction(
      CallArguments arguments,
      Set<Clause> clauses,
      List<DataType> sortTypes,
      SetwiseException nativeError) {
    // The parser writes POSITION as strpos, which has no overloads for bytea and bit.
    String functionName =
        name.isSimple() && name.getSimple().equals("strpos") ? "position" : name.names.getLast();
    return resolveCall(
        schema -> new FunctionCatalog.FunctionCall(schema, functionName, clauses, sortTypes),
        arguments,
        nativeError);
  }

  private ResolvedCall resolveCall(
      Function<@Nullable String, Syntax> syntaxFactory,
      CallArguments arguments,
      SetwiseException nativeError) {
    if (name.names.size() > 2) {
      throw nativeError.withHint("Write schema.function, with a logical schema.");
    }
    ResolvedCall resolved =
        state.siteCalls.resolveCall(
            name.isSimple() ? null : Identifier.of(name, 0),
            qualifier -> qualifier + "." + name.names.getLast(),
            syntaxFactory,
            arguments,
            nativeError);
    resolved.args().forEach(arg -> state.trackExpression(arg, call));
    state.recordSiteFunction(resolved.resolution().function(), call);
    return resolved;
  }

  /**
   * Binds {@code type(value)}, a cast, if the call has that form. Otherwise throws {@code error}.
   */
  Expr bindAsCast(CallArguments arguments, SetwiseException error) {
    if (!error.hasState(SqlState.UNDEFINED_FUNCTION)
        || arguments.values().size() != 1
        || !arguments.equals(CallArguments.ofPositional(arguments.values()))) {
      throw error;
    }
    try {
      return state.siteCalls.bindCast(
          arguments.values(),
          false,
          TypeName.ofCatalogName(String.join(".", name.names), call.getParserPosition()),
          false,
          error);
    } catch (SetwiseException castError) {
      throw castError.sqlState().startsWith("22") ? castError : error;
    }
  }

  /**
   * Binds the call as a FROM item. Its column is named {@code alias} if the site declares no name.
   *
   * @param definitionNodes the name and type of each column in the column definition list
   */
  BoundRelation bindTableFunction(
      CallArguments arguments,
      String alias,
      boolean withOrdinality,
      List<SqlNode> definitionNodes) {
    List<ColumnDefinition> definitions = new ArrayList<>();
    for (int i = 0; i < definitionNodes.size(); i += 2) {
      definitions.add(
          new ColumnDefinition(
              ((SqlIdentifier) definitionNodes.get(i)).getSimple(),
              state.siteCalls.toTypeReference((TypeName) definitionNodes.get(i + 1))));
    }
    ResolvedCall resolved =
        state.callAtPosition(
            call,
            () ->
                resolveCall(
                    schema ->
                        new FunctionCatalog.TableCall(
                            schema, name.names.getLast(), withOrdinality, definitions),
                    arguments,
                    requiresSite(call)
                        ? createUndefinedError(arguments)
                        : FunctionResolver.createUndefinedError(
                            name.getSimple(), arguments.values())));
    List<BoundField> fields = new ArrayList<>();
    for (ResultColumn column : resolved.resolution().columns()) {
      String columnName = column.name().isEmpty() ? alias : column.name();
      fields.add(BoundField.of(columnName, new Column(columnName, column.type())));
    }
    List<Column> columns = fields.stream().map(BoundField::column).toList();
    Call function = (Call) state.trackExpression(resolved.toCall(), call);
    return BoundRelation.of(
        TableFunctionBinder.buildTableFunctionScan(state, columns, function), fields);
  }
}
