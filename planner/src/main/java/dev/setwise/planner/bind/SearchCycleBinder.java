package dev.setwise.planner.bind;

import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.SortKey;
import dev.setwise.core.algebra.Window;
import dev.setwise.core.algebra.WindowCall;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.Coercions;
import dev.setwise.core.function.FunctionResolver;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.parse.OracleSyntax;
import dev.setwise.spi.SetwiseException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.apache.calcite.sql.SqlCycleClause;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;
import org.apache.calcite.sql.SqlSearchClause;
import org.apache.calcite.sql.SqlSelect;
import org.apache.calcite.sql.SqlWith;
import org.apache.calcite.sql.SqlWithItem;
import org.apache.calcite.sql.parser.SqlParserPos;
import org.jspecify.annotations.Nullable;

/**
 * Adds the columns of SEARCH and CYCLE to a recursive query. The recursion carries them as hidden
 * fields, and the recursive term selects its parent row's values after its own select list.
 *
 * <p>The sequence column of SEARCH is a number that sorts in the requested order. PostgreSQL
 * displays the rows that lead to it, so that text is the field's raw text.
 */
final class SearchCycleBinder {
  /** The name of the raw-text column that a query returns in place of a sequence column. */
  static final String SEQUENCE_TEXT = "\0sequence text";

  private static final String SEARCH_KEY = "\0search key";
  private static final String CYCLE_MARK = "\0cycle mark";
  private static final String CYCLE_PATH = "\0cycle path";

  private final BindState state;
  private final SqlWithItem item;
  private final @Nullable SqlSearchClause search;
  private final @Nullable SqlCycleClause cycle;
  private final List<String> carriedNames = new ArrayList<>();
  private List<Expr> markValues = List.of();
  private List<String> columnNames = List.of();

  SearchCycleBinder(BindState state, SqlWithItem item) {
    this.state = state;
    this.item = item;
    this.search = item.searchClause;
    this.cycle = item.cycleClause;
    if (search != null) {
      carriedNames.add(SEARCH_KEY);
      if (isDepthFirst() && !ExtensionBinder.isOracle(state)) {
        carriedNames.add(SEQUENCE_TEXT);
      }
    }
    if (cycle != null) {
      carriedNames.addAll(List.of(CYCLE_MARK, CYCLE_PATH));
      List<Expr> values =
          new ExprBinder(state, NameScope.createRoot(Map.of()).createChild("CYCLE"))
              .bindExpressions(List.of(cycle.markValue, cycle.defaultValue));
      DataType type = state.callAtPosition(cycle, () -> Coercions.findCommonType(values, "CYCLE"));
      markValues = Exprs.mapAll(values, value -> state.applyImplicitCast(value, type, item.name));
    }
  }

  static boolean hasClauses(SqlWithItem item) {
    return item.searchClause != null || item.cycleClause != null;
  }

  /** Throws if a CTE of {@code with} has SEARCH or CYCLE, and does not reference itself. */
  static void checkRecursive(BindState state, SqlWith with) {
    for (SqlNode node : with.withList) {
      if (node instanceof SqlWithItem item
          && hasClauses(item)
          && !(item.recursive.booleanValue()
              && CteReferenceCounter.countReferences(item.query)
                  .containsKey(Identifier.foldCase(item.name.getSimple())))) {
        throw state.createError(
            SqlState.SYNTAX_ERROR,
            "SEARCH and CYCLE need a recursive query, and "
                + Identifier.fromLastPart(item.name)
                + " is not one",
            item.name);
      }
    }
  }

  private boolean isDepthFirst() {
    return search != null && search.getSearchMode() == SqlSearchClause.SearchMode.DEPTH;
  }

  BoundRelation extendSeed(BoundRelation seed) {
    columnNames = seed.fields().stream().map(BoundField::name).toList();
    return extendTerm(seed, List.of());
  }

  /** Makes the mark and path of CYCLE visible to the recursive term under their own names. */
  BoundRelation extendSelfReference(BoundRelation reference) {
    List<BoundField> fields = new ArrayList<>();
    for (BoundField field : reference.fields()) {
      fields.add(carriedNames.contains(field.name()) ? hideField(field.name(), field) : field);
    }
    listCycleFields(reference).forEach(field -> fields.add(hideField(field.name(), field)));
    return BoundRelation.of(reference.rel(), fields);
  }

