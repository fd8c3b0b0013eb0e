package dev.setwise.adapters.mariadb;

import dev.setwise.adapters.jdbc.CatalogProfiles;
import dev.setwise.core.ddl.ColumnDefinition;
import dev.setwise.core.ddl.ColumnType;
import dev.setwise.core.ddl.ConstraintDefinition;
import dev.setwise.core.ddl.DdlDialect;
import dev.setwise.core.ddl.IndexDefinition;
import dev.setwise.core.ddl.Sequence;
import dev.setwise.core.ddl.SequenceDialect;
import dev.setwise.core.ddl.SqlToken;
import dev.setwise.core.ddl.TableChange;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.Dialect;
import dev.setwise.core.sql.Inexact;
import dev.setwise.core.sql.SiteSql;
import dev.setwise.core.sql.SqlExecutor;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import java.math.BigDecimal;
import java.time.Instant;
import java.util.Collection;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Generates DDL, procedure calls, native statements and sequence calls for MariaDB and MySQL. */
final class MariaDbDdlDialect extends DdlDialect implements SequenceDialect {
  /** The number of characters that fit in an index key, at four bytes each. */
  private static final int MAX_KEY_LENGTH = 768;

  private static final int INDEX_PREFIX_LENGTH = 191;

  /** The total length of a table's VARCHAR columns that leaves room in a row of 65,535 bytes. */
  private static final int MAX_ROW_LENGTH = 15_000;

  private static final int MAX_CHAR_LENGTH = 255;

  /** The content of an executable comment is code. */
  private static final Pattern TOKEN =
      SqlToken.compilePattern(
          "/\\*M?!\\d*+|/\\*.*?\\*/|(?:#|--\\s)[^\\n]*+",
          "'(?:[^'\\\\]++|\\\\.)*+'|\"(?:[^\"\\\\]++|\\\\.)*+\"|(?:`[^`]*+`)++");

  private static final String PROCEDURE_SQL =
      """
      SELECT routine_name, routine_definition, (SELECT MIN(parameter_mode) FROM information_schema.parameters
        WHERE specific_schema = %1$s AND specific_name = %2$s AND routine_type = 'PROCEDURE' AND parameter_mode <> 'IN')
      FROM information_schema.routines WHERE routine_schema = %1$s AND routine_name = %2$s AND routine_type = 'PROCEDURE'\
      """;

  private final MariaDbWriteDialect writeDialect;
  private final ServerVariant variant;

  MariaDbDdlDialect(Dialect dialect, MariaDbWriteDialect writeDialect, ServerVariant variant) {
    super(dialect);
    this.writeDialect = writeDialect;
    this.variant = variant;
  }

  @Override
  protected String writeColumnType(ColumnType type, boolean isKey) {
    DataType dataType = type.dataType();
    String defaultType = writeDialect.getColumnType(dataType, isKey);
    if (type.isArray() || type.modifiers().isEmpty()) {
      return type.name().matches("jsonb?") && !type.isArray() && !isKey ? "JSON" : defaultType;
    }
    int length = type.modifiers().getFirst();
    return switch (dataType.kind()) {
      case TEXT, CHAR -> {
        boolean isFixed = dataType.kind() == TypeKind.CHAR && length <= MAX_CHAR_LENGTH;
        yield length > (isKey ? MAX_KEY_LENGTH : MAX_ROW_LENGTH)
            ? defaultType
            : (isFixed ? "CHAR(" : "VARCHAR(")
                + length
                + ") CHARACTER SET utf8mb4 COLLATE "
                + variant.binaryCollation;
      }
      case NUMERIC -> "DECIMAL" + type.formatModifiers();
      case TIME, TIMESTAMP, TIMESTAMPTZ ->
          defaultType.replace("(6)", "(" + Math.min(length, 6) + ")");
      default -> defaultType;
    };
  }

  /**
   * Writes an instant in the session's time zone, in which the server assigns and compares
   * TIMESTAMPs.
   */
  @Override
  public String writeLiteral(DataType type, @Nullable Object value) {
    if (!(value instanceof Instant instant)) {
      return super.writeLiteral(type, value);
    } else if (instant.getEpochSecond() < 1 || instant.getEpochSecond() > Integer.MAX_VALUE) {
      throw new Inexact("a timestamptz constant outside the years 1970 to 2038");
    }
    return "FROM_UNIXTIME("
        + BigDecimal.valueOf(instant.getEpochSecond())
            .add(BigDecimal.valueOf(instant.getNano() / 1000, 6))
            .toPlainString()
        + ")";
  }

  @Override
  public String writeClock(TypeKind kind, int offsetSeconds, boolean wholeSeconds) {
    String digits = wholeSeconds ? "(0)" : "(6)";
    String localTime = "(UTC_TIMESTAMP" + digits + " + INTERVAL " + offsetSeconds + " SECOND)";
    return switch (kind) {
      case TIMESTAMP -> localTime;
      case DATE -> "DATE" + localTime;
      default -> "CURRENT_TIMESTAMP" + digits;
    };
  }

