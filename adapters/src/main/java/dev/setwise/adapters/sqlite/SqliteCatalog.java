package dev.setwise.adapters.sqlite;

import dev.setwise.adapters.jdbc.CatalogProfiles;
import dev.setwise.adapters.jdbc.JdbcCatalog;
import dev.setwise.adapters.jdbc.JdbcStatements;
import dev.setwise.adapters.jdbc.StatisticsSampler;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.IndexProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.Identifiers;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Reads table metadata through SQLite's pragmas. */
final class SqliteCatalog implements JdbcCatalog {
  private static final String MAIN_SCHEMA = "main";
  private static final Pattern DECIMAL_TYPE_PATTERN =
      Pattern.compile(
          "(?:DECIMAL|NUMERIC|NUMBER|DEC)\\s*(?:\\(\\s*(\\d{1,4})\\s*(?:,\\s*(\\d{1,4})\\s*)?\\))?");
  private static final double DEFAULT_VIEW_ROW_COUNT = 1000;

  /** The type names that SQLite reports for an expression whose affinity implies no type. */
  private static final Set<String> EXPRESSION_TYPES = Set.of("", "NUM", "BLOB");

  private final SqliteSite site;
  private final ComputedColumnTypeInference computedTypes = new ComputedColumnTypeInference();

  SqliteCatalog(SqliteSite site) {
    this.site = site;
  }

  @Override
  public String getDefaultSchema(Connection connection) {
    return MAIN_SCHEMA;
  }

  @Override
  public String getViewDefinitionQuery() {
    return "SELECT name, sql FROM main.sqlite_schema WHERE type = 'view' AND ? = 'main'";
  }

  @Override
  public @Nullable List<String> listTableNames(
      Connection connection, String schema, @Nullable String similarName) throws SQLException {
    String sql =
        "SELECT name FROM main.sqlite_schema"
            + " WHERE type IN ('table', 'view') AND name NOT LIKE 'sqlite\\_%' ESCAPE '\\'";
    return schema.equals(MAIN_SCHEMA) ? JdbcStatements.queryStrings(connection, sql) : null;
  }

  @Override
  public @Nullable TableProfile describeTable(Connection connection, String schema, String name)
      throws SQLException {
    if (!schema.equals(MAIN_SCHEMA)) {
      return null;
    }
    String pragmaArgument = "(" + SqliteDialect.quoteString(name) + ")";
    try (Statement statement = JdbcStatements.createStatement(connection)) {
      // Reading the schema table makes the connection reload the schema changes of other
      // connections.
      statement.execute("SELECT 1 FROM main.sqlite_schema LIMIT 0");
      ResultSet table =
          statement.executeQuery(
              "SELECT * FROM pragma_table_list" + pragmaArgument + " WHERE schema = 'main'");
      if (!table.next() || !table.getString("name").equals(name)) {
        return null;
      }
      boolean isTable = table.getString("type").equals("table");
      boolean isView = table.getString("type").equals("view");
      boolean strict = table.getBoolean("strict");
      boolean hasRowid = isTable && !table.getBoolean("wr");
      Map<String, String> collations = new HashMap<>();
      List<IndexProfile> indexes = readIndexes(statement, pragmaArgument, collations);
      boolean keyIsRowid = hasRowid && indexes.stream().noneMatch(IndexProfile::primary);
      List<ColumnProfile> columns = new ArrayList<>();
      List<String> computedColumns = new ArrayList<>();
      for (ResultSet row = statement.executeQuery("PRAGMA main.table_xinfo" + pragmaArgument);
          row.next(); ) {
        String column = row.getString("name");
        boolean isRowid = keyIsRowid && row.getInt("pk") > 0;
        if (isRowid) {
          indexes.add(0, new IndexProfile("rowid", List.of(column), true, true));
        }
        columns.add(readColumn(row, isRowid, strict, collations.get(column)));
        if ((isView || row.getInt("hidden") > 1)
            && EXPRESSION_TYPES.contains(row.getString("type"))) {
          computedColumns.add(column);
        }
      }
      Map<String, DataType> inferredTypes =
          computedTypes.inferTypes(connection, name, computedColumns);
      columns.replaceAll(column -> withInferredType(column, inferredTypes.get(column.name())));
      indexes.replaceAll(index -> validateIndexFlags(index, columns));
      TableProfile profile =
          CatalogProfiles.createTableProfile(
              site,
              MAIN_SCHEMA,
              name,
              Identifiers::quoteName,
              columns,
              DEFAULT_VIEW_ROW_COUNT,
              indexes);
      if (!isTable) {
        return profile;
      }
      String rowidSpanSql = hasRowid ? "max(_rowid_) - (SELECT min(_rowid_) FROM %1$s) + 1" : "0";
      ResultSet rowidSpan =
          statement.executeQuery(
              "SELECT "
                  + (hasRowid ? rowidSpanSql + " FROM %1$s" : rowidSpanSql)
                      .formatted(profile.reference()));
      rowidSpan.next();
      // The rowid range is an upper bound on the row count that costs two index probes.
      return profile.withContents(profile.columns(), rowidSpan.getDouble(1));
    }
  }

