package dev.setwise.planner.bind;

import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Param;
import dev.setwise.core.algebra.SiteFunction;
import dev.setwise.core.algebra.SortKey;
import dev.setwise.core.algebra.WindowCall;
import dev.setwise.core.analysis.SiteCalls;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.FunctionResolver;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.bind.SiteCallResolver.CallArguments;
import dev.setwise.planner.bind.SiteCallResolver.ResolvedCall;
import dev.setwise.planner.parse.SyntaxExtensions;
import dev.setwise.spi.FunctionCatalog.Clause;
import dev.setwise.spi.FunctionCatalog.ResultKind;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;
import org.jspecify.annotations.Nullable;

/** Binds one function call, with its ORDER BY, FILTER and OVER clauses. */
final class CallBinder {
  /** The aggregates whose result depends on the order of their input rows. */
  private static final Set<String> ORDER_SENSITIVE_AGGREGATES =
      Set.of(
          "string_agg",
          "listagg",
          "array_agg",
          "json_agg",
          "jsonb_agg",
          "json_object_agg",
          "jsonb_object_agg");

  private static final List<String> INTERVAL_FIELDS =
      List.of("years", "months", "weeks", "days", "hours", "mins", "secs");

  private final BindState state;
  private final NameScope scope;
  private final ExprBinder exprBinder;
  private final SqlCall call;
  private final String name;
  private final boolean distinct;
  private final int firstReferenceIndex;
  private @Nullable SqlNode over;
  private @Nullable SqlNode filter;
  private List<OrderByItem> order = List.of();
  private boolean isWithinGroup;

  /** The bound positional arguments, which a fallback to a site does not bind again. */
  private @Nullable List<Expr> boundArguments;

  static boolean isFunctionCall(SqlCall call) {
    return switch (call.getKind()) {
      case OTHER_FUNCTION, OVER, FILTER, WITHIN_GROUP -> true;
      default -> call.getOperator().equals(SyntaxExtensions.ORDERED_AGGREGATE);
    };
  }

  CallBinder(BindState state, NameScope scope, ExprBinder exprBinder, SqlCall callNode) {
    this.state = state;
    this.scope = scope;
    this.exprBinder = exprBinder;
    this.firstReferenceIndex = state.referencedColumns.size();
    while (callNode.getKind() != SqlKind.OTHER_FUNCTION) {
      switch (callNode.getKind()) {
        case OVER -> over = callNode.operand(1);
        case FILTER -> filter = callNode.operand(1);
        default -> {
          order = OrderByItem.fromNodes(callNode.<SqlNodeList>operand(1));
          isWithinGroup = callNode.getKind() == SqlKind.WITHIN_GROUP;
        }
      }
      if (!(callNode.operand(0) instanceof SqlCall inner && isFunctionCall(inner))) {
        throw new SetwiseException(
            SqlState.WRONG_OBJECT_TYPE,
            "an aggregate is expected here, before " + callNode.getOperator().getName());
      }
      callNode = inner;
    }
    this.call = callNode;
    this.name = callNode.getOperator().getName();
    this.distinct = callNode.getFunctionQuantifier() != null;
  }

  Expr bindCall() {
    if (SequenceBinder.isSequenceCall(call) && over == null && filter == null) {
      return state.sequences.bindCall(call);
    }
    boolean isQualified = !call.getOperator().getNameAsId().isSimple();
    if (isQualified || (!name.equals("make_interval") && SiteFunctionBinder.requiresSite(call))) {
      SiteFunctionBinder siteBinder = new SiteFunctionBinder(state, call);
      CallArguments arguments =
          hasStar() ? CallArguments.ofPositional(List.of()) : siteBinder.bindArguments(exprBinder);
      return bindSiteCall(arguments, siteBinder.createUndefinedError(arguments));
    }
    if (isWithinGroup && FunctionResolver.isWindowOnly(name)) {
      return bindSiteCall(
          CallArguments.ofPositional(bindArguments()),
          new SetwiseException(
                  SqlState.FEATURE_NOT_SUPPORTED,
                  name + " WITHIN GROUP needs a PostgreSQL server in the context")
              .withHint("Count the rows that sort before the value."));
    }
    if (!FunctionResolver.isRegistered(name) && !name.matches("grouping(_id)?")) {
      return bindSiteCall(
          CallArguments.ofPositional(bindArguments()),
          FunctionResolver.createUndefinedError(name, bindArguments()));
    }
    try {
      return bindRegisteredCall();
    } catch (SetwiseException error) {
      boolean isAggregateOrWindow =
          FunctionResolver.isAggregate(name) || FunctionResolver.isWindowOnly(name);
      if (!isAggregateOrWindow
          || boundArguments == null
          || !SiteCallResolver.isRecoverable(error)) {
        throw error;
      }
      return bindSiteCall(CallArguments.ofPositional(boundArguments), error);
    }
  }

