package dev.setwise.core.sql;

import dev.setwise.core.algebra.AggregateCall;
import dev.setwise.core.algebra.BufferedValues;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Param;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.SiteFunction;
import dev.setwise.core.algebra.TableFunctionScan;
import dev.setwise.core.algebra.WindowCall;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.Identifiers;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.TypeKind;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/**
 * How one engine runs things with PostgreSQL's meaning. The defaults are standard SQL. Any method
 * may throw {@link Inexact}. The SQL must not depend on the session's time zone: a call that needs
 * a zone has it as an argument. A dialect is immutable.
 */
public abstract class Dialect implements Cloneable {
  /** Query features that not every engine supports. */
  public enum Feature {
    /** FULL JOIN on equalities. */
    FULL_JOIN,
    FULL_JOIN_ON_ANYTHING,
    LATERAL,
    WINDOW,
    /** RANGE frames with offsets, GROUPS frames and EXCLUDE. */
    WINDOW_FRAMES,
    WITH,
    RECURSION,
    /**
     * A recursive reference may be in a derived table, and a recursive query produces its rows on
     * demand. An engine with only {@link #RECURSION} executes only traversals.
     */
    NESTED_RECURSION,
    /**
     * The engine chooses a hash join when that is cheaper, whereas other engines use any index on
     * the join key.
     */
    HASH_JOIN,
    /** {@link #writeBoundRows} accepts thousands of rows, as arrays. */
    BOUND_ROWS
  }

  private final FunctionTable functions;
  private final Set<Feature> features;
  private Set<TypeKind> excludedKinds = Set.of();
  private String siteName = "";

  protected Dialect(FunctionTable functions, Set<Feature> features) {
    this.functions = functions;
    this.features = Set.copyOf(features);
  }

  /** Returns the engine's name, as the docs and plans display it. */
  public abstract String getEngineName();

  /**
   * Returns the settings from which {@link dev.setwise.spi.Adapter#restoreDialect} restores this
   * dialect.
   */
  public List<String> getSettings() {
    return List.of();
  }

  /** Returns the name of {@code type} in a CAST. */
  public abstract String getTypeName(DataType type);

  /** Writes a literal of exactly {@code type}. Text is quoted so that it keeps its type. */
  public abstract String writeLiteral(DataType type, @Nullable Object value);

  /** Returns the dialect for DML and DDL statements. */
  public WriteDialect writes() {
    throw new Inexact("writing");
  }

  /**
   * Returns a statement that checks the privileges for {@code statement} without executing it, or
   * null if the engine has none.
   */
  public @Nullable String toExplain(String statement) {
    return "EXPLAIN " + statement;
  }

  public final boolean hasFeature(Feature feature) {
    return features.contains(feature);
  }

  public final FunctionTable getFunctionTable() {
    return functions;
  }

  /**
   * Returns whether every value of {@code type} can be bound or loaded, and read back unchanged.
   */
  public boolean supportsType(DataType type) {
    return true;
  }

  /** Returns whether a plan may send values of {@code type} to this site. */
  public final boolean acceptsType(DataType type) {
    return supportsType(type) && !excludedKinds.contains(type.kind());
  }

  /** Returns a copy of this dialect that accepts no values of {@code kinds}. */
  public final Dialect withExcludedKinds(Set<TypeKind> kinds) {
    try {
      Dialect copy = (Dialect) super.clone();
      copy.excludedKinds = Set.copyOf(kinds);
      return copy;
    } catch (CloneNotSupportedException e) {
      throw new AssertionError(e);
    }
  }

  /** Returns this dialect for the site {@code name}, whose site functions it then writes. */
  public final Dialect withSiteName(String name) {
    Dialect dialect = siteName.equals(name) ? this : withExcludedKinds(excludedKinds);
    dialect.siteName = name;
    return dialect;
  }

  /** Writes a call of a site function. That of a set-returning function is a query. */
  public String writeSiteCall(
      SiteFunction function, List<SqlFragment> args, FunctionTable.Clauses clauses) {
    if (!function.site().equals(siteName)) {
      throw new Inexact(function.name());
    }
    return clauses.expandTemplate(function, index -> args.get(index).sql());
  }

