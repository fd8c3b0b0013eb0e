package dev.setwise.planner.ddl;

import dev.setwise.core.algebra.Query;
import dev.setwise.core.catalog.CatalogSchema;
import dev.setwise.core.ddl.DdlDialect;
import dev.setwise.core.error.SqlState;
import dev.setwise.core.sql.Inexact;
import dev.setwise.planner.bind.DmlBinder;
import dev.setwise.planner.bind.Identifier;
import dev.setwise.planner.dml.FederatedTransaction;
import dev.setwise.planner.dml.TargetLocation;
import dev.setwise.planner.dml.TargetResolver;
import dev.setwise.planner.dml.TempTableRegistry;
import dev.setwise.planner.parse.AlterAction;
import dev.setwise.planner.parse.DdlCommand;
import dev.setwise.spi.SetwiseException;
import dev.setwise.spi.SiteProfile;
import dev.setwise.spi.SiteSession;
import dev.setwise.topology.Context;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.apache.calcite.sql.SqlIdentifier;
import org.apache.calcite.sql.parser.SqlParserPos;

/** Binds the DDL statements for the sites, CALL and EXECUTE AT. It only reads metadata. */
public final class DdlBinder {
  private final TargetResolver targetResolver;
  private final FederatedTransaction transaction;
  private final TempTableRegistry tempTables;
  private final TempViewRegistry tempViews;
  private final Context context;
  private final DmlBinder binder;

  public DdlBinder(
      TargetResolver targetResolver,
      FederatedTransaction transaction,
      TempTableRegistry tempTables,
      TempViewRegistry tempViews,
      Context context,
      DmlBinder binder) {
    this.targetResolver = targetResolver;
    this.transaction = transaction;
    this.tempTables = tempTables;
    this.tempViews = tempViews;
    this.context = context;
    this.binder = binder;
  }

  /** Binds any command but those on temp views, and CREATE TEMP TABLE. */
  public BoundDdl bindCommand(DdlCommand command) {
    return switch (command) {
      case DdlCommand.DefineTable create ->
          new TableDefinitionBinder(this, targetResolver, binder).bindCreateTable(create);
      case DdlCommand.AlterTable alter -> bindAlterTable(alter);
      case DdlCommand.DropTable drop -> bindDropTable(drop);
      case DdlCommand.CreateIndex create ->
          new IndexBinder(this, targetResolver, binder).bindCreateIndex(create);
      case DdlCommand.DropIndex drop ->
          new IndexBinder(this, targetResolver, binder).bindDropIndex(drop);
      case DdlCommand.CreateSchema create -> bindCreateSchema(create);
      case DdlCommand.Analyze analyze -> bindAnalyze(analyze);
      case DdlCommand.CallProcedure call ->
          new ProcedureCallBinder(this, context, binder).bindCall(call);
      case DdlCommand.ExecuteAt execute -> bindExecuteAt(execute);
      case DdlCommand.ViewCommand _ ->
          throw new IllegalArgumentException("TempViewBinder binds " + command);
    };
  }

  /**
   * Returns a query with no rows, and the columns of the temp table that {@code create} defines.
   */
  public Query bindTempTableColumns(DdlCommand.DefineTable create) {
    return new TableDefinitionBinder(this, targetResolver, binder).bindTempTableColumns(create);
  }

  private BoundDdl bindAlterTable(DdlCommand.AlterTable alter) {
    if (alter.ifExists() && isMissing(alter.table())) {
      return BoundDdl.of("ALTER TABLE " + alter.table());
    }
    TargetLocation location = resolveExistingTable(alter.table(), "ALTER TABLE");
    authorizeCascade(
        alter.actions().stream()
            .anyMatch(action ->
                (action instanceof AlterAction.DropColumn column && column.cascade())
                    || (action instanceof AlterAction.DropConstraint constraint
                        && constraint.cascade())));
    List<DdlOperation> operations =
        translateInexact(
            location,
            () ->
                new AlterTableBinder(location, targetResolver, binder)
                    .bindActions(alter.actions()));
    return new BoundDdl("ALTER TABLE " + location.label(), operations, List.of(), List.of());
  }

  /** Rejects CASCADE for a user with grants, because it can drop objects of any schema. */
  void authorizeCascade(boolean cascade) {
    if (cascade) {
      context.getCatalog().getScope().requireAllGrants("CASCADE");
    }
  }

  private boolean isMissing(SqlIdentifier table) {
    return !targetResolver.isTempTable(table)
        && !binder.callAtPosition(table, () -> targetResolver.isStoredTable(table));
  }

