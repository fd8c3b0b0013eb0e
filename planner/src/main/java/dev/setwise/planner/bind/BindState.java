package dev.setwise.planner.bind;

import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Param;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.SiteFunction;
import dev.setwise.core.algebra.Subquery;
import dev.setwise.core.analysis.SiteCalls;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.Coercions;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.spi.SetwiseException;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Supplier;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;

/** The state accumulated while binding one statement, and the limits that the binder enforces. */
final class BindState {
  /** The maximum nesting depth of queries. */
  static final int MAX_NESTING = 100;

  /** The maximum number of tables in one FROM clause. */
  static final int MAX_JOINED_TABLES = 256;

  /** The maximum number of tables in a statement, after its CTEs and subplans are inlined. */
  static final int MAX_TABLES = 10_000;

  /** The maximum number of columns in one select list. */
  private static final int MAX_COLUMNS = 16_384;

  /**
   * The maximum number of expression nodes in a statement, after forms such as BETWEEN are
   * expanded.
   */
  static final int MAX_TERMS = 5_000_000;

  final TableResolver tableResolver;
  final ZoneId zone;

  /** Maps each column of a stored table to the primary key columns of the same scan. */
  final Map<Column, List<Column>> primaryKeys = new HashMap<>();

  final JsonColumnRewriter jsonRewriter = new JsonColumnRewriter(this);
  final SequenceBinder sequences = new SequenceBinder(this);

  final SiteCallResolver siteCalls = new SiteCallResolver(this);

  /** The source text being bound, and the hints in scope. Both change inside a subplan. */
  SqlSource source;

  JoinHintScope hints = new JoinHintScope();

  /** The column of each resolved column reference, in binding order. */
  final List<Column> referencedColumns = new ArrayList<>();

  private final Map<String, DataType> declaredTypes;
  private final Map<String, DataType> parameterTypes = new LinkedHashMap<>();
  private final List<TableReference> tableReferences = new ArrayList<>();
  private final IdentityHashMap<Object, SourceSpan> sourceSpans = new IdentityHashMap<>();
  private final IdentityHashMap<Expr, Integer> expressionSizes = new IdentityHashMap<>();
  private final Set<Rel> attachedSubqueries = Collections.newSetFromMap(new IdentityHashMap<>());
  private final List<Scan> scans = new ArrayList<>();
  private boolean hasVolatileSiteCalls;
  private boolean parametersInferred;
  private int nestingDepth;
  private int tableCount;
  private int termCount;

  /** The expressions in the statement's outermost select list. */
  final Set<SqlNode> resultItems = Collections.newSetFromMap(new IdentityHashMap<>(2));

  BindState(TableResolver tableResolver, Map<String, DataType> declaredTypes, SqlSource source) {
    this.tableResolver = tableResolver;
    this.zone = tableResolver.getContext().getZone();
    this.declaredTypes = declaredTypes;
    this.source = source;
  }

  SetwiseException createError(SqlState sqlState, String message, SqlNode node) {
    return attachPosition(new SetwiseException(sqlState, message), node);
  }

  SetwiseException attachPosition(SetwiseException error, SqlNode node) {
    return error.withPosition(source.getPosition(node.getParserPosition()));
  }

  /**
   * Calls {@code action}, and attaches the source position of {@code node} to any error that has no
   * more precise position.
   */
  <T> T callAtPosition(SqlNode node, Supplier<T> action) {
    try {
      return action.get();
    } catch (SetwiseException e) {
      throw attachPosition(e, node);
    }
  }

  void enterQuery() {
    checkLimit(++nestingDepth, MAX_NESTING, "levels of nested queries");
  }

  boolean isInSubquery() {
    return nestingDepth > 1;
  }

  void leaveQuery() {
    nestingDepth--;
  }

  void countTable() {
    checkLimit(++tableCount, MAX_TABLES, "tables, with its CTEs and subplans inlined");
  }

  void countTerm() {
    checkLimit(++termCount, MAX_TERMS, "terms in its expressions");
  }