  /** Returns whether the engine uses a nested loop for a join that no index supports. */
  public boolean usesNestedLoopJoins() {
    return false;
  }

  /**
   * Returns whether a failing constant expression may fail the statement even if no row reaches it.
   */
  public boolean foldsConstants() {
    return true;
  }

  /** Returns whether the engine may push a predicate into a derived table that has GROUP BY. */
  public boolean pushesFiltersIntoGroups() {
    return true;
  }

  /**
   * Writes a computed value of an outer join's null-extended side, so that it is NULL where no row
   * matches.
   *
   * @param column a plain column of that side, or null if there is none
   */
  public String writeNullExtended(SqlFragment value, @Nullable SqlFragment column) {
    return value.sql();
  }

  /** Converts the sort key of a RANGE frame to a type to which the engine can add any offset. */
  public SqlFragment convertRangeKey(SqlFragment value) {
    return value;
  }

  /**
   * Returns whether the engine aggregates the whole frame of {@code call} again for each row,
   * instead of updating the previous row's result.
   */
  public boolean rescansFrame(WindowCall call) {
    return call.needsRowRemoval() && !call.supportsRowRemoval();
  }

  /** Returns whether the SQL of {@code call} would compute its argument several times. */
  public boolean repeatsArgument(AggregateCall call) {
    return false;
  }

  public String writeIsNull(SqlFragment value) {
    return "(" + value.sql() + " IS NULL)";
  }

  /** Returns whether the engine can search an outer table's index for the rows of an EXISTS. */
  public boolean drivesJoinFromExists() {
    return true;
  }

  /** Returns whether the engine's indexes order NULL before all values, and not after them. */
  public boolean sortsNullsLowest() {
    return false;
  }

  /** Returns whether one SELECT may contain windows with different partitioning or ordering. */
  public boolean supportsMixedWindows() {
    return true;
  }

  public String quoteIdentifier(String name) {
    return Identifiers.quoteName(name);
  }

  /** Returns a derived table's alias for the column at {@code position}. */
  public String getColumnAlias(List<Column> columns, int position) {
    return "c" + position;
  }

  public StatementLimits getStatementLimits() {
    return StatementLimits.DEFAULT;
  }

  /**
   * Throws {@link Inexact} if the engine must not execute {@code operator}, although its SQL could
   * be generated.
   */
  public void admit(Rel operator) {}

  /** Returns whether a window function computes correct values over a merged subquery or view. */
  public boolean mergesSubqueriesUnderWindows() {
    return true;
  }

  /** Returns whether an aggregate that occurs twice in a select list is computed once. */
  public boolean deduplicatesAggregates() {
    return true;
  }

  /**
   * Returns the keywords of an inner join that reads its left side first, if the engine has any.
   */
  public String getOrderedJoinKeyword() {
    return "JOIN";
  }

  /**
   * Writes a cheap predicate that the comparison of {@code column} with {@code constant} implies,
   * to be evaluated before a filter's conditions. Returns null if the comparison itself is cheap.
   */
  public @Nullable String writePrefilter(
      String operator, SqlFragment column, SqlFragment constant) {
    return null;
  }

  /**
   * Returns whether {@link #writeKeyFilter} accepts keys of a {@code type} that the engine cannot
   * compare exactly. The predicate then selects a superset of the matches, and the executor
   * discards the other rows.
   */
  public boolean searchesLoosely(DataType type) {
    return false;
  }

  public String writeNot(SqlFragment value) {
    return "(NOT " + value.sql() + ")";
  }

  public String writeIsTrue(SqlFragment value) {
    return "(" + value.sql() + " IS TRUE)";
  }

  /** Writes a bind parameter of exactly {@code type}, given its {@code marker}. */
  public String writeParameter(DataType type, String marker) {
    return "CAST(" + marker + " AS " + getTypeName(type) + ")";
  }

