package dev.setwise.core.sql;

import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.BufferedValues;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.CteDefinition;
import dev.setwise.core.algebra.CteScan;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Join;
import dev.setwise.core.algebra.KeyFilter;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Project;
import dev.setwise.core.algebra.Query;
import dev.setwise.core.algebra.RecursiveScan;
import dev.setwise.core.algebra.RecursiveUnion;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.algebra.SiteFunction;
import dev.setwise.core.algebra.Sort;
import dev.setwise.core.algebra.TableFunctionScan;
import dev.setwise.core.algebra.Union;
import dev.setwise.core.algebra.Values;
import dev.setwise.core.algebra.Window;
import dev.setwise.core.sql.Dialect.Feature;
import dev.setwise.core.type.DataType;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.function.Function;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/**
 * Writes a plan whose tables are all at one site as one statement. Every alias is generated, and
 * every constant is typed. An instance writes one statement.
 */
public final class SqlEmitter {
  private final Dialect dialect;
  private final BindParameters binds = new BindParameters();
  private final ExprWriter exprWriter;
  private final Map<CteDefinition, String> cteNames = new HashMap<>();
  private final List<String> withItems = new ArrayList<>();
  private final Map<Object, String> recursiveCteNames = new HashMap<>();

  private final DerivedTableScope derivedTables;
  private final ClauseWriter clauseWriter;
  private final JoinWriter joinWriter;
  private final LateralFunctionWriter lateralWriter;
  private final boolean probing;

  /**
   * Creates an emitter that calls {@code parameterValues} for the value of each {@link
   * dev.setwise.core.algebra.Param} and {@link dev.setwise.core.algebra.InitPlanRef}.
   */
  public SqlEmitter(Dialect dialect, Function<Expr, @Nullable Object> parameterValues) {
    this(dialect, parameterValues, false);
  }

  private SqlEmitter(
      Dialect dialect, Function<Expr, @Nullable Object> parameterValues, boolean probing) {
    this.dialect = dialect;
    this.exprWriter = new ExprWriter(dialect, binds, parameterValues, probing);
    this.derivedTables = new DerivedTableScope(dialect);
    this.clauseWriter = new ClauseWriter(dialect, exprWriter, derivedTables);
    this.joinWriter = new JoinWriter(dialect, exprWriter, derivedTables);
    this.lateralWriter = new LateralFunctionWriter(dialect, exprWriter, derivedTables);
    this.probing = probing;
  }

  /**
   * Returns the construct that prevents {@code dialect} from executing {@code operator}, ignoring
   * its inputs, or null if there is none.
   */
  public static @Nullable String findUnsupportedConstruct(Dialect dialect, Rel operator) {
    String exceededLimit = dialect.getStatementLimits().findExceededLimit(operator);
    if (exceededLimit != null) {
      return exceededLimit;
    }
    SqlEmitter emitter = new SqlEmitter(dialect, leaf -> null, true);
    for (Column column : operator.getOuterColumns()) {
      emitter.derivedTables.exposeOuterColumns(Map.of(column, new SqlFragment("c", column)));
    }
    try {
      dialect.admit(operator);
      if (operator instanceof Join join && join.isLateral()) {
        emitter.derivedTables.requireFeature(Feature.LATERAL, "a lateral join");
      }
      emitter.buildSelect(
          operator, input -> DerivedTableScope.selectFromItem("t", "t", input.getColumns()));
      return null;
    } catch (Inexact e) {
      return e.getConstruct();
    }
  }

  /** Writes a query whose rows a session can decode. */
  public SiteSql writeQuery(Rel rel, List<Column> outputs) {
    return binds.buildStatement(
        writeSql(rel, outputs, dialect::writeOutputColumn, i -> "c" + i), outputs);
  }

  /**
   * Writes a query with columns c0, c1 and so on, to embed in a statement that is completed through
   * {@link #binds}.
   */
  public String writeSubquery(Rel rel, List<Column> outputs) {
    return writeSql(rel, outputs, SqlFragment::sql, i -> "c" + i);
  }

  /** Writes a query whose columns are aliased with their labels, for display. */
  public String writeLabeledQuery(Query query) {
    return writeSql(
        query.rel(),
        query.outputs(),
        SqlFragment::sql,
        i -> dialect.quoteIdentifier(query.names().get(i)));
  }

  /**
   * Writes {@code expr} over {@code scope}, for a statement that is completed through {@link
   * #binds}.
   */
  public SqlFragment writeExpression(Expr expr, Function<Column, SqlFragment> scope) {
    return exprWriter.writeExpr(expr, scope);
  }

