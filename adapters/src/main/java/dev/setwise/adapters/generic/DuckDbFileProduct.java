package dev.setwise.adapters.generic;

import dev.setwise.adapters.jdbc.CatalogProfiles;
import dev.setwise.adapters.jdbc.JdbcCatalog;
import dev.setwise.adapters.jdbc.JdbcStatements;
import dev.setwise.adapters.jdbc.ServerOptions;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.function.ScalarValues;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.Dialect;
import dev.setwise.core.sql.SqlExecutor;
import dev.setwise.core.sql.SqlFragment;
import dev.setwise.core.sql.WriteDialect;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.TypeKind;
import dev.setwise.spi.ServerConfig;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.SiteCosts;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.Driver;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Types;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.temporal.Temporal;
import java.util.List;
import java.util.Properties;
import org.jspecify.annotations.Nullable;

/**
 * A DuckDB database file, opened in an instance separate from staging. Its views cannot access
 * other files or hosts.
 */
final class DuckDbFileProduct extends Product {
  static final String ENGINE = "DuckDB file";
  private static final String URL_PREFIX = "jdbc:duckdb:";

  private final Path file;
  private final DuckDbFileMemory memory;

  DuckDbFileProduct(ServerConfig server) {
    super(server);
    file = server.base().resolve(super.getUrl().substring(URL_PREFIX.length())).toAbsolutePath();
    if (!Files.isRegularFile(file)) {
      throw new SetwiseException(
          SqlState.UNDEFINED_FILE,
          "server " + server.name() + ": the DuckDB file " + file + " does not exist");
    }
    memory = DuckDbFileMemory.of(file);
  }

  @Override
  protected String getUrl() {
    return URL_PREFIX + file;
  }

  /**
   * Sets the driver properties. Several processes can open a file only if all of them open it
   * read-only.
   */
  @Override
  protected void addProperties(Properties properties, ServerOptions options) {
    properties.clear();
    properties.put(
        "duckdb.read_only", Boolean.toString(server.readOnly() || !Files.isWritable(file)));
    properties.put("jdbc_stream_results", "true");
    for (String setting :
        List.of(
            "enable_external_access",
            "autoinstall_known_extensions",
            "autoload_known_extensions")) {
      properties.put(setting, "false");
    }
  }

  @Override
  protected void configure(Connection connection, ServerOptions options) throws SQLException {
    JdbcStatements.executeSql(connection, "SET TimeZone = 'UTC'");
    Properties properties = new Properties();
    addProperties(properties, options);
    Driver driver = JdbcDriverLoader.findDriver(server, getUrl());
    memory.addConnection(connection, () -> driver.connect(getUrl(), properties));
  }

  @Override
  protected void begin(Connection connection) {
    memory.beginSession(connection);
  }

  @Override
  protected void endSession(Connection connection) {
    memory.endSession(connection);
  }

  @Override
  protected Dialect dialect(Connection connection) {
    return new DuckDbFileDialect();
  }

  @Override
  protected SiteCosts costs(Connection connection, double roundTrip) {
    return new SiteCosts(0.3, 0.01, 0.03, 20, 0.15, 3, 1000);
  }

  /**
   * Returns a mapper that avoids the driver's conversion of dates through the Julian calendar, and
   * of instants through the JVM's time zone.
   */
  @Override
  protected JdbcValueMapper values() {
    return new JdbcValueMapper.ProlepticValueMapper() {
      @Override
      protected @Nullable Object readValue(ResultSet resultSet, int index, Column column)
          throws SQLException {
        if (!isTransferredAsTimestamp(column.type().kind())) {
          return super.readValue(resultSet, index, column);
        }
        LocalDateTime time = resultSet.getObject(index, LocalDateTime.class);
        if (time == null) {
          return null;
        }
        return column.type().kind() == TypeKind.DATE
            ? time.toLocalDate()
            : time.toInstant(ZoneOffset.UTC);
      }

      @Override
      protected void bindValue(
          PreparedStatement statement, int index, ColumnProfile column, @Nullable Object value)
          throws SQLException {
        if (value instanceof Temporal && preservesTemporal(value)) {
          statement.setString(
              index, ScalarValues.formatValue(value, column.type(), ZoneOffset.UTC));
        } else {
          super.bindValue(statement, index, column, value);
        }
      }
    };
  }

  private static boolean isTransferredAsTimestamp(TypeKind kind) {
    return kind == TypeKind.DATE || kind == TypeKind.TIMESTAMPTZ;
  }

  @Override
  protected JdbcCatalog catalog(GenericSite site) {
    return new DuckDbFileCatalog(site, this);
  }