  void checkWidth(int columnCount, SqlNode node) {
    if (columnCount > MAX_COLUMNS) {
      throw createError(
          SqlState.TOO_MANY_COLUMNS, "the query has more than " + MAX_COLUMNS + " columns", node);
    }
  }

  static void checkLimit(long count, int limit, String unit) {
    if (count > limit) {
      throw new SetwiseException(
          SqlState.STATEMENT_TOO_COMPLEX, "the query has more than " + limit + " " + unit);
    }
  }

  /**
   * Binds a parameter reference. Its type is UNKNOWN until it is declared or inferred from a use.
   */
  Param bindParameter(String name) {
    DataType type =
        parameterTypes.computeIfAbsent(name, n -> declaredTypes.getOrDefault(n, DataType.UNKNOWN));
    parametersInferred |= type.kind() == TypeKind.UNKNOWN;
    return new Param(name, type);
  }

  boolean hasInferredParameters() {
    return parametersInferred;
  }

  Map<String, DataType> getParameterTypes() {
    Map<String, DataType> resolvedTypes = new LinkedHashMap<>(parameterTypes);
    resolvedTypes.replaceAll(
        (name, type) -> type.kind() == TypeKind.UNKNOWN ? DataType.TEXT : type);
    return Collections.unmodifiableMap(resolvedTypes);
  }

  void addTableReference(TableReference tableReference) {
    for (TableReference existingReference : tableReferences) {
      if (existingReference.name().equals(tableReference.name())
          && existingReference.logicalSchema().equals(tableReference.logicalSchema())
          && existingReference.physicalSchema().equals(tableReference.physicalSchema())
          && existingReference.site().equals(tableReference.site())) {
        return;
      }
    }
    tableReferences.add(tableReference);
  }

  List<TableReference> getTableReferences() {
    return List.copyOf(tableReferences);
  }

  Map<Object, SourceSpan> getSourceSpans() {
    return Collections.unmodifiableMap(sourceSpans);
  }

  <T> T recordSourceSpan(T element, SqlNode node) {
    sourceSpans.putIfAbsent(element, new SourceSpan(source, node));
    if (element instanceof Scan scan) {
      scans.add(scan);
    }
    return element;
  }

  /** Returns the sites of the stored tables that produce {@code columns}. */
  List<String> findSourceSites(Set<Column> columns) {
    return scans.stream()
        .filter(scan -> !Collections.disjoint(scan.getColumnSet(), columns))
        .map(scan -> scan.getTableProfile().site())
        .toList();
  }

  /**
   * Records a use of {@code function} for {@link SiteDependencies}. A volatile one needs write
   * access.
   */
  void recordSiteFunction(SiteFunction function, SqlNode node) {
    recordSourceSpan(function, node);
    hasVolatileSiteCalls |= function.isVolatile();
    if (function.isVolatile()
        && tableResolver.getContext().getSite(function.site()).getProfile().readOnly()) {
      throw createError(
          SqlState.READ_ONLY_SQL_TRANSACTION,
          "cannot call the volatile function "
              + function.name()
              + ": server "
              + function.site()
              + " is read-only",
          node);
    }
  }

  /** Records a {@code literal} that a site may parse differently for the next statement. */
  void recordTransientLiteral(Literal literal) {
    recordSourceSpan(new SiteDependencies.TransientLiteral(literal), SqlNodeList.EMPTY);
  }

  /**
   * Throws if a construct such as BETWEEN has repeated a volatile site call within {@code expr}.
   */
  void requireSingleEvaluation(Expr expr) {
    if (!hasVolatileSiteCalls) {
      return;
    }
    Set<SourceSpan> callSpans = new HashSet<>();
    Exprs.forEachNode(
        expr,
        node -> {
          SourceSpan span = SiteCalls.isVolatileSiteCall(node) ? sourceSpans.get(node) : null;
          if (span != null && !callSpans.add(span)) {
            throw createError(
                    SqlState.FEATURE_NOT_SUPPORTED,
                    "this expression would call the volatile function "
                        + ((Call) node).name()
                        + " more than once per row",
                    span.node())
                .withHint("Call the function in a subquery in FROM, and use its column here.");
          }
        });
  }