  private static BoundField hideField(String name, BoundField field) {
    return new BoundField(name, field.column(), null, null, true);
  }

  BoundRelation bindStep(SqlNode term, NameScope scope) {
    if (!(term instanceof SqlSelect select)) {
      throw state
          .createError(
              SqlState.FEATURE_NOT_SUPPORTED,
              "with SEARCH or CYCLE, the recursive term must be a plain SELECT",
              term)
          .withHint(
              "Move its WITH clause or set operation to a subquery that does not read the recursive query.");
    }
    SqlParserPos pos = item.name.getParserPosition();
    SqlNodeList items = new SqlNodeList(select.getSelectList(), pos);
    carriedNames.forEach(name -> items.add(new SqlIdentifier(name, pos)));
    SqlSelect extended = SqlNode.clone(select);
    extended.setSelectList(items);
    BoundRelation step;
    try {
      step = new QueryBinder(state).bindQuery(extended, scope);
    } catch (SetwiseException e) {
      throw String.valueOf(e.getMessage()).contains("\0")
          ? state.createError(
              SqlState.FEATURE_NOT_SUPPORTED,
              "with SEARCH or CYCLE, the recursive term must read "
                  + Identifier.fromLastPart(item.name)
                  + " in its own FROM clause, without grouping",
              term)
          : e;
    }
    int ownCount = step.fields().size() - carriedNames.size();
    if (ownCount != columnNames.size()) {
      throw state.createError(
          SqlState.SYNTAX_ERROR,
          "each query of UNION must have " + columnNames.size() + " columns",
          term);
    }
    return extendTerm(
        BoundRelation.of(step.rel(), step.fields().subList(0, ownCount)),
        step.fields().subList(ownCount, step.fields().size()));
  }

  /**
   * Appends the carried fields. {@code parentFields} has the parent row's, and is empty for the
   * seed.
   */
  private BoundRelation extendTerm(BoundRelation term, List<BoundField> parentFields) {
    Map<String, Column> parent = new HashMap<>();
    parentFields.forEach(field -> parent.put(carriedNames.get(parent.size()), field.column()));
    Map<String, Expr> values = new HashMap<>();
    Rel rel = term.rel();
    if (cycle != null) {
      Expr rowText = buildRowText(List.of(), resolveColumns(term, cycle.columns));
      Column parentPath = parent.get(CYCLE_PATH);
      values.put(CYCLE_PATH, appendElement(parentPath, rowText));
      values.put(CYCLE_MARK, markValues.get(1));
      if (parentPath != null) {
        values.put(
            CYCLE_MARK,
            Call.of(
                Call.CASE,
                markValues.getFirst().type(),
                buildCall("= any", rowText, parentPath),
                markValues.get(0),
                markValues.get(1)));
        rel =
            new Filter(
                rel,
                List.of(
                    Coercions.buildComparison(
                        "<>",
                        Objects.requireNonNull(parent.get(CYCLE_MARK)),
                        markValues.getFirst(),
                        state.zone)));
      }
    }
    Column parentKey = parent.get(SEARCH_KEY);
    if (isDepthFirst()) {
      List<SortKey> keys = resolveSearchKeys(term);
      Column rank = new Column("rank", DataType.BIGINT);
      rel =
          new Window(
              rel,
              Map.of(
                  rank,
                  new WindowCall(
                      AggregateCall.of("dense_rank", DataType.BIGINT), List.of(), keys, null)));
      Expr position = HierarchyBuilder.formatPosition(state, rank);
      values.put(SEARCH_KEY, parentKey == null ? position : buildCall("||", parentKey, position));
      values.put(
          SEQUENCE_TEXT,
          appendElement(
              parent.get(SEQUENCE_TEXT), buildRowText(List.of(), SortKey.getColumns(keys))));
    } else {
      values.put(
          SEARCH_KEY, parentKey == null ? Literal.of(0) : buildCall("+", parentKey, Literal.of(1)));
    }
    List<BoundField> fields = new ArrayList<>(term.fields());
    Map<Column, Expr> assignments = new LinkedHashMap<>();
    for (String name : carriedNames) {
      Expr value = Objects.requireNonNull(values.get(name));
      fields.add(BoundField.of(name, new Column(name.substring(1), value.type())));
      assignments.put(fields.getLast().column(), value);
    }
    return BoundRelation.of(state.appendColumns(rel, assignments), fields);
  }