  public BindParameters getBindParameters() {
    return binds;
  }

  private String writeSql(
      Rel rel,
      List<Column> outputs,
      Function<SqlFragment, String> columnWriter,
      IntFunction<String> names) {
    SelectBuilder select = buildSelect(rel);
    String text =
        (outputs.isEmpty() ? derivedTables.ensureOpen(select) : select)
            .toSql(outputs, columnWriter, names, dialect);
    String prefix = withItems.isEmpty() ? "" : "WITH " + String.join(", ", withItems) + " ";
    withItems.clear();
    cteNames.clear();
    return prefix + text;
  }

  private SelectBuilder buildSelect(Rel rel) {
    return dialect.foldsConstants() && ConstantFoldingAnalyzer.mayFailDuringPlanning(rel)
        ? buildSelect(rel, input -> derivedTables.addFence(buildSelect(input)))
        : buildSelect(rel, this::buildSelect);
  }

  private SelectBuilder buildSelect(Rel rel, Function<Rel, SelectBuilder> inputs) {
    return switch (rel) {
      case Scan scan -> buildScan(scan);
      case Project project -> clauseWriter.writeProject(project, inputs.apply(rel.getChild()));
      case Filter filter -> clauseWriter.writeFilter(filter, inputs.apply(rel.getChild()));
      case KeyFilter filter -> {
        SelectBuilder select = derivedTables.ensureOpen(inputs.apply(rel.getChild()));
        List<SqlFragment> key =
            exprWriter.writeAll(filter.getKeyColumns(), derivedTables.createColumnResolver(select));
        select.where.add(dialect.writeKeyFilter(key, filter.getKeyBatch(), binds));
        yield select;
      }
      case Join join when !probing && lateralWriter.supportsJoin(join) ->
          lateralWriter.writeJoin(join, inputs);
      case Join join -> joinWriter.writeJoin(join, inputs);
      case Aggregate aggregate ->
          clauseWriter.writeAggregate(aggregate, inputs.apply(rel.getChild()));
      case Window window -> clauseWriter.writeWindow(window, inputs.apply(rel.getChild()));
      case Sort sort -> clauseWriter.writeSort(sort, inputs.apply(rel.getChild()));
      case Union union -> {
        StringJoiner text = new StringJoiner(" UNION ALL ");
        for (int i = 0; i < union.getSourceColumns().size(); i++) {
          text.add(
              writeUnionBranch(
                  inputs.apply(union.getChild(i)),
                  union.getSourceColumns().get(i),
                  SqlFragment::sql));
        }
        yield derivedTables.selectFromSubquery(text.toString(), union.getColumns());
      }
      case RecursiveUnion recursion -> buildRecursiveUnion(recursion, inputs);
      default -> buildLeaf(rel);
    };
  }

  private SelectBuilder buildLeaf(Rel rel) {
    if (rel instanceof Values constants) {
      return buildValues(constants);
    } else if (rel instanceof CteScan cteScan) {
      return buildCteScan(cteScan);
    } else if (rel instanceof TableFunctionScan functionScan) {
      List<SqlFragment> args =
          exprWriter.writeAll(functionScan.getCall().args(), derivedTables.createColumnResolver());
      SiteFunction function = functionScan.getCall().getSiteFunction();
      return derivedTables.selectFromSubquery(
          function != null
              ? dialect.writeSiteCall(function, args, FunctionTable.Clauses.NONE)
              : dialect.writeTableFunction(functionScan.getCall(), args),
          rel.getColumns());
    }
    String alias = derivedTables.generateAlias();
    String item =
        rel instanceof BufferedValues bufferedValues
            ? dialect.writeBoundRows(bufferedValues, alias, binds)
            : recursiveCteNames.get(((RecursiveScan) rel).getRecursionId()) + " " + alias;
    SelectBuilder select = DerivedTableScope.selectFromItem(item, alias, rel.getColumns());
    select.mustStayFlat =
        rel instanceof RecursiveScan && !dialect.hasFeature(Feature.NESTED_RECURSION);
    return select;
  }