  /**
   * Converts a stored column to the representation that this dialect's functions expect for its
   * type.
   */
  public String writeColumnRead(ColumnProfile column, String sql) {
    return sql;
  }

  /** Converts a result column to the representation that the session decodes. */
  public String writeOutputColumn(SqlFragment value) {
    return value.sql();
  }

  /**
   * Writes the expression that replaces {@code value} in equality comparisons, grouping and
   * partitioning.
   */
  public String writeEqualityKey(SqlFragment value) {
    if (value.getKind() == TypeKind.OTHER) {
      throw new Inexact("comparing " + value.getType());
    }
    return value.sql();
  }

  /** Writes the GROUP BY items for {@code value}. */
  public String writeGroupKeys(SqlFragment value) {
    return writeEqualityKey(value);
  }

  /** Writes the expression that replaces {@code value} in ordering. */
  public String writeOrderKey(SqlFragment value) {
    return writeEqualityKey(value);
  }

  /**
   * Writes one of {@link Call#COMPARISONS}. An override may add a weaker predicate that can use an
   * index.
   */
  public String writeComparison(String operator, SqlFragment left, SqlFragment right) {
    return operator.equals("=") || operator.equals("<>")
        ? "(" + writeEqualityKey(left) + " " + operator + " " + writeEqualityKey(right) + ")"
        : "(" + writeOrderKey(left) + " " + operator + " " + writeOrderKey(right) + ")";
  }

  /** Writes IS NOT DISTINCT FROM, under which NULL equals NULL. */
  public String writeNotDistinct(SqlFragment left, SqlFragment right) {
    return "(" + writeEqualityKey(left) + " IS NOT DISTINCT FROM " + writeEqualityKey(right) + ")";
  }

  public String writeInList(SqlFragment value, List<SqlFragment> items) {
    return "("
        + writeEqualityKey(value)
        + " IN ("
        + SqlFragment.joinWithCommas(items, this::writeEqualityKey)
        + "))";
  }

  /**
   * Writes a table reference for the pages from {@code startPage} to before {@code endPage} of a
   * table that has a {@link ColumnProfile#PAGE_COUNT}.
   */
  public String writePageRange(TableProfile table, long startPage, long endPage) {
    throw new Inexact("a page range");
  }

  /** Returns the maximum number of keys in one {@link #writeKeyFilter} predicate. */
  public int getMaxKeysPerBatch() {
    return 1000;
  }

  /** Returns the maximum number of integer keys in one such predicate on an unindexed column. */
  public int getMaxKeysPerScan() {
    return getMaxKeysPerBatch();
  }

  /**
   * Writes the predicate of a {@link KeyFilter}, which is exact and can use an index on {@code
   * key}. EXPLAIN passes an empty batch, to show the predicate's structure.
   */
  public String writeKeyFilter(List<SqlFragment> key, RowBatch keys, BindParameters binds) {
    List<SqlFragment> items = new ArrayList<>();
    StringJoiner disjunction = new StringJoiner(" OR ", "(", ")");
    for (int row = 0; row < Math.max(keys.getRowCount(), 1); row++) {
      StringJoiner conjunction = new StringJoiner(" AND ", "(", ")");
      for (int i = 0; i < key.size(); i++) {
        DataType type = key.get(i).getType();
        Object value = keys.getRowCount() == 0 ? null : keys.getColumn(i).getObject(row);
        SqlFragment item =
            new SqlFragment(
                writeParameter(type, binds.addValue(type, value)), new Param("key", type));
        if (key.size() == 1) {
          items.add(item);
        } else {
          conjunction.add(writeComparison("=", key.get(i), item));
        }
      }
      disjunction.add(conjunction.toString());
    }
    return key.size() == 1 ? writeInList(key.get(0), items) : disjunction.toString();
  }