  @Override
  public String writeUuidGenerator() {
    return "UUID()";
  }

  /** Rejects the subqueries with which the dialect raises errors. */
  @Override
  public boolean isStorable(String sql) {
    return splitTokens(sql).stream().noneMatch(token -> token.getKeyword().equals("SELECT"));
  }

  @Override
  public List<String> writeCreateTable(
      String schema,
      String name,
      List<ColumnDefinition> columns,
      List<ConstraintDefinition> constraints) {
    return List.of(
        super.writeCreateTable(schema, name, columns, constraints).getFirst() + " ENGINE = InnoDB");
  }

  @Override
  protected List<String> writeTableElements(
      List<ColumnDefinition> columns, List<ConstraintDefinition> constraints) {
    List<String> elements = super.writeTableElements(columns, constraints);
    long rowLength = 0;
    for (int i = 0; i < columns.size(); i++) {
      ColumnDefinition column = columns.get(i);
      int length =
          column.type().dataType().kind().isText() ? column.type().dataType().precision() : 0;
      boolean isKey =
          constraints.stream().anyMatch(constraint -> constraint.columns().contains(column.name()));
      if (length > MAX_CHAR_LENGTH && !isKey && rowLength + length > MAX_ROW_LENGTH) {
        ColumnType text = new ColumnType(DataType.TEXT, "text", List.of(), false, true);
        elements.set(
            i,
            writeColumn(
                new ColumnDefinition(
                    column.name(),
                    text,
                    column.notNull(),
                    column.identity(),
                    column.defaultSql(),
                    column.generationSql()),
                false));
      } else {
        rowLength += length;
      }
      // An AUTO_INCREMENT column must be the first of an index.
      if (column.isIdentity()
          && constraints.stream()
              .noneMatch(
                  key -> key.isUniqueKey() && key.columns().getFirst().equals(column.name()))) {
        elements.add("KEY " + writeNames(List.of(column.name())));
      }
    }
    return elements;
  }

  @Override
  protected String writeColumn(ColumnDefinition column, boolean isKey) {
    return super.writeColumn(column, isKey) + (column.isIdentity() ? " AUTO_INCREMENT" : "");
  }

  @Override
  protected String writeParent(ConstraintDefinition.Reference parent) {
    if (parent.actions().contains("SET DEFAULT")) {
      throw new Inexact("the foreign key action SET DEFAULT");
    }
    return super.writeParent(parent);
  }

  @Override
  public Conversion getConversion() {
    return Conversion.BY_CAST;
  }

  @Override
  public void requireSupported(TableProfile table, TableChange change) {
    if (change instanceof TableChange.ChangeType(var column, var type, _, boolean isPlainCast, _)) {
      if (!isPlainCast) {
        throw new Inexact("USING with an expression other than a cast of the column");
      } else if (!convertsLikePostgresql(column.type().kind(), type)) {
        throw new Inexact("changing a column from " + column.type() + " to " + type.dataType());
      }
    }
    super.requireSupported(table, change);
  }

  /**
   * Returns whether the server's conversion of any value that it accepts has PostgreSQL's result.
   */
  private static boolean convertsLikePostgresql(TypeKind source, ColumnType type) {
    TypeKind target = type.dataType().kind();
    boolean isExactNumber = source.isFixedPoint() || source == TypeKind.NUMERIC;
    return switch (target) {
      case SMALLINT, INT, BIGINT, DECIMAL, NUMERIC -> isExactNumber || source.isText();
      case REAL, DOUBLE -> source.isNumber() || source.isText();
      case TEXT, CHAR ->
          source.isText()
              || source.isFixedPoint()
              || source == TypeKind.DATE
              || source == TypeKind.UUID;
      case DATE -> source == TypeKind.DATE || source == TypeKind.TIMESTAMP;
      // The server truncates fractional seconds, which PostgreSQL rounds.
      case TIME, TIMESTAMP, TIMESTAMPTZ ->
          (source == target && type.modifiers().stream().allMatch(digits -> digits >= 6))
              || (source == TypeKind.DATE && target == TypeKind.TIMESTAMP);
      default -> source == target;
    };
  }

  @Override
  protected String writeChange(TableProfile table, TableChange change) {
    return change instanceof TableChange.RenameTable(String newName)
        ? "RENAME TO " + writeReference(table.schema(), newName)
        : super.writeChange(table, change);
  }

  @Override
  public void alterTable(SqlExecutor session, TableProfile table, List<TableChange> changes) {
    Collection<String> clauses =
        new AlterClauseWriter(this, variant, session, table).writeClauses(changes);
    // A rounded value raises a note, which the session would report as an error after the commit.
    session.executeSql(SiteSql.of("SET sql_notes = 0"));
    executeAlter(session, table, clauses);
  }