  @Override
  protected boolean enforcesConstraints() {
    return true;
  }

  @Override
  protected DataType type(int code, String name, int size, int scale) {
    return switch (name) {
      case "UTINYINT" -> DataType.SMALLINT;
      case "USMALLINT" -> DataType.INT;
      case "UINTEGER" -> DataType.BIGINT;
      case "UBIGINT" -> DataType.ofDecimal(20, 0);
      case "HUGEINT", "UHUGEINT" -> DataType.NUMERIC;
      case "FLOAT" -> DataType.REAL;
      case "VARCHAR" -> DataType.TEXT;
      case "BLOB" -> DataType.BYTES;
      case "TIMESTAMP WITH TIME ZONE" -> DataType.TIMESTAMPTZ;
      case "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS" -> DataType.TIMESTAMP;
      default ->
          name.endsWith("]") || code == Types.BIT
              ? createOpaqueType(name)
              : super.type(code, name, size, scale);
    };
  }

  @Override
  protected int getFractionDigits(String declared, int size, int scale) {
    return declared.endsWith("_S") ? 0 : declared.endsWith("_MS") ? 3 : 6;
  }

  @Override
  protected TempTableSyntax tempTables(Connection connection) {
    return new TempTableSyntax("%s", "CREATE TEMP TABLE %s %s", true, null);
  }

  @Override
  protected int getRowsPerInsert() {
    return 128;
  }

  /**
   * Translates {@code error}. The driver discards the cause if a streamed query fails before its
   * first rows.
   */
  @Override
  protected SetwiseException translateError(SQLException error) {
    return String.valueOf(error.getMessage()).endsWith("Invalid result set")
        ? new SetwiseException(
                SqlState.SYSTEM_ERROR, "the query failed, and the DuckDB driver reported no cause")
            .withHint("A view may fail on one of its rows, or memory may have run out.")
        : super.translateError(error);
  }

  /** Derives the SQLSTATE from the message, because DuckDB's errors have no codes. */
  @Override
  protected String sqlState(SQLException error) {
    String message = String.valueOf(error.getMessage());
    if (message.startsWith("Constraint Error")) {
      return message.contains("NOT NULL constraint")
          ? SqlState.NOT_NULL_VIOLATION.getCode()
          : message.contains("uplicate key")
              ? SqlState.UNIQUE_VIOLATION.getCode()
              : SqlState.INTEGRITY_CONSTRAINT_VIOLATION.getCode();
    }
    return switch (message.replaceFirst("(?s) Error.*", "")) {
      case "Catalog" -> SqlState.UNDEFINED_TABLE.getCode();
      case "Binder" -> SqlState.UNDEFINED_COLUMN.getCode();
      case "Conversion", "Out of Range" -> SqlState.NUMERIC_VALUE_OUT_OF_RANGE.getCode();
      case "TransactionContext" -> SqlState.SERIALIZATION_FAILURE.getCode();
      case "Permission" -> SqlState.INSUFFICIENT_PRIVILEGE.getCode();
      default -> super.sqlState(error);
    };
  }

  static final class DuckDbFileDialect extends StandardDialect {
    @Override
    public WriteDialect writes() {
      return new StandardWrites(this) {
        @Override
        public TriggerTiming readTriggerTiming(SqlExecutor session, TableProfile table) {
          return TriggerTiming.NO_TRIGGERS;
        }
      };
    }

    @Override
    public String getEngineName() {
      return ENGINE;
    }

    /**
     * Reads text with the binary collation, because one expression cannot combine columns of
     * different collations.
     */
    @Override
    public String writeColumnRead(ColumnProfile column, String sql) {
      boolean collated =
          column.type().kind().isText()
              && column.traits().containsKey(CatalogProfiles.DECLARED_TYPE);
      return collated ? "(" + sql + " COLLATE \"binary\")" : sql;
    }

    @Override
    public String writeOutputColumn(SqlFragment value) {
      return isTransferredAsTimestamp(value.getKind())
          ? writeParameter(DataType.TIMESTAMP, value.sql())
          : value.sql();
    }

    @Override
    String renderBinaryKey(String text) {
      return "encode(" + text + ")";
    }

    @Override
    String getTextType() {
      return "VARCHAR";
    }

    @Override
    String getBinaryType() {
      return "BLOB";
    }

    @Override
    String getTimePrecisionSuffix() {
      return "";
    }

    @Override
    String renderLike(String text, String pattern) {
      return "regexp_matches(" + text + ", " + toRegexLiteral(pattern) + ")";
    }
  }
}
