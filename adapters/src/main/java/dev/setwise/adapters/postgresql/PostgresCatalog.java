package dev.setwise.adapters.postgresql;

import dev.setwise.adapters.jdbc.CatalogProfiles;
import dev.setwise.adapters.jdbc.JdbcCatalog;
import dev.setwise.adapters.jdbc.JdbcStatements;
import dev.setwise.adapters.jdbc.SchemaKeyReader;
import dev.setwise.adapters.jdbc.StatisticsSampler;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.IndexProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.SiteSql;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.Identifiers;
import java.sql.Array;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.function.Predicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Reads table metadata from {@code pg_catalog} and {@code pg_stats}, with index lookups and in one
 * round trip.
 */
final class PostgresCatalog implements JdbcCatalog {
  private static final String RELKIND_FILTER = "c.relkind IN ('r', 'p', 'v', 'm', 'f')";

  /** Subqueries are planned faster than joins, whose orders the server must compare. */
  private static final String RELATION_FILTER_SQL =
      "c.relnamespace = (SELECT oid FROM pg_catalog.pg_namespace WHERE nspname = %1$s)"
          + " AND c.relname = %2$s AND "
          + RELKIND_FILTER;

  private static final String COLUMNS_SQL =
      """
      WITH RECURSIVE base(relname, plain, attrelid, attnum, type, modifier) AS (
        SELECT c.relname, c.relkind <> 'f' AND NOT (c.relkind = 'r' AND c.relhassubclass),
          a.attrelid, a.attnum, a.atttypid, a.atttypmod
        FROM pg_catalog.pg_class c JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid
        WHERE RELATION AND a.attnum > 0 AND NOT a.attisdropped
        UNION ALL
        SELECT relname, plain, attrelid, attnum, t.typbasetype, greatest(modifier, t.typtypmod)
        FROM base, LATERAL (SELECT * FROM pg_catalog.pg_type WHERE oid = type OFFSET 0) t
        WHERE t.typtype = 'd')
      SELECT relname, plain,
        a.attnum, a.attname, t.typname, t.oid < 16384 AS built_in, modifier,
        a.attnotnull AND NOT EXISTS (SELECT 1 FROM pg_catalog.pg_constraint
          WHERE conrelid = a.attrelid AND contype = 'n' AND NOT convalidated
            AND conkey[1] = a.attnum OFFSET 0) AS attnotnull,
        format_type(t.oid, -1) AS type_name, format_type(a.atttypid, a.atttypmod) AS declared,
        a.atttypid <> t.oid AS is_domain,
        CASE WHEN t.typtype = 'e' THEN ARRAY(SELECT enumlabel::text FROM pg_catalog.pg_enum
          WHERE enumtypid = t.oid ORDER BY enumsortorder) END AS labels,
        CASE WHEN a.attcollation NOT IN (0, 100) THEN (
          SELECT ARRAY[collnamespace::regnamespace || '.' || quote_ident(collname),
            collisdeterministic::text]
          FROM pg_catalog.pg_collation WHERE oid = a.attcollation) END AS collated
      FROM base,
        LATERAL (SELECT * FROM pg_catalog.pg_type WHERE oid = type OFFSET 0) t,
        LATERAL (SELECT * FROM pg_catalog.pg_attribute
          WHERE attrelid = base.attrelid AND attnum = base.attnum OFFSET 0) a
      WHERE t.typtype <> 'd' ORDER BY a.attnum\
      """;

  /**
   * Selects the table, its indexes and its columns. Keys and NOT NULL are enforced neither across
   * inheritance children nor by a foreign table.
   */
  private static final String DESCRIBE_TABLE_SQL =
      """
      SELECT c.relkind, c.reltuples, c.relpages, c.relhassubclass,
        pg_relation_size(c.oid) / current_setting('block_size')::int
      FROM pg_catalog.pg_class c WHERE RELATION AND c.relname::text = %2$s;
      SELECT x.relname, i.indisunique AND i.indimmediate, i.indisprimary,
        i.indkey, i.indnkeyatts
      FROM pg_catalog.pg_index i,
        LATERAL (SELECT relname, relam FROM pg_catalog.pg_class WHERE oid = i.indexrelid OFFSET 0) x
      WHERE i.indrelid = (SELECT oid FROM pg_catalog.pg_class c WHERE RELATION)
        AND i.indisvalid AND i.indpred IS NULL AND i.indexprs IS NULL
        AND (SELECT amname FROM pg_catalog.pg_am WHERE oid = x.relam) IN ('btree', 'hash')
      ORDER BY i.indisprimary DESC, 1;
      """
          .concat(COLUMNS_SQL)
          .replace("RELATION", RELATION_FILTER_SQL);

