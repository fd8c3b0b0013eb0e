package dev.setwise.planner.newfiles;

import com.google.common.collect.Lists;
import com.google.common.hash.Hashing;
import dev.setwise.core.algebra.Aggregate;
import dev.setwise.core.algebra.Call;
import dev.setwise.core.algebra.Column;
import dev.setwise.core.algebra.Expr;
import dev.setwise.core.algebra.Exprs;
import dev.setwise.core.algebra.Filter;
import dev.setwise.core.algebra.Literal;
import dev.setwise.core.algebra.Rel;
import dev.setwise.core.algebra.Scan;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.type.DataType;
import dev.setwise.core.type.RowBatch;
import dev.setwise.core.type.RowStream;
import dev.setwise.planner.bind.Identifier;
import dev.setwise.planner.dml.DmlOperation;
import dev.setwise.planner.dml.ExecutionContext;
import dev.setwise.planner.dml.FederatedTransaction;
import dev.setwise.planner.dml.InsertExecutor;
import dev.setwise.planner.dml.TargetBinder;
import dev.setwise.planner.dml.TargetLocation;
import dev.setwise.planner.dml.TargetPreparer;
import dev.setwise.planner.dml.TargetResolver;
import dev.setwise.planner.dml.TargetSetup;
import dev.setwise.planner.dml.TargetTable;
import dev.setwise.planner.parse.Command;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.Site;
import dev.setwise.topology.Context;
import java.nio.charset.StandardCharsets;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.apache.calcite.sql.SqlIdentifier;
import org.jspecify.annotations.Nullable;

/**
 * The table that records loaded files, in the transaction that writes their rows. A run inserts a
 * file's record before it loads the file, so the primary key serializes concurrent runs.
 */
public final class FileLedger {
  static final String TABLE_NAME = "setwise_loaded_files";

  /** The ledger of a loop that writes no database. */
  static final String FILE_NAME = TABLE_NAME + ".tsv";

  /** The version of the table layout, stored in the column record_format. */
  private static final long FORMAT_VERSION = 1;

  private static final int MAX_DELETED_KEYS = 100;

  private static final List<ColumnProfile> COLUMNS =
      List.of(
          ColumnProfile.of("file_key", DataType.TEXT),
          ColumnProfile.of("source_schema", DataType.TEXT),
          ColumnProfile.of("file_name", DataType.TEXT),
          ColumnProfile.of("file_size", DataType.BIGINT),
          ColumnProfile.of("file_modified", DataType.TIMESTAMPTZ),
          ColumnProfile.of("file_checksum", DataType.TEXT),
          ColumnProfile.of("file_version", DataType.TEXT),
          ColumnProfile.of("load_targets", DataType.TEXT),
          ColumnProfile.of("load_run", DataType.BIGINT),
          ColumnProfile.of("load_time", DataType.TIMESTAMPTZ),
          ColumnProfile.of("record_format", DataType.INT));

  record FileRecord(long size, String checksum, String version, long runId) {}

  private final LedgerScope scope;
  private final TargetResolver resolver;
  private final ExecutionContext executionContext;

  public FileLedger(LedgerScope scope, TargetResolver resolver, ExecutionContext executionContext) {
    this.scope = scope;
    this.resolver = resolver;
    this.executionContext = executionContext;
  }

  /** Returns the records of this scope with the names of {@code files}, oldest first. */
  Map<String, List<FileRecord>> readRecords(List<FileState> files) {
    Map<String, List<FileRecord>> records = new HashMap<>();
    files.forEach(file -> records.put(file.name(), new ArrayList<>()));
    for (SqlIdentifier name : files.isEmpty() ? List.<SqlIdentifier>of() : scope.tables()) {
      TargetTable table = openTable(name);
      if (table != null) {
        requireSupportedFormat(table);
        readRecords(table, records);
      }
    }
    records.values().forEach(list -> list.sort(Comparator.comparingLong(FileRecord::runId)));
    return records;
  }

  private void requireSupportedFormat(TargetTable table) {
    Scan scan = table.createScan();
    Column format = getColumn(table, scan, "record_format");
    Rel formats = new Aggregate(scan, List.of(format), Map.of());
    for (List<@Nullable Object> row :
        executionContext.streamRows(formats, List.of(format)).toList()) {
      if (!String.valueOf(row.getFirst()).equals(Long.toString(FORMAT_VERSION))) {
        throw new SetwiseException(
            SqlState.OBJECT_NOT_IN_PREREQUISITE_STATE,
            "%s has rows of format %s, but the supported format is %d"
                .formatted(table.label(), row.getFirst(), FORMAT_VERSION));
      }
    }
  }

  private void readRecords(TargetTable table, Map<String, List<FileRecord>> records) {
    Scan scan = table.createScan();
    List<Column> columns =
        Stream.of(
                "file_name",
                "load_targets",
                "file_size",
                "file_checksum",
                "file_version",
                "load_run")
            .map(name -> getColumn(table, scan, name))
            .toList();
    Expr isSource =
        Call.ofPredicate(
            "=", getColumn(table, scan, "source_schema"), Literal.of(scope.sourceSchema()));
    try (RowStream rows =
        executionContext.streamRows(Filter.of(scan, List.of(isSource)), columns)) {
      for (RowBatch batch = rows.readNextBatch(); batch != null; batch = rows.readNextBatch()) {
        for (int rowIndex = 0; rowIndex < batch.getRowCount(); rowIndex++) {
          List<String> row = batch.getRow(rowIndex).stream().map(String::valueOf).toList();
          List<FileRecord> fileRecords = records.get(row.get(0));
          if (fileRecords != null && scope.matchesTargets(row.get(1))) {
            fileRecords.add(
                new FileRecord(
                    Long.parseLong(row.get(2)),
                    row.get(3),
                    row.get(4),
                    Long.parseLong(row.get(5))));
          }
        }
      }
    }
  }

