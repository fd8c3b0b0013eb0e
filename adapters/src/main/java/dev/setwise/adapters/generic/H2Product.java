package dev.setwise.adapters.generic;

import dev.setwise.adapters.jdbc.JdbcStatements;
import dev.setwise.adapters.jdbc.ServerOptions;
import dev.setwise.core.algebra.BufferedValues;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.sql.BindParameters;
import dev.setwise.core.sql.Dialect;
import dev.setwise.core.sql.Dialect.Feature;
import dev.setwise.core.sql.WriteDialect;
import dev.setwise.core.type.DataType;
import dev.setwise.spi.ServerConfig;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Locale;
import java.util.Properties;
import java.util.StringJoiner;

/** The product definition of H2, in embedded or server mode. */
public class H2Product extends Product {
  static final String ENGINE = "H2";

  public H2Product(ServerConfig server) {
    super(server);
  }

  /** Sets IFEXISTS, because a mistyped path would otherwise create an empty database. */
  @Override
  protected void addProperties(Properties properties, ServerOptions options) {
    if (!getUrl().toUpperCase(Locale.ROOT).matches("(?s)JDBC:H2:MEM:.*|.*;(IFEXISTS|INIT)=.*")) {
      properties.put("IFEXISTS", "TRUE");
    }
  }

  @Override
  protected void configure(Connection connection, ServerOptions options) throws SQLException {
    requireVersion(connection, ENGINE, 2);
    String mode =
        JdbcStatements.queryString(
            connection,
            "SELECT SETTING_VALUE FROM INFORMATION_SCHEMA.SETTINGS WHERE SETTING_NAME = 'MODE'");
    if ("Oracle".equalsIgnoreCase(mode)) {
      throw new SQLException(
          "H2's Oracle mode is not supported, because it converts empty strings to NULL",
          SqlState.UNABLE_TO_CONNECT.getCode());
    }
    JdbcStatements.executeSql(
        connection,
        "SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL SNAPSHOT; SET LAZY_QUERY_EXECUTION TRUE; SET TIME ZONE 'UTC'; SET LOCK_TIMEOUT "
            + options.lockTimeout() * 1000);
  }

  @Override
  protected Dialect dialect(Connection connection) {
    return new H2Dialect();
  }

  @Override
  protected JdbcValueMapper values() {
    return new JdbcValueMapper.ProlepticValueMapper();
  }

  @Override
  protected boolean enforcesConstraints() {
    return true;
  }

  @Override
  protected TempTableSyntax tempTables(Connection connection) {
    return new TempTableSyntax(
        "%s",
        "CREATE LOCAL TEMPORARY TABLE %s %s TRANSACTIONAL", true, "UUID DEFAULT RANDOM_UUID()");
  }

  @Override
  protected String sqlState(SQLException error) {
    return switch (error.getErrorCode()) {
      case 50200 -> SqlState.LOCK_NOT_AVAILABLE.getCode();
      case 57014 -> SqlState.QUERY_CANCELED.getCode();
      case 23506 -> SqlState.FOREIGN_KEY_VIOLATION.getCode();
      case 23513 -> SqlState.CHECK_VIOLATION.getCode();
      case 90096 -> SqlState.INSUFFICIENT_PRIVILEGE.getCode();
      case 90146, 90149 -> SqlState.INVALID_CATALOG_NAME.getCode();
      case 90067, 90098, 90121 -> SqlState.CONNECTION_FAILURE.getCode();
      default -> super.sqlState(error);
    };
  }

  static final class H2Dialect extends StandardDialect {
    H2Dialect() {
      super(Feature.BOUND_ROWS);
    }

    @Override
    public WriteDialect writes() {
      return new InformationSchemaWrites(this);
    }

    @Override
    public boolean usesNestedLoopJoins() {
      return true;
    }

    @Override
    public String writeBoundRows(BufferedValues rows, String alias, BindParameters binds) {
      if (rows.getColumns().isEmpty()) {
        return "SYSTEM_RANGE(1, " + rows.countRows() + ") " + alias;
      }
      StringJoiner arrays = new StringJoiner(", ", "TABLE(", ") " + alias);
      for (int i = 0; i < rows.getColumns().size(); i++) {
        DataType type = rows.getColumns().get(i).type();
        arrays.add(
            "c"
                + i
                + " "
                + getTypeName(type)
                + " = "
                + binds.addArray(type, rows.getColumnValues(i)));
      }
      return arrays.toString();
    }

    @Override
    public String getEngineName() {
      return ENGINE;
    }

    /**
     * Returns a small batch size, because H2 compares each matching row with every bound key, which
     * is quadratic.
     */
    @Override
    public int getMaxKeysPerBatch() {
      return 64;
    }

    @Override
    String renderBinaryKey(String text) {
      return "STRINGTOUTF8(" + text + ")";
    }

    @Override
    String getTextType() {
      return "VARCHAR_CASESENSITIVE";
    }

    @Override
    String getBinaryType() {
      return "VARBINARY";
    }

    @Override
    String renderLike(String text, String pattern) {
      return "REGEXP_LIKE(" + text + ", " + toRegexLiteral(pattern) + ")";
    }
  }
}