  private static final String STATISTICS_SQL =
      """
      SELECT c.relkind IN ('r', 'm') AND NOT c.relhassubclass, c.relkind IN ('r', 'm', 'p'),
        PAGES
      FROM pg_catalog.pg_class c WHERE RELATION;
      SELECT STATISTICS FROM pg_catalog.pg_stats
      WHERE schemaname = %1$s AND tablename = %2$s ORDER BY inherited\
      """
          .replace("RELATION", RELATION_FILTER_SQL)
          .replace("PAGES", PageRanges.SELECT_LIST)
          .replace("STATISTICS", PostgresColumnStatistics.SELECT_LIST);

  private static final Pattern PLAN_ROWS_PATTERN = Pattern.compile(" rows=(\\d+)");
  private static final int BYTES_PER_PAGE = 8000;
  private static final int ROW_HEADER_BYTES = 28;
  private static final int MAX_ROWS_PER_PAGE = 300;

  private final PostgresSite site;
  private volatile boolean wasLastTableMissing;

  PostgresCatalog(PostgresSite site) {
    this.site = site;
  }

  /** Reads the system catalog, because a query on the table would wait for its locks. */
  @Override
  public List<String> listColumnNames(Connection connection, TableProfile table)
      throws SQLException {
    return JdbcStatements.queryStrings(
        connection,
        "SELECT attname FROM pg_catalog.pg_attribute WHERE attnum > 0 AND NOT attisdropped AND attrelid = pg_catalog.to_regclass(%s) ORDER BY attnum"
            .formatted(PostgresLiteralFormatter.quoteString(table.reference())));
  }

  @Override
  public @Nullable String getDefaultSchema(Connection connection) throws SQLException {
    return JdbcStatements.queryString(connection, "SELECT current_schema()");
  }

  @Override
  public SchemaKeyReader getKeyReader() {
    return createKeyReader("true");
  }

  /** The driver's own query for one table's foreign keys takes seconds in a large schema. */
  @Override
  public SchemaKeyReader getKeyReader(List<String> tableNames) {
    StringJoiner condition = new StringJoiner(", ", "c.relname IN (", ")").setEmptyValue("false");
    tableNames.forEach(name -> condition.add(PostgresLiteralFormatter.quoteString(name)));
    return createKeyReader(condition.toString());
  }

  private static SchemaKeyReader createKeyReader(String tableCondition) {
    return new SchemaKeyReader(
        """
        SELECT c.relname, x.relname, a.attname, i.indisunique AND i.indimmediate AND (c.relkind = 'p' OR NOT c.relhassubclass), i.indisprimary
        FROM pg_catalog.pg_index i JOIN pg_catalog.pg_class c ON c.oid = i.indrelid
        JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
        JOIN pg_catalog.pg_class x ON x.oid = i.indexrelid JOIN pg_catalog.pg_am m ON m.oid = x.relam
        JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid
        JOIN LATERAL unnest(i.indkey) WITH ORDINALITY k (attnum, position) ON k.attnum = a.attnum
        WHERE n.nspname = ? AND %s AND i.indisvalid AND i.indpred IS NULL AND i.indexprs IS NULL
          AND m.amname IN ('btree', 'hash') AND k.position <= i.indnkeyatts
        ORDER BY i.indisprimary DESC, x.relname, k.position
        """
            .formatted(tableCondition),
        """
        SELECT c.relname, f.conname, a.attname, k.position, pn.nspname, p.relname, pa.attname,
          strpos('crnad', f.confupdtype::text) - 1, strpos('crnad', f.confdeltype::text) - 1,
          CASE WHEN f.condeferred THEN 5 WHEN f.condeferrable THEN 6 ELSE 7 END
        FROM pg_catalog.pg_constraint f JOIN pg_catalog.pg_class c ON c.oid = f.conrelid
        JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
        JOIN pg_catalog.pg_class p ON p.oid = f.confrelid JOIN pg_catalog.pg_namespace pn ON pn.oid = p.relnamespace
        CROSS JOIN unnest(f.conkey, f.confkey) WITH ORDINALITY k (child, parent, position)
        JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum = k.child
        JOIN pg_catalog.pg_attribute pa ON pa.attrelid = p.oid AND pa.attnum = k.parent
        WHERE n.nspname = ? AND %s AND f.contype = 'f'
        """
            .formatted(tableCondition));
  }

