package dev.setwise.planner.mapping;

import com.google.common.io.BaseEncoding;
import dev.setwise.core.analysis.RowFilter;
import dev.setwise.core.error.CancellationToken;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.ForeignKey;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.SiteSql;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.core.type.StoredEnum;
import dev.setwise.planner.dml.RowCodec;
import dev.setwise.planner.text.DisplayFormatter;
import dev.setwise.spi.FileOutput;
import dev.setwise.spi.MalformedLine;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.SiteSession;
import java.io.DataInput;
import java.io.DataInputStream;
import java.io.DataOutput;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.function.ToLongFunction;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * A session that writes every operation to a redo log. If another server commits and this one fails
 * to, replaying the log repeats the operations with the same rows, regardless of later changes to
 * the sources and of the other server's commit.
 */
final class RedoLogSession implements SiteSession, FileOutput {
  private enum RecordType implements StoredEnum {
    CREATE("CREATE"),
    LOAD("LOAD"),
    PREPARE("PREPARE"),
    EXECUTE("EXECUTE"),
    WRITE("WRITE"),
    END("END");

    private final String code;

    RecordType(String code) {
      this.code = code;
    }

    @Override
    public String getCode() {
      return code;
    }
  }

  private static final String ROLLBACK_PREFIX = "ROLLBACK TO SAVEPOINT ";

  private final SiteSession session;
  private final ResumeFileStore resumeFiles;
  private final ResumeFileStore.SyncableOutputStream out;

  RedoLogSession(SiteSession session, ResumeFileStore resumeFiles, String name) {
    this.session = session;
    this.resumeFiles = resumeFiles;
    try {
      this.out = resumeFiles.createFile(name);
    } catch (IOException e) {
      session.close();
      throw resumeFiles.createWriteError(e);
    }
  }

  /** Returns the name of the redo log file of {@code server} for one commit. */
  static String getFileName(int commitNumber, String server) {
    return "redo-"
        + commitNumber
        + "-"
        + BaseEncoding.base16().encode(server.getBytes(StandardCharsets.UTF_8));
  }

  private void appendRecord(
      @Nullable RecordType recordType, ResumeFileStore.ContentWriter contentWriter) {
    try {
      if (recordType != null) {
        out.writeUTF(recordType.getCode());
      }
      contentWriter.writeTo(out);
    } catch (IOException e) {
      throw resumeFiles.createWriteError(e);
    }
  }

  /** Passes {@code rows} to {@code writer} and to the log, where they end even if it fails. */
  private long recordRows(RowStream rows, ToLongFunction<RowStream> writer) {
    RowStream recordedRows =
        RowStream.of(
            () -> {
              RowBatch batch = rows.readNextBatch();
              if (batch != null) {
                appendRecord(null, file -> RowCodec.writeBatch(file, batch));
              }
              return batch;
            },
            rows::close);
    try {
      return writer.applyAsLong(recordedRows);
    } finally {
      appendRecord(null, file -> RowCodec.writeBatch(file, null));
    }
  }

  @Override
  public void rollbackToSavepoint(String savepoint) {
    session.rollbackToSavepoint(savepoint);
    recordStatement(SiteSql.of(ROLLBACK_PREFIX + savepoint), 0);
  }

  @Override
  public void prepareRead(List<TableProfile> tables, boolean computes) {
    session.prepareRead(tables, computes);
  }

  @Override
  public RowStream streamQuery(SiteSql sql) {
    if (sql.hasSideEffects()) {
      recordStatement(sql, 0);
    }
    return session.streamQuery(sql);
  }

  @Override
  public RowStream scanTable(TableProfile table, List<ColumnProfile> columns) {
    return session.scanTable(table, columns);
  }

  @Override
  public RowStream scanMatchingRows(
      TableProfile table, List<ColumnProfile> columns, RowFilter filter) {
    return session.scanMatchingRows(table, columns, filter);
  }

  @Override
  public List<MalformedLine> takeMalformedLines() {
    return session.takeMalformedLines();
  }

  @Override
  public @Nullable TableProfile describeTable(String schema, String name) {
    return session.describeTable(schema, name);
  }

  @Override
  public List<ForeignKey> listForeignKeys(String schema, String table, boolean incoming) {
    return session.listForeignKeys(schema, table, incoming);
  }

  @Override
  public long executeSql(SiteSql sql) {
    return recordStatement(sql, session.executeSql(sql));
  }

  @Override
  public long executeReturning(SiteSql write, String returningClause, Consumer<RowBatch> consumer) {
    return recordStatement(write, session.executeReturning(write, returningClause, consumer));
  }

