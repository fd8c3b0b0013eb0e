package dev.setwise.planner.dml;

import com.github.benmanes.caffeine.cache.Cache;
import dev.setwise.core.cache.Caches;
import dev.setwise.core.catalog.SchemaOverlay;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.metadata.ColumnProfile;
import dev.setwise.core.metadata.IndexProfile;
import dev.setwise.core.metadata.TableProfile;
import dev.setwise.core.sql.SelfReference;
import dev.setwise.core.sql.TableWriteMetadata;
import dev.setwise.core.sql.WriteDialect;
import dev.setwise.core.type.DataType;
import dev.setwise.planner.bind.TableReference;
import dev.setwise.planner.bind.TableResolver;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.Site;
import dev.setwise.spi.SiteProfile;
import dev.setwise.spi.SiteSession;
import dev.setwise.topology.Context;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.calcite.sql.SqlIdentifier;
import org.jspecify.annotations.Nullable;

/**
 * One transaction's view of the stored tables, including those that it has created or that
 * validation has declared.
 */
public final class TargetResolver implements AutoCloseable {
  /** A new table's columns, and its primary key or the columns of an index. */
  public record TableDefinition(
      List<ColumnProfile> columns, List<String> primaryKey, List<String> indexColumns) {
    public static TableDefinition of(List<String> names, List<DataType> types) {
      List<ColumnProfile> columns = new ArrayList<>();
      names.forEach(name -> columns.add(ColumnProfile.of(name, types.get(columns.size()))));
      return new TableDefinition(columns, List.of(), List.of());
    }
  }

  /** An entry lives as long as its table profile. Weak keys are compared by identity. */
  private static final Cache<TableProfile, TableWriteMetadata> WRITE_METADATA_CACHE =
      Caches.createWeakKeyed();

  final TempTableRegistry tempTables;
  final FileTargetManager fileTargets;
  final Context context;
  final FederatedTransaction transaction;
  private final boolean createMissing;
  private final Set<List<String>> creatableSchemas = new HashSet<>();
  private final Map<List<String>, TableProfile> pinnedTables = new HashMap<>();
  private SchemaOverlay schemaOverlay = new SchemaOverlay();

  /**
   * The tables that this transaction has created or truncated, which other connections cannot see
   * or read.
   */
  final Set<List<String>> uncommittedTables = new HashSet<>();

  /** The tables that validation has declared instead of creating them. */
  final Map<List<String>, TargetSetup.CreateTable> plannedTables = new LinkedHashMap<>();

  /** The created tables that are hidden until the statements that create them have ended. */
  final Set<List<String>> precreatedTables = new HashSet<>();

  /** The tables created for the current statement, with the types that their sites report. */
  final Map<List<String>, TargetTable> createdTargets = new HashMap<>();

  /**
   * Creates a resolver. With {@code createMissing}, a statement that adds rows creates a missing
   * target.
   */
  public TargetResolver(
      Context context,
      FederatedTransaction transaction,
      TempTableRegistry tempTables,
      boolean createMissing) {
    this.context = context;
    this.transaction = transaction;
    this.tempTables = tempTables;

    this.createMissing = createMissing;
    this.fileTargets = new FileTargetManager(context);
  }

  /** Returns a resolver with the same visible tables, for validation within this transaction. */
  public TargetResolver copyForValidation(TempTableRegistry emptyTempTables) {
    TargetResolver copy = new TargetResolver(context, transaction, emptyTempTables, createMissing);
    copy.uncommittedTables.addAll(uncommittedTables);
    copy.precreatedTables.addAll(precreatedTables);
    copy.plannedTables.putAll(plannedTables);
    return copy;
  }

  public SchemaOverlay getSchemaOverlay() {
    return schemaOverlay;
  }

  /** Sets the effects of DDL, which take precedence over the sites' metadata. */
  public void setSchemaOverlay(SchemaOverlay overlay) {
    schemaOverlay = overlay;
  }

  /** Makes validation treat {@code tables} as existing. */
  public void addPlannedTables(List<TargetSetup.CreateTable> tables) {
    tables.forEach(table -> plannedTables.put(table.location().getKey(), table));
  }

  /** Resets the file targets as a commit does, so that the written files become readable. */
  public void resetFileTargets() {
    fileTargets.close();
  }

