package dev.setwise.planner.replicate;

import com.github.benmanes.caffeine.cache.Cache;
import dev.setwise.core.cache.Caches;
import dev.setwise.core.catalog.CatalogSchema;
import dev.setwise.core.catalog.PhysicalSchema;
import dev.setwise.core.catalog.SchemaOverlay;
import dev.setwise.core.ddl.DdlDialect;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.Inexact;
import dev.setwise.core.sql.TableWriteMetadata;
import dev.setwise.core.sql.WriteDialect;
import dev.setwise.core.type.Identifiers;
import dev.setwise.planner.bind.DmlBinder;
import dev.setwise.planner.bind.Identifier;
import dev.setwise.planner.bind.TableReference;
import dev.setwise.planner.bind.TableResolver;
import dev.setwise.planner.dml.FederatedTransaction;
import dev.setwise.planner.dml.TargetBinder;
import dev.setwise.planner.dml.TargetLocation;
import dev.setwise.planner.dml.TargetResolver;
import dev.setwise.planner.dml.TargetTable;
import dev.setwise.planner.parse.ReplicateCommand;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.Site;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.parser.SqlParserPos;

/**
 * Translates a REPLICATE into DDL and LOAD statements, from the current definitions of both
 * schemas. The statements share a transaction, so they read one snapshot and commit together.
 */
public final class ReplicationPlanner {
  /** Shares the inspection of a source between validation and execution. Keys are identities. */
  private static final Cache<TableProfile, TableWriteMetadata> SOURCE_METADATA_CACHE =
      Caches.createWeakKeyed();

  private final ReplicateCommand command;
  private final TableResolver catalog;
  private final TargetResolver targetResolver;
  private final FederatedTransaction transaction;
  private final DmlBinder binder;
  private final Consumer<String> noticeConsumer;
  private final TableSelector tableSelector;

  /** Creates a planner. {@code noticeConsumer} receives the differences that remain. */
  public ReplicationPlanner(
      ReplicateCommand command,
      TableResolver catalog,
      TargetResolver targetResolver,
      FederatedTransaction transaction,
      DmlBinder binder,
      Consumer<String> noticeConsumer) {
    this.command = command;
    this.catalog = catalog;
    this.targetResolver = targetResolver;
    this.transaction = transaction;
    this.binder = binder;
    this.noticeConsumer = noticeConsumer;
    this.tableSelector = new TableSelector(command);
  }

  /**
   * Returns the statements in execution order.
   *
   * @param updatesSequences false for validation and dry runs, because no rollback undoes it
   */
  public List<GeneratedStatement> planStatements(boolean updatesSequences) {
    CatalogSchema source = resolveSchema(command.source());
    CatalogSchema target = resolveSchema(command.target());
    TargetLocation location =
        binder.callAtPosition(
            command.target(),
            () -> targetResolver.resolveLocation(command.targets().getFirst(), false));
    requireDistinctSchemas(source, location);
    List<String> sourceNames =
        binder.callAtPosition(command.source(), () -> listSourceTables(source));
    List<String> targetNames = tableSelector.selectTables(listStoredTables(target, true));
    tableSelector.requireMatches(
        Stream.concat(sourceNames.stream(), targetNames.stream()).toList(), binder);
    List<String> pendingNames =
        targetResolver.listPendingTableNames(location.site().getName(), location.schema());
    for (String name : targetNames) {
      if (!sourceNames.contains(name) && !pendingNames.contains(name)) {
        noticeConsumer.accept(
            "%s has no table %s, which %s keeps"
                .formatted(source.getName(), name, target.getName()));
      }
    }
    targetResolver.allowSchemaCreation(location);
    boolean mayHaveReplicas =
        !location.isFile()
            && (!pendingNames.isEmpty()
                || targetResolver.getSchemaOverlay().hasSchema(location.site(), location.schema()));
    List<ReplicaTable> tables = new ArrayList<>();
    for (String name : sourceNames) {
      tables.add(
          new ReplicaTable(
              catalog.resolveTable(createIdentifier(source.getName(), name)).getFirst(),
              target.getName(),
              mayHaveReplicas
                  ? new TargetBinder(targetResolver)
                      .findTarget(createIdentifier(target.getName(), name))
                  : null));
    }
    tables.forEach(table -> targetResolver.pinTable(table.source()));
    return location.isFile()
        ? tables.stream().map(ReplicationPlanner::planParquetCopy).toList()
        : planDatabaseCopy(tables, location, updatesSequences);
  }

  private CatalogSchema resolveSchema(SqlIdentifier name) {
    return binder.callAtPosition(
        name, () -> catalog.resolveCatalogSchema(Identifier.fromLastPart(name)));
  }

  private void requireDistinctSchemas(CatalogSchema source, TargetLocation target) {
    if (source.isUnion() || source.isSystem() || source.hasOnlyViews()) {
      throw binder
          .createError(
              SqlState.FEATURE_NOT_SUPPORTED,
              "REPLICATE of %s is not supported, because it is not one physical schema"
                  .formatted(source.getName()),
              command.source())
          .withHint("Copy each table with LOAD ... EVOLVE.");
    }
    PhysicalSchema binding = source.getFirstPhysicalSchema();
    if (binding.getSiteName().equals(target.site().getName())
        && binding.getPhysicalSchema().equals(target.schema())) {
      throw binder.createError(
          SqlState.INVALID_PARAMETER_VALUE,
          "the source and the target of REPLICATE are both " + binding.getQualifiedName(),
          command.target());
    }
  }

