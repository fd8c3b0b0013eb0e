package dev.setwise.planner.bind;

import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Param;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.analysis.RowFilter;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.parse.HierarchyClause;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.Site;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.apache.calcite.sql.SqlCall;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.SqlJoin;
import org.apache.calcite.sql.SqlKind;
import org.apache.calcite.sql.SqlNode;
import org.apache.calcite.sql.SqlNodeList;
import org.apache.calcite.sql.SqlSelect;
import org.jspecify.annotations.Nullable;

/**
 * Restricts a table of several files to those that can satisfy the WHERE clause, by its conditions
 * on {@code _file} and partition columns. This precedes the table's lookup, which opens the files
 * to infer their types.
 */
final class FileSelector {
  /** Chooses the site at which a table is looked up. */
  interface SiteMapper {
    Site mapSite(Site site, String schema, String name);

    default TableResolver.TransactionView wrapView(TableResolver.TransactionView view) {
      return new TableResolver.TransactionView() {
        @Override
        public Site getSiteView(Site site) {
          return view.getSiteView(site);
        }

        @Override
        public @Nullable TableProfile findTable(Site site, String schema, String name) {
          return view.findTable(mapSite(site, schema, name), schema, name);
        }
      };
    }
  }

  private final BindState state;
  private final @Nullable SqlSelect select;
  private final @Nullable SqlNode from;
  private final List<SqlNode> conjuncts = new ArrayList<>();

  /** Creates a selector for the tables of {@code select}, or for none if it is null. */
  FileSelector(BindState state, @Nullable SqlSelect select) {
    this.state = state;
    this.select = select;
    this.from = select == null ? null : select.getFrom();
    // With CONNECT BY, the hierarchy is built before the WHERE clause applies.
    if (select != null
        && select.getWhere() != null
        && !(select.getWhere() instanceof HierarchyClause)) {
      addConjuncts(select.getWhere());
    }
  }

  private void addConjuncts(SqlNode condition) {
    if (condition.getKind() == SqlKind.AND) {
      ((SqlCall) condition).getOperandList().forEach(this::addConjuncts);
    } else {
      conjuncts.add(condition);
    }
  }

  /** Resolves the table {@code name}, which has {@code alias} in the FROM clause. */
  List<TableReference> resolveTable(SqlIdentifier name, String alias) {
    if (conjuncts.isEmpty() || from == null || !containsTable(from, name)) {
      return state.tableResolver.resolveTable(name);
    }
    Map<List<String>, Site> selectedSites = new HashMap<>();
    TableResolver resolver =
        state.tableResolver.withSiteMapper((site, schema, tableName) -> {
          Site selectedSite = selectFiles(site, schema, tableName, alias);
          selectedSites.put(List.of(site.getName(), schema, tableName), selectedSite);
          return selectedSite;
        });
    List<TableReference> references = new ArrayList<>();
    for (TableReference table : resolver.resolveTable(name)) {
      Site site =
          selectedSites.get(List.of(table.site().getName(), table.physicalSchema(), table.name()));
      references.add(
          site == null || table.view() != null
              ? table
              : new TableReference(
                  table.logicalSchema(),
                  site,
                  table.physicalSchema(),
                  table.name(),
                  table.table()));
    }
    return references;
  }

  /** Returns whether WHERE sees {@code name} as a range variable with its own column names. */
  @SuppressWarnings("ReferenceEquality") // Two FROM items can have equal names.
  private static boolean containsTable(SqlNode item, SqlIdentifier name) {
    while (item instanceof SqlJoin join) {
      if (containsTable(join.getRight(), name)) {
        return true;
      }
      item = join.getLeft();
    }
    if (item.getKind() == SqlKind.AS && ((SqlCall) item).operandCount() == 2) {
      item = ((SqlCall) item).operand(0);
    }
    // The name of an IDENTIFIER call is a new node at the call's position.
    return item == name
        || (item.getKind() == SqlKind.COLLECTION_TABLE
            && item.getParserPosition() == name.getParserPosition());
  }