  private SelectBuilder buildScan(Scan scan) {
    String alias = derivedTables.generateAlias();
    SelectBuilder select = new SelectBuilder(scan.getTableProfile().reference() + " " + alias);
    scan.getSourceColumns()
        .forEach((column, source) -> {
          String columnSql = alias + "." + dialect.quoteIdentifier(source.name());
          SqlFragment.StoredColumn stored = new SqlFragment.StoredColumn(source, columnSql);
          select.addPlainColumn(
              column, new SqlFragment(dialect.writeColumnRead(source, columnSql), column, stored));
        });
    return select;
  }

  private SelectBuilder buildValues(Values constants) {
    List<Column> columns = constants.getColumns();
    if (columns.isEmpty() && constants.getTuples().size() == 1) {
      return new SelectBuilder("");
    }
    List<Expr> nullRow =
        new ArrayList<>(Exprs.mapAll(columns, column -> Literal.ofNull(column.type())));
    nullRow.add(Literal.of(1));
    List<List<SqlFragment>> rows = new ArrayList<>();
    for (List<Expr> row :
        constants.getTuples().isEmpty() ? List.of(nullRow) : constants.getTuples()) {
      rows.add(
          exprWriter.writeAll(row.isEmpty() ? nullRow : row, derivedTables.createColumnResolver()));
    }
    SelectBuilder select = derivedTables.selectFromSubquery(dialect.writeValues(rows), columns);
    if (constants.getTuples().isEmpty()) {
      select.where.add("1 = 0");
    }
    return select;
  }

  private SelectBuilder buildCteScan(CteScan cteScan) {
    derivedTables.requireFeature(Feature.WITH, "WITH");
    Rel body = cteScan.getDefinition().getRel();
    String name = cteNames.get(cteScan.getDefinition());
    if (name == null) {
      String text = buildSelect(body).toSql(body.getColumns(), SqlFragment::sql, dialect);
      name = "w_" + derivedTables.generateAlias();
      withItems.add(
          name
              + " AS "
              + (dialect.getMaterializedKeyword().strip() + " (").stripLeading()
              + text
              + ")");
      cteNames.put(cteScan.getDefinition(), name);
    }
    String alias = derivedTables.generateAlias();
    SelectBuilder cteSelect =
        DerivedTableScope.selectFromItem(name + " " + alias, alias, body.getColumns());
    SelectBuilder select = new SelectBuilder(cteSelect.from);
    cteScan
        .getSourceColumns()
        .forEach((outputColumn, sourceColumn) ->
            select.addPlainColumn(
                outputColumn,
                new SqlFragment(cteSelect.getFragment(sourceColumn).sql(), outputColumn)));
    return select;
  }

  private SelectBuilder buildRecursiveUnion(
      RecursiveUnion recursion, Function<Rel, SelectBuilder> inputs) {
    derivedTables.requireFeature(Feature.RECURSION, "a recursive query");
    String name = "r_" + derivedTables.generateAlias();
    recursiveCteNames.put(recursion.getRecursionId(), name);
    if (!recursion.isUnionAll()) {
      recursion
          .getColumns()
          .forEach(column -> dialect.writeEqualityKey(new SqlFragment("c", column)));
    }
    StringJoiner body = new StringJoiner(recursion.isUnionAll() ? " UNION ALL " : " UNION ");
    for (Rel input : List.of(recursion.getChild(0), prepareStep(recursion))) {
      SelectBuilder select = inputs.apply(input);
      List<Column> columns = new ArrayList<>(input.getColumns());
      if (dialect.needsBlobInRecursion()) {
        columns.add(new Column("blob", DataType.BYTES));
        select.fragments.put(columns.getLast(), new SqlFragment("NULL", columns.getLast()));
      }
      body.add(writeUnionBranch(select, columns, dialect::writeRecursiveColumn));
    }
    String text = "WITH RECURSIVE " + name + " AS (" + body + ") SELECT * FROM " + name;
    return derivedTables.selectFromSubquery(text, recursion.getColumns());
  }

  private Rel prepareStep(RecursiveUnion recursion) {
    if (dialect.hasFeature(Feature.NESTED_RECURSION)) {
      return recursion.getChild(1);
    } else if (!recursion.isTraversal()) {
      throw new Inexact("a recursive query that may read a whole table or stop early");
    }
    return FlatRecursiveStep.flattenStep(recursion);
  }

  private String writeUnionBranch(
      SelectBuilder input, List<Column> columns, Function<SqlFragment, String> columnWriter) {
    SelectBuilder select =
        input.limit.isEmpty() && !input.aggregated
            ? input
            : derivedTables.wrapInDerivedTable(input, "");
    select.orderBy = "";
    return select.toSql(columns, columnWriter, dialect);
  }
}