  /** Assigns the source span of {@code original} to {@code element}, which replaces it. */
  <T> T inheritSourceSpan(Object original, T element) {
    SourceSpan sourceSpan = sourceSpans.get(original);
    if (sourceSpan != null) {
      sourceSpans.put(element, sourceSpan);
    }
    return element;
  }

  /**
   * Records the source spans of the new calls in {@code expr}, and the parameter types inferred
   * from them.
   */
  Expr trackExpression(Expr expr, SqlNode node) {
    measureExpression(expr, node);
    return expr;
  }

  private int measureExpression(Expr expr, SqlNode node) {
    if (expr instanceof Param param && DataType.UNKNOWN.equals(parameterTypes.get(param.name()))) {
      parameterTypes.put(param.name(), param.type());
    }
    if (!(expr instanceof Call || expr instanceof Subquery)) {
      return 1;
    }
    Integer cachedSize = expressionSizes.get(expr);
    if (cachedSize != null) {
      return cachedSize;
    }
    SiteFunction function = SiteCalls.findFunction(expr);
    if (function != null) {
      recordSiteFunction(function, node);
    }
    int size = 1;
    for (Expr element :
        expr instanceof Call call ? call.args() : List.of(((Subquery) expr).expr())) {
      size += measureExpression(element, node);
      checkLimit(size, MAX_TERMS, "terms in its expressions");
    }
    expressionSizes.put(recordSourceSpan(expr, node), size);
    return size;
  }

  Expr applyImplicitCast(Expr value, DataType type, SqlNode node) {
    try {
      return trackExpression(Coercions.castImplicitly(value, type, zone), node);
    } catch (SetwiseException e) {
      throw attachPosition(e, node);
    }
  }

  Expr applyAssignmentCast(Expr value, DataType type, SqlNode node) {
    return callAtPosition(
        node, () -> trackExpression(Coercions.castForAssignment(value, type, zone), node));
  }

  /**
   * Casts {@code value} for a target column. Text is not truncated, so that the statement can check
   * its length per row.
   */
  Expr castToTarget(Expr value, DataType target, SqlNode node) {
    return applyAssignmentCast(value, target.kind().isText() ? DataType.TEXT : target, node);
  }

  /** Casts an untyped {@code value} to text. This does not fix a parameter's type. */
  Expr resolveUnknownType(Expr value) {
    return value.type().kind() == TypeKind.UNKNOWN
        ? Coercions.castImplicitly(value, DataType.TEXT, zone)
        : value;
  }

  /** Throws if the type of {@code value} cannot be grouped or sorted, such as json. */
  void requireComparable(Expr value, String operator, SqlNode node) {
    if (value.type().kind() == TypeKind.OTHER) {
      callAtPosition(node, () -> Coercions.buildComparison(operator, value, value, zone));
    }
  }

  /**
   * Prepares {@code expr} for use in an operator. A subquery that is already in the plan, such as
   * the operand of BETWEEN, is replaced by a copy, because no two operators may produce the same
   * column.
   */
  Expr copyRepeatedSubqueries(Expr expr) {
    if (!SubqueryTraversal.containsSubquery(expr)) {
      return expr;
    }
    if (expr instanceof Call call) {
      return inheritSourceSpan(
          call, call.withArgs(Exprs.mapAll(call.args(), this::copyRepeatedSubqueries)));
    }
    Subquery subquery = (Subquery) expr;
    if (!attachedSubqueries.add(subquery.rel())) {
      return new SubtreeCopier(this).copyExpr(subquery);
    }
    return inheritSourceSpan(
        expr,
        new Subquery(
            subquery.subqueryType(), subquery.rel(), copyRepeatedSubqueries(subquery.expr())));
  }

  List<Expr> splitConjuncts(Expr condition) {
    return Exprs.splitConjuncts(copyRepeatedSubqueries(condition));
  }

  Rel appendColumns(Rel input, Map<Column, Expr> addedColumns) {
    Map<Column, Expr> values = new LinkedHashMap<>(addedColumns);
    values.replaceAll((column, value) -> copyRepeatedSubqueries(value));
    return values.isEmpty() ? input : Project.appendColumns(input, values);
  }
}