  @Override
  public String getViewDefinitionQuery() {
    // Unlike pg_get_viewdef, pg_depend locks no table.
    return """
    SELECT v.relname, string_agg(DISTINCT format('%I.%I', tn.nspname, t.relname), ' ')
    FROM pg_class v JOIN pg_namespace vn ON vn.oid = v.relnamespace
    JOIN pg_rewrite r ON r.ev_class = v.oid
    JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = r.oid AND d.refclassid = 'pg_class'::regclass
    JOIN pg_class t ON t.oid = d.refobjid AND t.oid <> v.oid
    JOIN pg_namespace tn ON tn.oid = t.relnamespace
    WHERE v.relkind IN ('v', 'm') AND vn.nspname = ? GROUP BY 1
    """;
  }

  @Override
  public @Nullable List<String> listTableNames(
      Connection connection, String schema, @Nullable String similarName) throws SQLException {
    String filter = "";
    if (similarName != null) {
      filter =
          " AND char_length(c.relname) = " + similarName.codePointCount(0, similarName.length());
    }
    List<String> names =
        JdbcStatements.queryStrings(
            connection,
            "SELECT coalesce(c.relname, '') FROM pg_catalog.pg_namespace n"
                + (" LEFT JOIN pg_catalog.pg_class c ON c.relnamespace = n.oid AND "
                    + RELKIND_FILTER)
                + (filter + " WHERE n.nspname = " + PostgresLiteralFormatter.quoteString(schema)));
    boolean exists = !names.isEmpty();
    names.remove("");
    return exists ? names : null;
  }

  @Override
  public @Nullable TableProfile describeTable(Connection connection, String schema, String name)
      throws SQLException {
    String schemaLiteral = PostgresLiteralFormatter.quoteString(schema);
    String nameLiteral = PostgresLiteralFormatter.quoteString(name);
    // A job that creates many tables looks up many missing ones. The test avoids planning the
    // description.
    boolean isMissing =
        wasLastTableMissing
            && JdbcStatements.queryString(
                    connection,
                    "SELECT 1 FROM pg_catalog.pg_class c WHERE "
                        + RELATION_FILTER_SQL.formatted(schemaLiteral, nameLiteral))
                == null;
    TableProfile table =
        isMissing
            ? null
            : readTable(
                connection, schema, name, DESCRIBE_TABLE_SQL.formatted(schemaLiteral, nameLiteral));
    wasLastTableMissing = table == null;
    return table;
  }