  private Expr bindRegisteredCall() {
    if (over != null) {
      return bindWindowCall(over);
    }
    if (FunctionResolver.isWindowOnly(name)) {
      throw new SetwiseException(
          SqlState.WRONG_OBJECT_TYPE, "window function " + name + " needs an OVER clause");
    }
    if (FunctionResolver.isAggregate(name)) {
      return bindAggregate();
    }
    if (name.equals("grouping") || name.equals("grouping_id")) {
      return bindGrouping();
    }
    Expr value =
        FunctionResolver.isSetReturning(name)
            ? addSetReturningCall(exprBinder.bindSetReturningCall(call))
            : exprBinder.resolveCall(call, bindPositionalArguments());
    requireNoAggregateClause();
    return value;
  }

  private void requireNoAggregateClause() {
    if (distinct || filter != null || !order.isEmpty()) {
      throw new SetwiseException(
          SqlState.WRONG_OBJECT_TYPE,
          name
              + " is not an aggregate function, so it does not accept DISTINCT, ORDER BY or FILTER");
    }
  }

  private Expr bindSiteCall(CallArguments arguments, SetwiseException nativeError) {
    List<Expr> sortExprs = bindSortExpressions(arguments.values());
    Set<Clause> clauses = EnumSet.noneOf(Clause.class);
    Map.of(
            Clause.STAR,
            hasStar(),
            Clause.DISTINCT,
            distinct,
            Clause.ORDER_BY,
            !order.isEmpty(),
            // An aggregate without arguments would be mistaken for count(*).
            Clause.FILTER,
            filter != null || hasStar(),
            Clause.OVER,
            over != null)
        .forEach((clause, isPresent) -> {
          if (isPresent) {
            clauses.add(clause);
          }
        });
    SiteFunctionBinder siteBinder = new SiteFunctionBinder(state, call);
    ResolvedCall resolved;
    try {
      resolved =
          siteBinder.resolveFunction(
              arguments,
              clauses,
              isWithinGroup ? Column.getTypes(sortExprs) : List.of(),
              nativeError);
    } catch (SetwiseException error) {
      if (!clauses.isEmpty()) {
        throw error;
      }
      return siteBinder.bindAsCast(arguments, error);
    }
    ResultKind kind = resolved.resolution().kind();
    if (kind == ResultKind.SCALAR || kind == ResultKind.SET) {
      requireNoAggregateClause();
      return kind == ResultKind.SCALAR
          ? resolved.toCall()
          : addSetReturningCall((Call) state.trackExpression(resolved.toCall(), call));
    }
    Expr filterCondition = bindFilter();
    List<Expr> inputExprs = new ArrayList<>(isWithinGroup ? List.of() : resolved.args());
    inputExprs.add(filterCondition);
    inputExprs.addAll(sortExprs);
    QueryBlock block = over == null ? findOwningBlock(inputExprs) : scope.getBlock();
    ProjectionBuilder projection =
        over == null ? block.preAggregateProjection : block.preWindowProjection;
    Function<AggregateCall, WindowCall> window = over == null ? null : bindWindow(over, inputExprs);
    List<Expr> args = new ArrayList<>();
    for (Expr arg : resolved.args()) {
      boolean needsColumn =
          !isWithinGroup && (sortExprs.contains(arg) || SubqueryTraversal.containsSubquery(arg));
      args.add(needsColumn ? projection.getOrAddColumn(applyFilter(arg, filterCondition)) : arg);
    }
    if (clauses.contains(Clause.FILTER)) {
      args.add(projection.prepareArgument(filterCondition));
    }
    List<SortKey> keys =
        order.isEmpty() && !distinct && over == null
            ? block.inputOrder
            : buildSortKeys(sortExprs, filterCondition, projection);
    SiteFunction function = resolved.resolution().function();
    DataType type = resolved.getResultType();
    AggregateCall aggregate =
        new AggregateCall(function.name(), args, distinct, keys, type, function);
    if (window != null) {
      return block.windows.computeIfAbsent(window.apply(aggregate), _ -> new Column(name, type));
    }
    Column result = block.addAggregate(aggregate);
    SiteFunction emptyInputFunction = resolved.resolution().emptyInputFunction();
    // Decorrelation assumes that each aggregate but count is NULL for no rows.
    return emptyInputFunction == null || !state.isInSubquery()
        ? result
        : Call.of(
            Call.CASE,
            type,
            Call.ofPredicate("=", block.addAggregate(AggregateCall.COUNT_ROWS), Literal.of(0)),
            Call.of(emptyInputFunction, List.of(), type),
            result);
  }

