package dev.setwise.adapters.postgresql;

import dev.setwise.adapters.jdbc.ByteArrayBuilder;
import dev.setwise.adapters.jdbc.CatalogProfiles;
import dev.setwise.adapters.jdbc.JdbcStatements;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.SchemaChanges;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.Consumer;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyIn;

/** Loads rows into a table with COPY, within one transaction. */
final class CopyLoader {
  private static final int SEND_BUFFER_BYTES = 1 << 16;

  private final PostgresSite site;
  private final PostgresDialect dialect;
  private final Connection connection;

  /** The type queries of earlier loads, whose locks keep the result valid until the next update. */
  private final Set<String> verifiedTypeQueries = new HashSet<>();

  CopyLoader(PostgresSite site, PostgresDialect dialect, Connection connection) {
    this.site = site;
    this.dialect = dialect;
    this.connection = connection;
  }

  /** Must be called before a statement that may change a column's type. */
  void expireVerifiedTypes() {
    verifiedTypeQueries.clear();
  }

  /** Returns the row count. {@code copyListener} receives the operation once it has started. */
  long loadRows(
      TableProfile table,
      List<ColumnProfile> columns,
      RowStream rows,
      boolean isTempTable,
      Consumer<CopyIn> copyListener)
      throws SQLException {
    ByteArrayBuilder out = new ByteArrayBuilder();
    CopyEncoder encoder = new CopyEncoder(dialect, columns, out);
    String columnList =
        columns.isEmpty() ? "" : JdbcStatements.formatColumnList(dialect::quoteIdentifier, columns);
    String format = " FROM STDIN (FORMAT " + encoder.writeHeader() + ")";
    CopyIn copy =
        connection
            .unwrap(PGConnection.class)
            .getCopyAPI()
            .copyIn("COPY " + table.reference() + columnList + format);
    copyListener.accept(copy);
    boolean hasUnencodableText = false;
    try {
      for (RowBatch batch = rows.readNextBatch(); batch != null; batch = rows.readNextBatch()) {
        // For a permanent table the server's error is preferred, because it names the column.
        hasUnencodableText = isTempTable && dialect.serverCharset.hasUnencodableValue(batch);
        if (hasUnencodableText) {
          break;
        }
        encoder.encodeBatch(batch);
        if (out.getSize() >= SEND_BUFFER_BYTES) {
          copy.writeToCopy(out.getArray(), 0, out.getSize());
          out.clearBytes();
        }
      }
    } catch (RuntimeException e) {
      try {
        copy.cancelCopy();
      } catch (SQLException cancelFailure) {
        e.addSuppressed(cancelFailure);
      }
      throw e;
    }
    encoder.writeTrailer();
    copy.writeToCopy(out.getArray(), 0, out.getSize());
    long rowCount = copy.endCopy();
    if (hasUnencodableText) {
      throw dialect.serverCharset.createEncodingError();
    }
    requireSameTypes(table, columns);
    return rowCount;
  }

  /**
   * Verifies that the column types are unchanged since planning. Binary COPY accepts any bytes of
   * the right length, so an integer could be stored as a real or a date. No type can change once
   * the COPY holds its lock.
   */
  private void requireSameTypes(TableProfile table, List<ColumnProfile> columns)
      throws SQLException {
    // The server formats both types, because a type has several spellings.
    StringJoiner typeQuery = new StringJoiner(", ", "VALUES ", "").setEmptyValue("");
    for (ColumnProfile column : columns) {
      String declaredType = column.traits().get(CatalogProfiles.DECLARED_TYPE);
      if (declaredType != null) {
        typeQuery.add(
            "(%s, %s::regtype, pg_typeof((NULL::%s).%s))"
                .formatted(
                    PostgresLiteralFormatter.quoteString(column.name()),
                    PostgresLiteralFormatter.quoteString(declaredType),
                    table.reference(),
                    dialect.quoteIdentifier(column.name())));
      }
    }
    if (typeQuery.length() == 0 || verifiedTypeQueries.contains(typeQuery.toString())) {
      return;
    }
    try (Statement statement = JdbcStatements.createStatement(connection);
        ResultSet types = statement.executeQuery(typeQuery.toString())) {
      while (types.next()) {
        String name = types.getString(1);
        SchemaChanges.requireSameTypes(
            table,
            Map.of(name, types.getString(2)),
            Map.of(name, types.getString(3)),
            site::invalidateMetadata);
      }
    }
    verifiedTypeQueries.add(typeQuery.toString());
  }
}