  /**
   * Returns the catalog for a statement's queries. {@code resolveIdentifier} returns the text of an
   * IDENTIFIER parameter. With {@code skipsMalformedLines}, the statement must reject the lines of
   * {@link FederatedTransaction#takeMalformedLines}.
   */
  public TableResolver createCatalog(
      UnaryOperator<String> resolveIdentifier, boolean skipsMalformedLines) {
    TableResolver catalog =
        new TableResolver(
            context,
            schemaOverlay,
            new TableResolver.TransactionView() {
              @Override
              public @Nullable TableProfile findTable(Site site, String schema, String name) {
                fileTargets.checkReadable(site, schema, name);
                return findStoredTable(site, schema, name);
              }

              @Override
              public Site getSiteView(Site site) {
                return skipsMalformedLines ? site.withMalformedLinesSkipped() : site;
              }

              @Override
              public String resolveIdentifierParameter(String parameter) {
                return resolveIdentifier.apply(parameter);
              }
            });
    for (Map.Entry<String, TempTableRegistry.TempTable> tempTable :
        tempTables.getTables().entrySet()) {
      String name = tempTable.getKey();
      catalog =
          catalog.withTable(
              name, () -> Objects.requireNonNull(tempTables.getTables().get(name)).createQuery());
    }
    return catalog;
  }

  private TableResolver createTargetCatalog() {
    return new TableResolver(
        context,
        schemaOverlay,
        new TableResolver.TransactionView() {
          @Override
          public @Nullable TableProfile findTable(Site site, String schema, String name) {
            return findStoredTable(site, schema, name);
          }
        });
  }

  private @Nullable TableProfile findStoredTable(Site site, String schema, String name) {
    List<String> key = List.of(site.getName(), schema, name);
    if (schemaOverlay.isDeclared(key)) {
      return schemaOverlay.findDeclaredTable(key);
    } else if (precreatedTables.contains(key)) {
      return null;
    }
    TargetSetup.CreateTable plannedTable = plannedTables.get(key);
    return plannedTable != null
        ? describePlannedTable(plannedTable)
        : describeStoredTable(site, schema, name);
  }

  public static TableProfile describePlannedTable(TargetSetup.CreateTable table) {
    TargetLocation location = table.location();
    return new TableProfile(
        location.site().getName(),
        location.schema(),
        location.name(),
        location.getDialect().writes().writeTableReference(location.schema(), location.name()),
        table.columns(),
        0,
        table.primaryKey().isEmpty()
            ? List.of()
            : List.of(new IndexProfile(location.name() + "_pkey", table.primaryKey(), true, true)),
        false,
        List.of());
  }

  @Nullable TableProfile describeStoredTable(Site site, String schema, String name) {
    List<String> key = List.of(site.getName(), schema, name);
    return uncommittedTables.contains(key) || schemaOverlay.isChanged(site.getName())
        ? schemaOverlay.addStatistics(
            key,
            transaction.withSession(site.getName(), session -> session.describeTable(schema, name)))
        : pinnedTables.containsKey(key)
            ? pinnedTables.get(key)
            : schemaOverlay.recordStatistics(key, site.findTable(schema, name));
  }

  /**
   * Makes {@code table} resolve to its present definition until {@link #unpinTables}, so that the
   * statements generated from that definition are bound against it.
   */
  public void pinTable(TableReference table) {
    pinnedTables.put(
        List.of(table.site().getName(), table.physicalSchema(), table.name()), table.table());
  }

  public void unpinTables() {
    pinnedTables.clear();
  }

  public boolean isTempTable(SqlIdentifier name) {
    return tempTables.findTableName(name) != null;
  }

  /** Returns the location of the stored table {@code name}, or null if there is none. */
  public @Nullable TargetLocation findExistingLocation(SqlIdentifier name) {
    TableResolver catalog = createTargetCatalog();
    List<TableReference> matches = catalog.findTables(name);
    return matches.isEmpty() ? null : TargetLocation.of(catalog, name, matches);
  }

  public boolean isStoredTable(SqlIdentifier name) {
    return !createTargetCatalog().findTables(name).isEmpty();
  }

  /**
   * Resolves {@code name}. If {@code lookUpTable} is false, the location does not report an
   * existing table.
   */
  public TargetLocation resolveLocation(SqlIdentifier name, boolean lookUpTable) {
    try {
      return TargetLocation.of(createTargetCatalog(), name, lookUpTable);
    } catch (SetwiseException e) {
      if (e.hasState(SqlState.INVALID_SCHEMA_NAME) && name.names.size() == 2) {
        TargetLocation location = TargetLocation.of(createTargetCatalog(), name, false);
        if (createMissing || creatableSchemas.contains(location.getKey().subList(0, 2))) {
          return location;
        }
      }
      throw e;
    }
  }