  private BoundDdl bindDropTable(DdlCommand.DropTable drop) {
    List<String> tempTableNames = new ArrayList<>();
    Map<String, List<TargetLocation>> tablesBySite = new LinkedHashMap<>();
    for (SqlIdentifier name : drop.targets()) {
      String tempTable = tempTables.findTableName(name);
      if (tempTable != null) {
        tempTableNames.add(tempTable);
      } else if (!drop.ifExists() || !isMissing(name)) {
        // A mapping drops its temp tables by unqualified names, and must not drop a stored table if
        // one is missing.
        if (name.isSimple()
            && context.listSchemaNames().size() > 1
            && context.getCatalog().getScope().searchPath() == null
            && !isMissing(name)) {
          throw binder
              .createError(SqlState.UNDEFINED_TABLE, "temp table " + name + " does not exist", name)
              .withHint(
                  "To drop the stored table, write DROP TABLE "
                      + resolveExistingTable(name, "DROP TABLE").label()
                      + ".");
        }
        TargetLocation table = resolveExistingTable(name, "DROP TABLE");
        authorizeCascade(drop.cascade());
        List<TargetLocation> siteTables =
            tablesBySite.computeIfAbsent(table.site().getName(), _ -> new ArrayList<>());
        if (siteTables.stream().noneMatch(other -> other.getKey().equals(table.getKey()))) {
          siteTables.add(table);
        }
      }
    }
    return new BoundDdl(
        "DROP TABLE " + joinNames(drop.targets()),
        tablesBySite.values().stream()
            .<DdlOperation>map(tables -> new DdlOperation.DropTables(tables, drop.cascade()))
            .toList(),
        tempTableNames,
        tempViews.findDependentViews(tempTableNames, drop.cascade()));
  }

  private BoundDdl bindCreateSchema(DdlCommand.CreateSchema create) {
    SqlIdentifier name = create.name();
    if (Identifier.fromLastPart(name).findMatches(context.listSchemaNames()).isEmpty()) {
      throw binder
          .createError(
              SqlState.INVALID_SCHEMA_NAME,
              "context " + context.getName() + " binds no schema \"" + name + "\"",
              name)
          .withHint(
              "Bind it to a server in the topology, as \""
                  + name
                  + ": SERVER."
                  + name
                  + "\". CREATE SCHEMA creates it there.");
    }
    TargetLocation location = resolveLocation(toSchemaMember(name), false, "CREATE SCHEMA");
    String title = "CREATE SCHEMA " + name;
    if (!targetResolver.getSchemaOverlay().hasSchema(location.site(), location.schema())) {
      return BoundDdl.of(
          title,
          new DdlOperation.CreateSchema(
              location, getDdlDialect(location).writeCreateSchema(location.schema())));
    } else if (!create.ifNotExists()) {
      throw binder
          .createError(SqlState.DUPLICATE_SCHEMA, "schema \"" + name + "\" already exists", name)
          .withHint("Write CREATE SCHEMA IF NOT EXISTS.");
    }
    return BoundDdl.of(title);
  }

  /** Binds ANALYZE. The statistics of a temp table or a file are always current. */
  private BoundDdl bindAnalyze(DdlCommand.Analyze analyze) {
    List<DdlOperation> operations = new ArrayList<>();
    for (SqlIdentifier name : analyze.targets()) {
      if (isMissing(name)
          || !(targetResolver.isTempTable(name)
              || targetResolver.resolveLocation(name, true).isFile())) {
        TargetLocation table = resolveExistingTable(name, "ANALYZE");
        operations.add(
            new DdlOperation.Analyze(
                table,
                getDdlDialect(table)
                    .writeAnalyze(Objects.requireNonNull(table.existingTable()).table())));
      }
    }
    return new BoundDdl(
        "ANALYZE " + joinNames(analyze.targets()), operations, List.of(), List.of());
  }

  private BoundDdl bindExecuteAt(DdlCommand.ExecuteAt execute) {
    context.getCatalog().getScope().requireAllGrants("EXECUTE AT");
    SqlIdentifier name = execute.schema();
    TargetLocation location =
        binder.callAtPosition(
            name, () -> targetResolver.resolveLocation(toSchemaMember(name), false));
    if (location.isFile()) {
      throw binder.createError(
          SqlState.WRONG_OBJECT_TYPE,
          "EXECUTE AT needs a database, but schema " + name + " is a directory",
          name);
    } else if (execute.sql().isBlank() || execute.sql().indexOf('\0') >= 0) {
      throw new SetwiseException(
          SqlState.SYNTAX_ERROR, "the SQL of EXECUTE AT is empty or contains U+0000");
    }
    DdlDialect ddl = getDdlDialect(location);
    List<String> statements =
        translateInexact(location, () -> ddl.writeNativeSql(location.schema(), execute.sql()));
    return BoundDdl.of(
        "EXECUTE AT " + name,
        new DdlOperation.ExecuteNative(location, statements, ddl.mayCommit(execute.sql())));
  }

  /**
   * Resolves {@code name} in a writable schema for whose engine {@code statement} is translated.
   */
  TargetLocation resolveLocation(SqlIdentifier name, boolean lookUpTable, String statement) {
    return requireDdlSupport(
        binder.callAtPosition(name, () -> targetResolver.resolveLocation(name, lookUpTable)),
        name,
        statement);
  }

