package dev.setwise.planner.bind;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Query;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Values;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.spi.SetwiseException;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.Supplier;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;
import org.apache.calcite.sql.SqlSelect;
import org.apache.calcite.sql.SqlWith;
import org.apache.calcite.sql.SqlWithItem;
import org.apache.calcite.sql.parser.SqlParserPos;
import org.jspecify.annotations.Nullable;

/** Binds the components of a write statement: its queries, FROM items and expressions. */
public final class DmlBinder {
  /** A relation, with the names by which expressions reference its columns. */
  public static final class RowSource {
    private final BoundFromClause from;

    private RowSource(BoundFromClause from) {
      this.from = from;
    }

    public Rel getRel() {
      return from.rel();
    }
  }

  /** A bound value with its dependencies: parameters, tables and source spans. */
  public record BindResult<T>(
      T value,
      Map<String, DataType> parameters,
      List<TableReference> tables,
      Map<Object, SourceSpan> sourceSpans) {}

  private final BindState state;
  private final NameScope outerScope;

  private DmlBinder(BindState state, NameScope outerScope) {
    this.state = state;
    this.outerScope = outerScope;
  }

  /** Calls {@code bindAction}, and calls it again if the first pass inferred a parameter's type. */
  public static <T> BindResult<T> bindStatement(
      TableResolver tableResolver,
      Map<String, DataType> declaredTypes,
      SqlSource source,
      Function<DmlBinder, T> bindAction) {
    BindState state = new BindState(tableResolver, declaredTypes, source);
    T value = bindAction.apply(new DmlBinder(state, NameScope.createRoot(Map.of())));
    if (state.hasInferredParameters()) {
      state = new BindState(tableResolver, state.getParameterTypes(), source);
      value = bindAction.apply(new DmlBinder(state, NameScope.createRoot(Map.of())));
    }
    return new BindResult<>(
        value, state.getParameterTypes(), state.getTableReferences(), state.getSourceSpans());
  }

  /**
   * Returns a binder whose scope also has the CTEs of {@code with}, which {@code from} and {@code
   * referencingNodes} may reference.
   */
  public DmlBinder withCtes(
      @Nullable SqlNodeList with,
      @Nullable SqlNode from,
      List<@Nullable SqlNode> referencingNodes) {
    if (with == null) {
      return this;
    }
    SqlParserPos pos = with.getParserPosition();
    SqlNode referencingSelect =
        new SqlSelect(
            pos,
            null,
            new SqlNodeList(referencingNodes, pos),
            from,
            null,
            null,
            null,
            null,
            null,
            null,
            null,
            null,
            null);
    return new DmlBinder(
        state,
        CommonTableExpression.declareWithClause(
            state, new SqlWith(pos, with, referencingSelect), outerScope));
  }

  /** Returns a binder whose scope also has the CTE {@code item}, whose rows are {@code rows}. */
  public DmlBinder withCte(SqlWithItem item, Supplier<Query> rows) {
    String name = item.name.getSimple();
    CommonTableExpression table =
        new CommonTableExpression(
            state,
            name,
            1,
            false,
            _ -> CommonTableExpression.applyColumnAliases(state, item, toRelation(rows.get())));
    return new DmlBinder(state, outerScope.withCtes(Map.of(name, table)));
  }

  /** Binds the select list of a RETURNING clause, and returns each item's label and value. */
  public List<Map.Entry<String, Expr>> bindReturning(
      List<SqlNode> items, RowSource... visibleSources) {
    NameScope scope = createScope("RETURNING", visibleSources);
    return new SelectList(state, scope, new ExprBinder(state, scope), items)
        .getOutputItems().stream()
            .map(item -> Map.entry(item.label, state.copyRepeatedSubqueries(item.value)))
            .toList();
  }

  /** Returns {@code expr} with {@code values} in place of their columns, also in its subqueries. */
  public Expr substituteColumns(Expr expr, Map<Column, Expr> values) {
    return state.copyRepeatedSubqueries(new SubtreeCopier(state, values).copyExpr(expr));
  }

  /** Creates a row source with the single {@code column}, which {@code *} omits. */
  public RowSource createHiddenColumn(Column column) {
    BoundField field = new BoundField(column.getName(), column, null, null, true);
    return new RowSource(
        BoundFromClause.of(
            BoundRelation.of(new Values(List.of(column), List.of()), List.of(field)), "", null));
  }

  public Query bindQuery(SqlNode query, Binder.TargetColumns targets) {
    return Binder.bindRoot(
        state, new QueryBinder(state).bindQuery(query, outerScope, targets), query, targets);
  }

  /** Binds {@code query} as a row source for expressions over its columns. */
  public RowSource bindRowSource(SqlNode query) {
    return addJsonColumns(
        BoundFromClause.of(new QueryBinder(state).bindQuery(query, outerScope), "", null));
  }

  /** Binds a FROM clause as a row source. */
  public RowSource bindFromClause(SqlNode clause) {
    return addJsonColumns(
        new FromBinder(state, outerScope, new QueryBlock("FROM")).bindFromClause(clause));
  }

  private RowSource addJsonColumns(BoundFromClause from) {
    return new RowSource(
        new BoundFromClause(
            state.jsonRewriter.addJsonColumns(from.rel()), from.ranges(), from.order()));
  }