  private long recordStatement(SiteSql sql, long rowCount) {
    appendRecord(
        RecordType.EXECUTE,
        file -> {
          RowCodec.writeTexts(file, sql.parts());
          for (SiteSql.Bind bind : sql.binds()) {
            RowBatch values = new RowBatch(List.of(bind.type()));
            List<?> items =
                bind.array()
                    ? (List<?>) Objects.requireNonNull(bind.value())
                    : Collections.singletonList(bind.value());
            items.forEach(item -> values.appendRow(Collections.singletonList(item)));
            file.writeBoolean(bind.array());
            RowCodec.writeTypes(file, List.of(bind.type()));
            RowCodec.writeBatch(file, values);
          }
          file.writeLong(rowCount);
        });
    return rowCount;
  }

  @Override
  public TableProfile createWorkTable(List<DataType> types) {
    TableProfile table = session.createWorkTable(types);
    appendRecord(RecordType.CREATE, file -> writeTable(file, table, table.columns()));
    return table;
  }

  @Override
  public long loadRows(TableProfile table, List<ColumnProfile> columns, RowStream rows) {
    appendRecord(RecordType.LOAD, file -> writeTable(file, table, columns));
    return recordRows(rows, recordedRows -> session.loadRows(table, columns, recordedRows));
  }

  @Override
  public void prepareForJoin(TableProfile table, List<ColumnProfile> keys, long rows) {
    appendRecord(
        RecordType.PREPARE,
        file -> {
          writeTable(file, table, keys);
          file.writeLong(rows);
        });
    session.prepareForJoin(table, keys, rows);
  }

  @Override
  public String beginRewrite(String schema, String name) {
    return ((FileOutput) session).beginRewrite(schema, name);
  }

  @Override
  public long writeRows(
      FileOutput.Target target, List<String> names, List<DataType> types, RowStream rows) {
    appendRecord(
        RecordType.WRITE,
        file -> {
          RowCodec.writeTexts(
              file,
              List.of(
                  target.schema(),
                  target.name(),
                  target.mode().getCode(),
                  Boolean.toString(target.split()),
                  target.baseVersion()));
          RowCodec.writeTexts(file, names);
          RowCodec.writeTypes(file, types);
        });
    return recordRows(
        rows, recordedRows -> ((FileOutput) session).writeRows(target, names, types, recordedRows));
  }

  @Override
  public void discardConnection() {
    session.discardConnection();
  }

  /** Appends the end record, and syncs the log to disk. */
  void sealLog() {
    appendRecord(RecordType.END, file -> out.syncToDisk());
  }

  @Override
  public void commitTransaction() {
    session.commitTransaction();
  }

  @Override
  public void cancelExecution() {
    session.cancelExecution();
  }

  @Override
  public void close() {
    try (session) {
      appendRecord(null, DataOutputStream::close);
    }
  }

  private static void writeTable(DataOutput out, TableProfile table, List<ColumnProfile> columns)
      throws IOException {
    RowCodec.writeTexts(
        out, List.of(table.site(), table.schema(), table.name(), table.reference()));
    RowCodec.writeTypes(out, columns.stream().map(ColumnProfile::type).toList());
    for (ColumnProfile column : columns) {
      RowCodec.writeText(out, column.name());
      out.writeBoolean(column.nullable());
      RowCodec.writeTexts(out, column.traits().keySet());
      RowCodec.writeTexts(out, column.traits().values());
    }
  }

  private static RecordType readOperation(DataInput in) throws IOException {
    return StoredEnum.parseCode(RecordType.class, in.readUTF());
  }

  private static TableProfile readTable(DataInput in) throws IOException {
    List<String> names = RowCodec.readTexts(in);
    List<ColumnProfile> columns = new ArrayList<>();
    for (DataType type : RowCodec.readTypes(in)) {
      String name = RowCodec.readText(in);
      boolean nullable = in.readBoolean();
      Map<String, String> traits = new HashMap<>();
      List<String> keys = RowCodec.readTexts(in);
      RowCodec.readTexts(in).forEach(value -> traits.put(keys.get(traits.size()), value));
      columns.add(
          new ColumnProfile(
              name,
              type,
              nullable,
              false,
              0,
              0,
              type.estimateWidth(),
              Double.NaN,
              Double.NaN,
              traits));
    }
    return new TableProfile(
        names.get(0),
        names.get(1),
        names.get(2),
        names.get(3),
        columns,
        0,
        List.of(),
        false,
        List.of());
  }