  private TargetLocation requireDdlSupport(
      TargetLocation location, SqlIdentifier name, String statement) {
    if (location.isFile()) {
      throw binder
          .createError(
              SqlState.FEATURE_NOT_SUPPORTED,
              statement + " is not supported in the directory " + location.site().getName(),
              name)
          .withHint("Write a whole file with COPY (query) TO file [OVERWRITE].");
    } else if (!getDdlDialect(location).translatesDdl()) {
      throw binder.attachPosition(createUnsupportedError(location, statement), name);
    }
    return location;
  }

  TargetLocation resolveExistingTable(SqlIdentifier name, String statement) {
    if (targetResolver.isTempTable(name)) {
      throw binder
          .createError(
              SqlState.FEATURE_NOT_SUPPORTED,
              statement + " is not supported for the temp table " + name,
              name)
          .withHint(
              "Create another temp table with CREATE TEMP TABLE AS, or use a table in a schema.");
    }
    TargetLocation location =
        binder.callAtPosition(name, () -> targetResolver.findExistingLocation(name));
    if (location == null) {
      throw binder.attachPosition(targetResolver.createMissingTableError(name, false), name);
    }
    return requireDdlSupport(location, name, statement);
  }

  /**
   * Queries the catalog of {@code location}, or returns {@code snapshotResult} if it has no server.
   */
  <T> T readCatalog(TargetLocation location, Function<SiteSession, T> query, T snapshotResult) {
    return location.site().isFromSnapshot()
        ? snapshotResult
        : transaction.withSession(location.site().getName(), query);
  }

  /** Returns {@code name} in each writable schema of an engine for which DDL is translated. */
  List<SqlIdentifier> qualifyInWritableSchemas(SqlIdentifier name) {
    List<SqlIdentifier> names = new ArrayList<>();
    for (CatalogSchema schema : context.getCatalog().listLogicalSchemas()) {
      SiteProfile site = schema.getFirstPhysicalSchema().getSite().getProfile();
      if (!schema.isUnion()
          && !site.readOnly()
          && !site.isFileSite()
          && DdlDialect.of(site.requireDialect()).translatesDdl()) {
        names.add(qualifyName(name, schema.getName()));
      }
    }
    return names;
  }

  /** Returns {@code name}, in the logical schema of {@code sibling} if it is unqualified. */
  static SqlIdentifier qualifyName(SqlIdentifier name, TargetLocation sibling) {
    return qualifyName(
        name, sibling.label().substring(0, sibling.label().length() - sibling.name().length() - 1));
  }

  static SqlIdentifier qualifyName(SqlIdentifier name, String exactSchema) {
    return name.isSimple()
        ? joinIdentifiers(createQuotedName(exactSchema), name, name.getParserPosition())
        : name;
  }

  /** Returns a name in {@code schema}, through which the schema's location is resolved. */
  private static SqlIdentifier toSchemaMember(SqlIdentifier schema) {
    return joinIdentifiers(schema, createQuotedName("schema"), schema.getParserPosition());
  }

  private static SqlIdentifier joinIdentifiers(
      SqlIdentifier schema, SqlIdentifier name, SqlParserPos pos) {
    return new SqlIdentifier(
        List.of(schema.getSimple(), name.getSimple()),
        null,
        pos,
        List.of(
            pos.withQuoting(schema.isComponentQuoted(0)),
            pos.withQuoting(name.isComponentQuoted(0))));
  }

  static SqlIdentifier createQuotedName(String name) {
    return new SqlIdentifier(
        List.of(name), null, SqlParserPos.QUOTED_ZERO, List.of(SqlParserPos.QUOTED_ZERO));
  }

  /** Returns {@code names}, separated by commas. */
  static String joinNames(List<SqlIdentifier> names) {
    return names.stream()
        .map(name -> String.join(".", name.names))
        .collect(Collectors.joining(", "));
  }

  static DdlDialect getDdlDialect(TargetLocation location) {
    return DdlDialect.of(location.site().getProfile().requireDialect());
  }

  /**
   * Calls {@code action}, and reports a construct that the engine of {@code location} lacks as
   * 0A000.
   */
  static <T> T translateInexact(TargetLocation location, Supplier<T> action) {
    try {
      return action.get();
    } catch (Inexact e) {
      throw createUnsupportedError(location, e.getConstruct());
    }
  }

  private static SetwiseException createUnsupportedError(
      TargetLocation location, String construct) {
    String engine = getDdlDialect(location).getDialect().getEngineName();
    return new SetwiseException(
            SqlState.FEATURE_NOT_SUPPORTED,
            "at server %s (%s), Setwise does not support %s"
                .formatted(location.site().getName(), engine, construct))
        .withHint("Write the engine's own SQL in EXECUTE AT schema $$ ... $$.");
  }
}