  /**
   * Returns the tables of a schema that are declared, uncommitted or hidden, whatever its site
   * lists.
   */
  public List<String> listPendingTableNames(String site, String schema) {
    return Stream.of(
            uncommittedTables,
            precreatedTables,
            plannedTables.keySet(),
            schemaOverlay.getDeclaredTableKeys())
        .flatMap(Set::stream)
        .filter(key -> key.subList(0, 2).equals(List.of(site, schema)))
        .map(List::getLast)
        .toList();
  }

  /** Lets this transaction create the schema of {@code location} with its first table. */
  public void allowSchemaCreation(TargetLocation location) {
    creatableSchemas.add(location.getKey().subList(0, 2));
  }

  /** Returns the error for a target that does not exist. */
  public SetwiseException createMissingTableError(SqlIdentifier name, boolean creatable) {
    SetwiseException error = createTargetCatalog().createTableNotFoundError(name);
    return creatable
        ? error.withHint(
            Objects.requireNonNullElse(error.getHint(), "")
                .concat(" Use setwise run --create to create the table.")
                .strip())
        : error;
  }

  public boolean createsMissingTables() {
    return createMissing;
  }

  /** Returns the stored or declared {@code table} as a target, with its write metadata. */
  TargetTable describeTarget(TargetLocation location, TableProfile table) {
    boolean isPlanned =
        plannedTables.containsKey(location.getKey()) || schemaOverlay.isDeclared(location.getKey());
    TableWriteMetadata writeMetadata =
        isPlanned || location.site().isFromSnapshot()
            ? TableWriteMetadata.PLAIN
            : WRITE_METADATA_CACHE.getIfPresent(table);
    if (writeMetadata == null) {
      writeMetadata =
          transaction.withSession(
              location.site().getName(),
              session -> inspectTable(session, location.getDialect().writes(), table));
      WRITE_METADATA_CACHE.put(table, writeMetadata);
    }
    return TargetTable.of(
        location.label(),
        table,
        location.getDialect(),
        writeMetadata,
        isPlanned ? null : location.existingTable());
  }

  private static TableWriteMetadata inspectTable(
      SiteSession session, WriteDialect writeDialect, TableProfile table) {
    TableWriteMetadata writeMetadata = writeDialect.inspectTable(session, table);
    // A table that supports the site's native MERGE has no self-reference, and a table without a
    // key cannot have one.
    return writeMetadata.supportsMerge()
            || (writeMetadata.primaryKey().isEmpty()
                && table.indexes().stream().noneMatch(IndexProfile::unique))
        ? writeMetadata
        : writeMetadata.withSelfReferences(
            SelfReference.findAll(
                table, session.listForeignKeys(table.schema(), table.name(), false)));
  }

  /** Returns the tables that validation has declared so far, in order. */
  public List<TargetSetup.CreateTable> getPlannedTables() {
    return List.copyOf(plannedTables.values());
  }

  /** Records that the transaction holds a lock on {@code target} that would block a reader. */
  void markTruncated(TargetTable target) {
    if (!target.getSite().equals(SiteProfile.STAGING)
        && target.getWriteDialect().locksOnTruncate()) {
      uncommittedTables.add(
          List.of(target.getSite(), target.table().schema(), target.table().name()));
    }
  }

  /** Writes staged file targets to their files. Must precede a commit. */
  public void flushFileTargets(ExecutionContext executionContext) {
    fileTargets.flushStagedFiles(executionContext);
  }

  @Override
  public void close() {
    fileTargets.close();
    uncommittedTables.stream()
        .map(key -> key.get(0))
        .distinct()
        .forEach(site -> context.getSite(site).invalidateMetadata());
    uncommittedTables.clear();
  }

  /**
   * Returns {@link WriteDialect#readConstraintColumns}, or an empty list if no site has the table.
   */
  List<String> readConstraintColumns(TargetTable target, String name) {
    return target.tableReference() == null
            || target.table().isWorkTable()
            || context.getSite(target.getSite()).isFromSnapshot()
        ? List.of()
        : transaction.withSession(
            target.getSite(),
            session ->
                target.getWriteDialect().readConstraintColumns(session, target.table(), name));
  }
}