  /**
   * Binds the arguments, converting the named arguments of {@code make_interval} to positional
   * ones.
   */
  private List<Expr> bindPositionalArguments() {
    if (!name.equals("make_interval") || call.operandCount() > INTERVAL_FIELDS.size()) {
      return exprBinder.bindExpressions(call.getOperandList());
    }
    Expr zero = new Literal(DataType.INT, 0L);
    List<Expr> args = new ArrayList<>(Collections.nCopies(INTERVAL_FIELDS.size(), zero));
    Set<Integer> assignedIndexes = new HashSet<>();
    for (SqlNode operand : call.getOperandList()) {
      boolean named = operand.getKind() == SqlKind.ARGUMENT_ASSIGNMENT;
      int argumentIndex =
          named
              ? INTERVAL_FIELDS.indexOf(
                  Identifier.fromLastPart(((SqlCall) operand).operand(1)).text())
              : assignedIndexes.size();
      if (argumentIndex < 0 || !assignedIndexes.add(argumentIndex)) {
        throw new SetwiseException(
            SqlState.UNDEFINED_FUNCTION,
            "make_interval takes each of " + INTERVAL_FIELDS + " once");
      }
      args.set(
          argumentIndex,
          exprBinder.bindExpression(named ? ((SqlCall) operand).operand(0) : operand));
    }
    return args;
  }

  private boolean hasStar() {
    return call.operandCount() == 1
        && call.operand(0) instanceof SqlIdentifier identifier
        && identifier.isStar()
        && identifier.names.size() == 1;
  }

  private List<Expr> bindArguments() {
    if (boundArguments == null) {
      boundArguments = bindOperands();
    }
    return boundArguments;
  }

  private List<Expr> bindOperands() {
    if (name.equals("count") && call.operandCount() == 0) {
      throw new SetwiseException(
              SqlState.WRONG_OBJECT_TYPE, "count needs an argument: * or an expression")
          .withHint("Write count(*).");
    }
    if (name.equals("count")
        && call.operandCount() == 1
        && call.operand(0).getKind() == SqlKind.ROW) {
      return List.of(
          new RowConstructorBinder(state, scope, exprBinder).bindDistinctKey(call.operand(0)));
    }
    return hasStar() ? List.of() : exprBinder.bindExpressions(call.getOperandList());
  }

  private Expr bindFilter() {
    return filter == null ? Literal.TRUE : exprBinder.bindCondition(filter, "FILTER");
  }

  private Expr applyFilter(Expr value, Expr filterCondition) {
    return filter == null ? value : Exprs.buildCaseWhen(filterCondition, value);
  }