  private static ColumnProfile withInferredType(ColumnProfile column, @Nullable DataType type) {
    if (type == null) {
      return column;
    }
    // Text and doubles are read through a CAST, since the column may hold integers too.
    String trait =
        type.kind().isText() || type.kind().isFloat()
            ? SqliteDialect.UNTYPED
            : SqliteDialect.UNCHECKED;
    return CatalogProfiles.createColumnProfile(
        column.name(),
        type,
        column.nullable(),
        column.hidden(),
        Map.of(CatalogProfiles.DECLARED_TYPE, "", trait, ""));
  }

  /**
   * Clears the unique and primary flags of {@code index} where they do not hold for Setwise. SQLite
   * allows NULL in a primary key, and treats two text representations of one timestamp or number as
   * distinct.
   */
  private static IndexProfile validateIndexFlags(IndexProfile index, List<ColumnProfile> columns) {
    boolean unique = index.unique();
    boolean primary = index.primary();
    for (ColumnProfile column : columns) {
      if (index.columns().contains(column.name())) {
        unique &=
            SqliteDialect.isComparable(column.type())
                && !column.traits().containsKey(SqliteDialect.UNTYPED);
        primary &= !column.nullable();
      }
    }
    return new IndexProfile(index.name(), index.columns(), unique, unique && primary);
  }

  private static List<IndexProfile> readIndexes(
      Statement statement, String pragmaArgument, Map<String, String> collations)
      throws SQLException {
    ResultSet rows =
        statement.executeQuery(
            "SELECT l.name, l.\"unique\", l.origin, i.name, i.coll FROM pragma_index_list"
                + pragmaArgument
                + " l, pragma_index_xinfo(l.name) i WHERE i.key AND NOT l.partial"
                + " AND NOT EXISTS (SELECT 1 FROM pragma_index_info(l.name) WHERE cid < 0)"
                + " ORDER BY l.origin <> 'pk', l.name, i.seqno");
    Map<String, IndexProfile> indexes = new LinkedHashMap<>();
    while (rows.next()) {
      String name = rows.getString(1);
      IndexProfile existingIndex = indexes.get(name);
      List<String> key =
          new ArrayList<>(existingIndex == null ? List.of() : existingIndex.columns());
      key.add(rows.getString(4));
      collations.putIfAbsent(rows.getString(4), rows.getString(5));
      indexes.put(
          name, new IndexProfile(name, key, rows.getBoolean(2), rows.getString(3).equals("pk")));
    }
    return new ArrayList<>(indexes.values());
  }