  /**
   * Replaces the carried fields of the recursive union's {@code rows} by those that the clauses
   * name.
   */
  BoundRelation buildResult(BoundRelation rows) {
    List<BoundField> fields = new ArrayList<>(rows.fields().subList(0, columnNames.size()));
    Rel rel = rows.rel();
    if (search != null) {
      Column searchKey = getCarriedField(rows, SEARCH_KEY).column();
      List<SortKey> ownKeys = resolveSearchKeys(rows);
      List<SortKey> keys = new ArrayList<>(List.of(new SortKey(searchKey, false, false)));
      keys.addAll(ownKeys);
      boolean isOracle = ExtensionBinder.isOracle(state);
      Column sequence = new Column(search.orderColumn.getSimple(), DataType.BIGINT);
      rel =
          new Window(
              rel,
              Map.of(
                  sequence,
                  new WindowCall(
                      AggregateCall.of(isOracle ? "row_number" : "dense_rank", DataType.BIGINT),
                      List.of(),
                      keys,
                      null)));
      Column text = isOracle ? null : new Column(SEQUENCE_TEXT, DataType.TEXT);
      if (text != null) {
        Expr value =
            isDepthFirst()
                ? getCarriedField(rows, SEQUENCE_TEXT).column()
                : buildRowText(List.of(searchKey), SortKey.getColumns(ownKeys));
        rel = state.appendColumns(rel, Map.of(text, Exprs.buildCast(value, DataType.TEXT)));
      }
      fields.add(BoundField.of(sequence.getName(), sequence, text));
    }
    fields.addAll(listCycleFields(rows));
    for (int i = columnNames.size(); i < fields.size(); i++) {
      String name = fields.get(i).name();
      if (fields.subList(0, i).stream().anyMatch(field -> field.name().equals(name))) {
        throw state.createError(
            SqlState.SYNTAX_ERROR,
            "SEARCH or CYCLE adds the column \"" + name + "\", which the query already has",
            item.name);
      }
    }
    return BoundRelation.of(rel, fields);
  }

  private List<BoundField> listCycleFields(BoundRelation rows) {
    if (cycle == null) {
      return List.of();
    }
    BoundField mark = getCarriedField(rows, CYCLE_MARK).withName(cycle.markColumn.getSimple());
    String pathName = cycle.pathColumn.getSimple();
    return pathName.equals(OracleSyntax.ABSENT_COLUMN)
        ? List.of(mark)
        : List.of(mark, getCarriedField(rows, CYCLE_PATH).withName(pathName));
  }

  private BoundField getCarriedField(BoundRelation rows, String name) {
    return rows.fields().get(columnNames.size() + carriedNames.indexOf(name));
  }

  private List<SortKey> resolveSearchKeys(BoundRelation rows) {
    List<OrderByItem> terms = OrderByItem.fromNodes(Objects.requireNonNull(search).columns);
    return OrderByItem.toSortKeys(
        terms, resolveColumns(rows, terms.stream().map(OrderByItem::value).toList()));
  }

  private List<Column> resolveColumns(BoundRelation rows, List<SqlNode> names) {
    List<Column> columns = new ArrayList<>();
    for (SqlNode node : names) {
      List<String> matches =
          node instanceof SqlIdentifier name && name.isSimple()
              ? Identifier.fromLastPart(name).findMatches(columnNames)
              : List.of();
      if (matches.size() != 1) {
        throw state.createError(
            SqlState.SYNTAX_ERROR,
            "SEARCH and CYCLE can name only columns of " + Identifier.fromLastPart(item.name),
            node);
      }
      columns.add(rows.fields().get(columnNames.indexOf(matches.getFirst())).column());
      state.requireComparable(columns.getLast(), "=", node);
    }
    return columns;
  }

  private Expr buildRowText(List<Column> leadingColumns, List<Column> columns) {
    List<Expr> values = new ArrayList<>(leadingColumns);
    values.addAll(columns);
    return FunctionResolver.resolveCall("row_text", values, state.zone);
  }

  private Expr appendElement(@Nullable Column array, Expr element) {
    return array == null ? buildCall("array", element) : buildCall("array_append", array, element);
  }

  private Expr buildCall(String name, Expr... args) {
    return FunctionResolver.resolveCall(name, List.of(args), state.zone);
  }
}