  /**
   * Restricts {@code baseCall} to the rows that satisfy its FILTER, and moves any subquery argument
   * into {@code projection}.
   */
  private AggregateCall prepareAggregateCall(
      AggregateCall baseCall, Expr filterCondition, ProjectionBuilder projection) {
    List<Expr> args = new ArrayList<>();
    for (Expr arg :
        baseCall.args().isEmpty() && filter != null
            ? List.<Expr>of(Literal.of(1))
            : baseCall.args()) {
      boolean isConstantOption =
          !args.isEmpty() && (arg instanceof Literal || arg instanceof Param);
      // A percentile reads its sort key, to which the filter is already applied.
      boolean readsSortKey = !order.isEmpty() && Exprs.anyMatch(arg, projection::producesColumn);
      args.add(
          isConstantOption || readsSortKey
              ? arg
              : projection.prepareArgument(
                  state.trackExpression(applyFilter(arg, filterCondition), call)));
    }
    // array_agg preserves NULLs, so it needs the filter condition as an argument.
    boolean needsCondition = filter != null && baseCall.name().endsWith("array_agg");
    if (needsCondition) {
      args.add(1, projection.prepareArgument(state.trackExpression(filterCondition, call)));
    }
    String function = (needsCondition ? "filtered_" : "") + baseCall.name();
    return new AggregateCall(
        function, args, baseCall.distinct(), baseCall.order(), baseCall.type());
  }

  /** Returns the query block whose groups a call over {@code values} aggregates. */
  private QueryBlock findOwningBlock(List<Expr> values) {
    Set<Column> columns = Exprs.getReferencedColumns(values);
    // An outer column that is referenced only through a CTE does not determine the block.
    Set<Column> directlyReferenced =
        new HashSet<>(
            state.referencedColumns.subList(firstReferenceIndex, state.referencedColumns.size()));
    values.forEach(value ->
        Exprs.forEachNode(
            value,
            subexpression -> {
              if (subexpression instanceof Column column) {
                directlyReferenced.add(column);
              }
            }));
    QueryBlock owner = scope.findOwningBlock(directlyReferenced);
    if (owner.hasAggregateIn(columns)) {
      throw new SetwiseException(
          SqlState.GROUPING_ERROR,
          "aggregates cannot be nested: the call of " + name + " contains an aggregate");
    }
    if (scope.getBlock().hasWindowIn(columns)) {
      throw new SetwiseException(
          SqlState.GROUPING_ERROR,
          "an aggregate cannot contain a window function: found in the call of " + name);
    }
    if (scope.getBlock().hasSetReturningCallIn(columns)) {
      throw new SetwiseException(
          SqlState.FEATURE_NOT_SUPPORTED,
          "an aggregate cannot contain a set-returning function: found in the call of " + name);
    }
    if (owner.clause != null && !owner.clause.equals("HAVING")) {
      throw new SetwiseException(
          SqlState.GROUPING_ERROR, "an aggregate is not allowed in " + owner.clause);
    }
    return owner;
  }

  private Expr bindAggregate() {
    List<Expr> args = bindArguments();
    Expr filterCondition = bindFilter();
    List<Expr> inputExprs = new ArrayList<>(args);
    inputExprs.add(filterCondition);
    List<Expr> sortExprs = bindSortExpressions(args);
    inputExprs.addAll(sortExprs);
    QueryBlock owner = findOwningBlock(inputExprs);
    ProjectionBuilder projection = owner.preAggregateProjection;
    List<SortKey> keys = buildSortKeys(sortExprs, filterCondition, projection);
    if (keys.isEmpty() && !distinct && ORDER_SENSITIVE_AGGREGATES.contains(name)) {
      keys = owner.inputOrder;
    }
    return FunctionResolver.resolveAggregate(
        name,
        projectVolatileArguments(args, filterCondition, projection),
        distinct,
        keys,
        state.zone,
        baseCall ->
            owner.addAggregate(prepareAggregateCall(baseCall, filterCondition, projection)));
  }

  private List<Expr> bindSortExpressions(List<Expr> args) {
    List<Expr> sortExprs = new ArrayList<>();
    for (OrderByItem term : order) {
      Expr key = state.resolveUnknownType(exprBinder.bindExpression(term.value()));
      state.requireComparable(key, "<", term.value());
      if (distinct && !args.contains(key)) {
        throw state.createError(
            SqlState.INVALID_COLUMN_REFERENCE,
            "with DISTINCT, an aggregate can be ordered only by its arguments",
            term.value());
      }
      if (distinct && !key.equals(args.getFirst())) {
        throw state.createError(
            SqlState.FEATURE_NOT_SUPPORTED,
            name + " with DISTINCT can be ordered only by its first argument",
            term.value());
      }
      sortExprs.add(key);
    }
    return sortExprs;
  }