  private static ColumnProfile readColumn(
      ResultSet row, boolean isRowid, boolean strict, @Nullable String collation)
      throws SQLException {
    String declaredType = row.getString("type").toUpperCase(Locale.ROOT);
    DataType type = mapDeclaredType(declaredType);
    Map<String, String> traits = new HashMap<>();
    traits.put(CatalogProfiles.DECLARED_TYPE, declaredType);
    if (type == null) {
      traits.put(SqliteDialect.UNTYPED, "");
      // Every unknown type name has INTEGER or NUMERIC affinity, except a strict table's ANY.
      if (!declaredType.isEmpty() && !strict) {
        traits.put(NumericAffinity.TRAIT, "");
      }
    } else if (!isRowid && !strict) {
      traits.put(SqliteDialect.UNCHECKED, "");
    }
    if (collation != null) {
      traits.put(SqliteDialect.COLLATION, collation);
    }
    return CatalogProfiles.createColumnProfile(
        row.getString("name"),
        type == null ? DataType.TEXT : type,
        !isRowid && !row.getBoolean("notnull"),
        row.getInt("hidden") == 1,
        traits);
  }

  /**
   * Maps {@code declaredType} to a data type, or to null if it is unknown. SQLite's affinity rules
   * take precedence. It enforces no length and stores every integer in 64 bits.
   */
  static @Nullable DataType mapDeclaredType(String declaredType) {
    Matcher decimal = DECIMAL_TYPE_PATTERN.matcher(declaredType);
    if (declaredType.contains("INT")) {
      return declaredType.matches(".*(INTERVAL|POINT).*") ? null : DataType.BIGINT;
    } else if (declaredType.matches("(?s).*(CHAR|CLOB|TEXT).*")) {
      // SQLite enforces no length.
      return declaredType.matches("(?s).*VAR(CHAR|YING).*") ? DataType.ofVarchar(0) : DataType.TEXT;
    } else if (declaredType.contains("BLOB")) {
      return DataType.BYTES;
    } else if (declaredType.matches("(?s).*(REAL|FLOA|DOUB).*")) {
      return DataType.DOUBLE;
    } else if (decimal.matches()) {
      int scale = decimal.group(2) == null ? 0 : Integer.parseInt(decimal.group(2));
      return decimal.group(1) == null
          ? DataType.NUMERIC
          : DataType.ofDecimal(Integer.parseInt(decimal.group(1)), scale);
    }
    return switch (declaredType.replaceFirst("\\s*\\(.*", "")) {
      case "BOOL", "BOOLEAN" -> DataType.BOOLEAN;
      case "DATE" -> DataType.DATE;
      case "TIME" -> DataType.TIME;
      case "DATETIME", "TIMESTAMP", "TIMESTAMP WITHOUT TIME ZONE" -> DataType.TIMESTAMP;
      case "TIMESTAMPTZ", "TIMESTAMP WITH TIME ZONE" -> DataType.TIMESTAMPTZ;
      case "UUID" -> DataType.UUID;
      case "BYTEA", "BINARY", "VARBINARY" -> DataType.BYTES;
      default -> null;
    };
  }

  /**
   * Counts and samples the rows of {@code table}. Counting reads every page, so in a large file a
   * dense rowid range is used instead.
   */
  @Override
  public TableProfile collectStatistics(Connection connection, TableProfile table)
      throws SQLException {
    String tableTypeSql =
        "SELECT type FROM pragma_table_list(" + SqliteDialect.quoteString(table.name()) + ")";
    if (!"table".equals(JdbcStatements.queryString(connection, tableTypeSql))) {
      return table;
    }
    double rowCount = table.rows();
    String fileSizeSql = "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size";
    double fileBytes =
        Double.parseDouble(String.valueOf(JdbcStatements.queryString(connection, fileSizeSql)));
    if (rowCount == 0 || fileBytes < 1 << 24 || rowCount > fileBytes / 16) {
      rowCount =
          Double.parseDouble(
              String.valueOf(
                  JdbcStatements.queryString(
                      connection, "SELECT count(*) FROM " + table.reference())));
    }
    return StatisticsSampler.sampleStatistics(
        connection, Identifiers::quoteName, table.withContents(table.columns(), rowCount), "");
  }
}