  /** MariaDB checks foreign keys between the tables, which the caller has done. */
  @Override
  public List<String> writeDropTables(List<String> references, boolean cascade) {
    return List.of(
        (variant == ServerVariant.MARIADB ? "SET STATEMENT foreign_key_checks = 0 FOR " : "")
            + "DROP TABLE "
            + String.join(", ", references));
  }

  @Override
  public String writeCreateIndex(TableProfile table, IndexDefinition index) {
    if (index.predicateSql() != null) {
      throw new Inexact("a partial index");
    } else if (!index.isPlain() && variant == ServerVariant.MARIADB) {
      throw new Inexact("an index on an expression");
    }
    return super.writeCreateIndex(table, index);
  }

  /** Indexes a prefix of a long column. For a unique index, MariaDB hashes the whole value. */
  @Override
  protected String writeIndexKey(IndexDefinition index, IndexDefinition.Key key) {
    DataType type = key.column() == null ? DataType.INT : key.column().type();
    boolean isLong =
        type.kind().isText()
            ? type.precision() == 0 || type.precision() > MAX_KEY_LENGTH
            : type.kind() == TypeKind.BYTES
                && Objects.requireNonNull(key.column())
                    .traits()
                    .getOrDefault(CatalogProfiles.DECLARED_TYPE, "blob")
                    .contains("blob");
    if (isLong && index.unique() && variant == ServerVariant.MYSQL) {
      throw new Inexact("a unique index on a column of type " + type + ", instead of varchar(n)");
    }
    return key.sql()
        + (isLong && !index.unique() ? "(" + INDEX_PREFIX_LENGTH + ")" : "")
        + (key.descending() ? " DESC" : "");
  }

  @Override
  public boolean scopesIndexesByTable() {
    return true;
  }

  @Override
  public List<String> findIndexedTables(SqlExecutor session, String schema, String index) {
    return queryTexts(
        session,
        "SELECT DISTINCT table_name FROM information_schema.statistics WHERE table_schema = %s AND index_name = %s"
            .formatted(quoteText(schema), quoteText(index)));
  }

  @Override
  public String writeDropIndex(String schema, String table, String index, boolean cascade) {
    return "DROP INDEX " + quoteName(index) + " ON " + writeReference(schema, table);
  }

  @Override
  public String writeCreateSchema(String schema) {
    return super.writeCreateSchema(schema) + " CHARACTER SET utf8mb4";
  }

  @Override
  public String writeAnalyze(TableProfile table) {
    return "ANALYZE TABLE " + table.reference();
  }

  /** A procedure whose body the user cannot read is assumed to commit. */
  @Override
  public List<Procedure> findProcedures(SqlExecutor session, String schema, String name) {
    return queryTextRows(session, 3, PROCEDURE_SQL.formatted(quoteText(schema), quoteText(name)))
        .stream()
        .map(row ->
            new Procedure(
                row.get(0),
                !row.get(2).isEmpty(),
                row.get(1).isEmpty() || hasCommittingKeyword(splitTokens(row.get(1)))))
        .toList();
  }

  @Override
  public @Nullable SequenceDialect getSequenceDialect() {
    return variant == ServerVariant.MARIADB ? this : null;
  }

  @Override
  public List<String> findSequences(SqlExecutor session, String schema, String name) {
    String sql =
        "SELECT table_name FROM information_schema.tables WHERE table_schema = %s AND LOWER(table_name) = LOWER(%s) AND table_type = 'SEQUENCE'";
    return queryTexts(session, sql.formatted(quoteText(schema), quoteText(name)));
  }

  @Override
  public String writeNextValue(Sequence sequence) {
    return "NEXTVAL(" + writeReference(sequence.schema(), sequence.name()) + ")";
  }

  @Override
  public String writeCurrentValue(Sequence sequence) {
    return "LASTVAL(" + writeReference(sequence.schema(), sequence.name()) + ")";
  }

  /** Checks first that the sequence still exists, because an error would abort the transaction. */
  @Override
  public @Nullable Long readCurrentValue(SqlExecutor session, Sequence sequence) {
    String existsSql =
        "SELECT table_name FROM information_schema.tables WHERE table_schema = %s AND table_name = %s AND table_type = 'SEQUENCE'";
    String value =
        queryTexts(
                    session,
                    existsSql.formatted(quoteText(sequence.schema()), quoteText(sequence.name())))
                .isEmpty()
            ? ""
            : queryTexts(session, "SELECT CONCAT(" + writeCurrentValue(sequence) + ")").getFirst();
    return value.isEmpty() ? null : Long.valueOf(value);
  }

  @Override
  public boolean readsOnlyOwnTransaction() {
    return false;
  }

  @Override
  public List<String> writeNativeSql(String schema, String sql) {
    return List.of("USE " + quoteName(schema), sql.strip());
  }

  @Override
  protected List<SqlToken> splitTokens(String sql) {
    return SqlToken.splitTokens(sql, TOKEN);
  }

  /** Writes text without a collation, so that it is compared as the catalog compares names. */
  private static String quoteText(String value) {
    return MariaDbSqlFormatter.formatLiteral(DataType.TEXT, value);
  }
}