  private List<SortKey> buildSortKeys(
      List<Expr> sortExprs, Expr filterCondition, ProjectionBuilder projection) {
    return OrderByItem.toSortKeys(
        order,
        sortExprs.stream()
            .map(key -> projection.getOrAddColumn(applyFilter(key, filterCondition)))
            .toList());
  }

  /**
   * Computes each volatile argument in a column, because an aggregate such as avg uses it twice.
   */
  private List<Expr> projectVolatileArguments(
      List<Expr> args, Expr filterCondition, ProjectionBuilder projection) {
    if (SiteCalls.hasSideEffects(filterCondition)) {
      throw new SetwiseException(
              SqlState.FEATURE_NOT_SUPPORTED, "a volatile function is not supported in FILTER")
          .withHint("Call the function in a subquery in FROM, and use its column here.");
    }
    return Exprs.mapAll(
        args,
        arg ->
            SiteCalls.hasSideEffects(arg)
                ? projection.addColumn(name, applyFilter(arg, filterCondition))
                : arg);
  }

  private Expr bindGrouping() {
    List<Expr> keys =
        Exprs.mapAll(exprBinder.bindExpressions(call.getOperandList()), state::resolveUnknownType);
    if (keys.isEmpty() || keys.size() >= Integer.SIZE) {
      throw new SetwiseException(
          SqlState.TOO_MANY_ARGUMENTS,
          "GROUPING takes from 1 to 31 arguments, but has " + keys.size());
    }
    return findOwningBlock(keys).addGroupingCall(keys);
  }

  private Expr bindWindowCall(SqlNode specification) {
    QueryBlock block = scope.getBlock();
    if (!FunctionResolver.isAggregate(name) && !FunctionResolver.isWindowOnly(name)) {
      exprBinder.resolveFunction(name, exprBinder.bindExpressions(call.getOperandList()));
      throw new SetwiseException(
          SqlState.WRONG_OBJECT_TYPE, name + " is not an aggregate or window function");
    }
    List<Expr> args = bindArguments();
    Expr filterCondition = bindFilter();
    List<Expr> inputExprs = new ArrayList<>(args);
    inputExprs.add(filterCondition);
    Function<AggregateCall, WindowCall> window = bindWindow(specification, inputExprs);
    return FunctionResolver.resolveAggregate(
        name,
        projectVolatileArguments(args, filterCondition, block.preWindowProjection),
        false,
        List.of(),
        state.zone,
        baseCall ->
            block.windows.computeIfAbsent(
                window.apply(
                    prepareAggregateCall(baseCall, filterCondition, block.preWindowProjection)),
                key -> new Column(baseCall.name(), baseCall.type())));
  }

  private Function<AggregateCall, WindowCall> bindWindow(
      SqlNode specification, List<Expr> inputExprs) {
    QueryBlock block = scope.getBlock();
    if (block.clause != null) {
      throw new SetwiseException(
          SqlState.WINDOWING_ERROR, "a window function is not allowed in " + block.clause);
    }
    if (distinct || !order.isEmpty() || (filter != null && FunctionResolver.isWindowOnly(name))) {
      String clause = distinct ? "DISTINCT" : order.isEmpty() ? "FILTER" : "ORDER BY";
      throw new SetwiseException(
          SqlState.FEATURE_NOT_SUPPORTED,
          clause + " is not supported inside " + name + " with OVER");
    }
    WindowBinder windowBinder = new WindowBinder(state, block, exprBinder);
    windowBinder.checkNoNestedCalls(inputExprs);
    return windowBinder.bindWindow(specification);
  }

  private Expr addSetReturningCall(Call function) {
    QueryBlock block = scope.getBlock();
    boolean inGroupBy = "GROUP BY".equals(block.clause);
    if (block.clause != null && !inGroupBy) {
      throw new SetwiseException(
          SqlState.FEATURE_NOT_SUPPORTED,
          name + " returns rows, and is not allowed in " + block.clause);
    }
    if (block.hasSetReturningCallIn(Exprs.getReferencedColumns(function))) {
      throw new SetwiseException(
              SqlState.FEATURE_NOT_SUPPORTED,
              "a set-returning call cannot be an argument of " + name)
          .withHint("Move the inner call to FROM.");
    }
    return block.setReturningCalls.computeIfAbsent(
        function, key -> new Column(name, SetFunctionBinder.getValueType(key)));
  }
}