  /**
   * Writes a FROM item named {@code alias}, with columns c0, c1 and so on, that binds {@code rows}.
   */
  public String writeBoundRows(BufferedValues rows, String alias, BindParameters binds) {
    List<List<SqlFragment>> boundRows = new ArrayList<>();
    for (RowBatch batch : rows.getBatches()) {
      for (int row = 0; row < batch.getRowCount(); row++) {
        List<SqlFragment> values = new ArrayList<>();
        for (int i = 0; i < batch.getColumnCount(); i++) {
          DataType type = batch.getColumn(i).getType();
          String marker = binds.addValue(type, batch.getColumn(i).getObject(row));
          values.add(new SqlFragment(writeParameter(type, marker), new Param("value", type)));
        }
        boundRows.add(values);
      }
    }
    return "(" + writeValues(boundRows) + ") " + alias;
  }

  /** Returns the maximum number of rows that {@link #writeBoundRows} accepts. */
  public int getMaxBoundRows() {
    return hasFeature(Feature.BOUND_ROWS) ? 50_000 : 16;
  }

  /** Writes a function call, operator or cast. */
  public String writeCall(Call call, List<SqlFragment> args) {
    return functions.renderCall(this, call.name(), args, call.type(), FunctionTable.Clauses.NONE);
  }

  /** Returns the SQL for a placeholder specific to this engine's function table. */
  protected String expandPlaceholder(String name, Call call, List<SqlFragment> args) {
    throw new Inexact("{" + name + "}");
  }

  /** Writes an aggregate or window function call. */
  public String writeAggregate(
      AggregateCall call, List<SqlFragment> args, FunctionTable.Clauses clauses) {
    return functions.renderCall(this, call.name(), args, call.type(), clauses);
  }

  /** Writes a query whose column c0 has the rows of a set-returning function. */
  public String writeTableFunction(Call call, List<SqlFragment> args) {
    if (TableFunctionScan.isCombined(call)) {
      return RowsFromWriter.writeQuery(call, args);
    }
    return "SELECT " + writeCall(call, args) + " AS c0";
  }

  /** Returns whether a lateral set-returning call is written by {@link #writeExpansionItems}. */
  protected boolean expandsRowsInSelectList() {
    return false;
  }

  /**
   * Writes the select items c0, c1 and so on that expand each input row to the rows of {@code
   * call}. If {@code keepsEmpty} is true, an input row with no result gives one row of NULLs.
   */
  protected String writeExpansionItems(Call call, List<SqlFragment> args, boolean keepsEmpty) {
    throw new Inexact(call.name() + " in a select list");
  }

  public String writeSortKey(SqlFragment value, boolean descending, boolean nullsFirst) {
    return writeOrderKey(value)
        + (descending ? " DESC" : "")
        + (nullsFirst ? " NULLS FIRST" : " NULLS LAST");
  }

  /** Writes the clause that applies {@code limit}, {@code offset} or both. */
  public String writeLimit(@Nullable Long limit, long offset) {
    return (limit == null ? "" : " LIMIT " + limit) + (offset == 0 ? "" : " OFFSET " + offset);
  }

  /** Writes the clause that ends a derived table and prevents predicate pushdown into it. */
  public String writeOptimizationFence() {
    return writeLimit(1L << 61, 0);
  }

  /** Returns the FROM clause of a query that reads no table. */
  public String getDummyFromClause() {
    return "";
  }

  /** Returns the keyword after AS in a WITH clause that forces materialization. */
  public String getMaterializedKeyword() {
    return "";
  }

  /** Writes a query over the constant {@code rows}, with columns c0, c1 and so on. */
  public String writeValues(List<List<SqlFragment>> rows) {
    StringJoiner union = new StringJoiner(" UNION ALL ");
    for (List<SqlFragment> row : rows) {
      StringJoiner items = new StringJoiner(", ", "SELECT ", getDummyFromClause());
      for (int i = 0; i < row.size(); i++) {
        items.add(row.get(i).sql() + " AS c" + i);
      }
      union.add(items.toString());
    }
    return union.toString();
  }

  /** Writes a column of a recursive query's seed or step, so that it has the same type in both. */
  public String writeRecursiveColumn(SqlFragment value) {
    return value.sql();
  }

  /** Returns whether a recursive query is exact only with an additional column of BYTES. */
  public boolean needsBlobInRecursion() {
    return false;
  }
}