  /** Returns the committed tables of {@code schema}, without its views. */
  private Set<String> listStoredTables(CatalogSchema schema, boolean mayBeMissing) {
    PhysicalSchema binding = schema.getFirstPhysicalSchema();
    SchemaOverlay overlay = targetResolver.getSchemaOverlay();
    Set<String> names = new HashSet<>();
    if (!overlay.isNewSchema(binding.getSiteName(), binding.getPhysicalSchema())
        && (!mayBeMissing || overlay.hasSchema(binding.getSite(), binding.getPhysicalSchema()))) {
      names.addAll(schema.listTableNames());
      schema.listViewNames().forEach(names::remove);
      schema.listContextViewNames().forEach(names::remove);
    }
    return names;
  }

  /** Returns the selected tables of {@code source}, with those that earlier statements create. */
  private List<String> listSourceTables(CatalogSchema source) {
    PhysicalSchema binding = source.getFirstPhysicalSchema();
    List<String> pendingNames =
        targetResolver.listPendingTableNames(binding.getSiteName(), binding.getPhysicalSchema());
    Set<String> names = listStoredTables(source, !pendingNames.isEmpty());
    names.addAll(pendingNames);
    List<String> selectedNames = tableSelector.selectTables(names);
    // Neither listing has an uncommitted file, or the new name of a renamed table.
    boolean isListingStale =
        binding.getSite().getProfile().isFileSite()
            ? transaction.getWrittenSites().contains(binding.getSiteName())
            : targetResolver.getSchemaOverlay().isChanged(binding.getSiteName())
                && !selectedNames.stream().allMatch(name -> isStoredTable(source, name));
    if (isListingStale) {
      throw new SetwiseException(
              SqlState.FEATURE_NOT_SUPPORTED,
              "REPLICATE of %s is not supported after this transaction has written its files, or dropped or renamed its tables"
                  .formatted(source.getName()))
          .withHint("Put COMMIT before it.");
    }
    return selectedNames.stream()
        .filter(name -> !pendingNames.contains(name) || isStoredTable(source, name))
        .toList();
  }

  private boolean isStoredTable(CatalogSchema schema, String name) {
    return targetResolver.isStoredTable(createIdentifier(schema.getName(), name));
  }

  /** Returns the identifier that matches only exactly {@code schema} and {@code table}. */
  private static SqlIdentifier createIdentifier(String schema, String table) {
    SqlParserPos position = SqlParserPos.QUOTED_ZERO;
    return new SqlIdentifier(List.of(schema, table), null, position, List.of(position, position));
  }

  private static GeneratedStatement planParquetCopy(ReplicaTable table) {
    return GeneratedStatement.of(
        "COPY (%s) TO %s OVERWRITE"
            .formatted(
                table.writeSourceQuery(),
                Identifiers.quoteQualifiedName(
                    table.targetSchema(), table.getName() + ".parquet")));
  }

  private List<GeneratedStatement> planDatabaseCopy(
      List<ReplicaTable> tables, TargetLocation location, boolean updatesSequences) {
    boolean reportsNewTables = tables.stream().anyMatch(table -> table.target() != null);
    ReplicaDdlPlanner ddlPlanner =
        new ReplicaDdlPlanner(
            DdlDialect.of(location.site().getProfile().requireDialect()), noticeConsumer);
    for (ReplicaTable table : tables) {
      TargetTable target = table.target();
      if (target != null) {
        ddlPlanner.planExistingTable(table, target);
      } else {
        String change = table.targetSchema() + ": added table " + table.getName();
        ddlPlanner.planNewTable(
            table, inspectSource(table.source()), reportsNewTables ? List.of(change) : List.of());
      }
    }
    List<GeneratedStatement> statements =
        new ArrayList<>(
            ddlPlanner.surroundLoads(new LoadScheduler(tables, location).scheduleLoads()));
    if (updatesSequences && !ddlPlanner.getSequenceUpdates().isEmpty()) {
      String sql = String.join(";\n", ddlPlanner.getSequenceUpdates());
      String tag = "sequences";
      while (sql.contains("$" + tag)) {
        tag += "_";
      }
      statements.add(
          GeneratedStatement.of(
              "EXECUTE AT %1$s $%2$s$ %3$s $%2$s$"
                  .formatted(Identifiers.quoteName(tables.getFirst().targetSchema()), tag, sql)));
    }
    return statements;
  }

  /**
   * Reads what the source's profile lacks: its auto-increment columns and a nullable primary key.
   */
  private TableWriteMetadata inspectSource(TableReference source) {
    Site site = source.site();
    if (source.table().indexes().isEmpty()
        || site.getProfile().isFileSite()
        || site.isFromSnapshot()) {
      return TableWriteMetadata.PLAIN;
    }
    try {
      WriteDialect writeDialect = site.getProfile().requireDialect().writes();
      TableWriteMetadata metadata = SOURCE_METADATA_CACHE.getIfPresent(source.table());
      if (metadata == null) {
        metadata =
            transaction.withSession(
                site.getName(), session -> writeDialect.inspectTable(session, source.table()));
        SOURCE_METADATA_CACHE.put(source.table(), metadata);
      }
      return metadata;
    } catch (Inexact readOnlyEngine) {
      return TableWriteMetadata.PLAIN;
    } catch (SetwiseException e) {
      // A table that cannot be a target, such as a MyISAM table, can still be a source.
      if (e.hasState(SqlState.FEATURE_NOT_SUPPORTED)) {
        return TableWriteMetadata.PLAIN;
      }
      throw e;
    }
  }
}