  private @Nullable TableProfile readTable(
      Connection connection, String schema, String name, String sql) throws SQLException {
    try (Statement statement = JdbcStatements.createStatement(connection)) {
      ResultSet table =
          JdbcStatements.executeScript(
              statement, "SET LOCAL jit = off;" + site.buildTimeoutSql() + sql);
      if (!table.next()) {
        return null;
      }
      String relationKind = table.getString(1);
      double analyzedRowCount = table.getDouble(2);
      double analyzedPageCount = table.getDouble(3);
      boolean constraintsEnforced =
          !relationKind.equals("f") && !(relationKind.equals("r") && table.getBoolean(4));
      double currentPageCount = table.getDouble(5);
      List<IndexProfile> indexesByColumnNumber =
          readIndexes(JdbcStatements.getNextResultSet(statement), constraintsEnforced);
      Map<String, ColumnProfile> columns =
          readColumnsByNumber(JdbcStatements.getNextResultSet(statement), constraintsEnforced);
      List<IndexProfile> indexes = new ArrayList<>();
      for (IndexProfile index : indexesByColumnNumber) {
        List<String> names = new ArrayList<>();
        index
            .columns()
            .forEach(columnNumber ->
                names.add(Objects.requireNonNull(columns.get(columnNumber)).name()));
        indexes.add(new IndexProfile(index.name(), names, index.unique(), index.primary()));
      }
      double width = ROW_HEADER_BYTES;
      for (ColumnProfile column : columns.values()) {
        width += column.width();
      }
      // Statistics are plausible if the rows per page are at most what the row headers allow, and
      // at least 1: a scan also reads empty pages.
      boolean hasValidStatistics =
          analyzedRowCount > 0
              && analyzedRowCount >= analyzedPageCount
              && analyzedRowCount <= analyzedPageCount * MAX_ROWS_PER_PAGE;
      double rowsPerPage =
          hasValidStatistics ? analyzedRowCount / analyzedPageCount : BYTES_PER_PAGE / width;
      boolean hasStorage = relationKind.equals("r") || relationKind.equals("m");
      double rowCount =
          Math.rint(hasStorage ? currentPageCount * rowsPerPage : Math.max(analyzedRowCount, 1000));
      if (hasStorage
          && analyzedPageCount > 0
          && analyzedRowCount > analyzedPageCount * MAX_ROWS_PER_PAGE) {
        columns.replaceAll(
            (number, column) -> CatalogProfiles.withTrait(column, ColumnProfile.OVERSTATED, ""));
      }
      return CatalogProfiles.createTableProfile(
          site, schema, name, Identifiers::quoteName, columns.values(), rowCount, indexes);
    }
  }

  @Override
  public Map<String, List<ColumnProfile>> listColumns(
      Connection connection, String schema, List<String> names) throws SQLException {
    String allRelationsSql =
        RELATION_FILTER_SQL.formatted(PostgresLiteralFormatter.quoteString(schema), "c.relname");
    Map<String, List<ColumnProfile>> columnsByTable = new HashMap<>();
    try (Statement statement = JdbcStatements.createStatement(connection)) {
      ResultSet rows =
          JdbcStatements.executeScript(
              statement, "SET LOCAL jit = off;" + COLUMNS_SQL.replace("RELATION", allRelationsSql));
      while (rows.next()) {
        columnsByTable
            .computeIfAbsent(rows.getString("relname"), table -> new ArrayList<>())
            .add(readColumn(rows, rows.getBoolean("plain")));
      }
    }
    return columnsByTable;
  }

  /** Reads the indexes, whose columns are identified by attribute number. */
  private static List<IndexProfile> readIndexes(ResultSet rows, boolean constraintsEnforced)
      throws SQLException {
    List<IndexProfile> indexes = new ArrayList<>();
    while (rows.next()) {
      boolean unique = constraintsEnforced && rows.getBoolean(2);
      List<String> key = List.of(rows.getString(4).split(" ", -1)).subList(0, rows.getInt(5));
      indexes.add(new IndexProfile(rows.getString(1), key, unique, unique && rows.getBoolean(3)));
    }
    return indexes;
  }

  private Map<String, ColumnProfile> readColumnsByNumber(
      ResultSet rows, boolean constraintsEnforced) throws SQLException {
    Map<String, ColumnProfile> columns = new LinkedHashMap<>();
    while (rows.next()) {
      columns.put(rows.getString("attnum"), readColumn(rows, constraintsEnforced));
    }
    return columns;
  }

  private ColumnProfile readColumn(ResultSet row, boolean constraintsEnforced) throws SQLException {
    Map<String, String> traits = new HashMap<>();
    DataType type = readType(row, traits);
    boolean nullable = !constraintsEnforced || !row.getBoolean("attnotnull");
    return CatalogProfiles.createColumnProfile(
        row.getString("attname"), type, nullable, false, traits);
  }