  /**
   * Replays a redo log in a new {@code session}, which assigns the same names to its work tables.
   */
  static boolean replayLog(DataInputStream in, SiteSession session, String server)
      throws IOException {
    // A load that failed in the run is followed by a rollback to a savepoint, and may fail again.
    SetwiseException loadError = null;
    for (RecordType recordType = readOperation(in);
        recordType != RecordType.END;
        recordType = readOperation(in)) {
      if (loadError != null && recordType != RecordType.EXECUTE) {
        throw loadError;
      }
      switch (recordType) {
        case EXECUTE -> {
          replayStatement(in, session, server, loadError);
          loadError = null;
        }
        case WRITE -> {
          List<String> target = RowCodec.readTexts(in);
          List<String> names = RowCodec.readTexts(in);
          List<DataType> types = RowCodec.readTypes(in);
          FileOutput.Mode mode = StoredEnum.parseCode(FileOutput.Mode.class, target.get(2));
          ((FileOutput) session)
              .writeRows(
                  new FileOutput.Target(
                      target.get(0),
                      target.get(1),
                      mode,
                      Boolean.parseBoolean(target.get(3)),
                      target.size() > 4 ? target.get(4) : ""),
                  names,
                  types,
                  RowCodec.readRows(in, types));
        }
        default -> {
          TableProfile table = readTable(in);
          List<DataType> types = table.columns().stream().map(ColumnProfile::type).toList();
          if (recordType == RecordType.LOAD) {
            loadError = replayLoad(in, session, table, types);
          } else if (recordType == RecordType.PREPARE) {
            session.prepareForJoin(table, table.columns(), in.readLong());
          } else if (!session.createWorkTable(types).reference().equals(table.reference())) {
            throw new SetwiseException(
                SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
                "cannot replay the redo log: server "
                    + server
                    + " no longer assigns the work table name "
                    + table.reference());
          }
        }
      }
    }
    if (loadError != null) {
      throw loadError;
    }
    return true;
  }

  /** Replays a load, and returns its error after skipping its remaining rows, or null. */
  private static @Nullable SetwiseException replayLoad(
      DataInputStream in, SiteSession session, TableProfile table, List<DataType> types) {
    RowStream storedRows = RowCodec.readRows(in, types);
    boolean[] ended = {false};
    RowStream rows =
        RowStream.of(
            () -> {
              RowBatch batch = ended[0] ? null : storedRows.readNextBatch();
              ended[0] = batch == null;
              return batch;
            },
            () -> {});
    try {
      session.loadRows(table, table.columns(), rows);
      return null;
    } catch (SetwiseException e) {
      while (rows.readNextBatch() != null) {
        CancellationToken.throwIfCancelled();
      }
      return e;
    }
  }

  /** Replays a statement. After a {@code loadError}, it must be a rollback to a savepoint. */
  private static void replayStatement(
      DataInputStream in, SiteSession session, String server, @Nullable SetwiseException loadError)
      throws IOException {
    List<String> parts = RowCodec.readTexts(in);
    List<SiteSql.Bind> binds = new ArrayList<>();
    while (binds.size() < parts.size() - 1) {
      boolean array = in.readBoolean();
      List<DataType> type = RowCodec.readTypes(in);
      RowBatch batch = Objects.requireNonNull(RowCodec.readBatch(in, type));
      List<@Nullable Object> values =
          IntStream.range(0, batch.getRowCount()).mapToObj(batch.getColumn(0)::getObject).toList();
      binds.add(new SiteSql.Bind(type.get(0), array ? values : values.get(0), array));
    }
    long recordedRowCount = in.readLong();
    if (parts.getFirst().startsWith(ROLLBACK_PREFIX)) {
      session.rollbackToSavepoint(parts.getFirst().substring(ROLLBACK_PREFIX.length()));
      return;
    } else if (loadError != null) {
      throw loadError;
    }
    long rowCount = session.executeSql(new SiteSql(parts, binds, List.of(), 0));
    // Rows added since the run were not sent to the other servers, so they must not be deleted.
    if (rowCount != recordedRowCount && !parts.get(0).startsWith("INSERT")) {
      throw new SetwiseException(
              SqlState.SERIALIZATION_FAILURE,
              "server "
                  + server
                  + " has changed since the run: a statement that changed "
                  + DisplayFormatter.formatCount((double) recordedRowCount, "row")
                  + " would now change "
                  + DisplayFormatter.formatWithSeparators(rowCount))
          .withHint(
              "Apply this server's changes manually and resume with --assume-committed "
                  + server
                  + ", or start a new run with --restart.");
    }
  }
}