  private static Column getColumn(TargetTable table, Scan scan, String name) {
    return TargetTable.getScanColumn(scan, table.getColumn(new Identifier(name, false)));
  }

  /**
   * Inserts the records of {@code files}, and returns the site of the ledger. Waits for a
   * concurrent run that has inserted one of them, and fails with 40001 if that run commits.
   */
  public String insertRecords(Collection<NewFile> files, long runId, Instant runTime) {
    List<Column> inputs =
        COLUMNS.stream().map(column -> new Column(column.name(), column.type())).toList();
    List<RowBatch> batches = new ArrayList<>();
    for (NewFile file : files) {
      if (batches.isEmpty() || batches.getLast().isFull()) {
        batches.add(new RowBatch(Column.getTypes(inputs)));
      }
      batches
          .getLast()
          .appendRow(
              List.of(
                  computeKey(file),
                  scope.sourceSchema(),
                  file.getName(),
                  file.state().size(),
                  file.getModifiedTime(),
                  file.checksum(),
                  file.version(),
                  scope.targets(),
                  runId,
                  runTime.truncatedTo(ChronoUnit.MICROS),
                  FORMAT_VERSION));
    }
    try {
      TargetTable table = openOrCreateTable();
      List<ColumnProfile> columns =
          COLUMNS.stream()
              .map(column -> table.getWritableColumn(new Identifier(column.name(), false)))
              .toList();
      InsertExecutor.of(executionContext, table, columns, inputs, true)
          .insertRows(RowStream.of(batches));
      return table.getSite();
    } catch (SetwiseException e) {
      if (e.hasState(SqlState.UNIQUE_VIOLATION) || e.hasState(SqlState.DUPLICATE_TABLE)) {
        throw new SetwiseException(
                SqlState.SERIALIZATION_FAILURE,
                "a concurrent run has loaded new files of " + scope.sourceSchema(),
                e)
            .withHint("Retry the transaction, which then skips those files.");
      }
      throw e;
    }
  }

  /** Deletes the records that this transaction has inserted for {@code files}. */
  public void deleteRecords(List<NewFile> files) {
    TargetTable table = openOrCreateTable();
    for (List<NewFile> group : Lists.partition(files, MAX_DELETED_KEYS)) {
      Scan scan = table.createScan();
      Column key = getColumn(table, scan, "file_key");
      Expr isRejected =
          Exprs.buildOr(
              group.stream()
                  .<Expr>map(file -> Call.ofPredicate("=", key, Literal.of(computeKey(file))))
                  .toList());
      List<DmlOperation.BoundWhenClause> delete =
          List.of(
              DmlOperation.BoundWhenClause.createDelete(Command.MatchKind.MATCHED, Literal.TRUE));
      new DmlOperation(
              table, scan, null, List.of(isRejected), delete, DmlOperation.MatchCardinality.ANY)
          .executeDml(executionContext);
    }
  }

  private String computeKey(NewFile file) {
    String identity =
        String.join("\0", scope.sourceSchema(), scope.targets(), file.getName(), file.checksum());
    return "sha256:" + Hashing.sha256().hashString(identity, StandardCharsets.UTF_8);
  }

  private @Nullable TargetTable openTable(SqlIdentifier name) {
    TargetBinder binder = new TargetBinder(resolver);
    binder.findTarget(name);
    binder
        .getSetups()
        .forEach(setup -> new TargetPreparer(resolver).prepareTarget(setup, executionContext));
    return new TargetBinder(resolver).findTarget(name);
  }

  private TargetTable openOrCreateTable() {
    SqlIdentifier name = scope.tables().getFirst();
    TargetTable table = openTable(name);
    if (table == null) {
      TargetSetup setup = bindCreation(name);
      new TargetPreparer(resolver).prepareTarget(setup, executionContext);
      new TargetPreparer(resolver).finishTarget(setup);
      table = openTable(name);
    }
    return Objects.requireNonNull(table);
  }

  private TargetSetup bindCreation(SqlIdentifier name) {
    TargetBinder binder = new TargetBinder(resolver);
    binder.bindNewTarget(
        name, new TargetResolver.TableDefinition(COLUMNS, List.of("file_key"), List.of()));
    return binder.getSetups().getFirst();
  }

  /**
   * Creates a missing ledger at a site where DDL commits. Unlike a target, it is not dropped on a
   * rollback, because a concurrent run may have committed records to it.
   */
  public void precreateTable(Context context) {
    SqlIdentifier name = scope.tables().getFirst();
    TargetLocation location = resolver.resolveLocation(name, false);
    Site site = location.site();
    if (!location.isFile()
        && site.getProfile().requireDialect().writes().commitsOnDdl()
        && resolver.resolveLocation(name, true).existingTable() == null
        && bindCreation(name) instanceof TargetSetup.CreateTable table) {
      try {
        FederatedTransaction.executeAutonomously(context, site.getName(), table.statements());
      } catch (SetwiseException e) {
        if (!e.hasState(SqlState.DUPLICATE_TABLE)) {
          throw e;
        }
      }
    }
  }
}