  /**
   * Creates a row source from the named output columns of {@code rows}, qualified by {@code alias}.
   */
  public RowSource createRowSource(String alias, @Nullable TableReference table, Query rows) {
    return new RowSource(BoundFromClause.of(toRelation(rows), alias, table));
  }

  private static BoundRelation toRelation(Query rows) {
    List<BoundField> fields = new ArrayList<>();
    for (Column column : rows.outputs()) {
      fields.add(BoundField.of(rows.names().get(fields.size()), column));
    }
    return BoundRelation.of(rows.rel(), fields);
  }

  /** Returns {@code rows} with the column position appended to each duplicate column name. */
  public RowSource deduplicateColumnNames(RowSource rows) {
    List<BoundField> fields = new ArrayList<>();
    Set<String> names = new HashSet<>();
    for (BoundField field : RangeVariable.listVisibleFields(rows.from.ranges())) {
      fields.add(
          names.add(field.name())
              ? field
              : field.withName(field.name() + "_" + (fields.size() + 1)));
    }
    return new RowSource(BoundFromClause.of(BoundRelation.of(rows.getRel(), fields), "", null));
  }

  /** Returns the names of the columns to which {@code *} expands. */
  public List<SqlNode> expandStar(RowSource rows, SqlNode starNode) {
    List<SqlNode> names = new ArrayList<>();
    SqlParserPos quotedPosition = starNode.getParserPosition().withQuoting(true);
    for (BoundField field : RangeVariable.listVisibleFields(rows.from.ranges())) {
      if (!field.hidden()) {
        names.add(
            new SqlIdentifier(
                List.of(field.name()), null, quotedPosition, List.of(quotedPosition)));
      }
    }
    return names;
  }

  private ExprBinder createExprBinder(String clause, RowSource... visibleSources) {
    return new ExprBinder(state, createScope(clause, visibleSources));
  }

  private NameScope createScope(String clause, RowSource... visibleSources) {
    QueryBlock block = new QueryBlock(clause);
    List<RangeVariable> ranges = new ArrayList<>();
    for (RowSource rows : visibleSources) {
      block.addInput(rows.from);
      ranges.addAll(rows.from.ranges());
    }
    return outerScope.createChild(block, ranges);
  }

  public Expr bindCondition(@Nullable SqlNode node, String clause, RowSource... visibleSources) {
    return node == null
        ? Literal.TRUE
        : state.copyRepeatedSubqueries(
            createExprBinder(clause, visibleSources).bindCondition(node, clause));
  }

  /**
   * Binds a value. An untyped value is coerced to {@code expectedType}, or to text if that is null.
   */
  public Expr bindValue(
      SqlNode node, @Nullable DataType expectedType, String clause, RowSource... visibleSources) {
    ExprBinder exprBinder = createExprBinder(clause, visibleSources);
    Expr value = exprBinder.bindExpression(node);
    Expr rawText =
        expectedType != null && expectedType.kind().isText() ? exprBinder.findRawText(value) : null;
    value = ExtensionBinder.convertForTarget(state, value, expectedType, node);
    if (expectedType != null && value.type().kind() == TypeKind.UNKNOWN) {
      return state.castToTarget(value, expectedType, node);
    }
    return state.copyRepeatedSubqueries(
        state.resolveUnknownType(rawText != null ? rawText : value));
  }

  /**
   * Binds like {@link #bindValue}, except that a JSON column receives a column of a JSON file as
   * JSON text.
   */
  public Expr bindStoredValue(
      SqlNode node,
      @Nullable ColumnProfile column,
      @Nullable DataType type,
      String clause,
      RowSource... visibleSources) {
    if (node instanceof SqlIdentifier && JsonColumnRewriter.isJson(column)) {
      Expr value = createExprBinder(clause, visibleSources).bindExpression(node);
      for (RowSource rows : visibleSources) {
        Column jsonColumn = state.jsonRewriter.findJsonColumn(value, rows.getRel());
        if (jsonColumn != null) {
          return jsonColumn;
        }
      }
    }
    return bindValue(node, type, clause, visibleSources);
  }

  /** Binds a single-row subquery, and returns a scalar subquery for each of its columns. */
  public List<Expr> bindScalarSubquery(
      SqlNode query, int columnCount, String clause, RowSource... visibleSources) {
    return Exprs.mapAll(
        createExprBinder(clause, visibleSources).bindScalarSubquery(query, columnCount),
        state::copyRepeatedSubqueries);
  }

  /**
   * Calls {@code action}, and attaches the source position of {@code node} to any error that has no
   * more precise position.
   */
  public <T> T callAtPosition(SqlNode node, Supplier<T> action) {
    return state.callAtPosition(node, action);
  }

  public SetwiseException createError(SqlState sqlState, String message, SqlNode node) {
    return state.createError(sqlState, message, node);
  }

  public SetwiseException attachPosition(SetwiseException error, SqlNode node) {
    return state.attachPosition(error, node);
  }

  /** Returns the source text of {@code node}. */
  public String getSourceText(SqlNode node) {
    return state.source.getText(node.getParserPosition());
  }

  /**
   * Returns whether any table bound so far is a text file, whose column types are only inferred.
   */
  public boolean readsTextFile() {
    return state.getTableReferences().stream()
        .anyMatch(tableReference -> tableReference.table().textFile());
  }

  public ZoneId getZone() {
    return state.zone;
  }
}