  private Site selectFiles(Site site, String schema, String name, String alias) {
    TableProfile paths = site.describeFilePaths(schema, name);
    if (paths == null) {
      return site;
    }
    List<Column> columns =
        paths.columns().stream().map(column -> new Column(column.name(), column.type())).toList();
    Scan scan = Scan.of(paths, name, columns);
    List<Expr> conditions = new ArrayList<>();
    for (SqlNode conjunct : conjuncts) {
      Expr condition = bindPathCondition(conjunct, scan, alias);
      if (condition != null) {
        conditions.add(condition);
      }
    }
    if (conditions.isEmpty()) {
      return site;
    }
    Site filteredSite = site.withFileFilter(RowFilter.of(new Filter(scan, conditions), _ -> null));
    TableProfile table = filteredSite.findTable(schema, name);
    return table == null || usesUndeterminedColumn(table, alias) ? site : filteredSite;
  }

  /**
   * Returns whether the query may use a column whose type only other files determine: one that has
   * no value in {@code table}, or a JSON key that it lacks.
   */
  private boolean usesUndeterminedColumn(TableProfile table, String alias) {
    boolean isJson =
        table.columns().stream()
            .anyMatch(column -> column.traits().containsKey(ColumnProfile.JSON_SOURCE));
    Predicate<SqlNode> isUndetermined =
        node -> {
          if (!(node instanceof SqlIdentifier name)
              || name.isStar()
              || !(name.isSimple()
                  || name.names.get(name.names.size() - 2).equalsIgnoreCase(alias))) {
            return false;
          }
          List<ColumnProfile> matches =
              Identifier.fromLastPart(name).findMatches(table.columns(), ColumnProfile::name);
          return matches.isEmpty()
              ? isJson
              : table.textFile() && (table.rows() == 0 || matches.getFirst().nullShare() == 1);
        };
    SqlSelect query = Objects.requireNonNull(select);
    return Stream.of(
            query.getSelectList(),
            query.getWhere(),
            query.getGroup(),
            query.getHaving(),
            from instanceof SqlJoin ? from : null)
        .anyMatch(clause -> anyMatch(clause, isUndetermined));
  }

  /**
   * Returns {@code conjunct} over the columns of {@code scan}, or null if it cannot prune files.
   */
  private @Nullable Expr bindPathCondition(SqlNode conjunct, Scan scan, String alias) {
    boolean isOnlyTable = !(from instanceof SqlJoin);
    // In a join, an unqualified name may denote a column of another table.
    if (anyMatch(
        conjunct,
        node ->
            node.isA(SqlKind.QUERY)
                || (!isOnlyTable
                    && node instanceof SqlIdentifier name
                    && name.isSimple()
                    && !name.getSimple().equals(TableProfile.FILE_COLUMN)))) {
      return null;
    }
    // A condition over a column's raw text references a column that the scan lacks, and is skipped.
    List<BoundField> fields = new ArrayList<>();
    for (Column column : scan.getColumns()) {
      fields.add(
          BoundField.of(
              column.getName(),
              column,
              column.type().kind().isText() ? null : new Column(column.getName(), DataType.TEXT)));
    }
    NameScope scope =
        NameScope.createRoot(Map.of())
            .createChild(
                new QueryBlock("WHERE"), List.of(new RangeVariable(alias, null, fields, true)));
    Expr condition;
    try {
      condition =
          new ExprBinder(new BindState(state.tableResolver, Map.of(), state.source), scope)
              .bindCondition(conjunct, "WHERE");
    } catch (SetwiseException _) {
      // The condition uses other columns, or has an error that binding the query reports.
      return null;
    }
    // A plan is reused for other parameter values.
    if (Exprs.anyMatch(condition, Param.class::isInstance)
        || !RowFilter.canEvaluate(condition, scan)) {
      return null;
    }
    // An outer join replaces the pruned rows by NULLs, which the condition must reject too.
    return isOnlyTable
            || !RowFilter.of(new Filter(scan, List.of(condition)), _ -> null).matchesRow(_ -> null)
        ? condition
        : null;
  }

  private static boolean anyMatch(@Nullable SqlNode node, Predicate<SqlNode> predicate) {
    // The second operand of AS is an alias, not a reference.
    List<? extends @Nullable SqlNode> children =
        node instanceof SqlCall call
            ? call.getOperandList()
                .subList(0, call.getKind() == SqlKind.AS ? 1 : call.operandCount())
            : node instanceof SqlNodeList list ? list : List.of();
    return node != null
        && (predicate.test(node)
            || children.stream().anyMatch(child -> anyMatch(child, predicate)));
  }
}