  private DataType readType(ResultSet column, Map<String, String> traits) throws SQLException {
    String name = column.getString("typname");
    String typeName = column.getString("type_name");
    boolean builtIn = column.getBoolean("built_in");
    boolean hasCustomOperators = name.equals(builtIn ? "name" : "citext");
    traits.put(CatalogProfiles.DECLARED_TYPE, column.getString("declared"));
    if (hasCustomOperators || column.getBoolean("is_domain")) {
      traits.put(PostgresDialect.CAST, "");
    }
    List<String> collation = toStringList(column.getArray("collated"));
    if (collation != null || hasCustomOperators) {
      traits.put(PostgresDialect.COLLATION, collation == null ? "\"default\"" : collation.get(0));
    }
    if (hasCustomOperators || (collation != null && collation.get(1).equals("false"))) {
      traits.put(PostgresDialect.NONDETERMINISTIC_TYPE, typeName);
    }
    List<String> labels = toStringList(column.getArray("labels"));
    if (labels != null) {
      return DataType.ofEnum(typeName, site.getName(), labels);
    }
    DataType builtInType =
        builtIn
            ? PostgresTypeMapping.mapBuiltInType(name, column.getInt("modifier"), traits)
            : null;
    if (builtInType != null) {
      return builtInType;
    }
    return hasCustomOperators
        ? DataType.TEXT
        : DataType.ofOther(typeName, builtIn ? "" : site.getName());
  }

  private static @Nullable List<String> toStringList(@Nullable Array array) throws SQLException {
    return array == null ? null : List.of((String[]) array.getArray());
  }

  /**
   * Reads the statistics of {@code table}. The row count of a relation without storage comes from
   * EXPLAIN, and a table that was never analyzed is sampled.
   */
  @Override
  public TableProfile collectStatistics(Connection connection, TableProfile table)
      throws SQLException {
    site.tableLocks.probeTableLock(connection, table, site.buildTimeoutSql());
    String settingsSql =
        "SET LOCAL TimeZone = 'UTC'; SET LOCAL jit = off; SET LOCAL statement_timeout = '2s';";
    String sql =
        STATISTICS_SQL.formatted(
            PostgresLiteralFormatter.quoteString(table.schema()),
            PostgresLiteralFormatter.quoteString(table.name()),
            formatColumnNames(table, StatisticsSampler::hasRange),
            formatColumnNames(table, PostgresColumnStatistics::hasCommonValues));
    try (Statement statement = JdbcStatements.createStatement(connection)) {
      ResultSet relationFlags = JdbcStatements.executeScript(statement, settingsSql + sql);
      if (!relationFlags.next()) {
        return table;
      }
      boolean canSample = relationFlags.getBoolean(2);
      Map<String, String> pageTraits = PageRanges.readTraits(relationFlags, 3);
      double rowCount = table.rows();
      if (!relationFlags.getBoolean(1)) {
        String plan =
            JdbcStatements.queryString(
                connection, settingsSql + "EXPLAIN TABLE " + table.reference());
        Matcher rowsMatcher = PLAN_ROWS_PATTERN.matcher(String.valueOf(plan));
        rowCount = rowsMatcher.find() ? Double.parseDouble(rowsMatcher.group(1)) : rowCount;
      }
      Map<String, ColumnProfile> columns = new LinkedHashMap<>();
      table.columns().forEach(column -> columns.put(column.name(), column));
      pageTraits.forEach((trait, value) ->
          table.columns().stream()
              .limit(1)
              .forEach(first ->
                  columns.computeIfPresent(
                      first.name(),
                      (_, column) -> CatalogProfiles.withTrait(column, trait, value))));
      boolean isAnalyzed = false;
      for (ResultSet row = JdbcStatements.getNextResultSet(statement); row.next(); ) {
        isAnalyzed = true;
        ColumnProfile column = columns.get(row.getString(1));
        if (column != null) {
          columns.put(
              column.name(), PostgresColumnStatistics.readStatistics(row, column, rowCount));
        }
      }
      TableProfile estimatedTable = table.withContents(List.copyOf(columns.values()), rowCount);
      return !isAnalyzed && canSample && !columns.isEmpty()
          ? StatisticsSampler.sampleStatistics(
              connection, Identifiers::quoteName, estimatedTable, settingsSql)
          : estimatedTable;
    }
  }

  /** Formats an array of the names of the columns whose type satisfies {@code typeFilter}. */
  private static String formatColumnNames(TableProfile table, Predicate<DataType> typeFilter) {
    List<String> names =
        table.columns().stream()
            .filter(column -> typeFilter.test(column.type()))
            .map(ColumnProfile::name)
            .toList();
    return PostgresLiteralFormatter.formatBindValue(new SiteSql.Bind(DataType.TEXT, names, true));
  }
}
